//! `paseka event`. Scripts grep its one line of compact JSON, so that is all it prints on stdout.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde::Serialize;

use super::global::Global;
use super::launch_args::read_input;
use super::output;
use crate::Colony;
use crate::base::environ::Environ;
use crate::base::problem::{Problem, Result};
use crate::base::{id, text};
use crate::model::event::{Event, EventType};
use crate::model::event_input::{self as input, Invalid};
use crate::run::control::{self, Call};
use crate::store::RunDir;
use crate::store::events::SIZE_LIMIT;

const EXAMPLE: &str = r#"Example:
  echo '{"traceId":"t1","type":"SIGNAL","payload":{"kind":"task.ready","taskId":"a","body":"Fix it"}}' |
    paseka event emit --stdin"#;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record an event, and publish it if there is a bus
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
    /// Publish the events that a failed run had deferred
    #[command(after_help = "Example:\n  paseka event flush --trace TRACE --agent ID --discard")]
    Flush {
        /// The run's trace
        #[arg(long, value_name = "ID")]
        trace: String,
        /// The run's id, from `paseka session list`
        #[arg(long, value_name = "ID")]
        agent: String,
        /// Drop them instead
        #[arg(long)]
        discard: bool,
    },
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
    let sent = match command {
        Command::Flush {
            trace,
            agent,
            discard,
        } => {
            return flush(&global.colony_as_it_is()?, &trace, &agent, discard);
        }
        Command::Validate(input) => read(&input, &Environ::capture()?)
            .map(|event| output::json_line(&Accepted::new(&event))),
        Command::Emit {
            input,
            defer,
            no_bus,
        } => {
            let colony = own_colony(global)?;
            match read(&input, &colony.environ) {
                Ok(event) => emit(&colony, event, defer, no_bus)?,
                Err(invalid) => Err(invalid),
            }
        }
    };
    Ok(sent
        .inspect_err(output::json_line)
        .map_or(super::FAILED, |()| 0))
}

/// An agent may have left the colony's folder, so its run's colony is the fallback.
fn own_colony(global: &Global) -> Result<Colony> {
    match Environ::capture()?.get("PASEKA_COLONY_ROOT") {
        Some(root) if global.start() == Path::new(".") && !global.has_colony()? => {
            Ok(Colony::examine(Path::new(root), &global.settings()?)?.0)
        }
        _ => global.colony_as_it_is(),
    }
}

fn read(input: &Input, environ: &Environ) -> Result<Event, Invalid> {
    let json = read_input(Path::new("-"), SIZE_LIMIT)
        .map_err(|problem| Invalid::json(problem.to_string()))?;
    let own_run = environ
        .get("PASEKA_TRACE_ID")
        .zip(environ.get("PASEKA_AGENT_ID"));
    let mut event = input::parse(&json, input.agent.as_deref(), own_run)?;
    // A verdict or a proposal is about the task of the run that sends it, unless it says otherwise.
    let about_a_task = matches!(event.r#type, EventType::Verification | EventType::Mutation)
        && own_run == Some((&event.trace_id, &event.agent_id));
    if let Some(task_id) = environ
        .get("PASEKA_TASK_ID")
        .filter(|_| about_a_task && event.payload.text("taskId").is_none())
    {
        event.payload.fields.insert("taskId".into(), task_id.into());
    }
    Ok(event)
}

fn emit(colony: &Colony, event: Event, defer: bool, no_bus: bool) -> Result<Result<(), Invalid>> {
    let run = colony.store.run(&event.trace_id, &event.agent_id);
    if defer && crate::model::event::is_control(&event.payload.kind) {
        return Ok(Err(Invalid::schema(
            "payload.kind",
            format!("`{}` cannot be deferred", event.payload.kind),
        )));
    }
    // A sender that is no run has a folder too, with only its events.
    if defer && (!run.0.is_dir() || (run.meta().is_none() && run.file(RunDir::EVENTS).exists())) {
        return Ok(Err(Invalid::schema(
            "agentId",
            format!("`--defer` needs a run, and there is no {}", run.0.display()),
        )));
    }
    let own = colony
        .environ
        .get("PASEKA_TRACE_ID")
        .zip(colony.environ.get("PASEKA_AGENT_ID"));
    if let Some((_, own_id)) =
        own.filter(|(trace_id, own_id)| *trace_id == event.trace_id && *own_id != event.agent_id)
    {
        let problem = Problem::new(format!(
            "`agentId` is not this run's, {own_id}, so the event does not count for its contract"
        ));
        output::warnings([&problem.hint("leave `agentId` out")]);
    }
    let event = masked(colony, event)?;
    let (on_bus, mut reply) = (
        !no_bus && colony.bus_address().is_some(),
        Accepted::new(&event),
    );
    let log = colony.store.log(&event.trace_id, &event.agent_id, on_bus)?;
    if defer {
        log.defer(event.clone())?;
        reply.deferred = true;
    } else {
        log.publish(event.clone())?;
        reply.event_log_path = Some(run.file(RunDir::EVENTS));
        let forwarded = on_bus.then(|| {
            crate::queue::nats::bus::forward(colony)
                .inspect_err(|problem| output::warnings([problem]))
        });
        reply.subject = forwarded.and_then(Result::ok).and_then(|()| {
            Some(
                crate::queue::nats::bus::Names::of(colony)
                    .ok()?
                    .subject(&event),
            )
        });
    }
    output::json_line(&reply);
    // It comes last, since this process may belong to one of those runs.
    control::obey_kill(&colony.store, &event);
    Ok(Ok(()))
}

/// Only a run's launcher knows its secrets, so it is asked to mask them.
fn masked(colony: &Colony, event: Event) -> Result<Event, Problem> {
    let senders = colony
        .environ
        .get("PASEKA_AGENT_ID")
        .into_iter()
        .chain([event.agent_id.as_str()]);
    let Some(launcher) = senders
        .into_iter()
        .find_map(|agent_id| colony.store.live(agent_id))
    else {
        return Ok(event);
    };
    match control::call(&launcher, &Call::Hide(text::json(&event.payload))) {
        Ok((payload, _)) => serde_json::from_str(&payload)
            .map(|payload| Event { payload, ..event })
            .map_err(|_| Problem::new("the event holds a secret")),
        // An agent's own sandbox may forbid sockets. The launcher masks the file when the run ends.
        Err(problem) => {
            tracing::debug!("the event is not masked yet: {problem}");
            Ok(event)
        }
    }
}

fn flush(colony: &Colony, trace_id: &str, agent_id: &str, discard: bool) -> Result<u8> {
    id::check_name("trace id", trace_id).and_then(|()| id::check_name("agent id", agent_id))?;
    let (run, on_bus) = (
        colony.store.run(trace_id, agent_id),
        colony.bus_address().is_some(),
    );
    if !run.0.is_dir() {
        return Err(Problem::new(format!("there is no run {}", run.0.display()))
            .hint("`paseka session list` shows ids and traces")
            .into());
    }
    let count = colony
        .store
        .log(trace_id, agent_id, on_bus)?
        .flush(discard)?;
    output::warnings(
        on_bus
            .then(|| crate::queue::nats::bus::forward(colony).err())
            .flatten()
            .iter(),
    );
    output::raw(
        format!(
            "{{\"ok\":true,\"{}\":{count}}}\n",
            if discard { "discarded" } else { "published" }
        )
        .as_bytes(),
    );
    Ok(0)
}
