//! What a run has to show for itself: its attempts, their checks, and what it changed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::event::EventType;
use super::outcome::{Cause, Reason, Status};
use super::usage::Usage;

/// One start of a run's agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attempt {
    /// Why it was made.
    pub kind: AttemptKind,
    /// How it ended.
    pub status: Status,
    /// Why, if the launcher decided that.
    pub reason: Option<Reason>,
    /// Why the provider turned the agent down, if it did.
    pub cause: Option<Cause>,
    /// The start of what went wrong.
    pub error: Option<String>,
    /// How long the run waited before it.
    pub waited_ms: u64,
    /// How long it took, with its checks.
    pub duration_ms: u64,
    /// What it used.
    pub usage: Usage,
    /// The checks that ran after it, up to the first that failed.
    pub checks: Vec<Gate>,
}

/// Why an attempt was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AttemptKind {
    /// It is the run's first.
    #[default]
    First,
    /// The agent's start had failed.
    Relaunch,
    /// The session that was to be resumed was lost.
    FreshSession,
    /// The work did not pass, so the agent was sent back.
    Repair,
    /// A limit of the provider's was waited out.
    Wait,
}

/// The result of one check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Gate {
    /// Its words, with secrets masked.
    pub command: Vec<String>,
    /// It ended with exit code 0.
    pub passed: bool,
    /// This is -1 if it had no exit status.
    pub exit_code: i32,
    /// How long it took.
    pub duration_ms: u64,
    /// It reached its own time limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    /// The log lacks part of its output.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// The file that has its output.
    pub log_path: PathBuf,
    /// The offsets in that file between which its output is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) log_range: Option<(u64, u64)>,
    /// Why it did not pass: `exit`, `signal`, `timeout`, `exec` or `log`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The name of the signal that ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// All of this in one line.
    pub summary: String,
}

/// What came of a bee's completion contract.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContractReport {
    pub status: ContractStatus,
    #[serde(default)]
    pub intent: String,
    pub rules: usize,
    pub observations: Vec<Observation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ContractStatus {
    Passed,
    Failed,
    /// The run's events could not be read.
    Unavailable,
}

/// One rule of a contract, and how many events met it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    pub r#type: EventType,
    pub kind_one_of: Vec<String>,
    pub want: usize,
    pub got: usize,
    pub satisfied: bool,
}

/// The size of a patch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changed {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

impl Changed {
    pub fn add(&mut self, other: Self) {
        self.files += other.files;
        self.added += other.added;
        self.removed += other.removed;
    }
}
