//! What the reactors of a colony must agree on about one trace.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::closing::Policy;
use crate::model::event::Event;
use crate::model::ledger::{ENERGY_ADD, ENERGY_SEEDED, ENERGY_STIPEND};
use crate::plan::Colony;
use crate::store::trace::Trace;

const DEFAULT_BUDGET: u32 = 12;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// The dispatches that have been paid for, as `event id/bee`, with how often each was started.
    pub started: BTreeMap<String, u64>,
    /// Those that ran to their end, so that an event that comes again does not run again.
    pub done: BTreeSet<String>,
    /// When each task's last run ended.
    pub tasks: BTreeMap<String, Timestamp>,
    /// What the trace's worker is still to do, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<Waiting>,

    /// The colony's policy when the trace got its first work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closing: Option<Policy>,
    /// Of the entry that it was read from, so that a server can refuse a write that comes too late.
    #[serde(skip)]
    pub revision: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Waiting {
    /// The event that called for it.
    pub event_id: String,
    pub what: Work,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Work {
    /// The run of the task with this id.
    Task(String),
    /// The run of the bee of this name, which subscribes to the event.
    Direct(String),
    /// A look whether the trace is due a closing round, or has anything to merge.
    Gate,
}

/// A trace's energy. Each run that a reactor starts costs one unit.
#[derive(Clone, Copy, Serialize)]
pub struct Energy {
    pub budget: u64,
    pub added: u64,
    pub remaining: u64,
    /// The runs that are still to start.
    pub pending: usize,
}

impl Account {
    /// A dispatch that starts again is paid for once.
    pub fn energy(&self, colony: &Colony, trace: &Trace) -> Energy {
        let of_the_colony = colony
            .config
            .manifest
            .defaults
            .energy_budget
            .unwrap_or(DEFAULT_BUDGET);
        let seed = trace
            .of_kind(ENERGY_SEEDED)
            .find_map(|event| number(event, "budget"));
        let budget = seed.unwrap_or(of_the_colony.into());

        // A stipend opens the books anew.
        let last_stipend = trace
            .events
            .iter()
            .rposition(|event| event.payload.kind == ENERGY_STIPEND);
        let (earlier, events) = trace.events.split_at(last_stipend.unwrap_or(0));
        let opening = last_stipend
            .and_then(|_| number(&events[0], "amount"))
            .unwrap_or(budget);
        let earlier_ids: HashSet<&str> = earlier.iter().map(|event| event.id.as_str()).collect();
        let is_current = |key: &&String| {
            key.rsplit_once('/')
                .is_none_or(|(event_id, _)| !earlier_ids.contains(event_id))
        };
        let runs = self.started.keys().filter(is_current).count() as u64;

        let added = total_amount(events, ENERGY_ADD);
        let spent = total_amount(events, "energy.consume").saturating_add(runs);
        Energy {
            budget,
            added,
            remaining: opening.saturating_add(added).saturating_sub(spent),
            pending: self.pending(),
        }
    }

    fn pending(&self) -> usize {
        let at_work = self.started.keys().filter(|key| !self.done.contains(*key));
        let waiting = self
            .waiting
            .iter()
            .filter(|waiting| waiting.what != Work::Gate);
        waiting.count().saturating_sub(at_work.count())
    }

    pub fn closing_policy(&self, colony: &Colony) -> Policy {
        self.closing
            .clone()
            .unwrap_or_else(|| colony.config.manifest.closing.policy())
    }
}

fn number(event: &Event, field: &str) -> Option<u64> {
    event.payload.fields.get(field)?.as_u64()
}

fn total_amount(events: &[Event], kind: &str) -> u64 {
    let of_that_kind = events.iter().filter(|event| event.payload.kind == kind);
    of_that_kind
        .map(|event| number(event, "amount").unwrap_or(1))
        .fold(0, u64::saturating_add)
}
