//! The params of the commands that open a session, and the ids that all commands need.

use paseka_adapter::{McpServer, Output, Request, uuid_v7};
use paseka_jsonrpc::{client_info, pairs_to_object};
use serde_json::{Map, Value, json};

/// Muse takes MCP servers from a client only after it has granted this capability.
const MCP_CAPABILITY: &str = "sessionMcp";

/// Makes UUIDv7s. Muse refuses any other version, and an id that it has seen in any session.
#[derive(Default)]
pub struct CommandIds {
    now_ms: u64,
    random: u128,
}

impl CommandIds {
    pub fn new(request: &Request) -> Self {
        Self {
            now_ms: request.now_ms,
            random: request.seed,
        }
    }

    pub fn next(&mut self) -> String {
        self.random = self.random.wrapping_add(1);
        uuid_v7(self.now_ms, self.random)
    }
}

/// With `onRequest`, a command runs in muse's sandbox unasked, and leaving it needs an approval.
pub fn approval_mode(request: &Request) -> &'static str {
    if request.plan {
        "promptUnmatched"
    } else if request.yolo {
        "allowAll"
    } else {
        "onRequest"
    }
}

pub fn initialize_params(request: &Request) -> Value {
    let mut params = json!({"clientInfo": client_info()});
    if !mcp_servers(request).is_empty() {
        params["capabilities"] = json!({"requestedCapabilities": [MCP_CAPABILITY]});
    }
    params
}

pub fn start_session_params(request: &Request, config: Option<Value>) -> Value {
    json!({
        "workspaceRoot": request.workspace,
        "approvalMode": approval_mode(request),
        "modelId": request.model,
        "config": config,
    })
}

pub fn resume_session_params(session_id: &str, config: Option<Value>) -> Value {
    json!({"sessionId": session_id, "excludeItems": true, "config": config})
}

/// The `config` of a new or resumed session, if it has an MCP server that this muse takes.
pub fn session_config(
    request: &Request,
    initialize_reply: &Value,
    out: &mut Output,
) -> Option<Value> {
    let takes_mcp = grants_mcp(initialize_reply);

    let mut servers = Map::new();
    for server in mcp_servers(request) {
        let name = &server.name;
        if !takes_mcp {
            out.warn(format!(
                "MCP server `{name}` is left out: this muse takes none from a client"
            ));
        } else if server.transport == "sse" {
            out.warn(format!(
                "MCP server `{name}` is left out: muse has no sse transport"
            ));
        } else {
            servers.insert(name.clone(), mcp_entry(server));
        }
    }

    if servers.is_empty() {
        return None;
    }
    Some(json!({"mcpServers": servers}))
}

fn grants_mcp(initialize_reply: &Value) -> bool {
    let Some(granted) = initialize_reply["grantedCapabilities"].as_array() else {
        return false;
    };
    granted.contains(&json!(MCP_CAPABILITY))
}

fn mcp_servers(request: &Request) -> &[McpServer] {
    request.mcp_servers.as_deref().unwrap_or_default()
}

fn mcp_entry(server: &McpServer) -> Value {
    match server.command.split_first() {
        Some((command, args)) => json!({
            "transport": "stdio",
            "command": command,
            "args": args,
            "env": pairs_to_object(&server.env),
        }),
        None => json!({
            "transport": "streamableHttp",
            "url": server.url,
            "headers": pairs_to_object(&server.headers),
        }),
    }
}
