//! The one frame that carries the whole task.

use std::collections::BTreeMap;

use paseka_adapter::{McpServer, Pair, Refusal, Request};
use serde::Serialize;

use crate::PROTOCOL_VERSION;

#[derive(Serialize)]
pub struct Execute {
    #[serde(rename = "v")]
    version: u64,
    #[serde(rename = "type")]
    kind: &'static str,
    pub request_id: String,
    cwd: String,
    prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    resume_session_id: Option<String>,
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
        let model = requested_model(request)?;

        let mut mcp_servers = Vec::new();
        for server in request.mcp_servers.as_deref().unwrap_or_default() {
            mcp_servers.push(convert_server(server)?);
        }

        Ok(Self {
            version: PROTOCOL_VERSION,
            kind: "execute",
            request_id: request.run_id.clone(),
            cwd: request.workspace.clone(),
            prompt: request.joined_with("\n\n---\n\n"),
            resume_session_id: request.resume_id().map(String::from),
            model,
            reasoning_effort: request.reasoning.clone(),
            mcp_servers,
        })
    }

    pub fn is_resume(&self) -> bool {
        self.resume_session_id.is_some()
    }
}

/// `None` leaves the choice to dsh, which is also what a provider with no model does.
fn requested_model(request: &Request) -> Result<Option<Model>, Refusal> {
    let Some(model) = &request.model else {
        return Ok(None);
    };
    let refuse = |fault: &str| {
        Refusal::new(
            format!("dsh cannot run the model `{model}`, which {fault}"),
            "write it as `provider/model`; `dsh --profile multica --list-models` lists them",
        )
    };

    match model.split_once('/') {
        None | Some(("", _)) => Err(refuse("names no provider")),
        Some((_, "")) => Ok(None),
        Some((_, id)) if id.split('/').any(str::is_empty) => Err(refuse("has an empty part")),
        Some((provider, id)) => Ok(Some(Model {
            provider: provider.into(),
            id: id.into(),
        })),
    }
}

fn convert_server(server: &McpServer) -> Result<Server, Refusal> {
    let name = server.name.clone();
    match (server.transport.as_str(), server.command.split_first()) {
        ("stdio", Some((command, args))) => Ok(Server::Stdio {
            name,
            command: command.clone(),
            args: args.to_vec(),
            env: to_map(&server.env),
        }),
        ("http", _) => Ok(Server::StreamableHttp {
            name,
            url: server.url.clone(),
            headers: to_map(&server.headers),
        }),
        (transport, _) => Err(Refusal::new(
            format!("dsh cannot reach the MCP server `{name}` over {transport}"),
            "use the server's streamable HTTP endpoint, with `type: http`",
        )),
    }
}

fn to_map(pairs: &[Pair]) -> BTreeMap<String, String> {
    pairs
        .iter()
        .map(|pair| (pair.key.clone(), pair.value.clone()))
        .collect()
}
