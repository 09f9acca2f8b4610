//! Replacing codex's MCP servers with the bee's.
//!
//! Codex merges an override into the user's own table, so each of those servers is switched off by
//! name. The names come from a step: the protocol's `config/read` would print the user's secrets
//! into the run's log.

use paseka_adapter::{Launch, McpServer, Refusal, Request, Step, json};
use paseka_jsonrpc::{excerpt, object};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const LIST: &str = "list-mcp-servers";

#[derive(Deserialize)]
struct OwnServer {
    name: String,
    transport: Transport,
}

#[derive(Deserialize)]
struct Transport {
    r#type: String,
}

/// Asks for the step, says what is left out, and gives the table. `private` is whether the table
/// travels on stdin, where it may hold secrets.
pub fn plan(
    request: &Request,
    private: bool,
    launch: &mut Launch,
) -> Result<Option<Value>, Refusal> {
    if request.mcp_servers.is_none() {
        return Ok(None);
    }
    let refusal = |why: &str| {
        Refusal::new(
            format!(
                "codex's own MCP servers could not be listed, so they cannot be switched off: {why}"
            ),
            "run `codex mcp list --json` to see what is wrong",
        )
    };
    match request.step(LIST) {
        None => launch
            .before
            .push(Step::run(LIST, &["mcp", "list", "--json"]).timeout_ms(30_000)),
        Some(Err(why)) => return Err(refusal(&excerpt(why))),
        Some(Ok(_)) if own_servers(request).is_none() => {
            return Err(refusal("the output is not a list"));
        }
        Some(Ok(_)) => {}
    }
    Ok(table(request, private, &mut launch.warnings))
}

/// The value for codex's `mcp_servers` setting, if the bee manages the servers.
pub fn table(request: &Request, private: bool, warnings: &mut Vec<String>) -> Option<Value> {
    let servers = request
        .mcp_servers
        .as_ref()
        .filter(|_| request.command.is_none())?;
    let mut table: Map<_, _> = own_servers(request)
        .into_iter()
        .flatten()
        .map(switched_off)
        .collect();
    for server in servers {
        let mut name = server.name.clone();
        if server.transport == "sse" {
            warnings.push(format!(
                "MCP server `{name}` is left out: codex has no sse transport"
            ));
        } else if !(private || server.env.is_empty() && server.headers.is_empty()) {
            warnings.push(format!(
                "MCP server `{name}` is left out: in this mode its variables or headers would be on argv"
            ));
        } else {
            // Under the same name it would inherit the other server's variables and headers.
            while table.contains_key(&name) {
                name.push_str("_bee");
            }
            if name != server.name {
                warnings.push(format!(
                    "codex has its own MCP server `{}`, so the bee's is `{name}`",
                    server.name
                ));
            }
            table.insert(name, entry(server));
        }
    }
    Some(table.into())
}

fn own_servers(request: &Request) -> Option<Vec<OwnServer>> {
    let output = request.step(LIST)?.ok()?;
    // A wrapper may print a banner first.
    let list = if output.starts_with('[') {
        output
    } else {
        output.get(output.find("\n[")?..)?
    };
    json::parse(list)
}

/// A plugin's server has no table to merge with, and a table without a transport is an error.
fn switched_off(server: OwnServer) -> (String, Value) {
    let entry = match server.transport.r#type.as_str() {
        "stdio" => json!({"enabled": false, "command": "false"}),
        _ => json!({"enabled": false, "url": "http://disabled.invalid"}),
    };
    (server.name, entry)
}

fn entry(server: &McpServer) -> Value {
    match server.command.split_first() {
        Some((command, args)) => {
            json!({"command": command, "args": args, "env": object(&server.env)})
        }
        None => json!({"url": server.url, "http_headers": object(&server.headers)}),
    }
}
