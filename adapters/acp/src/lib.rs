//! Agents that speak version 1 of the Agent Client Protocol: one state machine, and a row per vendor.

mod failure;
mod greeting;
mod habits;
mod kimi;
mod launch;
mod permission;
mod session;
mod settings;
mod tools;
mod turn;
mod update;
mod usage;
mod vendor;

use paseka_adapter::{Adapter, Agent, Launch, Refusal, Request, Session, TextSession};
use vendor::{VENDORS, Vendor};

struct Acp;

impl Adapter for Acp {
    fn describe() -> Vec<Agent> {
        VENDORS.iter().map(launch::describe).collect()
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(Vendor::of(request), request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        let vendor = Vendor::of(request);
        if launch::speaks_acp(vendor, request) {
            Box::new(session::Client::new(vendor, request))
        } else {
            Box::new(TextSession::default())
        }
    }
}

paseka_adapter::export!(Acp);
