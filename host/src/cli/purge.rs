//! `paseka purge`.

use super::global::Global;
use super::output::{self, labelled};
use super::supervise::forward_events;
use crate::base::problem::Result;
use crate::ops::purge::{self, Purge, Targets};

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("target").required(true).multiple(true),
    after_help = "`paseka prune` removes only what is finished.\n\nExample:\n  paseka purge --all --trace TRACE"
)]
pub struct Args {
    /// The records of runs, tasks and events
    #[arg(long, group = "target")]
    runs: bool,
    /// The worktrees. Their work is saved, and their branches stay
    #[arg(long, group = "target")]
    worktrees: bool,
    /// The colony's cache, and the compiled adapters
    #[arg(long, group = "target")]
    cache: bool,
    /// The Go implementation's registry in the machine home
    #[arg(long, group = "target")]
    state: bool,
    /// Those four
    #[arg(long, group = "target")]
    all: bool,
    /// One trace's tasks, energy and queued events
    #[arg(long, group = "target", requires = "trace")]
    bus: bool,
    /// Then give that trace the colony's budget of energy
    #[arg(long, requires = "bus")]
    reseed_energy: bool,
    /// Only what belongs to this trace
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let colony = global.colony_as_it_is()?;
    let targets = Targets {
        trace_id: args.trace,
        runs: args.runs || args.all,
        worktrees: args.worktrees || args.all,
        cache: args.cache || args.all,
        state: args.state || args.all,
        bus: args.bus,
        reseeds_energy: args.reseed_energy,
    };
    let planned = purge::plan(&colony, &targets)?;
    if planned.is_empty() {
        output::json_or(global.json, &planned, "Nothing to purge.");
        return Ok(0);
    }
    if !args.yes {
        items(&planned).for_each(|item| output::aside(format!("  {item}")));
        if !output::confirm("Purge these?") {
            output::json_or(global.json, &Purge::default(), "Nothing is changed.");
            return Ok(0);
        }
    }

    let done = purge::carry_out(&colony, &targets, &planned)?;
    forward_events(&colony);
    if global.json {
        output::json(&done);
        return Ok(0);
    }
    items(&done).for_each(|item| output::plain(format!("Purged {item}")));
    for saved in &done.saved {
        output::plain(format!(
            "The work of {} is saved as {}",
            saved.trace_id, saved.saved_as
        ));
        labelled("restore", &saved.restore, 0);
    }
    done.kept.iter().for_each(|kept| {
        output::warn(format!(
            "the trace {} stays: {}",
            kept.trace_id, kept.message
        ))
    });
    Ok(0)
}

fn items(purge: &Purge) -> impl Iterator<Item = String> {
    let parts = [
        ("the worktree and the git-ignored files", &purge.worktrees),
        ("the tasks, energy and queued events", &purge.bus),
        ("the records", &purge.runs),
    ];
    let of_traces = parts.into_iter().flat_map(|(what, traces)| {
        traces
            .iter()
            .map(move |trace_id| format!("{what} of {trace_id}"))
    });
    of_traces.chain(purge.files.iter().map(|path| output::path(path)))
}
