//! `paseka exec`.

use std::path::PathBuf;

use super::global::Global;
use super::launch_args::RunFlags;
use super::supervise;
use crate::base::problem::Result;
use crate::ops;
use crate::plan::Request;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paseka exec ADAPTER -b 'Fix the failing test' --timeout 10m --json\n  paseka exec ADAPTER --body-file task.md --diff --out run\n  paseka exec script --timeout 5m -- make test",
    mut_arg("intent", |only_in_a_colony| only_in_a_colony.hide(true)),
    mut_arg("sector", |only_in_a_colony| only_in_a_colony.hide(true))
)]
pub struct Args {
    /// An id from `paseka adapter list`
    adapter: String,
    /// Record the run in this new or empty folder, instead of the user's state folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let folder = ops::open_folder(global.start(), &global.settings_for_a_run()?)?;
    let mut request = args.flags.apply(Request::adapter(args.adapter))?;
    request.out = args.out;
    supervise::run(&folder, folder.plan(request)?, global.json)
}
