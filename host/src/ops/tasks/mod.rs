//! Making, listing, starting and cancelling tasks.

mod advice;
mod create;
mod import;
mod markdown;

use jiff::Timestamp;
use serde::Serialize;

pub use create::{Draft, check_dependencies, check_order, create};
pub use import::import;

use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::model::event::{EventType, Proposal};
use crate::model::ledger::{CLI, Entry, Ledger, READY};
use crate::model::task::{Review, Task, TaskStatus};
use crate::plan::Colony;
use crate::queue::desk::Desk;
use crate::queue::route;
use crate::run::control::{self, Call};
use crate::store::documents::State;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRow {
    pub trace_id: String,
    pub task_id: String,
    pub title: String,
    pub status: TaskStatus,
    /// `work`, `closing`, or `merge` for a final gate.
    pub phase: &'static str,
    pub bee: String,
    pub sector: Option<String>,
    pub intent: Option<String>,
    pub review: Review,
    pub depends_on: Vec<String>,
    /// The first dependency that is not completed.
    pub waits_for: Option<String>,
    pub body: Option<String>,
    pub summary: Option<String>,
    pub commit: Option<String>,
    pub proposal_workspace: Option<Proposal>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl TaskRow {
    pub fn new(colony: &Colony, trace_id: &str, ledger: &Ledger, entry: &Entry) -> Self {
        let task = entry.task.clone();
        Self {
            trace_id: trace_id.into(),
            title: task.heading(),
            status: entry.status,
            phase: route::phase(entry),
            bee: route::bee_name(colony, entry).into(),
            review: task.review(),
            depends_on: task.dependencies().into(),
            waits_for: ledger.awaited_by(entry).map(String::from),
            task_id: task.task_id,
            sector: task.sector,
            intent: task.intent,
            body: task.body,
            summary: entry.summary.clone(),
            commit: entry.commit.clone(),
            proposal_workspace: entry.proposal,
            created_at: entry.created_at,
            updated_at: entry.updated_at,
        }
    }

    /// Whether it waits for `proposal approve`.
    pub fn waits_for_a_person(&self) -> bool {
        self.status == TaskStatus::WaitingReview && self.review != Review::None
    }
}

/// A trace's tasks, by id.
pub fn of_trace(colony: &Colony, trace_id: &str) -> Vec<TaskRow> {
    of_ledger(colony, trace_id, &colony.store.trace(trace_id).ledger())
}

pub(super) fn of_ledger(colony: &Colony, trace_id: &str, ledger: &Ledger) -> Vec<TaskRow> {
    let mut rows: Vec<TaskRow> = ledger
        .entries()
        .iter()
        .map(|entry| TaskRow::new(colony, trace_id, ledger, entry))
        .collect();
    rows.iter_mut()
        .for_each(|row| correct_by_its_runs(colony, row));
    rows.sort_by(|a, b| a.task_id.cmp(&b.task_id));
    rows
}

/// The reactor of version 1.0 sent no `task.status`, so only the run that it started shows that a task has failed.
fn correct_by_its_runs(colony: &Colony, row: &mut TaskRow) {
    if row.status != TaskStatus::Ready {
        return;
    }
    for run in colony.store.folders(&row.trace_id) {
        let is_its_own = run.request().is_some_and(|request| {
            request.task_id == row.task_id
                && request.dispatch.is_none()
                && request.created_at > row.updated_at
        });
        if let Some(status) = run.status().filter(|_| is_its_own)
            && status.state == State::Failed
        {
            (row.status, row.summary) = (TaskStatus::Failed, status.error);
        }
    }
}

/// Of one trace, or else of all, the trace with the oldest task first.
pub fn list(colony: &Colony, trace_id: Option<&str>) -> Result<Vec<TaskRow>, Problem> {
    if let Some(trace_id) = trace_id {
        crate::base::id::check_name("trace id", trace_id)?;
        return Ok(of_trace(colony, trace_id));
    }
    let mut traces: Vec<Vec<TaskRow>> = colony
        .store
        .traces()
        .iter()
        .map(|trace_id| of_trace(colony, trace_id))
        .collect();
    traces.sort_by_key(|rows| rows.iter().map(|row| row.created_at).min());
    Ok(traces.concat())
}

pub fn find(colony: &Colony, trace_id: &str, task_id: &str) -> Result<TaskRow, Problem> {
    super::require_trace(colony, trace_id)?;
    let rows = of_trace(colony, trace_id);
    let unknown = || Problem::not_found("task", task_id, rows.iter().map(|row| &row.task_id));
    rows.iter()
        .find(|row| row.task_id == task_id)
        .cloned()
        .ok_or_else(unknown)
}

/// Readies a planned task, or with no id the first that needs nothing more.
pub fn start(colony: &Colony, trace_id: &str, task_id: Option<&str>) -> Result<TaskRow, Problem> {
    let mut desk = open_desk(colony, trace_id)?;
    let row = match task_id {
        Some(task_id) => find(colony, trace_id, task_id)?,
        None => {
            let none = || {
                Problem::new(format!(
                    "the trace `{trace_id}` has no planned task that can start"
                ))
                .hint("`paseka task show` lists what a task depends on")
            };
            let first = *desk.ledger.eligible().first().ok_or_else(none)?;
            TaskRow::new(colony, trace_id, &desk.ledger, first)
        }
    };
    if row.review == Review::Final {
        return Err(Problem::new(format!(
            "the task `{}` is the final gate, which never runs",
            row.task_id
        ))
        .hint("`paseka proposal approve` merges the trace"));
    }
    if row.status != TaskStatus::Planned {
        return Err(wrong_state(
            &row,
            "only a planned one can be started",
            "`paseka task retry` runs a failed one again",
        ));
    }
    if let Some(awaited) = &row.waits_for {
        return Err(
            Problem::new(format!("the task `{}` waits for `{awaited}`", row.task_id))
                .hint("start or retry that one, or cancel this one"),
        );
    }
    announce(&mut desk, row)
}

pub fn retry(colony: &Colony, trace_id: &str, task_id: &str) -> Result<TaskRow, Problem> {
    let mut desk = open_desk(colony, trace_id)?;
    let row = find(colony, trace_id, task_id)?;
    match row.status {
        TaskStatus::Cancelled if row.review == Review::Final => {
            desk.set_status(CLI, task_id, TaskStatus::Planned, None)?;
            return Ok(TaskRow {
                status: TaskStatus::Planned,
                ..row
            });
        }
        TaskStatus::Failed | TaskStatus::Ready | TaskStatus::Blocked | TaskStatus::Cancelled
            if row.review != Review::Final => {}
        TaskStatus::Running if live_runs(colony, &row).is_empty() && !colony.store.is_shared => {
            desk.set_status(CLI, task_id, TaskStatus::Failed, None)?
        }
        TaskStatus::Running => {
            return Err(Problem::of(
                Kind::StillActive,
                format!("the task `{task_id}` has a live run"),
            )
            .hint("wait for it, or end it with `paseka task cancel`"));
        }
        _ => {
            return Err(wrong_state(
                &row,
                "that cannot be retried",
                "`paseka task start` starts a planned one, and `paseka task create` makes another",
            ));
        }
    }
    announce(&mut desk, row)
}

/// Retries every failed task, of one trace or of all. Those of a killed trace stay as they are.
pub fn retry_failed(colony: &Colony, trace_id: Option<&str>) -> Result<Vec<TaskRow>, Problem> {
    let mut failed = list(colony, trace_id)?;
    failed.retain(|row| {
        row.status == TaskStatus::Failed && !colony.store.trace(&row.trace_id).is_killed()
    });
    failed
        .iter()
        .map(|row| retry(colony, &row.trace_id, &row.task_id))
        .collect()
}

/// Its live run is ended. What that has changed stays in the workspace.
pub fn cancel(
    colony: &Colony,
    trace_id: &str,
    task_id: &str,
    reason: Option<&str>,
) -> Result<TaskRow, Problem> {
    let mut desk = open_desk(colony, trace_id)?;
    let row = find(colony, trace_id, task_id)?;
    if row.status == TaskStatus::Completed {
        return Err(wrong_state(
            &row,
            "there is nothing to cancel",
            "`paseka trace discard` drops its work",
        ));
    }
    desk.set_status(
        CLI,
        task_id,
        TaskStatus::Cancelled,
        reason.or(Some("cancelled by human")),
    )?;
    drop(desk);
    for run in live_runs(colony, &row) {
        let _ = control::call(&run, &Call::Kill);
    }
    find(colony, trace_id, task_id)
}

/// For a trace whose tasks can still change.
pub(super) fn open_desk<'a>(colony: &'a Colony, trace_id: &str) -> Result<Desk<'a>, Problem> {
    super::require_trace(colony, trace_id)?;
    colony.store.start_queue()?;
    let desk = Desk::open(colony, trace_id)?;
    require_alive(trace_id, &desk.ledger)?;
    Ok(desk)
}

pub(super) fn require_alive(trace_id: &str, ledger: &Ledger) -> Result<(), Problem> {
    if ledger.is_killed {
        return Err(Problem::new(format!(
            "the trace `{trace_id}` was killed, so none of its tasks runs"
        ))
        .hint("use another trace"));
    }
    Ok(())
}

/// Queues the task, and gives it as it is then.
fn announce(desk: &mut Desk<'_>, row: TaskRow) -> Result<TaskRow, Problem> {
    desk.send(desk.event(CLI, EventType::Signal, READY, Task::named(&row.task_id)))?;
    Ok(TaskRow {
        status: TaskStatus::Ready,
        ..row
    })
}

fn live_runs(colony: &Colony, row: &TaskRow) -> Vec<crate::store::live::Entry> {
    let mut live = colony.store.all_live();
    live.retain(|run| {
        run.trace_id == row.trace_id
            && colony
                .store
                .run(&run.trace_id, &run.agent_id)
                .request()
                .is_some_and(|request| request.task_id == row.task_id)
    });
    live
}

pub(super) fn wrong_state(row: &TaskRow, why: &str, hint: &str) -> Problem {
    Problem::new(format!(
        "the task `{}` is {}, and {why}",
        row.task_id,
        text::name_of(&row.status)
    ))
    .hint(hint)
}

/// Unicode has two spellings of a letter such as é, and editors differ on which they save.
fn composed(words: &str) -> String {
    icu_normalizer::ComposingNormalizerBorrowed::new_nfc()
        .normalize(words)
        .into_owned()
}
