//! The work that is to come, and what each piece waits for.

use std::sync::Arc;

use serde::Serialize;

use crate::base::text;
use crate::model::ledger::NO_ENERGY;
use crate::model::task::{Review, TaskStatus};
use crate::ops::tasks::TaskRow;
use crate::ops::traces::Shown;
use crate::plan::Colony;
use crate::queue::conclusion::{self, WAITS_FOR_THE_PROVIDER};
use crate::run::meter;
use crate::store::Summary;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    kind: WaitKind,
    trace_id: String,
    task_id: Option<String>,
    /// It is a live run that waits.
    agent_id: Option<String>,
    task: String,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum WaitKind {
    Limit,
    Budget,
    Energy,
    Dependency,
    /// It needs only a reactor with room for it.
    Queued,
}

/// What holds every queued task back alike.
struct Circumstances {
    has_reactor: bool,
    spent_day: Option<String>,
}

pub fn all(colony: &Colony, traces: &[Arc<Shown>]) -> Vec<Waiting> {
    let circumstances = Circumstances {
        has_reactor: crate::queue::has_reactor(colony),
        spent_day: meter::spent_day(colony).map(|problem| problem.message),
    };
    let mut waiting = Vec::new();
    for trace in traces {
        waiting.extend(trace.runs.iter().filter_map(of_run));
        for task in &trace.tasks {
            waiting.extend(of_task(task, trace, &circumstances));
        }
    }
    waiting.sort_by_key(|one| one.kind);
    waiting
}

fn of_run(run: &Summary) -> Option<Waiting> {
    let cause = run.cause.filter(|_| run.finished_at.is_none())?;
    Some(Waiting {
        kind: WaitKind::Limit,
        trace_id: run.trace_id.clone(),
        task_id: run.task_id.clone(),
        agent_id: Some(run.agent_id.clone()),
        task: run.task.clone(),
        message: conclusion::words_of_a_wait(cause, run.retry_at),
    })
}

fn of_task(task: &TaskRow, trace: &Shown, circumstances: &Circumstances) -> Option<Waiting> {
    let summary = task.summary.as_deref().unwrap_or_default();
    let (kind, message) = match task.status {
        _ if task.review == Review::Final => return None,
        TaskStatus::Planned | TaskStatus::Ready if task.waits_for.is_some() => {
            (WaitKind::Dependency, dependency_of(task, trace)?)
        }
        TaskStatus::Blocked if summary == NO_ENERGY => (WaitKind::Energy, summary.into()),
        TaskStatus::Ready => hold_of(summary, circumstances),
        _ => return None,
    };
    Some(Waiting {
        kind,
        trace_id: task.trace_id.clone(),
        task_id: Some(task.task_id.clone()),
        agent_id: None,
        task: task.title.clone(),
        message,
    })
}

fn dependency_of(task: &TaskRow, trace: &Shown) -> Option<String> {
    let awaited_id = task.waits_for.as_ref()?;
    Some(
        match trace
            .tasks
            .iter()
            .find(|other| other.task_id == *awaited_id)
        {
            Some(awaited) => format!(
                "it waits for “{}”, which is {}",
                awaited.title,
                text::name_of(&awaited.status).replace('_', " ")
            ),
            None => format!("it waits for `{awaited_id}`, which the trace does not have"),
        },
    )
}

fn hold_of(summary: &str, circumstances: &Circumstances) -> (WaitKind, String) {
    if let Some(spent) = &circumstances.spent_day {
        return (WaitKind::Budget, spent.clone());
    }
    if summary.starts_with(WAITS_FOR_THE_PROVIDER) {
        return (WaitKind::Limit, summary.into());
    }
    let message = if circumstances.has_reactor {
        "it waits for its turn"
    } else {
        "no reactor is running"
    };
    (WaitKind::Queued, message.into())
}
