//! `paseka cue`. Scripts parse its lines.

use clap::Subcommand;

use super::global::Global;
use super::output;
use super::supervise::forward_events;
use crate::base::problem::Result;
use crate::base::text;
use crate::ops::cues::{self, CueRow, Firing};
use crate::ops::traces::Succeeded;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the colony's cues
    List,
    /// Send a cue's signal, or make its task
    #[command(after_help = "Example:\n  paseka cue run bug 'The login fails on Sundays'")]
    Run {
        /// An id from `paseka cue list`
        cue: String,
        /// What it is about
        text: Vec<String>,
        /// The default is a new trace, or the cue's standing one
        #[arg(long, value_name = "ID")]
        trace: Option<String>,
        /// A value for the cue's templates (repeatable)
        #[arg(long, value_name = "NAME=TEXT", value_parser = assignment)]
        set: Vec<(String, String)>,
    },
}

fn assignment(written: &str) -> Result<(String, String), &'static str> {
    match written.split_once('=') {
        Some((name, words)) if !name.trim().is_empty() => Ok((name.trim().into(), words.into())),
        _ => Err("write a name, `=` and a text"),
    }
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    let Command::Run {
        cue,
        text: words,
        trace,
        set,
    } = command
    else {
        let colony = global.colony_as_it_is()?;
        list(&cues::list(&colony), global.json);
        output::warnings(&colony.config.stray_cues());
        return Ok(0);
    };
    let colony = global.colony()?;
    let (cue, warnings) = cues::find(&colony, &cue)?;
    output::warnings(&warnings);
    let firing = Firing {
        text: &words.join(" "),
        trace_id: trace.as_deref(),
        values: &set,
        source: "cli",
    };
    let fired = cues::fire(&colony, &cue, &firing)?;
    forward_events(&colony);

    let mut lines = format!(
        "Published {}/{}\nTrace: {}",
        text::name_of(&fired.r#type),
        fired.kind,
        fired.trace_id
    );
    if let Some(task_id) = &fired.task_id {
        lines += &format!("\nTask: {task_id}");
    }
    if global.json {
        output::json(&Succeeded::with(&fired));
    } else {
        output::plain(lines);
    }
    Ok(0)
}

fn list(rows: &[CueRow], json: bool) {
    if json {
        return output::json(&rows);
    }
    let cells = |row: &CueRow| {
        let mut description = text::one_line(&row.description, 120);
        if let Some(schedule) = &row.schedule {
            description += &format!(" (at {schedule})");
        }
        [
            row.id.clone(),
            row.standing.clone().unwrap_or("-".into()),
            description,
        ]
    };
    output::table(
        ["CUE", "STANDING", "DESCRIPTION"],
        rows.iter().filter(|row| row.errors.is_empty()).map(cells),
    );
    for row in rows {
        for error in &row.errors {
            output::warn(format!("the cue `{}` is broken: {error}", row.id));
        }
    }
}
