//! What goes no further without a person.

use std::collections::BTreeSet;

use serde::Serialize;

use super::tasks::TaskRow;
use super::traces::{Shown, command_for};
use crate::base::text;
use crate::model::outcome::{Cause, Reason};
use crate::model::task::{Review, TaskStatus};
use crate::plan::Colony;
use crate::run::meter;
use crate::store::Summary;
use crate::store::documents::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NeedKind {
    Budget,
    Failed,
    Blocked,
    Invite,
    Review,
    /// A task that a reactor is still to run.
    Queued,
}

/// Something that goes no further without a person.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Need {
    pub kind: NeedKind,
    pub trace_id: Option<String>,
    pub agent_id: Option<String>,
    /// The task whose state it is about.
    pub task_id: Option<String>,
    pub task: String,
    pub message: String,
    /// What to do, most often a command.
    pub action: String,
}

/// Only the `recent` runs count as failures, newest first. A task, and work that is not merged, need a
/// person until they are seen to, however old they are.
pub(super) fn of_trace(
    colony: &Colony,
    trace: &Shown,
    recent: &[&Summary],
    has_reactor: bool,
) -> Vec<Need> {
    let tasks = &trace.tasks;
    let mut needs = Vec::new();
    for task in tasks {
        needs.extend(need_of_task(colony, trace, task, has_reactor));
    }
    needs.extend(open_failures(recent));
    if needs.is_empty() && !tasks.iter().any(is_under_way) {
        needs.extend(stranded_task(tasks));
        needs.extend(work_to_review(colony, trace));
    }
    if trace.has_pending_invite && !colony.standalone {
        needs.push(pending_invite(trace));
    }
    needs
}

fn pending_invite(trace: &Shown) -> Need {
    Need {
        kind: NeedKind::Invite,
        trace_id: Some(trace.row.trace_id.clone()),
        agent_id: trace.runs.first().map(|run| run.agent_id.clone()),
        task_id: None,
        task: text::non_empty(&trace.row.title).unwrap_or_else(|| trace.row.trace_id.clone()),
        message: "an invite to a chat is pending".into(),
        action: "paseka invite list".into(),
    }
}

fn need_of_task(colony: &Colony, trace: &Shown, task: &TaskRow, has_reactor: bool) -> Option<Need> {
    let (trace_id, task_id) = (task.trace_id.as_str(), task.task_id.as_str());
    let on_the_task = |words: [&str; 2]| {
        text::shell_line(&[
            "paseka", words[0], words[1], "--trace", trace_id, "--task", task_id,
        ])
    };
    let mut runs = trace.runs.iter();
    let last_run = runs.find(|run| run.task_id.as_deref() == Some(task_id));
    let summary = text::title(task.summary.as_deref().unwrap_or_default(), 200);
    let mut title = task.title.clone();
    let (kind, message, action) = match task.status {
        TaskStatus::Failed => {
            let look = last_run.map(|run| format!("paseka session show {}", run.agent_id));
            (
                NeedKind::Failed,
                summary,
                in_turn(look, on_the_task(["task", "retry"])),
            )
        }
        TaskStatus::Blocked if summary == crate::model::ledger::NO_ENERGY => (
            NeedKind::Blocked,
            summary,
            text::shell_line(&[
                "paseka", "energy", "add", "--trace", trace_id, "--amount", "5",
            ]),
        ),
        TaskStatus::Blocked => (NeedKind::Blocked, summary, "paseka run --until-idle".into()),
        TaskStatus::WaitingReview if task.review == Review::Final => {
            title = trace.row.title.clone();
            (
                NeedKind::Review,
                state_of_work(colony, trace),
                diff_and_merge(trace_id),
            )
        }
        TaskStatus::WaitingReview if task.waits_for_a_person() => {
            let look = trace
                .row
                .worktree
                .as_ref()
                .map(|_| command_for("diff", trace_id));
            (
                NeedKind::Review,
                "it waits for your review".into(),
                in_turn(look, on_the_task(["proposal", "approve"])),
            )
        }
        TaskStatus::Ready | TaskStatus::Running if !has_reactor => (
            NeedKind::Queued,
            text::non_empty(summary).unwrap_or("no reactor is running".into()),
            "paseka run --until-idle".into(),
        ),
        _ => return None,
    };
    Some(Need {
        kind,
        trace_id: Some(trace_id.into()),
        agent_id: last_run.map(|run| run.agent_id.clone()),
        task_id: Some(task_id.into()),
        task: title,
        message,
        action,
    })
}

fn is_under_way(task: &TaskRow) -> bool {
    matches!(
        task.status,
        TaskStatus::Ready | TaskStatus::Running | TaskStatus::WaitingReview
    )
}

/// For a trace in which nothing is under way: a planned task, which so will never start by itself.
fn stranded_task(tasks: &[TaskRow]) -> Option<Need> {
    let planned = || {
        tasks
            .iter()
            .filter(|task| task.status == TaskStatus::Planned && task.review != Review::Final)
    };
    let waits_in_vain =
        |task: &&TaskRow| planned().all(|other| Some(&other.task_id) != task.waits_for.as_ref());
    let task = planned().find(waits_in_vain)?;
    let command = |verb, task_id: &str| {
        text::shell_line(&[
            "paseka",
            "task",
            verb,
            "--trace",
            &task.trace_id,
            "--task",
            task_id,
        ])
    };
    let (kind, message, action) = match &task.waits_for {
        None => (
            NeedKind::Queued,
            "it is planned, and not queued".into(),
            command("start", &task.task_id),
        ),
        Some(other) => (
            NeedKind::Blocked,
            format!("it waits for `{other}`, which is not going to run"),
            command("cancel", &task.task_id),
        ),
    };
    Some(Need {
        kind,
        trace_id: Some(task.trace_id.clone()),
        agent_id: None,
        task_id: Some(task.task_id.clone()),
        task: task.title.clone(),
        message,
        action,
    })
}

fn state_of_work(colony: &Colony, trace: &Shown) -> String {
    let note = colony.store.worktree_note(&trace.row.trace_id);
    let trespassed = &note.trespassed - &note.restored;
    if !trespassed.is_empty() {
        let names = text::one_line(&Vec::from_iter(trespassed).join(", "), 200);
        return format!("the work is not merged, and a run has changed protected files: {names}");
    }
    // Checks say nothing about what a later run has changed.
    let is_telling = |run: &&Summary| {
        run.checks_passed.is_some() || has_changes(run) || run.has_unknown_changes()
    };
    match trace
        .runs
        .iter()
        .find(is_telling)
        .and_then(|run| run.checks_passed)
    {
        Some(true) => "the work has passed its checks, and is not merged".into(),
        _ => "the work is not merged".into(),
    }
}

/// In the trace's worktree.
fn has_changes(run: &Summary) -> bool {
    run.branch.is_some() && run.changed.is_some_and(|changed| changed.files > 0)
}

fn diff_and_merge(trace_id: &str) -> String {
    in_turn(
        Some(command_for("diff", trace_id)),
        command_for("merge", trace_id),
    )
}

/// A command, after one that shows what it is about.
fn in_turn(look: Option<String>, command: String) -> String {
    match look {
        Some(look) => format!("{look} && {command}"),
        None => command,
    }
}

pub(super) fn spent_day(colony: &Colony) -> Option<Need> {
    let problem = meter::spent_day(colony)?;
    Some(Need {
        kind: NeedKind::Budget,
        trace_id: None,
        agent_id: None,
        task_id: None,
        task: String::new(),
        message: problem.message,
        action: problem.hint?,
    })
}

/// A failure is open until the same bee has run for the same task again. One that a person caused is none,
/// and a task speaks for its own run.
fn open_failures(runs: &[&Summary]) -> Vec<Need> {
    let mut seen = BTreeSet::new();
    let mut needs = Vec::new();
    for run in runs {
        let is_the_newest = seen.insert((&run.bee, &run.task_id));
        let has_failed = matches!(run.state, State::Failed | State::Cancelled)
            && run.reason != Some(Reason::Signal);
        if is_the_newest && has_failed && !run.interactive && !run.decides_its_task {
            needs.push(failure(run));
        }
    }
    needs
}

fn failure(run: &Summary) -> Need {
    let mut message = run
        .error
        .clone()
        .unwrap_or_else(|| text::name_of(&run.state));
    if let Some(cause) = &run.cause {
        let until = run
            .retry_at
            .map(|time| format!(" until {}", text::local_time(time)));
        message = format!(
            "{}{}: {message}",
            text::name_of(cause),
            until.unwrap_or_default()
        );
    }
    let was_only_held_up =
        run.cause.is_some_and(Cause::passes) && run.provider_session_id.is_some();
    let command = if was_only_held_up { "resume" } else { "show" };
    need(
        NeedKind::Failed,
        run,
        message,
        format!("paseka session {command} {}", run.agent_id),
    )
}

fn work_to_review(colony: &Colony, trace: &Shown) -> Option<Need> {
    let (tasks, runs) = (&trace.tasks, &trace.runs);
    let run = runs.iter().find(|run| has_changes(run))?;
    let worktree = colony.worktree(&run.trace_id);
    if runs.iter().any(|run| run.finished_at.is_none()) || !worktree.exists() {
        return None;
    }
    let is_cancelled = |task: &TaskRow| {
        task.status == TaskStatus::Cancelled && run.task_id.as_ref() == Some(&task.task_id)
    };
    if tasks.iter().any(is_cancelled) {
        let message = "its task was cancelled, and its work is still in the worktree".into();
        return Some(need(
            NeedKind::Review,
            run,
            message,
            command_for("discard", &run.trace_id),
        ));
    }

    let action = if colony.standalone {
        text::shell_line(&["git", "-C", &worktree.to_string_lossy(), "status"])
    } else {
        diff_and_merge(&run.trace_id)
    };
    Some(need(
        NeedKind::Review,
        run,
        state_of_work(colony, trace),
        action,
    ))
}

fn need(kind: NeedKind, run: &Summary, message: String, action: String) -> Need {
    let task = text::non_empty(&run.task).unwrap_or_else(|| run.bee.clone());
    Need {
        kind,
        trace_id: Some(run.trace_id.clone()),
        agent_id: Some(run.agent_id.clone()),
        task_id: None,
        task,
        message,
        action,
    }
}
