//! Finding the run to continue, and saying why it cannot be.

use super::Colony;
use super::prompts::Rendered;
use crate::adapter::contract::Resume;
use crate::adapter::{Descriptor, Feature, check};
use crate::base::problem::{Findings, Problem};
use crate::config::bee::Bee;
use crate::plan::{Request, Resumed};
use crate::store::RunDir;
use crate::store::documents::{Meta, RequestFile};

/// The prompt of an unattended resume that was given none.
const GO_ON: &str = "Continue the task from where you stopped.";

/// The run that a request resumes.
pub struct Earlier {
    run: RunDir,
    pub meta: Meta,
    pub request: RequestFile,
}

impl Earlier {
    fn refuse(&self, code: &str, why: &str, hint: impl Into<String>) -> Problem {
        Problem::new(format!(
            "the session {} cannot be resumed ({code}): {why}",
            self.meta.agent_id
        ))
        .hint(hint)
    }

    /// Fills a request in from the earlier run. Its flags hold on, unless the request has its own.
    pub fn complete(&self, mut request: Request) -> Request {
        let (own, earlier) = (&mut request.overrides, self.request.overrides.clone());
        if own.yolo.is_none() && own.plan.is_none() {
            (own.yolo, own.plan) = (earlier.yolo, earlier.plan);
        }
        own.model = own.model.take().or(earlier.model);
        own.timeout_ms = own.timeout_ms.or(earlier.timeout_ms);
        if own.extra_args.is_empty() {
            own.extra_args = earlier.extra_args;
        }
        let sector = Some(self.request.sector.clone()).filter(|sector| !sector.is_empty());
        Request {
            chat: self.meta.interactive,
            task_id: self.request.task_id.clone(),
            sector,
            ..request
        }
    }

    /// No template is rendered: the agent has the task and its context already.
    pub fn prompts(&self, request: &Request) -> Rendered {
        let said = request
            .body
            .as_deref()
            .map(str::trim)
            .filter(|body| !body.is_empty());
        let prompt = said.unwrap_or(if request.chat { "" } else { GO_ON }).into();
        Rendered {
            prompt,
            system: self.run.text(RunDir::SYSTEM),
            intent: self.request.intent.clone(),
            ..Rendered::default()
        }
    }
}

impl Colony {
    pub(super) fn earlier(&self, agent_id: &str) -> Result<Earlier, Problem> {
        let unknown = || {
            Problem::new(format!("there is no session `{agent_id}`"))
                .hint("`paseka session list` shows them")
        };
        let (run, meta) = self.store.find(agent_id).ok_or_else(unknown)?;
        let earlier = Earlier {
            request: run.request().unwrap_or_default(),
            run,
            meta,
        };
        if self.store.live(agent_id).is_some() {
            return Err(earlier.refuse(
                "still_active",
                "it is still active",
                format!("wait for it, or run `paseka session stop {agent_id}`"),
            ));
        }
        if !earlier.meta.workspace.is_dir() {
            let why = format!("its workspace {} is gone", earlier.meta.workspace.display());
            return Err(earlier.refuse("workspace_gone", &why, "start a new run"));
        }
        Ok(earlier)
    }

    /// The bee of an earlier run, as it is now. `None` if that run had no bee.
    pub(super) fn earlier_bee(
        &self,
        earlier: &Earlier,
        findings: &mut Findings,
    ) -> Option<Option<Bee>> {
        if self.standalone || earlier.request.bee_file.as_deref() == Some("") {
            return Some(None);
        }
        let name = earlier
            .request
            .bee_file
            .as_ref()
            .unwrap_or(&earlier.meta.bee);
        if !self.config.roles().contains(name) {
            findings.errors.push(earlier.refuse(
                "bee_gone",
                &format!("the bee `{name}` no longer exists"),
                "restore its file, or start a new run",
            ));
            return None;
        }
        self.config.bee(name, findings).map(Some)
    }

    pub(super) fn resumption(
        &self,
        earlier: &Earlier,
        bee: &Bee,
        agent: &Descriptor,
    ) -> Result<(Resume, Resumed), Problem> {
        let meta = &earlier.meta;
        if self.catalog.canonical(&meta.adapter) != Some(&agent.id) {
            let why = format!(
                "it ran on `{}`, and the bee's adapter has changed to `{}`",
                meta.adapter, agent.id
            );
            let flag = if meta.profile.is_empty() {
                "--no-profile".into()
            } else {
                format!("--profile {}", meta.profile)
            };
            return Err(earlier.refuse(
                "adapter_changed",
                &why,
                format!("restore the adapter, or try `{flag}`"),
            ));
        }
        if !agent.has(if meta.interactive {
            Feature::ChatResume
        } else {
            Feature::Resume
        }) {
            return Err(earlier.refuse(
                "not_resumable",
                &format!("the adapter `{}` cannot continue it", agent.id),
                "start a new run",
            ));
        }
        let Some(session_id) = meta
            .provider_session_id
            .clone()
            .filter(|id| check::is_session_id(id))
        else {
            return Err(earlier.refuse(
                "no_provider_session_id",
                "the agent reported no provider session",
                "start a new run",
            ));
        };
        if bee.command.is_some() {
            return Err(earlier.refuse(
                "command_override",
                "the bee has its own `command`",
                "remove it, or put the agent's resume flag in it",
            ));
        }
        let runs = self
            .store
            .folders(&meta.trace_id)
            .into_iter()
            .filter_map(|run| Some((run.meta()?, run)));
        let same: Vec<(Meta, RunDir)> = runs
            .filter(|(other, _)| other.provider_session_id == meta.provider_session_id)
            .collect();
        if let Some((busy, _)) = same
            .iter()
            .find(|(other, _)| self.store.live(&other.agent_id).is_some())
        {
            let why = format!(
                "the session {} is using its provider session",
                busy.agent_id
            );
            return Err(earlier.refuse(
                "provider_session_busy",
                &why,
                format!(
                    "wait for it, or run `paseka session stop {}`",
                    busy.agent_id
                ),
            ));
        }
        // The agent's totals go on from the session's newest run, whichever run was named.
        let memo = same
            .last()
            .map_or(&meta.memo, |(newest, _)| &newest.memo)
            .clone();
        let first_prompt = same
            .first()
            .map_or(&earlier.run, |(_, oldest)| oldest)
            .text(RunDir::PROMPT);
        Ok((
            Resume { session_id, memo },
            Resumed {
                agent_id: meta.agent_id.clone(),
                first_prompt,
            },
        ))
    }
}
