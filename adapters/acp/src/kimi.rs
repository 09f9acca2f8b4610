//! Kimi's token counts, which some builds write only to their session files:
//! `~/.kimi-code/sessions/wd_FOLDER_HASH/SESSION/agents/AGENT/wire.jsonl`.

use std::collections::VecDeque;

use paseka_adapter::{Output, Request, Step, Tally, Usage, json};
use serde::Deserialize;

pub const SESSIONS_DIR: &str = ".kimi-code/sessions";

/// Together these stay under the host's 64 steps.
const MAX_FOLDERS: usize = 24;
const MAX_AGENTS: usize = 32;

// The names of the steps, in the order in which they run.
const LIST_FOLDERS: &str = "kimi-sessions";
const LIST_AGENTS: &str = "kimi-agents";
const READ_WIRE: &str = "kimi-usage";

/// One line of `wire.jsonl`.
#[derive(Deserialize)]
struct Record {
    r#type: String,
    time: u64,
    #[serde(default)]
    model: String,
    usage: Counts,
}

impl Record {
    fn to_usage(&self) -> Usage {
        Usage::new(
            &self.model,
            self.usage.input_other,
            self.usage.output,
            self.usage.input_cache_read,
            self.usage.input_cache_creation,
        )
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    input_other: u64,
    output: u64,
    input_cache_read: u64,
    input_cache_creation: u64,
}

/// Walks down to the session's files, one step at a time. It lists the workspaces' folders, tries
/// each until one has the session, and then reads the file of each of the session's agents.
pub struct UsageFiles {
    sessions_dir: String,
    session_id: String,
    workspace_name: String,
    started_ms: u64,
    /// The places where the session's `agents` folder may be, which are still to be tried.
    candidate_dirs: VecDeque<String>,
    /// The candidate that is being listed.
    agents_dir: String,
    unread_files: VecDeque<String>,
    tally: Tally,
}

impl UsageFiles {
    /// Asks for the first step, unless there is no safe place to look.
    pub fn start(request: &Request, session_id: &str, out: &mut Output) -> Option<Self> {
        // The session id comes from the agent, and must not steer a path.
        if !is_plain_name(session_id) {
            return None;
        }
        let home = request.home.as_ref()?;

        let sessions_dir = format!("{home}/{SESSIONS_DIR}");
        out.step(Step::list_dir(LIST_FOLDERS, &sessions_dir));

        let workspace_name = request.workspace.rsplit('/').next().unwrap_or_default();
        Some(Self {
            sessions_dir,
            session_id: session_id.into(),
            workspace_name: workspace_name.to_ascii_lowercase(),
            started_ms: request.now_ms,
            candidate_dirs: VecDeque::new(),
            agents_dir: String::new(),
            unread_files: VecDeque::new(),
            tally: Tally::default(),
        })
    }

    /// Reads the result of a step, and asks for the next one.
    pub fn on_step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {
        match (name, output) {
            (LIST_FOLDERS, listing) => {
                self.queue_candidates(listing.unwrap_or_default());
                self.try_next_candidate(out);
            }
            (LIST_AGENTS, Err(_)) => self.try_next_candidate(out),
            (LIST_AGENTS, Ok(listing)) => {
                self.queue_files(listing);
                self.read_next_file(out);
            }
            (_, file_text) => {
                self.count_usage(file_text.unwrap_or_default(), out);
                self.read_next_file(out);
            }
        }
    }

    /// The folders that are named after the workspace are tried first.
    fn queue_candidates(&mut self, listing: &str) {
        let (likely, others): (Vec<_>, Vec<_>) =
            plain_names(listing).partition(|name| name.contains(&self.workspace_name));

        for folder in likely.into_iter().chain(others).take(MAX_FOLDERS) {
            let dir = format!("{}/{folder}/{}/agents", self.sessions_dir, self.session_id);
            self.candidate_dirs.push_back(dir);
        }
    }

    fn try_next_candidate(&mut self, out: &mut Output) {
        let Some(dir) = self.candidate_dirs.pop_front() else {
            self.log_if_nothing_found(out);
            return;
        };
        out.step(Step::list_dir(LIST_AGENTS, &dir));
        self.agents_dir = dir;
    }

    fn queue_files(&mut self, listing: &str) {
        for agent in plain_names(listing).take(MAX_AGENTS) {
            let path = format!("{}/{agent}/wire.jsonl", self.agents_dir);
            self.unread_files.push_back(path);
        }
    }

    fn read_next_file(&mut self, out: &mut Output) {
        match self.unread_files.pop_front() {
            Some(path) => out.step(Step::read_file(READ_WIRE, path)),
            None => self.log_if_nothing_found(out),
        }
    }

    fn count_usage(&mut self, file_text: &str, out: &mut Output) {
        for line in file_text.lines() {
            // Most lines are of other types, and this saves parsing them.
            if !line.contains("usage.record") {
                continue;
            }
            let Some(record) = json::parse::<Record>(line) else {
                continue;
            };
            // `step.end` lines repeat the counts, and a resumed session has those of earlier runs.
            if record.r#type == "usage.record" && record.time >= self.started_ms {
                self.tally.add(record.to_usage());
            }
        }

        if !self.tally.is_empty() {
            out.usage(&self.tally);
        }
    }

    fn log_if_nothing_found(&self, out: &mut Output) {
        if self.tally.is_empty() {
            let notice = format!("kimi left no token counts under ~/{SESSIONS_DIR}");
            out.log("warn", notice);
        }
    }
}

fn plain_names(listing: &str) -> impl Iterator<Item = &str> {
    listing.lines().filter(|name| is_plain_name(name))
}

/// Whether `name` is one part of a path, and neither hidden nor `..`.
fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0'])
}
