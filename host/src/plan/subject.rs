//! Whose launch it is, and what the layers make of it.

use super::merge::layers::{self, Merged, Model};
use super::merge::origin::{Field, Layer, Origin};
use super::merge::providers::{Provider, Sources};
use super::resume::Earlier;
use super::{Colony, Form, Request, Target};
use crate::adapter::{Adapter, Feature, builtin};
use crate::base::problem::{Findings, Problem};
use crate::config::bee::Bee;

/// Whose launch it is.
pub struct Subject {
    pub request: Request,
    pub bee: Bee,
    pub adapter_choice: Field<String>,
    /// The run to resume.
    pub earlier: Option<Earlier>,
}

/// The configuration of a launch, with every layer merged.
pub struct Layered {
    pub adapter: Adapter,
    pub form: Form,
    pub command: Option<Vec<String>>,
    pub params: Merged,
    pub model: Model,
    pub provider: Provider,
}

impl Subject {
    fn without_bee(request: Request, adapter_id: &str) -> Self {
        let mut adapter_choice = Field::default();
        adapter_choice.push(adapter_id.to_owned(), Origin::via(Layer::Cli, "exec"));
        Self {
            request,
            bee: Bee::unnamed("exec"),
            adapter_choice,
            earlier: None,
        }
    }
}

impl Colony {
    pub(super) fn subject(&self, request: Request, findings: &mut Findings) -> Option<Subject> {
        match request.target.clone() {
            Target::Adapter(id) => Some(Subject::without_bee(request, &id)),
            Target::Bee(role) => self.bee_subject(request, &role, findings),
            Target::Resume(agent_id) => self.resume_subject(request, &agent_id, findings),
        }
    }

    fn bee_subject(
        &self,
        request: Request,
        role: &str,
        findings: &mut Findings,
    ) -> Option<Subject> {
        if self.standalone {
            findings.error(Problem::new("a bee needs a colony").hint("use `Colony::open`"));
            return None;
        }
        let bee = self.config.bee(role, findings)?;
        let mut adapter_choice = layers::adapter(&self.config, &bee, builtin::default_id());
        if let Some(id) = &request.overrides.adapter {
            adapter_choice.push(id.clone(), Origin::via(Layer::Cli, "--adapter"));
        }
        Some(Subject {
            request,
            bee,
            adapter_choice,
            earlier: None,
        })
    }

    fn resume_subject(
        &self,
        request: Request,
        agent_id: &str,
        findings: &mut Findings,
    ) -> Option<Subject> {
        let earlier = findings.take(self.earlier(agent_id))?;
        let request = earlier.complete(request);
        let mut subject = match findings.take(self.earlier_role(&earlier))? {
            Some(role) => self.bee_subject(request, role, findings)?,
            None => Subject::without_bee(request, &earlier.meta.adapter),
        };
        subject.earlier = Some(earlier);
        Some(subject)
    }

    pub(super) fn layer(&self, subject: &Subject, findings: &mut Findings) -> Option<Layered> {
        let Subject {
            request,
            bee,
            adapter_choice,
            ..
        } = subject;
        let mut stack = layers::stack(&self.config, bee);
        if request.is_closing {
            let above_the_bee =
                stack.partition_point(|(layer, _)| matches!(layer, Layer::Colony | Layer::Bee));
            stack.insert(
                above_the_bee,
                (Layer::Bee, &self.config.manifest.closing.task.params),
            );
        }
        for (_, params) in &stack {
            findings.warnings.extend_from_slice(&params.deprecations);
        }

        let loaded = self.catalog.load(adapter_choice.get()?.trim());
        let adapter =
            findings.take(loaded.map_err(|problem| problem.or_at(adapter_choice.place())))?;
        let own_words = bee.command.as_ref().map(|words| words.value.0.clone());
        let (form, command) = match own_words {
            // A script with no bee is all extra arguments.
            words if adapter.about().has(Feature::NeedsCommand) => {
                (Form::Script, Some(words.unwrap_or_default()))
            }
            Some(words) => (Form::Command, Some(words)),
            None => (Form::Params, None),
        };

        let mut params = Merged::new(&stack, &request.overrides);
        if let Some(earlier) = &request.takes_over_from {
            params.keep_within(earlier);
        }
        params.settle_sandbox(request.caused_by_confined);
        if command.is_some() {
            params = params.for_command(findings);
            self.warn_of_unreachable_params(bee, findings);
        }
        let model = params.resolve_model(&self.aliases, findings);

        let names = self.catalog.names(adapter.id());
        let sources = Sources {
            agent: adapter.about(),
            names: &names,
            files: &self.config.adapter_files(&names, findings),
            flags: &self.settings.providers,
            environ: &self.environ,
            root: &self.config.root,
        };
        let provider = sources.resolve(&params.binary, findings);
        Some(Layered {
            adapter,
            form,
            command,
            params,
            model,
            provider,
        })
    }

    /// For a bee with its own command: what the profile sets for that very bee, to no effect.
    fn warn_of_unreachable_params(&self, bee: &Bee, findings: &mut Findings) {
        for own in self
            .config
            .profile_files()
            .filter_map(|file| file.for_bee(bee))
        {
            for (key, at) in own.params.mapped_keys() {
                // The merge has a warning of its own for `plan`.
                if key != "plan" {
                    let message = format!("`{key}` does not reach a bee with its own `command`");
                    findings.warn(Problem::new(message).at(at));
                }
            }
        }
    }
}
