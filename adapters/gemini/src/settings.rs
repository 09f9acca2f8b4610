//! What gemini takes only from a settings file: MCP servers, the turn limit and the kind of login.
//!
//! Gemini skips a system settings file that root does not own, so these go into the workspace.

use paseka_adapter::{Launch, McpServer, Pair, Request};
use serde_json::{Map, Value, json};

use crate::sandbox;

pub const FILE: &str = ".gemini/settings.json";

/// Names the folder that holds `.gemini`.
pub const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";

/// The prefix of the variables that keep secrets out of the file.
pub const SECRET_VARIABLE_PREFIX: &str = "GEMINI_MCP_VALUE_";

/// Points gemini at the settings that the user chose.
pub fn apply_config_file(request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };
    let Some(home) = home_of(path) else {
        launch.warn(format!(
            "{path} is not used: gemini reads settings only from a path that ends in {FILE}"
        ));
        return;
    };
    launch.set_env(HOME_VARIABLE, home);
}

/// The home folder from which gemini would read `path`, if there is one.
fn home_of(path: &str) -> Option<&str> {
    if let Some(home) = path.strip_suffix("/.gemini/settings.json") {
        return Some(home);
    }
    if let Some(home) = path.strip_suffix("/.gemini") {
        return Some(home);
    }
    // An adapter cannot look at the disk, so any path that does not end in `.json` is a folder.
    if path.ends_with(".json") {
        return None;
    }
    Some(path)
}

/// Returns the content of the workspace's settings file, which may be empty. The flags and the
/// variables that go with the content are added to `launch`.
pub fn build(request: &Request, launch: &mut Launch) -> Map<String, Value> {
    let mut settings = Map::new();

    if let Some(turns) = max_turns(request)
        && turns > 0
    {
        settings.insert("model".into(), json!({"maxSessionTurns": turns}));
    }

    if sandbox::needs_auth_setting(request) {
        let security = json!({"auth": {"selectedType": "gemini-api-key"}});
        settings.insert("security".into(), security);
    }

    if let Some(servers) = &request.mcp_servers {
        allow_only(servers, launch);
        if !servers.is_empty() {
            settings.insert("mcpServers".into(), mcp_entries(servers, launch));
        }
    }
    settings
}

fn max_turns(request: &Request) -> Option<u64> {
    request.option("max_turns")?.parse().ok()
}

fn allow_only(servers: &[McpServer], launch: &mut Launch) {
    if servers.is_empty() {
        // An empty list would allow every server, so the list gets a name that no server has.
        launch.arg("--allowed-mcp-server-names=paseka-none");
    }
    for server in servers {
        launch.arg(format!("--allowed-mcp-server-names={}", server.name));
    }
}

fn mcp_entries(servers: &[McpServer], launch: &mut Launch) -> Value {
    let mut entries = Map::new();
    for server in servers {
        let entry = mcp_entry(server, launch);
        entries.insert(server.name.clone(), entry);
    }
    Value::Object(entries)
}

fn mcp_entry(server: &McpServer, launch: &mut Launch) -> Value {
    if let Some((command, args)) = server.command.split_first() {
        let env = export_secrets(&server.env, launch);
        json!({"command": command, "args": args, "env": env})
    } else {
        let headers = export_secrets(&server.headers, launch);
        json!({"type": server.transport, "url": server.url, "headers": headers})
    }
}

/// Puts each value in a variable of its own, and returns an object that has `${VARIABLE}` in place
/// of each value.
fn export_secrets(secrets: &[Pair], launch: &mut Launch) -> Value {
    let mut references = Map::new();
    for secret in secrets {
        // The number of variables so far makes the name unique.
        let variable = format!("{SECRET_VARIABLE_PREFIX}{}", launch.env.len());
        launch.set_env(&variable, &secret.value);

        let reference = format!("${{{variable}}}");
        references.insert(secret.key.clone(), Value::String(reference));
    }
    Value::Object(references)
}
