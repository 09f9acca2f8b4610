//! A person's verdict on a task that waits for one.

use serde_json::json;

use super::tasks::{self, Draft, TaskRow};
use super::traces::{self, Halt, Merged, Wish};
use crate::base::problem::{Kind, Problem, Result};
use crate::base::text;
use crate::branch::TraceBranch;
use crate::model::event::{ARTIFACT_WRITTEN, EventType, Proposal};
use crate::model::ledger::{COMPLETED, Change, FEEDBACK, HUMAN};
use crate::model::task::{Review, Task, TaskStatus};
use crate::plan::Colony;
use crate::store::parcel::{ARTIFACT_LIMIT, Parcel};

const COMMENTS_FILE: &str = "review-comments.md";
const REWORK_TITLE: &str = "Apply review comments";

pub fn list(colony: &Colony, trace_id: Option<&str>) -> Result<Vec<TaskRow>, Problem> {
    let mut rows = tasks::list(colony, trace_id)?;
    rows.retain(TaskRow::waits_for_a_person);
    Ok(rows)
}

fn waiting(colony: &Colony, trace_id: &str, task_id: &str) -> Result<TaskRow, Problem> {
    let row = tasks::find(colony, trace_id, task_id)?;
    if !row.waits_for_a_person() {
        return Err(tasks::wrong_state(
            &row,
            "waits for no person's review",
            "`paseka proposal list` shows those that do",
        ));
    }
    Ok(row)
}

/// Completes the task. For a final gate that is the merge of its trace, which is then given.
pub fn approve(
    colony: &Colony,
    trace_id: &str,
    task_id: &str,
    wish: Wish<'_>,
) -> Result<Option<Merged>, Halt> {
    if waiting(colony, trace_id, task_id)?.review == Review::Final {
        return traces::merge(
            colony,
            trace_id,
            Wish {
                is_at_the_gate: true,
                ..wish
            },
        )
        .map(Some);
    }
    let _held = traces::hold(colony, trace_id, traces::Patience::ForRuns)?;
    let commit = TraceBranch::find(colony, trace_id)?
        .map(|branch| branch.commit_leftovers())
        .transpose()?;
    if let Some(commit) = &commit {
        traces::require_seen(commit, wish.commit)?;
    }
    let mut desk = tasks::open_desk(colony, trace_id)?;
    waiting(colony, trace_id, task_id)?;
    let change = Change {
        task_id: task_id.into(),
        summary: Some(wish.summary.unwrap_or(traces::APPROVED).into()),
        commit,
        status: None,
    };
    desk.send(desk.event(HUMAN, EventType::Verification, COMPLETED, change))?;
    Ok(None)
}

/// A task runs again, with the feedback among its insights. A final gate stays, and with `comments`
/// it gets a task that applies them, whose id is given.
pub fn reject(
    colony: &Colony,
    trace_id: &str,
    task_id: &str,
    feedback: Option<&str>,
    comments: Option<&str>,
) -> Result<Option<String>> {
    let mut desk = tasks::open_desk(colony, trace_id)?;
    let is_a_gate = waiting(colony, trace_id, task_id)?.review == Review::Final;
    let path = colony.store.artifacts_dir(trace_id).join(COMMENTS_FILE);
    let mut message = feedback
        .and_then(text::non_blank)
        .unwrap_or("rejected by human")
        .to_owned();
    let mut reference = None;
    if let Some(comments) = comments {
        colony
            .store
            .write_artifact(trace_id, COMMENTS_FILE, comments.as_bytes())?;
        let start = text::clip(comments, ARTIFACT_LIMIT as usize);
        colony.store.share(
            trace_id,
            Parcel::of_an_artifact(COMMENTS_FILE.into(), start.as_bytes()),
        )?;
        let below_root = path.strip_prefix(colony.root()).unwrap_or(&path);
        let artifacts =
            json!({"artifacts": [{"ref": below_root, "artifactKind": "review-comments"}]});
        desk.send(desk.event(HUMAN, EventType::Signal, ARTIFACT_WRITTEN, artifacts))?;
        message = format!("see the comments in {}; {message}", path.display());
        reference = Some(below_root);
    }
    if message.len() > 64 << 10 {
        return Err(Problem::of(Kind::TooLarge, "the feedback is over 64 KiB")
            .hint("give it with `--comments-file`")
            .into());
    }
    let mut fields = json!({"taskId": task_id, "message": message, "verdict": "negative"});
    if let Some(reference) = reference {
        fields["ref"] = json!(reference);
    }
    if is_a_gate {
        // Feedback on a gate is for every later task of the trace, and insights go by the task.
        desk.send(desk.event(
            HUMAN,
            EventType::Insight,
            "context.note",
            json!({"summary": format!("A person has rejected the merge: {message}")}),
        ))?;
    }
    desk.send(desk.event(HUMAN, EventType::Insight, FEEDBACK, fields))?;
    if !is_a_gate || comments.is_none() {
        return Ok(None);
    }

    let done = || {
        desk.ledger
            .work()
            .filter(|entry| entry.status == TaskStatus::Completed)
    };
    let original = done()
        .rfind(|entry| entry.proposal == Some(Proposal::Isolated))
        .or(done().next_back());
    let original = original.map(|entry| entry.task.clone()).unwrap_or_default();
    drop(desk);
    let body = format!(
        "A person has reviewed this work. Apply their comments, which are in {} and start as follows.\n\n{}\n\nThe task was:\n\n{}",
        path.display(),
        text::clip(comments.unwrap_or_default(), 32 << 10),
        original.text()
    );
    let task = Task {
        title: Some(REWORK_TITLE.into()),
        body: Some(body),
        bee: original.bee,
        sector: original.sector,
        intent: original.intent,
        ..Task::default()
    };
    let made = tasks::create(
        colony,
        Draft {
            trace_id: trace_id.into(),
            task,
            at: None,
        },
        true,
    )?;
    Ok(Some(made.row.task_id))
}

/// Cancels the task. The worktree stays.
pub fn discard(
    colony: &Colony,
    trace_id: &str,
    task_id: &str,
    reason: Option<&str>,
) -> Result<(), Problem> {
    let mut desk = tasks::open_desk(colony, trace_id)?;
    waiting(colony, trace_id, task_id)?;
    desk.set_status(
        HUMAN,
        task_id,
        TaskStatus::Cancelled,
        reason.or(Some("discarded by human")),
    )
}
