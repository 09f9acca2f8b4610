//! MCP servers, read from the usual `{"mcpServers": {…}}` file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::problem::{Place, Problem};
use crate::secret::Secrets;

/// A server as an adapter sees it: the values of `env` and `headers` are secret references.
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
    /// With any known secret in its command or its URL replaced too.
    pub fn referring(self, secrets: &Secrets) -> Self {
        let command = self.command.iter().map(|word| secrets.refer(word).into_owned()).collect();
        Self { command, url: secrets.refer(&self.url).into_owned(), ..self }
    }
}

/// A server as the user wrote it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    mcp_servers: BTreeMap<String, Entry>,
}

const SHAPE: &str =
    r#"write {"mcpServers": {"NAME": {"command", "args", "env"} or {"type", "url", "headers"}}}"#;

/// `text` is what the file at `path` holds, if it exists.
pub fn parse(text: Option<String>, path: &Path) -> Result<BTreeMap<String, Entry>, Problem> {
    let missing = || {
        Problem::new(format!("the MCP config {} does not exist", path.display()))
            .hint("create it, or remove `mcp_config`")
    };
    let text = text.ok_or_else(missing)?;
    // Neither the parser's message nor its line is shown, since both may quote a secret.
    let file: File = serde_json::from_str(&text).map_err(|error| {
        let fault = if error.is_data() {
            "an unknown or missing key, or a value of the wrong type"
        } else {
            "invalid JSON"
        };
        Problem::new(format!("{fault} at line {}, column {}", error.line(), error.column()))
            .at(&Place::file(path))
            .hint(SHAPE)
    })?;
    Ok(file.mcp_servers)
}

/// Checks the entries. `refer` is given each secret's name and value, and returns its reference.
pub fn servers(
    entries: &BTreeMap<String, Entry>,
    mut refer: impl FnMut(&str, &str) -> String,
) -> Result<Vec<Server>, Problem> {
    let mut server = |name: &String, entry: &Entry| {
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
        let mut hidden = |values: &BTreeMap<String, String>| {
            values.iter().map(|(key, value)| (key.clone(), refer(key, value))).collect()
        };
        Ok(Server {
            name: name.clone(),
            transport: transport.into(),
            command: entry.command.iter().chain(&entry.args).cloned().collect(),
            env: hidden(&entry.env),
            url: entry.url.clone().unwrap_or_default(),
            headers: hidden(&entry.headers),
        })
    };
    entries.iter().map(|(name, entry)| server(name, entry)).collect()
}
