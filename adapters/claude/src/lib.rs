//! Claude Code, and the agents that print its `stream-json`: CodeBuddy and Qwen Code.

mod background;
mod config;
mod control;
mod event;
mod launch;
mod meter;
mod prompt;
mod session;
mod vendor;
mod verdict;

use paseka_adapter::{Adapter, Agent, Launch, Refusal, Request, Session};

use crate::session::Stream;
use crate::vendor::Vendor;

struct Family;

impl Adapter for Family {
    fn describe() -> Vec<Agent> {
        Vendor::ALL.map(Vendor::describe).into()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        launch::FORMATS.session(request, Stream::new(request), event::is_event)
    }
}

paseka_adapter::export!(Family);
