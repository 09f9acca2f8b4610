//! A launch as people and programs see it: `bee plan --json`, and `plan.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::attribution::{Attribution, attribution, shown_env_value};
use super::merge::environment::HIDDEN;
use super::{Form, Invocation, Spec};
use crate::adapter::contract::{Mode, Stdin, Step, Task};
use crate::adapter::powers::Confined;
use crate::adapter::{Source, Version};
use crate::base::hosts::HostRule;
use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::config::params::EnvMode;
use crate::process::Mount;
use crate::secret::MARKER;

/// A copied folder may have thousands of files.
const MOST_LISTED: usize = 100;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanView {
    pub bee: String,
    pub profile: Option<String>,
    pub adapter: AdapterView,
    pub agent_version: Option<Version>,
    pub mode: Mode,
    pub form: Form,
    pub argv: Vec<String>,
    pub dir: PathBuf,
    pub stdin: StdinView,
    pub params: ParamsView,
    /// Changes only. Null means removed.
    pub env: BTreeMap<String, Option<String>>,
    /// The variables whose values are never shown.
    pub redacted_env: Vec<String>,
    pub files: Vec<String>,
    pub steps: Vec<StepView>,
    pub sandbox: Option<SandboxView>,
    /// What a new worktree gets.
    pub copy: Vec<String>,
    pub setup: Vec<Vec<String>>,
    pub checks: Vec<CheckView>,
    pub repair: u32,
    pub protect: Vec<String>,

    pub skills: Vec<String>,
    #[serde(rename = "output_schema")]
    pub output_schema: Option<String>,
    pub attribution: BTreeMap<String, Attribution>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct AdapterView {
    pub id: String,
    pub version: String,
    pub sha256: String,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SandboxView {
    /// The host's folder that the agent has as its home.
    pub home: PathBuf,
    pub mounts: Vec<Mount>,
    pub hosts: Vec<HostRule>,
    /// Those that the agent gets a stand-in for.
    pub keys: Vec<KeyView>,
    /// The secrets that it can see.
    pub visible_keys: Vec<String>,
}

#[derive(Serialize)]
pub struct KeyView {
    pub name: String,
    pub hosts: Vec<HostRule>,
}

impl SandboxView {
    fn new(spec: &Spec, invocation: &Invocation) -> Option<Self> {
        let policy = invocation.policy.as_ref()?;
        let mut keys = Vec::new();
        for key in &policy.keys {
            keys.push(KeyView {
                name: key.name.clone(),
                hosts: key.hosts.clone(),
            });
        }
        Some(Self {
            home: spec.confinement.as_ref()?.home.clone(),
            mounts: invocation.mounts(spec)?.ordered(),
            hosts: policy.hosts.clone(),
            keys,
            visible_keys: visible_keys(spec, invocation),
        })
    }
}

fn visible_keys(spec: &Spec, invocation: &Invocation) -> Vec<String> {
    let secrets = &spec.secrets;
    let mut names = Vec::new();
    for (name, value) in &invocation.environment.variables {
        let name = name.to_string_lossy();
        let is_the_adapters = invocation
            .launch
            .env
            .iter()
            .any(|variable| variable.name == name);
        if !is_the_adapters && !secrets.all_in(&value.to_string_lossy()).is_empty() {
            names.push(name.into_owned());
        }
    }
    for server in invocation.request.mcp_servers.iter().flatten() {
        let values = server.env.iter().map(|(_, value)| value);
        for text in values.chain(&server.command).chain([&server.url]) {
            names.extend(
                secrets
                    .all_in(&secrets.expand(text, false))
                    .into_iter()
                    .map(|(name, _)| name),
            );
        }
    }
    names.sort();
    names.dedup();
    names
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StdinView {
    Empty,
    Prompt,
    Protocol,
    Terminal,
}

/// Keyed as in YAML.
#[derive(Serialize)]
pub struct ParamsView {
    pub model: Option<String>,
    pub yolo: bool,
    pub plan: bool,
    pub reasoning: Option<String>,
    pub binary: Option<String>,
    pub env: BTreeMap<String, String>,
    pub env_mode: EnvMode,
    pub timeout: Option<String>,
    pub sandbox: bool,
    pub allow: Vec<String>,
    pub budget: BudgetView,
    pub wait_for_limit: Option<String>,
    /// The profiles that would take over, in order.
    pub fallback: Vec<String>,
    pub options: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct BudgetView {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckView {
    pub command: Vec<String>,
    pub timeout_ms: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepView {
    pub name: String,
    /// `before` the start, or `beside` the agent.
    pub when: &'static str,
    pub action: String,
    pub timeout_ms: u64,
}

impl PlanView {
    pub fn new(spec: &Spec, invocation: &Invocation, warnings: &[Problem]) -> Self {
        let adapter = &spec.agent.adapter;
        let launch = &invocation.launch;

        let mut env = invocation.environment.changes.clone();
        let mut redacted_env = Vec::new();
        for (name, value) in &mut env {
            let Some(value) = value else { continue };
            spec.secrets.hide_in(value);
            if value.contains(HIDDEN) || value.contains(MARKER) {
                redacted_env.push(name.clone());
            }
        }

        let mut steps = Vec::new();
        for step in &launch.before {
            steps.push(StepView::new(spec, invocation, step, "before"));
        }
        for step in &launch.beside {
            steps.push(StepView::new(spec, invocation, step, "beside"));
        }

        let masked = |words: &Vec<String>| {
            words
                .iter()
                .map(|word| spec.secrets.hide(word).into_owned())
                .collect()
        };
        let mut checks = Vec::new();
        for check in &spec.proof.checks {
            checks.push(CheckView {
                command: masked(&check.value.words),
                timeout_ms: duration::millis(check.value.timeout),
            });
        }
        let set_up_commands = spec
            .set_up
            .commands
            .iter()
            .flat_map(|commands| &commands.value.0);
        let stdin = match launch.stdin {
            _ if spec.is_chat() => StdinView::Terminal,
            Stdin::Empty => StdinView::Empty,
            Stdin::Text(_) => StdinView::Prompt,
            Stdin::Open => StdinView::Protocol,
        };
        Self {
            bee: spec.record.bee.clone(),
            profile: text::non_empty(&spec.record.profile),
            adapter: AdapterView {
                id: adapter.id().into(),
                version: adapter.about().version.clone(),
                sha256: adapter.component.sha256.clone(),
                source: adapter.source.clone(),
            },
            agent_version: invocation.request.agent_version,
            mode: invocation.request.mode,
            form: spec.agent.form,
            argv: invocation.masked_argv(spec),
            dir: spec.site.workspace.clone(),
            stdin,
            params: ParamsView::new(spec),
            env,
            redacted_env,
            files: launch
                .files
                .iter()
                .map(|file| file.path.display())
                .collect(),
            steps,
            sandbox: SandboxView::new(spec, invocation),
            copy: spec
                .set_up
                .copies
                .iter()
                .take(MOST_LISTED)
                .cloned()
                .collect(),
            setup: set_up_commands.map(masked).collect(),
            checks,
            skills: spec.skills.names(),
            repair: spec.proof.most_repairs(),
            protect: spec
                .proof
                .protection
                .written
                .iter()
                .map(|pattern| pattern.value.clone())
                .collect(),
            output_schema: spec
                .proof
                .schema
                .as_ref()
                .and_then(|schema| schema.file.get().cloned()),
            attribution: attribution(spec, invocation).into_iter().collect(),
            warnings: warnings.iter().map(Problem::to_string).collect(),
        }
    }
}

impl ParamsView {
    fn new(spec: &Spec) -> Self {
        let agent = &spec.agent;
        let params = &agent.params;
        let hide = |text: &str| spec.secrets.hide(text).into_owned();

        let mut env = BTreeMap::new();
        for (name, field) in &params.env {
            let declared = field.get().map_or("", String::as_str);
            env.insert(name.clone(), shown_env_value(declared));
        }
        let mut options = BTreeMap::new();
        for (name, value) in &agent.briefing.options {
            options.insert(name.clone(), hide(value));
        }
        Self {
            model: agent.model.id.as_deref().map(hide),
            yolo: params.yolo.is_on(),
            plan: params.plan.is_on(),
            reasoning: params.reasoning.get().cloned(),
            binary: agent.provider.binary.get().cloned(),
            env,
            env_mode: params.env_mode.get().copied().unwrap_or_default(),
            timeout: spec.timeout().map(duration::format),
            sandbox: params.sandbox.is_on(),
            allow: agent
                .briefing
                .allow
                .iter()
                .map(|command| hide(command))
                .collect(),
            budget: BudgetView {
                usd: params.endurance.usd.get().map(|usd| usd.0),
                tokens: params.endurance.tokens.get().copied(),
            },
            wait_for_limit: params
                .endurance
                .wait_for_limit
                .get()
                .copied()
                .map(super::attribution::shown_wait),
            fallback: spec.fallback_profiles.clone(),
            options,
        }
    }
}

impl StepView {
    fn new(
        spec: &Spec,
        invocation: &Invocation,
        step: &Step<Confined>,
        when: &'static str,
    ) -> Self {
        let line = |args: &[String]| text::shell_line(&spec.agent.with_executable(args));
        let action = match &step.task {
            Task::Run(command) => format!("run {}", line(&command.args)),
            Task::Serve(command) => format!("serve {}", line(&command.args)),
            Task::Http(http) => {
                let loopback = invocation.request.loopback.as_ref();
                let port = loopback.map_or(0, |loopback| loopback.port);
                format!("{} {}", http.method, http.url(port))
            }
            Task::ReadFile(path) => format!("read {}", path.display()),
            Task::ListDir(path) => format!("list {}", path.display()),
            Task::Refused(reason) => reason.clone(),
        };
        Self {
            name: step.name.clone(),
            when,
            action: spec.secrets.hide(&action).into_owned(),
            timeout_ms: duration::millis(step.timeout),
        }
    }
}
