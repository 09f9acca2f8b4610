//! Spending over time, and against the budgets.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, Unit};
use serde::Serialize;

use crate::ops::report::Grouping;
use crate::plan::Colony;
use crate::plan::spending::Scope as BudgetScope;
use crate::store::Summary;
use crate::store::spending::{Account, Amount};

/// A longer time is shown by the day.
const LONGEST_BY_THE_HOUR: SignedDuration = SignedDuration::from_hours(49);
const MOST_STEPS: usize = 366;
const MOST_TRACES: usize = 3;

/// What runs have spent, by the hour or the day in which they started, in local time.
#[derive(Serialize)]
pub struct Series {
    step: Step,
    /// When each step starts, oldest first.
    starts: Vec<Timestamp>,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    Hour,
    Day,
}

/// What one bee has spent with one model in one step.
#[derive(Serialize)]
struct Cell {
    /// A position in [`Series::starts`].
    step: usize,
    bee: String,
    model: String,
    #[serde(flatten)]
    spent: Amount,
}

/// What has been spent, and the limits on that.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Allowance {
    spent: Amount,
    max_usd_ticks: Option<u64>,
    max_tokens: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TraceAllowance {
    trace_id: String,
    task: String,
    #[serde(flatten)]
    allowance: Allowance,
}

impl Series {
    pub fn of(runs: &[Summary], since: Option<Timestamp>) -> Self {
        let now = Timestamp::now();
        let first_start = runs.iter().map(|run| run.started_at).min();
        let begin = since.or(first_start).unwrap_or(now);
        let step = if now.duration_since(begin) <= LONGEST_BY_THE_HOUR {
            Step::Hour
        } else {
            Step::Day
        };
        let starts = step.starts_between(begin, now);

        // A run that started before the first step counts in that, so that the sum is the report's.
        let mut sums = BTreeMap::<(usize, String, String), Amount>::new();
        for run in runs {
            let position = starts
                .partition_point(|start| *start <= run.started_at)
                .saturating_sub(1);
            let sum = sums
                .entry((
                    position,
                    Grouping::Bee.key_of(run),
                    Grouping::Model.key_of(run),
                ))
                .or_default();
            *sum = *sum + run.usage.into();
        }
        let cells = sums.into_iter().map(|((step, bee, model), spent)| Cell {
            step,
            bee,
            model,
            spent,
        });
        Self {
            step,
            starts,
            cells: cells.collect(),
        }
    }
}

impl Step {
    /// The last ones, if there are too many.
    fn starts_between(self, begin: Timestamp, end: Timestamp) -> Vec<Timestamp> {
        let (unit, length) = match self {
            Self::Hour => (Unit::Hour, Span::new().hours(1)),
            Self::Day => (Unit::Day, Span::new().days(1)),
        };
        let rounding = jiff::ZonedDateTimeRound::new()
            .smallest(unit)
            .mode(jiff::RoundMode::Floor);
        let mut next = end.to_zoned_datetime(TimeZone::system()).round(rounding);
        let mut starts = Vec::new();
        while let Ok(start) = next {
            starts.push(start.timestamp());
            if start.timestamp() <= begin || starts.len() == MOST_STEPS {
                break;
            }
            next = start.checked_sub(length);
        }
        starts.reverse();
        starts
    }
}

pub fn allowance_of_today(colony: &Colony) -> Allowance {
    allowance(colony, BudgetScope::Day, Account::at(colony.store.today()))
}

pub fn allowance_of_trace(colony: &Colony, trace_id: &str) -> Allowance {
    allowance(
        colony,
        BudgetScope::Trace,
        Account::at(colony.store.trace_dir(trace_id)),
    )
}

fn allowance(colony: &Colony, scope: BudgetScope, mut account: Account) -> Allowance {
    let budgets = colony.shared_budgets();
    let budget = budgets.iter().find(|budget| budget.scope == scope);
    Allowance {
        spent: account.total(),
        max_usd_ticks: budget.and_then(|budget| Some(budget.usd.get()?.ticks())),
        max_tokens: budget.and_then(|budget| budget.tokens.get().copied()),
    }
}

/// `runs` has the newest first. There are none unless traces have a budget.
pub fn dearest_traces(colony: &Colony, runs: &[Summary]) -> Vec<TraceAllowance> {
    if !colony
        .shared_budgets()
        .iter()
        .any(|budget| budget.scope == BudgetScope::Trace)
    {
        return Vec::new();
    }
    let mut by_trace = BTreeMap::<&str, (Amount, &str)>::new();
    for run in runs {
        let (spent, first_task) = by_trace.entry(&run.trace_id).or_default();
        *spent = *spent + run.usage.into();
        *first_task = &run.task;
    }
    let mut ranked = Vec::from_iter(by_trace);
    ranked.retain(|(_, (spent, _))| *spent != Amount::default());
    ranked.sort_by_key(|(_, (spent, _))| Reverse((spent.usd_ticks, spent.tokens)));
    ranked.truncate(MOST_TRACES);

    let mut dearest = Vec::new();
    for (trace_id, (_, task)) in ranked {
        dearest.push(TraceAllowance {
            trace_id: trace_id.into(),
            task: task.into(),
            allowance: allowance_of_trace(colony, trace_id),
        });
    }
    dearest
}
