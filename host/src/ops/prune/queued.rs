//! Which traces the queue still needs.

use std::collections::HashSet;
use std::fs;
use std::time::SystemTime;

use crate::base::files;
use crate::base::problem::Problem;
use crate::config::bee::Bee;
use crate::model::event::{Event, EventType, KILL, PURGED, Payload};
use crate::model::ledger;
use crate::plan::Colony;
use crate::queue::intake::{self};
use crate::queue::route;
use crate::queue::{self, Backend};

/// What the queue had when the prune began.
pub(super) struct Queued {
    pub read_at: SystemTime,
    /// It has none if the colony has no queue, and an error if that cannot be asked.
    pub backend: Result<Option<Box<dyn Backend>>, Problem>,
    /// The traces with an event that a reactor is still to act on.
    pub traces: HashSet<String>,
    /// The traces with any event that is unanswered.
    mentioned: HashSet<String>,
}

impl Queued {
    pub fn read(colony: &Colony) -> Self {
        let mut queued = Self {
            read_at: SystemTime::now(),
            backend: Ok(None),
            traces: HashSet::new(),
            mentioned: HashSet::new(),
        };
        if colony.store.has_queue() {
            queued.backend = queued.ask(colony).map(Some);
        }
        queued
    }

    fn ask(&mut self, colony: &Colony) -> Result<Box<dyn Backend>, Problem> {
        let backend = queue::open(colony)?;
        let bees = colony.config.bees_as_they_are();
        for event in backend.unanswered()? {
            if calls_for_a_run(colony, &bees, &event) {
                self.traces.insert(event.trace_id.clone());
            }
            self.mentioned.insert(event.trace_id);
        }
        Ok(backend)
    }

    /// The trace's unanswered events must not bring it back.
    pub fn forget(&self, colony: &Colony, trace_id: &str) -> Result<(), Problem> {
        let Ok(Some(backend)) = &self.backend else {
            return Ok(());
        };
        // The account goes for every machine, so the trace must start afresh on each.
        let store = &colony.store;
        if store.is_shared && !store.trace(trace_id).is_purged {
            let end = Event::new(
                trace_id,
                ledger::CLI,
                EventType::Signal,
                Payload::new(PURGED, ()),
            );
            store.log(trace_id, ledger::CLI, true)?.publish(end)?;
        }
        if store.is_shared || (store.is_on_nats && self.mentioned.contains(trace_id)) {
            let mark = colony.store.pruned_dir().join(trace_id);
            files::replace_json(&mark, &jiff::Timestamp::now())?;
        }
        backend.forget(trace_id)
    }

    pub fn remove_spent_marks(&self, colony: &Colony) {
        let dir = colony.store.pruned_dir();
        for trace_id in files::visible_names(&dir) {
            if self.backend.is_ok() && !self.mentioned.contains(&trace_id) {
                let _ = fs::remove_file(dir.join(trace_id));
            }
        }
    }
}

/// A verdict calls for a run only through a task that is open, and that keeps its trace by itself.
fn calls_for_a_run(colony: &Colony, bees: &[Bee], event: &Event) -> bool {
    let is_a_verdict =
        [ledger::COMPLETED, ledger::STATUS, KILL].contains(&event.payload.kind.as_str());
    let may_invite = colony
        .config
        .manifest
        .auto_invites
        .iter()
        .any(|rule| rule.value.when.matches(event.r#type, &event.payload.kind));
    may_invite
        || !route::subscribers(colony, bees, event).is_empty()
        || (intake::matters(colony, bees, event) && !is_a_verdict)
}
