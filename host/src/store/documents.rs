//! The JSON files of a run directory. Fields may be added; none is ever renamed or removed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::outcome::Cause;
use crate::model::outcome::{Reason, SandboxReport, Status};
use crate::model::proof::{Attempt, Changed, ContractReport, Gate};
use crate::model::usage::Usage;

/// `finishedAt` of a run that has not finished: the zero time of the Go implementation.
pub const NEVER: Timestamp = Timestamp::constant(-62_135_596_800, 0);

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed => Self::Completed,
            Status::Failed | Status::Aborted => Self::Failed,
            Status::Timeout | Status::Cancelled => Self::Cancelled,
        }
    }
}

/// `meta.json`. It is written before the start, and again whenever the session id or the memo changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub trace_id: String,
    pub agent_id: String,
    pub bee: String,
    pub adapter: String,
    pub adapter_version: String,
    pub adapter_sha256: String,
    pub adapter_pinned: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub agent_version: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub interactive: bool,
    pub workspace: PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub provider_session_id: Option<String>,
    /// What the adapter wants to know again on a resume.
    #[serde(skip_serializing_if = "is_default")]
    pub memo: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub resumed_from: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fallback_of: Option<String>,
    pub profile: String,
    pub started_at: Timestamp,
}

/// `request.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestFile {
    pub protocol_version: String,
    pub trace_id: String,
    pub agent_id: String,
    pub bee: String,
    /// The stem of the bee's file, where its role has another name.
    #[serde(skip_serializing_if = "is_default")]
    pub bee_file: Option<String>,
    pub adapter: String,
    pub workspace: PathBuf,
    /// Empty for a task that had no colony.
    pub colony_root: PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    pub task_id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub task: String,
    #[serde(skip_serializing_if = "is_default")]
    pub intent: String,
    #[serde(skip_serializing_if = "is_default")]
    pub sector: String,
    #[serde(skip_serializing_if = "is_default")]
    pub insights: Vec<String>,
    pub result_path: PathBuf,
    pub event_log_path: PathBuf,
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model_alias: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub profile: String,
    pub launch_form: String,
    #[serde(skip_serializing_if = "is_default")]
    pub raw: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub steerable: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub confined: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub dispatch: Option<Dispatch>,

    /// The names of the skills that it was offered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub overrides: Overrides,
}

impl RequestFile {
    /// The name by which commands know the bee.
    pub fn bee_stem(&self) -> &str {
        self.bee_file.as_ref().unwrap_or(&self.bee)
    }
}

/// Why a reactor has started a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dispatch {
    /// The event's id, a slash and the bee. After a crash it shows which work is done.
    pub key: String,
    /// The run is its task's own, and not one that an event about the task woke.
    pub is_of_the_task: bool,
    /// It is to mend what has failed that task's checks.
    pub is_a_rework: bool,
}

/// What the command line set above the files. A resume keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Overrides {
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub yolo: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub plan: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub extra_args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub adapter: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub base: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub repair: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub output_schema: Option<PathBuf>,
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_usd: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_tokens: Option<u64>,
    /// Zero turns waiting off.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_for_limit_ms: Option<u64>,
}

/// `status.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatusFile {
    pub protocol_version: String,
    pub state: State,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "is_default")]
    pub pid: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub exit_code: Option<i32>,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub gate: Option<Gate>,
    /// Why a live run is waiting, and until when.
    #[serde(skip_serializing_if = "is_default")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "is_default")]
    pub retry_at: Option<Timestamp>,
}

/// `result.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResultFile {
    pub protocol_version: String,
    pub trace_id: String,
    pub agent_id: String,
    pub status: State,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<Reason>,
    pub summary: String,
    pub artifacts: Vec<Artifact>,
    pub diagnostics: Diagnostics,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<TotalUsage>,
    pub usage_by_model: BTreeMap<String, Usage>,
    pub cost_unknown: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub provider_session_id: Option<String>,
    pub resume_rejected: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub resume_rejected_transient: bool,
    pub cleanup_confirmed: bool,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub config_changed: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxReport>,
    #[serde(skip_serializing_if = "is_default")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "is_default")]
    pub retry_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub gate: Option<Gate>,
    #[serde(skip_serializing_if = "is_default")]
    pub contract: Option<ContractReport>,
    #[serde(skip_serializing_if = "is_default")]
    pub changed: Option<Changed>,
    /// A result of version 1.0 has none.
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: Vec<Attempt>,

    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills_used: Vec<super::skills::SkillUse>,
    pub duration_ms: u64,
    pub finished_at: Timestamp,
}

impl ResultFile {
    /// A result of version 1.0 does not say, but tokens with no cost show it.
    pub fn has_unknown_cost(&self) -> bool {
        let has_no_cost = |usage: &Usage| usage.cost_usd_ticks == 0;
        let is_of_version_1 = self.attempts.is_empty();
        self.cost_unknown || (is_of_version_1 && self.usage_by_model.values().any(has_no_cost))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Artifact {
    pub kind: String,
    pub path: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Diagnostics {
    /// -1 after a signal.
    pub exit_code: i32,
    #[serde(skip_serializing_if = "is_default")]
    pub signal: Option<i32>,
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hint: Option<String>,
    /// Its last 2 KiB.
    #[serde(skip_serializing_if = "is_default")]
    pub stderr: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TotalUsage {
    #[serde(flatten)]
    pub counts: Usage,
    pub duration_ms: u64,
    /// The adapter that read it.
    pub source: String,
}

/// `session.json`, for chats.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionFile<'a> {
    pub protocol_version: &'a str,
    pub session_id: &'a str,
    pub trace_id: &'a str,
    pub agent_id: &'a str,
    pub bee: &'a str,
    pub adapter: &'a str,
    pub workspace: &'a PathBuf,
    pub colony_root: PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    pub pid: Option<u32>,
    /// `active` until it ends.
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<TotalUsage>,
    #[serde(skip_serializing_if = "is_default")]
    pub provider_session_id: Option<&'a str>,
    #[serde(skip_serializing_if = "is_default")]
    pub resumed_from: Option<&'a str>,
    pub profile: &'a str,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
}

/// A line of `steps.ndjson`: what one of the adapter's steps gave.
#[derive(Serialize, Deserialize)]
pub struct StepLine {
    pub name: String,
    pub when: StepTime,
    pub output: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepTime {
    Before,
    Beside,
    /// The session asked for it.
    Session,
}

/// A line of a chat's `transcript.ndjson`.
#[derive(Serialize)]
pub struct TranscriptLine<'a> {
    pub at: Timestamp,
    pub role: Speaker,
    pub content: &'a str,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Agent,
    System,
}
