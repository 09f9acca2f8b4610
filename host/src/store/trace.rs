//! What a trace's events say to its next run.

use std::collections::HashMap;

use super::{RunDir, Store, Tail};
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
        let mut events: Vec<Event> = Vec::new();
        for run in self.folders(trace_id) {
            events.extend(Tail::new(&run, RunDir::EVENTS, 0).parse_all::<Event>());
        }
        events.sort_by_key(|event| (event.created_at, event.seq));
        Trace { events }
    }
}

impl Trace {
    /// A text field of the newest event of a kind that has it.
    pub fn newest(&self, kind: &str, field: &str) -> Option<&str> {
        self.of_kind(kind)
            .rev()
            .find_map(|event| event.payload.text(field))
    }

    /// The events of one kind, whatever their type.
    pub fn of_kind(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Event> {
        self.events
            .iter()
            .filter(move |event| event.payload.kind == kind)
    }

    pub fn title(&self) -> String {
        for kind in ["trace.title", "feature.requested"] {
            if let Some(announced) = self.newest(kind, "title") {
                return announced.into();
            }
        }
        if let Some(first_task) = self.tasks().into_iter().next()
            && let Some(title) = first_task.title
        {
            return title;
        }
        self.newest("task.ready", "title")
            .unwrap_or_default()
            .into()
    }

    /// The planned tasks. A later plan replaces a task of the same id.
    pub fn tasks(&self) -> Vec<Task> {
        let mut tasks = Vec::<Task>::new();
        for event in &self.events {
            if !event.is(EventType::Insight, "task.plan") {
                continue;
            }
            let Ok(plan) = event.payload.read::<TaskPlan>() else {
                continue;
            };
            for task in plan.tasks {
                match tasks.iter_mut().find(|known| known.task_id == task.task_id) {
                    Some(known) => *known = task,
                    None => tasks.push(task),
                }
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

    /// The events that plan or announce a task, each with its words on that task.
    fn words_on<'a>(&'a self, task_id: &'a str) -> impl Iterator<Item = (&'a Event, Task)> {
        let described = self.events.iter().flat_map(|event| {
            let tasks = match event.payload.kind.as_str() {
                "task.plan" => event.payload.read::<TaskPlan>().map(|plan| plan.tasks),
                "task.ready" => event.payload.read::<Task>().map(|task| vec![task]),
                _ => Ok(Vec::new()),
            };
            tasks
                .unwrap_or_default()
                .into_iter()
                .map(move |task| (event, task))
        });
        described.filter(move |(_, task)| task.task_id.trim() == task_id.trim())
    }

    /// Whether a confined run had a say in the task.
    pub fn is_from_a_confined_run(&self, task_id: &str) -> bool {
        self.words_on(task_id).any(|(event, _)| event.confined)
    }

    /// Whether anyone has asked that a person review the task. No later event takes that back.
    pub fn needs_a_person(&self, task_id: &str) -> bool {
        self.words_on(task_id)
            .any(|(_, task)| task.needs_a_person())
    }
    pub fn is_killed(&self) -> bool {
        self.of_kind(KILL).next().is_some()
    }

    pub fn has_open_task(&self) -> bool {
        !self.is_killed()
            && self
                .tasks()
                .iter()
                .any(|task| !self.is_completed(&task.task_id))
    }

    pub fn has_pending_invite(&self) -> bool {
        let mut newest_status = HashMap::new();
        for event in self.of_kind("session.invite") {
            newest_status.insert(event.payload.text("inviteId"), event.payload.text("status"));
        }
        newest_status
            .values()
            .any(|status| matches!(status, None | Some("pending")))
    }

    /// The newest of what earlier runs learned: first about this task, then about none in
    /// particular. Each part is oldest first.
    pub fn insights(&self, task_id: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for about in [Some(task_id), None] {
            let part_start = lines.len();
            for event in self.events.iter().rev() {
                if lines.len() == MOST_INSIGHTS {
                    break;
                }
                if event.payload.text("taskId") == about
                    && let Some(line) = insight(event)
                    && !lines.contains(&line)
                {
                    lines.push(line);
                }
            }
            lines[part_start..].reverse();
        }
        lines
    }
}

fn insight(event: &Event) -> Option<String> {
    if event.r#type != EventType::Insight {
        return None;
    }
    let payload = &event.payload;
    let agent = &event.agent_id;
    let line = match (payload.kind.as_str(), payload.text("severity")) {
        ("run.summary", _) => format!("Summary ({agent}): {}", payload.text("summary")?),
        ("context.note", _) => format!("Context ({agent}): {}", payload.text("summary")?),
        ("review.note", None) => format!("Review note ({agent}): {}", payload.text("summary")?),
        ("review.note", Some(severity)) => format!(
            "Review note ({severity}) ({agent}): {}",
            payload.text("summary")?
        ),
        ("human.feedback", _) => format!("Beekeeper feedback: {}", payload.text("message")?),
        _ => return None,
    };
    Some(clip(&line, INSIGHT_LENGTH).into_owned())
}
