//! What ran, what it cost, and what waits for a person.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::tasks::{self, TaskRow};
use crate::base::{duration, text};
use crate::model::message::Usage;
use crate::model::outcome::{Cause, Reason};
use crate::model::proof::Changed;
use crate::model::task::{Review, TaskStatus};
use crate::plan::Colony;
use crate::run::meter;
use crate::store::documents::State;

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
    Blocked,
    Invite,
    Review,
    /// A task that a reactor is still to run.
    Queued,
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
    of_traces(colony, &colony.store.traces(), since, by)
}

/// As [`report`], for some of the traces.
pub fn of_traces(
    colony: &Colony,
    traces: &[String],
    since: Option<Timestamp>,
    by: Grouping,
) -> Report {
    let now = Timestamp::now();
    let runs_of = |trace_id: &String| {
        colony.store.list(&Filter {
            trace: Some(trace_id.clone()),
            ..Filter::default()
        })
    };
    let mut runs: Vec<Summary> = traces.iter().flat_map(runs_of).collect();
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
        needs_you: needs(colony, traces, &runs),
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

/// `runs` has the newest first. A task needs a person until it is seen to, however old it is.
fn needs(colony: &Colony, traces: &[String], runs: &[Summary]) -> Vec<Need> {
    let mut by_trace = BTreeMap::<&str, Vec<&Summary>>::new();
    for run in runs {
        by_trace.entry(&run.trace_id).or_default().push(run);
    }
    let mut needs = Vec::from_iter(spent_day(colony));
    let has_reactor = !colony.store.bells().alive().is_empty();
    for trace_id in traces.iter().rev() {
        let runs = by_trace.remove(trace_id.as_str()).unwrap_or_default();
        let tasks = tasks::of_trace(colony, trace_id);
        let mut own: Vec<Need> = tasks
            .iter()
            .filter_map(|task| need_of_task(colony, task, &runs, has_reactor))
            .collect();
        own.extend(open_failures(&runs));
        if own.is_empty() && !tasks.iter().any(is_under_way) {
            own.extend(stranded_task(&tasks));
            own.extend(work_to_review(colony, &runs, &tasks));
        }
        if let Some(run) = runs.first()
            && !colony.standalone
            && colony.store.trace(trace_id).has_pending_invite()
        {
            own.push(need(
                NeedKind::Invite,
                run,
                "an invite to a chat is pending".into(),
                "paseka invite list".into(),
            ));
        }
        needs.extend(own);
    }
    needs.sort_by_key(|need| need.kind);
    needs
}

fn need_of_task(
    colony: &Colony,
    task: &TaskRow,
    runs: &[&Summary],
    has_reactor: bool,
) -> Option<Need> {
    let (trace_id, task_id) = (task.trace_id.as_str(), task.task_id.as_str());
    let on_the_task = |words: [&str; 2]| {
        text::shell_line(&[
            "paseka", words[0], words[1], "--trace", trace_id, "--task", task_id,
        ])
    };
    let summary = text::title(task.summary.as_deref().unwrap_or_default(), 200);
    let mut title = task.title.clone();
    let (kind, message, action) = match task.status {
        TaskStatus::Failed => (NeedKind::Failed, summary, on_the_task(["task", "retry"])),
        TaskStatus::Blocked if summary == crate::model::ledger::NO_ENERGY => (
            NeedKind::Blocked,
            summary,
            text::shell_line(&[
                "paseka", "energy", "add", "--trace", trace_id, "--amount", "5",
            ]),
        ),
        TaskStatus::Blocked => (NeedKind::Blocked, summary, "paseka run --until-idle".into()),
        TaskStatus::WaitingReview if task.review == Review::Final => {
            title = text::title(&colony.store.trace(trace_id).title(), 200);
            (
                NeedKind::Review,
                state_of_work(runs),
                diff_and_merge(trace_id),
            )
        }
        TaskStatus::WaitingReview if task.waits_for_a_person() => (
            NeedKind::Review,
            "it waits for your review".into(),
            on_the_task(["proposal", "approve"]),
        ),
        TaskStatus::Ready | TaskStatus::Running if !has_reactor => (
            NeedKind::Queued,
            text::non_empty(summary).unwrap_or("no reactor is running".into()),
            "paseka run --until-idle".into(),
        ),
        _ => return None,
    };
    let last_run = runs
        .iter()
        .find(|run| run.task_id.as_deref() == Some(task_id));
    Some(Need {
        kind,
        trace_id: Some(trace_id.into()),
        agent_id: last_run.map(|run| run.agent_id.clone()),
        task: title,
        message,
        action,
    })
}

fn is_under_way(task: &TaskRow) -> bool {
    matches!(
        task.status,
        TaskStatus::Ready | TaskStatus::Running | TaskStatus::WaitingReview
    )
}

/// For a trace in which nothing is under way: a planned task, which so will never start by itself.
fn stranded_task(tasks: &[TaskRow]) -> Option<Need> {
    let planned = || {
        tasks
            .iter()
            .filter(|task| task.status == TaskStatus::Planned && task.review != Review::Final)
    };
    let waits_in_vain =
        |task: &&TaskRow| planned().all(|other| Some(&other.task_id) != task.waits_for.as_ref());
    let task = planned().find(waits_in_vain)?;
    let command = |verb, task_id: &str| {
        text::shell_line(&[
            "paseka",
            "task",
            verb,
            "--trace",
            &task.trace_id,
            "--task",
            task_id,
        ])
    };
    let (kind, message, action) = match &task.waits_for {
        None => (
            NeedKind::Queued,
            "it is planned, and not queued".into(),
            command("start", &task.task_id),
        ),
        Some(other) => (
            NeedKind::Blocked,
            format!("it waits for `{other}`, which is not going to run"),
            command("cancel", &task.task_id),
        ),
    };
    Some(Need {
        kind,
        trace_id: Some(task.trace_id.clone()),
        agent_id: None,
        task: task.title.clone(),
        message,
        action,
    })
}
fn state_of_work(runs: &[&Summary]) -> String {
    match runs.iter().find_map(|run| run.checks_passed) {
        Some(true) => "the work has passed its checks, and is not merged".into(),
        _ => "the work is not merged".into(),
    }
}

fn diff_and_merge(trace_id: &str) -> String {
    let command = |what| text::shell_line(&["paseka", "trace", what, trace_id]);
    format!("{} && {}", command("diff"), command("merge"))
}

fn spent_day(colony: &Colony) -> Option<Need> {
    let problem = meter::spent_day(colony)?;
    Some(Need {
        kind: NeedKind::Budget,
        trace_id: None,
        agent_id: None,
        task: String::new(),
        message: problem.message,
        action: problem.hint?,
    })
}

/// A failure is open until the same bee has run for the same task again. One that a person caused is none,
/// and a task speaks for its own run.
fn open_failures(runs: &[&Summary]) -> Vec<Need> {
    let mut seen = BTreeSet::new();
    let mut needs = Vec::new();
    for run in runs {
        let is_the_newest = seen.insert((&run.bee, &run.task_id));
        let has_failed = matches!(run.state, State::Failed | State::Cancelled)
            && run.reason != Some(Reason::Signal);
        if is_the_newest && has_failed && !run.interactive && !run.decides_its_task {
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

fn work_to_review(colony: &Colony, runs: &[&Summary], tasks: &[TaskRow]) -> Option<Need> {
    let has_changes = |run: &&&Summary| {
        run.branch.is_some() && run.changed.is_some_and(|changed| changed.files > 0)
    };
    let run = runs.iter().find(has_changes)?;
    let worktree = colony.worktree(&run.trace_id);
    if runs.iter().any(|run| run.finished_at.is_none()) || !worktree.exists() {
        return None;
    }
    let is_cancelled = |task: &TaskRow| {
        task.status == TaskStatus::Cancelled && run.task_id.as_ref() == Some(&task.task_id)
    };
    if tasks.iter().any(is_cancelled) {
        let message = "its task was cancelled, and its work is still in the worktree".into();
        return Some(need(
            NeedKind::Review,
            run,
            message,
            text::shell_line(&["paseka", "trace", "discard", &run.trace_id]),
        ));
    }

    let action = if colony.standalone {
        text::shell_line(&["git", "-C", &worktree.to_string_lossy(), "status"])
    } else {
        diff_and_merge(&run.trace_id)
    };
    Some(need(NeedKind::Review, run, state_of_work(runs), action))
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
