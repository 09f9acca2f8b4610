//! What the reactors of a colony must agree on about one trace.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::event::Event;
use crate::model::ledger::ENERGY_ADD;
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
    /// A look whether the trace has anything to merge.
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
        let budget = u64::from(
            colony
                .config
                .manifest
                .defaults
                .energy_budget
                .unwrap_or(DEFAULT_BUDGET),
        );
        let added = total_amount(trace, ENERGY_ADD);
        let spent = total_amount(trace, "energy.consume").saturating_add(self.started.len() as u64);
        let at_work = self
            .started
            .keys()
            .filter(|key| !self.done.contains(*key))
            .count();
        let waiting = self
            .waiting
            .iter()
            .filter(|waiting| waiting.what != Work::Gate)
            .count();
        Energy {
            budget,
            added,
            remaining: budget.saturating_add(added).saturating_sub(spent),
            pending: waiting.saturating_sub(at_work),
        }
    }
}

fn total_amount(trace: &Trace, kind: &str) -> u64 {
    let amount = |event: &Event| {
        event
            .payload
            .fields
            .get("amount")
            .and_then(serde_json::Value::as_u64)
            .unwrap_or(1)
    };
    trace.of_kind(kind).map(amount).fold(0, u64::saturating_add)
}
