//! Noticing that a colony's configuration changed during a run. An agent can edit its own bee.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use crate::base::files::Stamp;
use crate::config::DIR;

const NOT_CONFIGURATION: [&str; 3] = ["runs", "worktrees", "cache"];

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
        let mut changed = BTreeSet::new();
        for path in self.before.keys().chain(after.keys()) {
            if self.before.get(path) != after.get(path) {
                // The outcome is JSON, which has no room for a name that is not UTF-8.
                changed.insert(PathBuf::from(path.to_string_lossy().into_owned()));
            }
        }
        changed.into_iter().collect()
    }
}

fn stamps(root: &Path) -> BTreeMap<OsString, Stamp> {
    let mut stamps = BTreeMap::new();
    let mut dirs = vec![PathBuf::from(DIR)];
    while let Some(dir) = dirs.pop() {
        let Ok(entries) = fs::read_dir(root.join(&dir)) else {
            continue;
        };
        for entry in entries.flatten() {
            let name = entry.file_name();
            if dir.as_os_str() == DIR && NOT_CONFIGURATION.iter().any(|other| name == *other) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                dirs.push(dir.join(name));
            } else if let Some(stamp) = stamp(&entry) {
                stamps.insert(dir.join(name).into(), stamp);
            }
        }
    }
    stamps
}

/// For a link it is that of the file behind it, which is what the colony reads.
fn stamp(entry: &DirEntry) -> Option<Stamp> {
    let metadata = entry.metadata().ok()?;
    if metadata.is_symlink() {
        return Stamp::of(&entry.path());
    }
    Some(Stamp::new(&metadata))
}
