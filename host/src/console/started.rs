//! The runs and the merges that the Console has started, which end with it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::base::bounds::{Cancel, TICK};
use crate::base::problem::{Kind, Problem};
use crate::base::{lock, threads};
use crate::plan::Colony;
use crate::queue::nats;
use crate::run::Handle;

#[derive(Clone, Default)]
pub struct Started(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    live: Vec<Arc<Handle>>,
    /// By the id of the trace that each works on.
    errands: BTreeMap<String, ErrandState>,
    is_closing: bool,
}

struct ErrandState {
    stage: String,
    cancel: Cancel,
}

/// Work on a trace that may take long, such as a merge with its checks. It ends when this is dropped.
pub struct Errand {
    started: Started,
    trace_id: String,
    pub cancel: Cancel,
}

impl Errand {
    pub fn tell(&self, stage: &str) {
        if let Some(errand) = lock(&self.started.0).errands.get_mut(&self.trace_id) {
            errand.stage = stage.into();
        }
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        lock(&self.started.0).errands.remove(&self.trace_id);
    }
}

impl Started {
    /// Holds a run until it ends, and then sends its events on. After an error it is cancelled.
    pub fn keep(&self, handle: Handle, colony: Colony) -> Result<(), Problem> {
        let handle = Arc::new(handle);
        let mut state = lock(&self.0);
        if state.is_closing {
            return Err(Problem::new("the Console is closing"));
        }

        let started = self.clone();
        let watched = handle.clone();
        threads::spawn("paseka-console-run", move || {
            watched.wait();
            lock(&started.0)
                .live
                .retain(|other| !Arc::ptr_eq(other, &watched));
            if let Err(problem) = nats::forward(&colony) {
                tracing::warn!("{problem}");
            }
        })?;
        state.live.push(handle);
        Ok(())
    }

    /// A trace has one errand at a time.
    pub fn begin_errand(&self, trace_id: &str, stage: &str) -> Result<Errand, Problem> {
        let mut state = lock(&self.0);
        if state.is_closing {
            return Err(Problem::new("the Console is closing"));
        }
        if let Some(other) = state.errands.get(trace_id) {
            let message = format!("the Console is at work on this trace: {}", other.stage);
            return Err(Problem::of(Kind::StillActive, message).hint("wait for it"));
        }
        let cancel = Cancel::default();
        let errand = ErrandState {
            stage: stage.into(),
            cancel: cancel.clone(),
        };
        state.errands.insert(trace_id.into(), errand);
        Ok(Errand {
            started: self.clone(),
            trace_id: trace_id.into(),
            cancel,
        })
    }

    pub fn stage_of_errand(&self, trace_id: &str) -> Option<String> {
        Some(lock(&self.0).errands.get(trace_id)?.stage.clone())
    }

    /// Returns once they have all ended.
    pub fn cancel_all(&self) {
        let mut state = lock(&self.0);
        state.is_closing = true;
        for errand in state.errands.values() {
            errand.cancel.request_once();
        }
        let live = std::mem::take(&mut state.live);
        drop(state);

        for handle in &live {
            handle.cancel().request_once();
        }
        for handle in &live {
            handle.wait();
        }
        while !lock(&self.0).errands.is_empty() {
            std::thread::sleep(TICK);
        }
    }
}
