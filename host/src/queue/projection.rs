//! The files under `tasks/` that show a task to people and to scripts. Nothing goes by them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::route;
use crate::base::problem::Problem;
use crate::base::{files, id, text};
use crate::model::event::{Event, Proposal};
use crate::model::ledger::{Entry, Ledger};
use crate::model::task::{Review, TaskStatus};
use crate::plan::Colony;
use crate::store::documents::State;
use crate::store::{RunDir, Summary, Tail};

const RUNS_FILE: &str = "runs.ndjson";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FrontMatter<'a> {
    trace_id: &'a str,
    task_id: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    title: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    bee: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    sector: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    intent: Option<&'a str>,
    review: Review,
    status: TaskStatus,
    phase: &'a str,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    depends_on: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proposal_workspace: Option<Proposal>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

/// A line of `runs.ndjson`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRun {
    pub agent_id: String,
    pub bee: String,
    pub run_dir: PathBuf,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub run_status: State,
}

/// Rewrites the `task.md` of each task that an event may have changed.
pub(super) fn update(colony: &Colony, event: &Event, ledger: &Ledger) {
    for entry in touched_by(event, ledger) {
        if let Err(problem) = write(colony, &event.trace_id, entry) {
            tracing::warn!("{problem}");
        }
    }
    let is_open = !ledger.is_killed
        && ledger
            .entries()
            .iter()
            .any(|entry| !entry.status.is_closed());
    colony.store.mark_as_open(&event.trace_id, is_open);
}

/// Those that were last changed at the event's time or later, which covers the ones that it has changed.
fn touched_by<'a>(event: &Event, ledger: &'a Ledger) -> impl Iterator<Item = &'a Entry> {
    let time = event.created_at;
    ledger.entries().iter().filter(move |entry| {
        entry.updated_at >= time || (entry.is_a_gate() && entry.status == TaskStatus::Planned)
    })
}

pub fn task_file(colony: &Colony, trace_id: &str, task_id: &str) -> PathBuf {
    task_dir(colony, trace_id, task_id).join("task.md")
}

fn task_dir(colony: &Colony, trace_id: &str, task_id: &str) -> PathBuf {
    let name = if id::is_name(task_id) {
        task_id.into()
    } else {
        id::derived_from(task_id.as_bytes())
    };
    colony.store.trace_dir(trace_id).join("tasks").join(name)
}

fn write(colony: &Colony, trace_id: &str, entry: &Entry) -> Result<(), Problem> {
    let task = &entry.task;
    let front_matter = FrontMatter {
        trace_id,
        task_id: entry.id(),
        title: &text::one_line(&task.heading(), 200),
        bee: route::bee_name(colony, entry),
        sector: task.sector.as_deref(),
        intent: task.intent.as_deref(),
        review: task.review(),
        status: entry.status,
        phase: route::phase(entry),
        depends_on: task.dependencies(),
        summary: entry
            .summary
            .as_deref()
            .map(|words| text::one_line(words, 2048)),
        commit: entry.commit.as_deref(),
        proposal_workspace: entry.proposal,
        created_at: entry.created_at,
        updated_at: entry.updated_at,
    };
    let path = task_file(colony, trace_id, entry.id());
    let yaml = serde_yaml::to_string(&front_matter)
        .map_err(|error| Problem::new(format!("cannot write {}: {error}", path.display())))?;
    let content = format!(
        "---\n{yaml}---\n\n{}\n",
        task.body.as_deref().unwrap_or_default().trim_end()
    );
    if std::fs::read(&path).is_ok_and(|present| present == content.as_bytes()) {
        return Ok(());
    }
    let dir = task_dir(colony, trace_id, entry.id());
    files::private_dir(&dir)?;
    RunDir::new(dir).write("task.md", content.as_bytes())
}

/// Oldest first. Those of other machines are in no file here, and are found by their records.
pub fn runs_of(colony: &Colony, trace_id: &str, task_id: &str) -> Vec<TaskRun> {
    if !colony.store.is_shared {
        return listed_runs(colony, trace_id, task_id);
    }
    let runs = colony
        .store
        .folders(trace_id)
        .into_iter()
        .filter_map(|run| run.summary());
    let own = runs.filter(|run| run.decides_its_task && run.task_id.as_deref() == Some(task_id));
    own.map(|run| TaskRun::of(&run)).collect()
}

impl TaskRun {
    fn of(run: &Summary) -> Self {
        Self {
            agent_id: run.agent_id.clone(),
            bee: run.bee.clone(),
            run_dir: run.run_dir.clone(),
            started_at: run.started_at,
            finished_at: run.finished_at,
            run_status: run.state,
        }
    }
}

fn listed_runs(colony: &Colony, trace_id: &str, task_id: &str) -> Vec<TaskRun> {
    Tail::new(
        &RunDir::new(task_dir(colony, trace_id, task_id)),
        RUNS_FILE,
        0,
    )
    .parse_all()
}

/// Adds a run that has ended, unless it is there.
pub(super) fn add_run(colony: &Colony, task_id: &str, run: &Summary) -> Result<(), Problem> {
    if listed_runs(colony, &run.trace_id, task_id)
        .iter()
        .any(|known| known.agent_id == run.agent_id)
    {
        return Ok(());
    }
    let line = TaskRun::of(run);
    let dir = task_dir(colony, &run.trace_id, task_id);
    files::private_dir(&dir)?;
    RunDir::new(dir).append_json(RUNS_FILE, &line)
}
