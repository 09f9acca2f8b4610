//! Moving the branch of a person's own checkout forward.

use std::fs;
use std::io::Read;
use std::path::Path;

use super::Guarded;
use crate::base::problem::{Doing, Problem};

/// Why a fast-forward has failed.
pub enum Stopped {
    /// One of the person's files is in the way, and git has changed nothing.
    InTheWay(Problem),
    /// Git may have written some of the files.
    Midway(Problem),
}

impl Guarded {
    /// Moves the branch that is checked out here. Git refuses if that would touch an uncommitted or an ignored file.
    pub fn fast_forward(&self, commit: &str) -> Result<(), Stopped> {
        let mut git = self.with_identity();
        git.configure("merge.autoStash=false");
        git.configure("merge.verifySignatures=false");
        let args = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-squash",
            "--no-overwrite-ignore",
            commit,
        ];
        let Err(problem) = git.run(&args) else {
            return Ok(());
        };
        let refusals = [
            "would be overwritten",
            "would be removed",
            "would lose",
            "not concluded",
            "unmerged files",
        ];
        if refusals.iter().any(|words| problem.message.contains(words)) {
            return Err(Stopped::InTheWay(problem));
        }
        Err(Stopped::Midway(problem))
    }

    /// Takes back what a fast-forward wrote before it was cut short. A file that has anything else in it stays.
    pub fn undo_fast_forward(&self, from: &str, to: &str, scratch: &Path) -> Result<(), Problem> {
        if self.head()? != from {
            return Ok(());
        }
        for path in self.git.paths_between(from, to)? {
            if !self.has_only_a_start_of(to, &path, scratch)? {
                continue;
            }
            let only_this = format!(":(literal){path}");
            if self.git.has_revision(&format!("{from}:{path}"))? {
                self.git
                    .run(&["checkout", "--quiet", from, "--", &only_this])?;
            } else {
                let _ = fs::remove_file(self.repository.top.join(&path));
                self.git
                    .run(&["update-index", "--force-remove", "--", &path])?;
            }
        }
        Ok(())
    }

    /// Whether a file is missing, or has some or all of what the commit has for it.
    fn has_only_a_start_of(
        &self,
        commit: &str,
        path: &str,
        scratch: &Path,
    ) -> Result<bool, Problem> {
        let file = self.repository.top.join(path);
        let Ok(metadata) = file.symlink_metadata() else {
            return Ok(true);
        };
        let name = format!("{commit}:{path}");
        if !metadata.is_file() || !self.git.has_revision(&name)? {
            return Ok(false);
        }
        let present = fs::read(&file).doing("read", &file)?;
        let whole = self
            .git
            .output_file(&["cat-file", "--filters", &name], None, scratch)?;
        let mut start = Vec::new();
        whole
            .take(metadata.len())
            .read_to_end(&mut start)
            .doing("read in", scratch)?;
        Ok(start == present)
    }
}
