//! What the end of a dispatch means for its task and for the trace's account.

use std::time::Duration;

use jiff::Timestamp;

use super::account::{Account, Waiting};
use super::desk::Desk;
use super::hold::{Hold, HoldKind};
use super::projection;
use super::route::{self, Job, REJECTION};
use super::shift::Shift;
use crate::base::problem::{Error, Problem, quoted_errno, scarcity_hint};
use crate::base::text;
use crate::model::event::{EventType, Proposal};
use crate::model::ledger::{COMPLETED, Change, REACTOR, RUNTIME};
use crate::model::outcome::{Cause, Outcome, Reason, Status};
use crate::model::task::{Review, TaskStatus};
use crate::plan::Colony;
use crate::run::limits::Accounts;
use crate::run::meter;

/// A run that takes its reactor down, or always runs out of something, must not be started for ever.
const MOST_STARTS: u64 = 5;
/// After a limit whose end is not known, the queue rests for this long, and then twice as long each time.
const FIRST_REST: Duration = Duration::from_secs(30);
const LONGEST_REST: Duration = Duration::from_secs(15 * 60);

/// How the summary starts of a task that a provider's limit holds back.
pub const WAITS_FOR_THE_PROVIDER: &str = "it waits for the provider";

pub enum Ending {
    /// The run's outcome stands.
    Ran(Box<Outcome>),
    Refused(Error),
    /// It is to be tried again later, and costs no energy until then.
    Held(Hold),
    /// Its task was cancelled or completed meanwhile.
    Withdrawn,
}

/// What the records say of a dispatch that was begun before.
#[derive(Default)]
pub struct Earlier {
    pub starts: u64,
    /// How it ended, if its run got to its end and only the reactor did not.
    pub ending: Option<Ending>,
}

impl Earlier {
    pub fn read(colony: &Colony, trace_id: &str, key: &str) -> Self {
        let outcomes = outcomes_of(colony, trace_id, key);
        let deaths = outcomes
            .iter()
            .filter(|outcome| outcome.reason == Some(Reason::LauncherDied))
            .count() as u64;
        let starts = outcomes.len() as u64;
        let was_cut_short = |last: &Outcome| {
            last.reason == Some(Reason::Signal)
                || (last.reason == Some(Reason::LauncherDied) && deaths < MOST_STARTS)
        };
        let ending = outcomes
            .into_iter()
            .next_back()
            .filter(|last| !was_cut_short(last))
            .map(|last| ending_of(colony, last, key, None));
        Self {
            starts,
            ending: ending.filter(|ending| matches!(ending, Ending::Ran(_))),
        }
    }
}

/// Of the runs that a dispatch has had, oldest first.
fn outcomes_of(colony: &Colony, trace_id: &str, key: &str) -> Vec<Outcome> {
    let mut runs = colony.store.folders(trace_id);
    runs.retain(|run| {
        run.request()
            .and_then(|request| request.dispatch)
            .is_some_and(|dispatch| dispatch.key == key)
    });
    runs.retain(|run| !run.is_void());

    runs.sort_by_cached_key(|run| run.meta().map(|meta| meta.started_at));
    runs.iter().filter_map(|run| run.outcome()).collect()
}

/// A limit, a spent day and a machine that has run out of something are not the task's fault.
/// `launch` has the accounts of a run that has just ended, and how long its bee may wait.
pub fn ending_of(
    colony: &Colony,
    outcome: Outcome,
    key: &str,
    launch: Option<(&Accounts, Duration)>,
) -> Ending {
    let starts = || outcomes_of(colony, &outcome.trace_id, key).len() as u32;
    if let Some(cause) = outcome
        .cause
        .filter(|cause| cause.passes() && outcome.reason != Some(Reason::Timeout))
    {
        let rest = LONGEST_REST.min(FIRST_REST * (1 << starts().saturating_sub(1).min(10)));
        let until = outcome
            .retry_time()
            .filter(|time| *time > Timestamp::now())
            .unwrap_or(Timestamp::now() + rest);
        let waited = Duration::from_millis(
            outcome
                .attempts
                .iter()
                .map(|attempt| attempt.waited_ms)
                .sum(),
        );
        let mut patience = Duration::ZERO;
        if let Some((accounts, longest)) = launch {
            accounts.cool_down_until(cause, until);
            patience = longest.saturating_sub(waited);
        }
        return Ending::Held(limit_hold(cause, until, patience));
    }
    let error = outcome.error.as_deref().unwrap_or_default();
    if outcome.reason == Some(Reason::Budget)
        && !error.starts_with("the run's")
        && let Some(hold) = day_hold(colony)
    {
        return Ending::Held(hold);
    }
    let has_run_out = quoted_errno(error).and_then(scarcity_hint).is_some();
    if outcome.status == Status::Failed && has_run_out && u64::from(starts()) < MOST_STARTS {
        return Ending::Held(Problem::new(error).into());
    }
    Ending::Ran(Box::new(outcome))
}

/// If the day's budget is spent.
pub fn day_hold(colony: &Colony) -> Option<Hold> {
    let spent = meter::spent_day(colony)?;
    Some(Hold {
        why: spent.message,
        kind: HoldKind::Day,
    })
}

pub fn limit_hold(cause: Cause, until: Timestamp, patience: Duration) -> Hold {
    Hold {
        why: words_of_a_wait(cause, Some(until)),
        kind: HoldKind::Limit { until, patience },
    }
}

pub fn words_of_a_wait(cause: Cause, until: Option<Timestamp>) -> String {
    let mut words = format!("{WAITS_FOR_THE_PROVIDER} ({})", text::name_of(&cause));
    if let Some(time) = until {
        words += &format!(" until {}", text::local_time(time));
    }
    words
}

/// Gives the hold, if the job is to be tried again. Doing this twice changes nothing.
pub(super) fn record(
    shift: &Shift,
    desk: &mut Desk<'_>,
    account: &mut Account,
    waiting: &Waiting,
    job: &Job,
    ending: &Ending,
) -> Result<Option<Hold>, Problem> {
    let is_open = |task_id: &&str| {
        desk.ledger.get(task_id).is_some_and(|entry| {
            matches!(
                entry.status,
                TaskStatus::Ready | TaskStatus::Running | TaskStatus::Blocked
            )
        })
    };
    let own_task = job.task_id.as_deref().filter(|_| job.decides);
    // A task that was cancelled and retried while its run was ending is ready again, and that stands.
    let is_ready_again = matches!(ending, Ending::Ran(_))
        && own_task
            .and_then(|task_id| desk.ledger.get(task_id))
            .is_some_and(|entry| entry.status == TaskStatus::Ready);
    let decided = own_task.filter(is_open).filter(|_| !is_ready_again);
    if let Some(hold) = hold_after(ending, job) {
        let status = if hold.kind == HoldKind::Fault {
            TaskStatus::Blocked
        } else {
            TaskStatus::Ready
        };
        if let Some(task_id) = decided {
            desk.set_status(RUNTIME, task_id, status, Some(&hold.why))?;
        }
        account.started.remove(&job.key);
        return Ok(Some(hold));
    }

    match (ending, decided) {
        (Ending::Ran(outcome), Some(task_id)) => after_run(shift, desk, task_id, job, outcome)?,
        (Ending::Refused(refusal), _) => {
            shift.board.tell(&format!(
                "{}: {} is refused: {refusal}",
                desk.trace_id, job.bee
            ));
            if let Some(task_id) = decided {
                desk.set_status(
                    RUNTIME,
                    task_id,
                    TaskStatus::Failed,
                    Some(&refusal.to_string()),
                )?;
            }
        }
        _ => {}
    }
    if let (Ending::Ran(outcome), Some(task_id)) = (ending, own_task) {
        if !is_ready_again {
            let ended = Timestamp::now().min(ended_at(&shift.colony, outcome));
            account.tasks.insert(task_id.into(), ended);
        }
        if let Some(run) = shift
            .colony
            .store
            .run(&outcome.trace_id, &outcome.agent_id)
            .summary()
        {
            projection::add_run(&shift.colony, task_id, &run)?;
        }
    }
    account.done.insert(job.key.clone());
    account.waiting.retain(|other| other != waiting);
    Ok(None)
}

fn hold_after(ending: &Ending, job: &Job) -> Option<Hold> {
    match ending {
        Ending::Held(hold) => Some(hold.clone()),
        Ending::Refused(refusal) if refusal.may_pass() => {
            let why = format!("{} is refused, and will be tried again: {refusal}", job.bee);
            Some(Problem::new(why).into())
        }
        _ => None,
    }
}

fn ended_at(colony: &Colony, outcome: &Outcome) -> Timestamp {
    colony
        .store
        .run(&outcome.trace_id, &outcome.agent_id)
        .status()
        .map_or(Timestamp::MAX, |status| status.finished_at)
}

fn after_run(
    shift: &Shift,
    desk: &mut Desk<'_>,
    task_id: &str,
    job: &Job,
    outcome: &Outcome,
) -> Result<(), Problem> {
    if outcome.status != Status::Completed {
        if is_sent_for_rework(shift, desk, outcome) {
            return Ok(());
        }
        let summary = outcome
            .gate
            .as_ref()
            .filter(|gate| !gate.passed)
            .map(|gate| gate.summary.as_str());
        return desk.set_status(
            RUNTIME,
            task_id,
            TaskStatus::Failed,
            summary.or(outcome.error.as_deref()),
        );
    }
    let mut own_events = desk
        .trace
        .events
        .iter()
        .filter(|event| event.agent_id == outcome.agent_id);
    let proposal = own_events.find_map(|event| event.proposal());
    let someone_publishes = |kind| {
        shift
            .bees
            .iter()
            .any(|bee| bee.publishes(EventType::Verification, kind))
    };
    let review = desk
        .ledger
        .get(task_id)
        .map(|entry| entry.task.review())
        .unwrap_or_default();
    let status = match (review, proposal) {
        (Review::Required, Some(Proposal::Root)) if someone_publishes("verification.success") => {
            TaskStatus::Running
        }
        (Review::Required, _) => TaskStatus::WaitingReview,
        (_, Some(Proposal::Isolated)) if someone_publishes(COMPLETED) => TaskStatus::WaitingReview,
        _ => TaskStatus::Completed,
    };
    if status != TaskStatus::Completed {
        return desk.set_status(RUNTIME, task_id, status, Some(&outcome.summary));
    }
    let change = Change {
        task_id: task_id.into(),
        summary: text::non_empty(text::clip(&outcome.summary, 2048)),
        ..Change::default()
    };
    let mut completed = desk.event(REACTOR, EventType::Verification, COMPLETED, change);
    completed.confined = outcome.sandbox.is_some();
    desk.send_once(completed, &job.key)
}

/// Whether the run's failed check has been announced, and a bee will take it up.
fn is_sent_for_rework(shift: &Shift, desk: &Desk<'_>, outcome: &Outcome) -> bool {
    let is_about_this_run = |details: &str| details.contains(&outcome.agent_id);
    let was_announced = desk.trace.of_kind(REJECTION).any(|event| {
        event.agent_id == RUNTIME && event.payload.text("details").is_some_and(is_about_this_run)
    });
    was_announced
        && shift
            .bees
            .iter()
            .any(|bee| route::subscribes_directly(bee, EventType::Verification, REJECTION))
}
