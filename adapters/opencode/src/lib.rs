//! OpenCode 1 and 2, and the forks deveco and codearts.

mod chat;
mod config;
mod event;
mod launch;
mod model;
mod session;
mod vendor;

use paseka_adapter::{Adapter, Agent, Launch, Refusal, Request, Session};

use crate::chat::Chat;
use crate::session::Run;

struct OpenCode;

impl Adapter for OpenCode {
    fn describe() -> Vec<Agent> {
        vendor::agents()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        if request.chat {
            return Box::new(Chat::new(request));
        }
        launch::FORMATS.session(request, Run::new(request), event::is_event)
    }
}

paseka_adapter::export!(OpenCode);
