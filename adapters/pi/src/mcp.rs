//! MCP servers. pi has no flag for a server list, but an extension can start its MCP support with one.

use std::collections::BTreeMap;

use paseka_adapter::{Launch, McpServer, Pair, Payload, Refusal, Request};
use serde::Serialize;

const EXTENSION: &str = include_str!("mcp.mjs");

#[derive(Serialize)]
struct Server<'a> {
    name: &'a str,
    config: Config<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Config<'a> {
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

pub fn add(request: &Request, launch: &mut Launch) -> Result<(), Refusal> {
    launch.flag("--no-mcp", request.plan || request.mcp_servers.is_some());
    let servers = request.mcp_servers.as_deref().unwrap_or_default();
    if servers.is_empty() {
        return Ok(());
    }
    if request.plan {
        launch.warn("the MCP servers are left out under `plan`, as their tools could write");
        return Ok(());
    }
    let servers = servers.iter().map(server).collect::<Result<Vec<_>, _>>()?;
    // The secrets have a file of their own, because pi may cache an extension's compiled source.
    let extension = format!("{}/pi-mcp.mjs", request.private_dir);
    launch
        .file(
            format!("{}/pi-mcp.json", request.private_dir),
            Payload::json(&servers),
        )
        .file(&extension, Payload::plain(EXTENSION))
        .args(["--extension", &extension]);
    Ok(())
}

fn server(server: &McpServer) -> Result<Server<'_>, Refusal> {
    let config = match (server.transport.as_str(), server.command.split_first()) {
        ("stdio", Some((command, args))) => Config::Stdio {
            command,
            args,
            env: map(&server.env),
        },
        ("http", _) => Config::Http {
            url: &server.url,
            headers: map(&server.headers),
        },
        (transport, _) => {
            return Err(Refusal::new(
                format!(
                    "pi cannot reach the MCP server `{}` over {transport}",
                    server.name
                ),
                "use the server's streamable HTTP endpoint, with `type: http`",
            ));
        }
    };
    Ok(Server {
        name: &server.name,
        config,
    })
}

fn map(pairs: &[Pair]) -> BTreeMap<&str, &str> {
    pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}
