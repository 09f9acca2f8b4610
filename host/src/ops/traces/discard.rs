//! Dropping a trace's work, in such a way that it can be brought back.

use serde::Serialize;

use super::Patience;
use crate::base::problem::Result;
use crate::base::text;
use crate::branch::{TraceBranch, lock_with_no_run};
use crate::model::ledger::HUMAN;
use crate::model::task::TaskStatus;
use crate::plan::Colony;
use crate::queue::desk::Desk;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Discarded {
    pub trace_id: String,
    /// The ref that has all of its work, if it had a branch.
    pub saved_as: Option<String>,
    /// The command that brings that back.
    pub restore: Option<String>,
    pub cancelled_tasks: usize,
}

/// Cancels its open tasks, and removes its worktree and its branch. Its records stay.
pub fn discard(colony: &Colony, trace_id: &str) -> Result<Discarded> {
    let _held = super::hold(colony, trace_id, Patience::None)?;
    let mut discarded = Discarded {
        trace_id: trace_id.into(),
        ..Discarded::default()
    };
    if let Some(branch) = TraceBranch::find(colony, trace_id)? {
        let _alone = lock_with_no_run(colony, trace_id)?;
        let shelf = branch.shelve(&branch.commit_leftovers()?, "discarded")?;
        super::remove_worktree(&branch)?;
        if colony.store.own_branches(trace_id).contains(&branch.name) {
            let _ = branch.main.remove_worktree(&colony.worktree(trace_id));
            branch.main.delete_branch(&branch.name)?;
            discarded.restore = Some(text::shell_line(&["git", "branch", &branch.name, &shelf]));
        }
        colony
            .store
            .change_worktree_note(trace_id, |note| note.discarded = Some(shelf.clone()))?;

        discarded.saved_as = Some(shelf);
    }
    let mut desk = Desk::open(colony, trace_id)?;
    let open: Vec<String> = desk
        .ledger
        .entries()
        .iter()
        .filter(|entry| !entry.status.is_closed())
        .map(|entry| entry.id().into())
        .collect();
    for task_id in &open {
        desk.set_status(
            HUMAN,
            task_id,
            TaskStatus::Cancelled,
            Some("discarded by human"),
        )?;
    }
    discarded.cancelled_tasks = open.len();
    Ok(discarded)
}
