//! MCP servers, read from the usual `{"mcpServers": {…}}` file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::problem::{Place, Problem};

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
        if let Self::Text(text) = self {
            text.clone()
        } else {
            crate::base::text::json(self)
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
    let missing = || {
        Problem::new(format!("the MCP config {} does not exist", path.display()))
            .hint("create it, or remove `mcp_config`")
    };
    // The file's line is not shown, nor a message that quotes a value, since either may hold a secret.
    let file: File = serde_json::from_str(&text.ok_or_else(missing)?).map_err(|error| {
        let message = match error.to_string() {
            message
                if !error.is_data()
                    || message.starts_with("unknown field")
                    || message.starts_with("missing field") =>
            {
                message
            }
            _ => format!(
                "a value has the wrong type at line {} column {}",
                error.line(),
                error.column()
            ),
        };
        Problem::new(message).at(&Place::file(path)).hint(SHAPE)
    })?;
    Ok(file.mcp_servers)
}

/// The servers that are not disabled, with their values as they were written.
pub fn servers(entries: &BTreeMap<String, Entry>) -> Result<Vec<Server>, Problem> {
    let server = |(name, entry): (&String, &Entry)| {
        let transport = match (entry.r#type.as_deref(), &entry.command, &entry.url) {
            (None | Some("stdio"), Some(_), None) => "stdio",
            (None | Some("http" | "streamable-http"), None, Some(_)) => "http",
            (Some("sse"), None, Some(_)) => "sse",
            _ => {
                return Err(Problem::new(format!(
                    "the MCP server `{name}` needs either a `command` or a `url` of type http or sse"
                ))
                .hint(SHAPE));
            }
        };
        let pairs = |values: &BTreeMap<String, Scalar>| {
            values
                .iter()
                .map(|(key, value)| (key.clone(), value.text()))
                .collect()
        };
        Ok(Server {
            name: name.clone(),
            transport: transport.into(),
            command: entry
                .command
                .iter()
                .cloned()
                .chain(entry.args.iter().map(Scalar::text))
                .collect(),
            env: pairs(&entry.env),
            url: entry.url.clone().unwrap_or_default(),
            headers: pairs(&entry.headers),
        })
    };
    entries
        .iter()
        .filter(|(_, entry)| !entry.disabled)
        .map(server)
        .collect()
}
