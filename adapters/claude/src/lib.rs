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

use paseka_adapter::{Adapter, Agent, Fallback, Launch, Refusal, Request, Session, TextSession};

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
        let stream = Stream::new(request);
        match launch::output_format(request) {
            _ if request.chat => Box::new(stream),
            Some(launch::STREAM_JSON) => Box::new(stream),
            Some(_) => Box::new(TextSession::default()),
            None => Box::new(Fallback::new(stream, event::is_event)),
        }
    }
}

paseka_adapter::export!(Family);
