//! Whose launch it is, and what the layers make of it.

use super::Colony;
use super::resume::Earlier;
use crate::adapter::{Adapter, Feature, builtin};
use crate::base::problem::{Findings, Problem};
use crate::config::bee::Bee;
use crate::plan::merge::layers::{self, Merged, Model};
use crate::plan::merge::origin::{Field, Layer, Origin};
use crate::plan::merge::providers::{Provider, Sources};
use crate::plan::{Form, Request, Target};

/// Whose launch it is.
pub struct Subject {
    pub request: Request,
    pub bee: Bee,
    pub chosen_adapter: Field<String>,
    pub earlier: Option<Earlier>,
}

/// The configuration of a launch, with every layer merged.
pub struct Layered {
    pub adapter: Adapter,
    pub form: Form,
    pub command: Option<Vec<String>>,
    pub merged: Merged,
    pub model: Model,
    pub provider: Provider,
}

impl Colony {
    pub(super) fn subject(&self, request: Request, findings: &mut Findings) -> Option<Subject> {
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
                return findings.take(Err(
                    Problem::new("a bee needs a colony").hint("use `Colony::open`")
                ));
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
        Some(Subject {
            request,
            bee,
            chosen_adapter,
            earlier,
        })
    }

    pub(super) fn layer(
        &self,
        Subject {
            request,
            bee,
            chosen_adapter,
            ..
        }: &Subject,
        findings: &mut Findings,
    ) -> Option<Layered> {
        let stack = layers::stack(&self.config, bee);
        findings.warnings.extend(
            stack
                .iter()
                .flat_map(|(_, params)| params.deprecations.clone()),
        );
        let loaded = self
            .catalog
            .load(chosen_adapter.get()?.trim())
            .map_err(|problem| problem.or_at(chosen_adapter.place()));
        let adapter = findings.take(loaded)?;
        let form = match (adapter.about().has(Feature::NeedsCommand), &bee.command) {
            (true, _) => Form::Script,
            (false, Some(_)) => Form::Command,
            (false, None) => Form::Params,
        };
        // A script with no bee is all extra arguments.
        let command = (form != Form::Params).then(|| {
            bee.command
                .as_ref()
                .map(|words| words.value.0.clone())
                .unwrap_or_default()
        });
        let mut merged = Merged::new(&stack, &request.overrides);
        if command.is_some() {
            merged = merged.for_command(findings);
            let meant_for_it = self
                .config
                .profile_files()
                .filter_map(|file| file.for_bee(bee));
            for (key, at) in meant_for_it
                .flat_map(|own| own.params.mapped_keys())
                .filter(|(key, _)| *key != "plan")
            {
                findings.warnings.push(
                    Problem::new(format!(
                        "`{key}` does not reach a bee with its own `command`"
                    ))
                    .at(at),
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
            flags: &self.settings.providers,
            environ: &self.environ,
            root: &self.config.root,
        };
        let provider = sources.resolve(&merged.binary, findings);
        Some(Layered {
            adapter,
            form,
            command,
            merged,
            model,
            provider,
        })
    }
}
