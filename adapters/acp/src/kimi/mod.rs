//! Kimi's token counts and failures, which it writes only to its session files:
//! `~/.kimi-code/sessions/wd_FOLDER_HASH/SESSION/agents/AGENT/wire.jsonl`.

mod wire;

use std::collections::VecDeque;

use paseka_adapter::{Cause, Outcome, Output, Request, Step, Tally};

use self::wire::{Ending, Wire};
use crate::stop::{OUTPUT_LIMIT, STREAM_CUT};

pub const SESSIONS_DIR: &str = ".kimi-code/sessions";

/// The agent that answers the prompt. The others are its helpers, and it may outlive their failures.
const MAIN_AGENT: &str = "main";

/// Together these stay under the host's 64 steps.
const MAX_FOLDERS: usize = 24;
const MAX_AGENTS: usize = 32;

// The names of the steps, in the order in which they run.
const LIST_FOLDERS: &str = "kimi-sessions";
const LIST_AGENTS: &str = "kimi-agents";
const READ_WIRE: &str = "kimi-usage";

/// Walks down to the session's files, one step at a time. It lists the workspaces' folders, tries
/// each until one has the session, and then reads the file of each of the session's agents.
pub struct SessionFiles {
    sessions_dir: String,
    session_id: String,
    workspace_name: String,
    started_ms: u64,
    /// The places where the session's `agents` folder may be, which are still to be tried.
    candidate_dirs: VecDeque<String>,
    /// The candidate that is being listed.
    agents_dir: String,
    /// The agents whose files are still to be read. The first is the one being read.
    unread_agents: VecDeque<String>,
    /// The agent sent no token counts over ACP.
    needs_usage: bool,
    tally: Tally,
    failure: Option<Outcome>,
    /// Why Kimi was waiting to call the model again when it ended.
    pub retry_cause: Option<Cause>,
}

impl SessionFiles {
    /// Asks for the first step, unless there is no safe place to look.
    pub fn start(
        request: &Request,
        session_id: &str,
        needs_usage: bool,
        out: &mut Output,
    ) -> Option<Self> {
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
            unread_agents: VecDeque::new(),
            needs_usage,
            tally: Tally::default(),
            failure: None,
            retry_cause: None,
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
                self.queue_agents(listing);
                self.read_next_file(out);
            }
            (_, file_text) => {
                self.on_file(file_text.unwrap_or_default(), out);
                self.read_next_file(out);
            }
        }
    }

    /// The failure that Kimi's good stop reason hid, if the files showed one.
    pub fn take_failure(&mut self) -> Option<Outcome> {
        self.failure.take()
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

    /// The main agent goes first, so that the limit never leaves it out.
    fn queue_agents(&mut self, listing: &str) {
        let (main, helpers): (Vec<_>, Vec<_>) =
            plain_names(listing).partition(|name| *name == MAIN_AGENT);

        for agent in main.into_iter().chain(helpers).take(MAX_AGENTS) {
            self.unread_agents.push_back(agent.into());
        }
    }

    fn read_next_file(&mut self, out: &mut Output) {
        let Some(agent) = self.unread_agents.front() else {
            self.log_if_nothing_found(out);
            return;
        };
        let path = format!("{}/{agent}/wire.jsonl", self.agents_dir);
        out.step(Step::read_file(READ_WIRE, path));
    }

    fn on_file(&mut self, file_text: &str, out: &mut Output) {
        let agent = self.unread_agents.pop_front();
        let wire = Wire::parse(file_text, self.started_ms);

        for usage in wire.usage {
            self.tally.add(usage);
        }
        if self.needs_usage && !self.tally.is_empty() {
            out.usage(&self.tally);
        }
        if agent.as_deref() == Some(MAIN_AGENT) {
            self.on_ending(wire.ending, out);
        }
    }

    fn on_ending(&mut self, ending: Ending, out: &mut Output) {
        match ending {
            Ending::Whole => {}
            Ending::OutputLimit => out.warn(OUTPUT_LIMIT),
            Ending::StreamCut => {
                let error = format!("{STREAM_CUT}: it has no finish reason");
                self.failure = Some(Outcome::failed(error).cause(Cause::Network));
            }
            Ending::Retrying(cause) => {
                out.log("warn", format!("retrying after: {cause}"));
                self.retry_cause = Cause::of_error(&cause);
            }
            Ending::Failed(cause) => {
                out.error(&cause);
                self.failure = Some(Outcome::failed(cause).cause_from_error());
            }
        }
    }

    /// At a higher level, the host would take this notice for the cause of a failure.
    fn log_if_nothing_found(&self, out: &mut Output) {
        if self.needs_usage && self.tally.is_empty() {
            let notice = format!("kimi left no token counts under ~/{SESSIONS_DIR}");
            out.log("info", notice);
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
