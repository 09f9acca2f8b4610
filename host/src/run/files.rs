//! The files that exist only while a run does.

use std::fs;
use std::path::{Path, PathBuf};

use super::recorder::Recorder;
use super::venue::Venue;
use crate::adapter::contract::File;
use crate::adapter::powers::Confined;
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::plan::{Invocation, Spec};

/// A folder that goes, with all in it, when this is dropped.
pub struct TemporaryDir {
    pub path: PathBuf,
}

impl TemporaryDir {
    pub fn create(path: PathBuf) -> Result<Self, Problem> {
        files::private_dir(&path)?;
        Ok(Self { path })
    }
}

impl Drop for TemporaryDir {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Makes a run's private folder. It may be on the agent's `PATH`, so no other name in it may be a
/// command's.
pub fn private_dir(spec: &Spec) -> Result<TemporaryDir, Problem> {
    let path = &spec.site.private;
    files::exclusive_dir(path.parent().unwrap_or(path), spec.environ.uid)?;
    let dir = TemporaryDir::create(path.clone())?;
    files::private_dir(&spec.agent.briefing.private_dir)?;

    let search_path = spec.agent.base_env.get("PATH").unwrap_or_default();
    if search_path.starts_with(&*path.to_string_lossy()) {
        let link = path.join("paseka");
        std::os::unix::fs::symlink(&spec.runner.binary, &link).doing("create", &link)?;
    }
    Ok(dir)
}

/// The files that an adapter asked for. They, and the folders made for them, go when this is dropped.
#[derive(Default)]
pub struct AdapterFiles {
    files: Vec<Confined>,
    /// Outermost first.
    dirs: Vec<PathBuf>,
}

impl AdapterFiles {
    pub fn write(
        spec: &Spec,
        venue: &Venue,
        invocation: &Invocation,
        recorder: &mut Recorder,
    ) -> Result<Self, Problem> {
        let mut written = Self::default();
        for File { path, content } in &invocation.launch.files {
            let confined = venue.host_path(path);
            let path = confined.resolve().map_err(Problem::new)?;
            if path.exists() {
                recorder.warn(&format!(
                    "the adapter's own {} is not written, because that file exists",
                    path.display()
                ));
                continue;
            }
            written.create_parents(&path)?;
            let text = spec.secrets.expand(&content.text, content.json);
            files::create(&path, text.as_bytes())?;
            written.files.push(confined);
        }
        Ok(written)
    }

    /// Those that can still be reached without following a link, which the agent may have planted.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.files
            .iter()
            .filter_map(|file| file.resolve().ok())
            .collect()
    }

    fn create_parents(&mut self, path: &Path) -> Result<(), Problem> {
        let parents = path.ancestors().skip(1);
        let missing: Vec<&Path> = parents.take_while(|dir| !dir.exists()).collect();
        for dir in missing.into_iter().rev() {
            files::private_dir(dir)?;
            self.dirs.push(dir.into());
        }
        Ok(())
    }
}

impl Drop for AdapterFiles {
    fn drop(&mut self) {
        for path in self.paths() {
            let _ = fs::remove_file(path);
        }
        for dir in self.dirs.iter().rev() {
            let _ = fs::remove_dir(dir);
        }
    }
}
