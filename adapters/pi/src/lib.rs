//! The pi coding agent, and its fork omp.

mod agents;
mod config;
mod event;
mod extra;
mod launch;
mod mcp;
mod model;
mod omp_settings;
mod plain;
mod providers;
mod rejection;
mod sandbox;
mod session;
mod show;
mod store;
mod vendor;

use paseka_adapter::{Adapter, Agent, Launch, Refusal, Request, Session};

use crate::plain::PlainSession;
use crate::session::JsonSession;

struct Pi;

impl Adapter for Pi {
    fn describe() -> Vec<Agent> {
        agents::all()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        if launch::FORMATS.is_plain(request) {
            return Box::new(PlainSession::new(request));
        }
        launch::FORMATS.session(request, JsonSession::new(request), event::is_first_event)
    }
}

paseka_adapter::export!(Pi);
