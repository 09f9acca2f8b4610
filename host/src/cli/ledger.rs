//! `paseka signal`, `replay`, `kill` and `energy`. Scripts parse their lines, indentation included.

use clap::Subcommand;
use serde_json::{Value, json};

use super::global::Global;
use super::output::{self, labelled};
use super::supervise::forward_events;
use crate::base::problem::{Problem, Result};
use crate::base::{id, text};
use crate::model::event_input::Invalid;
use crate::model::ledger::CLI;
use crate::ops::{energy, events};

#[derive(clap::Args)]
#[command(after_help = r#"Example:
  paseka signal --type SIGNAL --payload '{"kind":"feature.requested","title":"Dark mode"}'"#)]
pub struct SignalArgs {
    /// SIGNAL, INSIGHT, MUTATION or VERIFICATION
    #[arg(long)]
    r#type: String,
    /// A JSON object with a `kind`
    #[arg(long, value_name = "JSON")]
    payload: String,
    /// The default is a new trace
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// The sender
    #[arg(long, value_name = "ID", default_value = CLI)]
    agent: String,
}

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// An id from `paseka trace list`
    trace: String,
}

#[derive(clap::Args)]
pub struct KillArgs {
    /// An id from `paseka trace list`
    #[arg(long, value_name = "ID")]
    trace: String,
    /// It becomes the summary of the cancelled tasks
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum EnergyCommand {
    /// Show how many runs a reactor may still start for a trace
    Show {
        /// An id from `paseka trace list`
        #[arg(long, value_name = "ID")]
        trace: String,
    },
    /// Allow more. What has waited for energy then runs
    Add {
        /// An id from `paseka trace list`
        #[arg(long, value_name = "ID")]
        trace: String,
        /// How many more runs
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        amount: u32,
    },
}

pub fn signal(args: SignalArgs, global: &Global) -> Result<u8> {
    let colony = global.colony_as_it_is()?;
    let not_json = |why: String| {
        Problem::new(format!("`--payload` is not a JSON object: {why}"))
            .hint(r#"write one such as `{"kind":"ping"}`"#)
    };
    let mut payload: serde_json::Map<String, Value> =
        serde_json::from_str(&args.payload).map_err(|error| not_json(error.to_string()))?;
    payload.entry("kind").or_insert("unnamed".into());
    let trace_id = args.trace.unwrap_or_else(id::new_trace);
    let input = json!({"traceId": trace_id, "agentId": args.agent, "type": args.r#type, "payload": payload});
    let event = events::read(&input.to_string(), None, &colony.environ).map_err(refusal)?;
    output::warnings(&events::check_tasks(&colony, &event).map_err(refusal)?);
    let line = format!(
        "Published {} on trace {trace_id}",
        text::name_of(&event.r#type)
    );
    let published =
        json!({"ok": true, "traceId": trace_id, "type": event.r#type, "kind": event.payload.kind});
    output::warnings(&events::signal(&colony, event)?.warnings);
    output::json_or(global.json, &published, &line);
    Ok(0)
}

fn refusal(invalid: Invalid) -> Problem {
    let faults: Vec<String> = invalid
        .details
        .iter()
        .map(|detail| format!("{}: {}", detail.path, detail.message))
        .collect();
    Problem::new(format!("the event is not valid: {}", faults.join("; ")))
}

pub fn replay(args: &ReplayArgs, global: &Global) -> Result<u8> {
    let events = events::replay(&global.colony_as_it_is()?, &args.trace)?;
    let heading = match events.len() {
        0 => format!("No domain events found for trace {}", args.trace),
        count => format!("Replay {} ({count} events)", args.trace),
    };
    output::json_or(global.json, &events, &heading);
    for (index, event) in events.iter().enumerate().filter(|_| !global.json) {
        let line = format!(
            "{}. {} ({}) agent={}",
            index + 1,
            text::name_of(&event.r#type),
            event.payload.kind,
            event.agent_id
        );
        output::plain(text::one_line(&line, 500));
    }
    Ok(0)
}

pub fn kill(args: &KillArgs, global: &Global) -> Result<u8> {
    let (cancelled, sent) = events::kill(
        &global.colony_as_it_is()?,
        &args.trace,
        args.reason.as_deref(),
    )?;
    output::warnings(&sent.warnings);
    output::json_or(
        global.json,
        &json!({"ok": true, "traceId": args.trace, "cancelledTasks": cancelled}),
        &format!("Killed trace {}", args.trace),
    );
    if cancelled > 0 && !global.json {
        labelled("cancelled tasks", cancelled, 0);
    }
    Ok(0)
}

pub fn energy(command: EnergyCommand, global: &Global) -> Result<u8> {
    let colony = global.colony_as_it_is()?;
    let (energy, heading) = match command {
        EnergyCommand::Show { trace } => {
            (energy::show(&colony, &trace)?, format!("Trace: {trace}"))
        }
        EnergyCommand::Add { trace, amount } => {
            let energy = energy::add(&colony, &trace, amount.into())?;
            forward_events(&colony);
            (energy, format!("Added {amount} honey to trace {trace}"))
        }
    };
    output::json_or(global.json, &energy, &heading);
    if global.json {
        return Ok(0);
    }
    labelled("budget", energy.budget, 10);
    labelled("remaining", energy.remaining, 10);
    if energy.added > 0 {
        labelled("added", energy.added, 10);
        output::plain(format!(
            "  {} / {}",
            energy.remaining,
            energy.budget.saturating_add(energy.added)
        ));
    }
    labelled("pending", energy.pending, 10);
    Ok(0)
}
