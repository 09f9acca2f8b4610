//! The budgets that a launch is held to, and the prices that it goes by.

use std::collections::BTreeMap;

use super::merge::origin::{Field, Layer, Origin};
use super::subject::{Layered, Subject};
use super::{Colony, Form};
use crate::adapter::Feature;
use crate::base::problem::{Findings, Kind, Problem};
use crate::config::budget::{self, Dollars, Price};
use crate::model::usage::{ModelUsage, Usage};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Run,
    Trace,
    Day,
}

/// It has at least one of its two limits.
#[derive(Clone)]
pub struct Budget {
    pub scope: Scope,
    pub usd: Field<Dollars>,
    pub tokens: Field<u64>,
}

#[derive(Default)]
pub struct Spending {
    /// A chat and a script have none, since nothing that they use is known.
    pub budgets: Vec<Budget>,
    prices: BTreeMap<String, Price>,
    /// The model that was asked for, and its alias.
    asked_names: Vec<String>,
}

impl Budget {
    /// Its key in a file.
    pub fn key(&self) -> &'static str {
        match self.scope {
            Scope::Run => "budget",
            Scope::Trace => "budgets.trace",
            Scope::Day => "budgets.day",
        }
    }

    fn shared(scope: Scope, written: &budget::Budget) -> Self {
        let mut own = Self {
            scope,
            usd: Field::default(),
            tokens: Field::default(),
        };
        own.usd.declare(Layer::Colony, written.usd.as_ref());
        if let Some(tokens) = &written.tokens {
            own.tokens
                .push(tokens.value.0, Origin::file(Layer::Colony, &tokens.at));
        }
        own
    }
}

impl Colony {
    /// Those of the trace and of the day that have a limit.
    pub fn shared_budgets(&self) -> Vec<Budget> {
        let written = &self.config.manifest.budgets;
        let mut budgets = vec![
            Budget::shared(Scope::Trace, &written.trace),
            Budget::shared(Scope::Day, &written.day),
        ];
        budgets.retain(has_a_limit);
        budgets
    }

    pub(super) fn spending(
        &self,
        subject: &Subject,
        layered: &Layered,
        findings: &mut Findings,
    ) -> Spending {
        if let Some(usd) = subject.request.overrides.max_usd {
            findings.take(Dollars::parse(&usd.to_string()));
        }
        if subject.request.chat || layered.form == Form::Script {
            return Spending::default();
        }
        let endurance = &layered.params.endurance;
        let own = Budget {
            scope: Scope::Run,
            usd: endurance.usd.clone(),
            tokens: endurance.tokens.clone(),
        };
        let mut budgets = Vec::from_iter(Some(own).filter(has_a_limit));
        budgets.extend(self.shared_budgets());
        let reports_usage = layered.adapter.about().has(Feature::Usage) && !subject.request.raw;
        if let Some(budget) = budgets.first()
            && !reports_usage
        {
            let message = format!(
                "`{}` cannot be enforced: `{}` reports no usage here",
                budget.key(),
                layered.adapter.id()
            );
            let at = budget.usd.place().or(budget.tokens.place());
            findings.warn(
                Problem::of(Kind::Unsupported, message)
                    .at_some(at)
                    .hint("limit the run with `timeout`"),
            );
        }
        let alias = layered.model.alias.as_ref().map(|alias| alias.name.clone());
        Spending {
            budgets,
            prices: self.config.manifest.prices.clone(),
            asked_names: layered.model.id.clone().into_iter().chain(alias).collect(),
        }
    }
}

fn has_a_limit(budget: &Budget) -> bool {
    budget.usd.get().is_some() || budget.tokens.get().is_some()
}

impl Spending {
    /// The row's usage, with a cost from the colony's prices if it has none of its own.
    /// `None` says that its cost is unknown.
    pub fn priced(&self, row: &ModelUsage) -> Option<Usage> {
        let mut usage = row.usage;
        if usage.cost_usd_ticks == 0 && usage.tokens() > 0 {
            usage.cost_usd_ticks = self.price_of(&row.model)?.cost_of(&usage);
        }
        Some(usage)
    }

    /// Agents name a model with or without its provider, or not at all.
    fn price_of(&self, reported: &str) -> Option<&Price> {
        let bare = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let is_the_asked_one = reported.is_empty()
            || self
                .asked_names
                .iter()
                .any(|name| bare(name) == bare(reported));
        let mut names = vec![reported];
        if is_the_asked_one {
            names.extend(self.asked_names.iter().map(String::as_str));
        }
        if let Some(exact) = names.iter().find_map(|name| self.prices.get(*name)) {
            return Some(exact);
        }
        let (_, price) = self
            .prices
            .iter()
            .find(|(priced, _)| names.iter().any(|name| bare(name) == bare(priced)))?;
        Some(price)
    }
}
