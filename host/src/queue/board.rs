//! What a reactor is doing, for a person who watches it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Instant;

use crate::base::{lock, text};

/// Takes a line about something that has happened.
pub type Teller = Box<dyn Fn(&str) + Send + Sync>;

pub struct Board {
    view: Mutex<View>,
    /// The traces that it has had anything to do with.
    traces: Mutex<BTreeSet<String>>,
    teller: Teller,
}

/// Each map is by trace.
#[derive(Clone, Default)]
pub struct View {
    /// What runs, and since when.
    pub running: BTreeMap<String, (String, Instant)>,
    /// Why it is held back.
    pub held: BTreeMap<String, String>,
    /// How many traces have work in the queue, when that was last counted.
    pub queued: usize,
    pub completed: usize,
    pub failed: usize,
}

impl Board {
    pub fn new(teller: Teller) -> Self {
        Self {
            view: Mutex::default(),
            traces: Mutex::default(),
            teller,
        }
    }

    pub fn view(&self) -> View {
        lock(&self.view).clone()
    }

    pub fn traces(&self) -> BTreeSet<String> {
        lock(&self.traces).clone()
    }

    pub fn tell(&self, line: &str) {
        (self.teller)(&text::one_line(line, 1000));
    }

    pub(super) fn note_trace(&self, trace_id: &str) {
        lock(&self.traces).insert(trace_id.into());
    }

    pub(super) fn started(&self, trace_id: &str, what: String) {
        let mut view = lock(&self.view);
        view.held.remove(trace_id);
        view.running.insert(trace_id.into(), (what, Instant::now()));
    }

    pub(super) fn ended(&self, trace_id: &str, has_completed: bool) {
        let mut view = lock(&self.view);
        view.running.remove(trace_id);
        if has_completed {
            view.completed += 1;
        } else {
            view.failed += 1;
        }
    }

    /// It is told once, however often the trace is looked at again.
    pub(super) fn hold(&self, trace_id: &str, why: &str) {
        let before = lock(&self.view).held.insert(trace_id.into(), why.into());
        if before.as_deref() != Some(why) {
            self.tell(&format!("{trace_id}: {why}"));
        }
    }

    pub fn set_queued(&self, traces: usize) {
        lock(&self.view).queued = traces;
    }

    pub(super) fn release(&self, trace_id: &str) {
        lock(&self.view).held.remove(trace_id);
    }
}
