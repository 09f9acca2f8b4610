//! What ran, what it cost, and what waits for a person.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::needs::{self, Need};
use super::traces::{self, Shown};
use crate::base::duration;
use crate::model::proof::Changed;
use crate::model::usage::Usage;
use crate::plan::Colony;
use crate::store::Summary;
use crate::store::documents::State;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    #[default]
    Bee,
    Adapter,
    Model,
    Trace,
    Day,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub since: Option<Timestamp>,
    pub total: Total,
    pub by: Grouping,
    pub groups: Vec<Group>,
    /// The most pressing first.
    pub needs_you: Vec<Need>,
    /// Newest first.
    pub runs: Vec<Summary>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Total {
    pub runs: u64,
    pub completed: u64,
    pub failed: u64,
    /// By a person or by a time limit.
    pub cancelled: u64,
    pub running: u64,
    pub usage: Usage,
    pub cost_unknown: bool,
    pub changed: Changed,
    pub duration_ms: u64,
}

#[derive(Serialize)]
pub struct Group {
    pub key: String,
    #[serde(flatten)]
    pub total: Total,
}

/// Of the runs that were live at any time from `since` on.
pub fn report(colony: &Colony, since: Option<Timestamp>, by: Grouping) -> Report {
    of_traces(colony, &colony.store.traces(), since, by)
}

/// As [`report`], for some of the traces.
pub fn of_traces(
    colony: &Colony,
    trace_ids: &[String],
    since: Option<Timestamp>,
    by: Grouping,
) -> Report {
    let records = trace_ids
        .iter()
        .map(|trace_id| traces::read(colony, trace_id));
    of_records(colony, records, since, by)
}

/// As [`report`], for traces that have been read.
pub fn of_records(
    colony: &Colony,
    traces: impl DoubleEndedIterator<Item = impl Borrow<Shown>>,
    since: Option<Timestamp>,
    by: Grouping,
) -> Report {
    let now = Timestamp::now();
    let has_reactor = crate::queue::has_reactor(colony);
    let mut needs_you = Vec::from_iter(needs::spent_day(colony));
    let mut runs = Vec::new();
    for trace in traces.rev() {
        let trace: &Shown = trace.borrow();
        let mut recent = Vec::from_iter(&trace.runs);
        recent.retain(|run| since.is_none_or(|since| run.finished_at.unwrap_or(now) >= since));
        recent.sort_by_key(|run| Reverse(run.started_at));
        needs_you.extend(needs::of_trace(colony, trace, &recent, has_reactor));
        runs.extend(recent.into_iter().cloned());
    }
    needs_you.sort_by_key(|need| need.kind);
    runs.sort_by_cached_key(|run| Reverse(run.started_at));

    let mut total = Total::default();
    let replaced = replaced_runs(&runs);
    for run in &runs {
        total.add(run, &replaced, now);
    }
    Report {
        since,
        total,
        by,
        groups: groups(&runs, by),
        needs_you,
        runs,
    }
}

pub fn groups(runs: &[Summary], by: Grouping) -> Vec<Group> {
    let now = Timestamp::now();
    let replaced = replaced_runs(runs);
    let mut totals = BTreeMap::<String, Total>::new();
    for run in runs {
        totals
            .entry(by.key_of(run))
            .or_default()
            .add(run, &replaced, now);
    }
    totals
        .into_iter()
        .map(|(key, total)| Group { key, total })
        .collect()
}

/// The ids of the runs that a fallback has taken over from.
fn replaced_runs(runs: &[Summary]) -> BTreeSet<&String> {
    runs.iter()
        .filter_map(|run| run.fallback_of.as_ref())
        .collect()
}

impl Grouping {
    pub(super) fn key_of(self, run: &Summary) -> String {
        match self {
            Self::Bee => run.bee.clone(),
            Self::Adapter => run.adapter.clone(),
            Self::Model => run.model.clone().unwrap_or("unknown".into()),
            Self::Trace => run.trace_id.clone(),
            Self::Day => run
                .started_at
                .to_zoned_datetime(TimeZone::system())
                .date()
                .to_string(),
        }
    }
}

impl Total {
    fn add(&mut self, run: &Summary, replaced: &BTreeSet<&String>, now: Timestamp) {
        self.runs += 1;
        match run.state {
            State::Completed => self.completed += 1,
            State::Failed => self.failed += 1,
            State::Cancelled => self.cancelled += 1,
            State::Queued | State::Running => self.running += 1,
        }
        self.usage.add(&run.usage);
        self.cost_unknown |= run.cost_unknown;
        self.duration_ms += duration::millis(run.duration(now));
        // A fallback's patch has the changes of the run before it too.
        if !replaced.contains(&run.agent_id) {
            self.changed.add(run.changed.unwrap_or_default());
        }
    }
}
