//! An MCP server, as an adapter is told of it.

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
    /// Its variables and its headers.
    pub fn named_values(&mut self) -> impl Iterator<Item = &mut (String, String)> {
        self.env.iter_mut().chain(&mut self.headers)
    }
}

/// The contract's name for a server's transport. `kind` is its `type`, in lower case.
pub fn transport(
    name: &str,
    kind: Option<&str>,
    has_command: bool,
    has_url: bool,
) -> Result<&'static str, String> {
    match (kind, has_command, has_url) {
        (None | Some("stdio" | "local"), true, false) => Ok("stdio"),
        (None | Some("http" | "remote" | "streamablehttp" | "streamable-http"), false, true) => {
            Ok("http")
        }
        (Some("sse"), false, true) => Ok("sse"),
        _ => Err(format!(
            "the MCP server `{name}` needs either a `command` or a `url` of type http or sse"
        )),
    }
}
