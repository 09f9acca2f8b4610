//! One server of an MCP config.

use jsonc_parser::ast::{Object, ObjectProp, Value};

use super::{File, SHAPE, is_comment, key_of, normalized, scalar};
use crate::adapter::mcp::{Server, transport};
use crate::base::problem::{Findings, Problem};
use crate::config::command;
use crate::yaml;

const URL_KEYS: [&str; 3] = ["url", "serverurl", "httpurl"];
const OFF_SWITCHES: [&str; 4] = ["disabled", "disable", "isdisabled", "inactive"];
const ON_SWITCHES: [&str; 5] = ["enabled", "enable", "isenabled", "active", "isactive"];
/// Words that suggest a switch for the whole server, in a key that is none of the above.
const SWITCH_WORDS: [&str; 8] = [
    "disabl",
    "enabl",
    "activ",
    "off",
    "skip",
    "ignore",
    "paus",
    "autostart",
];
/// They only describe the server, so nothing is lost with them.
const DESCRIPTIVE_KEYS: [&str; 8] = [
    "name",
    "title",
    "description",
    "comment",
    "icon",
    "version",
    "gallery",
    "source",
];
const KNOWN_KEYS: [&str; 9] = [
    "type", "command", "args", "env", "envFile", "cwd", "url", "headers", "disabled",
];

/// A server with its values as they were written.
#[derive(Default)]
pub struct Written {
    pub server: Server,
    pub cwd: Option<String>,
    pub env_file: Option<String>,
    /// Where it starts in the file.
    pub line: usize,
}

/// Whether an object describes a server.
pub(super) fn is_one(object: &Object<'_>) -> bool {
    object.properties.iter().any(|entry| {
        let key = key_of(entry);
        let is_a_map = matches!(entry.value, Value::Object(_));
        !is_a_map && (key == "command" || URL_KEYS.contains(&key.as_str()))
    })
}

/// `None` for a server that is turned off, or that has errors.
pub(super) fn read(
    file: &File<'_>,
    entry: &ObjectProp<'_>,
    findings: &mut Findings,
) -> Option<Written> {
    let Value::Object(object) = &entry.value else {
        findings.error(file.wrong_type(entry, "an object"));
        return None;
    };
    if findings.take(is_turned_off(file, object))? {
        return None;
    }

    let mut draft = Draft::default();
    draft.written.server.name = entry.name.as_str().into();
    draft.written.line = file.line_of(entry);
    for key in &object.properties {
        if !matches!(key.value, Value::NullKeyword(_)) && !is_comment(key) {
            let read = draft.read_key(file, key, findings);
            findings.take(read);
        }
    }
    let finished = draft
        .finish()
        .map_err(|message| file.problem_at(entry, message).hint(SHAPE));
    findings.take(finished)
}

fn is_turned_off(file: &File<'_>, object: &Object<'_>) -> Result<bool, Problem> {
    let mut is_off = false;
    for entry in &object.properties {
        let key = key_of(entry);
        let turns_off_when = OFF_SWITCHES.contains(&key.as_str());
        if !is_switch(&key) || matches!(entry.value, Value::NullKeyword(_)) {
            continue;
        }
        let Some(value) = switch_value(entry) else {
            return Err(file.wrong_type(entry, "true or false"));
        };
        is_off |= value == turns_off_when;
    }
    Ok(is_off)
}

fn is_switch(key: &str) -> bool {
    OFF_SWITCHES.contains(&key) || ON_SWITCHES.contains(&key)
}

fn switch_value(entry: &ObjectProp<'_>) -> Option<bool> {
    match scalar(&entry.value)?.as_str() {
        "1" => Some(true),
        "0" => Some(false),
        word => yaml::parse_bool(word),
    }
}

/// Whether an unknown key reads like a switch, as `disbaled: true` and `status: "disabled"` do.
fn may_turn_it_off(entry: &ObjectProp<'_>) -> bool {
    let key = key_of(entry);
    let is_near = |switch: &&str| strsim::damerau_levenshtein(&key, switch) <= 2;
    let is_misspelt = OFF_SWITCHES.iter().chain(&ON_SWITCHES).any(is_near);
    // A longer key, such as `enableLogging`, is about something else.
    let has_only_the_word = |word: &&str| {
        let rest = key.replace("server", "").replace("mcp", "");
        rest.contains(word) && rest.len() <= word.len() + 4
    };
    let is_a_switch = switch_value(entry).is_some()
        && (is_misspelt || SWITCH_WORDS.iter().any(has_only_the_word));

    let value = scalar(&entry.value).map(|value| normalized(&value));
    let is_a_state = key == "status" || key == "state";
    let says_off =
        value.is_some_and(|value| ["disabled", "inactive", "off"].contains(&value.as_str()));
    is_a_switch || (is_a_state && says_off)
}

#[derive(Default)]
struct Draft {
    written: Written,
    kind: Option<String>,
    /// `command`, if it was one string.
    command_line: Option<String>,
    args: Option<Vec<String>>,
}

impl Draft {
    fn read_key(
        &mut self,
        file: &File<'_>,
        entry: &ObjectProp<'_>,
        findings: &mut Findings,
    ) -> Result<(), Problem> {
        let server = &mut self.written.server;
        match key_of(entry).as_str() {
            "type" | "transport" | "transporttype" => self.kind = Some(file.text(entry)?),
            "command" if matches!(entry.value, Value::Array(_)) => {
                server.command = file.list(entry)?
            }
            "command" => self.command_line = Some(file.text(entry)?),
            "args" => self.args = Some(file.list(entry)?),
            "env" | "environment" => server.env = file.pairs(entry)?,
            "headers" | "httpheaders" => server.headers = file.pairs(entry)?,
            "cwd" | "workingdirectory" => self.written.cwd = Some(file.text(entry)?),
            "envfile" => self.written.env_file = Some(file.text(entry)?),
            key if URL_KEYS.contains(&key) => server.url = file.text(entry)?,
            key if is_switch(key) || DESCRIPTIVE_KEYS.contains(&key) => {}
            _ if may_turn_it_off(entry) => return Err(file.unknown_switch(entry)),
            _ if matches!(&entry.value, Value::Array(list) if list.elements.is_empty()) => {}
            _ => findings.warn(not_acted_on(file, entry, &server.name)),
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Written, String> {
        let server = &mut self.written.server;
        match (self.command_line, &self.args) {
            // Some editors take a whole command line here. A path with a space in it is none.
            (Some(line), None)
                if !line
                    .split(' ')
                    .next()
                    .is_some_and(|word| word.contains('/')) =>
            {
                server.command = command::split(&line).map_err(|problem| problem.message)?;
            }
            (Some(program), _) => server.command = vec![program],
            (None, _) => {}
        }
        let has_command = server
            .command
            .first()
            .is_some_and(|program| !program.trim().is_empty());
        server.command.extend(self.args.unwrap_or_default());

        let kind = self.kind.as_deref().map(normalized);
        server.transport = transport(
            &server.name,
            kind.as_deref(),
            has_command,
            !server.url.is_empty(),
        )?
        .into();
        Ok(self.written)
    }
}

fn not_acted_on(file: &File<'_>, entry: &ObjectProp<'_>, server: &str) -> Problem {
    let key = entry.name.as_str();
    let message = format!("`{key}` of the server `{server}` is not acted on");
    let mut problem = file.problem_at(entry, message);
    problem.hint = Problem::unknown("key", key, KNOWN_KEYS).hint;
    problem
}
