//! Who set each setting of a launch. It is a view of the merge, never a second one.

use std::fmt;

use serde::Serialize;

use super::merge::environment::HIDDEN;
use super::merge::layers::AliasStep;
use super::merge::origin::{Field, Layer, Origin, Sourced};
use super::merge::sandbox::Sandboxing;
use super::{Invocation, Spec};
use crate::base::environ::is_variable_name;
use crate::base::{duration, text};
use crate::config::command::Words;
use crate::secret::Secrets;
use crate::yaml::Declared;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Shown {
    Unset,
    Bool(bool),
    Count(u64),
    Number(f64),
    Text(String),
    Words(Vec<String>),
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => f.write_str("-"),
            Self::Bool(on) => on.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::Words(words) => f.write_str(&text::shell_line(words)),
        }
    }
}

/// One setting: its value, who set it, and whom that overrode, highest first.
#[derive(Serialize)]
pub struct Attribution {
    #[serde(flatten)]
    pub winner: Sourced<Shown>,
    pub overrode: Vec<Sourced<Shown>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<AliasStep>,
}

impl Attribution {
    fn of<T>(field: &Field<T>, show: impl Fn(&T) -> Shown) -> Self {
        let mut highest_first = field.0.iter().rev().map(|declared| Sourced {
            value: show(&declared.value),
            origin: declared.origin.clone(),
        });
        let unset = Sourced {
            value: Shown::Unset,
            origin: Origin::DEFAULT,
        };
        Self {
            winner: highest_first.next().unwrap_or(unset),
            overrode: highest_first.collect(),
            alias: None,
        }
    }
}

/// Every setting by name, in the order that people read them.
pub fn attribution(spec: &Spec, invocation: &Invocation) -> Vec<(String, Attribution)> {
    let agent = &spec.agent;
    let params = &agent.params;
    let provider = &agent.provider;
    let show = Masked(&spec.secrets);

    let mut model = show.text(&params.model);
    model.alias = agent.model.alias.clone();
    model.winner.value = match &agent.model.id {
        Some(id) => Shown::Text(show.hide(id)),
        None => Shown::Unset,
    };
    let mut api_key_env = Field::defaulting(invocation.launch.credential.clone());
    api_key_env.0.extend_from_slice(&provider.api_key_env.0);
    let timeout = Attribution::of(&params.timeout, |limit| {
        Shown::Text(duration::format(*limit))
    });
    let env_mode = Attribution::of(&params.env_mode, |mode| Shown::Text(text::name_of(mode)));

    let always_shown = [
        ("adapter", show.text(&agent.choice)),
        ("binary", show.text(&provider.binary)),
        ("model", model),
        ("yolo", switch(&params.yolo)),
        ("plan", switch(&params.plan)),
        ("reasoning", show.text(&params.reasoning)),
        ("timeout", timeout),
        ("env_mode", env_mode),
        ("sandbox", switch(&params.sandbox.switch)),
        ("api_key_env", show.text(&api_key_env)),
        ("worktree", switch(&spec.site.worktree_choice)),
    ];
    let shown_if_set = [
        ("sector", show.text(&spec.site.sector)),
        ("sandbox.home", show.text(&params.sandbox.home)),
        ("command", show.words_of_bee(&spec.bee.command)),
        ("config", show.text(&provider.config)),
        ("prefix", show.words(&provider.prefix)),
        ("machine.extra_args", show.words(&provider.extra_args)),
        ("post_exec", show.words_of_bee(&spec.bee.post_exec)),
    ];

    let mut all = Vec::new();
    for (name, setting) in always_shown {
        all.push((name.into(), setting));
    }
    for (name, setting) in shown_if_set {
        if setting.winner.value != Shown::Unset {
            all.push((name.into(), setting));
        }
    }
    // These add up, so none overrides another.
    for args in &agent.extra_args {
        let name = extra_args_name(args.origin.layer);
        let is_taken = all.iter().any(|(taken, _)| *taken == name);
        let name = if is_taken {
            format!("{name}.{}", spec.bee.name)
        } else {
            name
        };
        all.push((name, show.words(&Field(vec![args.clone()]))));
    }
    all.extend(sandbox_lists(&params.sandbox));
    all.extend(proof_and_limits(spec, &show));
    for (name, field) in &params.env {
        let setting = Attribution::of(field, |value| Shown::Text(shown_env_value(value)));
        all.push((format!("env.{name}"), setting));
    }
    for (name, field) in &params.options {
        all.push((format!("options.{name}"), show.text(field)));
    }
    all
}

/// Only those that are set.
fn proof_and_limits(spec: &Spec, show: &Masked<'_>) -> Vec<(String, Attribution)> {
    let endurance = &spec.agent.params.endurance;
    let proof = &spec.proof;
    let mut rows = Vec::new();
    for (index, command) in spec.agent.params.allow.iter().enumerate() {
        rows.push((
            format!("allow[{index}]"),
            show.text(&Field(vec![command.clone()])),
        ));
    }
    for budget in &spec.spending.budgets {
        let key = budget.key();
        rows.push((
            format!("{key}.usd"),
            Attribution::of(&budget.usd, |usd| Shown::Number(usd.0)),
        ));
        rows.push((
            format!("{key}.tokens"),
            Attribution::of(&budget.tokens, |count| Shown::Count(*count)),
        ));
    }
    let wait = Attribution::of(&endurance.wait_for_limit, |limit| {
        Shown::Text(shown_wait(*limit))
    });
    rows.push(("wait_for_limit".into(), wait));
    let fallback = Attribution::of(&endurance.fallback, |names| {
        Shown::Words(names.iter().map(|name| name.value.clone()).collect())
    });
    rows.push(("fallback".into(), fallback));
    if let Some(set_up) = &spec.set_up.commands {
        for (index, words) in set_up.value.0.iter().enumerate() {
            let field = Field(vec![Sourced::declared(
                Layer::Colony,
                &set_up.with(words.clone()),
            )]);
            rows.push((format!("worktrees.setup[{index}]"), show.words(&field)));
        }
    }
    for (index, check) in proof.checks.iter().enumerate() {
        let words = Sourced {
            value: check.value.words.clone(),
            origin: check.origin.clone(),
        };
        rows.push((format!("checks[{index}]"), show.words(&Field(vec![words]))));
    }
    rows.push((
        "repair".into(),
        Attribution::of(&proof.repairs, |times| Shown::Count((*times).into())),
    ));
    for (index, pattern) in proof.protection.written.iter().enumerate() {
        rows.push((
            format!("protect[{index}]"),
            show.text(&Field(vec![Sourced::declared(Layer::Bee, pattern)])),
        ));
    }
    let patterns = |wanted: &Vec<Declared<String>>| {
        Shown::Words(wanted.iter().map(|entry| entry.value.clone()).collect())
    };
    rows.push((
        "skills".into(),
        Attribution::of(&spec.skills.wanted, patterns),
    ));
    let delivery = Attribution::of(&spec.skills.delivery, |delivery| {
        Shown::Text(text::name_of(delivery))
    });
    rows.push(("skills_delivery".into(), delivery));

    if let Some(schema) = &proof.schema {
        rows.push(("output_schema".into(), show.text(&schema.file)));
    }
    rows.retain(|(_, setting)| setting.winner.value != Shown::Unset);
    rows
}

pub(super) fn shown_wait(limit: std::time::Duration) -> String {
    if limit.is_zero() {
        "off".into()
    } else {
        duration::format(limit)
    }
}

/// Each entry has a row of its own, since none overrides another.
fn sandbox_lists(sandbox: &Sandboxing) -> Vec<(String, Attribution)> {
    let mut rows = Vec::new();
    let mut add = |list: &str, index: usize, value: String, origin: &Origin| {
        let field = Field(vec![Sourced {
            value,
            origin: origin.clone(),
        }]);
        let setting = Attribution::of(&field, |value| Shown::Text(value.clone()));
        rows.push((format!("sandbox.{list}[{index}]"), setting));
    };
    for (index, host) in sandbox.network.iter().enumerate() {
        add("network", index, host.value.to_string(), &host.origin);
    }
    for (list, paths) in [
        ("read", &sandbox.read),
        ("write", &sandbox.write),
        ("hide", &sandbox.hide),
    ] {
        for (index, path) in paths.iter().enumerate() {
            add(list, index, path.value.clone(), &path.origin);
        }
    }
    for (name, layers) in &sandbox.secrets {
        for (index, hosts) in layers.0.iter().enumerate() {
            let names: Vec<String> = hosts.value.iter().map(ToString::to_string).collect();
            add(
                &format!("secrets.{name}"),
                index,
                names.join(" "),
                &hosts.origin,
            );
        }
    }
    rows
}

/// A value that is just one reference shows where it comes from. Any other may be a secret itself.
pub(super) fn shown_env_value(declared: &str) -> String {
    let name = match declared.strip_prefix("${") {
        Some(braced) => braced.strip_suffix('}'),
        None => declared.strip_prefix('$'),
    };
    if name.is_some_and(is_variable_name) {
        declared.into()
    } else {
        HIDDEN.into()
    }
}

fn extra_args_name(layer: Layer) -> String {
    match layer {
        Layer::Bee => "extra_args".into(),
        layer => format!("{}.extra_args", text::name_of(&layer)),
    }
}

fn switch(field: &Field<bool>) -> Attribution {
    Attribution::of(field, |on| Shown::Bool(*on))
}

/// Shows settings that may have a secret in them.
struct Masked<'a>(&'a Secrets);

impl Masked<'_> {
    fn hide(&self, text: &str) -> String {
        self.0.hide(text).into_owned()
    }

    fn text(&self, field: &Field<String>) -> Attribution {
        Attribution::of(field, |value| Shown::Text(self.hide(value)))
    }

    fn words(&self, field: &Field<Vec<String>>) -> Attribution {
        Attribution::of(field, |words| {
            Shown::Words(words.iter().map(|word| self.hide(word)).collect())
        })
    }

    fn words_of_bee(&self, key: &Option<Declared<Words>>) -> Attribution {
        let mut field = Field::default();
        field.declare_words(Layer::Bee, key);
        self.words(&field)
    }
}
