//! The pipeline from a plan to its one outcome.
//!
//! ```text
//! Spec → Prepared → Invocation → AttemptReport → Verified → Outcome
//!                       ↑                            │
//!                       └───────── next_step ────────┘
//! ```
//!
//! [`pipeline`] has that loop, and each stage has a file. A run is one thread, which polls the
//! agent's pipes, its keeper and its timers. Only in a flood does a second one write its logs.

mod answer;
mod artifacts;
mod attempt;
mod chain;
mod checks;
mod chores;
mod conclude;
mod config_watch;
pub mod confined_events;
mod contract;
pub mod control;
mod control_server;
mod copy;
mod decide;
mod files;
mod follow_up;
mod handle;
pub mod hook;
mod http_step;
mod limit_watch;
pub mod limits;
mod lines;
mod logs;
pub mod merged;
pub mod meter;
mod outer_project;
mod patch;
mod pipeline;
mod pipes;
mod post_exec;
mod prepare;
mod protect;
mod record;
mod recorder;
mod refusals;
mod relay;
mod report;
mod requests;
mod rework;
mod scrub;
pub mod set_up;
mod settle;
mod share;
mod shared;
pub mod shell;
mod steps;
pub mod terminal;
mod venue;
mod verify;
mod warnings;
mod worktree;

use std::sync::Arc;
use std::time::Instant;

pub use handle::{Handle, Options, Transcript, start};
pub use settle::Settler;
pub use shared::Standing;

use self::shared::Shared;
use self::terminal::Terminal;
use crate::base::bounds::{Bounds, Cancel, Deadline};
use crate::base::problem::Problem;
use crate::plan::Spec;
use crate::process::Runner;
use crate::proxy::Ledger;

/// What every stage of a run is given.
struct Run {
    spec: Arc<Spec>,
    /// The run's one deadline and its one cancel signal.
    bounds: Bounds,
    /// Has the keepers that serve all of the run's processes.
    runner: Runner,
    shared: Arc<Shared>,
    /// Only a chat has one.
    terminal: Option<Arc<Terminal>>,
    launched: Instant,
    /// The hosts that its sandboxes were asked for.
    ledger: Arc<Ledger>,
    /// Another launch is ready to take over from this one.
    has_fallback: bool,
    /// The run that this one has taken over from.
    predecessor: Option<chain::Predecessor>,
}

impl Run {
    /// Its clock starts now.
    fn new(spec: Spec, shared: Arc<Shared>, terminal: Option<Arc<Terminal>>) -> Self {
        let launched = Instant::now();
        let deadline = spec.timeout().map(|limit| Deadline::after(launched, limit));
        Self {
            bounds: Bounds::new(deadline, shared.cancel.clone()),
            runner: spec.runner.pooled(),
            spec: Arc::new(spec),
            shared,
            terminal,
            launched,
            ledger: Arc::default(),
            has_fallback: false,
            predecessor: None,
        }
    }

    /// For commands that a person runs in a bee's place. It has no time limit, and leaves no record.
    fn unrecorded(
        spec: Spec,
        cancel: Cancel,
        terminal: Option<Arc<Terminal>>,
    ) -> Result<Self, Problem> {
        let (shared, _) = Shared::new(cancel, false)
            .map_err(|error| Problem::system("set the run up", &error))?;
        let mut run = Self::new(spec, shared, terminal);
        run.bounds.deadline = None;
        Ok(run)
    }
}
