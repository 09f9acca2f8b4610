//! The host's own form of what crosses the boundary. `wit/adapter.wit` documents each item.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Version;
use super::mcp::Server;
use crate::model::message::Message;
use crate::model::outcome::Cause;
use crate::model::usage::ModelUsage;
use crate::process::Exit;

/// Who drives the agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Afk,
    Interactive,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub adapter: String,
    pub mode: Mode,
    pub command: Option<Vec<String>>,
    pub prompt: String,
    pub system_prompt: String,
    pub system_file: PathBuf,
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub yolo: bool,
    pub plan: bool,
    pub allow: Vec<String>,
    pub output_schema: Option<String>,
    pub budget_usd: Option<f64>,
    pub stop_at_limit: bool,
    pub options: BTreeMap<String, String>,
    pub extra_args: Vec<String>,
    pub mcp_servers: Option<Vec<Server>>,
    pub resume: Option<Resume>,
    pub workspace: PathBuf,
    pub run_dir: PathBuf,
    pub private_dir: PathBuf,
    pub loopback: Option<Loopback>,
    pub steps: Vec<StepResult>,
    pub variables: Vec<String>,
    pub run_id: String,
    pub thread_name: String,
    pub now_ms: i64,
    pub seed: String,
    pub home: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub config_file: Option<PathBuf>,
    pub hook_command: Option<String>,
    pub agent_version: Option<Version>,
    pub continuity_notice: Option<String>,
    pub raw: bool,
    pub steerable: bool,
    pub root: bool,
    pub confined: bool,

    /// The folder of the skills that the system prompt offers, which the agent must be able to read.
    pub skills_dir: Option<PathBuf>,
    pub wrapped: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    pub session_id: String,
    pub memo: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loopback {
    pub port: u16,
    /// A secret reference.
    pub password: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepResult {
    pub name: String,
    pub output: Result<String, String>,
}

/// Text that may hold secret references.
#[derive(Clone, Debug, PartialEq)]
pub struct Payload {
    pub text: String,
    pub json: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Set(Payload),
    MergeJson(Payload),
    Unset,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step<P = PathBuf> {
    pub name: String,
    pub task: Task<P>,
    pub timeout: Duration,
}

/// `P` is a path as the guest gave it, or one that has been checked.
#[derive(Clone, Debug, PartialEq)]
pub enum Task<P> {
    Run(Command),
    Serve(Command),
    Http(Http),
    ReadFile(P),
    ListDir(P),
    /// The host will not do it, so it fails with this reason.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub args: Vec<String>,
    pub env: Vec<Variable>,
    /// It is ended once it has printed a line.
    pub ends_at_first_line: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Http {
    pub method: String,
    pub path: String,
    pub body: Option<Payload>,
    pub user: Option<String>,
    pub retry: bool,
}

impl Http {
    pub fn url(&self, port: u16) -> String {
        format!("http://127.0.0.1:{port}{}", self.path)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stdin {
    Empty,
    Text(Payload),
    Open,
}

/// A file that the host is to write before the start.
#[derive(Clone, Debug, PartialEq)]
pub struct File<P = PathBuf> {
    pub path: P,
    pub content: Payload,
}

/// The guest's defaults for the watchdogs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub idle: Option<Duration>,
    pub tool: Option<Duration>,
    pub first_progress: Option<Duration>,
    pub interrupt: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch<P = PathBuf> {
    pub args: Vec<String>,
    pub env: Vec<Variable>,
    pub credential: Option<String>,
    pub files: Vec<File<P>>,
    pub stdin: Stdin,
    pub structured: bool,
    pub can_emit_events: bool,
    pub limits: Limits,
    pub before: Vec<Step<P>>,
    pub beside: Vec<Step<P>>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub reason: String,
    pub hint: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Input {
    Stdout(String),
    Stderr(String),
    StdinFailed,
    Overflow,
    Timer(String),
    Cancel(String),
    Supplement { id: u32, text: String },
    Hook { id: u32, text: String },
    Step(StepResult),
    Exit { exit: Exit, stopped: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Message(Message),
    Write(Payload),
    CloseStdin,
    SetTimer(String, Duration),
    ClearTimer(String),
    SessionId(String),
    Remember(String, String),
    Usage(Vec<ModelUsage>),
    Warning(String),
    Progress(Option<String>),
    Handshake(Option<Handshake>),
    SupplementReady(bool),
    SupplementDone(u32, Result<(), String>),
    HookReply(u32, Payload),
    BackgroundStarted(String),
    BackgroundEnded(String),
    /// The next text starts another message.
    NewParagraph,
    Step(Step),
    Settle(Duration),
    Unsettle,
}

/// A start-up request that the agent has not answered yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Handshake {
    pub request: String,
    pub limit: Duration,
}

/// How the agent says that it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Failed,
    Aborted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResumeVerdict {
    #[default]
    NotRejected,
    Rejected,
    Transient,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub ending: Ending,
    pub text: String,
    pub error: Option<String>,
    pub hint: Option<String>,
    pub resume: ResumeVerdict,
    pub relaunch: bool,
    pub forget_session: bool,
    pub cause: Option<Cause>,
    pub limit_end: Option<LimitEnd>,
    /// The agent stopped at its own limit on cost.
    pub over_budget: bool,
}

/// When a provider's limit ends. An adapter has no clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LimitEnd {
    At(Timestamp),
    After(Duration),
}
