//! The MCP servers that the agent is given.

use paseka_adapter::{Launch, McpServer, Pair, Payload, Request};
use serde_json::{Map, Value, json};

pub fn add_servers(request: &Request, launch: &mut Launch) {
    // The built-in servers act on the user's GitHub account, beyond a sandbox's reach.
    let drops_built_in = request.confined || request.mcp_servers.is_some();
    launch.flag("--disable-builtin-mcps", drops_built_in);

    let Some(servers) = &request.mcp_servers else {
        return;
    };

    let mut entries = Map::new();
    for server in servers {
        entries.insert(server.name.clone(), server_entry(server));
    }
    let config = json!({"mcpServers": entries});

    let path = format!("{}/mcp.json", request.private_dir);
    launch.file(&path, Payload::json(&config));
    launch.args(["--additional-mcp-config", &format!("@{path}")]);
    launch.warn("copilot loads the MCP servers in its own config as well as those of mcp_config");
}

fn server_entry(server: &McpServer) -> Value {
    match server.command.split_first() {
        Some((command, args)) => json!({
            "type": "local",
            "command": command,
            "args": args,
            "env": json_object(&server.env),
            "tools": ["*"],
        }),
        None => json!({
            "type": server.transport,
            "url": server.url,
            "headers": json_object(&server.headers),
            "tools": ["*"],
        }),
    }
}

fn json_object(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}
