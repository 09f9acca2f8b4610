//! The MCP servers of a case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::adapter::mcp::{Server, transport};
use crate::base::problem::Problem;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    disabled: bool,
}

/// The servers that are not disabled. Each variable and header is a secret named after its key.
pub fn servers(entries: &BTreeMap<String, Entry>) -> Result<Vec<Server>, Problem> {
    let mut servers = Vec::new();
    for (name, entry) in entries.iter().filter(|(_, entry)| !entry.disabled) {
        let kind = entry.r#type.as_deref();
        let transport = transport(name, kind, entry.command.is_some(), entry.url.is_some());
        servers.push(Server {
            name: name.clone(),
            transport: transport.map_err(Problem::new)?.into(),
            command: entry.command.iter().chain(&entry.args).cloned().collect(),
            env: as_references(&entry.env),
            url: entry.url.clone().unwrap_or_default(),
            headers: as_references(&entry.headers),
        });
    }
    Ok(servers)
}

fn as_references(values: &BTreeMap<String, String>) -> Vec<(String, String)> {
    let with_reference = |key: &String| (key.clone(), format!("[secret:{key}]"));
    values.keys().map(with_reference).collect()
}
