//! Noticing that a colony's configuration changed during a run. An agent can edit its own bee.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::config::DIR;

const NOT_CONFIGURATION: [&str; 3] = ["runs", "worktrees", "cache"];

/// A file's change time cannot be set back, so this shows every write without reading the file.
type Stamp = (u64, u64, i64, i64);

pub struct ConfigWatch {
    root: PathBuf,
    before: BTreeMap<OsString, Stamp>,
}

impl ConfigWatch {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.into(),
            before: stamps(root),
        }
    }

    /// The files that were changed, added or removed, relative to the root.
    pub fn changed(&self) -> Vec<PathBuf> {
        let after = stamps(&self.root);
        let differing = after
            .keys()
            .chain(self.before.keys().filter(|path| !after.contains_key(*path)))
            .filter(|path| self.before.get(*path) != after.get(*path));
        let mut changed: Vec<PathBuf> = differing
            .map(|path| path.to_string_lossy().as_ref().into())
            .collect();
        changed.sort();
        changed
    }
}

fn stamps(root: &Path) -> BTreeMap<OsString, Stamp> {
    let (mut stamps, mut dirs) = (BTreeMap::new(), vec![PathBuf::from(DIR)]);
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(root.join(&dir))
            .into_iter()
            .flatten()
            .flatten()
        {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else {
                continue;
            };
            if dir.as_os_str() == DIR && NOT_CONFIGURATION.iter().any(|skipped| name == *skipped) {
                continue;
            }
            if kind.is_dir() {
                dirs.push(dir.join(name));
            } else if let Ok(file) = if kind.is_symlink() {
                entry.path().metadata()
            } else {
                entry.metadata()
            } {
                stamps.insert(
                    dir.join(name).into(),
                    (file.ino(), file.len(), file.ctime(), file.ctime_nsec()),
                );
            }
        }
    }
    stamps
}
