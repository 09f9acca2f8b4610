//! What ran, what it cost, and what waits for a person.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::base::{duration, text};
use crate::model::message::Usage;
use crate::model::outcome::{Cause, Reason};
use crate::model::proof::Changed;
use crate::plan::Colony;
use crate::plan::spending::Scope;
use crate::run::meter::{self, Threshold};
use crate::store::documents::State;
use crate::store::spending::Account;
use crate::store::{Filter, Summary};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::ValueEnum)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NeedKind {
    Budget,
    Failed,
    Invite,
    Review,
}

/// Something that goes no further without a person.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Need {
    pub kind: NeedKind,
    pub trace_id: Option<String>,
    pub agent_id: Option<String>,
    pub task: String,
    pub message: String,
    /// What to do, most often a command.
    pub action: String,
}

/// Of the runs that were live at any time from `since` on.
pub fn report(colony: &Colony, since: Option<Timestamp>, by: Grouping) -> Report {
    let now = Timestamp::now();
    let mut runs = colony.store.list(&Filter::default());
    runs.retain(|run| since.is_none_or(|since| run.finished_at.unwrap_or(now) >= since));
    runs.sort_by_key(|run| std::cmp::Reverse(run.started_at));

    let mut total = Total::default();
    let mut groups = BTreeMap::<String, Total>::new();
    for run in &runs {
        total.add(run, now);
        groups.entry(by.key_of(run)).or_default().add(run, now);
    }
    // A fallback's patch has the changes of the run before it too.
    let replaced: BTreeSet<&String> = runs
        .iter()
        .filter_map(|run| run.fallback_of.as_ref())
        .collect();
    for run in runs.iter().filter(|run| !replaced.contains(&run.agent_id)) {
        total.changed.add(run.changed.unwrap_or_default());
        groups
            .entry(by.key_of(run))
            .or_default()
            .changed
            .add(run.changed.unwrap_or_default());
    }
    Report {
        since,
        total,
        by,
        groups: groups
            .into_iter()
            .map(|(key, total)| Group { key, total })
            .collect(),
        needs_you: needs(colony, &runs),
        runs,
    }
}

impl Grouping {
    fn key_of(self, run: &Summary) -> String {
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
    fn add(&mut self, run: &Summary, now: Timestamp) {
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
    }
}

/// `runs` has the newest first.
fn needs(colony: &Colony, runs: &[Summary]) -> Vec<Need> {
    let mut by_trace = BTreeMap::<&str, Vec<&Summary>>::new();
    for run in runs {
        by_trace.entry(&run.trace_id).or_default().push(run);
    }
    let mut needs = Vec::from_iter(spent_day(colony));
    for (trace_id, runs) in by_trace.into_iter().rev() {
        let failures = open_failures(&runs);
        if failures.is_empty() {
            needs.extend(work_to_review(colony, &runs));
        }
        needs.extend(failures);
        if !colony.standalone && colony.store.trace(trace_id).has_pending_invite() {
            needs.push(need(
                NeedKind::Invite,
                runs[0],
                "an invite to a chat is pending".into(),
                "paseka invite list".into(),
            ));
        }
    }
    needs.sort_by_key(|need| need.kind);
    needs
}

fn spent_day(colony: &Colony) -> Option<Need> {
    let budget = colony
        .shared_budgets()
        .into_iter()
        .find(|budget| budget.scope == Scope::Day)?;
    let problem = meter::met(
        &budget,
        Account::at(colony.store.today()).total(),
        Threshold::Reached,
    )?;
    Some(Need {
        kind: NeedKind::Budget,
        trace_id: None,
        agent_id: None,
        task: String::new(),
        message: problem.message,
        action: problem.hint?,
    })
}

/// A failure is open until the same bee has run for the same task again. One that a person caused is none.
fn open_failures(runs: &[&Summary]) -> Vec<Need> {
    let mut seen = BTreeSet::new();
    let mut needs = Vec::new();
    for run in runs {
        let is_the_newest = seen.insert((&run.bee, &run.task_id));
        let has_failed = matches!(run.state, State::Failed | State::Cancelled)
            && run.reason != Some(Reason::Signal);
        if is_the_newest && has_failed && !run.interactive {
            needs.push(failure(run));
        }
    }
    needs
}

fn failure(run: &Summary) -> Need {
    let mut message = run
        .error
        .clone()
        .unwrap_or_else(|| text::name_of(&run.state));
    if let Some(cause) = &run.cause {
        let until = run
            .retry_at
            .map(|time| format!(" until {}", text::local_time(time)));
        message = format!(
            "{}{}: {message}",
            text::name_of(cause),
            until.unwrap_or_default()
        );
    }
    let was_only_held_up =
        run.cause.is_some_and(Cause::passes) && run.provider_session_id.is_some();
    let command = if was_only_held_up { "resume" } else { "show" };
    need(
        NeedKind::Failed,
        run,
        message,
        format!("paseka session {command} {}", run.agent_id),
    )
}

fn work_to_review(colony: &Colony, runs: &[&Summary]) -> Option<Need> {
    let has_changes = |run: &&&Summary| {
        run.branch.is_some() && run.changed.is_some_and(|changed| changed.files > 0)
    };
    let run = runs.iter().find(has_changes)?;
    let worktree = colony.worktree(&run.trace_id);
    if runs.iter().any(|run| run.finished_at.is_none()) || !worktree.exists() {
        return None;
    }
    let state = match run.checks_passed {
        Some(true) => "has passed its checks",
        _ => "is not checked",
    };
    let action = text::shell_line(&["git", "-C", &worktree.to_string_lossy(), "status"]);
    Some(need(
        NeedKind::Review,
        run,
        format!("the work {state}, and is not merged"),
        action,
    ))
}

fn need(kind: NeedKind, run: &Summary, message: String, action: String) -> Need {
    let task = text::non_empty(&run.task).unwrap_or_else(|| run.bee.clone());
    Need {
        kind,
        trace_id: Some(run.trace_id.clone()),
        agent_id: Some(run.agent_id.clone()),
        task,
        message,
        action,
    }
}
