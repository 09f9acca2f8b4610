//! Choosing the next entry of a trace's account that can be done.

use super::account::{Account, Waiting, Work};
use super::closing;
use super::desk::Desk;
use super::route::{self, Job};
use super::shift::Shift;
use crate::base::problem::Problem;
use crate::base::{files, text};
use crate::model::event::Event;
use crate::model::ledger::{ENERGY_STIPEND, Entry, NO_ENERGY, PLAN, RUNTIME};
use crate::model::task::{TaskPlan, TaskStatus};

pub enum Next {
    Run(Waiting, Box<Job>),
    Gate(Waiting),
}

/// What is to become of an entry of the account.
enum Fate {
    Do(Next),
    /// It stays until the trace has energy. It has the task that this blocks, if any.
    Starve(Option<String>),
    Drop,
}

/// The oldest entry that can be done. Those before it that never can are taken out of the account.
pub fn next(
    shift: &Shift,
    desk: &mut Desk<'_>,
    account: &mut Account,
) -> Result<Option<Next>, Problem> {
    for waiting in account.waiting.clone() {
        match fate_of(shift, &waiting, desk, account)? {
            Fate::Do(next) => return Ok(Some(next)),
            Fate::Starve(task_id) => starve(shift, task_id.as_deref(), desk)?,
            Fate::Drop => account.waiting.retain(|other| *other != waiting),
        }
    }
    if account.waiting.is_empty() {
        let _ = std::fs::remove_file(shift.colony.store.starved_mark(&desk.trace_id));
    }
    Ok(None)
}

fn fate_of(
    shift: &Shift,
    waiting: &Waiting,
    desk: &mut Desk<'_>,
    account: &Account,
) -> Result<Fate, Problem> {
    let Some(event) = cause_of(waiting, desk) else {
        return Ok(Fate::Drop);
    };
    let job = match &waiting.what {
        Work::Gate => return Ok(Fate::Do(Next::Gate(waiting.clone()))),
        Work::Direct(bee) => Some(route::direct_job(
            &shift.colony,
            &shift.bees,
            bee,
            &desk.ledger,
            &event,
        )),
        Work::Task(task_id) => job_of_a_task(shift, task_id, &event, desk, account)?,
    };
    let Some(job) = job.filter(|job| !account.done.contains(&job.key)) else {
        return Ok(Fate::Drop);
    };

    let entry = job
        .task_id
        .as_deref()
        .and_then(|task_id| desk.ledger.get(task_id));
    if entry.is_some_and(|entry| entry.status == TaskStatus::Cancelled) {
        return Ok(Fate::Drop);
    }
    let is_paid = account.started.contains_key(&job.key);
    if !is_paid && account.energy(&shift.colony, &desk.trace).remaining == 0 {
        let blocked = entry.filter(|entry| !entry.status.is_closed());
        return Ok(Fate::Starve(blocked.map(|entry| entry.id().into())));
    }
    Ok(Fate::Do(Next::Run(waiting.clone(), Box::new(job))))
}

/// `None` if nothing is to come of the event any more: the trace was killed or purged, or has had a new stipend since.
fn cause_of(waiting: &Waiting, desk: &Desk<'_>) -> Option<Event> {
    let newest_first = desk.trace.events.iter().rev();
    let mut current = newest_first.take_while(|event| event.payload.kind != ENERGY_STIPEND);
    current
        .find(|event| event.id == waiting.event_id)
        .filter(|_| !desk.ledger.is_killed)
        .cloned()
}

/// `None` for a task that is not to run. One that never could is made to fail.
fn job_of_a_task(
    shift: &Shift,
    task_id: &str,
    event: &Event,
    desk: &mut Desk<'_>,
    account: &Account,
) -> Result<Option<Job>, Problem> {
    let colony = &shift.colony;
    let Some(entry) = desk
        .ledger
        .get(task_id)
        .filter(|entry| is_due(entry, event, desk, account))
    else {
        return Ok(None);
    };
    match route::task_job(colony, &shift.bees, &desk.ledger, entry, event) {
        Ok(mut job) => {
            let is_the_last_work = job.request.last_task && !entry.is_closing;
            job.request.precedes_closing = is_the_last_work
                && closing::is_certain(&desk.ledger, &account.closing_policy(colony));
            Ok(Some(job))
        }
        Err(problem) => {
            shift.board.tell(&format!(
                "{}: the task {task_id} does not run: {problem}",
                desk.trace_id
            ));
            desk.set_status(
                RUNTIME,
                task_id,
                TaskStatus::Failed,
                Some(&problem.to_string()),
            )?;
            Ok(None)
        }
    }
}

/// A task that is announced twice before its run ends runs once.
fn is_due(entry: &Entry, event: &Event, desk: &Desk<'_>, account: &Account) -> bool {
    let prefix = format!("{}/", event.id);
    if account.started.keys().any(|key| key.starts_with(&prefix)) {
        return true;
    }
    let has_run_since = account
        .tasks
        .get(entry.id())
        .is_some_and(|ended| *ended > event.created_at);
    let is_to_start = matches!(entry.status, TaskStatus::Ready | TaskStatus::Blocked)
        && desk.ledger.awaited_by(entry).is_none();
    is_to_start && !has_run_since && !awaits_its_plan(entry, event, desk)
}

/// Whether the run that announced the task has a plan for it that is still deferred.
fn awaits_its_plan(entry: &Entry, event: &Event, desk: &Desk<'_>) -> bool {
    let store = &desk.colony.store;
    let Ok(log) = store.log_of(&store.run(&desk.trace_id, &event.agent_id), false) else {
        return false;
    };
    let plans = log
        .deferred()
        .into_iter()
        .filter(|deferred| deferred.payload.kind == PLAN);
    let mut planned = plans
        .filter_map(|deferred| deferred.payload.read::<TaskPlan>().ok())
        .flat_map(|plan| plan.tasks);
    !entry.is_planned() && planned.any(|task| task.task_id == entry.id())
}

fn starve(shift: &Shift, task_id: Option<&str>, desk: &mut Desk<'_>) -> Result<(), Problem> {
    let (store, trace_id) = (&shift.colony.store, &desk.trace_id);
    files::private_dir(&store.starved_dir())?;
    if files::create_unless_present(&store.starved_mark(trace_id), b"")? {
        let command = text::shell_line(&[
            "paseka", "energy", "add", "--trace", trace_id, "--amount", "5",
        ]);
        shift.board.tell(&format!(
            "{trace_id}: the trace has spent its budget of energy; `{command}` lets it go on"
        ));
    }
    match task_id {
        Some(task_id) => desk.set_status(RUNTIME, task_id, TaskStatus::Blocked, Some(NO_ENERGY)),
        None => Ok(()),
    }
}
