//! The format of a case. `docs/adapters.md` describes each key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::mcp;
use crate::adapter::contract::{
    Ending, Loopback, Mode, Request, Resume, ResumeVerdict, StepResult,
};
use crate::adapter::powers::Power;
use crate::adapter::{Descriptor, Feature, Version, reserved};
use crate::base::duration;
use crate::base::environ::Environ;
use crate::base::problem::Problem;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub adapter: Option<String>,
    #[serde(default)]
    pub given: Given,
    pub recording: Option<Recording>,
    pub exchange: Option<Vec<Turn>>,
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Given {
    pub chat: bool,
    pub prompt: Option<String>,
    pub system_prompt: Option<String>,
    pub params: Params,
    pub options: BTreeMap<String, String>,
    pub extra_args: Vec<String>,
    pub command: Option<Vec<String>>,
    pub raw: bool,
    pub steerable: bool,
    pub root: bool,
    pub confined: bool,
    pub skills_dir: Option<PathBuf>,
    pub output_schema: Option<Value>,
    pub budget_usd: Option<f64>,
    pub stop_at_limit: bool,
    pub wrapped: bool,
    pub config_file: Option<PathBuf>,
    pub agent_version: Option<Version>,
    pub timeout: Option<String>,
    pub variables: Vec<String>,
    pub mcp: Option<BTreeMap<String, mcp::Entry>>,
    pub resume: Option<Resume>,
    pub steps: Vec<StepAnswer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    pub model: Option<String>,
    pub yolo: bool,
    pub plan: bool,
    pub reasoning: Option<String>,
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepAnswer {
    pub name: String,
    pub output: Option<String>,
    pub error: Option<String>,
}

impl StepAnswer {
    pub fn result(&self) -> StepResult {
        let output = match &self.error {
            Some(error) => Err(error.clone()),
            None => Ok(self.output.clone().unwrap_or_default()),
        };
        StepResult {
            name: self.name.clone(),
            output,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    pub stdout: Option<PathBuf>,
    pub stderr: Option<PathBuf>,
    pub exit: Option<i32>,
    pub signal: Option<i32>,
    pub stopped: bool,
    /// The results of the steps that the session asked for, in order.
    pub steps: Vec<StepAnswer>,
}

/// The agent runs the hook command.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookCall {
    pub stdin: Value,
    /// What the reply must hold.
    pub prints: Value,
}

/// One entry of a scripted exchange. Frames are free-form JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    Sent(Value),
    Stdout(Value),
    Stderr(String),
    Timer(String),
    /// A duration, by which the clock moves on.
    Wait(String),
    Cancel(String),
    Say(String),
    Hook(HookCall),
    Step(StepAnswer),
    Check(State),
    Exit(i32),
    Signal(i32),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Settled,
    Unsettled,
    StdinClosed,
    Ready,
    NotReady,
    NothingSent,
    Delivered,
    /// The host has, or has not, begun to end the agent's processes.
    Stopped,
    Running,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub refused: Option<String>,
    pub argv: Option<Vec<String>>,
    pub env: BTreeMap<String, Value>,
    pub credential: Option<String>,
    pub stdin: Option<String>,
    pub files: BTreeMap<String, Value>,
    pub steps: Option<Vec<String>>,
    pub structured: Option<bool>,
    pub can_emit_events: Option<bool>,
    pub warnings: Option<Vec<String>>,
    pub messages: Option<Vec<Value>>,
    pub outcome: Option<ExpectedOutcome>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedOutcome {
    pub status: Option<Ending>,
    pub text: Option<String>,
    pub error: Option<String>,
    pub hint: Option<String>,
    pub session_id: Option<String>,
    pub resume: Option<ResumeVerdict>,
    pub relaunch: Option<bool>,
    /// A cause's name, or `none`.
    pub cause: Option<String>,
    pub retry_at: Option<i64>,
    pub retry_after_ms: Option<u64>,
    pub over_budget: Option<bool>,
    pub memo: BTreeMap<String, String>,
    pub usage: Option<BTreeMap<String, Counts>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Counts {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub cost_usd_ticks: Option<u64>,
}

impl Given {
    /// The request, with fixed values for all that would differ from run to run.
    pub fn request(&self, agent: &Descriptor) -> Result<Request, Problem> {
        let workspace = Path::new("/colony");
        let mut options = BTreeMap::new();
        for (name, value) in &self.options {
            let value = agent.option_value(name, value, &Environ::default(), workspace)?;
            options.insert(name.clone(), value);
        }
        let mut loopback = None;
        if agent.powers.contains(&Power::Loopback) {
            loopback = Some(Loopback {
                port: 4096,
                password: "[secret:PASSWORD]".into(),
            });
        }

        Ok(Request {
            adapter: agent.id.clone(),
            mode: if self.chat {
                Mode::Interactive
            } else {
                Mode::Afk
            },
            command: self.command.clone(),
            prompt: self.prompt.as_deref().unwrap_or("Write hello.txt").into(),
            system_prompt: self.system_prompt.clone().unwrap_or_default(),
            system_file: "/run/system.txt".into(),
            model: self.params.model.clone(),
            reasoning: self.params.reasoning.clone(),
            yolo: self.params.yolo,
            plan: self.params.plan,
            options,
            extra_args: reserved::filter_args(&self.extra_args, &agent.reserved).kept,
            mcp_servers: self.mcp.as_ref().map(mcp::servers).transpose()?,
            resume: self.resume.clone(),
            workspace: workspace.into(),
            run_dir: "/run".into(),
            private_dir: "/private".into(),
            loopback,
            steps: self.steps.iter().map(StepAnswer::result).collect(),
            variables: self.variables.clone(),
            run_id: "0123456789abcdef".into(),
            thread_name: "0123456789abcdef".into(),
            now_ms: 1_700_000_000_000,
            seed: "0123456789abcdef".repeat(2),
            home: Some("/home/user".into()),
            timeout: self.timeout.as_deref().map(duration::parse).transpose()?,
            config_file: self.config_file.clone(),
            hook_command: agent.has(Feature::Hooks).then(|| "paseka-hook".into()),
            agent_version: self.agent_version,
            continuity_notice: Some("History was lost.".into()),
            raw: self.raw,
            steerable: self.steerable,
            root: self.root,
            confined: self.confined,
            skills_dir: self.skills_dir.clone(),
            allow: self.params.allow.clone(),
            output_schema: self.output_schema.as_ref().map(Value::to_string),
            budget_usd: self.budget_usd,
            stop_at_limit: self.stop_at_limit,
            wrapped: self.wrapped,
        })
    }
}
