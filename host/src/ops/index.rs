//! The colony's records in memory, for a program that lists them again and again.
//!
//! Only the traces that have changed are read anew, so a list costs about the same however many there are.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::traces::{self, Shown};
use crate::plan::Colony;
use crate::store::changes::Stamp;

/// A change that was made by hand deep in the store sets no stamp at its top, and is found within this time.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Index {
    entries: BTreeMap<String, Entry>,
    /// The traces with a run that had not ended. A run changes its record without setting a stamp.
    unfinished: BTreeSet<String>,
    last_sweep: Option<Sweep>,
}

struct Entry {
    stamp: Stamp,
    trace: Arc<Shown>,
}

/// A look at the stamp of every trace.
struct Sweep {
    at: Instant,
    store: Stamp,
    live_runs: Stamp,
}

impl Index {
    /// Every trace as it is now, by id.
    pub fn traces(&mut self, colony: &Colony) -> Vec<Arc<Shown>> {
        let mut changed = std::mem::take(&mut self.unfinished);
        changed.extend(colony.store.all_live().into_iter().map(|run| run.trace_id));
        changed.retain(|trace_id| self.entries.contains_key(trace_id));
        changed.extend(self.sweep_if_due(colony));
        for trace_id in changed {
            self.read(colony, trace_id);
        }
        self.entries
            .values()
            .map(|entry| entry.trace.clone())
            .collect()
    }

    /// The trace that had this run at the last look.
    pub fn trace_of_run(&self, agent_id: &str) -> Option<String> {
        let has_the_run =
            |entry: &&Entry| entry.trace.runs.iter().any(|run| run.agent_id == agent_id);
        let entry = self.entries.values().rev().find(has_the_run)?;
        Some(entry.trace.row.trace_id.clone())
    }

    /// Forgets the traces that are gone, and gives those that are new or have changed.
    fn sweep_if_due(&mut self, colony: &Colony) -> Vec<String> {
        let store = &colony.store;
        let sweep = Sweep {
            at: Instant::now(),
            store: store.stamp(),
            live_runs: store.stamp_of_live_runs(),
        };
        if self
            .last_sweep
            .as_ref()
            .is_some_and(|last| last.holds_at(&sweep))
        {
            return Vec::new();
        }
        self.last_sweep = Some(sweep);

        let mut earlier = std::mem::take(&mut self.entries);
        let mut changed = Vec::new();
        for trace_id in store.traces() {
            match earlier.remove(&trace_id) {
                Some(entry) if entry.stamp.holds_at(&store.stamp_of_trace(&trace_id)) => {
                    self.entries.insert(trace_id, entry);
                }
                _ => changed.push(trace_id),
            }
        }
        changed
    }

    fn read(&mut self, colony: &Colony, trace_id: String) {
        if !colony.store.trace_dir(&trace_id).is_dir() {
            self.entries.remove(&trace_id);
            return;
        }
        let stamp = colony.store.stamp_of_trace(&trace_id);
        let trace = Arc::new(traces::read(colony, &trace_id));
        if trace.runs.iter().any(|run| run.finished_at.is_none()) {
            self.unfinished.insert(trace_id.clone());
        }
        self.entries.insert(trace_id, Entry { stamp, trace });
    }
}

impl Sweep {
    fn holds_at(&self, later: &Self) -> bool {
        later.at - self.at < SWEEP_INTERVAL
            && self.store.holds_at(&later.store)
            && self.live_runs.holds_at(&later.live_runs)
    }
}
