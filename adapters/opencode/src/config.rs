//! What goes through the agent's configuration, for want of a flag.

use paseka_adapter::{Launch, McpServer, Pair, Request};
use serde_json::{Map, Value, json};

use crate::vendor::Vendor;

pub const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";
pub const FILE: &str = "OPENCODE_CONFIG";

pub fn add(request: &Request, launch: &mut Launch) {
    let mut config = Map::new();
    match Vendor::of(request) {
        Vendor::V1 => {
            if let Some(path) = &request.config_file {
                launch.set_env(FILE, path);
            }
            if let Some(path) = request.system_file().filter(|_| request.command.is_none()) {
                config.insert("instructions".into(), json!([path]));
            }
            if request.plan {
                config.insert("agent".into(), json!({"plan": read_only_agent()}));
            }
            add_servers(request, &mut config, launch);
        }
        Vendor::Codearts => add_servers(request, &mut config, launch),
        // The host warns for the other ids, which do not declare these.
        Vendor::V2 if request.adapter == "opencode" => {
            if request.config_file.is_some() {
                launch.warn("the config file is not applied: opencode 2 cannot be given one");
            }
            if request.mcp_servers.is_some() {
                launch.warn(
                    "`mcp_config` is not applied: opencode 2 reads servers only from its own files",
                );
            }
        }
        Vendor::V2 | Vendor::Deveco => {}
    }
    if !config.is_empty() {
        launch.merge_env_json(CONTENT, &config);
    }
}

/// The stock plan agent keeps its shell, can hand work to a writing sub-agent, and yields to a user's
/// global `allow`. If it is disabled, opencode falls back to the writing agent.
fn read_only_agent() -> Value {
    // The last matching rule wins, and a key that the user's config has too keeps its place there.
    // So each name is denied again as a pattern, which lands last. MCP tools are named `server_tool`.
    let denied = ["bash", "edit", "task", "bash*", "edit*", "task*", "*_*"];
    let permission: Value = denied.into_iter().map(|tool| (tool, "deny")).collect();
    json!({"disable": false, "mode": "primary", "permission": permission})
}

fn add_servers(request: &Request, config: &mut Map<String, Value>, launch: &mut Launch) {
    match request.mcp_servers.as_deref() {
        None => {}
        Some([]) => {
            launch.warn(
                "`mcp_config` is empty, but the servers in the agent's own config cannot be turned off",
            );
        }
        Some(_) if request.plan => {
            launch.warn("the MCP servers are left out under `plan`, as their tools could write");
        }
        Some(servers) => {
            config.insert(
                "mcp".into(),
                servers
                    .iter()
                    .map(|server| (&server.name, entry(server)))
                    .collect(),
            );
        }
    }
}

fn entry(server: &McpServer) -> Value {
    let object = |pairs: &[Pair]| {
        pairs
            .iter()
            .map(|pair| (&pair.key, pair.value.as_str()))
            .collect::<Value>()
    };
    match server.transport.as_str() {
        "stdio" => {
            json!({"type": "local", "command": server.command, "environment": object(&server.env)})
        }
        _ => json!({"type": "remote", "url": server.url, "headers": object(&server.headers)}),
    }
}
