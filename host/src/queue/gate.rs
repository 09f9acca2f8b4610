//! The final gate, at which a person merges a trace whose tasks are all done.

use super::desk::Desk;
use crate::base::problem::Problem;
use crate::base::text;
use crate::branch::TraceBranch;
use crate::model::event::EventType;
use crate::model::ledger::{self, Change, Ledger, RUNTIME};
use crate::model::task::{Task, TaskPlan, TaskStatus};
use crate::plan::Colony;
use crate::yaml::Declared;

const ADDED_GATE: &str = "_review";
const DEFAULT_TITLE: &str = "Human review and merge";

/// Whether all of the trace's tasks have ended, and one of them well.
pub(super) fn has_done_its_work(ledger: &Ledger) -> bool {
    let has_done_something = ledger
        .work()
        .any(|entry| entry.status == TaskStatus::Completed);
    !ledger.is_killed && has_done_something && ledger.open_work().next().is_none()
}

/// What can be told without git.
pub(super) fn may_be_due(desk: &Desk<'_>) -> bool {
    if !has_done_its_work(&desk.ledger) {
        return false;
    }
    match desk.ledger.gate().map(|gate| gate.status) {
        Some(TaskStatus::Planned) => true,
        Some(TaskStatus::WaitingReview) => false,
        _ => super::route::has_a_branch(desk.colony, &desk.trace_id),
    }
}

/// The caller holds the trace. A planned gate with nothing to merge completes itself.
pub(super) fn open(colony: &Colony, trace_id: &str, cause: &str) -> Result<(), Problem> {
    if !may_be_due(&Desk::open(colony, trace_id)?) {
        return Ok(());
    }
    let (unmerged, trouble) = match unmerged_commit(colony, trace_id) {
        Ok(commit) => (commit, None),
        Err(problem) if problem.kind == crate::base::problem::Kind::ResourceLimit => {
            return Err(problem);
        }
        // The person who comes to merge it is the one to mend that.
        Err(problem) => (None, Some(problem.to_string())),
    };
    let mut desk = Desk::open(colony, trace_id)?;
    if !may_be_due(&desk) {
        return Ok(());
    }
    let known = desk
        .ledger
        .gate()
        .map(|gate| (gate.id().to_owned(), gate.status));
    if unmerged.is_none() && trouble.is_none() {
        let Some((task_id, TaskStatus::Planned)) = known else {
            return Ok(());
        };
        let change = Change {
            task_id,
            summary: Some("there is nothing to merge".into()),
            ..Change::default()
        };
        return desk.send_once(
            desk.event(RUNTIME, EventType::Verification, ledger::COMPLETED, change),
            cause,
        );
    }
    if known.is_none() {
        let plan = TaskPlan {
            tasks: vec![added_gate(&desk)],
        };
        desk.send(desk.event(RUNTIME, EventType::Insight, ledger::PLAN, plan))?;
    }
    let task_id = known.map_or(ADDED_GATE.into(), |(task_id, _)| task_id);
    let change = Change {
        task_id,
        status: Some(TaskStatus::WaitingReview),
        summary: trouble,
        commit: unmerged,
    };
    desk.send(desk.event(RUNTIME, EventType::Signal, ledger::STATUS, change))
}

fn unmerged_commit(colony: &Colony, trace_id: &str) -> Result<Option<String>, Problem> {
    let Some(branch) = TraceBranch::find(colony, trace_id)? else {
        return Ok(None);
    };
    let commit = branch.commit_leftovers()?;
    Ok((!branch.is_merged(&commit)?).then_some(commit))
}

fn added_gate(desk: &Desk<'_>) -> Task {
    let words = &desk.colony.config.manifest.merge.task;
    let render = |template: &Option<Declared<String>>| {
        let rendered = desk.colony.prompts().render_gate(
            template.as_ref()?,
            &desk.trace_id,
            &desk.trace.title(),
            &desk.ledger,
        );
        let rendered = rendered
            .inspect_err(|problem| tracing::warn!("`merge.task` is not used: {problem}"))
            .ok()?;
        text::non_empty(text::clip(rendered.trim(), 64 << 10))
    };
    Task {
        title: render(&words.title).or(Some(DEFAULT_TITLE.into())),
        body: render(&words.body),
        review: "final".into(),
        ..Task::named(ADDED_GATE)
    }
}
