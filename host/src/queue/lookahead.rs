//! Sparing a reactor one reading of a trace for each task of a long list.
//!
//! An import plans and announces all of its tasks at once. When the first of those events is taken in,
//! the trace is read with all the rest in it, so what they call for is known already.

use std::collections::HashMap;

use super::desk::Desk;
use super::route;
use super::shift::Shift;
use crate::model::event::Event;
use crate::model::ledger::{PLAN, READY};
use crate::model::task::{TaskPlan, TaskStatus};

/// The events of the last trace that was read which call for no work.
#[derive(Default)]
pub struct Lookahead {
    trace_id: String,
    /// By id, with the dependency that an announced task waits for.
    idle_events: HashMap<String, Option<String>>,
}

pub struct Idle {
    pub awaited: Option<String>,
}

impl Lookahead {
    /// For a desk at which `taken` has just been projected, and with it every later event.
    pub fn after(taken: &Event, shift: &Shift, desk: &Desk<'_>) -> Self {
        let mut idle_events = HashMap::new();
        for event in &desk.trace.events {
            let is_later = event.created_at >= taken.created_at && event.id != taken.id;
            if is_later && calls_for_nothing(event, shift, desk) {
                let announced = event
                    .payload
                    .text("taskId")
                    .and_then(|task_id| desk.ledger.get(task_id));
                let awaited = announced.and_then(|entry| desk.ledger.awaited_by(entry));
                idle_events.insert(event.id.clone(), awaited.map(String::from));
            }
        }
        Self {
            trace_id: desk.trace_id.clone(),
            idle_events,
        }
    }

    /// It answers only once for an event, so one that comes again is taken in as any other.
    pub fn take(&mut self, event: &Event) -> Option<Idle> {
        if event.trace_id != self.trace_id {
            return None;
        }
        Some(Idle {
            awaited: self.idle_events.remove(&event.id)?,
        })
    }
}

/// A task that becomes ready later does so by a later event, which is not among these.
fn calls_for_nothing(event: &Event, shift: &Shift, desk: &Desk<'_>) -> bool {
    let mut named = Vec::from_iter(event.payload.text("taskId").map(String::from));
    match (
        event.payload.kind.as_str(),
        event.payload.read::<TaskPlan>(),
    ) {
        (PLAN, Ok(plan)) => named.extend(plan.tasks.into_iter().map(|task| task.task_id)),
        (READY, _) => {}
        _ => return false,
    }
    let is_planned = |task_id: &String| {
        desk.ledger
            .get(task_id)
            .is_some_and(|entry| entry.status == TaskStatus::Planned)
    };
    // A plan starts nothing, but for a task that was announced before it.
    let is_new_in_a_plan = |task_id: &String| {
        event.payload.kind == PLAN
            && desk
                .ledger
                .get(task_id)
                .is_some_and(|entry| entry.created_at == event.created_at)
    };
    named
        .iter()
        .all(|task_id| is_planned(task_id) || is_new_in_a_plan(task_id))
        && route::subscribers(&shift.colony, &shift.bees, event).is_empty()
}
