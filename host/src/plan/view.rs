//! A plan as people and programs see it. It is a view of the merge, never a second one.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::merge::environment::HIDDEN;
use super::merge::layers::AliasStep;
use super::merge::origin::{Field, Layer, Origin, Sourced};
use super::{Form, LaunchPlan};
use crate::adapter::contract::{Mode, Stdin, Step, Task};
use crate::adapter::powers::Confined;
use crate::adapter::{Source, Version};
use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::config::params::EnvMode;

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
    pub options: BTreeMap<String, String>,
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

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Shown {
    Unset,
    Bool(bool),
    Text(String),
    Words(Vec<String>),
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => f.write_str("-"),
            Self::Bool(on) => on.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::Words(words) => f.write_str(&text::shell_line(words)),
        }
    }
}

/// One setting: its value, who set it, and whom that overrode, highest first.
#[derive(Serialize)]
pub struct Attribution {
    #[serde(flatten)]
    pub winner: Sourced<Shown>,
    pub overrode: Vec<Sourced<Shown>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<AliasStep>,
}

impl Attribution {
    fn of<T>(field: &Field<T>, show: impl Fn(&T) -> Shown) -> Self {
        let mut all = field.0.iter().rev().map(|one| Sourced {
            value: show(&one.value),
            origin: one.origin.clone(),
        });
        Self {
            winner: all.next().unwrap_or(Sourced {
                value: Shown::Unset,
                origin: Origin::DEFAULT,
            }),
            overrode: all.collect(),
            alias: None,
        }
    }
}

impl LaunchPlan {
    pub(crate) fn view(&self) -> PlanView {
        let hide = |text: &str| self.secrets.hide(text).into_owned();
        let changes = self.environment().map_or_else(
            |_| self.base_env.changes.clone(),
            |(environment, _)| environment.changes,
        );
        let env: BTreeMap<_, _> = changes
            .into_iter()
            .map(|(name, value)| (name, value.as_deref().map(hide)))
            .collect();
        let redacted = |value: &Option<String>| {
            value
                .as_ref()
                .is_some_and(|value| value.contains(HIDDEN) || value.contains("[secret:"))
        };
        let before = self
            .launch
            .before
            .iter()
            .map(|step| self.step(step, "before"));
        let about = self.adapter.about();
        PlanView {
            bee: self.record.bee.clone(),
            profile: Some(self.record.profile.clone()).filter(|profile| !profile.is_empty()),
            adapter: AdapterView {
                id: about.id.clone(),
                version: about.version.clone(),
                sha256: self.adapter.component.sha256.clone(),
                source: self.adapter.source.clone(),
            },
            agent_version: self.request.agent_version,
            mode: self.request.mode,
            form: self.form,
            argv: self.argv(),
            dir: self.site.workspace.clone(),
            stdin: match self.launch.stdin {
                _ if self.is_chat() => StdinView::Terminal,
                Stdin::Empty => StdinView::Empty,
                Stdin::Text(_) => StdinView::Prompt,
                Stdin::Open => StdinView::Protocol,
            },
            params: ParamsView {
                model: self.model.id.as_deref().map(hide),
                yolo: self.merged.yolo.is_on(),
                plan: self.merged.plan.is_on(),
                reasoning: self.merged.reasoning.get().cloned(),
                binary: self.provider.binary.get().cloned(),
                env: self
                    .merged
                    .env
                    .iter()
                    .map(|(name, field)| {
                        (
                            name.clone(),
                            env_value(field.get().map_or("", String::as_str)),
                        )
                    })
                    .collect(),
                env_mode: self.merged.env_mode.get().copied().unwrap_or_default(),
                timeout: self.request.timeout.map(duration::format),
                options: self
                    .request
                    .options
                    .iter()
                    .map(|(name, value)| (name.clone(), hide(value)))
                    .collect(),
            },
            redacted_env: env
                .iter()
                .filter(|(_, value)| redacted(value))
                .map(|(name, _)| name.clone())
                .collect(),
            env,
            files: self
                .launch
                .files
                .iter()
                .map(|(path, _)| path.display())
                .collect(),
            steps: before
                .chain(
                    self.launch
                        .beside
                        .iter()
                        .map(|step| self.step(step, "beside")),
                )
                .collect(),
            attribution: self.attribution().into_iter().collect(),
            warnings: self.warnings().iter().map(Problem::to_string).collect(),
        }
    }

    /// Every setting, in the order that people read them.
    pub(crate) fn attribution(&self) -> Vec<(String, Attribution)> {
        let (merged, provider) = (&self.merged, &self.provider);
        let text = |value: &String| Shown::Text(self.secrets.hide(value).into_owned());
        let words = |words: &Vec<String>| {
            Shown::Words(
                words
                    .iter()
                    .map(|word| self.secrets.hide(word).into_owned())
                    .collect(),
            )
        };
        let switch = |on: &bool| Shown::Bool(*on);
        let of_bee = |key: &Option<crate::yaml::Declared<crate::config::command::Words>>| {
            let mut field = Field::default();
            field.declare(
                Layer::Bee,
                key.as_ref()
                    .map(|key| key.with(key.value.0.clone()))
                    .as_ref(),
            );
            Attribution::of(&field, words)
        };
        let mut model = Attribution {
            alias: self.model.alias.clone(),
            ..Attribution::of(&merged.model, text)
        };
        model.winner.value = self.model.id.as_ref().map_or(Shown::Unset, text);
        let mut api_key_env = Field::defaulting(self.launch.credential.clone());
        api_key_env.0.extend(provider.api_key_env.0.iter().cloned());
        let always = [
            ("adapter", Attribution::of(&self.chosen_adapter, text)),
            ("binary", Attribution::of(&provider.binary, text)),
            ("model", model),
            ("yolo", Attribution::of(&merged.yolo, switch)),
            ("plan", Attribution::of(&merged.plan, switch)),
            ("reasoning", Attribution::of(&merged.reasoning, text)),
            (
                "timeout",
                Attribution::of(&merged.timeout, |limit| {
                    Shown::Text(duration::format(*limit))
                }),
            ),
            (
                "env_mode",
                Attribution::of(&merged.env_mode, |mode| Shown::Text(text::name_of(mode))),
            ),
            ("api_key_env", Attribution::of(&api_key_env, text)),
            ("worktree", Attribution::of(&self.worktree, switch)),
        ];
        let if_set = [
            ("sector", Attribution::of(&self.sector, text)),
            ("command", of_bee(&self.bee.command)),
            ("config", Attribution::of(&provider.config, text)),
            ("prefix", Attribution::of(&provider.prefix, words)),
            (
                "machine.extra_args",
                Attribution::of(&provider.extra_args, words),
            ),
            ("extra_args", of_bee(&self.bee.extra_args)),
            ("post_exec", of_bee(&self.bee.post_exec)),
        ];
        let named = always.into_iter().chain(
            if_set
                .into_iter()
                .filter(|(_, field)| field.winner.value != Shown::Unset),
        );
        let env = merged.env.iter().map(|(name, field)| {
            (
                format!("env.{name}"),
                Attribution::of(field, |value| Shown::Text(env_value(value))),
            )
        });
        let options = merged
            .options
            .iter()
            .map(|(name, field)| (format!("options.{name}"), Attribution::of(field, text)));
        named
            .map(|(name, field)| (name.into(), field))
            .chain(env)
            .chain(options)
            .collect()
    }

    fn step(&self, step: &Step<Confined>, when: &'static str) -> StepView {
        let line = |args: &[String]| {
            text::shell_line(
                &self
                    .provider
                    .binary
                    .get()
                    .into_iter()
                    .chain(&self.prefix)
                    .chain(args)
                    .collect::<Vec<_>>(),
            )
        };
        let action = match &step.task {
            Task::Run(command) => format!("run {}", line(&command.args)),
            Task::Serve(command) => format!("serve {}", line(&command.args)),
            Task::Http(http) => format!(
                "{} http://127.0.0.1:{}{}",
                http.method,
                self.request
                    .loopback
                    .as_ref()
                    .map_or(0, |loopback| loopback.port),
                http.path
            ),
            Task::ReadFile(path) => format!("read {}", path.display()),
            Task::ListDir(path) => format!("list {}", path.display()),
            Task::Unknown(reason) => reason.clone(),
        };
        StepView {
            name: step.name.clone(),
            when,
            action: self.secrets.hide(&action).into_owned(),
            timeout_ms: step.timeout.as_millis().try_into().unwrap_or(u64::MAX),
        }
    }
}

/// A value that is just one reference shows where it comes from. Any other may be a secret itself.
fn env_value(declared: &str) -> String {
    let name = declared
        .strip_prefix("${")
        .and_then(|name| name.strip_suffix('}'))
        .or_else(|| declared.strip_prefix('$'));
    if name.is_some_and(crate::base::environ::is_variable_name) {
        declared.into()
    } else {
        HIDDEN.into()
    }
}

impl Serialize for LaunchPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.view().serialize(serializer)
    }
}

impl fmt::Debug for LaunchPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaunchPlan")
            .field("argv", &self.argv())
            .field("dir", &self.dir())
            .finish_non_exhaustive()
    }
}
