//! An MCP config, as editors and other agents write it: JSON with comments, in several dialects.
//!
//! A message names a line but never shows it, or a value, since either may hold a secret.

mod env_file;
mod server;

use std::collections::BTreeMap;
use std::path::Path;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::{CollectOptions, ParseOptions};

pub use env_file::{Dollars, read_env_file};
pub use server::Written;

use crate::base::problem::{Findings, Place, Problem};
use crate::base::text;

const SHAPE: &str =
    r#"write {"mcpServers": {"NAME": {"command", "args", "env"} or {"type", "url", "headers"}}}"#;

/// Keys are compared as [`key_of`] spells them.
const SERVER_MAPS: [&str; 3] = ["mcpservers", "servers", "contextservers"];
const LISTS_TO_LEAVE_OUT: [&str; 5] = [
    "disabledmcpservers",
    "disabledmcpjsonservers",
    "disabledservers",
    "excludemcpservers",
    "excluded",
];
const LISTS_TO_KEEP: [&str; 3] = ["allowmcpservers", "enabledmcpjsonservers", "allowed"];

/// The servers that are not turned off, sorted by name. `text` is what `path` holds.
pub fn read(text: &str, path: &Path, findings: &mut Findings) -> Vec<Written> {
    let file = File { text, path };
    let Some(top) = findings.take(file.parse()) else {
        return Vec::new();
    };

    let mut contents = Contents::default();
    file.gather(&top, &mut contents, findings);
    if !contents.has_a_map_of_servers {
        findings.error(
            file.problem("there is no `mcpServers` or `servers`")
                .hint(SHAPE),
        );
    }

    let mut servers: Vec<Written> = Vec::new();
    for entry in &contents.servers {
        let name = entry.name.as_str();
        if servers.iter().any(|known| known.server.name == name) {
            let problem = file.problem_at(entry, format!("the server `{name}` is there twice"));
            findings.error(problem.hint("rename or remove one"));
        } else if !contents.leaves_out(name) {
            servers.extend(server::read(&file, entry, findings));
        }
    }
    servers.sort_by(|a, b| a.server.name.cmp(&b.server.name));
    servers
}

/// What the top of a file says.
#[derive(Default)]
struct Contents<'a> {
    has_a_map_of_servers: bool,
    servers: Vec<&'a ObjectProp<'a>>,
    left_out: Vec<String>,
    /// If there is such a list, only its servers are on.
    kept: Option<Vec<String>>,
}

impl Contents<'_> {
    fn leaves_out(&self, name: &str) -> bool {
        let has_name = |names: &Vec<String>| names.iter().any(|listed| listed == name);
        has_name(&self.left_out) || self.kept.as_ref().is_some_and(|kept| !has_name(kept))
    }
}

struct File<'a> {
    text: &'a str,
    path: &'a Path,
}

impl<'a> File<'a> {
    fn parse(&self) -> Result<Object<'a>, Problem> {
        let options = ParseOptions {
            allow_missing_commas: false,
            ..ParseOptions::default()
        };
        let parsed = jsonc_parser::parse_to_ast(self.text, &CollectOptions::default(), &options);
        match parsed.map(|parsed| parsed.value) {
            Ok(Some(Value::Object(top))) => Ok(top),
            Ok(_) => Err(self.problem("the file holds no JSON object").hint(SHAPE)),
            Err(error) => Err(self
                .problem(format!("this is not JSON: {error}"))
                .hint(SHAPE)),
        }
    }

    /// Some agents keep their servers below `mcp`, and some files are only a map of servers.
    fn gather(&self, object: &'a Object<'a>, contents: &mut Contents<'a>, findings: &mut Findings) {
        let has_own_map = |entry: &ObjectProp<'_>| SERVER_MAPS.contains(&key_of(entry).as_str());
        let may_be_a_bare_map = !object.properties.iter().any(has_own_map);
        for entry in &object.properties {
            let key = key_of(entry);
            match &entry.value {
                Value::Object(map) if SERVER_MAPS.contains(&key.as_str()) => {
                    contents.has_a_map_of_servers = true;
                    contents
                        .servers
                        .extend(map.properties.iter().filter(|entry| !is_comment(entry)));
                }
                _ if SERVER_MAPS.contains(&key.as_str()) => {
                    findings.error(self.wrong_type(entry, "an object"))
                }
                Value::Object(inner) if key == "mcp" && !server::is_one(inner) => {
                    self.gather(inner, contents, findings)
                }
                Value::Object(inner) if may_be_a_bare_map && server::is_one(inner) => {
                    contents.has_a_map_of_servers = true;
                    contents.servers.push(entry);
                }
                _ if LISTS_TO_LEAVE_OUT.contains(&key.as_str()) => {
                    contents
                        .left_out
                        .extend(findings.take(self.list(entry)).unwrap_or_default());
                }
                _ if LISTS_TO_KEEP.contains(&key.as_str()) => {
                    contents.kept = findings.take(self.list(entry))
                }
                _ if key.contains("disable") && (key.contains("server") || key == "disabled") => {
                    findings.error(self.unknown_switch(entry));
                }
                _ => {}
            }
        }
    }

    /// A string, a number or a switch, as text.
    fn text(&self, entry: &ObjectProp<'_>) -> Result<String, Problem> {
        scalar(&entry.value).ok_or_else(|| self.wrong_type(entry, "text"))
    }

    fn list(&self, entry: &ObjectProp<'_>) -> Result<Vec<String>, Problem> {
        let wrong = || self.wrong_type(entry, "a list of texts");
        let Value::Array(array) = &entry.value else {
            return Err(wrong());
        };
        array
            .elements
            .iter()
            .map(|item| scalar(item).ok_or_else(wrong))
            .collect()
    }

    /// Names with their values. One that is `null` is left out.
    fn pairs(&self, entry: &ObjectProp<'_>) -> Result<Vec<(String, String)>, Problem> {
        let Value::Object(object) = &entry.value else {
            return Err(self.wrong_type(entry, "an object"));
        };
        let mut pairs = BTreeMap::new();
        for pair in &object.properties {
            if !matches!(pair.value, Value::NullKeyword(_)) {
                pairs.insert(pair.name.as_str().to_owned(), self.text(pair)?);
            }
        }
        Ok(pairs.into_iter().collect())
    }

    fn wrong_type(&self, entry: &ObjectProp<'_>, wanted: &str) -> Problem {
        let message = format!("`{}` must be {wanted}", entry.name.as_str());
        self.problem_at(entry, message).hint(SHAPE)
    }

    /// To skip a key that may turn a server off would start one that is meant to be off.
    fn unknown_switch(&self, entry: &ObjectProp<'_>) -> Problem {
        let message = format!(
            "`{}` may turn a server off, and is not known",
            entry.name.as_str()
        );
        let hint = r#"write `"disabled": true` in the server, or remove the key"#;
        self.problem_at(entry, message).hint(hint)
    }

    fn line_of(&self, entry: &ObjectProp<'_>) -> usize {
        text::line_of(self.text, entry.range.start)
    }

    fn problem_at(&self, entry: &ObjectProp<'_>, message: String) -> Problem {
        problem_on_line(self.path, self.line_of(entry), &message)
    }

    fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(&Place::file(self.path))
    }
}

/// The place has no line, since that would be shown.
pub fn problem_on_line(path: &Path, line: usize, message: &str) -> Problem {
    Problem::new(format!("line {line}: {message}")).at(&Place::file(path))
}

/// A key in lower case and with no `_` or `-`, so that `envFile` and `env_file` are one.
fn key_of(entry: &ObjectProp<'_>) -> String {
    normalized(entry.name.as_str())
}

fn normalized(word: &str) -> String {
    word.trim().replace(['_', '-'], "").to_ascii_lowercase()
}

/// How people leave a note in plain JSON.
fn is_comment(entry: &ObjectProp<'_>) -> bool {
    let is_text = matches!(entry.value, Value::StringLit(_));
    is_text && entry.name.as_str().starts_with(['_', '$', '#', '/'])
}

fn scalar(value: &Value<'_>) -> Option<String> {
    match value {
        Value::StringLit(text) => Some(text.value.to_string()),
        Value::NumberLit(number) => Some(number.value.into()),
        Value::BooleanLit(switch) => Some(switch.value.to_string()),
        Value::Object(_) | Value::Array(_) | Value::NullKeyword(_) => None,
    }
}
