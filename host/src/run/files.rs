//! The files that exist only while a run does.

use std::fs;
use std::path::{Path, PathBuf};

use super::recorder::Recorder;
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::plan::LaunchPlan;

/// A run's private folder, which goes when this is dropped. It may be on the agent's `PATH`, so no other
/// name in it may be a command's.
pub struct PrivateDir(PathBuf);

impl PrivateDir {
    pub fn create(plan: &LaunchPlan) -> Result<Self, Problem> {
        let dir = &plan.site.private;
        files::exclusive_dir(dir.parent().unwrap_or(dir), plan.environ.uid)?;
        fs::DirBuilder::new().create(dir).doing("create", dir)?;
        let private = Self(dir.clone());
        files::private_dir(&plan.request.private_dir)?;
        if plan
            .base_env
            .get("PATH")
            .is_some_and(|path| path.starts_with(&*dir.to_string_lossy()))
        {
            let link = dir.join("paseka");
            std::os::unix::fs::symlink(&plan.runner.binary, &link).doing("create", &link)?;
        }
        Ok(private)
    }
}

impl Drop for PrivateDir {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// The files that an adapter asked for. They, and the folders made for them, go when this is dropped.
#[derive(Default)]
pub struct AdapterFiles {
    pub files: Vec<PathBuf>,
    dirs: Vec<PathBuf>,
}

impl AdapterFiles {
    pub fn write(plan: &LaunchPlan, recorder: &mut Recorder) -> Result<Self, Problem> {
        let mut written = Self::default();
        for (confined, content) in &plan.launch.files {
            let path = confined.resolve().map_err(Problem::new)?;
            if path.exists() {
                recorder.warn(&format!(
                    "the adapter's own {} is not written, because that file exists",
                    path.display()
                ));
                continue;
            }
            let missing: Vec<&Path> = path
                .ancestors()
                .skip(1)
                .take_while(|dir| !dir.exists())
                .collect();
            written.dirs.extend(missing.iter().rev().map(PathBuf::from));
            missing
                .first()
                .map_or(Ok(()), |dir| files::private_dir(dir))?;
            files::create(
                &path,
                plan.secrets.expand(&content.text, content.json).as_bytes(),
            )?;
            written.files.push(path);
        }
        Ok(written)
    }
}

impl Drop for AdapterFiles {
    fn drop(&mut self) {
        self.files
            .iter()
            .for_each(|file| drop(fs::remove_file(file)));
        self.dirs
            .iter()
            .rev()
            .for_each(|dir| drop(fs::remove_dir(dir)));
    }
}
