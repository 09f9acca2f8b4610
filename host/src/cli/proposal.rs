//! `paseka proposal`. Scripts parse its lines.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::global::Global;
use super::launch_args::read_input;
use super::output;
use super::supervise::forward_events;
use super::task::TaskId;
use super::trace::{self, MergeFlags};
use crate::base::problem::Result;
use crate::base::text;
use crate::ops::traces::{Succeeded, Wish};
use crate::ops::{proposals, tasks};
use crate::plan::Colony;

const COMMENTS_LIMIT: usize = 8 << 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the tasks that wait for you
    List {
        /// Only this trace's
        #[arg(long, value_name = "ID")]
        trace: Option<String>,
    },
    /// Complete a task. At the final gate, this merges the trace
    Approve {
        #[command(flatten)]
        id: TaskId,
        /// The task's summary
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: Option<String>,
        #[command(flatten)]
        how: MergeFlags,
    },
    /// Send a task back to its bee
    Reject {
        #[command(flatten)]
        id: TaskId,
        /// What is wrong
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        feedback: Option<String>,
        /// Comments for the bee. At the final gate, they become a new task
        #[arg(long, value_name = "FILE")]
        comments_file: Option<PathBuf>,
    },
    /// Cancel a task that waits for you. Its worktree stays
    Discard {
        #[command(flatten)]
        id: TaskId,
        /// Why
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    let json = global.json;
    let only_reads = matches!(command, Command::List { .. });
    let colony = if only_reads {
        global.colony_as_it_is()?
    } else {
        global.colony()?
    };
    let mut code = 0;
    match command {
        Command::List { trace } => return list(&colony, trace.as_deref(), json),
        Command::Approve { id, summary, how } => {
            code = approve(&colony, &id, summary.as_deref(), &how, json)?
        }
        Command::Reject {
            id,
            feedback,
            comments_file,
        } => {
            let comments = comments_file
                .map(|path| read_input(&path, COMMENTS_LIMIT, "shorten it"))
                .transpose()?;
            let rework = proposals::reject(
                &colony,
                &id.trace,
                &id.task,
                feedback.as_deref(),
                comments.as_deref(),
            )?;
            verdict("Rejected", &id, json!({"reworkTaskId": rework}), json);
            match rework {
                _ if json => {}
                Some(task_id) => output::labelled("rework task", task_id, 0),
                None if tasks::find(&colony, &id.trace, &id.task)?.waits_for_a_person() => {
                    output::aside(
                        "The gate stays open, and nothing runs. With `--comments-file` your comments become a task.",
                    );
                }
                None => {}
            }
        }
        Command::Discard { id, reason } => {
            proposals::discard(&colony, &id.trace, &id.task, reason.as_deref())?;
            verdict("Discarded", &id, json!({}), json);
        }
    }
    forward_events(&colony);
    Ok(code)
}

fn list(colony: &Colony, trace_id: Option<&str>, json: bool) -> Result<u8> {
    let rows = proposals::list(colony, trace_id)?;
    if json {
        output::json(&rows);
    } else if rows.is_empty() {
        output::plain("No proposals are waiting");
    } else {
        let cells = rows.iter().map(|row| {
            [
                format!("{}/{}", row.trace_id, row.task_id),
                row.phase.into(),
                text::name_of(&row.review),
                row.title.clone(),
            ]
        });
        output::table(["TRACE/TASK", "PHASE", "REVIEW", "TITLE"], cells);
    }
    Ok(0)
}

fn approve(
    colony: &Colony,
    id: &TaskId,
    summary: Option<&str>,
    how: &MergeFlags,
    json: bool,
) -> Result<u8> {
    let cancel = trace::cancel_on_a_signal()?;
    let approved = proposals::approve(
        colony,
        &id.trace,
        &id.task,
        Wish {
            summary,
            ..how.wish(&cancel)
        },
    )
    .map(|merged| {
        verdict("Approved", id, json!({"merge": merged}), json);
        if let (Some(merged), false) = (merged, json) {
            trace::show_merge_details(&merged);
        }
    });
    trace::exit_code(approved, json)
}

fn verdict(verb: &str, id: &TaskId, mut fields: serde_json::Value, json: bool) {
    fields["traceId"] = id.trace.as_str().into();
    fields["taskId"] = id.task.as_str().into();
    output::json_or(
        json,
        &Succeeded::with(fields),
        &format!("{verb} task {} on trace {}", id.task, id.trace),
    );
}
