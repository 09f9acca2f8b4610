//! `bees/<role>.yaml` and its uncommitted overlay.

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::checks::Checks;
use super::command::{self, ExtraArgs, Words};
use super::contract::Contract;
use super::params::{EnvMode, Params, ParamsFile};
use super::skills::{Delivery, Wanted};
use crate::base::problem::{Findings, Problem};
use crate::base::{duration, text};
use crate::model::event::{EventType, Pattern, Proposal};
use crate::model::event_input::is_subject;
use crate::yaml::{self, Declared, Span, non_blank};

/// What an overlay's stem ends with.
pub const OVERLAY: &str = ".local";

/// One role of a colony: `.paseka/bees/<role>.yaml`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "paseka bee")]
pub struct Bee {
    /// The stem of the file, by which commands name the bee.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub path: PathBuf,
    /// The name in templates and records. The default is the file's stem.
    role: Option<String>,
    /// An adapter id. `paseka adapter list` shows them.
    pub adapter: Option<Declared<String>>,
    /// A path below `prompts/`.
    pub prompt_template: Option<Declared<String>>,
    /// A path below `prompts/`.
    pub system_template: Option<Declared<String>>,
    /// One of the colony's `sectors`, as the workspace.
    pub sector: Option<Declared<String>>,
    /// Run in the trace's git worktree.
    pub worktree: Option<Declared<bool>>,
    /// The values that `--intent` may take. The default comes from the partials `<role>-intent-*.md`.
    pub intents: Vec<String>,
    pub default_intent: Option<String>,
    #[schemars(with = "ParamsFile")]
    pub params: Params,
    /// Run this instead of what the adapter would build. `$PROMPT` and other variables expand.
    pub command: Option<Declared<Words>>,
    /// Run this after each run or chat, whatever its status.
    pub post_exec: Option<Declared<Words>>,
    /// The time limit of `post_exec`. The default is 5m.
    pub post_exec_timeout: Option<Span>,
    /// More arguments for the bee's own adapter, or a map of them by adapter id.
    pub extra_args: Option<Declared<ExtraArgs>>,
    /// A JSON file of MCP servers, relative to the colony's root.
    pub mcp_config: Option<Declared<String>>,
    pub watchdog: Watchdog,
    /// The events on which the reactor runs this bee.
    pub subscribes: Vec<Declared<Subscription>>,
    /// The events that this bee sends.
    pub publishes: Vec<Declared<Pattern>>,
    pub completion_contract: Contract,
    pub run_summary: RunSummary,
    /// Commands that the work must pass, after every run that is otherwise completed.
    pub checks: Option<Declared<Checks>>,
    /// How often the agent is sent back when its work does not pass. The default is 0.
    pub repair: Option<Declared<u32>>,
    /// Paths or patterns that the agent must not change, from the colony's root.
    pub protect: Vec<Declared<String>>,
    /// A JSON Schema that the answer must fit, as a path from the root or from `.paseka`.
    pub output_schema: Option<Declared<String>>,
    /// The skills that it is offered, by name or with `*`. It replaces `defaults.skills`.
    pub skills: Wanted,
    pub skills_delivery: Option<Declared<Delivery>>,
}

/// Limits on a silent agent. They apply to runs with structured output.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Watchdog {
    /// No progress and no tool running. The default is 30m, or the adapter's.
    pub idle: Option<Limit>,
    /// No progress while a tool runs. The default is 2h.
    pub tool: Option<Limit>,
    /// No progress since the start. Off unless the adapter has a default.
    pub first_progress: Option<Limit>,
    /// No answer to a start-up request. The default is the adapter's.
    pub handshake: Option<Span>,
    /// From the protocol's cancel to SIGTERM. The default is 2s, or the adapter's.
    pub interrupt: Option<Span>,
}

/// A duration, or `off`.
#[derive(Clone, Copy, Debug, JsonSchema)]
pub struct Limit(#[schemars(with = "String")] pub Option<Duration>);

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if yaml::parse_bool(&text) == Some(false) {
            return Ok(Self(None));
        }
        let limit = duration::parse(&text).map_err(yaml::raise)?;
        Ok(Self(Some(limit)))
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Subscription {
    r#type: EventType,
    /// Without one, every kind matches.
    kind: Option<String>,
    /// The default is `task` for kinds that start with `task.`, and otherwise `direct`.
    dispatch: Option<Dispatch>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dispatch {
    Task,
    Direct,
}

impl Subscription {
    pub fn pattern(&self) -> Pattern {
        Pattern {
            r#type: self.r#type,
            kind: self.kind.clone(),
        }
    }

    pub fn dispatch(&self) -> Dispatch {
        match (self.dispatch, &self.kind) {
            (Some(declared), _) => declared,
            (None, Some(kind)) if kind.starts_with("task.") => Dispatch::Task,
            (None, _) => Dispatch::Direct,
        }
    }
}

/// Whether a completed run gets a `run.summary` event. `required` fails a run with no summary.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunSummary {
    #[default]
    Auto,
    Required,
    Disabled,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Overlay {
    prompt_template: Option<Declared<String>>,
    system_template: Option<Declared<String>>,
}

impl Bee {
    /// The bee of a task that has no colony.
    pub fn unnamed(name: &str) -> Self {
        Self {
            name: name.into(),
            run_summary: RunSummary::Disabled,
            ..Self::default()
        }
    }

    pub(super) fn load(path: &Path, name: &str, findings: &mut Findings) -> Option<Self> {
        let mut bee: Self = yaml::load(path, findings)?;
        bee.name = name.into();
        bee.path = path.into();
        bee.adapter = non_blank(&bee.adapter);
        bee.sector = non_blank(&bee.sector);
        bee.mcp_config = non_blank(&bee.mcp_config);
        bee.output_schema = non_blank(&bee.output_schema);

        let overlay_stem = format!("{name}{OVERLAY}");
        let overlay: Overlay =
            yaml::load_named(path.parent()?, &overlay_stem, findings).unwrap_or_default();
        bee.prompt_template =
            non_blank(&overlay.prompt_template).or(non_blank(&bee.prompt_template));
        bee.system_template =
            non_blank(&overlay.system_template).or(non_blank(&bee.system_template));

        bee.check_commands(findings);
        bee.check_events(findings);
        Some(bee)
    }

    pub fn role(&self) -> &str {
        let declared = self.role.as_deref().and_then(text::non_blank);
        declared.unwrap_or(&self.name)
    }

    /// `worktree` as declared, or as a bee that deals only in isolated proposals needs it.
    pub fn worktree(&self) -> Option<Declared<bool>> {
        if self.worktree.is_some() {
            return self.worktree.clone();
        }
        let demands = self.workspace_demands();
        if demands.iter().all(|demand| demand.value) {
            return demands.first().cloned();
        }
        None
    }

    pub fn publishes(&self, r#type: EventType, kind: &str) -> bool {
        self.publishes
            .iter()
            .any(|pattern| pattern.value.matches(r#type, kind))
    }

    pub fn subscribes(&self, r#type: EventType, kind: &str) -> bool {
        self.subscribed()
            .any(|pattern| pattern.value.matches(r#type, kind))
    }

    /// What its subscriptions match, whatever their dispatch.
    pub fn subscribed(&self) -> impl Iterator<Item = Declared<Pattern>> {
        self.subscribes
            .iter()
            .map(|subscription| subscription.with(subscription.value.pattern()))
    }

    /// What each declared proposal kind says about `worktree`. Publishing both kinds says nothing.
    fn workspace_demands(&self) -> Vec<Declared<bool>> {
        let is_published =
            |proposal: &Proposal| self.publishes(EventType::Mutation, proposal.kind());
        let mut patterns = Vec::new();
        if !Proposal::ALL.iter().all(is_published) {
            patterns.extend(self.publishes.iter().cloned());
        }
        patterns.extend(self.subscribed());

        let mut demands = Vec::new();
        for pattern in patterns {
            if let Some(proposal) = pattern.value.proposal() {
                demands.push(pattern.with(proposal == Proposal::Isolated));
            }
        }
        demands
    }

    fn check_commands(&self, findings: &mut Findings) {
        for command in [&self.command, &self.post_exec] {
            if let Some(words) = command
                && words.value.0.is_empty()
            {
                let problem = Problem::new("the command is empty").at(&words.at);
                findings.error(problem.hint("name a program, or remove the key"));
            }
        }

        for words in self.command.iter().chain(&self.post_exec) {
            if !words.value.0.is_empty()
                && let Err(problem) = command::require_a_program(&words.value.0)
            {
                findings.warn(problem.at(&words.at).hint("write `sh -c '…'`"));
            }
        }
        if self.command.is_some() {
            self.check_params_beside_command(findings);
        }
    }

    fn check_params_beside_command(&self, findings: &mut Findings) {
        let mut keys = self.params.mapped_keys();
        if let Some(variable) = self.params.env.values().next() {
            keys.insert("env", &variable.at);
        }
        if let Some(mode) = &self.params.env_mode
            && mode.value == EnvMode::Strict
        {
            keys.insert("env_mode", &mode.at);
        }
        if let Some(first_place) = keys.values().next() {
            let names: Vec<String> = keys.keys().map(|key| format!("`{key}`")).collect();
            let message = format!(
                "`command` cannot be combined with the params {}",
                names.join(", ")
            );
            let hint = "remove them or `command`; such a bee takes `env` and `env_mode` from \
                `defaults.params` or a profile";
            findings.error(Problem::new(message).at(first_place).hint(hint));
        }

        for (name, key) in [
            ("allow", &self.params.allow),
            ("fallback", &self.params.fallback),
        ] {
            if let Some(key) = key {
                findings.warn(
                    Problem::new(format!("`{name}` does nothing beside `command`"))
                        .at(&key.at)
                        .hint("remove it"),
                );
            }
        }
        if let Some(yolo) = &self.params.yolo {
            let problem = Problem::new("`yolo` does nothing beside `command`").at(&yolo.at);
            findings.warn(problem.hint("put the agent's own flag in the command"));
        }
    }

    fn check_events(&self, findings: &mut Findings) {
        for pattern in self.subscribed().chain(self.publishes.iter().cloned()) {
            if let Some(kind) = pattern
                .value
                .kind
                .as_deref()
                .filter(|kind| !kind.is_empty() && !is_subject(kind))
            {
                let problem =
                    Problem::new(format!("no event can have the kind `{kind}`")).at(&pattern.at);
                findings.warn(problem.hint("write each kind in an entry of its own, with no `*`; an entry with no `kind` matches all"));
            }
        }
        self.completion_contract.check(findings);

        let Some(worktree) = &self.worktree else {
            return;
        };
        let demands = self.workspace_demands();
        let Some(demand) = demands.iter().find(|demand| demand.value != worktree.value) else {
            return;
        };
        let proposal = if demand.value {
            Proposal::Isolated
        } else {
            Proposal::Root
        };
        let message = format!(
            "`worktree: {}` contradicts `{}` on line {}",
            worktree.value,
            proposal.kind(),
            demand.at.line
        );
        let hint = format!("set `worktree: {}`, or change the kind", demand.value);
        findings.error(Problem::new(message).at(&worktree.at).hint(hint));
    }
}
