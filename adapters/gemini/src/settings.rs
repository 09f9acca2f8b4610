//! What gemini takes only from a settings file: MCP servers and the turn limit.
//!
//! It skips a system settings file that root does not own, so these go into the workspace.

use paseka_adapter::{Launch, McpServer, Pair, Payload, Request};
use serde_json::{Map, Value, json};

pub const FILE: &str = ".gemini/settings.json";
/// The folder that holds `.gemini`.
pub const HOME: &str = "GEMINI_CLI_HOME";
/// The prefix of the variables that keep secrets out of the file.
pub const MCP_VALUE: &str = "GEMINI_MCP_VALUE_";

/// An adapter cannot look at the disk, so a path that does not end in `.json` counts as a folder.
pub fn use_config(request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };
    match path
        .strip_suffix("/.gemini/settings.json")
        .or_else(|| path.strip_suffix("/.gemini"))
    {
        Some(home) => launch.set_env(HOME, home),
        None if !path.ends_with(".json") => launch.set_env(HOME, path),
        None => launch.warn(format!(
            "{path} is not used: gemini reads settings only from a path that ends in {FILE}"
        )),
    };
}

/// Has the file written if there is anything to put in it, and says whether there is.
pub fn write(request: &Request, launch: &mut Launch) -> bool {
    let mut settings = Map::new();
    if let Some(turns) = request
        .option("max_turns")
        .and_then(|turns| turns.parse::<u64>().ok())
        .filter(|&n| n > 0)
    {
        settings.insert("model".into(), json!({"maxSessionTurns": turns}));
    }
    match request.mcp_servers.as_deref() {
        None => {}
        // An empty list would allow all, so it takes a name that no server has.
        Some([]) => _ = launch.arg("--allowed-mcp-server-names=paseka-none"),
        Some(servers) => {
            launch.args(
                servers
                    .iter()
                    .map(|server| format!("--allowed-mcp-server-names={}", server.name)),
            );
            let entries = servers
                .iter()
                .map(|server| (server.name.as_str(), entry(server, launch)));
            settings.insert("mcpServers".into(), entries.collect());
        }
    }
    if !settings.is_empty() {
        launch.file(
            format!("{}/{FILE}", request.workspace),
            Payload::json(&settings),
        );
    }
    !settings.is_empty()
}

fn entry(server: &McpServer, launch: &mut Launch) -> Value {
    match server.command.split_first() {
        Some((command, args)) => {
            json!({"command": command, "args": args, "env": by_variable(&server.env, launch)})
        }
        None => {
            json!({"type": server.transport, "url": server.url, "headers": by_variable(&server.headers, launch)})
        }
    }
}

fn by_variable(secrets: &[Pair], launch: &mut Launch) -> Value {
    let refer = |secret: &Pair| {
        let name = format!("{MCP_VALUE}{}", launch.env.len());
        launch.set_env(&name, &secret.value);
        (secret.key.clone(), format!("${{{name}}}"))
    };
    secrets.iter().map(refer).collect()
}
