//! Agents that speak version 1 of the Agent Client Protocol (ACP). One state machine serves them
//! all, and a table says how the vendors differ.

mod api_errors;
mod content;
mod counts;
mod describe;
mod event_emit;
mod greeting;
mod grok;
mod habits;
mod hermes;
mod kimi;
mod launch;
mod mcp;
mod permission;
mod plan_guard;
mod reasonix;
mod resume;
mod retry;
mod sandbox;
mod session;
mod session_state;
mod settings;
mod stop;
mod tools;
mod turn;
mod update;
mod usage;
mod vendor;
mod vendor_table;

use paseka_adapter::{Adapter, Agent, Launch, Refusal, Request, Session, TextSession};

use crate::vendor_table::{VENDORS, vendor_of};

struct Acp;

impl Adapter for Acp {
    fn describe() -> Vec<Agent> {
        VENDORS.iter().map(describe::agent).collect()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(vendor_of(request), request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        let vendor = vendor_of(request);
        if launch::speaks_acp(vendor, request) {
            Box::new(session::Client::new(vendor, request))
        } else {
            Box::new(TextSession::default())
        }
    }
}

paseka_adapter::export!(Acp);
