//! Claude Code, and the agents that print its `stream-json`: CodeBuddy and Qwen Code.

mod answer;
mod background;
mod config;
mod confinement;
mod content;
mod control;
mod digest;
mod event;
mod failure;
mod identity;
mod launch;
mod mcp;
mod meter;
mod prompt;
mod retry;
mod rules;
mod schema;
mod session;
mod show;
mod trouble;
mod vendor;
mod verdict;
mod warnings;

use paseka_adapter::{Adapter, Agent, Launch, Refusal, Request, Session};

use crate::session::StreamSession;
use crate::vendor::Vendor;

struct ClaudeFamily;

impl Adapter for ClaudeFamily {
    fn describe() -> Vec<Agent> {
        Vendor::ALL.map(Vendor::describe).into()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        launch::FORMATS.session(request, StreamSession::new(request), event::is_event)
    }
}

paseka_adapter::export!(ClaudeFamily);
