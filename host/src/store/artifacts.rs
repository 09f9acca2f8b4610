//! The files that a trace's bees hand to each other. An agent writes there, so no link is followed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Store;
use crate::base::folder::Folder;
use crate::base::problem::Problem;

const MOST_FILES: usize = 10_000;
const MOST_LEVELS: usize = 16;

/// Each file's SHA-256, by its path from the folder.
pub type Hashes = BTreeMap<String, String>;

impl Store {
    pub fn artifact_hashes(&self, trace_id: &str) -> Hashes {
        self.describe_artifacts(trace_id, digest)
    }

    /// Each file's size, by its path from the folder.
    pub fn artifact_sizes(&self, trace_id: &str) -> BTreeMap<String, u64> {
        self.describe_artifacts(trace_id, |file| size_of(&file))
    }

    fn describe_artifacts<T>(
        &self,
        trace_id: &str,
        describe: fn(File) -> T,
    ) -> BTreeMap<String, T> {
        let mut found = BTreeMap::new();
        if let Ok(folder) = Folder::open(&self.artifacts_dir(trace_id)) {
            scan(&folder, "", describe, &mut found);
        }
        found
    }

    /// At most `limit` bytes of an artifact's start.
    pub fn read_artifact(&self, trace_id: &str, name: &str, limit: u64) -> Option<Vec<u8>> {
        let (parents, file) = split(name);
        let mut folder = Folder::open(&self.artifacts_dir(trace_id)).ok()?;
        for parent in parents {
            folder = folder.enter(parent.as_ref()).ok()?;
        }
        folder.read(file, limit)
    }

    /// A name that a scan would skip, or that would leave the folder, is passed over.
    pub fn write_artifact(&self, trace_id: &str, name: &str, bytes: &[u8]) -> Result<(), Problem> {
        if name
            .split('/')
            .any(|part| part.is_empty() || is_skipped(part))
        {
            return Ok(());
        }
        crate::base::files::private_dir(&self.artifacts_dir(trace_id))?;
        let (parents, file) = split(name);
        let mut folder = Folder::open(&self.artifacts_dir(trace_id))?;
        for parent in parents {
            folder = folder.subfolder(parent)?;
        }
        folder.replace(file, bytes)
    }

    /// An artifact's path from the colony's root, as events have it.
    pub fn artifact_ref(&self, root: &Path, trace_id: &str, name: &str) -> String {
        let path = self.artifacts_dir(trace_id).join(name);
        path.strip_prefix(root)
            .unwrap_or(&path)
            .to_string_lossy()
            .into()
    }
}

fn split(name: &str) -> (Vec<&str>, &str) {
    let mut parents: Vec<&str> = name.split('/').collect();
    let file = parents.pop().unwrap_or_default();
    (parents, file)
}

fn is_skipped(name: &str) -> bool {
    name.starts_with('.')
        || ["~", ".swp", ".tmp"]
            .iter()
            .any(|ending| name.ends_with(ending))
}

fn scan<T>(
    folder: &Folder,
    prefix: &str,
    describe: fn(File) -> T,
    found: &mut BTreeMap<String, T>,
) {
    for name in folder.names() {
        if is_skipped(&name) || found.len() >= MOST_FILES {
            continue;
        }
        let path = format!("{prefix}{name}");
        if let Some(file) = folder.reader(&name) {
            found.insert(path, describe(file));
        } else if let Ok(inner) = folder.enter(name.as_ref())
            && path.matches('/').count() < MOST_LEVELS
        {
            scan(&inner, &format!("{path}/"), describe, found);
        }
    }
}

fn size_of(file: &File) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}

/// A sparse file of any size costs an agent nothing, so past a limit only the size counts.
fn digest(file: File) -> String {
    const HASHED_LIMIT: u64 = 256 << 20;
    let size = size_of(&file);
    let mut start = file.take(HASHED_LIMIT);
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = start.read(&mut buffer) {
        hasher.update(&buffer[..count]);
    }
    if size > HASHED_LIMIT {
        hasher.update(size.to_le_bytes());
    }
    hex::encode(hasher.finalize())
}
