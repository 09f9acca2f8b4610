//! Looking at a trace's work, and landing or dropping it.

mod diff;
mod discard;
mod guards;
mod merge;
mod pull_request;
mod scratch;
mod target;
mod trespass;
mod update;

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(super) use diff::require_seen;
pub use diff::{Diff, PatchText, diff};
pub use discard::discard;
pub use merge::{APPROVED, Merged, Wish, merge};
pub use pull_request::pull_request;
pub use update::update;

use super::tasks::{self, TaskRow};
use crate::base::bounds::TICK;
use crate::base::problem::{Error, Kind, Problem};
use crate::base::text;
use crate::branch::{self, TraceBranch};
use crate::model::task::TaskStatus;
use crate::model::usage::Usage;
use crate::plan::Colony;
use crate::queue::handover::Visit;
use crate::store::documents::State;
use crate::store::{Filter, RunDir, Summary};

/// How long a command waits for a reactor to finish what follows a run.
const HOLD_LIMIT: Duration = Duration::from_secs(10);

/// The JSON of work on a trace, with whether it was done.
#[derive(Serialize)]
pub struct Succeeded<T> {
    pub ok: bool,
    #[serde(flatten)]
    pub result: T,
}

impl<T> Succeeded<T> {
    pub fn with(result: T) -> Self {
        Self { ok: true, result }
    }
}

/// Why a trace was not merged, updated or offered.
pub enum Halt {
    /// It was not tried.
    Refused(Error),
    /// It was tried, and nothing has changed.
    Failed(Box<Setback>),
}

#[derive(Serialize)]
pub struct Setback {
    pub reason: Obstacle,
    pub error: String,
    pub hint: Option<String>,
    /// Those that it is about.
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Conflict,
    SetupFailed,
    ChecksFailed,

    /// A run has changed protected files.
    Protected,
    /// A nested repository is at a commit that only the trace's worktree has.
    Submodule,
    /// The trace is no longer what a person saw.
    Changed,
    /// The target could not be moved.
    Target,
    /// The push failed, or the program that opens the pull request did.
    Forge,
    Cancelled,
}

impl Halt {
    fn failed(reason: Obstacle, problem: Problem) -> Self {
        Self::Failed(Box::new(Setback {
            reason,
            error: problem.message,
            hint: problem.hint,
            files: Vec::new(),
        }))
    }

    fn conflict(what: &str, files: Vec<String>, hint: String) -> Self {
        Self::over_files(Obstacle::Conflict, what, files, hint)
    }

    fn conflict_with(target: &str, branch: &TraceBranch<'_>, files: Vec<String>) -> Self {
        let runs = branch.colony.store.folders(branch.trace_id);
        let first_run = runs.iter().find_map(RunDir::request);
        let role = first_run
            .as_ref()
            .and_then(|run| text::non_blank(run.bee_stem()));
        let update = command_for("update", branch.trace_id);
        let bee = text::shell_line(&["--bee", role.unwrap_or("ROLE")]);
        let hint = format!("`{update} {bee}` has a bee resolve them");
        Self::conflict(&format!("the trace conflicts with `{target}`"), files, hint)
    }

    fn over_files(reason: Obstacle, what: &str, files: Vec<String>, hint: String) -> Self {
        let error = with_files(what, &files);
        Self::Failed(Box::new(Setback {
            reason,
            error,
            hint: Some(hint),
            files,
        }))
    }
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(refusal: E) -> Self {
        Self::Refused(refusal.into())
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TraceRow {
    pub trace_id: String,
    pub title: String,
    pub state: TraceState,
    pub branch: Option<String>,
    /// `None` if it has none, or no longer.
    pub worktree: Option<PathBuf>,
    pub pull_request: Option<String>,
    pub task_count: usize,
    pub run_count: usize,
    pub usage: Usage,
    pub cost_unknown: bool,
    pub updated_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TraceState {
    Running,
    Killed,
    Blocked,
    Failed,
    Queued,
    WaitingReview,
    Planned,
    Merged,

    Discarded,
    /// Nothing is to come, and nothing was merged by paseka.
    Finished,
}

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub row: TraceRow,
    pub tasks: Vec<TaskRow>,
    /// Newest first.
    pub runs: Vec<Summary>,
    #[serde(skip)]
    pub has_pending_invite: bool,
}

/// Newest first.
pub fn list(colony: &Colony) -> Vec<TraceRow> {
    let mut rows: Vec<TraceRow> = colony
        .store
        .traces()
        .iter()
        .map(|trace_id| read(colony, trace_id).row)
        .collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.updated_at));
    rows
}

pub fn show(colony: &Colony, trace_id: &str) -> Result<Shown, Problem> {
    super::require_trace(colony, trace_id)?;
    Ok(read(colony, trace_id))
}

pub(super) fn read(colony: &Colony, trace_id: &str) -> Shown {
    let trace = colony.store.trace(trace_id);
    let tasks = tasks::of_ledger(colony, trace_id, &trace.ledger());
    let runs = colony.store.list(&Filter {
        trace: Some(trace_id.into()),
        ..Filter::default()
    });
    let note = colony.store.worktree_note(trace_id);
    let worktree = Some(colony.worktree(trace_id)).filter(|path| path.exists());
    let has = |status| tasks.iter().any(|task| task.status == status);
    let states = [
        (
            TraceState::Running,
            has(TaskStatus::Running) || runs.iter().any(|run| run.finished_at.is_none()),
        ),
        (TraceState::Killed, trace.is_killed()),
        (TraceState::Queued, has(TaskStatus::Ready)),
        (
            TraceState::Merged,
            note.merged.is_some()
                && (worktree.is_none() || (note.pushed.is_some() && note.is_settled_everywhere())),
        ),
        (TraceState::Discarded, note.discarded.is_some()),
        (TraceState::Blocked, has(TaskStatus::Blocked)),
        (
            TraceState::Failed,
            has(TaskStatus::Failed)
                || (tasks.is_empty() && runs.first().is_some_and(|run| run.state == State::Failed)),
        ),
        (TraceState::WaitingReview, has(TaskStatus::WaitingReview)),
        (TraceState::Planned, has(TaskStatus::Planned)),
    ];
    let mut usage = Usage::default();
    runs.iter().for_each(|run| usage.add(&run.usage));
    let first_task = runs.iter().rev().find_map(|run| text::non_empty(&run.task));
    let times = runs
        .iter()
        .map(|run| run.finished_at.unwrap_or(run.started_at));
    let row = TraceRow {
        trace_id: trace_id.into(),
        title: text::non_empty(text::title(&trace.title(), 200))
            .or(first_task)
            .unwrap_or_default(),
        state: states
            .into_iter()
            .find(|(_, holds)| *holds)
            .map_or(TraceState::Finished, |(state, _)| state),
        branch: runs.iter().find_map(|run| run.branch.clone()),
        worktree,
        pull_request: note.pull_request,
        task_count: tasks.len(),
        run_count: runs.len(),
        usage,
        cost_unknown: runs.iter().any(|run| run.cost_unknown),
        updated_at: times
            .chain(trace.events.last().map(|event| event.created_at))
            .max(),
    };
    Shown {
        row,
        tasks,
        runs,
        has_pending_invite: trace.has_pending_invite(),
    }
}

fn branch_of<'a>(colony: &'a Colony, trace_id: &'a str) -> Result<TraceBranch<'a>, Problem> {
    super::require_trace(colony, trace_id)?;
    if let Some(branch) = TraceBranch::find(colony, trace_id)? {
        return Ok(branch);
    }
    let hint = match colony.store.worktree_note(trace_id).discarded {
        Some(shelf) => format!("it was discarded, and its work is in {shelf}"),
        None => "a bee without `worktree: true` works in the colony's root, where `git status` shows its changes".into(),
    };
    Err(Problem::of(
        Kind::NotFound,
        format!("the trace `{trace_id}` has no branch"),
    )
    .hint(hint))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// A live run is a refusal at once.
    None,
    /// It may end within a few seconds, as a guard's does.
    ForRuns,
}

/// While it lives, no reactor starts a run of the trace and `prune` leaves it alone.
pub(super) struct Held<'a> {
    _visit: Option<Visit<'a>>,
    _lock: File,
}

pub(super) fn hold<'a>(
    colony: &'a Colony,
    trace_id: &str,
    patience: Patience,
) -> Result<Held<'a>, Problem> {
    let lock = hold_on_this_machine(colony, trace_id, patience)?;
    Ok(Held {
        _visit: Visit::begin(colony, trace_id)?,
        _lock: lock,
    })
}

fn hold_on_this_machine(
    colony: &Colony,
    trace_id: &str,
    patience: Patience,
) -> Result<File, Problem> {
    super::require_trace(colony, trace_id)?;
    let deadline = Instant::now() + HOLD_LIMIT;
    loop {
        if let Some(held) = branch::try_to_hold(colony, trace_id, true)? {
            return Ok(held);
        }
        let is_late = Instant::now() > deadline;
        let has_ended =
            |agent_id: &String| colony.store.run(trace_id, agent_id).has(RunDir::RESULT);
        match branch::live_run(colony, trace_id, true) {
            Some(agent_id) if is_late || (patience == Patience::None && !has_ended(&agent_id)) => {
                let problem = Problem::of(
                    Kind::StillActive,
                    format!("the run {agent_id} of the trace `{trace_id}` is live"),
                );
                return Err(problem.hint(format!(
                    "wait for it, or run `paseka session stop {agent_id}`"
                )));
            }
            None if is_late => {
                return Err(Problem::of(
                    Kind::StillActive,
                    format!("another command is working on the trace `{trace_id}`"),
                )
                .hint("wait for it"));
            }
            _ => std::thread::sleep(TICK),
        }
    }
}

/// Removes the trace's worktree after its teardown. All of its work must be in a commit.
pub(super) fn remove_worktree(branch: &TraceBranch<'_>) -> Result<(), Error> {
    let Some(checkout) = &branch.worktree else {
        return Ok(());
    };
    if checkout.is_locked() {
        return Err(Problem::new("the worktree is locked")
            .hint("`git worktree unlock` frees it")
            .into());
    }
    if branch.has_nested_work()? {
        let problem = Problem::new(format!(
            "{} holds a submodule or another repository with work of its own",
            checkout.top.display()
        ));
        return Err(problem.hint("move that out of it first").into());
    }
    if branch::guard(branch.colony, checkout)?.has_unwatched_file(&branch.colony.store.dir)? {
        return Err(Problem::new("the worktree has a file marked assume-unchanged or skip-worktree, which may have changed").hint("clear the mark").into());
    }
    super::tear_down(branch.colony, branch.trace_id)?;
    Ok(branch.main.remove_worktree(&checkout.top)?)
}

fn with_files(what: &str, files: &[String]) -> String {
    format!("{what}: {}", text::clip(&files.join(", "), 4096))
}

pub(super) fn command_for(what: &str, trace_id: &str) -> String {
    text::shell_line(&["paseka", "trace", what, trace_id])
}
