//! MCP servers.
//!
//! pi has no flag for a list of servers, but an extension can start pi's MCP support with one.

use std::collections::BTreeMap;

use paseka_adapter::{Launch, McpServer, Pair, Payload, Refusal, Request};
use serde::Serialize;

const EXTENSION_SOURCE: &str = include_str!("mcp.mjs");

#[derive(Serialize)]
struct ServerEntry<'a> {
    name: &'a str,
    config: ServerConfig<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ServerConfig<'a> {
    Stdio {
        command: &'a str,
        args: &'a [String],
        env: BTreeMap<&'a str, &'a str>,
    },
    Http {
        url: &'a str,
        headers: BTreeMap<&'a str, &'a str>,
    },
}

pub fn add_servers(request: &Request, launch: &mut Launch) -> Result<(), Refusal> {
    if request.plan || request.mcp_servers.is_some() {
        launch.arg("--no-mcp");
    }

    let servers = request.mcp_servers.as_deref().unwrap_or_default();
    if servers.is_empty() {
        return Ok(());
    }
    if request.plan {
        launch.warn("the MCP servers are left out under `plan`, as their tools could write");
        return Ok(());
    }

    let mut entries = Vec::new();
    for server in servers {
        entries.push(ServerEntry {
            name: &server.name,
            config: server_config(server)?,
        });
    }

    // The secrets have a file of their own, because pi may cache an extension's compiled source.
    let servers_path = format!("{}/pi-mcp.json", request.private_dir);
    launch.file(servers_path, Payload::json(&entries));

    let extension_path = format!("{}/pi-mcp.mjs", request.private_dir);
    launch.file(&extension_path, Payload::plain(EXTENSION_SOURCE));
    launch.args(["--extension", &extension_path]);
    Ok(())
}

fn server_config(server: &McpServer) -> Result<ServerConfig<'_>, Refusal> {
    let name = &server.name;
    match (server.transport.as_str(), server.command.split_first()) {
        ("stdio", Some((command, args))) => Ok(ServerConfig::Stdio {
            command,
            args,
            env: to_map(&server.env),
        }),
        ("http", _) => Ok(ServerConfig::Http {
            url: &server.url,
            headers: to_map(&server.headers),
        }),
        (transport, _) => Err(Refusal::new(
            format!("pi cannot reach the MCP server `{name}` over {transport}"),
            "use the server's streamable HTTP endpoint, with `type: http`",
        )),
    }
}

fn to_map(pairs: &[Pair]) -> BTreeMap<&str, &str> {
    pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}
