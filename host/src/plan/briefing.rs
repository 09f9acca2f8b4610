//! What a launch's record and its adapter are told.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::merge::environment::Environment;
use super::prompts::Rendered;
use super::subject::{Layered, Subject};
use super::{Colony, Site};
use crate::adapter::Feature;
use crate::adapter::contract::{self, Loopback, Mode};
use crate::adapter::powers::Power;
use crate::base::{id, text};
use crate::model::event::PROTOCOL;
use crate::secret::Secrets;
use crate::store::RunDir;
use crate::store::documents::RequestFile;
use crate::store::live::SOCKET;

/// The hidden subcommand that relays a hook. Its argument is the run's control socket.
pub const HOOK_COMMAND: &str = "__hook";

const CONTINUITY_NOTICE: &str = "Your earlier session could not be resumed, so you do not have \
    its history. The workspace is as that session left it: look at it before you go on.";

/// A launch whose settings, site and prompts are known.
pub struct Facts<'a> {
    pub colony: &'a Colony,
    pub subject: &'a Subject,
    pub layered: &'a Layered,
    pub site: &'a Site,
    pub rendered: &'a Rendered,
}

impl Facts<'_> {
    /// What is on most command lines, and so cannot be kept secret.
    pub fn public_texts(&self) -> Vec<String> {
        let mut texts = Vec::new();
        for path in [
            &self.site.workspace,
            &self.site.run.path,
            &self.site.private,
        ] {
            texts.push(path.display().to_string());
        }
        texts.extend(self.layered.model.id.clone());
        texts
    }

    /// The password of the adapter's side server, if it may have one. Each invocation picks a port.
    pub fn loopback(&self, secrets: &mut Secrets) -> Option<Loopback> {
        if !self
            .layered
            .adapter
            .about()
            .powers
            .contains(&Power::Loopback)
        {
            return None;
        }
        let password = secrets.add("PASSWORD", &id::random_hex::<16>());
        Some(Loopback { port: 0, password })
    }

    pub fn record(&self, secrets: &Secrets) -> RequestFile {
        let Subject { request, bee, .. } = self.subject;
        let Layered {
            adapter,
            model,
            form,
            ..
        } = self.layered;
        let site = self.site;
        let hide = |text: &String| secrets.hide(text).into_owned();

        let has_no_file = bee.path.as_os_str().is_empty();
        let file_stem = if has_no_file { "" } else { &bee.name };
        let mut overrides = request.overrides.clone();
        overrides.extra_args = overrides.extra_args.iter().map(hide).collect();
        overrides.checks = overrides.checks.iter().map(hide).collect();
        overrides.allow = overrides.allow.iter().map(hide).collect();
        RequestFile {
            protocol_version: PROTOCOL.into(),
            trace_id: site.trace_id.clone(),
            agent_id: site.agent_id.clone(),
            bee: bee.role().into(),
            bee_file: (file_stem != bee.role()).then(|| file_stem.into()),
            adapter: adapter.id().into(),
            workspace: site.workspace.clone(),
            colony_root: site.colony_root.clone().unwrap_or_default(),
            task_id: request.task_id.clone(),
            task: request.body.as_ref().map(hide).unwrap_or_default(),
            intent: self.rendered.intent.clone(),
            sector: site.sector.get().cloned().unwrap_or_default(),
            insights: self.rendered.insights.iter().map(hide).collect(),
            result_path: site.run.file(RunDir::SUMMARY),
            event_log_path: site.run.file(RunDir::EVENTS),
            created_at: Timestamp::now(),
            model: model.id.clone(),
            model_alias: model.alias.as_ref().map(|alias| alias.name.clone()),
            profile: self.colony.profile_name().into(),
            launch_form: text::name_of(form),
            raw: request.raw,
            steerable: request.steerable,
            confined: self.layered.params.sandbox.is_on(),
            dispatch: request.dispatch.clone(),

            skills: Vec::new(),
            overrides,
        }
    }

    /// The adapter's request, with a reference in place of any secret.
    pub fn briefing(
        &self,
        environment: &Environment,
        secrets: &Secrets,
        options: &BTreeMap<String, String>,
        extra_args: &[String],
    ) -> contract::Request {
        let request = &self.subject.request;
        let Layered {
            adapter,
            params,
            model,
            provider,
            ..
        } = self.layered;
        let site = self.site;
        let refer = |text: &str| secrets.refer_withheld(text).into_owned();

        let thread_name = request.thread_name.as_deref().unwrap_or(&site.agent_id);
        let notice = request
            .continuity_notice
            .as_deref()
            .unwrap_or(CONTINUITY_NOTICE);
        let (mode, timeout) = if request.chat {
            (Mode::Interactive, None)
        } else {
            (Mode::Afk, params.timeout.get().copied())
        };
        contract::Request {
            adapter: adapter.id().into(),
            mode,
            prompt: refer(&self.rendered.prompt),
            system_prompt: refer(&self.rendered.system),
            system_file: site.run.file(RunDir::SYSTEM),
            model: model.id.clone(),
            reasoning: params.reasoning.get().map(|level| refer(level)),
            yolo: params.yolo.is_on(),
            plan: params.plan.is_on(),
            options: options
                .iter()
                .map(|(name, value)| (name.clone(), refer(value)))
                .collect(),
            extra_args: extra_args.iter().map(|arg| refer(arg)).collect(),
            workspace: site.workspace.clone(),
            run_dir: site.run.path.clone(),
            private_dir: site.private.join("files"),
            variables: self.visible_variables(environment),
            run_id: site.agent_id.clone(),
            thread_name: refer(thread_name),
            now_ms: Timestamp::now().as_millisecond(),
            seed: id::random_hex::<16>(),
            home: self.colony.environ.home(),
            timeout,
            config_file: provider.config.get().map(Into::into),
            hook_command: self.hook_command(),
            continuity_notice: text::non_empty(refer(notice)),
            raw: request.raw,
            steerable: request.steerable,
            root: self.colony.environ.uid == 0,
            confined: params.sandbox.is_on(),
            ..contract::Request::default()
        }
    }

    /// The shell command by which the agent's hooks reach the adapter's session.
    fn hook_command(&self) -> Option<String> {
        if !self.layered.adapter.about().has(Feature::Hooks) {
            return None;
        }
        let binary = self.colony.runner.binary.to_string_lossy();
        let socket = self.site.private.join(SOCKET);
        let words = [&*binary, HOOK_COMMAND, &socket.to_string_lossy()];
        Some(text::shell_line(&words))
    }

    /// Which of the variables in the adapter's powers the agent will have.
    fn visible_variables(&self, environment: &Environment) -> Vec<String> {
        let about = self.layered.adapter.about();
        let is_set = |name: &str| self.colony.environ.get(name).is_some();
        let mut names = BTreeSet::new();

        // A credential passes even `strict`.
        let has_named_key = self
            .layered
            .provider
            .api_key_env
            .get()
            .is_some_and(|name| is_set(name));
        for name in about.credentials() {
            if has_named_key || is_set(name) {
                names.insert(name);
            }
        }
        for name in environment
            .variables
            .keys()
            .filter_map(|name| name.to_str())
        {
            if about.powers.iter().any(|power| power.names(name)) {
                names.insert(name);
            }
        }
        names.into_iter().map(String::from).collect()
    }
}
