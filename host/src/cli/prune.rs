//! `paseka prune`.

use std::time::Duration;

use super::global::Global;
use super::launch_args::age;
use super::output;
use crate::base::problem::Result;
use crate::ops::prune::{Options, prune};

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

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let options = Options {
        older_than: args.older_than,
        dry_run: args.dry_run,
    };
    let pruned = prune(&global.records()?, options);
    if global.json {
        output::json(&pruned);
        return Ok(0);
    }

    let verb = if args.dry_run {
        "would remove"
    } else {
        "removed"
    };
    for trace_id in &pruned.traces {
        output::plain(format!("{verb} {trace_id}"));
    }
    for kept in &pruned.kept {
        output::plain(format!("kept {}: {}", kept.trace_id, kept.message));
    }
    output::plain(format!(
        "{verb} traces: {}, worktrees: {}, files of compiled code: {}",
        pruned.traces.len(),
        pruned.worktrees.len(),
        pruned.compiled.len()
    ));
    Ok(0)
}
