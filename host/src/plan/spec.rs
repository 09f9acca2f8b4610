//! A resolved launch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::merge::environment::Environment;
use super::merge::expand;
use super::merge::layers::{Merged, Model};
use super::merge::origin::Field;
use super::merge::providers::Provider;
use crate::adapter::check::Checked;
use crate::adapter::{Adapter, Feature, contract};
use crate::base::environ::Environ;
use crate::base::problem::Problem;
use crate::config::bee::Bee;
use crate::process::Runner;
use crate::secret::Secrets;
use crate::store::documents::RequestFile;
use crate::store::{RunDir, Store};
use crate::yaml::Declared;

/// Who builds the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// The adapter, from the params.
    Params,
    /// The bee, for an agent.
    Command,
    /// The bee, for an adapter that has no agent of its own.
    Script,
}

/// Where a launch works and is recorded.
#[derive(Clone, Debug)]
pub struct Site {
    /// `None` for a task that has no colony.
    pub colony_root: Option<PathBuf>,
    pub store: Store,
    pub run: RunDir,
    pub workspace: PathBuf,
    pub worktree: Option<Worktree>,
    /// Holds the control socket and the adapter's files, and is removed after the run.
    pub private: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
}

/// The run that this one continues.
#[derive(Clone, Debug)]
pub struct Resumed {
    pub agent_id: String,
    /// The task that the session began with, for an agent that has lost its history.
    pub first_prompt: String,
}

/// Everything about a launch, fixed and checked. Nothing has been started or created yet.
///
/// It serializes to what `paseka bee plan --json` prints, with secrets masked.
pub struct LaunchPlan {
    pub(crate) adapter: Adapter,
    pub(crate) form: Form,
    pub(crate) bee: Bee,
    pub(crate) site: Site,
    pub(crate) record: RequestFile,
    /// What the adapter is told, and what it answered.
    pub(crate) request: contract::Request,
    pub(crate) launch: Checked,
    pub(crate) chosen_adapter: Field<String>,
    pub(crate) merged: Merged,
    pub(crate) model: Model,
    pub(crate) provider: Provider,
    pub(crate) worktree: Field<bool>,
    pub(crate) sector: Field<String>,
    /// The wrapper's arguments, without reserved flags.
    pub(crate) prefix: Vec<String>,
    /// The words of the bee's own command, before substitution.
    pub(crate) command: Option<Vec<String>>,
    /// Before the credential and the adapter's changes.
    pub(crate) base_env: Environment,
    pub(crate) secrets: Secrets,
    /// The variables that a version probe must not see.
    pub(crate) credentials: BTreeSet<String>,
    pub(crate) agent_versions: Option<Declared<semver::VersionReq>>,
    pub(crate) resumed: Option<Resumed>,
    pub(crate) diff: bool,
    /// Events also go to the outbox of the bus.
    pub(crate) bus: bool,
    /// Why this plan can be shown but not started.
    pub(crate) unstartable: Option<Problem>,
    pub(crate) warnings: Vec<Problem>,
    /// Warnings that stop holding once the launch starts.
    pub(crate) assumptions: Vec<Problem>,
    pub(crate) environ: Arc<Environ>,
    pub(crate) runner: Runner,
}

impl LaunchPlan {
    /// The id that the run will have.
    pub fn agent_id(&self) -> &str {
        &self.record.agent_id
    }

    /// The command line, executable first, with secrets masked.
    pub fn argv(&self) -> Vec<String> {
        let environment = self
            .environment()
            .map_or_else(|_| self.base_env.clone(), |(environment, _)| environment);
        self.real_argv(&environment)
            .iter()
            .map(|word| self.secrets.hide(word).into_owned())
            .collect()
    }

    /// The agent's working directory.
    pub fn dir(&self) -> &Path {
        &self.site.workspace
    }

    /// What was asked for and will not happen, and what is deprecated.
    pub fn warnings(&self) -> Vec<Problem> {
        self.standing_warnings()
            .into_iter()
            .chain(self.assumptions.iter().cloned())
            .collect()
    }

    pub(crate) fn standing_warnings(&self) -> Vec<Problem> {
        let of_adapter = self.launch.warnings.iter().map(Problem::new);
        let of_environment = self
            .environment()
            .map(|(_, warnings)| warnings)
            .unwrap_or_default();
        let hide = |problem: Problem| Problem {
            message: self.secrets.hide(&problem.message).into_owned(),
            ..problem
        };
        self.warnings
            .iter()
            .cloned()
            .chain(of_adapter)
            .chain(of_environment)
            .map(hide)
            .collect()
    }

    pub(crate) fn is_chat(&self) -> bool {
        self.request.mode == contract::Mode::Interactive
    }

    /// The agent's whole environment, and warnings about it.
    pub(crate) fn environment(&self) -> Result<(Environment, Vec<Problem>), Problem> {
        let mut environment = self.base_env.clone();
        let has_key = environment.credential(
            &self.environ,
            &self.provider.api_key_env,
            self.launch.credential.as_deref(),
        );
        let mut warnings = environment.apply(&self.launch.env, &self.secrets)?;
        if let Some(name) = self.provider.api_key_env.get().filter(|_| !has_key) {
            // Someone may have written the key itself where its variable's name belongs.
            let shown = if name
                .bytes()
                .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            {
                name
            } else {
                "a variable"
            };
            let problem = Problem::new(format!("`api_key_env` names {shown}, which is not set"))
                .hint("export it, unless the agent has a login of its own");
            warnings.push(problem.at_some(self.provider.api_key_env.place()));
        }
        Ok((environment, warnings))
    }

    /// The command line with nothing masked.
    pub(crate) fn real_argv(&self, environment: &Environment) -> Vec<String> {
        match &self.command {
            Some(words) => command_line(
                words,
                &self.request,
                &self.record,
                self.adapter.about().has(Feature::JoinedPrompt),
                environment,
                &self.secrets,
            ),
            None => self
                .provider
                .binary
                .get()
                .into_iter()
                .chain(&self.prefix)
                .chain(&self.launch.args)
                .cloned()
                .collect(),
        }
    }

    /// `post_exec`, with the run's result filled in.
    pub(crate) fn post_exec(&self, environment: &Environment, result: &str) -> Option<Vec<String>> {
        let lookup = |name: &str| match name {
            "PROMPT" => Some(self.secrets.expand(&self.request.prompt, false)),
            "RESULT" => Some(result.into()),
            "META" => Some(self.site.run.file(RunDir::META).display().to_string()),
            name => {
                common_variable(name, &self.request, &self.record).or_else(|| environment.get(name))
            }
        };
        Some(
            self.bee
                .post_exec
                .as_ref()?
                .value
                .0
                .iter()
                .map(|word| expand::word(word, lookup))
                .collect(),
        )
    }
}

/// A bee's own command with its variables filled in, then the extra arguments as they are.
pub fn command_line(
    words: &[String],
    request: &contract::Request,
    record: &RequestFile,
    joined: bool,
    environment: &Environment,
    secrets: &Secrets,
) -> Vec<String> {
    let parts = [request.system_prompt.as_str(), &request.prompt];
    let lookup = |name: &str| match name {
        "PROMPT" if joined => Some(
            secrets.expand(
                &parts
                    .into_iter()
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n"),
                false,
            ),
        ),
        "PROMPT" => Some(secrets.expand(&request.prompt, false)),
        "SYSTEM_PROMPT" => Some(secrets.expand(&request.system_prompt, false)),
        "SYSTEM_FILE" => Some(request.system_file.display().to_string()),
        name => common_variable(name, request, record).or_else(|| environment.get(name)),
    };
    let extra = request
        .extra_args
        .iter()
        .map(|arg| secrets.expand(arg, false));
    words
        .iter()
        .map(|word| expand::word(word, lookup))
        .chain(extra)
        .collect()
}

fn common_variable(
    name: &str,
    request: &contract::Request,
    record: &RequestFile,
) -> Option<String> {
    Some(match name {
        "WORKSPACE" => request.workspace.display().to_string(),
        "COLONY_ROOT" => record.colony_root.display().to_string(),
        "RUN_DIR" => request.run_dir.display().to_string(),
        "RESULT_FILE" => record.result_path.display().to_string(),
        "TRACE_ID" => record.trace_id.clone(),
        "AGENT_ID" => record.agent_id.clone(),
        "TASK_ID" => record.task_id.clone(),
        // Each of these has a value in only one of the two commands, or is retired.
        "SYSTEM_PROMPT"
        | "SYSTEM_FILE"
        | "RESULT"
        | "META"
        | super::merge::legacy::RETIRED_VARIABLE => String::new(),
        _ => return None,
    })
}
