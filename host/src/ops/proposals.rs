//! A person's verdict on a task that waits for one.

use serde_json::json;

use super::review;
use super::tasks::{self, TaskRow};
use super::traces::{self, Halt, Merged, Wish};
use crate::base::problem::{Kind, Problem, Result};
use crate::base::text;
use crate::branch::TraceBranch;
use crate::model::event::EventType;
use crate::model::ledger::{COMPLETED, Change, FEEDBACK, HUMAN};
use crate::model::task::{Review, TaskStatus};
use crate::plan::Colony;

const FEEDBACK_LIMIT: usize = 64 << 10;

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
    let mut commit = None;
    if let Some(branch) = TraceBranch::find(colony, trace_id)? {
        let head = branch.commit_leftovers()?;
        traces::require_seen(&branch, &head, wish.commit)?;
        commit = Some(head);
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
    let mut message = feedback
        .and_then(text::non_blank)
        .unwrap_or("rejected by human")
        .to_owned();
    if message.len() > FEEDBACK_LIMIT {
        let problem = Problem::of(Kind::TooLarge, "the feedback is over 64 KiB");
        return Err(problem.hint("give it with `--comments-file`").into());
    }

    let mut fields = json!({"taskId": task_id, "verdict": "negative"});
    if let Some(comments) = comments {
        fields["ref"] = review::save_comments(&mut desk, comments)?.into();
        let path = review::comments_path(colony, trace_id);
        message = format!("see the comments in {}; {message}", path.display());
    }
    if is_a_gate {
        // Feedback on a gate is for every later task of the trace, and insights go by the task.
        let note = json!({"summary": format!("A person has rejected the merge: {message}")});
        desk.send(desk.event(HUMAN, EventType::Insight, "context.note", note))?;
    }
    fields["message"] = message.into();
    desk.send(desk.event(HUMAN, EventType::Insight, FEEDBACK, fields))?;

    let Some(comments) = comments.filter(|_| is_a_gate) else {
        return Ok(None);
    };
    let original = review::task_that_did_the_work(&desk).unwrap_or_default();
    drop(desk);
    review::queue_a_task_for(colony, trace_id, comments, original).map(Some)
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
