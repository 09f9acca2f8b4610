//! A bee's `completion_contract`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::prompt::normal_intent;
use crate::base::problem::{Findings, Problem};
use crate::model::event::EventType;
use crate::yaml::Declared;

/// The events that a run must send, or else fail.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    required: Vec<Declared<Requirement>>,
    /// For a run with one of these intents, its rules take the place of `required`.
    intents: BTreeMap<String, Declared<IntentContract>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct IntentContract {
    required: Vec<Declared<Requirement>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub r#type: EventType,
    pub kind_one_of: Vec<String>,
    /// Exactly how many. The default is 1.
    pub count: Option<u32>,
}

impl Contract {
    pub fn rules_for(&self, intent: &str) -> &[Declared<Requirement>] {
        let mut intents = self.intents.iter();
        match intents.find(|(name, _)| normal_intent(name) == normal_intent(intent)) {
            Some((_, own)) => &own.value.required,
            None => &self.required,
        }
    }

    pub(super) fn check(&self, findings: &mut Findings) {
        let mut rules: Vec<_> = self.required.iter().collect();
        let mut names = BTreeSet::new();
        for (name, own) in &self.intents {
            rules.extend(&own.value.required);
            let fault = if normal_intent(name).is_empty() {
                Problem::new("an intent of the contract has no name").hint("name it")
            } else if !names.insert(normal_intent(name)) {
                Problem::new(format!(
                    "the contract has the intent `{}` twice",
                    normal_intent(name)
                ))
                .hint("letter case does not count; keep one")
            } else if own.value.required.is_empty() {
                Problem::new(format!("the intent `{name}` requires nothing"))
                    .hint("list its rules under `required`, or remove it")
            } else {
                continue;
            };
            findings.error(fault.at(&own.at));
        }
        for rule in rules {
            if rule.value.kind_one_of.is_empty() {
                let problem = Problem::new("`kind_one_of` is empty").at(&rule.at);
                findings.error(problem.hint("list at least one kind"));
            }
        }
    }
}
