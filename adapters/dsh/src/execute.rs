//! The one frame that carries the whole task.

use std::collections::BTreeMap;

use paseka_adapter::{McpServer, Pair, Refusal, Request};
use serde::Serialize;

use crate::PROTOCOL;

#[derive(Serialize)]
pub struct Execute {
    v: u64,
    r#type: &'static str,
    pub request_id: String,
    cwd: String,
    prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<Model>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<String>,
    mcp_servers: Vec<Server>,
}

#[derive(Serialize)]
struct Model {
    provider: String,
    id: String,
}

#[derive(Serialize)]
#[serde(tag = "transport", rename_all = "kebab-case")]
enum Server {
    Stdio {
        name: String,
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
    },
    StreamableHttp {
        name: String,
        url: String,
        headers: BTreeMap<String, String>,
    },
}

impl Execute {
    pub fn new(request: &Request) -> Result<Self, Refusal> {
        Ok(Self {
            v: PROTOCOL,
            r#type: "execute",
            request_id: request.run_id.clone(),
            cwd: request.workspace.clone(),
            prompt: request.joined_with("\n\n---\n\n"),
            resume_session_id: request.resume_id().map(String::from),
            model: request
                .model
                .as_deref()
                .filter(|model| !model.ends_with('/'))
                .map(model)
                .transpose()?,
            reasoning_effort: request.reasoning.clone(),
            mcp_servers: request
                .mcp_servers
                .iter()
                .flatten()
                .map(server)
                .collect::<Result<_, _>>()?,
        })
    }
}

fn model(model: &str) -> Result<Model, Refusal> {
    match model.split_once('/') {
        Some((provider, id)) if !provider.is_empty() => Ok(Model {
            provider: provider.into(),
            id: id.into(),
        }),
        _ => Err(Refusal::new(
            format!("dsh cannot run the model `{model}`, which names no provider"),
            "write it as `provider/model`; `dsh --profile multica --list-models` lists them",
        )),
    }
}

fn server(server: &McpServer) -> Result<Server, Refusal> {
    let name = server.name.clone();
    let map = |pairs: &[Pair]| {
        pairs
            .iter()
            .map(|pair| (pair.key.clone(), pair.value.clone()))
            .collect()
    };
    match (server.transport.as_str(), server.command.split_first()) {
        ("stdio", Some((command, args))) => Ok(Server::Stdio {
            name,
            command: command.clone(),
            args: args.to_vec(),
            env: map(&server.env),
        }),
        ("http", _) => Ok(Server::StreamableHttp {
            name,
            url: server.url.clone(),
            headers: map(&server.headers),
        }),
        (transport, _) => Err(Refusal::new(
            format!("dsh cannot reach the MCP server `{name}` over {transport}"),
            "use the server's streamable HTTP endpoint, with `type: http`",
        )),
    }
}
