//! Sending an event, from a run or from anyone else.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::bounds::Bounds;
use crate::base::environ::Environ;
use crate::base::problem::{Kind, Problem};
use crate::base::{id, text};
use crate::model::event::{Event, EventType, KILL, Payload, is_control};
use crate::model::event_input::{self, Invalid, OwnRun};
use crate::model::ledger::{self, CLI};
use crate::model::task::{Task, TaskPlan, TaskStatus};
use crate::plan::Colony;
use crate::queue::desk::Desk;
use crate::queue::nats;
use crate::run::confined_events::Emission;
use crate::run::control::{self, Call};
use crate::sandbox::SOCKET_VARIABLE;
use crate::store::events::{SIZE_LIMIT, Unmasked};
use crate::store::live::Entry;
use crate::store::skills::LoadedSkill;
use crate::store::{AGENT_ID_VARIABLE, RunDir};

/// How an event is to be sent.
#[derive(Clone, Copy)]
pub struct Delivery {
    /// Hold it until its run completes.
    pub defer: bool,
    /// Only record it.
    pub no_bus: bool,
}

/// What became of an event.
#[derive(Default)]
pub struct Sent {
    /// The log that has it, or soon will. A deferred event has none yet.
    pub log_path: Option<PathBuf>,
    /// Its subject, if the bus has it.
    pub subject: Option<String>,
    pub warnings: Vec<Problem>,
}

pub struct Flushed {
    pub count: usize,
    pub warning: Option<Problem>,
}

/// The run that this process belongs to, if any.
fn own_run(environ: &Environ) -> Option<OwnRun<'_>> {
    Some(OwnRun {
        trace_id: environ.get("PASEKA_TRACE_ID")?,
        agent_id: environ.get(AGENT_ID_VARIABLE)?,
    })
}

/// Reads an event, and fills in what the run that sends it stands for. `agent` is the sender of one
/// that names none.
pub fn read(json: &str, agent: Option<&str>, environ: &Environ) -> Result<Event, Invalid> {
    let own = own_run(environ);
    let mut event = event_input::parse(json, agent, own)?;

    // A verdict or a proposal is about the task of the run that sends it, unless it says otherwise.
    let sender = OwnRun {
        trace_id: &event.trace_id,
        agent_id: &event.agent_id,
    };
    let is_about_a_task = matches!(event.r#type, EventType::Verification | EventType::Mutation);
    if is_about_a_task
        && own == Some(sender)
        && event.payload.text("taskId").is_none()
        && let Some(task_id) = environ.get("PASEKA_TASK_ID")
    {
        event.payload.fields.insert("taskId".into(), task_id.into());
    }
    // A number such as 1e15 is longer once it is stored.
    if text::json(&event.payload).len() > SIZE_LIMIT {
        return Err(Invalid::schema(
            "payload",
            format!("as it would be stored, it is over {} KiB", SIZE_LIMIT >> 10),
        ));
    }
    Ok(event)
}

/// Refuses an event with a task that could never run. It gives a warning for a task that has to wait for an unknown one.
pub fn check_tasks(colony: &Colony, event: &Event) -> Result<Option<Problem>, Invalid> {
    let payload = &event.payload;
    let is_a_plan = event.is(EventType::Insight, ledger::PLAN);
    let tasks = match (payload.read::<TaskPlan>(), payload.read::<Task>()) {
        (Ok(plan), _) if is_a_plan => plan.tasks,
        (_, Ok(task)) if event.is(EventType::Signal, ledger::READY) => vec![task],
        _ => return Ok(None),
    };
    let invalid = |problem: Problem| Invalid::schema("payload", problem.to_string());
    let known = colony.store.trace(&event.trace_id).ledger();
    // Which bee gets a task that names none may still be said by a plan or by an announcement.
    let mut named = tasks.clone();
    named.retain(|task| task.bee.is_some() || task.sector.is_some());
    let bees = if named.is_empty() {
        Vec::new()
    } else {
        colony.config.bees_as_they_are()
    };
    for task in &named {
        match &task.bee {
            Some(_) => crate::queue::route::check_task(colony, &bees, task),
            None => colony
                .config
                .manifest
                .sector(task.sector.as_deref().unwrap_or_default())
                .map(drop),
        }
        .map_err(invalid)?;
    }
    super::tasks::check_order(&tasks, &known).map_err(invalid)?;
    match super::tasks::check_dependencies(&tasks, &known) {
        Err(problem)
            if is_a_plan
                && event.agent_id != own_run(&colony.environ).map_or("", |own| own.agent_id) =>
        {
            Err(invalid(problem))
        }
        result => Ok(result.err()),
    }
}

/// Sends any event in the name of a person or a script.
pub fn signal(colony: &Colony, event: Event) -> Result<Sent, Problem> {
    colony.store.start_queue()?;
    emit_and_obey(colony, event)
}

fn emit_and_obey(colony: &Colony, event: Event) -> Result<Sent, Problem> {
    let at_once = Delivery {
        defer: false,
        no_bus: false,
    };
    let sent = emit(colony, event.clone(), at_once)?;
    obey(colony, &event);
    Ok(sent)
}

/// Cancels a trace's open tasks and its live runs, and gives the number of those tasks.
pub fn kill(
    colony: &Colony,
    trace_id: &str,
    reason: Option<&str>,
) -> Result<(usize, Sent), Problem> {
    super::require_trace(colony, trace_id)?;
    let cancelled = || {
        colony
            .store
            .trace(trace_id)
            .ledger()
            .entries()
            .iter()
            .filter(|entry| entry.status == TaskStatus::Cancelled)
            .count()
    };
    let before = cancelled();
    let mut payload = Payload::new(KILL, ());
    payload
        .fields
        .extend(reason.map(|reason| ("reason".into(), reason.into())));
    let event = Event::new(trace_id, CLI, EventType::Signal, payload);
    let sent = emit_and_obey(colony, event)?;
    Ok((cancelled().saturating_sub(before), sent))
}

/// A trace's events, oldest first.
pub fn replay(colony: &Colony, trace_id: &str) -> Result<Vec<Event>, Problem> {
    id::check_name("trace id", trace_id)?;
    Ok(colony.store.trace(trace_id).events)
}

/// Only a run can defer an event, and none that steers the runtime.
pub fn check_deferrable(colony: &Colony, event: &Event) -> Result<(), Invalid> {
    let kind = &event.payload.kind;
    if is_control(kind) {
        return Err(Invalid::schema(
            "payload.kind",
            format!("`{kind}` cannot be deferred"),
        ));
    }
    let run = colony.store.run(&event.trace_id, &event.agent_id);
    // A sender that is no run has a folder too, with only its events.
    let has_only_events = run.meta().is_none() && run.has(RunDir::EVENTS);
    if !run.path.is_dir() || has_only_events {
        let message = format!(
            "`--defer` needs a run, and there is no {}",
            run.path.display()
        );
        return Err(Invalid::schema("agentId", message));
    }
    Ok(())
}

/// Records an event, and publishes it if there is a bus. Call [`obey`] once that has been reported.
pub fn emit(colony: &Colony, mut event: Event, delivery: Delivery) -> Result<Sent, Problem> {
    let store = &colony.store;
    let on_bus = !delivery.no_bus && colony.is_on_bus();
    // A teardown that sends an event is itself part of a `prune`, so the wait has an end.
    let _no_pruning =
        store.hold_off_pruning(&event.trace_id, &Bounds::within(Duration::from_secs(5)))?;
    let mut sent = Sent::default();
    sent.warnings
        .extend(foreign_sender(&colony.environ, &event));
    if !delivery.defer {
        let run = store.run(&event.trace_id, &event.agent_id);
        sent.log_path = Some(run.file(RunDir::EVENTS));
    }

    // Only a run's launcher knows its secrets, so it must see the event before anyone else does.
    if let Some(launcher) = launcher_of(colony, &event) {
        let Ok(reply) = control::call(&launcher, &Call::Hide(text::json(&event.payload))) else {
            let launchers_log = store.log(&launcher.trace_id, &launcher.agent_id, false)?;
            launchers_log.leave_unmasked(&Unmasked {
                event,
                defer: delivery.defer,
                on_bus,
            })?;
            return Ok(sent);
        };
        event.payload = serde_json::from_str(&reply.text)
            .map_err(|_| Problem::new("the event holds a secret"))?;
    }

    let log = store.log(&event.trace_id, &event.agent_id, on_bus)?;
    if delivery.defer {
        log.defer(event)?;
        return Ok(sent);
    }
    log.publish(event.clone())?;
    if event.payload.kind.starts_with("task.")
        || [KILL, ledger::ENERGY_ADD].contains(&event.payload.kind.as_str())
    {
        sent.warnings.extend(
            Desk::open(colony, &event.trace_id)
                .map(|desk| desk.project(&event))
                .err(),
        );
    }
    if on_bus && store.is_on_nats {
        match nats::forward(colony).and_then(|()| nats::Names::of(colony)) {
            Ok(names) => sent.subject = Some(names.subject(&event)),
            Err(problem) => sent.warnings.push(problem),
        }
    }
    Ok(sent)
}

/// A confined run's launcher, which does for it all that needs the colony's files.
pub struct Launcher<'a> {
    socket: &'a Path,
    environ: &'a Environ,
}

impl<'a> Launcher<'a> {
    /// There is one if this process is in a sandbox.
    pub fn of(environ: &'a Environ) -> Option<Self> {
        let socket = Path::new(environ.get(SOCKET_VARIABLE)?);
        Some(Self { socket, environ })
    }

    /// The inner error is the launcher's reason to refuse the event.
    pub fn emit(&self, event: Event, delivery: Delivery) -> Result<Result<Sent, String>, Problem> {
        let Delivery { defer, no_bus } = delivery;
        let answer = self.call(&Call::Emit(Box::new(Emission {
            event,
            defer,
            no_bus,
        })))?;
        let mut sent = Sent::default();
        if !defer {
            sent.log_path = self.environ.get("PASEKA_EVENT_LOG").map(PathBuf::from);
        }
        Ok(answer.map(|_| sent))
    }

    /// The kinds of the events that the run has deferred.
    pub fn pending(&self, trace_id: &str, agent_id: &str) -> Result<Vec<String>, Problem> {
        if own_run(self.environ) != Some(OwnRun { trace_id, agent_id }) {
            let problem = Problem::of(
                Kind::Forbidden,
                "a confined run can see only its own events",
            );
            return Err(problem.hint("pass $PASEKA_TRACE_ID and $PASEKA_AGENT_ID"));
        }
        let kinds = self.call(&Call::Pending)?.map_err(Problem::new)?;
        Ok(serde_json::from_str(&kinds).unwrap_or_default())
    }

    pub fn load_skill(&self, name: &str) -> crate::base::problem::Result<LoadedSkill> {
        let answer = self
            .call(&Call::Skill(name.into()))?
            .map_err(Problem::new)?;
        let loaded: Result<LoadedSkill, Vec<Problem>> =
            serde_json::from_str(&answer).map_err(|error| {
                Problem::new(format!("the launcher's answer cannot be read: {error}"))
            })?;
        loaded.map_err(|problems| {
            problems
                .into_iter()
                .next()
                .unwrap_or(Problem::new("the skill cannot be loaded"))
                .into()
        })
    }

    fn call(&self, call: &Call) -> Result<Result<String, String>, Problem> {
        match control::call_socket(self.socket, call) {
            Ok(answer) => Ok(answer.map(|reply| reply.text)),
            Err(error) => Err(Problem::of(
                Kind::Unreachable,
                format!("cannot reach the run's launcher: {error}"),
            )),
        }
    }
}

/// Does what an event asks of the runtime. A kill may end the very process that calls this.
pub fn obey(colony: &Colony, event: &Event) {
    control::obey_kill(&colony.store, event);
}

/// Publishes the events that a run had deferred, or drops them.
pub fn flush(
    colony: &Colony,
    trace_id: &str,
    agent_id: &str,
    discard: bool,
) -> Result<Flushed, Problem> {
    let run = find_run(colony, trace_id, agent_id)?;
    let log = colony.store.log_of(&run, colony.is_on_bus())?;
    let count = log.flush(discard)?;
    Ok(Flushed {
        count,
        warning: nats::forward(colony).err(),
    })
}

/// The kinds of the events that a run has deferred and that still wait, in order.
pub fn pending(colony: &Colony, trace_id: &str, agent_id: &str) -> Result<Vec<String>, Problem> {
    let run = find_run(colony, trace_id, agent_id)?;
    let waiting = colony.store.log_of(&run, false)?.waiting();
    Ok(waiting
        .into_iter()
        .map(|event| event.payload.kind)
        .collect())
}

fn find_run(colony: &Colony, trace_id: &str, agent_id: &str) -> Result<RunDir, Problem> {
    id::check_name("trace id", trace_id)?;
    id::check_name("agent id", agent_id)?;
    let run = colony.store.run(trace_id, agent_id);
    if !run.path.is_dir() {
        let message = format!("there is no run {}", run.path.display());
        let hint = "`paseka session list` shows ids and traces";
        return Err(Problem::of(Kind::NotFound, message).hint(hint));
    }
    Ok(run)
}

/// The live run that this process belongs to, or else the one that the event names.
fn launcher_of(colony: &Colony, event: &Event) -> Option<Entry> {
    let own_id = colony.environ.get(AGENT_ID_VARIABLE);
    let own = own_id.and_then(|id| colony.store.live(id));
    own.or_else(|| colony.store.live(&event.agent_id))
}

/// A warning for a run that sends into its own trace under another name.
fn foreign_sender(environ: &Environ, event: &Event) -> Option<Problem> {
    let own = own_run(environ)?;
    if own.trace_id != event.trace_id || own.agent_id == event.agent_id {
        return None;
    }
    let message = format!(
        "`agentId` is not this run's, {}, so the event does not count for its contract",
        own.agent_id
    );
    Some(Problem::new(message).hint("leave `agentId` out"))
}
