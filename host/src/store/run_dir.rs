//! One run's directory, and reading it.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::documents::{Meta, RequestFile, ResultFile, State, StatusFile};
use crate::base::folder::Folder;
use crate::base::problem::Problem;
use crate::base::text;
use crate::model::outcome::Cause;
use crate::model::outcome::{Outcome, Reason, Status};
use crate::model::proof::Changed;
use crate::model::usage::Usage;

const TITLE_LENGTH: usize = 200;
/// How much of a text is read. A JSON file may hold such a text, with escapes.
const TEXT_LIMIT: u64 = 256 << 20;
const JSON_LIMIT: u64 = 2 * TEXT_LIMIT;

#[derive(Clone, Debug)]
pub struct RunDir {
    pub path: PathBuf,
    /// Once this is set, it is the same folder wherever the path comes to lead.
    folder: Option<Arc<Folder>>,
}

/// One row of a list of sessions.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub agent_id: String,
    pub trace_id: String,
    pub bee: String,
    pub adapter: String,
    pub interactive: bool,
    pub state: State,
    pub reason: Option<Reason>,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub usage: Usage,
    pub cost_unknown: bool,
    pub provider_session_id: Option<String>,
    pub run_dir: PathBuf,
    /// The first line of its task.
    pub task: String,
    pub task_id: Option<String>,
    pub model: Option<String>,
    /// Why the provider turned it down. A run that is still live is waiting for that to end.
    pub cause: Option<Cause>,
    pub retry_at: Option<Timestamp>,
    /// The first line of what went wrong.
    pub error: Option<String>,
    /// Whether its last checks passed, if any ran.
    pub checks_passed: Option<bool>,
    pub changed: Option<Changed>,
    pub branch: Option<String>,
    pub fallback_of: Option<String>,
    /// A reactor has started it, and its task's state follows from it.
    #[serde(skip)]
    pub decides_its_task: bool,
}

impl Summary {
    /// Until `now`, for a run that has not ended.
    pub fn duration(&self, now: Timestamp) -> std::time::Duration {
        self.finished_at
            .unwrap_or(now)
            .duration_since(self.started_at)
            .unsigned_abs()
    }

    /// Whether its agent has worked in a worktree, and no patch says what it did there.
    pub fn has_unknown_changes(&self) -> bool {
        let had_an_agent = self.reason != Some(Reason::SetupFailed);
        had_an_agent && self.branch.is_some() && self.changed.is_none()
    }
}

impl RunDir {
    pub const PROMPT: &str = "prompt.txt";
    pub const SYSTEM: &str = "system.txt";
    pub const SUMMARY: &str = "summary.md";
    pub const META: &str = "meta.json";
    pub const REQUEST: &str = "request.json";
    pub const PLAN: &str = "plan.json";
    pub const STATUS: &str = "status.json";
    pub const RESULT: &str = "result.json";
    pub const SESSION: &str = "session.json";
    pub const MESSAGES: &str = "messages.ndjson";
    pub const STDOUT: &str = "stdout.log";
    pub const STDERR: &str = "stderr.log";
    pub const EVENTS: &str = "events.ndjson";
    pub const DEFERRED: &str = "deferred.ndjson";
    /// Events that wait for the launcher to mask them.
    pub const UNMASKED: &str = ".unmasked.ndjson";
    pub const PATCH: &str = "changes.patch";
    pub const TRANSCRIPT: &str = "transcript.ndjson";
    pub const NETWORK: &str = "network.ndjson";
    pub const CHECKS: &str = "checks.log";
    pub const SETUP: &str = "setup.log";
    pub const STEPS: &str = "steps.ndjson";

    pub fn new(path: PathBuf) -> Self {
        Self { path, folder: None }
    }

    /// The same directory, held open.
    pub fn opened(&self) -> Result<Self, Problem> {
        Ok(Self {
            path: self.path.clone(),
            folder: Some(self.folder()?),
        })
    }

    /// All reading and writing goes through this.
    pub fn folder(&self) -> Result<Arc<Folder>, Problem> {
        match &self.folder {
            Some(folder) => Ok(folder.clone()),
            None => Ok(Arc::new(Folder::open(&self.path)?)),
        }
    }

    /// The path of one of its files, to show or to hand on.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Whether a regular file has the name.
    pub fn has(&self, name: &str) -> bool {
        self.folder()
            .is_ok_and(|folder| folder.size(name).is_some())
    }

    /// At most `limit` bytes of a file's start. A missing file has none.
    pub fn bytes(&self, name: &str, limit: u64) -> Vec<u8> {
        let Ok(folder) = self.folder() else {
            return Vec::new();
        };
        folder.read(name, limit).unwrap_or_default()
    }

    /// The size of a file. A missing file has none.
    pub fn size(&self, name: &str) -> u64 {
        let folder = self.folder().ok();
        folder.and_then(|folder| folder.size(name)).unwrap_or(0)
    }

    /// Part of a file, as far as it is there.
    pub fn text_between(&self, name: &str, start: u64, end: u64) -> String {
        let mut bytes = Vec::new();
        if let Some(mut file) = self.folder().ok().and_then(|folder| folder.reader(name))
            && file.seek(SeekFrom::Start(start)).is_ok()
        {
            let length = end.saturating_sub(start).min(TEXT_LIMIT);
            let _ = file.take(length).read_to_end(&mut bytes);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.bytes(name, TEXT_LIMIT)).into_owned()
    }

    /// A missing or damaged file gives `None`.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&self.bytes(name, JSON_LIMIT)).ok()
    }

    pub fn meta(&self) -> Option<Meta> {
        let mut meta: Meta = self.json(Self::META)?;
        // The Go implementation marks a chat only by this file.
        meta.interactive |= self.has(Self::SESSION);
        Some(meta)
    }

    pub fn request(&self) -> Option<RequestFile> {
        self.json(Self::REQUEST)
    }

    pub fn status(&self) -> Option<StatusFile> {
        self.json(Self::STATUS)
    }

    pub fn result(&self) -> Option<ResultFile> {
        self.json(Self::RESULT)
    }

    pub fn summary(&self) -> Option<Summary> {
        let run = self.opened().ok()?;
        let meta = run.meta()?;
        let status = run.status().unwrap_or_default();
        let result = run.result().unwrap_or_default();
        let request = run.request().unwrap_or_default();
        let has_finished = status.finished_at > Timestamp::UNIX_EPOCH;
        let most_used = result
            .usage_by_model
            .iter()
            .max_by_key(|(_, usage)| usage.tokens());
        let used_model = most_used.map(|(model, _)| model.clone());
        Some(Summary {
            task: text::title(&request.task, TITLE_LENGTH),
            decides_its_task: request
                .dispatch
                .is_some_and(|dispatch| dispatch.is_of_the_task || dispatch.is_a_rework),
            task_id: text::non_empty(request.task_id),
            model: request.model.or(used_model),
            cause: result.cause.or(status.cause),
            retry_at: result.retry_at.or(status.retry_at),
            error: status.error.map(|error| text::title(&error, TITLE_LENGTH)),
            checks_passed: status.gate.map(|gate| gate.passed),
            changed: result.changed,
            branch: meta.branch,
            fallback_of: meta.fallback_of,
            agent_id: meta.agent_id,
            trace_id: meta.trace_id,
            bee: meta.bee,
            adapter: meta.adapter,
            interactive: meta.interactive,
            state: status.state,
            reason: status.reason,
            started_at: meta.started_at,
            finished_at: has_finished.then_some(status.finished_at),
            cost_unknown: result.has_unknown_cost(),
            usage: result.usage.unwrap_or_default().counts,
            provider_session_id: meta.provider_session_id,
            run_dir: run.path,
        })
    }

    /// The outcome of a run that has ended.
    pub fn outcome(&self) -> Option<Outcome> {
        let meta = self.meta()?;
        let result = self.result()?;
        let reason = result.reason.or_else(|| self.status()?.reason);
        let status = match (reason, result.status) {
            (Some(reason), _) => reason.status(),
            (None, State::Completed) => Status::Completed,
            (None, State::Cancelled) => Status::Cancelled,
            (None, _) => Status::Failed,
        };
        let exit_code = result.diagnostics.exit_code;
        Some(Outcome {
            status,
            reason,
            cost_unknown: result.has_unknown_cost(),
            summary: result.summary,
            error: result.diagnostics.error,
            hint: result.diagnostics.hint,
            warnings: result.warnings,
            exit_code: (exit_code >= 0).then_some(exit_code),
            signal: result.diagnostics.signal,
            duration_ms: result.duration_ms,
            usage: result.usage.unwrap_or_default().counts,
            usage_by_model: result.usage_by_model,
            agent_id: meta.agent_id,
            trace_id: meta.trace_id,
            provider_session_id: result.provider_session_id,
            resume_rejected: result.resume_rejected,
            resume_rejected_transient: result.resume_rejected_transient,
            cleanup_confirmed: result.cleanup_confirmed,
            run_dir: self.path.clone(),
            workspace: meta.workspace,
            branch: meta.branch,
            patch: self.has(Self::PATCH).then(|| self.file(Self::PATCH)),
            config_changed: result.config_changed,
            sandbox: result.sandbox,
            cause: result.cause,
            retry_at: result.retry_at.and_then(|time| time.try_into().ok()),
            output: result.output,
            gate: result.gate,
            attempts: result.attempts,
            fallback_of: meta.fallback_of,
            contract: result.contract,
            changed: result.changed,
        })
    }
}
