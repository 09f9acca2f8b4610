//! The MCP servers that the agent is given.

use paseka_adapter::{Launch, McpServer, Pair, Payload, Request};
use serde_json::{Map, Value, json};

use crate::vendor::Vendor;

pub fn add_servers(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(servers) = &request.mcp_servers else {
        return;
    };

    let mut entries = Map::new();
    for server in servers {
        entries.insert(server.name.clone(), server_entry(vendor, server));
    }
    let config = json!({"mcpServers": entries});

    let path = format!("{}/mcp.json", request.private_dir);
    launch.file(&path, Payload::json(&config));
    launch.args(["--mcp-config", &path]);
    exclude_other_servers(vendor, servers, launch);
}

/// Keeps the agent from loading the servers of its own config, where it has a flag for that.
fn exclude_other_servers(vendor: Vendor, servers: &[McpServer], launch: &mut Launch) {
    match vendor {
        Vendor::Claude => {
            launch.arg("--strict-mcp-config");
        }
        Vendor::CodeBuddy => {
            launch.warn("codebuddy loads its own MCP servers as well as those of mcp_config");
        }
        Vendor::Qwen => {
            // An empty list would allow every server, so it gets a name that no server has.
            if servers.is_empty() {
                launch.args(["--allowed-mcp-server-names", "paseka-none"]);
            }
            for server in servers {
                launch.arg(format!("--allowed-mcp-server-names={}", server.name));
            }
        }
    }
}

fn server_entry(vendor: Vendor, server: &McpServer) -> Value {
    if let Some((command, args)) = server.command.split_first() {
        return json!({"command": command, "args": args, "env": json_object(&server.env)});
    }

    let url = &server.url;
    let headers = json_object(&server.headers);
    match vendor {
        Vendor::Claude | Vendor::CodeBuddy => {
            json!({"type": server.transport, "url": url, "headers": headers})
        }
        Vendor::Qwen if server.transport == "http" => json!({"httpUrl": url, "headers": headers}),
        Vendor::Qwen => json!({"url": url, "headers": headers}),
    }
}

fn json_object(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}
