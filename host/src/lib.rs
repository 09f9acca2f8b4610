//! Launches coding agents from a colony's YAML, through sandboxed WebAssembly adapters.
//!
//! Open a [`Colony`], resolve a [`Request`] into a [`LaunchPlan`], and start that to get a
//! [`Session`]: a stream of [`Message`]s and exactly one [`Outcome`].
//!
//! ```no_run
//! use paseka::{Colony, Message, Request, Status};
//!
//! let colony = Colony::open(".")?;
//! let session = colony.plan(Request::bee("builder").body("Add a health endpoint"))?.start()?;
//! for message in session.messages() {
//!     if let Message::Text { content, .. } = message {
//!         println!("{content}");
//!     }
//! }
//! assert_eq!(session.wait().status, Status::Completed);
//! # Ok::<(), paseka::Error>(())
//! ```
//!
//! Every call blocks, and none needs an async runtime. From async code, make them on a blocking thread.
//! Each run needs the `paseka` binary as its keeper: see [`Settings::paseka_binary`].

#![warn(missing_docs)]
// Some code serves only a part that a feature can leave out. The default build still finds what is dead.
#![cfg_attr(
    not(all(feature = "console", feature = "nats", feature = "registry")),
    allow(dead_code, unused_imports)
)]

// Each module imports only those above it. A test holds them to that.
mod base;

mod yaml;

mod secret;

mod model;

mod process;

mod sandbox;

mod proxy;

mod git;

mod adapter;

mod config;

mod store;

mod plan;

mod run;

mod branch;

mod api;

mod queue;

mod ops;

#[cfg(feature = "console")]
mod console;

mod cli;

pub use base::problem::{Error, Place, Problem};
#[doc(hidden)]
pub use cli::main;
pub use model::message::Message;
pub use model::outcome::{Cause, Outcome, Reason, SandboxReport, Status};
pub use model::proof::{Attempt, AttemptKind, Gate};
pub use model::usage::Usage;

pub use api::{Colony, LaunchPlan, Messages, Session, Settings};
pub use plan::Request;
