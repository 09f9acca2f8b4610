//! Black-box tests of the binary and the library, with the real components.
//!
//! `real::` needs outside programs: run it with `cargo xtask real`. `reference::` needs a copy of the
//! Go implementation's colony, in the folder that `PASEKA_REFERENCE_COLONIES` names.

#![allow(clippy::disallowed_methods)]

mod support;

mod adapters;
mod answers;
mod artifacts;
mod background_tools;
mod bad_input;
mod budgets;
mod chat;
mod checks;
mod command_line;
mod compatibility;
mod confinement;
mod console;
mod cursor;
mod daily_use;
mod doctor;
mod environment;
mod events;
mod executables;
mod export;
mod extra_args;
mod fallback;
mod files;
mod git_hooks;
mod growth;
mod hostile_files;
mod hostile_git;
mod keeper;
mod kills;
mod launch;
mod layers;
mod library;
mod limits;
mod mcp;
mod outcomes;
mod pinning;
mod queue;
mod real;
mod reference;
mod report;
mod resources;
mod sandbox;
mod secret_rule;
mod sessions;
mod set_up;
mod skills;
mod source;
mod streams;
mod supervision;
mod time_limits;
mod traces;
mod trust;
mod waiting;
mod worktrees;
