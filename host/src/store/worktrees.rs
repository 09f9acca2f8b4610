//! What is noted about a trace's worktree. It is kept outside the tree, where no confined agent can write.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::base::files;
use crate::base::problem::Problem;

/// A worktree of version 1.0 has no note.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorktreeNote {
    /// Where it was made, unless that is the usual place.
    pub path: Option<PathBuf>,
    /// The `--base` that it was made from, or else the branch that was checked out.
    pub base: Option<String>,

    /// The commit that it was made from.
    pub started_at: Option<String>,
    /// The files that `worktrees.copy` has brought. They may be secret, so paseka never commits them.
    pub copied: BTreeSet<String>,
    /// The protected files that a run has changed, from the checkout's top.
    pub trespassed: BTreeSet<String>,
    /// Those of them that a later run has put back.
    pub restored: BTreeSet<String>,
    /// The bees whose runs were purged. Their checks still hold.
    pub purged_bees: BTreeSet<String>,
    /// The ref that has its work, once it is discarded.
    pub discarded: Option<String>,
    /// The digest of the set-up that has succeeded in it.
    pub set_up: Option<String>,
    /// When its submodules had been checked out.
    pub submodules_at: Option<Timestamp>,
    /// The commit of its branch that was last merged, and the commit that it became in the target.
    pub merged: Option<(String, String)>,
    /// The files that an update has committed with conflict markers, for a bee to resolve.
    pub conflicts: Vec<String>,
    pub pull_request: Option<String>,
    /// The commit that any machine has last pushed to `nats.git_remote`.
    pub pushed: Option<String>,
    /// The commit that this machine has last pushed there, or fetched from there.
    pub synced: Option<String>,
}

impl WorktreeNote {
    /// What is about this machine's own folder stays.
    pub fn take_from_another_machine(&mut self, other: Self) {
        *self = Self {
            path: self.path.take(),
            set_up: self.set_up.take(),
            submodules_at: self.submodules_at,
            synced: self.synced.take(),
            copied: &self.copied | &other.copied,
            ..other
        };
    }

    /// Whether all that any machine has pushed is merged or discarded.
    pub fn is_settled_everywhere(&self) -> bool {
        let merged = self.merged.as_ref().map(|(commit, _)| commit);
        self.discarded.is_some() || merged == self.pushed.as_ref()
    }
}

impl Store {
    pub fn worktree_note(&self, trace_id: &str) -> WorktreeNote {
        files::read_json(&self.worktree_note_path(trace_id)).unwrap_or_default()
    }

    pub fn change_worktree_note(
        &self,
        trace_id: &str,
        change: impl FnOnce(&mut WorktreeNote),
    ) -> Result<(), Problem> {
        let mut note = self.worktree_note(trace_id);
        change(&mut note);
        files::replace_json(&self.worktree_note_path(trace_id), &note)?;
        super::changes::note_change(&self.trace_dir(trace_id));
        Ok(())
    }

    fn worktree_note_path(&self, trace_id: &str) -> PathBuf {
        self.trace_dir(trace_id).join(".worktree.json")
    }
}
