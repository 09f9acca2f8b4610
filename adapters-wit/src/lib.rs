//! The SDK for paseka adapters.
//!
//! Implement [`Adapter`] and name the type in [`export!`]. The same code compiles natively, so
//! `cargo test` works on it.
//!
//! ```
//! use paseka_adapter::{Adapter, Agent, Launch, Param, Refusal, Request};
//!
//! struct Mine;
//!
//! impl Adapter for Mine {
//!     fn describe() -> Vec<Agent> {
//!         vec![Agent::new("mine", "0.1.0").binary("mine").params(&[Param::Model])]
//!     }
//!
//!     fn plan(request: &Request) -> Result<Launch, Refusal> {
//!         let mut launch = Launch::new();
//!         launch.arg("run");
//!         launch.opt("--model", request.model.as_deref());
//!         launch.args(&request.extra_args);
//!         launch.stdin_text(request.joined_prompt());
//!         Ok(launch)
//!     }
//! }
//!
//! paseka_adapter::export!(Mine);
//! ```

mod agent;
pub mod allow;
mod cause;
mod formats;
#[doc(hidden)]
pub mod glue;
mod hook;
pub mod json;
mod launch;
mod outcome;
mod output;
mod pair;
mod payload;
mod request;
mod session;
mod step;
mod surrogates;
mod tally;
mod text;
mod text_session;
mod usage;
mod uuid;

#[doc(hidden)]
#[allow(missing_docs, clippy::too_many_arguments)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "adapter",
        pub_export_macro: true,
        export_macro_name: "export_bindings",
        additional_derives: [PartialEq],
    });
}

use bindings::paseka::adapter::types as wire;

pub use agent::{Feature, OptionKind, Param};
pub use cause::{Cause, delay_in};
pub use formats::Formats;
pub use output::Output;
pub use request::Request;
pub use session::{End, Session};
pub use tally::Tally;
pub use text::strip_ansi;
pub use text_session::TextSession;
pub use usage::usd_ticks;
pub use uuid::{uuid_v4, uuid_v7};
pub use wire::{
    Action, Agent, Change, Escape, Exit, Launch, Loopback, McpServer, Message, Mode, Outcome, Pair,
    Payload, Refusal, Resume, ResumeVerdict, Status, Stdin, Step, SystemPrompt, Task, Usage,
};

/// One component: the ids that it serves, how to launch them and how to read their output.
pub trait Adapter {
    /// Lists the ids, with what each supports and the powers that it needs.
    fn describe() -> Vec<Agent>;

    /// Maps a request to a launch. The same request must always give the same answer.
    fn plan(request: &Request) -> Result<Launch, Refusal>;

    /// Makes the reader of one run. By default stdout is the answer and the exit code decides.
    fn session(_request: &Request) -> Box<dyn Session> {
        Box::new(TextSession::default())
    }
}

/// Exports an [`Adapter`] as the component's entry points.
#[macro_export]
macro_rules! export {
    ($adapter:ty) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Exported = $crate::glue::Exported<$adapter>;
    $crate::bindings::export_bindings!(Exported with_types_in $crate::bindings);
        };

        // Natively nothing calls the adapter, and all of it would be reported as dead code.
        #[cfg(not(target_arch = "wasm32"))]
        const _: $crate::glue::Exported<$adapter> = $crate::glue::Exported::NEW;
    };
}

/// Writes to the launcher's log, which `--log-level debug` shows. Takes what `format!` takes.
#[macro_export]
macro_rules! log {
    ($($format:tt)*) => { $crate::glue::log("debug", &::std::format!($($format)*)) };
}
