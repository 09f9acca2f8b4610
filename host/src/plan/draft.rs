//! What a launch's record and its adapter are told.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Colony;
use super::prompts::Rendered;
use super::site::Placed;
use super::subject::{Layered, Subject};
use crate::adapter::contract::{self, Mode};
use crate::base::{id, text};
use crate::model::event::PROTOCOL;
use crate::plan::merge::environment::Environment;
use crate::secret::Secrets;
use crate::store::RunDir;
use crate::store::documents::{Overrides, RequestFile};

const CONTINUITY_NOTICE: &str = "Your earlier session could not be resumed, so you do not have its history. \
    The workspace is as that session left it: look at it before you go on.";

/// A launch whose settings, place and prompts are known.
pub struct Draft<'a> {
    pub colony: &'a Colony,
    pub subject: &'a Subject,
    pub layered: &'a Layered,
    pub placed: &'a Placed,
    pub rendered: &'a Rendered,
}

impl Draft<'_> {
    /// What is on most command lines, and so cannot be kept secret.
    pub fn public_texts(&self) -> Vec<String> {
        let site = &self.placed.site;
        let paths =
            [&site.workspace, &site.run.0, &site.private].map(|path| path.display().to_string());
        paths
            .into_iter()
            .chain(self.layered.model.id.clone())
            .collect()
    }

    pub fn record(&self, secrets: &Secrets) -> RequestFile {
        let (
            Subject { request, bee, .. },
            Layered {
                adapter,
                model,
                form,
                ..
            },
            placed,
        ) = (self.subject, self.layered, self.placed);
        let hide = |text: &String| secrets.hide(text).into_owned();
        let file = if bee.path.as_os_str().is_empty() {
            ""
        } else {
            &bee.name
        };
        RequestFile {
            protocol_version: PROTOCOL.into(),
            trace_id: placed.trace_id.clone(),
            agent_id: placed.agent_id.clone(),
            bee: bee.role().into(),
            bee_file: (file != bee.role()).then(|| file.into()),
            adapter: adapter.id().into(),
            workspace: placed.site.workspace.clone(),
            colony_root: placed.site.colony_root.clone().unwrap_or_default(),
            task_id: request.task_id.clone(),
            task: request.body.as_ref().map(hide).unwrap_or_default(),
            intent: self.rendered.intent.clone(),
            sector: placed.sector.get().cloned().unwrap_or_default(),
            insights: self.rendered.insights.iter().map(hide).collect(),
            result_path: placed.site.run.file(RunDir::SUMMARY),
            event_log_path: placed.site.run.file(RunDir::EVENTS),
            created_at: Timestamp::now(),
            model: model.id.clone(),
            model_alias: model.alias.as_ref().map(|alias| alias.name.clone()),
            profile: self.colony.profile_name().into(),
            launch_form: text::name_of(form),
            raw: request.raw,
            steerable: request.steerable,
            overrides: Overrides {
                extra_args: request.overrides.extra_args.iter().map(hide).collect(),
                ..request.overrides.clone()
            },
        }
    }

    /// The adapter's request, with a reference in place of any secret.
    pub fn briefing(&self, environment: &Environment, secrets: &Secrets) -> contract::Request {
        let (
            request,
            Layered {
                adapter,
                merged,
                model,
                provider,
                ..
            },
        ) = (&self.subject.request, self.layered);
        let (site, run_id, environ) = (
            &self.placed.site,
            &self.placed.agent_id,
            &self.colony.environ,
        );
        let refer = |text: &str| secrets.refer(text).into_owned();
        contract::Request {
            adapter: adapter.id().into(),
            mode: if request.chat {
                Mode::Interactive
            } else {
                Mode::Afk
            },
            prompt: refer(&self.rendered.prompt),
            system_prompt: refer(&self.rendered.system),
            system_file: site.run.file(RunDir::SYSTEM),
            model: model.id.clone(),
            reasoning: merged.reasoning.get().map(|level| refer(level)),
            yolo: merged.yolo.is_on(),
            plan: merged.plan.is_on(),
            workspace: site.workspace.clone(),
            run_dir: site.run.0.clone(),
            private_dir: site.private.join("files"),
            variables: self.visible_variables(environment),
            run_id: run_id.clone(),
            thread_name: refer(request.thread_name.as_deref().unwrap_or(run_id)),
            now_ms: Timestamp::now().as_millisecond(),
            seed: id::random_hex::<16>(),
            home: environ.home(),
            timeout: merged.timeout.get().copied().filter(|_| !request.chat),
            config_file: provider.config.get().map(Into::into),
            continuity_notice: Some(refer(
                request
                    .continuity_notice
                    .as_deref()
                    .unwrap_or(CONTINUITY_NOTICE),
            ))
            .filter(|notice| !notice.is_empty()),
            raw: request.raw,
            steerable: request.steerable,
            root: environ.uid == 0,
            ..contract::Request::default()
        }
    }

    /// Which of the variables in the adapter's powers the agent will have. A credential passes even `strict`.
    fn visible_variables(&self, environment: &Environment) -> Vec<String> {
        let (agent, environ) = (self.layered.adapter.about(), &self.colony.environ);
        let has_named_key = self
            .layered
            .provider
            .api_key_env
            .get()
            .is_some_and(|name| environ.get(name).is_some());
        let keys = agent
            .credentials()
            .filter(|name| has_named_key || environ.get(name).is_some());
        let others = environment
            .variables
            .keys()
            .filter_map(|name| name.to_str())
            .filter(|name| agent.powers.iter().any(|power| power.names(name)));
        BTreeSet::from_iter(keys.chain(others))
            .into_iter()
            .map(String::from)
            .collect()
    }
}
