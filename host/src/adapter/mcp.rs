//! MCP servers, read from the usual `{"mcpServers": {…}}` file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::problem::{Kind, Place, Problem};

const SHAPE: &str =
    r#"write {"mcpServers": {"NAME": {"command", "args", "env"} or {"type", "url", "headers"}}}"#;

#[derive(Clone, Debug, Default)]
pub struct Server {
    pub name: String,
    pub transport: String,
    pub command: Vec<String>,
    pub env: Vec<(String, String)>,
    pub url: String,
    pub headers: Vec<(String, String)>,
}

impl Server {
    /// Its variables and its headers, whose values are all secrets.
    pub fn secret_pairs(&mut self) -> impl Iterator<Item = &mut (String, String)> {
        self.env.iter_mut().chain(&mut self.headers)
    }
}

/// A server as the user wrote it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<Scalar>,
    env: BTreeMap<String, Scalar>,
    url: Option<String>,
    headers: BTreeMap<String, Scalar>,
    disabled: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Bool(bool),
}

impl Scalar {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Bool(switch) => switch.to_string(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    mcp_servers: BTreeMap<String, Entry>,
}

/// `text` is what the file at `path` holds, if it exists.
pub fn parse(text: Option<String>, path: &Path) -> Result<BTreeMap<String, Entry>, Problem> {
    let Some(text) = text else {
        let message = format!("the MCP config {} does not exist", path.display());
        return Err(Problem::of(Kind::NotFound, message).hint("create it, or remove `mcp_config`"));
    };
    match serde_json::from_str::<File>(&text) {
        Ok(file) => Ok(file.mcp_servers),
        Err(error) => Err(Problem::new(without_values(&error))
            .at(&Place::file(path))
            .hint(SHAPE)),
    }
}

/// The file's line is not shown, nor a message that quotes a value, since either may hold a secret.
fn without_values(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let is_about_a_key =
        message.starts_with("unknown field") || message.starts_with("missing field");
    if !error.is_data() || is_about_a_key {
        return message;
    }
    format!(
        "a value has the wrong type at line {} column {}",
        error.line(),
        error.column()
    )
}

/// The servers that are not disabled, with their values as they were written.
pub fn servers(entries: &BTreeMap<String, Entry>) -> Result<Vec<Server>, Problem> {
    let mut servers = Vec::new();
    for (name, entry) in entries {
        if !entry.disabled {
            servers.push(server(name, entry)?);
        }
    }
    Ok(servers)
}

fn server(name: &str, entry: &Entry) -> Result<Server, Problem> {
    let transport = match (entry.r#type.as_deref(), &entry.command, &entry.url) {
        (None | Some("stdio"), Some(_), None) => "stdio",
        (None | Some("http" | "streamable-http"), None, Some(_)) => "http",
        (Some("sse"), None, Some(_)) => "sse",
        _ => {
            let message = format!(
                "the MCP server `{name}` needs either a `command` or a `url` of type http or sse"
            );
            return Err(Problem::new(message).hint(SHAPE));
        }
    };
    let mut command = Vec::new();
    command.extend(entry.command.clone());
    command.extend(entry.args.iter().map(Scalar::text));
    Ok(Server {
        name: name.into(),
        transport: transport.into(),
        command,
        env: as_text(&entry.env),
        url: entry.url.clone().unwrap_or_default(),
        headers: as_text(&entry.headers),
    })
}

fn as_text(values: &BTreeMap<String, Scalar>) -> Vec<(String, String)> {
    values
        .iter()
        .map(|(key, value)| (key.clone(), value.text()))
        .collect()
}
