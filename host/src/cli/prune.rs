//! `paseka prune`.

use std::time::Duration;

use super::global::Global;
use super::output;
use crate::base::duration;
use crate::base::problem::Result;
use crate::ops::prune::prune;

#[derive(clap::Args)]
#[command(
    after_help = "Outside a colony it prunes the records of `paseka exec`.\n\nExample:\n  paseka prune --older-than 7d --dry-run"
)]
pub struct Args {
    /// Only traces that have not changed for this long, such as 12h or 7d
    #[arg(long, value_name = "DURATION", value_parser = age)]
    older_than: Option<Duration>,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn age(text: &str) -> Result<Duration, String> {
    duration::parse_age(text).map_err(|problem| problem.to_string())
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let pruned = prune(&global.records()?, args.older_than, args.dry_run);
    if global.json {
        output::json(&pruned);
        return Ok(0);
    }
    let verb = if args.dry_run {
        "would remove"
    } else {
        "removed"
    };
    pruned
        .traces
        .iter()
        .for_each(|trace_id| output::plain(format!("{verb} {trace_id}")));
    pruned
        .kept
        .iter()
        .for_each(|kept| output::plain(format!("kept {}: {}", kept.trace_id, kept.message)));
    let (traces, worktrees, compiled) = (
        pruned.traces.len(),
        pruned.worktrees.len(),
        pruned.compiled.len(),
    );
    output::plain(format!(
        "{verb} traces: {traces}, worktrees: {worktrees}, files of compiled code: {compiled}"
    ));
    Ok(0)
}
