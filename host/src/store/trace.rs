//! What a trace's events say to its next run.

use std::collections::HashMap;

use super::{RunDir, Store, events};
use crate::base::text::clip;
use crate::model::event::{Event, EventType, KILL};
use crate::model::task::{Task, TaskPlan};

const MOST_INSIGHTS: usize = 5;
const INSIGHT_LENGTH: usize = 500;

/// The events of every run of a trace, oldest first.
#[derive(Default)]
pub struct Trace {
    pub events: Vec<Event>,
}

impl Store {
    pub fn trace(&self, trace_id: &str) -> Trace {
        let mut events: Vec<Event> = self
            .folders(trace_id)
            .iter()
            .flat_map(|run| events::read(&run.file(RunDir::EVENTS)))
            .collect();
        events.sort_by_key(|event| (event.created_at, event.seq));
        Trace { events }
    }
}

impl Trace {
    /// A text field of the newest event of a kind that has it.
    pub fn newest(&self, kind: &str, field: &str) -> Option<&str> {
        self.events
            .iter()
            .rev()
            .filter(|event| event.payload.kind == kind)
            .find_map(|event| event.payload.text(field))
    }

    pub fn title(&self) -> String {
        let announced = self
            .newest("trace.title", "title")
            .or_else(|| self.newest("feature.requested", "title"));
        let of_a_task = || self.tasks().into_iter().next()?.title;
        announced
            .map(String::from)
            .or_else(of_a_task)
            .or_else(|| self.newest("task.ready", "title").map(String::from))
            .unwrap_or_default()
    }

    /// The planned tasks. A later plan replaces a task of the same id.
    pub fn tasks(&self) -> Vec<Task> {
        let plans = self
            .events
            .iter()
            .filter(|event| event.is(EventType::Insight, "task.plan"));
        let mut tasks = Vec::<Task>::new();
        for task in plans
            .filter_map(|plan| plan.payload.read::<TaskPlan>().ok())
            .flat_map(|plan| plan.tasks)
        {
            match tasks.iter_mut().find(|known| known.task_id == task.task_id) {
                Some(known) => *known = task,
                None => tasks.push(task),
            }
        }
        tasks
    }

    pub fn is_completed(&self, task_id: &str) -> bool {
        self.events.iter().any(|event| {
            event.is(EventType::Verification, "task.completed")
                && event.payload.text("taskId") == Some(task_id)
        })
    }

    pub fn is_killed(&self) -> bool {
        self.events.iter().any(|event| event.payload.kind == KILL)
    }

    pub fn has_open_task(&self) -> bool {
        !self.is_killed()
            && self
                .tasks()
                .iter()
                .any(|task| !self.is_completed(&task.task_id))
    }

    pub fn has_pending_invite(&self) -> bool {
        let invites = self
            .events
            .iter()
            .filter(|event| event.payload.kind == "session.invite");
        let statuses: HashMap<_, _> = invites
            .map(|event| (event.payload.text("inviteId"), event.payload.text("status")))
            .collect();
        statuses
            .values()
            .any(|status| matches!(status, None | Some("pending")))
    }

    /// What earlier runs learned: first about this task, then about none in particular.
    pub fn insights(&self, task_id: &str) -> Vec<String> {
        let about = |task: Option<&str>| {
            let task = task.map(String::from);
            self.events.iter().filter(move |event| {
                event.r#type == EventType::Insight
                    && event.payload.text("taskId") == task.as_deref()
            })
        };
        let mut lines = Vec::new();
        for line in about(Some(task_id)).chain(about(None)).filter_map(insight) {
            let line = clip(&line, INSIGHT_LENGTH).into_owned();
            if lines.len() < MOST_INSIGHTS && !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines
    }
}

fn insight(event: &Event) -> Option<String> {
    let (payload, agent) = (&event.payload, &event.agent_id);
    let severity = || {
        payload
            .text("severity")
            .map(|severity| format!(" ({severity})"))
            .unwrap_or_default()
    };
    Some(match payload.kind.as_str() {
        "run.summary" => format!("Summary ({agent}): {}", payload.text("summary")?),
        "context.note" => format!("Context ({agent}): {}", payload.text("summary")?),
        "review.note" => format!(
            "Review note{} ({agent}): {}",
            severity(),
            payload.text("summary")?
        ),
        "human.feedback" => format!("Beekeeper feedback: {}", payload.text("message")?),
        _ => return None,
    })
}
