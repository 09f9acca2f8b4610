//! The presence-aware merge: a layer gives only the keys that it declares.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::origin::{Field, Layer, Origin, Sourced};
use crate::base::problem::{Findings, Problem};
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

fn profiles(config: &Config) -> impl Iterator<Item = (Layer, &ProfileFile)> {
    let sides = config.profile.iter().flat_map(|profile| {
        [
            (Layer::Profile, &profile.committed),
            (Layer::MachineProfile, &profile.machine),
        ]
    });
    sides.filter_map(|(layer, file)| Some((layer, file.as_ref()?)))
}

/// Which adapter runs the bee. A profile's general `adapter` passes over a bee with a `command`.
pub fn adapter(config: &Config, bee: &Bee, default: &str) -> Field<String> {
    let mut adapter = Field::defaulting(Some(default.into()));
    adapter.declare(Layer::Bee, bee.adapter.as_ref());
    for (layer, file) in profiles(config) {
        adapter.declare(
            layer,
            file.adapter.as_ref().filter(|_| bee.command.is_none()),
        );
        adapter.declare(
            layer,
            file.for_bee(bee).and_then(|own| own.adapter.as_ref()),
        );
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
        stack.extend(file.for_bee(bee).map(|own| (layer, &own.params)));
    }
    stack
}

impl Merged {
    pub fn new(stack: &[(Layer, &Params)], overrides: &Overrides) -> Self {
        let off = || Field::defaulting(Some(false));
        let mut merged = Self {
            yolo: off(),
            plan: off(),
            env_mode: Field::defaulting(Some(EnvMode::Inherit)),
            ..Self::default()
        };
        stack
            .iter()
            .for_each(|(layer, params)| merged.add(*layer, params));
        let flag = |name| Origin::via(Layer::Cli, name);
        overrides
            .model
            .iter()
            .for_each(|model| merged.model.push(model.trim().into(), flag("--model")));
        overrides
            .yolo
            .into_iter()
            .for_each(|yolo| merged.yolo.push(yolo, flag("--yolo")));
        overrides
            .plan
            .into_iter()
            .for_each(|plan| merged.plan.push(plan, flag("--plan")));
        overrides.timeout_ms.into_iter().for_each(|ms| {
            merged
                .timeout
                .push(Duration::from_millis(ms), flag("--timeout"))
        });
        merged
    }

    fn add(&mut self, layer: Layer, params: &Params) {
        self.model.declare(layer, params.model.as_ref());
        self.provider.declare(layer, params.provider.as_ref());
        self.yolo.declare(layer, params.yolo.as_ref());
        self.plan.declare(layer, params.plan.as_ref());
        self.reasoning.declare(layer, params.reasoning.as_ref());
        self.binary.declare(layer, params.binary.as_ref());
        self.env_mode.declare(layer, params.env_mode.as_ref());
        self.timeout.declare(
            layer,
            params
                .timeout
                .as_ref()
                .map(|timeout| timeout.with(timeout.value.0))
                .as_ref(),
        );
        for (merged, declared) in [
            (&mut self.env, &params.env),
            (&mut self.options, &params.options),
        ] {
            declared.iter().for_each(|(name, value)| {
                merged
                    .entry(name.clone())
                    .or_default()
                    .declare(layer, Some(value))
            });
        }
    }

    /// What reaches a bee that has its own `command`: only the environment and the time limit.
    pub fn for_command(self, findings: &mut Findings) -> Self {
        let hint = "put the agent's own flag in the command";
        let flags = [
            self.model.winner().map(|model| &model.origin),
            self.plan
                .winner()
                .filter(|plan| plan.value)
                .map(|plan| &plan.origin),
        ];
        for flag in flags
            .into_iter()
            .flatten()
            .filter(|origin| origin.layer == Layer::Cli)
        {
            findings.errors.push(
                Problem::new(format!(
                    "{flag} cannot be combined with a bee's own `command`"
                ))
                .hint(hint),
            );
        }
        if self
            .yolo
            .winner()
            .is_some_and(|yolo| yolo.origin.layer == Layer::Cli)
        {
            findings
                .warnings
                .push(Problem::new("--yolo does nothing beside `command`").hint(hint));
        }
        if let Some(at) = self.plan.place().filter(|_| self.plan.is_on()) {
            findings.warnings.push(
                Problem::new(
                    "`plan` does not reach a bee with its own `command`, which can still write",
                )
                .at(at)
                .hint(hint),
            );
        }
        Self {
            env: self.env,
            env_mode: self.env_mode,
            timeout: self.timeout,
            ..Self::new(&[], &Overrides::default())
        }
    }

    /// Looks the model up once, after all merging, and then folds a legacy `provider` in.
    pub fn resolve_model(
        &self,
        aliases: &BTreeMap<String, Field<String>>,
        findings: &mut Findings,
    ) -> Model {
        let name = self.model.winner().filter(|name| !name.value.is_empty());
        let alias = name.and_then(|name| {
            Some(AliasStep {
                name: name.value.clone(),
                target: aliases.get(&name.value)?.winner()?.clone(),
            })
        });
        let mut id = alias
            .as_ref()
            .map(|alias| &alias.target)
            .or(name)
            .map(|id| id.value.clone());
        if let Some(provider) = self.provider.winner() {
            // The two are one pair, so a higher layer's model replaces both.
            let paired = name.is_some_and(|name| name.origin.layer <= provider.origin.layer);
            match id.as_mut().filter(|id| paired && !id.contains('/')) {
                Some(id) => *id = format!("{}/{id}", provider.value),
                None => findings.warnings.push(
                    Problem::new(
                        "`provider` has no effect: there is no bare model id beside or below it",
                    )
                    .at_some(provider.origin.at.as_ref())
                    .hint("write `model: provider/id`"),
                ),
            }
        }
        Model { id, alias }
    }
}

/// The alias table: colony, machine, profile, machine profile.
pub fn aliases(config: &Config, findings: &mut Findings) -> BTreeMap<String, Field<String>> {
    let base = [
        (Layer::Colony, &config.manifest.model_aliases),
        (Layer::Machine, &config.home.file.model_aliases),
    ];
    let mut table = BTreeMap::<String, Field<String>>::new();
    for (layer, aliases) in base
        .into_iter()
        .chain(profiles(config).map(|(layer, file)| (layer, &file.model_aliases)))
    {
        for (name, target) in aliases {
            match target.non_blank() {
                Some(target) => table
                    .entry(name.trim().into())
                    .or_default()
                    .declare(layer, Some(&target)),
                None => findings.errors.push(
                    Problem::new(format!("the alias `{name}` is empty"))
                        .at(&target.at)
                        .hint("give it a model id"),
                ),
            }
        }
    }
    for (name, target) in table
        .iter()
        .filter_map(|(name, field)| Some((name, field.winner()?)))
        .filter(|(_, target)| table.contains_key(&target.value))
    {
        let problem = Problem::new(format!(
            "the alias `{name}` points at the alias `{}`",
            target.value
        ))
        .at_some(target.origin.at.as_ref());
        findings
            .errors
            .push(problem.hint("aliases are resolved once; give it a model id"));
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
