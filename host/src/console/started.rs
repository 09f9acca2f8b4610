//! The runs that the Console has started, which end with it.

use std::sync::{Arc, Mutex};

use crate::base::problem::Problem;
use crate::base::{lock, threads};
use crate::plan::Colony;
use crate::queue::nats;
use crate::run::Handle;

#[derive(Clone, Default)]
pub struct Started(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    live: Vec<Arc<Handle>>,
    is_closing: bool,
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

    /// Returns once they have all ended.
    pub fn cancel_all(&self) {
        let mut state = lock(&self.0);
        state.is_closing = true;
        let live = std::mem::take(&mut state.live);
        drop(state);

        for handle in &live {
            handle.cancel().request_once();
        }
        for handle in &live {
            handle.wait();
        }
    }
}
