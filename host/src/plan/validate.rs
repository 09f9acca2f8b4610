//! Whether an adapter can do what is asked of it. Nothing that a user set is dropped in silence.

use std::collections::BTreeMap;

use super::Colony;
use crate::adapter::{Descriptor, Feature, Param, reserved};
use crate::base::problem::{Findings, Place, Problem};
use crate::config::bee::Bee;
use crate::plan::Request;
use crate::plan::merge::layers::Merged;
use crate::plan::merge::origin::Layer;
use crate::plan::merge::providers::Provider;

/// One launch's wishes, beside one adapter's abilities.
pub struct Fit<'a> {
    pub colony: &'a Colony,
    pub agent: &'a Descriptor,
    pub bee: &'a Bee,
    pub request: &'a Request,
    pub merged: &'a Merged,
    pub provider: &'a Provider,
    pub own_command: bool,
}

impl Fit<'_> {
    /// `at` is where the adapter was chosen.
    pub fn check(&self, at: Option<&Place>, findings: &mut Findings) {
        let (agent, request, merged, id) = (self.agent, self.request, self.merged, &self.agent.id);
        let lacks = |feature| !agent.has(feature);
        let (script, list) = (
            agent.has(Feature::NeedsCommand),
            "`paseka adapter list` shows what each adapter can do",
        );
        let refusals = [
            (
                script && !self.own_command,
                "needs a `command`",
                at,
                "add one to the bee, or give it after `--`",
            ),
            (
                request.chat && (script || (lacks(Feature::Chat) && !self.own_command)),
                "cannot hold a chat",
                at,
                "use `paseka bee run`",
            ),
            (
                request.steerable && (lacks(Feature::Steer) || self.own_command),
                "cannot be steered here",
                None,
                list,
            ),
            (
                request.raw && lacks(Feature::Raw) && !self.own_command,
                "has no plain output",
                None,
                "leave `--raw` out; stdout.log has what the agent prints",
            ),
            (
                merged.plan.is_on() && !agent.maps(Param::Plan),
                "cannot enforce `plan`",
                merged.plan.place(),
                list,
            ),
            (
                !self.own_command && !script && self.provider.binary.get().is_none(),
                "has no default executable",
                at,
                "set `params.binary`, or use `--provider-bin`",
            ),
        ];
        for (_, what, at, hint) in refusals.into_iter().filter(|(refused, ..)| *refused) {
            findings.errors.push(
                Problem::new(format!("the adapter `{id}` {what}"))
                    .at_some(at)
                    .hint(hint),
            );
        }
        let unmapped = |param| !agent.maps(param);
        let mcp_at = self.bee.mcp_config.as_ref().map(|path| &path.at);
        let ignored = [
            (
                merged.model.declared().is_some() && unmapped(Param::Model),
                "`model`",
                merged.model.place(),
            ),
            (
                merged.reasoning.declared().is_some() && unmapped(Param::Reasoning),
                "`reasoning`",
                merged.reasoning.place(),
            ),
            (
                merged.yolo.declared().is_some() && !merged.plan.is_on() && unmapped(Param::Yolo),
                "`yolo`",
                merged.yolo.place(),
            ),
            (
                mcp_at.is_some() && (lacks(Feature::Mcp) || self.own_command),
                "`mcp_config`",
                mcp_at,
            ),
            (
                self.provider.config.declared().is_some() && lacks(Feature::Config),
                "a config file",
                self.provider.config.place(),
            ),
        ];
        for (_, what, at) in ignored.into_iter().filter(|(ignored, ..)| *ignored) {
            findings.warnings.push(
                Problem::new(format!(
                    "the adapter `{id}` cannot map {what} here, so it has no effect"
                ))
                .at_some(at)
                .hint(list),
            );
        }
        if let Some(flag) = self
            .provider
            .binary
            .declared()
            .filter(|binary| self.own_command && binary.origin.layer == Layer::Cli)
        {
            findings.warnings.push(Problem::new(format!(
                "{} has no effect: the bee has its own `command`",
                flag.origin
            )));
        }
        if let Some(config) = self
            .provider
            .config
            .declared()
            .filter(|config| !std::path::Path::new(&config.value).exists())
        {
            findings.warnings.push(Problem::new(format!(
                "the config file {}, from {}, does not exist",
                config.value, config.origin
            )));
        }
        if request.chat && request.overrides.timeout_ms.is_some() {
            findings
                .warnings
                .push(Problem::new("--timeout has no effect on a chat"));
        }
    }

    /// The options as the adapter expects them. One that is meant for all bees only warns where it does not fit.
    pub fn options(&self, findings: &mut Findings) -> BTreeMap<String, String> {
        let mut options = BTreeMap::new();
        for (name, option) in self
            .merged
            .options
            .iter()
            .filter_map(|(name, field)| Some((name, field.winner()?)))
        {
            let value = self.agent.option_value(
                name,
                &option.value,
                &self.colony.environ,
                &self.colony.config.root,
            );
            let remapped = self.bee.adapter.as_ref().is_some_and(|own| {
                self.colony.catalog.canonical(&own.value) != Some(&self.agent.id)
            });
            let foreign = self.agent.options.iter().all(|known| known.name != *name)
                && (option.origin.layer != Layer::Bee || remapped);
            match value.map_err(|problem| problem.at_some(option.origin.at.as_ref())) {
                Ok(value) => drop(options.insert(name.clone(), value)),
                Err(problem) if foreign => findings.warnings.push(Problem {
                    message: problem.message + " has no effect",
                    ..problem
                }),
                Err(problem) => findings.errors.push(problem),
            }
        }
        options
    }

    /// The launch prefix and the extra arguments: the machine's, the bee's, then the command line's.
    pub fn arguments(&self, findings: &mut Findings) -> (Vec<String>, Vec<String>) {
        let of_bee = self
            .bee
            .extra_args
            .as_ref()
            .map(|words| (&words.value.0, Some(&words.at)));
        let of_request = Some((&self.request.overrides.extra_args, None));
        if self.own_command {
            return (
                Vec::new(),
                [of_bee, of_request]
                    .into_iter()
                    .flatten()
                    .flat_map(|(args, _)| args.clone())
                    .collect(),
            );
        }
        let mut keep = |(kept, dropped): (Vec<String>, Vec<String>), at: Option<&Place>| {
            let warning = |flag| {
                Problem::new(format!(
                    "`{flag}` is dropped: the adapter `{}` reserves it",
                    self.agent.id
                ))
                .at_some(at)
                .hint("use the matching param or option")
            };
            findings.warnings.extend(dropped.iter().map(warning));
            kept
        };
        let (prefix, of_machine) = (&self.provider.prefix, &self.provider.extra_args);
        let prefix = keep(
            reserved::filter_prefix(
                prefix.get().map_or(&[], Vec::as_slice),
                &self.agent.reserved,
            ),
            prefix.place(),
        );
        let sources = [
            of_machine.get().map(|args| (args, of_machine.place())),
            of_bee,
            of_request,
        ];
        (
            prefix,
            sources
                .into_iter()
                .flatten()
                .flat_map(|(args, at)| keep(reserved::filter_args(args, &self.agent.reserved), at))
                .collect(),
        )
    }
}
