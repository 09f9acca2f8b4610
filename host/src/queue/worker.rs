//! Doing what waits in one trace's account, one thing at a time.

use std::fs::File;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::account::{Account, Waiting};
use super::agenda::{self, Next};
use super::conclusion::{self, Earlier, Ending};
use super::desk::Desk;
use super::handover::Stay;
use super::hold::Hold;
use super::nats::Renewal;
use super::route::Job;
use super::shift::{Shift, Slot};
use super::{closing, gate};
use crate::base::bounds::TICK;
use crate::base::problem::{Error, Problem};
use crate::base::text;
use crate::branch::{self, WORK_LOCK};
use crate::model::ledger::{Ledger, RUNTIME};
use crate::model::outcome::{Outcome, Status};
use crate::model::task::TaskStatus;
use crate::plan::{Form, Plan};
use crate::run::limits::Accounts;
use crate::run::{self, Handle};

/// How often a run is held against its lease, and against what other machines have said of its task.
const WATCH: Duration = Duration::from_millis(250);

pub(super) struct Worker<'a> {
    shift: &'a Shift,
    trace_id: &'a str,
    /// It is let go at the desk, so that no work can come between the last look and that.
    turn: Option<File>,
    slot: Option<Slot<'a>>,
    /// These two are there in a colony on many machines.
    stay: Option<Stay<'a>>,
    renewal: Option<Renewal>,
}

impl<'a> Worker<'a> {
    pub fn new(shift: &'a Shift, trace_id: &'a str, turn: File, slot: Slot<'a>) -> Self {
        let machines = shift.backend.machines();
        Self {
            shift,
            trace_id,
            turn: Some(turn),
            slot: Some(slot),
            stay: machines.map(|machines| Stay {
                colony: &shift.colony,
                machines,
                trace_id,
            }),
            renewal: machines.and_then(|machines| machines.keep_renewing(trace_id)),
        }
    }

    /// Goes on until nothing more can start.
    pub fn work(mut self) -> Result<(), Hold> {
        let Err(hold) = self.work_through() else {
            self.shift.board.release(self.trace_id);
            return Ok(());
        };
        let Some(stay) = &self.stay else {
            return Err(hold);
        };
        let is_lost = stay.is_lost();
        if let Ok(_desk) = Desk::open(stay.colony, self.trace_id)
            && !stay.colony.store.is_taken(self.trace_id, WORK_LOCK)
        {
            // If this fails, the lease lapses.
            let _ = stay.machines.release(self.trace_id);
            self.turn = None;
        }
        if !is_lost {
            return Err(hold);
        }
        self.shift.board.tell(&format!(
            "{}: another machine has taken the trace over, so what was done here does not count",
            self.trace_id
        ));
        Err(Hold::ELSEWHERE)
    }

    fn work_through(&mut self) -> Result<(), Hold> {
        let mut has_arrived = false;
        while self.turn.is_some() {
            let _held = self.hold_the_trace()?;
            if let Some(stay) = self.stay.as_ref().filter(|_| !has_arrived) {
                stay.arrive()?;
                has_arrived = true;
            }
            match self.next()? {
                Some(Next::Run(waiting, job)) => self.dispatch(&waiting, &job)?,
                Some(Next::Gate(waiting)) => self.close_or_open_the_gate(&waiting)?,
                None => {}
            }
        }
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

    /// With nothing more to do, the worker's turn is over.
    fn next(&mut self) -> Result<Option<Next>, Problem> {
        let backend = &self.shift.backend;
        let mut desk = Desk::open(&self.shift.colony, self.trace_id)?;
        let mut account = backend.account(self.trace_id)?;
        let waiting_before = account.waiting.len();
        let next = agenda::next(self.shift, &mut desk, &mut account)?;
        if account.waiting.len() < waiting_before {
            backend.save_account(self.trace_id, &account)?;
        }
        if next.is_none() {
            if let Some(stay) = &self.stay {
                stay.machines.release(self.trace_id)?;
            }
            self.turn = None;
        }
        Ok(next)
    }

    fn close_or_open_the_gate(&self, waiting: &Waiting) -> Result<(), Problem> {
        let colony = &self.shift.colony;
        let policy = self
            .shift
            .backend
            .account(self.trace_id)?
            .closing_policy(colony);
        let mut desk = Desk::open(colony, self.trace_id)?;
        let has_a_round =
            gate::has_done_its_work(&desk.ledger) && closing::start_if_due(&mut desk, &policy)?;
        drop(desk);
        if !has_a_round {
            gate::open(colony, self.trace_id, &waiting.event_id)?;
        }
        self.at_the_desk(|_, account| {
            account.waiting.retain(|other| other != waiting);
            Ok(())
        })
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
        if let Some(stay) = &self.stay {
            stay.hand_over()?;
        }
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
        if let Some(stay) = &self.stay {
            stay.before_a_run()?;
        }

        let (outcome, has_lapsed) = match self.run(plan, job) {
            Ok(ended) => ended,
            Err(refusal) => return Ok(Ending::Refused(refusal)),
        };
        if outcome.status == Status::Cancelled && shift.is_ending() {
            return Ok(Ending::Held(Hold::ENDING));
        }
        if outcome.status == Status::Cancelled && has_lapsed {
            return Ok(Ending::Held(
                Problem::new("its lease could not be renewed, so its run was stopped").into(),
            ));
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
            && let Some(hold) = conclusion::day_hold(&self.shift.colony)
        {
            return Some(hold);
        }
        let known = accounts.cool_down()?;
        Some(conclusion::limit_hold(known.cause, known.until, patience))
    }

    /// Also says whether the run was stopped because its lease had lapsed.
    fn run(&self, plan: Plan, job: &Job) -> Result<(Outcome, bool), Error> {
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
            self.stop_if_withdrawn(&handle, job);

            let (outcome, has_lapsed) = match &self.renewal {
                Some(renewal) => self.watch(&handle, job, renewal),
                None => (handle.wait(), false),
            };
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
            Ok((outcome, has_lapsed))
        })
    }

    /// Waits for a run in a colony on many machines, where a cancel cannot reach it by its socket.
    fn watch(&self, handle: &Handle, job: &Job, renewal: &Renewal) -> (Outcome, bool) {
        let (ended, end) = mpsc::channel();
        let mut has_lapsed = false;
        thread::scope(|scope| {
            // Without the thread, the end is only seen a little later.
            let _ =
                thread::Builder::new().spawn_scoped(scope, || ended.send(handle.wait()).is_ok());
            while end.recv_timeout(WATCH).is_err() && handle.try_wait().is_none() {
                if renewal.has_lapsed() {
                    has_lapsed = true;
                    handle.cancel().request_once();
                }
                self.stop_if_withdrawn(handle, job);
            }
        });
        (handle.wait(), has_lapsed)
    }

    fn stop_if_withdrawn(&self, handle: &Handle, job: &Job) {
        if is_withdrawn(&self.shift.colony.store.trace(self.trace_id).ledger(), job) {
            handle.cancel().request_once();
        }
    }
}

fn is_withdrawn(ledger: &Ledger, job: &Job) -> bool {
    let entry = job
        .task_id
        .as_deref()
        .and_then(|task_id| ledger.get(task_id));
    ledger.is_killed || entry.is_some_and(|entry| entry.status == TaskStatus::Cancelled)
}
