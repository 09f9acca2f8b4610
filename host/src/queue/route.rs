//! Which bees an event runs, and which events follow from it. Once it is read, it does no I/O.

use std::collections::HashSet;

use super::REACTOR;
use crate::base::{id, text};
use crate::config::bee::{Bee, Dispatch};
use crate::model::event::{Event, EventType, Payload, Proposal, is_control};
use crate::model::task::Task;
use crate::plan::{Colony, Request};
use crate::store::trace::Trace;

const DEFAULT_BUDGET: u32 = 12;
const DEFAULT_BEE: &str = "builder";
const READY: &str = "task.ready";
const COMPLETED: &str = "task.completed";

/// One run that an event calls for.
#[derive(Clone)]
pub struct Job {
    pub bee: String,
    pub request: Request,
    /// Set for the run of a task, and not for a direct one.
    pub task_id: Option<String>,
}

/// Why a task does not run.
#[derive(Debug, PartialEq)]
pub enum Held {
    Waits(String),
    Never(String),
}

/// A colony's bees, and one trace as it was at one moment.
pub struct Router {
    pub bees: Vec<Bee>,
    pub default_bee: String,
    pub energy_budget: u32,
    pub trace: Trace,
}

impl Router {
    pub fn read(colony: &Colony, trace_id: &str) -> Self {
        let defaults = &colony.config.manifest.defaults;
        Self {
            bees: colony.config.bees_as_they_are(),
            default_bee: defaults
                .default_bee
                .as_deref()
                .unwrap_or(DEFAULT_BEE)
                .into(),
            energy_budget: defaults.energy_budget.unwrap_or(DEFAULT_BUDGET),
            trace: colony.store.trace(trace_id),
        }
    }

    /// `sender` is the role of the run that sent the event.
    pub fn jobs(&self, event: &Event, sender: Option<&str>) -> Result<Vec<Job>, Held> {
        if event.is(EventType::Signal, READY) {
            return Ok(vec![self.task_job(event)?]);
        }
        let mut jobs = Vec::new();
        if is_control(&event.payload.kind) || event.payload.kind == READY {
            return Ok(jobs);
        }
        for bee in &self.bees {
            if Some(bee.role()) != sender && subscribes_directly(bee, event) {
                jobs.push(direct_job(bee, event));
            }
        }
        Ok(jobs)
    }

    fn task_job(&self, event: &Event) -> Result<Job, Held> {
        let ready = event
            .payload
            .read::<Task>()
            .map_err(|error| Held::Never(format!("its payload is not a task: {error}")))?;
        let planned = self.trace.tasks();
        let task = filled_in(ready, &planned);
        let task_id = task.task_id;
        let is_open = |task_id: &String| !self.trace.is_completed(task_id);
        if let Some(awaited) = task
            .depends_on
            .iter()
            .flatten()
            .find(|other| is_open(other))
        {
            return Err(Held::Waits(format!(
                "the task {task_id} waits for {awaited}"
            )));
        }
        let bee = self.bee_for_task(task.bee.as_deref().unwrap_or(&self.default_bee))?;

        let others_are_open = planned
            .iter()
            .any(|other| other.task_id != task_id && is_open(&other.task_id));
        let body = joined(task.title.as_deref(), task.body.as_deref());
        let mut request = Request::bee(&bee.name)
            .trace(&event.trace_id)
            .body(body.unwrap_or_else(|| task_id.clone()))
            .intent(task.intent.unwrap_or_default());
        request.task_id = task_id.clone();
        request.sector = task.sector;
        request.last_task = !others_are_open;
        request.caused_by_confined = event.confined || self.trace.is_from_a_confined_run(&task_id);
        Ok(Job {
            bee: bee.name.clone(),
            request,
            task_id: Some(task_id),
        })
    }

    fn bee_for_task(&self, role: &str) -> Result<&Bee, Held> {
        let Some(bee) = self
            .bees
            .iter()
            .find(|bee| bee.name == role || bee.role() == role)
        else {
            return Err(Held::Never(format!("there is no bee `{role}`")));
        };
        if !bee.subscribes.is_empty() && !bee.subscribes(EventType::Signal, READY) {
            return Err(Held::Never(format!(
                "the bee `{role}` does not subscribe to {READY}"
            )));
        }
        Ok(bee)
    }

    /// A `task.ready` for each task that waited only for what this event completes.
    pub fn released(&self, event: &Event) -> Vec<Event> {
        let mut released = Vec::new();
        if !event.is(EventType::Verification, COMPLETED) {
            return released;
        }
        let Some(completed) = event.payload.text("taskId") else {
            return released;
        };

        for task in self.known_tasks() {
            let needs = task.depends_on.as_deref().unwrap_or_default();
            let waited_for_it = needs.iter().any(|other| other == completed);
            let is_free = waited_for_it && needs.iter().all(|other| self.trace.is_completed(other));
            if is_free && !self.trace.is_completed(&task.task_id) {
                let payload = Payload::new(READY, &task);
                let mut ready =
                    own_event(&event.trace_id, &task.task_id, EventType::Signal, payload);
                ready.confined = event.confined;
                released.push(ready);
            }
        }
        released
    }

    /// Each task once: as its newest `task.ready` has it, or else as it is planned.
    fn known_tasks(&self) -> Vec<Task> {
        let planned = self.trace.tasks();
        let announced = self
            .trace
            .of_kind(READY)
            .rev()
            .filter_map(|event| event.payload.read::<Task>().ok());
        let mut seen = HashSet::new();
        let mut tasks = Vec::new();
        for task in announced.chain(planned.iter().cloned()) {
            if seen.insert(task.task_id.clone()) {
                tasks.push(filled_in(task, &planned));
            }
        }
        tasks
    }

    /// The `task.completed` that follows a task's completed run, unless a review of its proposal
    /// is to send that.
    pub fn completion(&self, trace_id: &str, task_id: &str, agent_id: &str) -> Option<Event> {
        let is_its_proposal = |event: &Event| {
            event.agent_id == agent_id && event.proposal() == Some(Proposal::Isolated)
        };
        let has_proposed = self.trace.events.iter().any(is_its_proposal);
        let has_reviewer = self
            .bees
            .iter()
            .any(|bee| bee.publishes(EventType::Verification, COMPLETED));
        if (has_proposed && has_reviewer) || self.trace.is_completed(task_id) {
            return None;
        }
        let task = Task {
            task_id: task_id.into(),
            ..Task::default()
        };
        let payload = Payload::new(COMPLETED, task);
        Some(own_event(
            trace_id,
            task_id,
            EventType::Verification,
            payload,
        ))
    }

    /// The colony's budget for a trace, as `energy.add` and `energy.consume` have changed it.
    pub fn budget(&self) -> u64 {
        u64::from(self.energy_budget)
            .saturating_add(self.total_amount("energy.add"))
            .saturating_sub(self.total_amount("energy.consume"))
    }

    fn total_amount(&self, kind: &str) -> u64 {
        let mut total: u64 = 0;
        for event in self.trace.of_kind(kind) {
            let amount = event
                .payload
                .fields
                .get("amount")
                .and_then(serde_json::Value::as_u64);
            total = total.saturating_add(amount.unwrap_or(1));
        }
        total
    }
}

/// The plan fills in what a `task.ready` leaves out.
fn filled_in(ready: Task, plan: &[Task]) -> Task {
    let planned = plan.iter().find(|planned| planned.task_id == ready.task_id);
    let planned = planned.cloned().unwrap_or_default();
    let has_words = |text: &String| !text.trim().is_empty();
    let either = |own: Option<String>, planned: Option<String>| {
        own.filter(has_words).or(planned.filter(has_words))
    };
    Task {
        task_id: ready.task_id,
        title: either(ready.title, planned.title),
        body: either(ready.body, planned.body),
        bee: either(ready.bee, planned.bee),
        sector: either(ready.sector, planned.sector),
        intent: either(ready.intent, planned.intent),
        depends_on: ready.depends_on.or(planned.depends_on),
        review: if ready.review.is_null() {
            planned.review
        } else {
            ready.review
        },
    }
}

fn subscribes_directly(bee: &Bee, event: &Event) -> bool {
    bee.subscribes.iter().any(|declared| {
        let subscription = &declared.value;
        subscription.dispatch() == Dispatch::Direct
            && subscription
                .pattern()
                .matches(event.r#type, &event.payload.kind)
    })
}

fn direct_job(bee: &Bee, event: &Event) -> Job {
    let field = |name| event.payload.text(name);
    let body = joined(field("title"), field("body"))
        .or_else(|| joined(field("summary"), field("diff")))
        .unwrap_or_else(|| text::json(&event.payload));
    let mut request = Request::bee(&bee.name).trace(&event.trace_id).body(body);
    request.task_id = field("taskId").unwrap_or_default().into();
    request.caused_by_confined = event.confined;
    // A proposal is reviewed where it was made.
    if let Some(proposal) = event.proposal() {
        request.worktree = Some(proposal == Proposal::Isolated);
        request.sector = field("sector").map(String::from);
    }
    Job {
        bee: bee.name.clone(),
        request,
        task_id: None,
    }
}

fn joined(first: Option<&str>, second: Option<&str>) -> Option<String> {
    match (first, second) {
        (Some(first), Some(second)) => Some(format!("{first}\n\n{second}")),
        (one, other) => one.or(other).map(String::from),
    }
}

/// Its id depends only on what it says, so that two reactors that both send it send it once.
fn own_event(trace_id: &str, task_id: &str, r#type: EventType, payload: Payload) -> Event {
    let identity = text::json(&(trace_id, task_id, &payload.kind));
    let mut event = Event::new(trace_id, REACTOR, r#type, payload);
    event.id = id::derived_from(identity.as_bytes());
    event
}
