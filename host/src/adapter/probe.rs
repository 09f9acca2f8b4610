//! Asking an agent for its version, and remembering the answer.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Version, sha256};
use crate::base::environ::{Environ, is_sensitive};
use crate::base::{files, text};
use crate::process::{Program, Runner};
use crate::secret::Secrets;

const LIMIT: Duration = Duration::from_secs(10);

/// An executable, asked through its launch prefix so that a wrapper answers for what it wraps.
pub struct Probe<'a> {
    pub executable: &'a Path,
    pub prefix: &'a [String],
    pub environ: &'a Environ,
}

impl Probe<'_> {
    /// What was found earlier, if the executable has not changed since.
    pub fn cached(&self) -> Option<Version> {
        files::read_json(&self.cache_path()?)
    }

    /// Runs `--version` without credentials. `withheld` names further variables to leave out.
    pub fn ask(
        &self,
        runner: &Runner,
        withheld: &BTreeSet<String>,
        secrets: &Secrets,
    ) -> Result<Version, String> {
        let mut env = self.environ.variables.clone();
        env.retain(|name, value| {
            let name = name.to_string_lossy();

            !is_sensitive(&name)
                && !withheld.contains(name.as_ref())
                && secrets.find(&value.to_string_lossy()).is_none()
        });
        let args = self
            .prefix
            .iter()
            .cloned()
            .chain(["--version".into()])
            .collect();
        let program = Program {
            path: self.executable.into(),
            args,
            env,
            dir: "/".into(),
            ..Program::default()
        };
        let finished = runner
            .run(&program, LIMIT)
            .map_err(|problem| problem.to_string())?;
        let shown = |words: &str| text::one_line(&secrets.hide(words), 200);
        let output = finished.output().map_err(|how| shown(&how))?
            + &String::from_utf8_lossy(&finished.stderr);
        let version = Version::find(&output)
            .ok_or_else(|| format!("it printed no version: {}", shown(&output)))?;
        if let Some(path) = self.cache_path() {
            let _ = path
                .parent()
                .map_or(Ok(()), files::private_dir)
                .and_then(|()| files::replace_json(&path, &version));
        }
        Ok(version)
    }

    /// npm gives every file the same modification time, so the inode and its change time are the key.
    fn cache_path(&self) -> Option<PathBuf> {
        let (path, file) = (
            self.executable.canonicalize().ok()?,
            self.executable.metadata().ok()?,
        );
        let key = format!(
            "{:?}",
            (
                path,
                self.prefix,
                file.ino(),
                file.len(),
                file.ctime(),
                file.ctime_nsec()
            )
        );
        Some(
            self.environ
                .cache_dir()?
                .join("versions")
                .join(&sha256(key.as_bytes())[..32]),
        )
    }
}
