//! `paseka export`.

use super::global::Global;
use super::output;
use crate::base::problem::Result;
use crate::ops::export::{self, Extra, Format};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  paseka export TRACE --include patches,usage")]
pub struct Args {
    /// An id from `paseka trace list`
    #[arg(
        value_name = "TRACE",
        required_unless_present = "trace",
        conflicts_with = "trace"
    )]
    trace_id: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// The kind of file
    #[arg(long, default_value = "html", ignore_case = true)]
    format: Format,
    /// More parts (repeatable, or with commas)
    #[arg(long, value_name = "PART", value_delimiter = ',', ignore_case = true)]
    include: Vec<Extra>,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let trace_id = args.trace_id.or(args.trace).unwrap_or_default();
    let path = export::export(
        &global.colony_as_it_is()?,
        &trace_id,
        args.format,
        &args.include,
    )?;
    output::json_or(
        global.json,
        &serde_json::json!({"path": path}),
        &path.to_string_lossy(),
    );
    Ok(0)
}
