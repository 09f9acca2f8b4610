//! The one way by which a trace's work reaches its target branch.

use serde::Serialize;

use super::scratch::{self, Scratch};
use super::trespass::Trespass;
use super::{Halt, Obstacle, Patience, guards, target};
use crate::base::bounds::Cancel;
use crate::base::problem::Problem;
use crate::base::text;
use crate::branch::{self, TraceBranch};
use crate::config::DIR;
use crate::git::Merging;
use crate::model::event::EventType;
use crate::model::ledger::{COMPLETED, Change, HUMAN};
use crate::plan::Colony;
use crate::queue::desk::Desk;

pub const APPROVED: &str = "approved by human";
/// How often the merge is made and checked again, if the target moves meanwhile.
const MOST_ROUNDS: usize = 5;

#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub merging: Merging,
    pub message: Option<&'a str>,
    /// For the task that this completes.
    pub summary: Option<&'a str>,
    /// The commit that the person has seen.
    pub commit: Option<&'a str>,

    /// The branch to merge into, in place of the one that the trace began from.
    pub into: Option<&'a str>,
    /// The person accepts changes to protected files.
    pub allows_protected: bool,
    /// It is the approval of the final gate, which covers all that the trace has now.
    pub is_at_the_gate: bool,
    pub cancel: &'a Cancel,
    pub tell: &'a dyn Fn(&str),
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Merged {
    pub trace_id: String,
    pub branch: String,
    pub target: String,
    /// The target's new commit. `None` if it had all of the work already.
    pub commit: Option<String>,
    /// The checks that it has passed.
    pub checks: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn merge(colony: &Colony, trace_id: &str, wish: Wish<'_>) -> Result<Merged, Halt> {
    let _held = super::hold(colony, trace_id, Patience::None)?;
    let branch = super::branch_of(colony, trace_id)?;
    if let Some(target) = wish.into {
        branch.aim_at(target)?;
    }
    let mut merged = Merged {
        trace_id: trace_id.into(),
        branch: branch.name.clone(),
        target: branch.target()?,
        warnings: guards::check_tasks(colony, trace_id)?,
        ..Merged::default()
    };

    let commit = branch.commit_leftovers()?;
    super::require_seen(&branch, &commit, wish.commit)?;
    if !wish.is_at_the_gate {
        guards::require_current_approval(&branch, &commit)?;
    }
    if wish.into.is_none() {
        guards::require_no_merge_elsewhere(&branch, &commit)?;
    }
    guards::require_no_markers(&branch, &commit)?;
    branch.require_no_copies(&commit)?;

    if !branch.is_merged(&commit)? {
        land(&branch, &commit, wish, &mut merged)?;
    }
    if let Err(problem) = wind_up(&branch, &commit, wish, &merged) {
        merged.warnings.push(problem.to_string());
    }
    if !colony.environ.cwd.exists() {
        let way_back = text::shell_line(&["cd", &colony.root().to_string_lossy()]);
        merged.warnings.push(format!(
            "your shell is in the trace's worktree, which is removed; run `{way_back}`"
        ));
    }
    Ok(merged)
}

/// Merges, checks, and moves the target, until that has stood still for as long as this took.
fn land(
    branch: &TraceBranch<'_>,
    commit: &str,
    wish: Wish<'_>,
    merged: &mut Merged,
) -> Result<(), Halt> {
    let target = merged.target.clone();
    for _ in 0..MOST_ROUNDS {
        let turn = scratch::take_turn(branch.colony, wish.cancel)?;

        target::undo_a_broken_landing(branch.colony)?;
        let base = branch.commit_of(&target)?;
        let mut scratch = Scratch::new(branch, &base, turn)?;
        let result = scratch.git.merge_files(commit)?;
        if !result.conflicts.is_empty() {
            return Err(Halt::conflict_with(&target, branch, result.conflicts));
        }
        if result.tree == branch.main.tree_of(&base)? && wish.merging == Merging::Squash {
            return Ok(());
        }
        let parents = if wish.merging == Merging::Squash {
            vec![base.as_str()]
        } else {
            vec![&base, commit]
        };
        let new = branch
            .main
            .commit_tree(&result.tree, &parents, &message(branch, wish))?;
        scratch.git.conclude_merge(&new)?;
        let changed = branch.main.git.paths_between(&base, &new)?;

        if !wish.allows_protected
            && let Some(trespass) = Trespass::find(branch, &base, &changed)?
        {
            return Err(trespass.into_halt(branch, &base)?);
        }
        guards::require_known_submodules(branch, &base, &new)?;
        merged.checks = scratch.check(&changed, wish.cancel, wish.tell)?;
        if wish.cancel.count() > 0 {
            return Err(scratch::cancelled());
        }
        if branch.commit_of(&target)? != base {
            (wish.tell)(&format!("`{target}` has moved, so the merge is made again"));
            continue;
        }
        target::advance(branch, &target, &base, &new)
            .map_err(|problem| Halt::failed(Obstacle::Target, problem))?;
        if changed
            .iter()
            .any(|path| path.split('/').any(|name| name == DIR))
        {
            merged.warnings.push(format!(
                "it changes files in {DIR}, which say what later runs start"
            ));
        }
        merged.commit = Some(new);
        return Ok(());
    }
    Err(Halt::failed(
        Obstacle::Target,
        Problem::new(format!(
            "`{target}` has moved {MOST_ROUNDS} times while the merge was checked"
        ))
        .hint("try again"),
    ))
}

fn message(branch: &TraceBranch<'_>, wish: Wish<'_>) -> String {
    let words = branch.words();
    match wish.message.and_then(text::non_blank) {
        Some(own) if own.contains('\n') => own.into(),
        Some(subject) => format!("{subject}\n\n{}", words.summary),
        None if wish.merging == Merging::Squash => words.message(),
        None => format!(
            "paseka: merge trace {}\n\n{}",
            branch.trace_id,
            words.message()
        ),
    }
}

/// The target has the work by now, so what fails here is only a warning.
fn wind_up(
    branch: &TraceBranch<'_>,
    commit: &str,
    wish: Wish<'_>,
    merged: &Merged,
) -> Result<(), crate::base::problem::Error> {
    let (colony, trace_id) = (branch.colony, branch.trace_id);
    if merged.commit.is_some() || branch.note().merged.is_none() {
        let result = merged
            .commit
            .clone()
            .map_or_else(|| branch.commit_of(&merged.target), Ok)?;
        colony.store.change_worktree_note(trace_id, |note| {
            (note.merged, note.conflicts) = (Some((commit.into(), result)), Vec::new())
        })?;
    }
    let mut desk = Desk::open(colony, trace_id)?;
    let is_all_done = desk.ledger.open_work().next().is_none();
    if let Some(gate) = desk
        .ledger
        .gate()
        .filter(|gate| is_all_done && !gate.status.is_closed())
    {
        let change = Change {
            task_id: gate.id().into(),
            summary: Some(wish.summary.unwrap_or(APPROVED).into()),
            commit: merged.commit.clone(),
            status: None,
        };
        desk.send(desk.event(HUMAN, EventType::Verification, COMPLETED, change))?;
    }
    drop(desk);

    // No run can join the trace between this last look and the removal.
    let _alone = colony.store.lock_for_pruning(trace_id)?;
    let head = branch.head()?;
    if branch::live_run(colony, trace_id, true).is_some()
        || head != commit
        || branch.current_tree(&head)? != branch.main.tree_of(&head)?
    {
        return Err(
            Problem::new("the trace has changed during the merge, so its worktree stays")
                .hint("merge it again for the rest")
                .into(),
        );
    }
    super::remove_worktree(branch)
        .map_err(|error| Problem::new(format!("its worktree stays: {error}")).into())
}
