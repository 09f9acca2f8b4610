//! How a run ended.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::proof::{Attempt, Changed, ContractReport, Gate};
use crate::base::bounds::Interruption;
use crate::base::duration;
use crate::base::problem::Problem;
use crate::model::usage::Usage;

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The agent gave its own good ending, and its work has passed all that the bee asks for.
    Completed,
    /// Anything else that was not asked for.
    #[default]
    Failed,
    /// The agent gave the turn up by itself.
    Aborted,
    /// The time limit or a watchdog ended it.
    Timeout,
    /// A signal, `session stop` or [`Session::cancel`](crate::Session::cancel) ended it.
    Cancelled,
}

/// Why the launcher, and not the agent, decided the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The run's time limit.
    Timeout,
    /// No progress, and no tool running.
    Idle,
    /// No progress while a tool ran.
    Tool,
    /// No progress since the start.
    FirstProgress,
    /// No answer to a start-up request.
    Handshake,
    /// It was cancelled.
    Signal,
    /// The agent gave the turn up.
    Aborted,
    /// The events or the summary that the bee requires are missing.
    CompletionContract,
    /// The adapter trapped, looped or overstepped its powers.
    AdapterFault,
    /// The launching process went away.
    LauncherDied,
    /// The worktree could not be set up, so no agent was started.
    SetupFailed,
    /// A check did not pass.
    ChecksFailed,
    /// A protected file was changed.
    Protected,
    /// The answer does not fit the bee's schema.
    OutputSchema,
    /// The run went over a budget.
    Budget,
}

/// Why the provider turned the agent down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// Too many requests for now.
    RateLimit,
    /// A plan's window is used up.
    Quota,
    /// The account has no money left.
    Credit,
    /// The key or the login is missing or was rejected.
    Auth,
    /// The provider is busy.
    Overloaded,
    /// The request does not fit the model's context.
    Context,
    /// The provider could not be reached.
    Network,
    /// There is no such model for this account.
    Model,
}

impl Cause {
    /// Whether time alone ends it.
    pub(crate) fn passes(self) -> bool {
        matches!(self, Self::RateLimit | Self::Quota | Self::Overloaded)
    }

    /// Whether another account or provider would do better.
    pub(crate) fn is_of_the_account(self) -> bool {
        self.passes() || matches!(self, Self::Credit | Self::Auth)
    }
}

/// Why a provider has turned an agent down, and until when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rebuff {
    pub cause: Cause,
    pub retry_at: Option<Timestamp>,
}

impl Reason {
    pub(crate) fn status(self) -> Status {
        match self {
            Self::Timeout | Self::Idle | Self::Tool | Self::FirstProgress | Self::Handshake => {
                Status::Timeout
            }
            Self::Signal => Status::Cancelled,
            Self::Aborted => Status::Aborted,
            Self::CompletionContract
            | Self::AdapterFault
            | Self::LauncherDied
            | Self::SetupFailed
            | Self::ChecksFailed
            | Self::Protected
            | Self::OutputSchema
            | Self::Budget => Status::Failed,
        }
    }
}

/// The one result of a session. As JSON it is the last line of `bee run --json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename = "outcome", rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub status: Status,
    /// Why, if the launcher decided that.
    pub reason: Option<Reason>,
    /// Why the provider turned the agent down, if it did and the adapter can tell.
    pub cause: Option<Cause>,
    /// When the provider's limit ends, if that is known.
    #[serde(serialize_with = "as_timestamp")]
    pub retry_at: Option<SystemTime>,
    /// The agent's last answer, or the `summary.md` that it wrote. It may be empty.
    pub summary: String,
    /// What went wrong, in the agent's own words where there are any.
    pub error: Option<String>,
    /// What to do about the error.
    pub hint: Option<String>,
    /// What was asked for and not done, such as a denied write.
    pub warnings: Vec<String>,
    /// The agent's exit code, unless a signal ended it.
    pub exit_code: Option<i32>,
    /// The signal that ended the agent.
    pub signal: Option<i32>,
    /// From the launch to the result.
    pub duration_ms: u64,
    /// The sum over all models, for this run only.
    pub usage: Usage,
    /// The same, per model.
    pub usage_by_model: BTreeMap<String, Usage>,
    /// The agent did not report all that the run cost, so the cost in `usage` is only a lower bound.
    pub cost_unknown: bool,
    /// The id of the run, which `paseka session` commands take.
    pub agent_id: String,
    /// The group of runs that it belongs to.
    pub trace_id: String,
    /// The agent's own id for the session.
    pub provider_session_id: Option<String>,
    /// The session that was to be resumed is gone for good.
    pub resume_rejected: bool,
    /// The session that was to be resumed could not be used now, but may work later.
    pub resume_rejected_transient: bool,
    /// Every process of the run is known to be gone. If not, do not start it again in this workspace.
    pub cleanup_confirmed: bool,
    /// The run's record.
    pub run_dir: PathBuf,
    /// Where the agent worked.
    pub workspace: PathBuf,
    /// The branch of the trace's worktree, if it ran in one.
    pub branch: Option<String>,
    /// `changes.patch`, if one was written.
    pub patch: Option<PathBuf>,
    /// The files under `.paseka/` that changed during the run, relative to the colony's root.
    pub config_changed: Vec<PathBuf>,
    /// What its sandbox saw, if the run was confined.
    pub sandbox: Option<SandboxReport>,
    /// The answer as JSON, if the run had an output schema and the answer fits it.
    pub output: Option<serde_json::Value>,
    /// The last check of the last attempt. If that failed, it is why.
    pub gate: Option<Gate>,
    /// Each start of the agent, in order.
    pub attempts: Vec<Attempt>,
    /// The run that this one took over from.
    pub fallback_of: Option<String>,
    pub(crate) contract: Option<ContractReport>,
    pub(crate) changed: Option<Changed>,
}

fn as_timestamp<S: serde::Serializer>(
    time: &Option<SystemTime>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    time.and_then(|time| Timestamp::try_from(time).ok())
        .serialize(serializer)
}

/// What a confined run's sandbox saw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SandboxReport {
    /// The hosts that it was refused, each as the entry of `network` that would allow it.
    pub refused_hosts: Vec<String>,
}

impl Outcome {
    pub(crate) fn retry_time(&self) -> Option<Timestamp> {
        Timestamp::try_from(self.retry_at?).ok()
    }

    /// Gives the outcome the status, the reason and the words of a failure.
    pub(crate) fn fail(&mut self, failure: Failure) {
        self.status = failure.status();
        self.reason = failure.reason;
        self.error = Some(failure.problem.message);
        self.hint = failure.problem.hint;
    }
}

/// Why a run is not completed.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: Option<Reason>,
    pub problem: Problem,
}

impl Failure {
    pub fn new(reason: Reason, problem: Problem) -> Self {
        Self {
            reason: Some(reason),
            problem,
        }
    }

    pub fn status(&self) -> Status {
        self.reason.map_or(Status::Failed, Reason::status)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self {
            reason: None,
            problem,
        }
    }
}

impl From<Interruption> for Failure {
    fn from(interruption: Interruption) -> Self {
        match interruption {
            Interruption::Cancelled => {
                Self::new(Reason::Signal, Problem::new("the run was cancelled"))
            }
            Interruption::TimedOut(limit) => {
                let limit = duration::format(limit);
                let problem = Problem::new(format!("the run reached its time limit of {limit}"))
                    .hint("if it needs longer, raise `timeout`");
                Self::new(Reason::Timeout, problem)
            }
        }
    }
}
