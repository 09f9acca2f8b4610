//! Which bees an event runs, and which events follow from it. Nothing here does I/O.

use super::nats::consumer::NAME;
use crate::Request;
use crate::adapter::sha256;
use crate::base::text;
use crate::config::bee::{Bee, Dispatch};
use crate::config::manifest::Defaults;
use crate::model::event::{Event, EventType, Payload, Proposal, is_control};
use crate::model::task::Task;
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
pub enum Held {
    Waits(String),
    Never(String),
}

impl From<String> for Held {
    fn from(why: String) -> Self {
        Self::Never(why)
    }
}

pub struct Router<'a> {
    pub bees: &'a [Bee],
    pub defaults: &'a Defaults,
    pub trace: &'a Trace,
}

impl Router<'_> {
    /// `sender` is the role of the run that sent the event.
    pub fn jobs(&self, event: &Event, sender: Option<&str>) -> Result<Vec<Job>, Held> {
        if event.is(EventType::Signal, READY) {
            return self.task_job(event).map(|job| vec![job]);
        }
        let subscribed = |bee: &&Bee| {
            let mut direct = bee
                .subscribes
                .iter()
                .filter(|subscription| subscription.value.dispatch() == Dispatch::Direct);
            direct.any(|subscription| {
                subscription
                    .value
                    .pattern()
                    .matches(event.r#type, &event.payload.kind)
            })
        };
        let bees = self
            .bees
            .iter()
            .filter(|bee| {
                !is_control(&event.payload.kind)
                    && event.payload.kind != READY
                    && Some(bee.role()) != sender
            })
            .filter(subscribed);
        Ok(bees.map(|bee| direct_job(bee, event)).collect())
    }

    fn task_job(&self, event: &Event) -> Result<Job, Held> {
        let ready = event
            .payload
            .read::<Task>()
            .map_err(|error| format!("its payload is not a task: {error}"))?;
        let (task, planned) = (self.filled(ready), self.trace.tasks());
        if let Some(awaited) = task
            .depends_on
            .iter()
            .flatten()
            .find(|other| !self.trace.is_completed(other))
        {
            return Err(Held::Waits(format!(
                "the task {} waits for {awaited}",
                task.task_id
            )));
        }
        let role = task
            .bee
            .as_deref()
            .or(self.defaults.default_bee.as_deref())
            .unwrap_or(DEFAULT_BEE);
        let bee = self
            .bees
            .iter()
            .find(|bee| bee.name == role || bee.role() == role)
            .ok_or_else(|| format!("there is no bee `{role}`"))?;
        if !bee.subscribes.is_empty() && !bee.subscribes(event.r#type, READY) {
            return Err(format!("the bee `{role}` does not subscribe to {READY}").into());
        }
        let others_open = planned
            .iter()
            .any(|other| other.task_id != task.task_id && !self.trace.is_completed(&other.task_id));
        let body = joined([task.title.as_deref(), task.body.as_deref()])
            .unwrap_or_else(|| task.task_id.clone());
        let request = Request {
            task_id: task.task_id.clone(),
            sector: task.sector,
            last_task: !others_open,
            ..Request::bee(&bee.name)
        };
        let request = request
            .trace(&event.trace_id)
            .body(body)
            .intent(task.intent.unwrap_or_default());
        Ok(Job {
            bee: bee.name.clone(),
            request,
            task_id: Some(task.task_id),
        })
    }

    /// The plan fills in what a `task.ready` leaves out.
    fn filled(&self, ready: Task) -> Task {
        let planned = self
            .trace
            .tasks()
            .into_iter()
            .find(|planned| planned.task_id == ready.task_id)
            .unwrap_or_default();
        let either = |own: Option<String>, planned: Option<String>| {
            own.into_iter()
                .chain(planned)
                .find(|text| !text.trim().is_empty())
        };
        Task {
            task_id: ready.task_id,
            title: either(ready.title, planned.title),
            body: either(ready.body, planned.body),
            bee: either(ready.bee, planned.bee),
            sector: either(ready.sector, planned.sector),
            intent: either(ready.intent, planned.intent),
            depends_on: ready.depends_on.or(planned.depends_on),
        }
    }

    /// A `task.ready` for each task that waited only for what this event completes.
    pub fn released(&self, event: &Event) -> Vec<Event> {
        let Some(done) = event
            .payload
            .text("taskId")
            .filter(|_| event.is(EventType::Verification, COMPLETED))
        else {
            return Vec::new();
        };
        let announced = self
            .trace
            .events
            .iter()
            .rev()
            .filter(|event| event.payload.kind == READY)
            .filter_map(|event| event.payload.read::<Task>().ok());
        let mut waiting = Vec::<Task>::new();
        for task in announced
            .chain(self.trace.tasks())
            .map(|task| self.filled(task))
        {
            if waiting.iter().all(|known| known.task_id != task.task_id) {
                waiting.push(task);
            }
        }
        let free = |needs: &Vec<String>| {
            needs.iter().any(|other| other == done)
                && needs.iter().all(|other| self.trace.is_completed(other))
        };
        waiting.retain(|task| {
            task.depends_on.as_ref().is_some_and(free) && !self.trace.is_completed(&task.task_id)
        });
        waiting
            .iter()
            .map(|task| {
                own_event(
                    &event.trace_id,
                    &task.task_id,
                    EventType::Signal,
                    Payload::new(READY, task),
                )
            })
            .collect()
    }

    /// The `task.completed` that follows a task's completed run, unless a review of its proposal is to send that.
    pub fn completion(&self, trace_id: &str, task_id: &str, agent_id: &str) -> Option<Event> {
        let mut sent = self
            .trace
            .events
            .iter()
            .filter(|event| event.agent_id == agent_id);
        let under_review = sent.any(|event| event.proposal() == Some(Proposal::Isolated))
            && self
                .bees
                .iter()
                .any(|bee| bee.publishes(EventType::Verification, COMPLETED));
        let payload = Payload::new(
            COMPLETED,
            Task {
                task_id: task_id.into(),
                ..Task::default()
            },
        );
        (!under_review && !self.trace.is_completed(task_id))
            .then(|| own_event(trace_id, task_id, EventType::Verification, payload))
    }

    /// The colony's budget for a trace, as `energy.add` and `energy.consume` have changed it.
    pub fn budget(&self) -> u64 {
        let amounts = |kind: &str| {
            let events = self
                .trace
                .events
                .iter()
                .filter(|event| event.payload.kind == kind);
            events
                .map(|event| {
                    event
                        .payload
                        .fields
                        .get("amount")
                        .and_then(serde_json::Value::as_u64)
                        .unwrap_or(1)
                })
                .fold(0, u64::saturating_add)
        };
        u64::from(self.defaults.energy_budget.unwrap_or(DEFAULT_BUDGET))
            .saturating_add(amounts("energy.add"))
            .saturating_sub(amounts("energy.consume"))
    }
}

fn direct_job(bee: &Bee, event: &Event) -> Job {
    let field = |name| event.payload.text(name);
    let body = joined([field("title"), field("body")])
        .or_else(|| joined([field("summary"), field("diff")]))
        .unwrap_or_else(|| text::json(&event.payload));
    let request = Request {
        task_id: field("taskId").unwrap_or_default().into(),
        worktree: event
            .proposal()
            .map(|proposal| proposal == Proposal::Isolated),
        sector: event.proposal().and(field("sector")).map(String::from),
        ..Request::bee(&bee.name)
    };
    Job {
        bee: bee.name.clone(),
        request: request.trace(&event.trace_id).body(body),
        task_id: None,
    }
}

fn joined(parts: [Option<&str>; 2]) -> Option<String> {
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
        .filter(|text| !text.is_empty())
}

/// Its id depends only on what it says, so that two reactors that both send it send it once.
fn own_event(trace_id: &str, task_id: &str, r#type: EventType, payload: Payload) -> Event {
    let id = sha256(text::json(&(trace_id, task_id, &payload.kind)).as_bytes())[..24].into();
    Event {
        id,
        ..Event::new(trace_id, NAME, r#type, payload)
    }
}
