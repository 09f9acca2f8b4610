//! The warnings that a run's output can give rise to.

use paseka_adapter::{Output, Request};

use crate::vendor::Vendor;

/// Words the warnings of one run.
pub struct Warnings {
    agent: &'static str,
    denial_reason: &'static str,
}

impl Warnings {
    pub fn new(vendor: Vendor, request: &Request) -> Self {
        let denial_reason = if request.plan {
            "the run is in plan mode"
        } else {
            "nobody was there to approve it"
        };
        Self {
            agent: vendor.id(),
            denial_reason,
        }
    }

    pub fn permission_denied(&self, tool: &str, out: &mut Output) {
        let agent = self.agent;
        let reason = self.denial_reason;
        out.warn(format!(
            "{agent} was denied permission to use {tool}: {reason}"
        ));
    }

    pub fn output_limit_reached(&self, out: &mut Output) {
        let agent = self.agent;
        out.warn(format!(
            "{agent} reached the output limit, so its answer may be incomplete"
        ));
    }

    pub fn mcp_server_failed(&self, server: &str, out: &mut Output) {
        let agent = self.agent;
        out.warn(format!("{agent} could not start the MCP server {server}"));
    }

    pub fn session_replaced(&self, out: &mut Output) {
        let agent = self.agent;
        out.warn(format!(
            "{agent} reports another session than the one to resume"
        ));
    }
}
