//! From a request to a plan: every launch mode comes through here.

use jiff::Timestamp;

use super::Colony;
use super::fit::Fit;
use super::prompts::Rendered;
use super::resume::Earlier;
use super::site::Placed;
use crate::adapter::contract::{self, Mode};
use crate::adapter::probe::Probe;
use crate::adapter::{Adapter, Feature, builtin, check, loopback};
use crate::base::problem::{Findings, Problem};
use crate::base::{id, text};
use crate::colony::bee::Bee;
use crate::event::PROTOCOL;
use crate::launch::environment::Environment;
use crate::launch::layers::{self, Merged, Model};
use crate::launch::origin::{Field, Layer, Origin};
use crate::launch::providers::{Provider, Sources};
use crate::launch::{Form, LaunchPlan, Request, Target, command_line};
use crate::record::RunDir;
use crate::record::documents::RequestFile;
use crate::secret::Secrets;

const CONTINUITY_NOTICE: &str = "Your earlier session could not be resumed, so you do not have its history. \
    The workspace is as that session left it: look at it before you go on.";

/// Whose launch it is.
struct Subject {
    request: Request,
    bee: Bee,
    chosen_adapter: Field<String>,
    earlier: Option<Earlier>,
}

/// The configuration of a launch, with every layer merged.
struct Layered {
    adapter: Adapter,
    form: Form,
    command: Option<Vec<String>>,
    merged: Merged,
    model: Model,
    provider: Provider,
}

impl Colony {
    /// Resolves as far as it can. With errors in `findings`, the plan must not be started.
    pub(crate) fn resolve(&self, request: Request, findings: &mut Findings) -> Option<LaunchPlan> {
        let known_errors = findings.errors.len();
        let subject = self.subject(request, findings)?;
        let layered = self.layer(&subject, findings)?;
        let Subject { request, bee, chosen_adapter, earlier } = subject;
        let Layered { adapter, form, command, merged, model, provider } = layered;
        let agent = adapter.about();
        let resumption = findings
            .take(earlier.as_ref().map(|earlier| self.resumption(earlier, &bee, agent)).transpose())?;
        let (resume, resumed) = resumption.unzip();

        let own_command = form != Form::Params
            && (command.as_ref().is_some_and(|words| !words.is_empty())
                || !request.overrides.extra_args.is_empty());
        let fit = Fit {
            colony: self,
            agent,
            bee: &bee,
            request: &request,
            merged: &merged,
            provider: &provider,
            own_command,
        };
        fit.check(chosen_adapter.place(), findings);
        let (options, (prefix, extra_args)) = (fit.options(findings), fit.arguments(findings));
        let placed = self.place(&bee, &request, earlier.as_ref().map(|earlier| &earlier.meta), findings)?;
        let rendered = match &earlier {
            Some(earlier) => earlier.prompts(&request),
            None => self.render(&bee, agent, &request, &placed, findings)?,
        };

        let site = &placed.site;
        let public = [&site.workspace, &site.run.0, &site.private].map(|path| path.display().to_string());
        let mut secrets = Secrets::beside(public.into_iter().chain(model.id.clone()).collect());
        let mut base_env = Environment::new(&self.environ, &merged, &mut secrets, findings);
        let credentials = self.credentials(agent, &provider, &base_env, &mut secrets);
        let mcp_servers = findings
            .take(self.mcp_servers(&bee, &mut secrets))?
            .filter(|_| agent.has(Feature::Mcp) && !own_command);
        let mut record = self.record(&bee, &request, &adapter, &model, form, &placed, &rendered);
        self.announce(&mut base_env, site, &record, request.no_bus, &mut secrets);
        let loopback = loopback::pick(agent, &mut secrets);
        [&mut record.task]
            .into_iter()
            .chain(&mut record.insights)
            .chain(&mut record.overrides.extra_args)
            .for_each(|text| secrets.hide_in(text));
        let exposed = |name| {
            Problem::new(format!(
                "the value of {name} is part of a path or of the model id, so it is not masked"
            ))
        };
        findings.warnings.extend(secrets.exposed().map(exposed));
        if findings.errors.len() > known_errors {
            return None;
        }

        let refer = |text: &str| secrets.refer(text).into_owned();
        let names = base_env
            .variables
            .keys()
            .chain(self.environ.variables.keys().filter(|name| agent.credentials().any(|own| own == *name)));
        let mut variables: Vec<String> = names
            .filter_map(|name| name.to_str())
            .filter(|name| agent.powers.iter().any(|power| power.names(name)))
            .map(String::from)
            .collect();
        variables.extend(
            agent
                .credentials()
                .filter(|_| provider.api_key_env.get().is_some_and(|name| self.environ.get(name).is_some()))
                .map(String::from),
        );
        variables.sort();
        variables.dedup();
        let mut guest_request = contract::Request {
            adapter: agent.id.clone(),
            mode: if request.chat { Mode::Interactive } else { Mode::Afk },
            command: None,
            prompt: refer(&rendered.prompt),
            system_prompt: refer(&rendered.system),
            system_file: site.run.file(RunDir::SYSTEM),
            model: model.id.clone(),
            reasoning: merged.reasoning.get().map(|level| refer(level)),
            yolo: merged.yolo.is_on(),
            plan: merged.plan.is_on(),
            options: options.into_iter().map(|(name, value)| (name, refer(&value))).collect(),
            extra_args: extra_args.iter().map(|arg| refer(arg)).collect(),
            mcp_servers: mcp_servers
                .map(|servers| servers.into_iter().map(|server| server.referring(&secrets)).collect()),
            resume,
            workspace: site.workspace.clone(),
            run_dir: site.run.0.clone(),
            private_dir: site.private.join("files"),
            loopback,
            steps: Vec::new(),
            variables,
            run_id: placed.agent_id.clone(),
            thread_name: request.thread_name.as_deref().map_or_else(|| placed.agent_id.clone(), refer),
            now_ms: record.created_at.as_millisecond(),
            seed: id::random_hex::<16>(),
            home: self.environ.home(),
            timeout: merged.timeout.get().copied().filter(|_| !request.chat),
            config_file: provider.config.get().map(Into::into),
            agent_version: None,
            continuity_notice: Some(refer(request.continuity_notice.as_deref().unwrap_or(CONTINUITY_NOTICE)))
                .filter(|notice| !notice.is_empty()),
            raw: request.raw,
            steerable: request.steerable,
            root: self.environ.uid == 0,
            wrapped: !prefix.is_empty(),
        };
        let mut assumptions = Vec::new();
        if let Some(words) = &command {
            let line = command_line(
                words,
                &guest_request,
                &record,
                agent.has(Feature::JoinedPrompt),
                &base_env,
                &secrets,
            );
            let too_long = |fault| {
                Problem::new(format!("the command {fault}"))
                    .hint("read a long prompt from $PASEKA_PROMPT_FILE instead of $PROMPT")
            };
            findings.take(
                check::fits(&line).map_err(|fault| {
                    too_long(fault).at_some(bee.command.as_ref().map(|command| &command.at))
                }),
            )?;
            guest_request.command = Some(line.iter().map(|word| refer(word)).collect());
        } else if agent.has(Feature::NeedsVersion) {
            let executable =
                provider.binary.get().and_then(|binary| self.environ.which(binary, &self.config.root));
            guest_request.agent_version = executable.and_then(|executable| {
                Probe { executable: &executable, prefix: &prefix, environ: &self.environ }.cached()
            });
            let assumed = agent
                .tested_version
                .or(agent.min_version)
                .map_or("the adapter's default".into(), String::from);
            let unknown =
                Problem::new(format!("the agent's version is not known yet, so this plan assumes {assumed}"))
                    .hint("a run or `paseka doctor --probe` finds it out");
            assumptions.extend(guest_request.agent_version.is_none().then_some(unknown));
        }
        let launch = findings.take(
            adapter
                .plan(&guest_request, &secrets)
                .map_err(|problem| problem.at_some(merged.model.place().or(chosen_adapter.place()))),
        )?;

        let ranges = &self.config.manifest.adapters.agent_versions;
        let mut plan = LaunchPlan {
            agent_versions: self.catalog.names(&agent.id).iter().find_map(|name| ranges.get(*name)).cloned(),
            adapter,
            form,
            bee,
            site: placed.site,
            record,
            request: guest_request,
            launch,
            chosen_adapter,
            merged,
            model,
            provider,
            worktree: placed.worktree,
            sector: placed.sector,
            prefix,
            command,
            base_env,
            secrets,
            credentials,
            resumed,
            diff: request.diff,
            bus: !request.no_bus && self.bus_address().is_some(),
            lacks_task: rendered.lacks_task,
            warnings: Vec::new(),
            assumptions,
            environ: self.environ.clone(),
            runner: self.runner.clone(),
        };
        let (environment, _) = findings.take(plan.environment())?;
        plan.assumptions.extend(super::executable(&plan, &environment).err());
        Some(plan)
    }

    fn subject(&self, request: Request, findings: &mut Findings) -> Option<Subject> {
        let without_bee = |id: &str| {
            let mut chosen = Field::default();
            chosen.push(id.to_owned(), Origin::via(Layer::Cli, "exec"));
            (Bee::unnamed("exec"), chosen)
        };
        let with_bee = |bee: Bee| {
            let chosen = layers::adapter(&self.config, &bee, builtin::default_id());
            (bee, chosen)
        };
        let (request, earlier, (bee, chosen_adapter)) = match request.target.clone() {
            Target::Adapter(id) => (request, None, without_bee(&id)),
            Target::Bee(_) if self.standalone => {
                return findings.take(Err(Problem::new("a bee needs a colony").hint("use `Colony::open`")));
            }
            Target::Bee(role) => (request, None, with_bee(self.config.bee(&role, findings)?)),
            Target::Resume(agent_id) => {
                let earlier = findings.take(self.earlier(&agent_id))?;
                let bee = self
                    .earlier_bee(&earlier, findings)?
                    .map_or_else(|| without_bee(&earlier.meta.adapter), with_bee);
                (earlier.complete(request), Some(earlier), bee)
            }
        };
        Some(Subject { request, bee, chosen_adapter, earlier })
    }

    fn layer(
        &self,
        Subject { request, bee, chosen_adapter, .. }: &Subject,
        findings: &mut Findings,
    ) -> Option<Layered> {
        let stack = layers::stack(&self.config, bee);
        findings.warnings.extend(stack.iter().flat_map(|(_, params)| params.deprecations.clone()));
        let loaded = self
            .catalog
            .load(chosen_adapter.get()?.trim())
            .map_err(|problem| crate::Error::from(problem).or_at(chosen_adapter.place()));
        let adapter = findings.take(loaded)?;
        let form = match (adapter.about().has(Feature::NeedsCommand), &bee.command) {
            (true, _) => Form::Script,
            (false, Some(_)) => Form::Command,
            (false, None) => Form::Params,
        };
        // A script with no bee is all extra arguments.
        let command = (form != Form::Params)
            .then(|| bee.command.as_ref().map(|words| words.value.0.clone()).unwrap_or_default());
        let mut merged = Merged::new(&stack, &request.overrides);
        if command.is_some() {
            merged = merged.for_command(findings);
            let meant_for_it = self
                .config
                .profile
                .iter()
                .flat_map(|profile| profile.files())
                .filter_map(|file| file.for_bee(bee));
            for (key, at) in
                meant_for_it.flat_map(|own| own.params.mapped_keys()).filter(|(key, _)| *key != "plan")
            {
                findings.warnings.push(
                    Problem::new(format!("`{key}` does not reach a bee with its own `command`")).at(at),
                );
            }
        }
        let model = merged.resolve_model(&self.aliases, findings);
        let names = self.catalog.names(adapter.id());
        let files = self.config.adapter_files(&names, findings);
        let sources = Sources {
            agent: adapter.about(),
            names: &names,
            files: &files,
            flags: &self.flags,
            environ: &self.environ,
            root: &self.config.root,
        };
        let provider = sources.resolve(&merged.binary, findings);
        Some(Layered { adapter, form, command, merged, model, provider })
    }

    #[allow(clippy::too_many_arguments)]
    fn record(
        &self,
        bee: &Bee,
        request: &Request,
        adapter: &Adapter,
        model: &Model,
        form: Form,
        placed: &Placed,
        rendered: &Rendered,
    ) -> RequestFile {
        let file = if bee.path.as_os_str().is_empty() { "" } else { &bee.name };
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
            task: request.body.clone().unwrap_or_default(),
            intent: rendered.intent.clone(),
            sector: placed.sector.get().cloned().unwrap_or_default(),
            insights: rendered.insights.clone(),
            result_path: placed.site.run.file(RunDir::SUMMARY),
            event_log_path: placed.site.run.file(RunDir::EVENTS),
            created_at: Timestamp::now(),
            model: model.id.clone(),
            model_alias: model.alias.as_ref().map(|alias| alias.name.clone()),
            profile: self.config.profile.as_ref().map(|profile| profile.name.clone()).unwrap_or_default(),
            launch_form: text::name_of(&form),
            raw: request.raw,
            steerable: request.steerable,
            overrides: request.overrides.clone(),
        }
    }
}
