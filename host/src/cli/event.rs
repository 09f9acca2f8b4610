//! `paseka event`. Scripts grep its one line of compact JSON, so that is all it prints on stdout.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde::Serialize;

use super::global::Global;
use super::launch_args::read_input;
use super::output;
use crate::base::environ::Environ;
use crate::base::problem::Result;
use crate::model::event::{Event, EventType};
use crate::model::event_input::Invalid;
use crate::ops::events::{self, Delivery, Launcher, Sent};
use crate::plan::Colony;
use crate::store::events::SIZE_LIMIT;

const EXAMPLE: &str = r#"Example:
  echo '{"traceId":"t1","type":"SIGNAL","payload":{"kind":"task.ready","taskId":"a","body":"Fix it"}}' |
    paseka event emit --stdin"#;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record an event, and queue it if the colony has a queue
    #[command(after_help = EXAMPLE)]
    Emit {
        #[command(flatten)]
        input: Input,
        /// Hold the event until its run completes
        #[arg(long)]
        defer: bool,
        /// Only record it
        #[arg(long)]
        no_bus: bool,
    },
    /// Check an event without sending it
    Validate(Input),
    /// List the kinds of the events that a run has deferred
    #[command(after_help = "Example:\n  paseka event pending --trace TRACE --agent ID")]
    Pending(RunId),
    /// Publish the events that a failed run had deferred
    #[command(after_help = "Example:\n  paseka event flush --trace TRACE --agent ID --discard")]
    Flush {
        #[command(flatten)]
        run: RunId,
        /// Drop them instead
        #[arg(long)]
        discard: bool,
    },
}

#[derive(clap::Args)]
pub struct RunId {
    /// The run's trace
    #[arg(long, value_name = "ID")]
    trace: String,
    /// The run's id, from `paseka session list`
    #[arg(long, value_name = "ID")]
    agent: String,
}

#[derive(clap::Args)]
pub struct Input {
    /// Read one JSON object from stdin
    #[arg(long, required = true)]
    stdin: bool,
    /// The sender, if the event names none. The default is the run that calls this, or `agent`
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Accepted<'a> {
    ok: bool,
    trace_id: &'a str,
    r#type: EventType,
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_log_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deferred: bool,
}

impl<'a> Accepted<'a> {
    fn new(event: &'a Event) -> Self {
        Self {
            ok: true,
            trace_id: &event.trace_id,
            r#type: event.r#type,
            kind: &event.payload.kind,
            subject: None,
            event_log_path: None,
            deferred: false,
        }
    }
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::Emit {
            input,
            defer,
            no_bus,
        } => emit(&input, Delivery { defer, no_bus }, global),
        Command::Validate(input) => validate(&input),
        Command::Pending(run) => pending(&run, global),
        Command::Flush { run, discard } => {
            flush(&global.colony_as_it_is()?, &run.trace, &run.agent, discard)
        }
    }
}

/// An agent may have left the colony's folder, so its run's colony is the fallback.
pub fn own_colony(global: &Global) -> Result<Colony> {
    if let Some(root) = Environ::capture()?.get("PASEKA_COLONY_ROOT")
        && global.start() == Path::new(".")
        && !global.has_colony()?
    {
        return crate::ops::open_colony_as_it_is(Path::new(root), &global.settings()?);
    }
    global.colony_as_it_is()
}

fn read(input: &Input, environ: &Environ) -> Result<Event, Invalid> {
    let if_too_long = "put the text in a file, and name the file in the event";
    match read_input(Path::new("-"), SIZE_LIMIT, if_too_long) {
        Ok(json) => events::read(&json, input.agent.as_deref(), environ),
        Err(problem) => Err(Invalid::json(problem.to_string())),
    }
}

fn reject(invalid: &Invalid) -> Result<u8> {
    output::json_line(invalid);
    Ok(super::FAILED)
}

fn validate(input: &Input) -> Result<u8> {
    match read(input, &Environ::capture()?) {
        Ok(event) => output::json_line(&Accepted::new(&event)),
        Err(invalid) => return reject(&invalid),
    }
    Ok(0)
}

fn emit(input: &Input, delivery: Delivery, global: &Global) -> Result<u8> {
    let environ = Environ::capture()?;
    if let Some(launcher) = Launcher::of(&environ) {
        return emit_confined(input, delivery, &launcher, &environ);
    }
    let colony = own_colony(global)?;
    let event = match read(input, &colony.environ) {
        Ok(event) => event,
        Err(invalid) => return reject(&invalid),
    };
    if delivery.defer
        && let Err(invalid) = events::check_deferrable(&colony, &event)
    {
        return reject(&invalid);
    }

    match events::check_tasks(&colony, &event) {
        Ok(warning) => output::warnings(&warning),
        Err(invalid) => return reject(&invalid),
    }
    let sent = match events::emit(&colony, event.clone(), delivery) {
        Ok(sent) => sent,
        Err(problem) => return reject(&Invalid::not_recorded(problem.to_string())),
    };
    report_sent(&event, sent, delivery);
    events::obey(&colony, &event);
    Ok(0)
}

fn emit_confined(
    input: &Input,
    delivery: Delivery,
    launcher: &Launcher<'_>,
    environ: &Environ,
) -> Result<u8> {
    let event = match read(input, environ) {
        Ok(event) => event,
        Err(invalid) => return reject(&invalid),
    };
    match launcher.emit(event.clone(), delivery)? {
        Ok(sent) => report_sent(&event, sent, delivery),
        Err(reason) => return reject(&Invalid::forbidden(reason)),
    }
    Ok(0)
}

fn report_sent(event: &Event, sent: Sent, delivery: Delivery) {
    output::warnings(&sent.warnings);
    output::json_line(&Accepted {
        subject: sent.subject,
        event_log_path: sent.log_path,
        deferred: delivery.defer,
        ..Accepted::new(event)
    });
}

fn pending(run: &RunId, global: &Global) -> Result<u8> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Pending<'a> {
        ok: bool,
        trace_id: &'a str,
        agent_id: &'a str,
        count: usize,
        kinds: Vec<String>,
    }

    let kinds = match Launcher::of(&Environ::capture()?) {
        Some(launcher) => launcher.pending(&run.trace, &run.agent)?,
        None => events::pending(&own_colony(global)?, &run.trace, &run.agent)?,
    };
    output::json_line(&Pending {
        ok: true,
        trace_id: &run.trace,
        agent_id: &run.agent,
        count: kinds.len(),
        kinds,
    });
    Ok(0)
}

fn flush(colony: &Colony, trace_id: &str, agent_id: &str, discard: bool) -> Result<u8> {
    let flushed = events::flush(colony, trace_id, agent_id, discard)?;
    output::warnings(&flushed.warning);
    let key = if discard { "discarded" } else { "published" };
    // Scripts match this line as text, so the order of its keys is fixed.
    output::plain(format!(r#"{{"ok":true,"{key}":{}}}"#, flushed.count));
    Ok(0)
}
