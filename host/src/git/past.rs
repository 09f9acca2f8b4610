//! Reading a file's earlier versions. Each path is below the folder that git runs in.

use std::io::Read;
use std::path::Path;

use super::Git;
use crate::base::files;
use crate::base::problem::Problem;

impl Git {
    /// Newest first.
    pub fn commits_that_changed(&self, path: &Path, most: usize) -> Result<Vec<String>, Problem> {
        let limit = format!("--max-count={most}");
        let listed = self.run(&["rev-list", &limit, "HEAD", "--", files::utf8(path)?])?;
        Ok(listed.lines().map(String::from).collect())
    }

    /// `None` if the commit has no such file.
    pub fn file_in(&self, commit: &str, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let dir = &self.program.dir;
        let name = format!("{commit}:./{}", path.strip_prefix(dir).ok()?.to_str()?);
        let file = self
            .output_file(&["cat-file", "blob", &name], None, dir)
            .ok()?;
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}
