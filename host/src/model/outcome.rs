//! How a run ended.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::bounds::Interruption;
use crate::base::duration;
use crate::base::problem::Problem;
use crate::model::message::Usage;

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The agent gave its own good ending, and the bee's contract holds.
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
impl Reason {
    pub(crate) fn status(self) -> Status {
        match self {
            Self::Timeout | Self::Idle | Self::Tool | Self::FirstProgress | Self::Handshake => {
                Status::Timeout
            }
            Self::Signal => Status::Cancelled,
            Self::Aborted => Status::Aborted,
            Self::CompletionContract | Self::AdapterFault | Self::LauncherDied => Status::Failed,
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
