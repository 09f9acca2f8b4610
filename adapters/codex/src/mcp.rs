//! Replacing codex's MCP servers with the bee's.
//!
//! Codex merges an override into the user's own table, so each of those servers is switched off by
//! name. The names come from a step: the protocol's `config/read` would print the user's secrets
//! into the run's log.

use paseka_adapter::{Launch, McpServer, Refusal, Request, Step, json};
use paseka_jsonrpc::{excerpt, pairs_to_object};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const LIST_STEP: &str = "list-mcp-servers";
const LIST_TIMEOUT_MS: u32 = 30_000;

/// How the table of servers reaches codex.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    /// In the protocol, where it may hold secrets.
    Stdin,
    /// On the command line, which must hold none.
    Argv,
}

/// The value for codex's `mcp_servers` setting.
pub struct ServerTable {
    pub entries: Map<String, Value>,
    /// Which of the bee's servers were left out or renamed.
    warnings: Vec<String>,
}

/// One of the user's own servers, as `codex mcp list --json` prints it.
#[derive(Deserialize)]
struct OwnServer {
    name: String,
    transport: Transport,
}

#[derive(Deserialize)]
struct Transport {
    r#type: String,
}

/// Gives the table, if the bee manages the servers. Adds to the launch the step that lists codex's
/// own servers, and the warnings about the bee's.
pub fn plan(
    request: &Request,
    channel: Channel,
    launch: &mut Launch,
) -> Result<Option<Value>, Refusal> {
    let Some(bee_servers) = &request.mcp_servers else {
        return Ok(None);
    };
    require_own_servers(request, launch)?;

    let table = server_table(request, bee_servers, channel);
    launch.warnings.extend(table.warnings);
    Ok(Some(Value::Object(table.entries)))
}

/// Asks the host to list codex's own servers, or checks the list if the host has done so.
fn require_own_servers(request: &Request, launch: &mut Launch) -> Result<(), Refusal> {
    let Some(listing) = request.step(LIST_STEP) else {
        let step = Step::run(LIST_STEP, &["mcp", "list", "--json"]).timeout_ms(LIST_TIMEOUT_MS);
        launch.before.push(step);
        return Ok(());
    };

    if let Err(error) = listing {
        return Err(cannot_list(&excerpt(error)));
    }
    if own_servers(request).is_none() {
        return Err(cannot_list("the output is not a list"));
    }
    Ok(())
}

fn cannot_list(why: &str) -> Refusal {
    let reason = format!(
        "codex's own MCP servers could not be listed, so they cannot be switched off: {why}"
    );
    Refusal::new(reason, "run `codex mcp list --json` to see what is wrong")
}

/// Switches off each of codex's own servers, and adds the bee's.
pub fn server_table(request: &Request, bee_servers: &[McpServer], channel: Channel) -> ServerTable {
    let mut entries = Map::new();
    for server in own_servers(request).unwrap_or_default() {
        entries.insert(server.name, disabled_entry(&server.transport));
    }

    let mut warnings = Vec::new();
    for server in bee_servers {
        let name = &server.name;
        if let Some(reason) = reason_to_leave_out(server, channel) {
            warnings.push(format!("MCP server `{name}` is left out: {reason}"));
            continue;
        }

        // Under the same name it would inherit the other server's variables and headers.
        let mut unique_name = name.clone();
        while entries.contains_key(&unique_name) {
            unique_name.push_str("_bee");
        }
        if unique_name != *name {
            warnings.push(format!(
                "codex has its own MCP server `{name}`, so the bee's is `{unique_name}`"
            ));
        }
        entries.insert(unique_name, bee_entry(server));
    }

    ServerTable { entries, warnings }
}

fn reason_to_leave_out(server: &McpServer, channel: Channel) -> Option<&'static str> {
    if server.transport == "sse" {
        return Some("codex has no sse transport");
    }
    let has_secrets = !server.env.is_empty() || !server.headers.is_empty();
    if has_secrets && channel == Channel::Argv {
        return Some("in this mode its variables or headers would be on argv");
    }
    None
}

fn own_servers(request: &Request) -> Option<Vec<OwnServer>> {
    let output = request.step(LIST_STEP)?.ok()?;
    if output.starts_with('[') {
        return json::parse(output);
    }

    // A wrapper may print a banner first.
    let list_start = output.find("\n[")?;
    json::parse(&output[list_start..])
}

/// The entry names a dummy transport, because codex rejects one that has none, and a plugin's
/// server has no entry in the user's config to inherit one from.
fn disabled_entry(transport: &Transport) -> Value {
    if transport.r#type == "stdio" {
        json!({"enabled": false, "command": "false"})
    } else {
        json!({"enabled": false, "url": "http://disabled.invalid"})
    }
}

fn bee_entry(server: &McpServer) -> Value {
    match server.command.split_first() {
        Some((command, args)) => json!({
            "command": command,
            "args": args,
            "env": pairs_to_object(&server.env),
        }),
        None => json!({
            "url": server.url,
            "http_headers": pairs_to_object(&server.headers),
        }),
    }
}
