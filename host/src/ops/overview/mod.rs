//! The report with what only a screen can show: what runs, what waits and why, and spending over time.

mod spending;
mod waiting;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

pub use spending::{Allowance, allowance_of_trace};

use self::spending::Series;
use self::waiting::Waiting;
use super::needs::Need;
use super::report::{self, Group, Grouping, Total};
use super::search::Found;
use super::traces::Shown;
use crate::plan::Colony;
use crate::store::Summary;

/// How many of each list are given.
const MOST_LISTED: usize = 200;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    since: Option<Timestamp>,
    total: Total,
    by_bee: Vec<Group>,
    by_model: Vec<Group>,
    needs_you: Found<Need>,
    running: Found<Summary>,
    waiting: Found<Waiting>,
    spending: Series,
    today: Allowance,
    /// With a budget for traces: those of this time that have spent the most.
    dearest_traces: Vec<spending::TraceAllowance>,
}

pub fn overview(colony: &Colony, traces: &[Arc<Shown>], since: Option<Timestamp>) -> Overview {
    let report = report::of_records(colony, traces.iter().cloned(), since, Grouping::Bee);
    let is_at_work = |run: &&Summary| run.finished_at.is_none() && run.cause.is_none();
    let running = report.runs.iter().filter(is_at_work).cloned().collect();
    Overview {
        since,
        by_model: report::groups(&report.runs, Grouping::Model),
        running: first_of(running),
        waiting: first_of(waiting::all(colony, traces)),
        spending: Series::of(&report.runs, since),
        today: spending::allowance_of_today(colony),
        dearest_traces: spending::dearest_traces(colony, &report.runs),
        needs_you: first_of(report.needs_you),
        total: report.total,
        by_bee: report.groups,
    }
}

fn first_of<T>(mut items: Vec<T>) -> Found<T> {
    let total = items.len();
    items.truncate(MOST_LISTED);
    Found { items, total }
}
