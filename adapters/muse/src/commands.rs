//! The params of the commands that open a session, and the ids that all commands need.

use paseka_adapter::{McpServer, Output, Request, uuid_v7};
use paseka_jsonrpc::object;
use serde_json::{Map, Value, json};

pub const MCP_CAPABILITY: &str = "sessionMcp";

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
    match request {
        Request { plan: true, .. } => "promptUnmatched",
        Request { yolo: true, .. } => "allowAll",
        _ => "onRequest",
    }
}

/// The method that opens the session, and its params.
pub fn open(request: &Request, takes_mcp: bool, out: &mut Output) -> (&'static str, Value) {
    let mut servers = Map::new();
    for server in request.mcp_servers.iter().flatten() {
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
    let config = (!servers.is_empty()).then(|| json!({"mcpServers": servers}));
    match request.resume_id() {
        Some(id) => (
            "session/resume",
            json!({"sessionId": id, "excludeItems": true, "config": config}),
        ),
        None => (
            "session/start",
            json!({
                "workspaceRoot": request.workspace,
                "approvalMode": approval_mode(request),
                "modelId": request.model,
                "config": config,
            }),
        ),
    }
}

fn mcp_entry(server: &McpServer) -> Value {
    match server.command.split_first() {
        Some((command, args)) => {
            json!({"transport": "stdio", "command": command, "args": args, "env": object(&server.env)})
        }
        None => {
            json!({"transport": "streamableHttp", "url": server.url, "headers": object(&server.headers)})
        }
    }
}
