//! Finding the run to continue, and saying why it cannot be.

use super::prompts::Rendered;
use super::{Colony, Request, Resumed};
use crate::adapter::contract::Resume;
use crate::adapter::{Descriptor, Feature, check};
use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::config::bee::Bee;
use crate::store::RunDir;
use crate::store::documents::{Meta, RequestFile};

/// The prompt of an unattended resume that was given none.
const GO_ON: &str = "Continue the task from where you stopped.";
const START_ANEW: &str = "start a new run";

/// The run that a request resumes.
pub struct Earlier {
    run: RunDir,
    pub meta: Meta,
    pub request: RequestFile,
}

impl Earlier {
    fn refuse(&self, kind: Kind, why: &str) -> Problem {
        refusal(&self.meta.agent_id, kind, why)
    }

    /// Fills a request in from the earlier run. Each flag holds until that same flag is given.
    pub fn complete(&self, mut request: Request) -> Request {
        let earlier = self.request.overrides.clone();
        let own = &mut request.overrides;
        own.yolo = own.yolo.or(earlier.yolo);
        own.plan = own.plan.or(earlier.plan);
        own.sandbox = own.sandbox.or(earlier.sandbox);
        own.model = own.model.take().or(earlier.model);
        own.timeout_ms = own.timeout_ms.or(earlier.timeout_ms);
        own.adapter = own.adapter.take().or(earlier.adapter);
        own.repair = own.repair.or(earlier.repair);
        own.output_schema = own.output_schema.take().or(earlier.output_schema);
        own.max_usd = own.max_usd.or(earlier.max_usd);
        own.max_tokens = own.max_tokens.or(earlier.max_tokens);
        own.wait_for_limit_ms = own.wait_for_limit_ms.or(earlier.wait_for_limit_ms);
        for (list, earlier_list) in [
            (&mut own.extra_args, earlier.extra_args),
            (&mut own.checks, earlier.checks),
            (&mut own.allow, earlier.allow),
        ] {
            if list.is_empty() {
                *list = earlier_list;
            }
        }

        request.chat = self.meta.interactive;
        request.caused_by_confined = self.request.confined;
        request.task_id = self.request.task_id.clone();
        request.sector = text::non_empty(&self.request.sector);
        request
    }

    /// No template is rendered: the agent has the task and its context already.
    pub fn prompts(&self, request: &Request) -> Rendered {
        let prompt = match request.body.as_deref().and_then(text::non_blank) {
            Some(said) => said,
            None if request.chat => "",
            None => GO_ON,
        };
        Rendered {
            prompt: prompt.into(),
            system: self.run.text(RunDir::SYSTEM),
            intent: self.request.intent.clone(),
            ..Rendered::default()
        }
    }
}

impl Colony {
    pub(super) fn earlier(&self, agent_id: &str) -> Result<Earlier, Problem> {
        let Some((run, meta)) = self.store.find(agent_id) else {
            let message = format!("there is no session `{agent_id}`");
            return Err(
                Problem::of(Kind::NotFound, message).hint("`paseka session list` shows them")
            );
        };
        let earlier = Earlier {
            request: run.request().unwrap_or_default(),
            run,
            meta,
        };
        if self.store.live(agent_id).is_some() {
            let problem = earlier.refuse(Kind::StillActive, "it is still active");
            return Err(problem.hint(wait_or_stop(agent_id)));
        }
        if !earlier.meta.workspace.is_dir() {
            let why = format!("its workspace {} is gone", earlier.meta.workspace.display());
            return Err(earlier.refuse(Kind::WorkspaceGone, &why).hint(START_ANEW));
        }
        Ok(earlier)
    }

    /// The stem of the earlier run's bee. `None` if that run had no bee.
    pub(super) fn earlier_role<'a>(
        &self,
        earlier: &'a Earlier,
    ) -> Result<Option<&'a str>, Problem> {
        let bee_file = earlier.request.bee_file.as_ref();
        if self.standalone || bee_file.is_some_and(String::is_empty) {
            return Ok(None);
        }
        let role = bee_file.unwrap_or(&earlier.meta.bee);
        if !self.config.roles().contains(role) {
            let why = format!("the bee `{role}` no longer exists");
            return Err(earlier
                .refuse(Kind::BeeGone, &why)
                .hint("restore its file, or start a new run"));
        }
        Ok(Some(role))
    }

    pub(super) fn resumed(
        &self,
        earlier: &Earlier,
        bee: &Bee,
        agent: &Descriptor,
    ) -> Result<Resumed, Problem> {
        let meta = &earlier.meta;
        self.check_same_adapter(earlier, agent)?;
        let session_id = match &meta.provider_session_id {
            Some(id) if check::is_session_id(id) => id.clone(),
            _ => {
                let why = "the agent reported no provider session";
                return Err(earlier
                    .refuse(Kind::NoProviderSessionId, why)
                    .hint(START_ANEW));
            }
        };
        if bee.command.is_some() {
            let problem = earlier.refuse(Kind::CommandOverride, "the bee has its own `command`");
            return Err(problem.hint("remove it, or put the agent's resume flag in it"));
        }

        // The session's runs, oldest first. Its totals go on from the newest, whichever was named.
        let mut first_run = None;
        let mut memo = meta.memo.clone();
        for run in self.store.folders(&meta.trace_id) {
            let Some(other) = run.meta() else { continue };
            if other.provider_session_id != meta.provider_session_id {
                continue;
            }
            if self.store.live(&other.agent_id).is_some() {
                return Err(provider_session_busy(&meta.agent_id, Some(&other.agent_id)));
            }
            first_run.get_or_insert(run);
            memo = other.memo;
        }
        let first_run = first_run.as_ref().unwrap_or(&earlier.run);
        Ok(Resumed {
            agent_id: meta.agent_id.clone(),
            session: Resume { session_id, memo },
            first_prompt: first_run.text(RunDir::PROMPT),
            first_run: first_run.clone(),
        })
    }

    fn check_same_adapter(&self, earlier: &Earlier, agent: &Descriptor) -> Result<(), Problem> {
        let meta = &earlier.meta;
        if self.catalog.canonical(&meta.adapter) != Some(&agent.id) {
            let why = format!(
                "it ran on `{}`, and the bee's adapter has changed to `{}`",
                meta.adapter, agent.id
            );
            let flag = match meta.profile.as_str() {
                "" => "--no-profile".into(),
                profile => format!("--profile {profile}"),
            };
            let hint = format!("restore the adapter, or try `{flag}`");
            return Err(earlier.refuse(Kind::AdapterChanged, &why).hint(hint));
        }
        let needed = if meta.interactive {
            Feature::ChatResume
        } else {
            Feature::Resume
        };
        if !agent.has(needed) {
            let why = format!("the adapter `{}` cannot continue it", agent.id);
            return Err(earlier.refuse(Kind::NotResumable, &why).hint(START_ANEW));
        }
        Ok(())
    }
}

/// `user` is the run that has the provider's session, where that is known.
pub fn provider_session_busy(agent_id: &str, user: Option<&str>) -> Problem {
    let kind = Kind::ProviderSessionBusy;
    let Some(user) = user else {
        let problem = refusal(
            agent_id,
            kind,
            "another resume is using its provider session",
        );
        return problem.hint("wait for it; `paseka session list` shows it");
    };
    let why = format!("the session {user} is using its provider session");
    refusal(agent_id, kind, &why).hint(wait_or_stop(user))
}

fn refusal(agent_id: &str, kind: Kind, why: &str) -> Problem {
    let code = text::name_of(&kind);
    Problem::of(
        kind,
        format!("the session {agent_id} cannot be resumed ({code}): {why}"),
    )
}

fn wait_or_stop(agent_id: &str) -> String {
    format!("wait for it, or run `paseka session stop {agent_id}`")
}
