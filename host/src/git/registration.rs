//! What a repository keeps about each of its worktrees, in `.git/worktrees/NAME`.
//!
//! That folder has the worktree's `HEAD` and index, which may be all that is left of some work. So
//! a broken link to it is mended, and the folder itself is never removed. gitrepository-layout(5)
//! describes the two files of the link.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Repository;
use super::repository::read_line;
use crate::base::environ::without_dots;
use crate::base::files;
use crate::base::problem::{Doing, Problem};

/// Git locks a worktree with this reason while it makes it.
const BEING_MADE: &str = "initializing";

pub struct Registration {
    dir: PathBuf,
    /// Where git believes the worktree to be.
    pub top: PathBuf,
}

impl Registration {
    /// Those of all of a repository's worktrees.
    pub fn all(repository: &Repository) -> Vec<Self> {
        let parent = repository.common_dir.join("worktrees");
        let names = files::names(&parent);
        names
            .iter()
            .filter_map(|name| Self::read(&parent.join(name)))
            .collect()
    }

    /// That of a checkout which is a worktree.
    pub fn of(checkout: &Repository) -> Option<Self> {
        Self::read(&checkout.git_dir)
    }

    fn read(dir: &Path) -> Option<Self> {
        // The path is relative if `worktree.useRelativePaths` is set.
        let dot_git = without_dots(&dir.join(read_line(&dir.join("gitdir"))?));
        let top = dot_git.parent()?.into();
        let is_whole = dir.join("HEAD").exists() && dir.join("commondir").exists();
        is_whole.then(|| Self {
            dir: dir.into(),
            top,
        })
    }

    pub fn name(&self) -> Option<&OsStr> {
        self.dir.file_name()
    }

    /// Whether git believes the worktree to be in this folder, by whichever path.
    pub fn is_at(&self, top: &Path) -> bool {
        let real_parent = |path: &Path| path.parent()?.canonicalize().ok();
        let has_the_same_parent =
            real_parent(top).is_some() && real_parent(top) == real_parent(&self.top);
        self.top == top || (has_the_same_parent && self.top.file_name() == top.file_name())
    }

    /// Makes this the registration of the worktree in `top`, and creates that folder if need be.
    pub fn link(&self, top: &Path) -> Result<(), Problem> {
        fs::create_dir_all(top).doing("create", top)?;
        let dot_git = top.join(".git");
        let there = [b"gitdir: ", self.dir.as_os_str().as_bytes(), b"\n"].concat();
        let back = [dot_git.as_os_str().as_bytes(), b"\n"].concat();
        files::replace(&dot_git, &there, 0o644)?;
        files::replace(&self.dir.join("gitdir"), &back, 0o644)
    }

    pub fn has_index(&self) -> bool {
        self.dir.join("index").exists()
    }

    /// Whether git was killed while it made the worktree.
    pub fn is_half_made(&self) -> bool {
        !self.has_index() || self.has_gits_own_lock()
    }

    /// Removes the locks of a git that was killed. A user's lock stays.
    pub fn clear_stale_locks(&self) {
        if !self.has_index() {
            let _ = fs::remove_file(self.dir.join("index.lock"));
        }
        if self.has_gits_own_lock() {
            let _ = fs::remove_file(self.dir.join("locked"));
        }
    }

    fn has_gits_own_lock(&self) -> bool {
        read_line(&self.dir.join("locked")).is_some_and(|reason| reason == BEING_MADE)
    }
}
