//! Taking an event in: recording it, sending what follows from it, and noting the work that it calls for.

use std::fs::File;

use super::account::{Account, Waiting, Work};
use super::desk::Desk;
use super::gate;
use super::hold::Hold;
use super::lookahead::Lookahead;
use super::shift::Shift;
use super::{invites, route};
use crate::base::bounds::Bounds;
use crate::base::lock;
use crate::base::problem::Problem;
use crate::base::text;
use crate::config::bee::Bee;
use crate::model::event::{Event, EventType, KILL};
use crate::model::ledger::{
    COMPLETED, ENERGY_ADD, ENERGY_STIPEND, Entry, FEEDBACK, PLAN, REACTOR, READY, RUNTIME, STATUS,
};
use crate::model::task::{Review, TaskPlan, TaskStatus};
use crate::plan::Colony;
use crate::run::control;

/// The trace's lock that its worker holds.
pub const WORKER_LOCK: &str = "reactor";
const SUCCESS: &str = "verification.success";

/// Whether a reactor would do anything on this event, besides recording it.
pub fn matters(colony: &Colony, bees: &[Bee], event: &Event) -> bool {
    let kind = event.payload.kind.as_str();
    let is_about_a_task = event.payload.text("taskId").is_some()
        && [READY, COMPLETED, FEEDBACK, SUCCESS].contains(&kind);
    let steers = [PLAN, ENERGY_ADD, ENERGY_STIPEND, KILL].contains(&kind)
        || (kind == STATUS && event.agent_id != RUNTIME);
    is_about_a_task || steers || !route::subscribers(colony, bees, event).is_empty()
}

/// Gives the trace's lock if it has work and no worker. Taking the same event in again changes nothing.
pub(super) fn take_in(shift: &Shift, event: &Event) -> Result<Option<File>, Hold> {
    let (colony, trace_id) = (&shift.colony, &event.trace_id);
    if colony.store.has_pruned(trace_id, event.created_at) {
        return Ok(None);
    }
    let matters = matters(colony, &shift.bees, event);
    // Only a server brings events that no sender has recorded here.
    if !colony.store.is_shared && (matters || colony.store.is_on_nats) {
        colony.store.record_arrival(event, &Bounds::default())?;
    }
    if !colony.config.manifest.auto_invites.is_empty()
        || colony.store.run(trace_id, invites::SENDER).path.exists()
    {
        invites::auto::on_event(colony, event)?;
    }
    if !matters {
        return Ok(None);
    }
    control::obey_kill(&colony.store, event);
    shift.board.note_trace(trace_id);

    if can_be_passed_over(shift, event)? {
        return Ok(None);
    }
    let mut desk = Desk::open(colony, trace_id)?;
    // The time in its log is the one that the ledger goes by.
    let recorded = desk
        .trace
        .events
        .iter()
        .find(|known| known.id == event.id)
        .unwrap_or(event)
        .clone();
    desk.project(&recorded);
    go_on(&mut desk, event)?;
    if [PLAN, READY].contains(&event.payload.kind.as_str()) {
        *lock(&shift.lookahead) = Lookahead::after(&recorded, shift, &desk);
    }
    if let Some(machines) = shift.backend.machines() {
        let account = shift.backend.account(trace_id)?;
        if account.waiting.is_empty() && work_of(shift, &desk, &account, event).is_empty() {
            return Ok(None);
        }
        if !machines.acquire(trace_id, shift.lease_length)? {
            return Err(Hold::ELSEWHERE);
        }
        desk.reload();
        return note_work(shift, &desk, event)
            .and_then(|_| colony.store.try_turn(trace_id, WORKER_LOCK))
            .map_err(Hold::from);
    }
    if !note_work(shift, &desk, event)? {
        return Ok(None);
    }
    Ok(colony.store.try_turn(trace_id, WORKER_LOCK)?)
}

/// Work that waits and has no worker needs an event to carry it, even one that calls for nothing.
fn can_be_passed_over(shift: &Shift, event: &Event) -> Result<bool, Problem> {
    let Some(idle) = lock(&shift.lookahead).take(event) else {
        return Ok(false);
    };
    let trace_id = &event.trace_id;
    if !shift.colony.store.is_taken(trace_id, WORKER_LOCK)
        && !shift.backend.account(trace_id)?.waiting.is_empty()
    {
        return Ok(false);
    }
    log_wait(event, idle.awaited.as_deref());
    Ok(true)
}

fn log_wait(event: &Event, awaited: Option<&str>) {
    if let (READY, Some(task_id), Some(awaited)) = (
        event.payload.kind.as_str(),
        event.payload.text("taskId"),
        awaited,
    ) {
        let line = format!("{}: the task {task_id} waits for {awaited}", event.trace_id);
        tracing::info!("{}", text::one_line(&line, 300));
    }
}

/// Adds what an event calls for to its trace's account, and says whether anything waits there.
fn note_work(shift: &Shift, desk: &Desk<'_>, event: &Event) -> Result<bool, Problem> {
    let trace_id = &event.trace_id;
    let mut account = shift.backend.account(trace_id)?;
    let waiting_before = account.waiting.len();
    for what in work_of(shift, desk, &account, event) {
        let waiting = Waiting {
            event_id: event.id.clone(),
            what,
        };
        if !account.waiting.contains(&waiting) {
            account.waiting.push(waiting);
        }
    }
    if account.waiting.len() > waiting_before {
        account.closing = Some(account.closing_policy(&shift.colony));
        shift.backend.save_account(trace_id, &account)?;
    }
    Ok(!account.waiting.is_empty())
}

/// Sends what follows from a verdict on a task.
fn go_on(desk: &mut Desk<'_>, event: &Event) -> Result<(), Problem> {
    let Some(entry) = event
        .payload
        .text("taskId")
        .and_then(|task_id| desk.ledger.get(task_id))
        .cloned()
    else {
        return Ok(());
    };
    let is_held_for_a_guard =
        entry.status == TaskStatus::Running && entry.task.review() == Review::Required;
    if event.is(EventType::Verification, SUCCESS) && is_held_for_a_guard {
        return desk.set_status(
            RUNTIME,
            entry.id(),
            TaskStatus::WaitingReview,
            entry.summary.as_deref(),
        );
    }
    log_wait(event, desk.ledger.awaited_by(&entry));
    if !event.is(EventType::Verification, COMPLETED) || entry.status != TaskStatus::Completed {
        return Ok(());
    }
    let released: Vec<_> = desk
        .ledger
        .released_by(entry.id())
        .into_iter()
        .map(|next| next.task.clone())
        .collect();
    for task in released {
        let mut ready = desk.event(REACTOR, EventType::Signal, READY, task);
        ready.confined = event.confined;
        desk.send_once(ready, &event.id)?;
    }
    Ok(())
}

fn work_of(shift: &Shift, desk: &Desk<'_>, account: &Account, event: &Event) -> Vec<Work> {
    let (ledger, payload) = (&desk.ledger, &event.payload);
    let mut named = Vec::from_iter(payload.text("taskId").map(String::from));
    if payload.kind == PLAN
        && let Ok(plan) = payload.read::<TaskPlan>()
    {
        // A task that was announced before its plan came has waited for that.
        let came_first = |task_id: &String| {
            ledger
                .get(task_id)
                .is_some_and(|entry| entry.created_at < event.created_at)
        };
        named = plan
            .tasks
            .into_iter()
            .map(|task| task.task_id)
            .filter(came_first)
            .collect();
    }
    let mut work = Vec::new();
    for entry in named.iter().filter_map(|task_id| ledger.get(task_id)) {
        if entry.status == TaskStatus::Ready
            && [READY, PLAN, FEEDBACK, STATUS].contains(&payload.kind.as_str())
        {
            work.push(Work::Task(entry.id().into()));
        }
    }
    work.extend(
        route::subscribers(&shift.colony, &shift.bees, event)
            .into_iter()
            .map(|bee| Work::Direct(bee.name.clone())),
    );
    let bears_on_the_gate =
        |entry: &Entry| !entry.is_a_gate() || entry.status == TaskStatus::Planned;
    let may_get_a_round =
        account.closing_policy(&shift.colony).max_rounds > 0 && gate::has_done_its_work(ledger);

    let is_a_verdict = [COMPLETED, STATUS].contains(&payload.kind.as_str());
    if is_a_verdict
        && named
            .iter()
            .filter_map(|task_id| ledger.get(task_id))
            .any(bears_on_the_gate)
        && (gate::may_be_due(desk) || may_get_a_round)
    {
        work.push(Work::Gate);
    }
    work
}
