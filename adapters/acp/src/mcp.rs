//! The bee's MCP servers, as ACP spells them.

use paseka_adapter::{McpServer, Output, Pair, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::vendor::{Quirk, Vendor};

/// The remote transports that the agent advertises. Every agent has stdio.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct McpCapabilities {
    http: bool,
    sse: bool,
}

impl McpCapabilities {
    fn advertises(&self, transport: &str) -> bool {
        if transport == "sse" {
            self.sse
        } else {
            self.http
        }
    }
}

/// The list for `mcpServers`. A server of a transport that the agent lacks is left out, because it
/// can fail the whole session.
pub fn server_entries(
    vendor: &Vendor,
    request: &Request,
    capabilities: &McpCapabilities,
    out: &mut Output,
) -> Vec<Value> {
    if vendor.has(Quirk::IgnoresMcp) {
        return Vec::new();
    }
    let servers = request.mcp_servers.as_deref().unwrap_or_default();

    let mut entries = Vec::new();
    for server in servers {
        let McpServer {
            name, transport, ..
        } = server;

        if let Some((command, args)) = server.command.split_first() {
            entries.push(json!({
                "name": name,
                "command": command,
                "args": args,
                "env": name_value_list(&server.env),
            }));
        } else if capabilities.advertises(transport) || vendor.has(Quirk::UnadvertisedMcp) {
            entries.push(json!({
                "type": transport,
                "name": name,
                "url": server.url,
                "headers": name_value_list(&server.headers),
            }));
        } else {
            out.warn(format!(
                "MCP server `{name}` is left out: the agent has no {transport} transport"
            ));
        }
    }
    entries
}

fn name_value_list(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| json!({"name": pair.key, "value": pair.value}))
        .collect()
}
