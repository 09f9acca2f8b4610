//! OpenCode 1 and 2, and the forks deveco and codearts.

mod chat;
mod config;
mod event;
mod launch;
mod model;
mod session;
mod vendor;

use paseka_adapter::{Adapter, Agent, Fallback, Launch, Refusal, Request, Session, TextSession};

use crate::chat::Chat;
use crate::session::Run;

/// What the agent will print.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    Text,
    /// A bee's own command that names no format.
    Either,
}

impl Format {
    fn of(request: &Request) -> Self {
        match (&request.command, request.command_flag("--format")) {
            _ if request.chat => Self::Text,
            (None, _) if request.raw => Self::Text,
            (None, _) | (_, Some("json")) => Self::Json,
            (_, Some(_)) => Self::Text,
            (_, None) => Self::Either,
        }
    }
}

struct OpenCode;

impl Adapter for OpenCode {
    fn describe() -> Vec<Agent> {
        vendor::agents()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        match Format::of(request) {
            Format::Json => Box::new(Run::new(request)),
            Format::Either => Box::new(Fallback::new(Run::new(request), event::is_event)),
            Format::Text if request.chat => Box::new(Chat::new(request)),
            Format::Text => Box::new(TextSession::default()),
        }
    }
}

paseka_adapter::export!(OpenCode);
