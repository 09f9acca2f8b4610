//! Making and removing worktrees and their branches.

use std::path::Path;
use std::time::Duration;

use super::Guarded;
use crate::base::bounds::Bounds;
use crate::base::files;
use crate::base::problem::Problem;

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

    /// Whether the commit that is checked out here has all of `revision` in it.
    pub fn has_merged(&self, revision: &str) -> Result<bool, Problem> {
        self.git
            .ask(&["merge-base", "--is-ancestor", revision, "HEAD"])
    }

    /// Checks the last commit out at `path`, on a new branch. The user's own hooks run.
    pub fn add_worktree(&self, path: &Path, branch: &str) -> Result<(), Problem> {
        if self.has_branch(branch)? {
            return Err(Problem::new(format!(
                "a branch named '{branch}' already exists"
            )));
        }
        let mut git = self.git.clone();
        git.runs_hooks = self.hooks_are_trusted;
        let folder = files::utf8(path)?;
        let added = git.run(&[
            "worktree", "add", "--quiet", "-b", branch, "--", folder, "HEAD",
        ]);

        // Git makes the branch first. Left behind, that would block the trace's next run.
        if added.is_err() && !path.join(".git").exists() {
            git.runs_hooks = false;
            git.bounds = Bounds::within(UNDO_LIMIT);
            let _ = git.run(&["branch", "--delete", "--", branch]);
        }
        added?;
        Ok(())
    }

    /// Removes a worktree whatever is in it, so the caller must have looked. Git's own look would
    /// run with that worktree's settings.
    pub fn remove_worktree(&self, path: &Path) -> Result<(), Problem> {
        self.git
            .run(&["worktree", "remove", "--force", "--", files::utf8(path)?])?;
        Ok(())
    }

    /// Git refuses one that is unmerged, or checked out anywhere.
    pub fn delete_branch(&self, branch: &str) -> Result<(), Problem> {
        self.git.run(&["branch", "--delete", "--", branch])?;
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
}
