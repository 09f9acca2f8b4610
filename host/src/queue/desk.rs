//! One trace's tasks, held so that they can be read and changed in one step.

use std::fs::File;

use serde::Serialize;

use super::projection;
use crate::base::bounds::Bounds;
use crate::base::problem::Problem;
use crate::base::{id, text};
use crate::model::event::{Event, EventType, Payload};
use crate::model::ledger::{self, Change, Ledger, RUNTIME};
use crate::model::task::TaskStatus;
use crate::plan::Colony;
use crate::store::trace::Trace;

const SUMMARY_LIMIT: usize = 2048;

/// Nobody else has the trace's desk while this lives, and `prune` waits. Whatever is slow is done without it.
pub struct Desk<'a> {
    pub colony: &'a Colony,
    pub trace_id: String,
    pub trace: Trace,
    pub ledger: Ledger,
    _locks: (Option<File>, File),
}

impl<'a> Desk<'a> {
    pub fn open(colony: &'a Colony, trace_id: &str) -> Result<Self, Problem> {
        let store = &colony.store;
        let locks = (
            store.hold_off_pruning(trace_id, &Bounds::default())?,
            store.take_turn(trace_id, "desk")?,
        );
        let trace = store.trace(trace_id);
        Ok(Self {
            colony,
            trace_id: trace_id.into(),
            ledger: trace.ledger(),
            trace,
            _locks: locks,
        })
    }

    pub fn event(
        &self,
        sender: &str,
        r#type: EventType,
        kind: &str,
        fields: impl Serialize,
    ) -> Event {
        Event::new(&self.trace_id, sender, r#type, Payload::new(kind, fields))
    }

    /// Records and queues an event, unless the trace has one with its id.
    pub fn send(&mut self, mut event: Event) -> Result<(), Problem> {
        if self.trace.events.iter().any(|known| known.id == event.id) {
            return Ok(());
        }
        // The ledger goes by these times, and another machine's clock may be ahead of this one's.
        if let Some(newest) = self.trace.events.last() {
            let just_after = newest
                .created_at
                .checked_add(std::time::Duration::from_nanos(1));
            event.created_at = event
                .created_at
                .max(just_after.unwrap_or(newest.created_at));
        }
        // Nothing follows from the runtime's own word on a task, so only a server's other readers need it.
        let is_only_news = event.agent_id == RUNTIME && event.payload.kind == ledger::STATUS;
        let on_bus = self.colony.is_on_bus() && (self.colony.store.is_on_nats || !is_only_news);
        self.colony
            .store
            .log(&self.trace_id, &event.agent_id, on_bus)?
            .publish(event.clone())?;
        self.ledger.apply(&event, false);
        self.project(&event);
        self.trace.events.push(event);
        Ok(())
    }

    /// As [`Desk::send`], for an event that follows from `cause`. It is sent once, however often that is handled.
    pub fn send_once(&mut self, mut event: Event, cause: &str) -> Result<(), Problem> {
        let identity = text::json(&(
            &self.trace_id,
            cause,
            &event.payload.kind,
            event.payload.text("taskId"),
        ));
        event.id = id::derived_from(identity.as_bytes());
        self.send(event)
    }

    /// Does nothing if the task has that status and summary already.
    pub fn set_status(
        &mut self,
        sender: &str,
        task_id: &str,
        status: TaskStatus,
        summary: Option<&str>,
    ) -> Result<(), Problem> {
        let summary = summary
            .and_then(text::non_blank)
            .map(|words| text::clip(words, SUMMARY_LIMIT).into_owned());
        if self
            .ledger
            .get(task_id)
            .is_none_or(|entry| entry.status == status && entry.summary == summary)
        {
            return Ok(());
        }
        let change = Change {
            task_id: task_id.into(),
            status: Some(status),
            summary,
            commit: None,
        };
        self.send(self.event(sender, EventType::Signal, ledger::STATUS, change))
    }

    /// Rewrites the `task.md` of each task that an event may have changed.
    pub fn project(&self, event: &Event) {
        projection::update(self.colony, event, &self.ledger);
    }

    /// For when the events of other machines have come in.
    pub fn reload(&mut self) {
        self.trace = self.colony.store.trace(&self.trace_id);
        self.ledger = self.trace.ledger();
    }
}

pub use projection::{TaskRun, runs_of, task_file};
