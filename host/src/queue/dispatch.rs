//! Handling one event, from its arrival to the end of its runs.

use std::fs::File;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::account::Account;
use super::route::{Held, Job, Router};
use super::{Backend, REACTOR, invites};
use crate::base::bounds::Cancel;
use crate::base::problem::{Error, Problem};
use crate::base::text;
use crate::model::event::Event;
use crate::model::outcome::{Outcome, Status};
use crate::plan::Colony;
use crate::run::{self, control};

/// How often a waiting dispatch looks whether its trace is free.
const LOOK: Duration = Duration::from_millis(200);
/// Between tries to reach the back end.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A run that takes its reactor down, or is always refused, must not be started for ever.
const MOST_STARTS: u64 = 5;

pub(super) struct Dispatcher<B> {
    pub colony: Colony,
    pub backend: B,
    pub slots: Arc<Semaphore>,
    /// Turns true when this reactor is told to end.
    pub ending: watch::Receiver<bool>,
}

impl<B: Backend> Dispatcher<B> {
    /// Puts an event on disk, unless it is there. A kill takes effect here.
    pub async fn receive(self: &Arc<Self>, event: Event) -> Result<(), Problem> {
        self.blocking(move |colony| {
            let log = colony.store.log(&event.trace_id, &event.agent_id, false)?;
            log.publish_once(event.clone())?;
            control::obey_kill(&colony.store, &event);
            Ok(())
        })
        .await?
    }

    /// An error says that the event must be delivered again.
    pub async fn handle(
        self: &Arc<Self>,
        event: Event,
        slot: OwnedSemaphorePermit,
    ) -> Result<(), Problem> {
        self.receive(event.clone()).await?;
        let cause = event.clone();
        let jobs = self
            .blocking(move |colony| consider(colony, &cause))
            .await??;
        if jobs.is_empty() {
            let _ = self.backend.drain_outbox().await;
            return Ok(());
        }

        let _turn_and_slot = self.wait_for_trace(&event.trace_id, slot).await?;
        for job in jobs {
            self.dispatch(&event, job).await?;
        }
        Ok(())
    }

    /// A long wait gives its slot up, so that a busy trace does not hold up the others.
    async fn wait_for_trace(
        self: &Arc<Self>,
        trace_id: &str,
        slot: OwnedSemaphorePermit,
    ) -> Result<(File, OwnedSemaphorePermit), Problem> {
        let mut turn = pin!(self.take_turn(trace_id));
        if let Ok(turn) = tokio::time::timeout(LOOK, &mut turn).await {
            return Ok((turn?, slot));
        }
        drop(slot);
        let turn = self.unless_ending(turn).await??;
        let slot = self
            .unless_ending(self.slots.clone().acquire_owned())
            .await?;
        Ok((turn, slot.map_err(|_| reactor_is_ending())?))
    }

    /// Waits until no other run works in the trace, whether a reactor or a person started it.
    async fn take_turn(self: &Arc<Self>, trace_id: &str) -> Result<File, Problem> {
        let own_id = trace_id.to_owned();
        let turn = self
            .blocking(move |colony| colony.store.take_turn(&own_id, REACTOR))
            .await??;
        while self.has_live_run(trace_id) {
            tokio::time::sleep(LOOK).await;
        }
        Ok(turn)
    }

    /// A chat does not count.
    fn has_live_run(&self, trace_id: &str) -> bool {
        let store = &self.colony.store;
        let is_chat = |agent_id: &str| {
            let meta = store.run(trace_id, agent_id).meta();
            meta.is_some_and(|meta| meta.interactive)
        };
        let live = store.all_live();
        live.iter()
            .any(|entry| entry.trace_id == trace_id && !is_chat(&entry.agent_id))
    }

    async fn dispatch(self: &Arc<Self>, event: &Event, job: Job) -> Result<(), Problem> {
        let trace_id = &event.trace_id;
        let key = format!("{}/{}", event.id, job.bee);
        let mut account = self.persist(|| self.backend.read_account(trace_id)).await?;
        if account.done.contains(&key) || has_run_since(&account, &job, event) {
            return Ok(());
        }
        let label = text::one_line(
            &format!("{trace_id}: {} for {}", job.bee, event.payload.kind),
            300,
        );
        if let Some(why) = self.reason_not_to_run(trace_id, &account, &key).await? {
            tracing::warn!("{label} does not run: {why}");
            return Ok(());
        }

        *account.started.entry(key.clone()).or_default() += 1;
        self.persist(|| self.backend.write_account(trace_id, &account))
            .await?;
        match self.launch(&label, job.clone()).await? {
            Ok(outcome) if outcome.status == Status::Cancelled && self.is_ending() => {
                return Err(reactor_is_ending());
            }
            Ok(outcome) => self.conclude(&label, &job, outcome).await?,
            Err(refusal) => {
                let refused = format!(
                    "{label} is refused: {}",
                    text::one_line(&refusal.to_string(), 1000)
                );
                if refusal.may_pass() {
                    return Err(Problem::of(refusal.kind(), refused));
                }
                tracing::error!("{refused}");
            }
        }

        account.done.insert(key);
        if let Some(task_id) = job.task_id {
            account.tasks.insert(task_id, Timestamp::now());
        }
        self.settle(trace_id, &account).await
    }

    async fn reason_not_to_run(
        self: &Arc<Self>,
        trace_id: &str,
        account: &Account,
        key: &str,
    ) -> Result<Option<String>, Problem> {
        let trace_id = trace_id.to_owned();
        let router = self
            .blocking(move |colony| Router::read(colony, &trace_id))
            .await?;
        if router.trace.is_killed() {
            return Ok(Some("the trace was killed".into()));
        }
        let budget = router.budget();
        let reason = match account.started.get(key) {
            Some(MOST_STARTS..) => format!(
                "it was started {MOST_STARTS} times, and each time it was refused or its reactor \
                ended first"
            ),
            None if account.spent() >= budget => format!(
                "the trace has spent its budget of {budget}; to go on, send `energy.add` and then \
                the event again"
            ),
            _ => return Ok(None),
        };
        Ok(Some(reason))
    }

    /// Runs the job to its end, and cancels it if the reactor ends first. The inner error is a refusal.
    async fn launch(
        self: &Arc<Self>,
        label: &str,
        job: Job,
    ) -> Result<Result<Outcome, Error>, Problem> {
        let cancel = Cancel::default();
        let options = run::Options {
            cancel: cancel.clone(),
            ..run::Options::default()
        };
        let label = label.to_owned();
        let mut outcome = pin!(self.blocking(move |colony| run_job(colony, &label, job, options)));
        if let Ok(ended) = self.unless_ending(&mut outcome).await {
            return ended;
        }
        cancel.request_once();
        outcome.await
    }

    async fn conclude(
        self: &Arc<Self>,
        label: &str,
        job: &Job,
        outcome: Outcome,
    ) -> Result<(), Problem> {
        let status = text::name_of(&outcome.status);
        match &outcome.error {
            Some(error) => {
                tracing::info!("{label} ended as {status}: {}", text::one_line(error, 300))
            }
            None => tracing::info!("{label} ended as {status}"),
        }

        let (Some(task_id), Status::Completed) = (job.task_id.clone(), outcome.status) else {
            return Ok(());
        };
        self.blocking(move |colony| {
            let router = Router::read(colony, &outcome.trace_id);
            match router.completion(&outcome.trace_id, &task_id, &outcome.agent_id) {
                Some(mut event) => {
                    event.confined = outcome.sandbox.is_some();
                    send(colony, event)
                }
                None => Ok(()),
            }
        })
        .await?
    }

    /// A run that has ended is written down even by a reactor that is ending, or it would run again.
    async fn settle(&self, trace_id: &str, account: &Account) -> Result<(), Problem> {
        let write = || self.backend.write_account(trace_id, account);
        if write().await.is_err() {
            self.persist(write).await?;
        }
        let _ = self.backend.drain_outbox().await;
        Ok(())
    }

    /// Tries until the back end answers again.
    async fn persist<T, F: Future<Output = Result<T, String>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Problem> {
        let keep_trying = async {
            loop {
                match attempt().await {
                    Ok(value) => return value,
                    Err(reason) => tracing::warn!("waiting for the bus: {reason}"),
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        self.unless_ending(keep_trying).await
    }

    pub fn is_ending(&self) -> bool {
        *self.ending.borrow()
    }

    pub async fn ended(&self) {
        let _ = self.ending.clone().wait_for(|ending| *ending).await;
    }

    async fn unless_ending<T>(&self, work: impl Future<Output = T>) -> Result<T, Problem> {
        tokio::select! {
            biased;
            () = self.ended() => Err(reactor_is_ending()),
            value = work => Ok(value),
        }
    }

    /// Does work that blocks on a thread of its own.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Colony) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let dispatcher = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&dispatcher.colony)).await;
        done.map_err(|error| Problem::new(error.to_string()))
    }
}

fn reactor_is_ending() -> Problem {
    Problem::new("the reactor is ending")
}

/// A task that is announced twice before its run ends, or both announced and released, runs once.
fn has_run_since(account: &Account, job: &Job, event: &Event) -> bool {
    let Some(task_id) = &job.task_id else {
        return false;
    };
    let Some(ended) = account.tasks.get(task_id) else {
        return false;
    };
    *ended > event.created_at || event.agent_id == REACTOR
}

fn run_job(
    colony: &Colony,
    label: &str,
    job: Job,
    options: run::Options,
) -> Result<Outcome, Error> {
    let plan = colony.plan(job.request)?;
    let trace_id = plan.spec.site.trace_id.clone();
    let handle = run::start(plan, options)?;
    tracing::info!("{label} runs as {}", handle.agent_id);
    // A kill that came before the run was live found nothing to stop.
    if colony.store.trace(&trace_id).is_killed() {
        handle.cancel().request_once();
    }
    Ok(handle.wait())
}

/// Does all that an event calls for short of running bees, and gives those runs.
fn consider(colony: &Colony, event: &Event) -> Result<Vec<Job>, Problem> {
    let trace_id = &event.trace_id;
    invites::auto::on_event(colony, event)?;
    let router = Router::read(colony, trace_id);
    for released in router.released(event) {
        send(colony, released)?;
    }

    let sender = colony.store.run(trace_id, &event.agent_id).meta();
    match router.jobs(event, sender.as_ref().map(|meta| meta.bee.as_str())) {
        Ok(jobs) => return Ok(jobs),
        Err(Held::Waits(why)) => tracing::info!("{trace_id}: {}", text::one_line(&why, 300)),
        Err(Held::Never(why)) => tracing::warn!(
            "{trace_id}: a task does not run: {}",
            text::one_line(&why, 300)
        ),
    }
    Ok(Vec::new())
}

fn send(colony: &Colony, event: Event) -> Result<(), Problem> {
    let log = colony.store.log(&event.trace_id, REACTOR, true)?;
    log.publish_once(event)
}
