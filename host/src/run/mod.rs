//! The run engine: it starts a plan, supervises it to its one outcome, and leaves nothing behind.
//!
//! Each session has one thread, which polls the agent's pipes, its keeper and its timers.

mod attempt;
mod closing;
mod config_watch;
pub mod control;
mod files;
mod lines;
mod patch;
mod pipes;
mod recorder;
mod retry;
mod session;
mod shared;
mod start;
mod steps;
mod supervisor;
pub mod terminal;
mod watchdog;
pub mod worktree;

pub use session::{Messages, Session};
