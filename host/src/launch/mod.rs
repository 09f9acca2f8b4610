//! Merges the layers into a plan. Nothing here reads a file or starts a process.

pub mod environment;
pub mod expand;
pub mod layers;
pub mod legacy;
pub mod origin;
mod plan;
pub mod providers;
mod request;
pub mod view;

pub use plan::{Form, LaunchPlan, Resumed, Site, Worktree, command_line};
pub use request::{Request, Target};
