//! Sending a trace's work back with a person's comments.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::tasks::{self, Draft, TaskRow};
use crate::base::problem::{Kind, Problem, Result};
use crate::base::{id, text};
use crate::model::event::{ARTIFACT_WRITTEN, EventType, Proposal};
use crate::model::ledger::HUMAN;
use crate::model::task::{Review, Task, TaskStatus};
use crate::plan::Colony;
use crate::queue::desk::Desk;
use crate::queue::route::COMMENTS_TASK_PREFIX;
use crate::store::parcel::{ARTIFACT_LIMIT, Parcel};

const COMMENTS_FILE: &str = "review-comments.md";
const TASK_TITLE: &str = "Apply review comments";
/// How much of the comments, and of the first task, the text of the new task has.
const QUOTED_LIMIT: usize = 32 << 10;

/// A comment on one line of a diff.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LineComment {
    path: String,
    line: u64,
    /// The line is one that the work has removed, and `line` is its number from before.
    #[serde(default)]
    removed: bool,
    /// What the line says.
    #[serde(default)]
    code: String,
    text: String,
}

/// A task that waits for review runs again. Otherwise the trace gets a new task, whose id is given.
pub fn send_back(
    colony: &Colony,
    trace_id: &str,
    feedback: &str,
    comments: &[LineComment],
) -> Result<Option<String>> {
    let markdown = as_markdown(feedback, comments);
    if markdown.trim().is_empty() {
        let problem = Problem::of(Kind::Usage, "there is nothing to send back");
        return Err(problem.hint("say what is to change").into());
    }

    let mut waiting = tasks::list(colony, Some(trace_id))?;
    waiting.retain(TaskRow::waits_for_a_person);
    if let Some(task) = waiting
        .iter()
        .min_by_key(|task| task.review == Review::Final)
    {
        let start = text::clip(&markdown, 2048);
        return super::proposals::reject(
            colony,
            trace_id,
            &task.task_id,
            Some(&start),
            Some(&markdown),
        );
    }

    let mut desk = tasks::open_desk(colony, trace_id)?;
    let original = task_that_did_the_work(&desk)?;
    save_comments(&mut desk, &markdown)?;
    drop(desk);
    queue_a_task_for(colony, trace_id, &markdown, original).map(Some)
}

fn as_markdown(feedback: &str, comments: &[LineComment]) -> String {
    let mut parts = Vec::from_iter(text::non_blank(feedback).map(String::from));
    for comment in comments {
        let note = if comment.removed {
            " (a removed line)"
        } else {
            ""
        };
        let mut part = format!(
            "## {}:{}{note}\n\n",
            text::one_line(&comment.path, 4096),
            comment.line
        );
        if let Some(code) = text::non_blank(&comment.code) {
            part += &format!("    {}\n\n", text::one_line(code, 400));
        }
        parts.push(part + comment.text.trim());
    }
    parts.join("\n\n") + "\n"
}

/// Makes the comments an artifact of the trace, and gives that artifact's `ref`.
pub(super) fn save_comments(desk: &mut Desk<'_>, comments: &str) -> Result<String, Problem> {
    let (colony, trace_id) = (desk.colony, desk.trace_id.clone());
    let store = &colony.store;
    // An earlier review stays in the file for as long as its task is still to read it.
    let mut all = comments.to_owned();
    if desk
        .ledger
        .open_work()
        .any(|entry| entry.id().starts_with(COMMENTS_TASK_PREFIX))
        && let Some(earlier) = store.read_artifact(&trace_id, COMMENTS_FILE, ARTIFACT_LIMIT)
    {
        all = format!("{}\n---\n\n{comments}", String::from_utf8_lossy(&earlier));
    }
    store.write_artifact(&trace_id, COMMENTS_FILE, all.as_bytes())?;
    let start = text::clip(&all, ARTIFACT_LIMIT as usize);
    store.share(
        &trace_id,
        Parcel::of_an_artifact(COMMENTS_FILE.into(), start.as_bytes()),
    )?;

    let reference = store.artifact_ref(colony.root(), &trace_id, COMMENTS_FILE);
    let artifacts = json!({"artifacts": [{"ref": reference, "artifactKind": "review-comments"}]});
    desk.send(desk.event(HUMAN, EventType::Signal, ARTIFACT_WRITTEN, artifacts))?;
    Ok(reference)
}

pub(super) fn comments_path(colony: &Colony, trace_id: &str) -> PathBuf {
    colony.store.artifacts_dir(trace_id).join(COMMENTS_FILE)
}

/// The last completed task, best one that made a proposal. With none, it is the last run that changed a file.
pub(super) fn task_that_did_the_work(desk: &Desk<'_>) -> Result<Task, Problem> {
    let done = || {
        desk.ledger
            .work()
            .filter(|entry| entry.status == TaskStatus::Completed)
    };
    let proposer = done().rfind(|entry| entry.proposal == Some(Proposal::Isolated));
    if let Some(entry) = proposer.or(done().next_back()) {
        return Ok(entry.task.clone());
    }

    let mut runs = desk.colony.store.folders(&desk.trace_id);
    runs.sort_by_cached_key(|run| {
        let changed = run.result().and_then(|result| result.changed);
        changed.is_some_and(|changed| changed.files > 0)
    });
    let Some(request) = runs.iter().rev().find_map(|run| run.request()) else {
        let problem = Problem::new("no bee has worked in the trace yet");
        return Err(problem.hint("add a task to it instead"));
    };
    Ok(Task {
        bee: Some(request.bee_stem().into()),
        body: text::non_empty(request.task),
        sector: text::non_empty(request.sector),
        intent: text::non_empty(request.intent),
        ..Task::default()
    })
}

/// Gives the new task's id.
pub(super) fn queue_a_task_for(
    colony: &Colony,
    trace_id: &str,
    comments: &str,
    original: Task,
) -> Result<String> {
    let body = format!(
        "A person has reviewed this work. Apply their comments, which are in {} and start as follows.\n\n{}\n\nThe task was:\n\n{}",
        comments_path(colony, trace_id).display(),
        text::clip(comments, QUOTED_LIMIT),
        text::clip(&original.text(), QUOTED_LIMIT)
    );
    let task = Task {
        task_id: format!("{COMMENTS_TASK_PREFIX}{}", id::new()),
        title: Some(TASK_TITLE.into()),
        body: Some(body),
        bee: original.bee,
        sector: original.sector,
        intent: original.intent,
        ..Task::default()
    };
    let draft = Draft {
        trace_id: trace_id.into(),
        task,
        at: None,
    };
    Ok(tasks::create(colony, draft, true, &mut Vec::new())?
        .row
        .task_id)
}
