//! The agent's config folder, its settings file and its MCP servers.

use paseka_adapter::{Launch, McpServer, Pair, Payload, Request};
use serde_json::{Map, Value, json};

use crate::vendor::Vendor;

pub const QWEN_SETTINGS: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";
/// Otherwise plan mode lets a classifier on the server decide which commands run.
const STRICT_PLAN: &str = r#"{"useAutoModeDuringPlan":false}"#;

pub fn folder_variable(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Claude => "CLAUDE_CONFIG_DIR",
        Vendor::CodeBuddy => "CODEBUDDY_CONFIG_DIR",
        Vendor::Qwen => "QWEN_HOME",
    }
}

/// An adapter cannot look at the disk, so a path that does not end in `.json` counts as a folder.
pub fn use_config(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };
    let file = if vendor == Vendor::Claude {
        ".claude.json"
    } else {
        "settings.json"
    };
    let folder = path
        .strip_suffix(file)
        .and_then(|folder| folder.strip_suffix('/'));
    match (vendor, folder) {
        _ if !path.ends_with(".json") => launch.set_env(folder_variable(vendor), path),
        (Vendor::Qwen, _) => launch.set_env(QWEN_SETTINGS, path),
        // That is the default. Naming the folder would hide the login and settings in `~/.claude`.
        (Vendor::Claude, Some(folder)) if request.home.as_deref() == Some(folder) => launch,
        (_, Some(folder)) => launch.set_env(folder_variable(vendor), folder),
        (_, None) => launch.warn(format!(
            "{path} is not used: {} takes a config folder, or the {file} in one; \
             name a settings file in the option `settings`",
            vendor.id()
        )),
    };
}

pub fn add_settings(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let strict_plan = (vendor == Vendor::Claude && request.plan).then_some(STRICT_PLAN);
    let file = request.option("settings");
    launch.opt("--settings", file.or(strict_plan));
    if let (Some(file), Some(strict_plan)) = (file, strict_plan) {
        launch.warn(format!(
            "in plan mode claude's classifier may approve commands, unless {file} has {strict_plan}"
        ));
    }
}

pub fn add_mcp_servers(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(servers) = &request.mcp_servers else {
        return;
    };
    let entries: Map<_, _> = servers
        .iter()
        .map(|server| (server.name.clone(), entry(vendor, server)))
        .collect();
    let path = format!("{}/mcp.json", request.private_dir);
    launch
        .file(&path, Payload::json(&json!({"mcpServers": entries})))
        .args(["--mcp-config", &path]);
    match vendor {
        Vendor::Claude => launch.arg("--strict-mcp-config"),
        Vendor::CodeBuddy => {
            launch.warn("codebuddy loads its own MCP servers as well as those of mcp_config")
        }
        // An empty list would allow all, so it takes a name that no server has.
        Vendor::Qwen if servers.is_empty() => {
            launch.args(["--allowed-mcp-server-names", "paseka-none"])
        }
        Vendor::Qwen => launch.args(
            servers
                .iter()
                .map(|server| format!("--allowed-mcp-server-names={}", server.name)),
        ),
    };
}

fn entry(vendor: Vendor, server: &McpServer) -> Value {
    let (url, headers) = (&server.url, object(&server.headers));
    match (
        server.command.split_first(),
        vendor,
        server.transport.as_str(),
    ) {
        (Some((command, args)), ..) => {
            json!({"command": command, "args": args, "env": object(&server.env)})
        }
        (None, Vendor::Qwen, "http") => json!({"httpUrl": url, "headers": headers}),
        (None, Vendor::Qwen, _) => json!({"url": url, "headers": headers}),
        (None, _, transport) => json!({"type": transport, "url": url, "headers": headers}),
    }
}

fn object(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}
