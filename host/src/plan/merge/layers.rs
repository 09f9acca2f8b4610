//! The presence-aware merge: a layer gives only the keys that it declares.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::endurance::Endurance;
use super::origin::{Field, Layer, Origin, Sourced};
use super::sandbox::Sandboxing;
use crate::base::problem::{Findings, Problem};
use crate::base::text;
use crate::config::Config;
use crate::config::bee::Bee;
use crate::config::params::{EnvMode, Params};
use crate::config::profile::ProfileFile;
use crate::store::documents::Overrides;

/// The params of one launch, each with all that declared it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Merged {
    pub model: Field<String>,
    provider: Field<String>,
    pub yolo: Field<bool>,
    pub plan: Field<bool>,
    pub reasoning: Field<String>,
    pub binary: Field<String>,
    pub env: BTreeMap<String, Field<String>>,
    pub env_mode: Field<EnvMode>,
    pub timeout: Field<Duration>,
    pub sandbox: Sandboxing,
    pub allow: Vec<Sourced<String>>,
    pub endurance: Endurance,
    pub options: BTreeMap<String, Field<String>>,
}

/// The model id, and the alias that led to it.
#[derive(Clone, Debug, Default)]
pub struct Model {
    pub id: Option<String>,
    pub alias: Option<AliasStep>,
}

#[derive(Clone, Debug, Serialize)]
pub struct AliasStep {
    pub name: String,
    #[serde(flatten)]
    pub target: Sourced<String>,
}

/// The chosen profile's files, lowest first.
pub fn profiles(config: &Config) -> Vec<(Layer, &ProfileFile)> {
    let mut files = Vec::new();
    let Some(profile) = &config.profile else {
        return files;
    };
    if let Some(committed) = &profile.committed {
        files.push((Layer::Profile, committed));
    }
    if let Some(machine) = &profile.machine {
        files.push((Layer::MachineProfile, machine));
    }
    files
}

/// Which adapter runs the bee. A profile's general `adapter` passes over a bee with a `command`.
pub fn adapter(config: &Config, bee: &Bee, default: &str) -> Field<String> {
    let mut adapter = Field::defaulting(Some(default.into()));
    adapter.declare(Layer::Bee, bee.adapter.as_ref());
    for (layer, file) in profiles(config) {
        if bee.command.is_none() {
            adapter.declare(layer, file.adapter.as_ref());
        }
        if let Some(own) = file.for_bee(bee) {
            adapter.declare(layer, own.adapter.as_ref());
        }
    }
    adapter
}

/// Every `params` block that applies to the bee, lowest first.
pub fn stack<'a>(config: &'a Config, bee: &'a Bee) -> Vec<(Layer, &'a Params)> {
    let mut stack = vec![
        (Layer::Colony, &config.manifest.defaults.params),
        (Layer::Bee, &bee.params),
    ];
    for (layer, file) in profiles(config) {
        stack.push((layer, &file.params));
        if let Some(own) = file.for_bee(bee) {
            stack.push((layer, &own.params));
        }
    }
    stack
}

impl Merged {
    pub fn new(stack: &[(Layer, &Params)], overrides: &Overrides) -> Self {
        let mut merged = Self::defaults();
        for (layer, params) in stack {
            merged.add_layer(*layer, params);
        }
        merged.add_flags(overrides);
        merged
    }

    /// For a fallback, which gets no permission that the run before it lacked, and no more money.
    pub fn keep_within(&mut self, earlier: &Self) {
        let origin = || Origin::via(Layer::Cli, "the run that this one takes over from");
        if self.yolo.is_on() && !earlier.yolo.is_on() {
            self.yolo.push(false, origin());
        }
        if !self.plan.is_on() && earlier.plan.is_on() {
            self.plan.push(true, origin());
        }
        if !self.sandbox.is_on() && earlier.sandbox.is_on() {
            self.sandbox.switch.push(true, origin());
        }
        for path in &earlier.sandbox.hide {
            if !self.sandbox.hide.contains(path) {
                self.sandbox.hide.push(path.clone());
            }
        }
        if !earlier.yolo.is_on() {
            self.allow
                .retain(|own| earlier.allow.iter().any(|other| other.value == own.value));
        }
        let (own, before) = (&mut self.endurance, &earlier.endurance);
        if let Some(usd) = before.usd.get()
            && own.usd.get().is_none_or(|own| own.0 > usd.0)
        {
            own.usd.push(*usd, origin());
        }
        if let Some(tokens) = before.tokens.get()
            && own.tokens.get().is_none_or(|own| own > tokens)
        {
            own.tokens.push(*tokens, origin());
        }
    }

    /// The last step of the merge. A sandbox makes `strict` the default of `env_mode`.
    pub fn settle_sandbox(&mut self, is_caused_by_a_confined_run: bool) {
        if is_caused_by_a_confined_run {
            self.sandbox.inherit();
        }
        if self.sandbox.is_on() && self.env_mode.declared().is_none() {
            self.env_mode = Field::defaulting(Some(EnvMode::Strict));
        }
    }

    fn defaults() -> Self {
        Self {
            yolo: Field::defaulting(Some(false)),
            plan: Field::defaulting(Some(false)),
            env_mode: Field::defaulting(Some(EnvMode::Inherit)),
            sandbox: Sandboxing::off(),
            ..Self::default()
        }
    }

    fn add_flags(&mut self, overrides: &Overrides) {
        let flag = |name| Origin::via(Layer::Cli, name);
        self.endurance.add_flags(overrides);
        for command in &overrides.allow {
            self.allow.push(Sourced {
                value: command.clone(),
                origin: flag("--allow"),
            });
        }
        if let Some(model) = &overrides.model {
            self.model.push(model.trim().into(), flag("--model"));
        }
        if let Some(yolo) = overrides.yolo {
            self.yolo.push(yolo, flag("--yolo"));
        }
        if let Some(plan) = overrides.plan {
            self.plan.push(plan, flag("--plan"));
        }
        if let Some(on) = overrides.sandbox {
            self.sandbox
                .switch
                .push(on, flag(if on { "--sandbox" } else { "--no-sandbox" }));
        }
        if let Some(millis) = overrides.timeout_ms {
            self.timeout
                .push(Duration::from_millis(millis), flag("--timeout"));
        }
    }

    fn add_layer(&mut self, layer: Layer, params: &Params) {
        self.model.declare(layer, params.model.as_ref());
        self.provider.declare(layer, params.provider.as_ref());
        self.yolo.declare(layer, params.yolo.as_ref());
        self.plan.declare(layer, params.plan.as_ref());
        self.reasoning.declare(layer, params.reasoning.as_ref());
        self.binary.declare(layer, params.binary.as_ref());
        self.env_mode.declare(layer, params.env_mode.as_ref());
        self.endurance.add_layer(layer, params);
        if let Some(commands) = &params.allow {
            if commands.value.is_empty() {
                self.allow.clear();
            }
            self.allow.extend(
                commands
                    .value
                    .iter()
                    .map(|command| Sourced::declared(layer, command)),
            );
        }
        if let Some(sandbox) = &params.sandbox {
            self.sandbox.add_layer(layer, sandbox);
        }
        if let Some(timeout) = &params.timeout {
            self.timeout
                .push(timeout.value.0, Origin::file(layer, &timeout.at));
        }
        for (name, value) in &params.env {
            let field = self.env.entry(name.clone()).or_default();
            field.declare(layer, Some(value));
        }
        for (name, value) in &params.options {
            let field = self.options.entry(name.clone()).or_default();
            field.declare(layer, Some(value));
        }
    }

    /// What reaches a bee that has its own `command`: only the environment, the limits and the sandbox.
    pub fn for_command(self, findings: &mut Findings) -> Self {
        let hint = "put the agent's own flag in the command";
        let clash = |flag: &str| {
            Problem::new(format!(
                "{flag} cannot be combined with a bee's own `command`"
            ))
            .hint(hint)
        };
        if self.model.is_from_a_flag() {
            findings.error(clash("--model"));
        }
        if self.plan.is_on() && self.plan.is_from_a_flag() {
            findings.error(clash("--plan"));
        }
        if self
            .allow
            .iter()
            .any(|command| command.origin.layer == Layer::Cli)
        {
            findings.warn(Problem::new("--allow does nothing beside `command`").hint(hint));
        }
        if self.yolo.is_from_a_flag() {
            findings.warn(Problem::new("--yolo does nothing beside `command`").hint(hint));
        }
        if self.plan.is_on()
            && let Some(at) = self.plan.place()
        {
            let message =
                "`plan` does not reach a bee with its own `command`, which can still write";
            findings.warn(Problem::new(message).at(at).hint(hint));
        }
        Self {
            env: self.env,
            env_mode: self.env_mode,
            timeout: self.timeout,
            sandbox: self.sandbox,
            endurance: Endurance {
                fallback: Field::default(),
                ..self.endurance
            },
            ..Self::defaults()
        }
    }

    /// Looks the model up once, after all merging, and then folds a legacy `provider` in.
    pub fn resolve_model(
        &self,
        aliases: &BTreeMap<String, Field<String>>,
        findings: &mut Findings,
    ) -> Model {
        let name = self.model.winner().filter(|name| !name.value.is_empty());
        let mut model = Model::default();
        if let Some(name) = name {
            model.id = Some(name.value.clone());
            if let Some(target) = aliases.get(&name.value).and_then(Field::winner) {
                model.id = Some(target.value.clone());
                model.alias = Some(AliasStep {
                    name: name.value.clone(),
                    target: target.clone(),
                });
            }
        }

        let Some(provider) = self.provider.winner() else {
            return model;
        };
        // The two are one pair, so a higher layer's model replaces both.
        let is_paired = name.is_some_and(|name| name.origin.layer <= provider.origin.layer);
        match &mut model.id {
            Some(id) if is_paired && !id.contains('/') => *id = format!("{}/{id}", provider.value),
            _ => {
                let message =
                    "`provider` has no effect: there is no bare model id beside or below it";
                let problem = Problem::new(message).at_some(self.provider.place());
                findings.warn(problem.hint("write `model: provider/id`"));
            }
        }
        model
    }
}

/// The alias table: colony, machine, profile, machine profile.
pub fn aliases(config: &Config, findings: &mut Findings) -> BTreeMap<String, Field<String>> {
    let mut layers = vec![
        (Layer::Colony, &config.manifest.model_aliases),
        (Layer::Machine, &config.home.file.model_aliases),
    ];
    for (layer, file) in profiles(config) {
        layers.push((layer, &file.model_aliases));
    }

    let mut table = BTreeMap::<String, Field<String>>::new();
    for (layer, aliases) in layers {
        for (name, target) in aliases {
            let Some(model_id) = text::non_blank(&target.value) else {
                let problem = Problem::new(format!("the alias `{name}` is empty")).at(&target.at);
                findings.error(problem.hint("give it a model id"));
                continue;
            };
            let field = table.entry(name.trim().into()).or_default();
            field.push(model_id.into(), Origin::file(layer, &target.at));
        }
    }

    for (name, field) in &table {
        if let Some(target) = field.get()
            && table.contains_key(target)
        {
            let message = format!("the alias `{name}` points at the alias `{target}`");
            let hint = "aliases are resolved once; give it a model id";
            findings.error(Problem::new(message).at_some(field.place()).hint(hint));
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use proptest::option::of;
    use proptest::prelude::*;

    use super::*;
    use crate::base::problem::Place;
    use crate::yaml::Declared;

    const LAYERS: [Layer; 4] = [
        Layer::Colony,
        Layer::Bee,
        Layer::Profile,
        Layer::MachineProfile,
    ];

    fn declared<T>(value: T) -> Declared<T> {
        Declared {
            value,
            at: Place::new("f.yaml", 1, 1),
        }
    }

    fn params() -> impl Strategy<Value = Params> {
        let env = prop::collection::btree_map("[A-C]", "[a-c]".prop_map(declared), 0..3);
        (of("[a-c]"), of(any::<bool>()), of(any::<bool>()), env).prop_map(
            |(model, yolo, plan, env)| Params {
                model: model.map(declared),
                yolo: yolo.map(declared),
                plan: plan.map(declared),
                env,
                ..Params::default()
            },
        )
    }

    fn merge(blocks: &[Params]) -> Merged {
        Merged::new(
            &LAYERS.into_iter().zip(blocks).collect::<Vec<_>>(),
            &Overrides::default(),
        )
    }

    fn values(merged: &Merged) -> impl PartialEq + std::fmt::Debug + use<> {
        let env: Vec<_> = merged
            .env
            .iter()
            .map(|(name, field)| (name.clone(), field.get().cloned()))
            .collect();
        (
            merged.model.get().cloned(),
            merged.yolo.is_on(),
            merged.plan.is_on(),
            env,
        )
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn the_highest_layer_that_declares_a_key_wins_even_with_false(blocks in prop::collection::vec(params(), 4)) {
            let highest = LAYERS.iter().zip(&blocks).rev().find_map(|(layer, block)| Some((*layer, block.yolo.as_ref()?.value)));
            let merged = merge(&blocks);
            let winner = merged.yolo.winner().unwrap();
            prop_assert_eq!((winner.origin.layer, winner.value), highest.unwrap_or((Layer::Default, false)));
        }

        #[test]
        fn an_empty_layer_changes_nothing(mut blocks in prop::collection::vec(params(), 3), at in 0usize..4) {
            let before = values(&merge(&blocks));
            blocks.insert(at, Params::default());
            prop_assert_eq!(values(&merge(&blocks)), before);
        }

        #[test]
        fn a_layer_given_twice_counts_once(a in params(), b in params()) {
            prop_assert_eq!(values(&merge(&[a.clone(), b.clone(), b.clone()])), values(&merge(&[a, b])));
        }

        #[test]
        fn env_merges_per_name(low in params(), high in params()) {
            let merged = merge(&[low.clone(), high.clone()]);
            for name in ["A", "B", "C"] {
                let expected = high.env.get(name).or(low.env.get(name)).map(|value| &value.value);
                prop_assert_eq!(merged.env.get(name).and_then(Field::get), expected);
            }
        }

        #[test]
        fn the_command_line_is_above_every_file(blocks in prop::collection::vec(params(), 4), yolo: bool) {
            let stack: Vec<_> = LAYERS.into_iter().zip(&blocks).collect();
            prop_assert_eq!(Merged::new(&stack, &Overrides { yolo: Some(yolo), ..Overrides::default() }).yolo.is_on(), yolo);
        }
    }
}
