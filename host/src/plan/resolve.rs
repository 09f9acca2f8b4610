//! From a request to a spec. Every launch mode comes through here.

use super::briefing::Facts;
use super::command_line::{self, Values};
use super::confinement::Confinement;
use super::merge::environment::Environment;
use super::prompts::Rendered;
use super::set_up;
use super::subject::{Layered, Subject};
use super::validate::Validator;
use super::{Agent, Colony, Plan, Request, Site, Spec, Target};
use crate::adapter::{Feature, check};
use crate::base::problem::{Findings, Kind, Problem, Result};
use crate::base::threads;
use crate::config::profile::Choice;
use crate::secret::Secrets;
use crate::store::trace::Trace;
use crate::yaml::{self, Declared};

impl Colony {
    /// Resolves a request. This starts nothing and writes nothing in the colony.
    pub fn plan(&self, request: Request) -> Result<Plan> {
        if let Some(profile) = self.profile_to_resume_with(&request) {
            let settings = self.settings.with_profile(Choice::Named(profile));
            return Self::open(self.root(), &settings)?.plan(request);
        }
        let mut findings = Findings::default();
        let plan = self.resolve(request, &mut findings);
        findings.into_result()?;
        plan.ok_or_else(|| Problem::new("the launch cannot be resolved").into())
    }

    /// Resolves as far as it can, to find every problem. With errors there is no plan.
    pub fn resolve(&self, request: Request, findings: &mut Findings) -> Option<Plan> {
        let mut own = Findings {
            warnings: self.warnings.clone(),
            errors: Vec::new(),
        };
        let spec = threads::calling_library(|| self.spec(request, &mut own));
        findings.errors.extend(own.errors);
        findings.warnings.extend(own.warnings);
        let Some(Some(spec)) = findings.take(spec) else {
            // Either there was no thread to work on, or the errors above left no spec.
            return None;
        };
        findings.take(Plan::new(spec))
    }

    /// A resumed run keeps its profile unless the caller chose one. That profile may be what made
    /// it read-only.
    fn profile_to_resume_with(&self, request: &Request) -> Option<String> {
        let (Target::Resume(agent_id), Choice::Unsaid) = (&request.target, &self.settings.profile)
        else {
            return None;
        };
        let (_, meta) = self.store.find(agent_id)?;
        let differs = !meta.profile.is_empty() && meta.profile != self.profile_name();
        differs.then_some(meta.profile)
    }

    /// The one maker of a [`Spec`].
    fn spec(&self, request: Request, findings: &mut Findings) -> Option<Spec> {
        // Whose launch it is, and what the layers make of that.
        let mut subject = self.subject(request, findings)?;
        if let Some(file) = &mut subject.request.overrides.output_schema {
            *file = self.environ.cwd.join(&*file);
        }
        let layered = self.layer(&subject, findings)?;
        let about = layered.adapter.about();
        let mut resumed = None;
        if let Some(earlier) = &subject.earlier {
            resumed = Some(findings.take(self.resumed(earlier, &subject.bee, about))?);
        }

        // Whether the adapter can do it.
        let validator = Validator::new(self, &subject, &layered);
        validator.check_abilities(findings);
        let options = validator.options(findings);
        let allow = validator.allowed_commands(findings);
        let prefix = validator.prefix(findings);
        let from_files = self.extra_args(&subject, &layered, findings);
        let extra_args = validator.extra_args(&from_files, findings);

        // Where it works, and what the agent is told.
        let trace = findings.take(self.trace_of(&subject))?;
        let site = self.site(&subject, &trace, findings)?;
        let mut rendered = self.prompts_of(&subject, &layered, &site, &trace, findings);
        let mut skills = super::skills::Skills::default();
        if matches!(subject.request.target, Target::Bee(_)) || subject.bee.path.is_file() {
            skills = self.skills_of(&subject.bee, Some(&site.trace_id), findings);
        }
        // A resume has the system prompt of the run before it.
        if subject.earlier.is_none() {
            skills.offer_in(&mut rendered.system, &site);
        }
        let set_up = self.set_up(&site, findings);
        let proof = self.proof(&subject, &site, findings);
        let spending = self.spending(&subject, &layered, findings);
        let facts = Facts {
            colony: self,
            subject: &subject,
            layered: &layered,
            site: &site,
            rendered: &rendered,
        };

        // Its environment, which is where its secrets come from.
        let mut secrets = Secrets::beside(facts.public_texts());
        let mut base_env = Environment::new(&self.environ, &layered.params, &mut secrets, findings);
        let credentials = self.credentials(about, &layered.provider, &base_env, &mut secrets);
        let is_confined = layered.params.sandbox.is_on();
        let mut mcp_servers =
            self.mcp_servers(&subject.bee, &site, is_confined, &mut secrets, findings);
        let loopback = facts.loopback(&mut secrets);
        let bus_address = self.bus_address_for(&subject.request, &mut secrets);
        self.mask_inherited(&mut secrets);
        set_up::mask_copies(&set_up, &site, &mut secrets);
        let mut record = facts.record(&secrets);
        record.skills = skills.names();
        let on_bus = self.is_on_bus() && !subject.request.no_bus;
        self.announce(
            &mut base_env,
            &site,
            &record,
            bus_address.as_deref(),
            on_bus,
        );
        self.leave_the_hooks_repository(&mut base_env, &site);
        if !validator.maps_mcp() {
            mcp_servers = None;
        }
        let mut confinement = None;
        if is_confined {
            let servers = mcp_servers.as_deref_mut().unwrap_or_default();
            confinement = Confinement::new(&facts, &mut base_env, servers, &mut secrets, findings);
        }
        for name in secrets.exposed() {
            findings.warn(Problem::new(format!(
                "the value of {name} is part of a path or of the model id, so it is not masked"
            )));
        }
        if !findings.errors.is_empty() {
            return None;
        }

        // The adapter's request, which has a reference in place of each secret.
        let mut briefing = facts.briefing(&base_env, &secrets, &options, &extra_args);
        briefing.loopback = loopback;
        briefing.wrapped = !prefix.is_empty();
        briefing.mcp_servers = mcp_servers;
        briefing.allow = allow;

        briefing.skills_dir =
            (!skills.offered.is_empty()).then(|| site.store.skills_dir(&site.trace_id));
        if let Some(schema) = proof
            .schema
            .as_ref()
            .filter(|_| layered.form != super::Form::Script)
        {
            briefing.prompt = format!("{}\n\n{}", briefing.prompt.trim_end(), schema.instruction());
            briefing.output_schema = Some(schema.document.to_string());
        }
        if let Some(words) = &layered.command {
            let values = Values {
                request: &briefing,
                record: &record,
                environment: &base_env,
                secrets: &secrets,
            };
            briefing.command = Some(findings.take(own_command(words, &values, &facts))?);
        }

        let agent = Agent {
            allowed_versions: self.allowed_versions(&about.id),
            adapter: layered.adapter,
            choice: subject.adapter_choice,
            form: layered.form,
            params: layered.params,
            model: layered.model,
            provider: layered.provider,
            command: layered.command,
            extra_args: from_files,
            prefix,
            base_env,
            credentials,
            briefing,
        };
        let mut spec = Spec {
            bee: subject.bee,
            site,
            agent,
            confinement,
            set_up,
            proof,
            skills,
            spending,
            fallbacks: Vec::new(),
            fallback_profiles: Vec::new(),
            record,
            secrets,
            resumed,
            demands_patch: subject.request.diff,
            on_bus,
            missing_task: rendered.missing_task,
            warnings: Vec::new(),
            environ: self.environ.clone(),
            runner: self.runner.clone(),
        };
        spec.fallbacks = self.fallbacks(&spec, &subject.request, findings);
        spec.fallback_profiles = spec
            .fallbacks
            .iter()
            .map(|plan| plan.spec.record.profile.clone())
            .collect();
        spec.warnings = findings.warnings.clone();
        findings.errors.is_empty().then_some(spec)
    }

    fn prompts_of(
        &self,
        subject: &Subject,
        layered: &Layered,
        site: &Site,
        trace: &Trace,
        findings: &mut Findings,
    ) -> Rendered {
        if let Some(earlier) = &subject.earlier {
            return earlier.prompts(&subject.request);
        }
        let rendered = self.render(subject, layered.adapter.about(), site, trace, findings);
        rendered.unwrap_or_default()
    }

    fn allowed_versions(&self, id: &str) -> Option<Declared<semver::VersionReq>> {
        let ranges = &self.config.manifest.adapters.agent_versions;
        let (_, range) = ranges
            .iter()
            .find(|(name, _)| self.catalog.canonical(name) == Some(id))?;
        Some(range.clone())
    }
}

/// The bee's own command, as its adapter may see it.
fn own_command(
    words: &[String],
    values: &Values<'_>,
    facts: &Facts<'_>,
) -> Result<Vec<String>, Problem> {
    let joins_prompts = facts.layered.adapter.about().has(Feature::JoinedPrompt);
    let line = command_line::own_command(words, values, joins_prompts);
    if let Err(fault) = check::fits(&line) {
        return Err(Problem::of(Kind::TooLarge, format!("the command {fault}"))
            .at_some(yaml::place_of(&facts.subject.bee.command))
            .hint("read a long prompt from $PASEKA_PROMPT_FILE instead of $PROMPT"));
    }
    let refer = |word: &String| values.secrets.refer_withheld(word).into_owned();
    Ok(line.iter().map(refer).collect())
}
