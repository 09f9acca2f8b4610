//! Making, restoring and removing worktrees and their branches.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Git, Guarded, Registration, Repository};
use crate::base::bounds::Bounds;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{files, text};
use crate::process::Streams;

/// For taking back a branch whose worktree was not made.
const UNDO_LIMIT: Duration = Duration::from_secs(2);

impl Guarded {
    /// The commit that is checked out. It is empty in a repository that has none.
    pub fn head(&self) -> Result<String, Problem> {
        self.git.run(&["rev-parse", "--revs-only", "HEAD"])
    }

    pub fn has_branch(&self, branch: &str) -> Result<bool, Problem> {
        self.git.has_revision(&format!("refs/heads/{branch}"))
    }

    /// The folder in which a branch is checked out, if it is.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>, Problem> {
        let name = format!("refs/heads/{branch}");
        let folder = self
            .git
            .run(&["for-each-ref", "--format=%(worktreepath)", &name])?;
        Ok(text::non_empty(folder).map(PathBuf::from))
    }

    /// Checks a commit out at `path`, on a new branch. The user's own hooks run.
    pub fn add_worktree(&self, path: &Path, branch: &str, commit: &str) -> Result<(), Problem> {
        let folder = files::utf8(path)?;
        let added = self.with_hooks().run(&[
            "worktree", "add", "--quiet", "-b", branch, "--", folder, commit,
        ]);

        // Git makes the branch first. Left behind, that would block the trace's next run.
        if added.is_err() && !path.join(".git").exists() {
            let mut git = self.git.clone();
            git.bounds = Bounds::within(UNDO_LIMIT);
            let _ = git.run(&["update-ref", "-d", &format!("refs/heads/{branch}"), commit]);
        }
        added?;
        Ok(())
    }

    /// Checks a branch that exists out at `path`. The user's own hooks run.
    pub fn add_worktree_on(&self, path: &Path, branch: &str) -> Result<(), Problem> {
        let folder = files::utf8(path)?;
        self.with_hooks()
            .run(&["worktree", "add", "--quiet", "--", folder, branch])?;
        Ok(())
    }

    /// Makes a folder that has files already a worktree of a branch, and leaves the files alone.
    pub fn adopt_worktree(&self, path: &Path, branch: &str) -> Result<(), Problem> {
        // Git makes a worktree only in an empty folder, whose name the registration takes.
        let parent = path.parent().unwrap_or(path);
        let scratch = tempfile::tempdir_in(parent).doing("write in", parent)?;
        let empty = scratch.path().join(path.file_name().unwrap_or_default());
        let folder = files::utf8(&empty)?;
        self.git.run(&[
            "worktree",
            "add",
            "--quiet",
            "--no-checkout",
            "--",
            folder,
            branch,
        ])?;

        let registration = Repository::at(&empty).as_ref().and_then(Registration::of);
        let missing = || Problem::of(Kind::Git, "git did not register the new worktree");
        registration.ok_or_else(missing)?.link(path)
    }

    /// Gives a worktree that has no index that of its commit. No file changes.
    pub fn restore_index(&self) -> Result<(), Problem> {
        self.git.run(&["read-tree", "HEAD"])?;
        Ok(())
    }

    /// Writes the files of the index that are missing. No file that is there changes.
    pub fn restore_missing_files(&self, scratch: &Path) -> Result<(), Problem> {
        let missing = self
            .git
            .output_file(&["ls-files", "--deleted", "-z"], None, scratch)?;
        let streams = Streams::reading(&missing);
        self.git
            .run_with(&["checkout-index", "--index", "-z", "--stdin"], streams)?;
        Ok(())
    }

    /// For a branch that a confined agent wrote, where a hook may be one of its files.
    pub fn distrust_hooks(&mut self) {
        self.hooks_are_trusted = false;
    }

    fn with_hooks(&self) -> Git {
        let mut git = self.git.clone();
        git.runs_hooks = self.hooks_are_trusted;
        git
    }

    /// Removes a worktree whatever is in it, so the caller must have looked. Git's own look would
    /// run with that worktree's settings.
    pub fn remove_worktree(&self, path: &Path) -> Result<(), Problem> {
        self.git
            .run(&["worktree", "remove", "--force", "--", files::utf8(path)?])?;
        Ok(())
    }

    /// The caller must have seen that its work is merged, since git does not know a squash for a
    /// merge. Git still refuses a branch that is checked out anywhere.
    pub fn delete_branch(&self, branch: &str) -> Result<(), Problem> {
        self.git
            .run(&["branch", "--delete", "--force", "--", branch])?;
        Ok(())
    }

    /// It does not look inside nested repositories, where git would run with their own settings.
    pub fn has_uncommitted_changes(&self) -> Result<bool, Problem> {
        let changes = self.git.run(&[
            "status",
            "--porcelain",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        ])?;
        Ok(!changes.is_empty())
    }

    /// Whether a file is there that git has been told not to look at, so that a change in it would
    /// not show.
    pub fn has_unwatched_file(&self, scratch: &Path) -> Result<bool, Problem> {
        let listing = self
            .git
            .output_file(&["ls-files", "-v", "-z"], None, scratch)?;
        for entry in BufReader::new(listing).split(0) {
            let entry = entry.doing("read", scratch)?;
            let [tag, b' ', path @ ..] = entry.as_slice() else {
                continue;
            };
            // A small letter means assume-unchanged, and `S` skip-worktree.
            let is_unwatched = tag.is_ascii_lowercase() || *tag == b'S';
            if is_unwatched && self.repository.top.join(OsStr::from_bytes(path)).exists() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
