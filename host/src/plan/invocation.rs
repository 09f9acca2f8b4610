//! One attempt's checked command and environment. Only here is an adapter asked for a launch.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use super::command_line::{self, Values};
use super::confinement::{self, Network};
use super::merge::environment::Environment;
use super::{Spec, executable};
use crate::adapter::attempt::Watchdogs;
use crate::adapter::check::Checked;
use crate::adapter::contract::{self, Loopback, StepResult};
use crate::adapter::{Feature, Version};
use crate::base::problem::Problem;
use crate::config::bee::Limit;
use crate::process::Mounts;
use crate::proxy::Policy;

/// What differs from one invocation of a spec to the next.
#[derive(Clone, Default)]
pub struct Situation {
    pub agent_version: Option<Version>,
    /// The results of the steps that the adapter has asked for so far.
    pub steps: Vec<StepResult>,
    pub session: SessionChoice,
    /// The session has worked on the task, so the notes are all that it needs to be told.
    pub knows_the_task: bool,
    /// What the agent is told after its task, such as why it is sent back.
    pub notes: Vec<String>,
    /// An agent of this run has been started before.
    pub is_a_later_attempt: bool,
    /// The dollars that its budgets have left.
    pub usd_left: Option<f64>,
    /// The run can wait or fall back, so the agent need not sit a limit out.
    pub stops_at_limit: bool,
    /// Nothing is to depend on chance or the time, so that two previews can be compared.
    pub repeatable: bool,
}

/// Which of the provider's sessions an attempt works in.
#[derive(Clone, Default)]
pub enum SessionChoice {
    /// A new one, or for a resume the earlier run's.
    #[default]
    Planned,
    /// A new one, since the one to go on with is lost.
    Fresh,
    /// That of an earlier attempt.
    Own(contract::Resume),
}

/// [`Invocation::new`] makes it. When the situation changes, a new one is made.
pub struct Invocation {
    pub situation: Situation,
    /// What the adapter was told, and what it answered.
    pub request: contract::Request,
    pub launch: Checked,
    /// The command line, executable first, with nothing masked.
    pub argv: Vec<String>,
    /// The file that will run. A preview does without it.
    pub executable: Result<PathBuf, Problem>,
    pub environment: Environment,
    /// What it may reach, if it is confined.
    pub policy: Option<Policy>,
    /// About the environment. The adapter's own are in `launch`.
    pub warnings: Vec<Problem>,
    pub watchdogs: Watchdogs,
}

impl Invocation {
    pub fn new(spec: &Spec, situation: Situation) -> Result<Self, Problem> {
        let agent = &spec.agent;
        let request = adapter_request(spec, &situation);
        let chosen_at = agent.params.model.place().or(agent.choice.place());
        let launch = agent
            .adapter
            .plan(&request, &spec.secrets)
            .map_err(|problem| problem.at_some(chosen_at))?;

        let mut environment = agent.base_env.clone();
        let has_key = environment.pass_credential(
            &spec.environ,
            &agent.provider.api_key_env,
            launch.credential.as_deref(),
        );
        let mut warnings = Vec::new();
        let mut policy = None;
        if let Some(confinement) = &spec.confinement {
            let network = Network::new(
                spec,
                confinement,
                launch.credential.as_deref(),
                &mut environment,
            )?;
            warnings = network.warnings;
            policy = Some(network.policy);
        }
        warnings.extend(environment.apply(&launch.env, &spec.secrets)?);
        if !has_key {
            warnings.extend(unset_key(spec));
        }

        let argv = argv(spec, &request, &launch, &environment);
        let program = argv.first().map_or("", String::as_str);
        Ok(Self {
            executable: executable::find(spec, &environment, program),
            watchdogs: watchdogs(spec, &launch),
            situation,
            request,
            launch,
            argv,
            environment,
            policy,
            warnings,
        })
    }

    /// The program and its arguments, if the program is there.
    pub fn command(&self) -> Option<confinement::Command<'_>> {
        Some((self.executable.as_deref().ok()?, self.argv.get(1..)?))
    }

    /// What its sandbox shows, with the files as they are now. There are none unless it is confined.
    pub fn mounts(&self, spec: &Spec) -> Option<Mounts> {
        let confined = spec.confinement.as_ref()?;
        Some(confinement::mounts(
            spec,
            confined,
            &confined.home,
            self.command().as_slice(),
        ))
    }

    /// The environment of `post_exec`, which runs outside any sandbox.
    pub fn outside_env<'a>(&'a self, spec: &'a Spec) -> &'a Environment {
        spec.confinement
            .as_ref()
            .map_or(&self.environment, |confinement| &confinement.outside_env)
    }

    /// The command line as it may be shown.
    pub fn masked_argv(&self, spec: &Spec) -> Vec<String> {
        let hide = |word: &String| spec.secrets.hide(word).into_owned();
        self.argv.iter().map(hide).collect()
    }

    /// The adapter's warnings, and those about the environment.
    pub fn all_warnings(&self) -> Vec<Problem> {
        let mut warnings: Vec<Problem> = self.launch.warnings.iter().map(Problem::new).collect();
        warnings.extend(self.warnings.iter().cloned());
        warnings
    }

    /// The bee's `post_exec`, with the run's result filled in. It is empty if there is none.
    pub fn post_exec(&self, spec: &Spec, result: &str) -> Vec<String> {
        let Some(words) = &spec.bee.post_exec else {
            return Vec::new();
        };
        let values = Values {
            request: &self.request,
            record: &spec.record,
            environment: self.outside_env(spec),
            secrets: &spec.secrets,
        };
        command_line::post_exec(&words.value.0, &values, result)
    }
}

fn adapter_request(spec: &Spec, situation: &Situation) -> contract::Request {
    let mut request = spec.agent.briefing.clone();
    request.agent_version = situation.agent_version;
    request.steps = situation.steps.clone();

    request.budget_usd = situation.usd_left;
    request.stop_at_limit = situation.stops_at_limit;
    request.resume = match &situation.session {
        SessionChoice::Planned => spec.resumed.as_ref().map(|resumed| resumed.session.clone()),
        SessionChoice::Fresh => None,
        SessionChoice::Own(session) => Some(session.clone()),
    };
    if let (SessionChoice::Fresh, Some(resumed), Some(notice)) = (
        &situation.session,
        &spec.resumed,
        &request.continuity_notice,
    ) {
        request.prompt = format!(
            "{notice}\n\nThe task of that session was:\n\n{}\n\nAnd now:\n\n{}",
            resumed.first_prompt.trim(),
            request.prompt
        );
    }
    if situation.knows_the_task {
        request.prompt.clear();
    }
    for note in &situation.notes {
        if !request.prompt.is_empty() {
            request.prompt += "\n\n";
        }
        request.prompt += note;
    }
    if situation.is_a_later_attempt {
        request.seed = crate::base::id::random_hex::<16>();
        request.now_ms = jiff::Timestamp::now().as_millisecond();
    }

    if situation.repeatable {
        request.seed = "0".repeat(32);
        request.now_ms = 0;
    } else if let Some(Loopback { password, .. }) = request.loopback.take()
        && let Some(port) = free_port()
    {
        request.loopback = Some(Loopback { port, password });
    }
    request
}

fn free_port() -> Option<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?;
    Some(listener.local_addr().ok()?.port())
}

fn argv(
    spec: &Spec,
    request: &contract::Request,
    launch: &Checked,
    environment: &Environment,
) -> Vec<String> {
    let agent = &spec.agent;
    let Some(words) = &agent.command else {
        return agent.with_executable(&launch.args);
    };
    let values = Values {
        request,
        record: &spec.record,
        environment,
        secrets: &spec.secrets,
    };
    let joins_prompts = agent.adapter.about().has(Feature::JoinedPrompt);
    command_line::own_command(words, &values, joins_prompts)
}

/// A warning, if `api_key_env` names a variable.
fn unset_key(spec: &Spec) -> Option<Problem> {
    let api_key_env = &spec.agent.provider.api_key_env;
    let name = api_key_env.get()?;
    // Someone may have written the key itself where its variable's name belongs.
    let looks_like_a_name = name
        .bytes()
        .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let shown = if looks_like_a_name {
        name
    } else {
        "a variable"
    };
    let problem = Problem::new(format!("`api_key_env` names {shown}, which is not set"))
        .at_some(api_key_env.place())
        .hint("export it, unless the agent has a login of its own");
    Some(problem)
}

/// The bee's limits win over the adapter's.
fn watchdogs(spec: &Spec, launch: &Checked) -> Watchdogs {
    let defaults = Watchdogs::new(&launch.limits, launch.structured && !spec.is_chat());
    let own = &spec.bee.watchdog;
    let choose = |own: Option<Limit>, default| own.map_or(default, |limit| limit.0);
    Watchdogs {
        enabled: defaults.enabled,
        idle: choose(own.idle, defaults.idle),
        tool: choose(own.tool, defaults.tool),
        first_progress: choose(own.first_progress, defaults.first_progress),
        handshake: own.handshake.map(|limit| limit.0),
        interrupt: own.interrupt.map_or(defaults.interrupt, |limit| limit.0),
    }
}
