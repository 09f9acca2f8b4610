//! `paseka status`.

use super::global::Global;
use super::output;
use crate::base::problem::Result;
use crate::base::text;
use crate::ops::status::{self, Attention, Status};
use crate::ops::tasks::TaskRow;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  paseka status --check")]
pub struct Args {
    /// Exit with 1 if no reactor is alive, or if a configured server does not answer
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let status = status::status(&global.colony_as_it_is()?);
    if global.json {
        output::json(&status);
    } else {
        print(&status);
    }
    let is_well = status.runtime.alive && !status.attention.nats_down;
    Ok(super::exit_code_of(is_well || !args.check))
}

fn print(status: &Status) {
    let pid = status
        .runtime
        .pid
        .map_or(String::new(), |pid| format!(" (pid {pid})"));
    output::plain(format!("Runtime: {}{pid}", status.runtime.status));
    let nats = match (status.nats.configured, status.nats.connected) {
        (false, _) => "not configured, so the queue is embedded",
        (true, true) => "connected",
        (true, false) => "down",
    };
    output::plain(format!(
        "NATS: {nats}\nWorktrees: {}",
        status.active_worktrees
    ));
    section(
        "Live bees",
        status.agents.iter().map(|run| {
            format!(
                "{} {} in {}: {}",
                run.agent_id, run.bee, run.trace_id, run.task
            )
        }),
    );
    let counts: Vec<String> = status
        .task_counts
        .iter()
        .map(|(state, count)| format!("{count} {}", text::name_of(state)))
        .collect();
    output::plain(format!("Tasks: {}", text::list_or_none(&counts)));
    section(
        "Honey",
        status.energy.traces.iter().map(|reserve| {
            format!(
                "{}: {} of {}",
                reserve.trace_id, reserve.remaining, reserve.budget
            )
        }),
    );
    section("Attention", attention(&status.attention).into_iter());
    section(
        "Recent traces",
        status.recent_traces.iter().map(|row| {
            format!(
                "{} ({}) {}",
                row.trace_id,
                text::name_of(&row.state),
                row.title
            )
        }),
    );
}

fn attention(attention: &Attention) -> Vec<String> {
    let task = |row: &TaskRow| {
        format!(
            "{}/{} is {}: {}",
            row.trace_id,
            row.task_id,
            text::name_of(&row.status),
            row.title
        )
    };
    let mut lines = Vec::new();
    if attention.runtime_stale {
        lines.push(
            "tasks are queued, and no reactor is running; start one with `paseka run`".into(),
        );
    }
    if attention.nats_down {
        lines.push("the NATS server does not answer".into());
    }
    for trace_id in &attention.unpushed_traces {
        lines.push(format!("{trace_id} waits for its work to be pushed; if that lasts, check `nats.git_remote` and the reactor's log"));
    }
    lines.extend(
        attention
            .failed_tasks
            .iter()
            .chain(&attention.waiting_review)
            .map(task),
    );
    lines.extend(
        attention
            .pending_invites
            .iter()
            .map(|trace_id| format!("{trace_id} has a pending invite")),
    );
    lines.extend(
        attention
            .low_energy_traces
            .iter()
            .map(|reserve| format!("{} is low on energy", reserve.trace_id)),
    );
    lines
}

fn section(name: &str, lines: impl ExactSizeIterator<Item = String>) {
    output::plain(format!(
        "{name}:{}",
        if lines.len() == 0 { " none" } else { "" }
    ));
    for line in lines {
        output::plain(format!("  {}", text::one_line(&line, 160)));
    }
}
