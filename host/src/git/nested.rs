//! Submodules and other repositories inside a checkout. Git runs in one only just after `submodules.rs`
//! has cloned it, since it would go by its own settings.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem;
use walkdir::{DirEntry, WalkDir};

use super::{Git, Guarded};
use crate::base::problem::{Doing, Problem};

/// How an index spells the mode of a nested repository, and how `ls-files` does.
const GITLINK_MODE: [u8; 4] = 0o160_000_u32.to_be_bytes();
const GITLINK_LISTED: &[u8] = b"160000 ";
/// Marks an index whose entries are in another file.
const SPLIT_INDEX: &[u8] = b"link";

impl Guarded {
    /// Whether the checkout tracks a submodule or another repository that may have work of its own.
    /// One that was checked out at `filled_at` has none if no file in it has changed since.
    pub fn has_nested_work(
        &self,
        scratch: &Path,
        filled_at: Option<Timestamp>,
    ) -> Result<bool, Problem> {
        for path in list(&self.git, scratch)? {
            let dir = self.repository.top.join(path);
            let is_untouched = filled_at
                .is_some_and(|time| !has_changed_since(&dir, time) && !has_new_history(&dir, time));
            if !is_empty(&dir) && !is_untouched {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Those that an index has, relative to the checkout's top. `git` must use that index.
pub(super) fn in_index(git: &Git, index: &Path, scratch: &Path) -> Result<Vec<PathBuf>, Problem> {
    if !may_list_any(index) {
        return Ok(Vec::new());
    }
    list(git, scratch)
}

/// Whether a folder has nothing in it, or is not there.
pub fn is_empty(dir: &Path) -> bool {
    fs::read_dir(dir).map_or(true, |mut entries| entries.next().is_none())
}

/// Whether any file in a nested repository was made, changed or removed after this time.
pub(super) fn has_changed_since(dir: &Path, time: Timestamp) -> bool {
    let is_newer = |entry: DirEntry| {
        let Ok(file) = entry.metadata() else {
            return false;
        };
        (file.ctime(), file.ctime_nsec()) > (time.as_second(), time.subsec_nanosecond().into())
    };
    // Even `git status` writes in `.git`.
    let entries = WalkDir::new(dir)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    entries.flatten().any(is_newer)
}

/// Whether a nested repository has got a commit, a stash or a branch after this time.
fn has_new_history(dir: &Path, time: Timestamp) -> bool {
    let Some(nested) = super::Repository::at(dir) else {
        return true;
    };
    ["HEAD", "refs"]
        .iter()
        .any(|name| has_changed_since(&nested.git_dir.join(name), time))
}

/// Spares most repositories a call of git. It errs only towards yes.
fn may_list_any(index: &Path) -> bool {
    let Ok(bytes) = fs::read(index) else {
        return index.exists();
    };
    memmem::find(&bytes, &GITLINK_MODE).is_some() || memmem::find(&bytes, SPLIT_INDEX).is_some()
}

fn list(git: &Git, scratch: &Path) -> Result<Vec<PathBuf>, Problem> {
    let listing = git.output_file(&["ls-files", "--stage", "-z"], None, scratch)?;
    let mut paths = Vec::new();
    // Each entry is `MODE OBJECT STAGE`, a tab and the path.
    for entry in BufReader::new(listing).split(0) {
        let entry = entry.doing("read", scratch)?;
        if entry.starts_with(GITLINK_LISTED)
            && let Some(tab) = memchr::memchr(b'\t', &entry)
        {
            paths.push(OsStr::from_bytes(&entry[tab + 1..]).into());
        }
    }
    Ok(paths)
}
