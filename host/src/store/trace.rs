//! What a trace's events say to its next run.

use std::collections::HashMap;
use std::collections::HashSet;

use super::{RunDir, Store, Tail};
use crate::base::text::clip;
use crate::model::event::{Event, EventType, KILL, PURGED};
use crate::model::ledger::{self, Ledger};
use crate::model::task::{Task, TaskPlan};

const MOST_INSIGHTS: usize = 5;
const INSIGHT_LENGTH: usize = 500;

/// The events of every run of a trace, oldest first.
#[derive(Default)]
pub struct Trace {
    pub events: Vec<Event>,
    /// Of the senders that have planned or completed a task, those that are runs.
    runs: HashSet<String>,
    /// It has been purged or pruned, and has had no event since.
    pub is_purged: bool,
}

impl Store {
    pub fn trace(&self, trace_id: &str) -> Trace {
        let mut events: Vec<Event> = Vec::new();
        let mut runs = HashSet::new();
        for run in self.folders(trace_id) {
            let sent = Tail::new(&run, RunDir::EVENTS, 0).parse_all::<Event>();
            let about_tasks = sent.iter().find(|event| {
                [ledger::PLAN, ledger::COMPLETED].contains(&event.payload.kind.as_str())
            });
            if let Some(event) = about_tasks
                && run.has(RunDir::META)
            {
                runs.insert(event.agent_id.clone());
            }
            events.extend(sent);
        }
        events.sort_by_key(|event| (event.created_at, event.seq));

        let is_a_purge =
            |event: &Event| event.payload.kind == PURGED && event.agent_id == ledger::CLI;
        let is_purged = events.last().is_some_and(is_a_purge);
        if let Some(position) = events.iter().rposition(is_a_purge) {
            events.drain(..=position);
        }
        Trace {
            events,
            runs,
            is_purged,
        }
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
        let ledger = self.ledger();
        let first_title = ledger.work().find_map(|entry| entry.task.title.clone());
        first_title.unwrap_or_default()
    }

    pub fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::default();
        for event in &self.events {
            ledger.apply(event, self.runs.contains(&event.agent_id));
        }
        ledger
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

    /// Whether anyone has asked that a person review the task. No later event takes that back.
    pub fn needs_a_person(&self, task_id: &str) -> bool {
        self.words_on(task_id)
            .any(|(_, task)| task.needs_a_person())
    }

    pub fn is_killed(&self) -> bool {
        self.of_kind(KILL).next().is_some()
    }

    pub fn has_pending_invite(&self) -> bool {
        let mut newest_status = HashMap::new();
        for event in self.of_kind(crate::model::event::INVITE) {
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
