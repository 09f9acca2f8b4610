//! `paseka init`.

use super::global::Global;
use super::output;
use crate::base::problem::Result;
use crate::ops;

#[derive(clap::Args)]
#[command(
    after_help = "It never overwrites a file.\n\nExample:\n  paseka init && paseka bee run hello"
)]
pub struct Args {
    /// The adapter of the new bees. The default is the first whose agent is on PATH
    #[arg(long, value_name = "ID")]
    adapter: Option<String>,
    /// Confine every bee of the new colony
    #[arg(long)]
    sandbox: bool,
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let made = ops::init::init(&global.standalone()?, args.adapter.as_deref(), args.sandbox)?;
    for warning in &made.warnings {
        output::warn(warning.to_string());
    }
    if let Some(outer) = &made.outer_colony {
        let outer = outer.display();
        output::warn(format!(
            "this folder is in the colony {outer}, and is now a colony of its own"
        ));
    }
    if global.json {
        output::json(&made);
        return Ok(0);
    }

    for path in &made.created {
        output::plain(format!("created {}", path.display()));
    }
    for path in &made.kept {
        output::plain(format!("kept    {}", path.display()));
    }
    let project = &made.project;
    if !project.setup.is_empty() || !project.checks.is_empty() {
        output::plain(format!("\nChosen from {}:", project.files.join(", ")));
    }
    for command in &project.setup {
        output::plain(format!("  set-up  {command}"));
    }
    for command in &project.checks {
        output::plain(format!("  check   {command}"));
    }
    output::aside("\nTry:");
    output::aside("  paseka bee run hello              needs no agent");
    output::aside(format!(
        "  paseka bee run builder -b TEXT    runs {}",
        made.adapter
    ));
    output::aside("  paseka doctor");
    Ok(0)
}
