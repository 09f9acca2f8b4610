//! Kimi's token counts, which some builds write only to their session files:
//! `~/.kimi-code/sessions/wd_FOLDER_HASH/SESSION/agents/AGENT/wire.jsonl`.

use std::collections::VecDeque;

use paseka_adapter::{Output, Request, Step, Tally, Usage, json};
use serde::Deserialize;

pub const SESSIONS: &str = ".kimi-code/sessions";

/// Together these stay under the host's 64 steps.
const MAX_FOLDERS: usize = 24;
const MAX_AGENTS: usize = 32;

const LIST_FOLDERS: &str = "kimi-sessions";
const LIST_AGENTS: &str = "kimi-agents";
const READ_WIRE: &str = "kimi-usage";

#[derive(Deserialize)]
struct Record {
    r#type: String,
    time: u64,
    #[serde(default)]
    model: String,
    usage: Counts,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    input_other: u64,
    output: u64,
    input_cache_read: u64,
    input_cache_creation: u64,
}

/// Walks down to the session's files, one step at a time.
pub struct UsageFiles {
    root: String,
    session_id: String,
    workspace_name: String,
    started_ms: u64,
    /// The folders still to try, or the files still to read.
    paths: VecDeque<String>,
    current: String,
    tally: Tally,
}

impl UsageFiles {
    pub fn start(request: &Request, session_id: &str, out: &mut Output) -> Option<Self> {
        let root = format!(
            "{}/{SESSIONS}",
            request.home.as_ref().filter(|_| is_name(session_id))?
        );
        out.step(Step::list_dir(LIST_FOLDERS, &root));
        Some(Self {
            root,
            session_id: session_id.into(),
            workspace_name: request
                .workspace
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_ascii_lowercase(),
            started_ms: request.now_ms,
            paths: VecDeque::new(),
            current: String::new(),
            tally: Tally::default(),
        })
    }

    pub fn step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {
        let names = output
            .unwrap_or_default()
            .lines()
            .filter(|name| is_name(name));
        match (name, output) {
            (LIST_FOLDERS, _) => {
                let (likely, rest): (Vec<_>, Vec<_>) =
                    names.partition(|name| name.contains(&self.workspace_name));
                let path = |folder| format!("{}/{folder}/{}/agents", self.root, self.session_id);
                self.paths = likely
                    .into_iter()
                    .chain(rest)
                    .take(MAX_FOLDERS)
                    .map(path)
                    .collect();
                self.next(LIST_AGENTS, out);
            }
            (LIST_AGENTS, Err(_)) => self.next(LIST_AGENTS, out),
            (LIST_AGENTS, Ok(_)) => {
                self.paths = names
                    .take(MAX_AGENTS)
                    .map(|agent| format!("{}/{agent}/wire.jsonl", self.current))
                    .collect();
                self.next(READ_WIRE, out);
            }
            _ => {
                self.count(output.unwrap_or_default(), out);
                self.next(READ_WIRE, out);
            }
        }
    }

    fn next(&mut self, name: &str, out: &mut Output) {
        match self.paths.pop_front() {
            Some(path) if name == READ_WIRE => out.step(Step::read_file(name, path)),
            Some(path) => {
                out.step(Step::list_dir(name, &path));
                self.current = path;
            }
            None if self.tally.is_empty() => out.log(
                "warn",
                format!("kimi left no token counts under ~/{SESSIONS}"),
            ),
            None => {}
        }
    }

    /// `step.end` lines repeat the counts, and a resumed session's file has those of earlier runs.
    fn count(&mut self, wire: &str, out: &mut Output) {
        let records = wire
            .lines()
            .filter(|line| line.contains("usage.record"))
            .filter_map(json::parse::<Record>);
        for Record {
            r#type,
            time,
            model,
            usage,
        } in records
        {
            if r#type == "usage.record" && time >= self.started_ms {
                self.tally.add(Usage::new(
                    &model,
                    usage.input_other,
                    usage.output,
                    usage.input_cache_read,
                    usage.input_cache_creation,
                ));
            }
        }
        if !self.tally.is_empty() {
            out.usage(&self.tally);
        }
    }
}

/// The session id comes from the agent, and must not steer a path.
fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0'])
}
