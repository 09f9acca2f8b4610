//! Noticing that a colony's configuration changed during a run. An agent can edit its own bee.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::colony::DIR;

const NOT_CONFIGURATION: [&str; 3] = ["runs", "worktrees", "cache"];

/// A file's change time cannot be set back, so this shows every write without reading the file.
type Stamp = (u64, u64, i64, i64);

pub struct ConfigWatch {
    root: PathBuf,
    before: BTreeMap<PathBuf, Stamp>,
}

impl ConfigWatch {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), before: stamps(root) }
    }

    /// The files that were changed, added or removed, relative to the root.
    pub fn changed(&self) -> Vec<PathBuf> {
        let after = stamps(&self.root);
        let differing = after
            .keys()
            .chain(self.before.keys().filter(|path| !after.contains_key(*path)))
            .filter(|path| self.before.get(*path) != after.get(*path));
        let mut changed: Vec<PathBuf> = differing
            .map(|path| path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().as_ref().into())
            .collect();
        changed.sort();
        changed
    }
}

fn stamps(root: &Path) -> BTreeMap<PathBuf, Stamp> {
    let is_configuration = |entry: &DirEntry| {
        entry.depth() != 1 || !NOT_CONFIGURATION.iter().any(|name| entry.file_name() == *name)
    };
    let files = WalkDir::new(root.join(DIR))
        .into_iter()
        .filter_entry(is_configuration)
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    let stamp = |entry: DirEntry| {
        entry
            .path()
            .metadata()
            .ok()
            .map(|file| (entry.into_path(), (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    };
    files.filter_map(stamp).collect()
}
