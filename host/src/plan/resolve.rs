//! From a request to a plan: every launch mode comes through here.

use super::Colony;
use super::draft::Draft;
use super::subject::{Layered, Subject};
use super::validate::Fit;
use crate::adapter::probe::Probe;
use crate::adapter::{Feature, check, contract, loopback};
use crate::base::problem::{Findings, Problem};
use crate::plan::merge::environment::Environment;
use crate::plan::{Form, LaunchPlan, Request, command_line};
use crate::secret::Secrets;

impl Colony {
    /// Resolves as far as it can, to find every problem. With errors in `findings` there is no plan.
    pub(crate) fn resolve(&self, request: Request, findings: &mut Findings) -> Option<LaunchPlan> {
        let known_errors = findings.errors.len();
        let subject = self.subject(request, findings)?;
        let layered = self.layer(&subject, findings)?;
        let (
            Subject {
                request,
                bee,
                earlier,
                ..
            },
            Layered {
                adapter,
                merged,
                provider,
                ..
            },
        ) = (&subject, &layered);
        let agent = adapter.about();
        let resumption = earlier
            .as_ref()
            .map(|earlier| self.resumption(earlier, bee, agent));
        let (resume, resumed) = findings.take(resumption.transpose())?.unzip();

        let own_command = layered.form != Form::Params
            && (bee.command.is_some() || !request.overrides.extra_args.is_empty());
        let fit = Fit {
            colony: self,
            agent,
            bee,
            request,
            merged,
            provider,
            own_command,
        };
        fit.check(subject.chosen_adapter.place(), findings);
        let (options, (prefix, extra_args)) = (fit.options(findings), fit.arguments(findings));
        let placed = self.place(
            bee,
            request,
            earlier.as_ref().map(|earlier| &earlier.meta),
            findings,
        )?;
        let rendered = match earlier {
            Some(earlier) => earlier.prompts(request),
            None => self
                .render(bee, agent, request, &placed, findings)
                .unwrap_or_default(),
        };
        let draft = Draft {
            colony: self,
            subject: &subject,
            layered: &layered,
            placed: &placed,
            rendered: &rendered,
        };

        let mut secrets = Secrets::beside(draft.public_texts());
        let mut base_env = Environment::new(&self.environ, merged, &mut secrets, findings);
        let credentials = self.credentials(agent, provider, &base_env, &mut secrets);
        let mcp_servers = self
            .mcp_servers(bee, &mut secrets, findings)
            .filter(|_| agent.has(Feature::Mcp) && !own_command);
        let loopback = loopback::pick(agent, &mut secrets);
        let record = draft.record(&secrets);
        self.announce(
            &mut base_env,
            &placed.site,
            &record,
            request.no_bus,
            &mut secrets,
        );
        let exposed = |name| {
            Problem::new(format!(
                "the value of {name} is part of a path or of the model id, so it is not masked"
            ))
        };
        findings.warnings.extend(secrets.exposed().map(exposed));
        if findings.errors.len() > known_errors {
            return None;
        }

        let mut told = contract::Request {
            options: options
                .into_iter()
                .map(|(name, value)| (name, secrets.refer(&value).into()))
                .collect(),
            extra_args: extra_args
                .iter()
                .map(|arg| secrets.refer(arg).into())
                .collect(),
            mcp_servers,
            resume,
            loopback,
            wrapped: !prefix.is_empty(),
            ..draft.briefing(&base_env, &secrets)
        };
        let mut assumptions = Vec::new();
        if let Some(words) = &layered.command {
            let line = command_line(
                words,
                &told,
                &record,
                agent.has(Feature::JoinedPrompt),
                &base_env,
                &secrets,
            );
            let too_long = |fault| {
                Problem::new(format!("the command {fault}"))
                    .at_some(bee.command.as_ref().map(|command| &command.at))
                    .hint("read a long prompt from $PASEKA_PROMPT_FILE instead of $PROMPT")
            };
            findings.take(check::fits(&line).map_err(too_long))?;
            told.command = Some(line.iter().map(|word| secrets.refer(word).into()).collect());
        } else if agent.has(Feature::NeedsVersion) {
            told.agent_version = self
                .known_version(&layered, &prefix)
                .map_err(|assumed| assumptions.push(assumed))
                .ok();
        }
        let blamed = merged.model.place().or(subject.chosen_adapter.place());
        let launch = findings.take(
            adapter
                .plan(&told, &secrets)
                .map_err(|problem| problem.at_some(blamed)),
        )?;

        let ranges = &self.config.manifest.adapters.agent_versions;
        let mut plan = LaunchPlan {
            agent_versions: self
                .catalog
                .names(&agent.id)
                .iter()
                .find_map(|name| ranges.get(*name))
                .cloned(),
            diff: request.diff,
            bus: !request.no_bus && self.bus_address().is_some(),
            adapter: layered.adapter,
            form: layered.form,
            merged: layered.merged,
            model: layered.model,
            provider: layered.provider,
            command: layered.command,
            bee: subject.bee,
            chosen_adapter: subject.chosen_adapter,
            site: placed.site,
            worktree: placed.worktree,
            sector: placed.sector,
            unstartable: rendered.unstartable,
            record,
            request: told,
            launch,
            prefix,
            base_env,
            secrets,
            credentials,
            resumed,
            assumptions,
            warnings: Vec::new(),
            environ: self.environ.clone(),
            runner: self.runner.clone(),
        };
        let (environment, _) = findings.take(plan.environment())?;
        plan.assumptions
            .extend(super::executable::missing(&plan, &environment));
        Some(plan)
    }

    /// The version that an earlier probe found, or else what the plan assumes.
    fn known_version(
        &self,
        Layered {
            adapter, provider, ..
        }: &Layered,
        prefix: &[String],
    ) -> Result<crate::adapter::Version, Problem> {
        let executable = provider
            .binary
            .get()
            .and_then(|binary| self.environ.which(binary, &self.config.root));
        executable
            .and_then(|executable| {
                Probe {
                    executable: &executable,
                    prefix,
                    environ: &self.environ,
                }
                .cached()
            })
            .ok_or_else(|| {
                let assumed = adapter
                    .about()
                    .tested_version
                    .or(adapter.about().min_version)
                    .map_or("the adapter's default".into(), String::from);
                Problem::new(format!(
                    "the agent's version is not known yet, so this plan assumes {assumed}"
                ))
                .hint("a run or `paseka doctor --probe` finds it out")
            })
    }
}
