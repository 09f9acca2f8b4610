//! What one reactor's threads share, from its start to its end.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Backend;
use super::board::Board;
use super::lookahead::Lookahead;
use super::reactor::Options;
use crate::base::bounds::Cancel;
use crate::base::lock;
use crate::config::bee::Bee;
use crate::plan::Colony;
use crate::store::bell::Bell;

pub struct Shift {
    pub colony: Colony,
    pub bees: Vec<Bee>,
    pub backend: Box<dyn Backend>,
    pub board: Arc<Board>,
    pub bell: Arc<Bell>,
    pub lease_length: Duration,
    pub(super) lookahead: Mutex<Lookahead>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    free_slots: usize,
    is_ending: bool,
    /// The runs that are live, by their trace.
    runs: HashMap<String, Cancel>,
}

/// The right to have one run. Dropping it gives it back.
pub struct Slot<'a>(&'a Shift);

impl Shift {
    pub fn new(
        colony: Colony,
        backend: Box<dyn Backend>,
        board: Arc<Board>,
        bell: Arc<Bell>,
        options: &Options,
    ) -> Self {
        let state = Mutex::new(State {
            free_slots: options.concurrency,
            ..State::default()
        });
        Self {
            bees: colony.config.bees_as_they_are(),
            colony,
            backend,
            board,
            bell,
            lease_length: options.ack_wait,
            lookahead: Mutex::default(),
            state,
            changed: Condvar::new(),
        }
    }

    /// Cancels the live runs. Their events go back to the queue.
    pub fn end(&self) {
        let mut state = lock(&self.state);
        state.is_ending = true;
        state.runs.values().for_each(Cancel::request_once);
        self.changed.notify_all();
        self.bell.ring();
    }

    pub fn is_ending(&self) -> bool {
        lock(&self.state).is_ending
    }

    /// Waits for a slot. There is none once the reactor is ending.
    pub fn slot(&self) -> Option<Slot<'_>> {
        let mut state = self.wait_for_a_free_slot();
        if state.is_ending {
            return None;
        }
        state.free_slots -= 1;
        Some(Slot(self))
    }

    /// Waits until a slot is free, without taking it, and says whether the reactor goes on.
    pub fn has_room(&self) -> bool {
        !self.wait_for_a_free_slot().is_ending
    }

    /// Sleeps, but not past the reactor's end.
    pub fn pause(&self, length: Duration) {
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.state), length, |state| !state.is_ending);
        drop(waited);
    }

    /// Does a run's work with a cancel signal that the reactor's end sets off.
    pub fn with_cancel<T>(&self, trace_id: &str, work: impl FnOnce(Cancel) -> T) -> T {
        let cancel = Cancel::default();
        let mut state = lock(&self.state);
        if state.is_ending {
            cancel.request_once();
        }
        state.runs.insert(trace_id.into(), cancel.clone());
        drop(state);
        let result = work(cancel);
        lock(&self.state).runs.remove(trace_id);
        result
    }

    fn wait_for_a_free_slot(&self) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_while(lock(&self.state), |state| {
            state.free_slots == 0 && !state.is_ending
        });
        waited.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).free_slots += 1;
        self.0.changed.notify_all();
    }
}
