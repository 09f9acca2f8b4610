//! Doing what waits in one trace's account, one thing at a time.

use std::fs::{self, File};
use std::time::Duration;

use jiff::Timestamp;

use super::account::{Account, Waiting, Work};
use super::conclusion::{self, Earlier, Ending};
use super::desk::Desk;
use super::gate;
use super::route::{self, Job};
use super::shift::{Shift, Slot};
use crate::base::bounds::TICK;
use crate::base::problem::{Error, Problem};
use crate::base::{files, text};
use crate::branch;
use crate::model::event::Event;
use crate::model::ledger::{self, Entry, NO_ENERGY, RUNTIME};
use crate::model::outcome::{Outcome, Status};
use crate::model::task::{TaskPlan, TaskStatus};
use crate::plan::{Form, Plan};
use crate::run::limits::Accounts;
use crate::run::{self, meter};

/// Why the trace cannot go on now. Its event goes back to the queue.
#[derive(Clone)]
pub struct Hold {
    pub why: String,
    pub kind: HoldKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HoldKind {
    /// The reactor is ending.
    Ending,
    /// Something has failed that may work at the next try.
    Fault,
    /// A provider's limit lasts until then. The bee may wait for this long.
    Limit {
        until: Timestamp,
        patience: Duration,
    },
    /// The day's budget is spent.
    Day,
}

impl Hold {
    pub const ENDING: Self = Self {
        why: String::new(),
        kind: HoldKind::Ending,
    };
}

impl From<Problem> for Hold {
    fn from(problem: Problem) -> Self {
        Self {
            why: problem.to_string(),
            kind: HoldKind::Fault,
        }
    }
}

pub(super) struct Worker<'a> {
    shift: &'a Shift,
    trace_id: &'a str,
    /// It is let go at the desk, so that no work can come between the last look and that.
    turn: Option<File>,
    slot: Option<Slot<'a>>,
}

enum Next {
    Run(Waiting, Box<Job>),
    Gate(Waiting),
}

/// What is to become of an entry of the account.
enum Fate {
    Do(Next),
    /// It stays until the trace has energy.
    Starve(Option<String>),
    Drop,
}

impl<'a> Worker<'a> {
    pub fn new(shift: &'a Shift, trace_id: &'a str, turn: File, slot: Slot<'a>) -> Self {
        Self {
            shift,
            trace_id,
            turn: Some(turn),
            slot: Some(slot),
        }
    }

    /// Goes on until nothing more can start.
    pub fn work(mut self) -> Result<(), Hold> {
        while self.turn.is_some() {
            let _held = self.hold_the_trace()?;
            match self.next()? {
                Some(Next::Run(waiting, job)) => self.dispatch(&waiting, &job)?,
                Some(Next::Gate(waiting)) => {
                    gate::open(&self.shift.colony, self.trace_id, &waiting.event_id)?;
                    self.at_the_desk(|_, account| {
                        account.waiting.retain(|other| *other != waiting);
                        Ok(())
                    })?;
                }
                None => {}
            }
        }
        self.shift.board.release(self.trace_id);
        Ok(())
    }

    /// Waits until no run and no merge works in the trace. Meanwhile another trace can have the slot.
    fn hold_the_trace(&mut self) -> Result<File, Hold> {
        let shift = self.shift;
        while !shift.is_ending() {
            let Some(held) = branch::try_to_hold(&shift.colony, self.trace_id, false)? else {
                self.slot = None;
                shift.pause(TICK / 2);
                continue;
            };
            if self.slot.is_some() {
                return Ok(held);
            }
            drop(held);
            self.slot = shift.slot();
        }
        Err(Hold::ENDING)
    }

    /// Reads the account, lets `change` work on it, and saves it.
    fn at_the_desk<T>(
        &self,
        change: impl FnOnce(&mut Desk<'_>, &mut Account) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let mut desk = Desk::open(&self.shift.colony, self.trace_id)?;
        let mut account = self.shift.backend.account(self.trace_id)?;
        let result = change(&mut desk, &mut account)?;
        self.shift.backend.save_account(self.trace_id, &account)?;
        Ok(result)
    }

    /// The oldest entry that can be done. With none, the worker's turn is over.
    fn next(&mut self) -> Result<Option<Next>, Problem> {
        let (colony, backend) = (&self.shift.colony, &self.shift.backend);
        let mut desk = Desk::open(colony, self.trace_id)?;
        let mut account = backend.account(self.trace_id)?;
        let listed = account.waiting.clone();
        let mut next = None;
        for waiting in &listed {
            match self.fate_of(waiting, &mut desk, &account)? {
                Fate::Do(work) => next = Some(work),
                Fate::Starve(task_id) => self.starve(task_id.as_deref(), &mut desk)?,
                Fate::Drop => account.waiting.retain(|other| other != waiting),
            }
            if next.is_some() {
                break;
            }
        }
        if account.waiting.len() < listed.len() {
            backend.save_account(self.trace_id, &account)?;
        }
        if next.is_none() {
            if account.waiting.is_empty() {
                let _ = fs::remove_file(colony.store.starved_mark(self.trace_id));
            }
            self.turn = None;
        }
        Ok(next)
    }

    fn fate_of(
        &self,
        waiting: &Waiting,
        desk: &mut Desk<'_>,
        account: &Account,
    ) -> Result<Fate, Problem> {
        let (colony, ledger) = (&self.shift.colony, &desk.ledger);
        let event = desk
            .trace
            .events
            .iter()
            .find(|event| event.id == waiting.event_id);
        let Some(event) = event.filter(|_| !ledger.is_killed) else {
            return Ok(Fate::Drop);
        };
        let job = match &waiting.what {
            Work::Gate => return Ok(Fate::Do(Next::Gate(waiting.clone()))),
            Work::Direct(bee) => route::direct_job(colony, bee, ledger, event),
            Work::Task(task_id) => {
                let Some(entry) = ledger
                    .get(task_id)
                    .filter(|entry| self.is_due(entry, event, desk, account))
                else {
                    return Ok(Fate::Drop);
                };
                match route::task_job(colony, &self.shift.bees, ledger, entry, event) {
                    Ok(job) => job,
                    Err(problem) => {
                        self.shift.board.tell(&format!(
                            "{}: the task {task_id} does not run: {problem}",
                            self.trace_id
                        ));
                        desk.set_status(
                            RUNTIME,
                            task_id,
                            TaskStatus::Failed,
                            Some(&problem.to_string()),
                        )?;
                        return Ok(Fate::Drop);
                    }
                }
            }
        };
        let entry = job
            .task_id
            .as_deref()
            .and_then(|task_id| ledger.get(task_id));
        if account.done.contains(&job.key)
            || entry.is_some_and(|entry| entry.status == TaskStatus::Cancelled)
        {
            return Ok(Fate::Drop);
        }
        if !account.started.contains_key(&job.key)
            && account.energy(colony, &desk.trace).remaining == 0
        {
            return Ok(Fate::Starve(
                entry
                    .filter(|entry| !entry.status.is_closed())
                    .map(|entry| entry.id().into()),
            ));
        }
        Ok(Fate::Do(Next::Run(waiting.clone(), Box::new(job))))
    }

    /// A task that is announced twice before its run ends runs once.
    fn is_due(&self, entry: &Entry, event: &Event, desk: &Desk<'_>, account: &Account) -> bool {
        let prefix = format!("{}/", event.id);
        let was_begun = account.started.keys().any(|key| key.starts_with(&prefix));
        let has_run_since = account
            .tasks
            .get(entry.id())
            .is_some_and(|ended| *ended > event.created_at);
        let is_to_start = matches!(entry.status, TaskStatus::Ready | TaskStatus::Blocked)
            && desk.ledger.awaited_by(entry).is_none();
        was_begun || (is_to_start && !has_run_since && !self.awaits_its_plan(entry, event))
    }

    /// Whether the run that announced the task has a plan for it that is still deferred.
    fn awaits_its_plan(&self, entry: &Entry, event: &Event) -> bool {
        let store = &self.shift.colony.store;
        let Ok(log) = store.log_of(&store.run(self.trace_id, &event.agent_id), false) else {
            return false;
        };
        let plans_it = |deferred: Event| {
            deferred.payload.kind == ledger::PLAN
                && deferred
                    .payload
                    .read::<TaskPlan>()
                    .is_ok_and(|plan| plan.tasks.iter().any(|task| task.task_id == entry.id()))
        };
        !entry.is_planned() && log.deferred().into_iter().any(plans_it)
    }

    fn starve(&self, task_id: Option<&str>, desk: &mut Desk<'_>) -> Result<(), Problem> {
        let store = &self.shift.colony.store;
        files::private_dir(&store.starved_dir())?;
        if files::create_unless_present(&store.starved_mark(self.trace_id), b"")? {
            let command = text::shell_line(&[
                "paseka",
                "energy",
                "add",
                "--trace",
                self.trace_id,
                "--amount",
                "5",
            ]);
            self.shift.board.tell(&format!(
                "{}: the trace has spent its budget of energy; `{command}` lets it go on",
                self.trace_id
            ));
        }
        match task_id {
            Some(task_id) => {
                desk.set_status(RUNTIME, task_id, TaskStatus::Blocked, Some(NO_ENERGY))
            }
            None => Ok(()),
        }
    }

    fn dispatch(&self, waiting: &Waiting, job: &Job) -> Result<(), Hold> {
        let shift = self.shift;
        let is_paid = shift
            .backend
            .account(self.trace_id)?
            .started
            .contains_key(&job.key);
        let mut earlier = Earlier::default();
        if is_paid {
            earlier = Earlier::read(&shift.colony, self.trace_id, &job.key);
        }
        let ending = match earlier.ending.take() {
            Some(ending) => ending,
            None => self.launch(job, &earlier)?,
        };
        let hold = self.at_the_desk(|desk, account| {
            conclusion::record(shift, desk, account, waiting, job, &ending)
        })?;
        hold.map_or(Ok(()), Err)
    }

    fn launch(&self, job: &Job, earlier: &Earlier) -> Result<Ending, Hold> {
        let shift = self.shift;
        let plan = match shift.colony.plan(job.request.clone()) {
            Ok(plan) => plan,
            Err(refusal) => return Ok(Ending::Refused(refusal)),
        };
        let accounts = Accounts::of(&plan);
        let patience = plan.spec.agent.params.endurance.longest_wait();
        if let Some(hold) = self.hold_of(&plan, &accounts, patience) {
            return Ok(Ending::Held(hold));
        }
        if !self.begin(job, earlier)? {
            return Ok(Ending::Withdrawn);
        }
        let outcome = match self.run(plan, job) {
            Ok(outcome) => outcome,
            Err(refusal) => return Ok(Ending::Refused(refusal)),
        };
        if outcome.status == Status::Cancelled && shift.is_ending() {
            return Ok(Ending::Held(Hold::ENDING));
        }
        Ok(conclusion::ending_of(
            &shift.colony,
            outcome,
            &job.key,
            Some((&accounts, patience)),
        ))
    }

    /// Pays for a job, and marks its task as running. It says whether the job is still wanted.
    fn begin(&self, job: &Job, earlier: &Earlier) -> Result<bool, Problem> {
        let backend = &self.shift.backend;
        let mut desk = Desk::open(&self.shift.colony, self.trace_id)?;
        let decided = job.task_id.as_deref().filter(|_| job.decides);
        if is_withdrawn(&desk.ledger, job)
            || decided.is_some_and(|task_id| desk.ledger.is_completed(task_id))
        {
            return Ok(false);
        }
        // The account comes first. After a crash, it is how a running task is known to be this job's.
        let mut account = backend.account(self.trace_id)?;
        account.started.insert(job.key.clone(), earlier.starts + 1);
        backend.save_account(self.trace_id, &account)?;
        if let Some(task_id) = decided {
            desk.set_status(RUNTIME, task_id, TaskStatus::Running, None)?;
        }
        Ok(true)
    }
    fn hold_of(&self, plan: &Plan, accounts: &Accounts, patience: Duration) -> Option<Hold> {
        if plan.spec.agent.form != Form::Script
            && let Some(spent) = meter::spent_day(&self.shift.colony)
        {
            return Some(Hold {
                why: spent.message,
                kind: HoldKind::Day,
            });
        }
        let known = accounts.cool_down()?;
        Some(conclusion::limit_hold(known.cause, known.until, patience))
    }

    fn run(&self, plan: Plan, job: &Job) -> Result<Outcome, Error> {
        let (shift, trace_id) = (self.shift, self.trace_id);
        let what = match &job.task_id {
            Some(task_id) => format!("{} for {task_id}", job.bee),
            None => job.bee.clone(),
        };
        let title = text::title(job.request.body.as_deref().unwrap_or_default(), 60);
        shift.with_cancel(trace_id, |cancel| {
            let handle = run::start(
                plan,
                run::Options {
                    cancel,
                    ..run::Options::default()
                },
            )?;
            shift
                .board
                .started(trace_id, format!("{}: {title}", job.bee));
            shift
                .board
                .tell(&format!("{trace_id}: {what} runs as {}", handle.agent_id));
            // A kill or a cancel that came before the run was live found nothing to stop.
            if is_withdrawn(&shift.colony.store.trace(trace_id).ledger(), job) {
                handle.cancel().request_once();
            }
            let outcome = handle.wait();
            shift
                .board
                .ended(trace_id, outcome.status == Status::Completed);
            let error = outcome.error.as_ref().map_or(String::new(), |error| {
                format!(": {}", text::title(error, 300))
            });
            shift.board.tell(&format!(
                "{trace_id}: {what} ended as {}{error}",
                text::name_of(&outcome.status)
            ));
            Ok(outcome)
        })
    }
}

fn is_withdrawn(ledger: &ledger::Ledger, job: &Job) -> bool {
    let entry = job
        .task_id
        .as_deref()
        .and_then(|task_id| ledger.get(task_id));
    ledger.is_killed || entry.is_some_and(|entry| entry.status == TaskStatus::Cancelled)
}
