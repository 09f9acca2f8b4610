//! OpenCode 1 and 2, and the forks deveco and codearts.

mod agents;
mod answer;
mod chat;
mod config;
mod error_log;
mod event;
mod extra_args;
mod failure;
mod launch;
mod lost_session;
mod model;
mod permission;
mod providers;
mod rejection;
mod sandbox;
mod server;
mod session;
mod vendor;

use paseka_adapter::{Adapter, Agent, Launch, Refusal, Request, Session};

use crate::chat::ChatSession;
use crate::lost_session::ConfirmationSession;
use crate::session::RunSession;

struct OpenCode;

impl Adapter for OpenCode {
    fn describe() -> Vec<Agent> {
        agents::all()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        if request.chat {
            return Box::new(ChatSession::new(request));
        }
        if lost_session::confirmation_args(request).is_some() {
            return Box::new(ConfirmationSession::default());
        }
        launch::FORMATS.session(request, RunSession::new(request), event::is_event)
    }
}

paseka_adapter::export!(OpenCode);
