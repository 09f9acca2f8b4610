//! Counting what a run spends, and holding that to its budgets.

use std::sync::Arc;

use super::Run;
use super::recorder::Recorder;
use super::report::AttemptReport;
use super::shared::Shared;
use crate::adapter::Feature;
use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::model::outcome::{Failure, Reason};
use crate::model::usage::{ModelUsage, TICKS_PER_DOLLAR, Usage, dollars};
use crate::plan::spending::{Budget, Scope};
use crate::plan::{Colony, Spec};
use crate::store::parcel::Parcel;
use crate::store::spending::{Account, Amount};

pub struct Meter {
    spec: Arc<Spec>,
    shared: Arc<Shared>,
    /// Of this run's attempts that have ended.
    used: Usage,
    /// By the attempts that have ended, and by the runs that this one has taken over from.
    earlier: Amount,
    /// By the attempt at work. The accounts have been charged with it.
    current: Amount,
    trace: Account,
    day: Option<Account>,
}

/// When a limit counts as met.
#[derive(Clone, Copy, PartialEq)]
enum Threshold {
    /// Nothing is left, so no agent may start.
    Reached,
    /// An agent at work must stop.
    Passed,
}

impl Meter {
    pub(super) fn new(run: &Run) -> Self {
        let site = &run.spec.site;
        Self {
            spec: run.spec.clone(),
            shared: run.shared.clone(),
            used: Usage::default(),
            earlier: run
                .predecessor
                .as_ref()
                .map(|earlier| earlier.spent)
                .unwrap_or_default(),
            current: Amount::default(),
            trace: Account::at(site.store.trace_dir(&site.trace_id)),
            day: None,
        }
    }

    pub fn spent(&self) -> Amount {
        self.earlier + self.current
    }

    /// Why no agent may start, if a budget has nothing left.
    pub fn exhaustion(&mut self) -> Option<Problem> {
        self.first_met(Threshold::Reached)
            .map(|(_, problem)| problem)
    }

    /// The least that any budget has left.
    pub fn usd_left(&mut self) -> Option<f64> {
        let spec = self.spec.clone();
        let mut least: Option<f64> = None;
        for budget in &spec.spending.budgets {
            if let Some(limit) = budget.usd.get() {
                let left = limit.0 - self.total(budget.scope).usd_ticks as f64 / TICKS_PER_DOLLAR;
                least = Some(least.map_or(left, |other| other.min(left)));
            }
        }
        least
    }

    /// Takes what the agent has reported so far, and gives the reason to stop it, if there is one.
    pub(super) fn watch(
        &mut self,
        rows: &[ModelUsage],
        recorder: &mut Recorder,
    ) -> Option<Failure> {
        self.shared.set_usage(self.used_with(rows));
        if self.spec.spending.budgets.is_empty() {
            return None;
        }
        // An agent with a cap of its own knows its cost, and may tell only at the end.
        let is_due = !self.spec.agent.adapter.about().has(Feature::Budget);
        self.count(rows, is_due, recorder);
        let (_, problem) = self.first_met(Threshold::Passed)?;
        Some(Failure::new(Reason::Budget, problem))
    }

    /// Puts prices on an attempt's usage, and fails it if it has gone over the run's own budget.
    /// Work that is finished stands though a shared budget has run out meanwhile.
    pub(super) fn close_attempt(&mut self, report: &mut AttemptReport, recorder: &mut Recorder) {
        self.used = self.used_with(&report.usage);
        self.shared.set_usage(self.used);
        self.count(&report.usage, true, recorder);
        for row in &mut report.usage {
            match self.spec.spending.priced(row) {
                Some(usage) => row.usage = usage,
                None => report.lacks_a_price = true,
            }
        }
        let hit_its_cap = report
            .verdict
            .as_ref()
            .is_some_and(|verdict| verdict.over_budget);
        let overrun = match self.first_met(Threshold::Passed) {
            Some((scope, problem)) if scope == Scope::Run || hit_its_cap => Some(problem),
            Some((_, problem)) => {
                if report.stop.is_none() {
                    recorder.warn(&problem.to_string());
                }
                None
            }
            None if hit_its_cap => Some(
                Problem::new("the agent has stopped at its limit on cost").hint("raise the budget"),
            ),
            None => None,
        };
        if let Some(problem) = overrun {
            report
                .stop
                .get_or_insert(Failure::new(Reason::Budget, problem));
        }
        self.earlier = self.spent();
        self.current = Amount::default();
    }

    fn used_with(&self, rows: &[ModelUsage]) -> Usage {
        let mut usage = self.used;
        for row in rows {
            usage.add(&self.spec.spending.priced(row).unwrap_or(row.usage));
        }
        usage
    }

    fn count(&mut self, rows: &[ModelUsage], warns_of_no_price: bool, recorder: &mut Recorder) {
        let mut usage = Usage::default();
        for row in rows {
            let priced = self.spec.spending.priced(row);
            if priced.is_none() && warns_of_no_price {
                self.warn_of_no_price(row, recorder);
            }
            usage.add(&priced.unwrap_or(row.usage));
        }
        let more = Amount::from(usage) - self.current;
        self.current = usage.into();
        if more == Amount::default() || self.spec.site.colony_root.is_none() {
            return;
        }
        let site = &self.spec.site;
        let shared = site.store.share(&site.trace_id, Parcel::Spending(more));
        for charged in [self.trace.charge(more), self.day().charge(more), shared] {
            if let Err(problem) = charged {
                recorder.warn(&format!(
                    "spending is not counted against the budgets: {problem}"
                ));
            }
        }
    }

    fn warn_of_no_price(&self, row: &ModelUsage, recorder: &mut Recorder) {
        if self
            .spec
            .spending
            .budgets
            .iter()
            .all(|budget| budget.usd.get().is_none())
        {
            return;
        }
        let named = text::non_blank(&row.model).or(self.spec.agent.model.id.as_deref());
        let model = named.map_or("its model".into(), |name| format!("`{name}`"));
        recorder.warn(&format!(
            "the limit in dollars cannot be enforced, since the agent reports no cost for {model}; add that to `prices` in colony.yaml, or limit `tokens`"
        ));
    }

    fn first_met(&mut self, threshold: Threshold) -> Option<(Scope, Problem)> {
        let spec = self.spec.clone();
        spec.spending.budgets.iter().find_map(|budget| {
            Some((
                budget.scope,
                met(budget, self.total(budget.scope), threshold)?,
            ))
        })
    }

    fn total(&mut self, scope: Scope) -> Amount {
        match scope {
            Scope::Run => self.spent(),
            Scope::Trace => self.trace.total(),
            Scope::Day => self.day().total(),
        }
    }

    /// At midnight it becomes another.
    fn day(&mut self) -> &mut Account {
        let today = self.spec.site.store.today();
        self.day.take_if(|account| account.dir != today);
        self.day.get_or_insert_with(|| Account::at(today))
    }
}

/// Says which of a budget's limits the spending has met, if any.
fn met(budget: &Budget, spent: Amount, threshold: Threshold) -> Option<Problem> {
    let is_met =
        |used: u64, limit: u64| used > limit || (used == limit && threshold == Threshold::Reached);
    let (ticks, tokens) = (spent.usd_ticks.max(0) as u64, spent.tokens.max(0) as u64);
    let (amounts, key, place) = match (budget.usd.get(), budget.tokens.get()) {
        (Some(limit), _) if is_met(ticks, limit.ticks()) => (
            format!("{} of {}", dollars(ticks), dollars(limit.ticks())),
            "usd",
            budget.usd.place(),
        ),
        (_, Some(limit)) if is_met(tokens, *limit) => (
            format!("{tokens} of {limit} tokens"),
            "tokens",
            budget.tokens.place(),
        ),
        _ => return None,
    };
    let (whose, otherwise) = match budget.scope {
        Scope::Run => ("run's", format!(" or `--max-{key}`")),
        Scope::Trace => ("trace's", ", or use another trace".into()),
        Scope::Day => ("day's", ", or wait until midnight".into()),
    };
    let problem = Problem::of(
        Kind::Budget,
        format!("the {whose} budget is spent: {amounts}"),
    );
    Some(
        problem
            .at_some(place)
            .hint(format!("raise `{}.{key}`{otherwise}", budget.key())),
    )
}

/// Why nothing more may be spent today, if that is so.
pub fn spent_day(colony: &Colony) -> Option<Problem> {
    let budget = colony
        .shared_budgets()
        .into_iter()
        .find(|budget| budget.scope == Scope::Day)?;
    met(
        &budget,
        Account::at(colony.store.today()).total(),
        Threshold::Reached,
    )
}
