//! The settings that have no flag, and so go through the agent's configuration.

use paseka_adapter::{Launch, McpServer, Pair, Request};
use serde_json::{Map, Value, json};

use crate::permission;
use crate::vendor::Vendor;

pub const CONTENT_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
pub const FILE_VARIABLE: &str = "OPENCODE_CONFIG";

type Config = Map<String, Value>;

pub fn apply(request: &Request, launch: &mut Launch) {
    let mut config = Config::new();
    match Vendor::of(request) {
        Vendor::V1 => configure_version_1(request, &mut config, launch),
        Vendor::Codearts => add_mcp_servers(request, &mut config, launch),
        // The other ids declare neither a config file nor MCP servers, so the host warns for them.
        Vendor::V2 if request.adapter == "opencode" => warn_of_unapplied_settings(request, launch),
        Vendor::V2 | Vendor::Deveco => {}
    }

    let rules = permission::rules(request, launch);
    if !rules.is_empty() {
        config.insert("permission".into(), rules.into());
    }

    if !config.is_empty() {
        launch.merge_env_json(CONTENT_VARIABLE, &config);
    }
}

fn configure_version_1(request: &Request, config: &mut Config, launch: &mut Launch) {
    if let Some(path) = &request.config_file {
        launch.set_env(FILE_VARIABLE, path);
    }
    if request.command.is_none()
        && let Some(path) = request.system_file()
    {
        config.insert("instructions".into(), json!([path]));
    }
    if request.plan {
        config.insert("agent".into(), json!({"plan": read_only_agent()}));
    }
    add_mcp_servers(request, config, launch);
}

fn warn_of_unapplied_settings(request: &Request, launch: &mut Launch) {
    if request.config_file.is_some() {
        launch.warn("the config file is not applied: opencode 2 cannot be given one");
    }
    if request.mcp_servers.is_some() {
        launch
            .warn("`mcp_config` is not applied: opencode 2 reads servers only from its own files");
    }
}

/// The stock plan agent keeps its shell, can hand work to a writing sub-agent, and yields to a
/// user's global `allow`. If it is disabled, opencode falls back to the writing agent.
fn read_only_agent() -> Value {
    // The last matching rule wins, and a key that is also in the user's config keeps the place that
    // it has there. So each name is denied again as a pattern, which lands last. The pattern `*_*`
    // covers MCP tools, which are named `server_tool`.
    let denied = ["bash", "edit", "task", "bash*", "edit*", "task*", "*_*"];
    let permission: Value = denied.into_iter().map(|tool| (tool, "deny")).collect();
    json!({"disable": false, "mode": "primary", "permission": permission})
}

fn add_mcp_servers(request: &Request, config: &mut Config, launch: &mut Launch) {
    let Some(servers) = &request.mcp_servers else {
        return;
    };
    if servers.is_empty() {
        launch.warn(
            "`mcp_config` is empty, but the servers in the agent's own config cannot be turned off",
        );
        return;
    }
    if request.plan {
        launch.warn("the MCP servers are left out under `plan`, as their tools could write");
        return;
    }

    let entries: Value = servers
        .iter()
        .map(|server| (&server.name, mcp_entry(server)))
        .collect();
    config.insert("mcp".into(), entries);
}

fn mcp_entry(server: &McpServer) -> Value {
    if server.transport == "stdio" {
        json!({"type": "local", "command": server.command, "environment": to_object(&server.env)})
    } else {
        json!({"type": "remote", "url": server.url, "headers": to_object(&server.headers)})
    }
}

fn to_object(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| (&pair.key, pair.value.as_str()))
        .collect()
}
