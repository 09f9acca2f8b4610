//! The pipeline from a plan to its one outcome.
//!
//! ```text
//! Spec → Prepared → Invocation → AttemptReport → Verified → Outcome
//!                       ↑                            │
//!                       └───────── next_step ────────┘
//! ```
//!
//! [`pipeline`] has that loop, and each stage has a file. A run is one thread, which polls the
//! agent's pipes, its keeper and its timers.

mod attempt;
mod conclude;
mod config_watch;
pub mod confined_events;
mod contract;
pub mod control;
mod decide;
mod files;
mod handle;
pub mod hook;
mod http_step;
mod lines;
mod patch;
mod pipeline;
mod pipes;
mod post_exec;
mod prepare;
mod record;
mod recorder;
mod refusals;
mod relay;
mod report;
mod requests;
mod scrub;
mod settle;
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

use self::shared::Shared;
use self::terminal::Terminal;
use crate::base::bounds::Bounds;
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
}
