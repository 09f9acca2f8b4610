//! Where a checkout's git folders are. Finding that out runs no git.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Registration;
use crate::base::environ::without_dots;
use crate::base::files;

/// Git's files that name a folder or a ref have one short line.
const LINE_LIMIT: u64 = 16 << 10;

/// A checkout: the main one of a repository, or a worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub top: PathBuf,
    /// Has this checkout's index and `HEAD`.
    pub git_dir: PathBuf,
    /// Has what all checkouts share: objects, refs, settings and hooks.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The checkout that holds `dir`.
    pub fn containing(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    /// A folder's path from the top of the checkout that holds it. It is empty outside any.
    pub fn path_below_top(dir: &Path) -> PathBuf {
        let Some(checkout) = Self::containing(dir) else {
            return PathBuf::new();
        };
        dir.strip_prefix(checkout.top)
            .map(PathBuf::from)
            .unwrap_or_default()
    }

    /// The checkout whose top folder this is.
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = if dot_git.is_dir() {
            dot_git
        } else {
            let line = read_line(&dot_git)?;
            without_dots(&top.join(line.strip_prefix("gitdir: ")?))
        };
        let common_dir = match read_line(&git_dir.join("commondir")) {
            Some(relative) => git_dir.join(relative).canonicalize().ok()?,
            None => git_dir.clone(),
        };
        Some(Self {
            top: top.into(),
            git_dir,
            common_dir,
        })
    }

    /// Whether its git folder exists, and belongs to this very folder. A worktree that was moved or
    /// copied by hand is not linked.
    pub fn is_linked(&self) -> bool {
        if self.git_dir == self.common_dir {
            return self.git_dir.join("HEAD").exists();
        }
        Registration::of(self).is_some_and(|registration| registration.is_at(&self.top))
    }

    /// The name under which it is, or was, registered as a worktree.
    pub fn registered_name(&self) -> Option<&OsStr> {
        self.git_dir.file_name()
    }

    /// Whether it is a worktree that `git worktree lock` protects.
    pub fn is_locked(&self) -> bool {
        self.git_dir.join("locked").exists()
    }

    /// The branch that `HEAD` names, if it names one.
    pub fn branch(&self) -> Option<String> {
        let head = read_line(&self.git_dir.join("HEAD"))?;
        match head.strip_prefix("ref: refs/heads/")? {
            // A repository that keeps its refs in a reftable has only this placeholder in the file.
            ".invalid" => None,
            branch => Some(branch.into()),
        }
    }
}

pub(super) fn read_line(path: &Path) -> Option<String> {
    let bytes = files::read(path, LINE_LIMIT).ok()??;
    let text = String::from_utf8(bytes).ok()?;
    Some(text.trim_end_matches(['\r', '\n']).into())
}
