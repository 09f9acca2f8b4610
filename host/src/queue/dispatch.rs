//! Handling one event, from its arrival to the end of its runs.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OwnedSemaphorePermit;

use super::nats::consumer::{NAME, PAUSE, Reactor};
use super::nats::ledger::Account;
use super::route::{Held, Job, Router};
use crate::base::problem::{Findings, Problem};
use crate::base::text;
use crate::model::event::{Event, KILL};
use crate::model::event_input as input;
use crate::queue::invites;
use crate::run::control;
use crate::{Colony, Outcome, Status};

/// How often a waiting dispatch looks whether its trace is free, and a live one whether it is killed.
const LOOK: Duration = Duration::from_millis(200);

/// A run that takes its reactor down must not do so for ever.
const MOST_STARTS: u64 = 5;

impl Reactor {
    /// `stored` is the event's place in the stream, and when it got there, in Unix nanoseconds.
    pub(super) async fn handle(
        self: &Arc<Self>,
        body: &[u8],
        stored: Option<(u64, i128)>,
        slot: OwnedSemaphorePermit,
    ) -> Result<(), Problem> {
        let Some(event) = self.receive(body, stored).await? else {
            return Ok(());
        };
        let cause = event.clone();
        let jobs = self
            .blocking(move |colony| consider(colony, &cause))
            .await?;
        if jobs.is_empty() {
            let _ = self.bus.drain().await;
            return Ok(());
        }
        // Waiting for the trace takes no slot, so that a busy trace does not hold up the others.
        let trace_id = event.trace_id.clone();
        let mut turn = std::pin::pin!(self.turn(trace_id));
        let (_turn, _slot) = match tokio::time::timeout(LOOK, &mut turn).await {
            Ok(turn) => (turn?, slot),
            Err(_) => {
                drop(slot);
                let turn = self.unless_ending(turn).await??;
                (
                    turn,
                    self.unless_ending(self.slots.clone().acquire_owned())
                        .await?
                        .map_err(|error| Problem::new(error.to_string()))?,
                )
            }
        };
        for job in jobs {
            self.dispatch(&event, job).await?;
        }
        Ok(())
    }

    /// Reads an event and puts it on disk, since it may come from a program that only knows the bus.
    /// A kill takes effect here. `None` is a message that is no event.
    pub(super) async fn receive(
        self: &Arc<Self>,
        body: &[u8],
        stored: Option<(u64, i128)>,
    ) -> Result<Option<Event>, Problem> {
        let checked = input::parse(&String::from_utf8_lossy(body), None, None);
        let Ok(mut event) = checked.inspect_err(|invalid| {
            tracing::warn!(
                "a message on the bus is skipped: {}",
                text::one_line(&text::json(&invalid.details), 300)
            )
        }) else {
            return Ok(None);
        };
        let own = serde_json::from_slice::<Event>(body).ok();
        event.id = own
            .as_ref()
            .map(|own| own.id.clone())
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| match stored.filter(|_| event.payload.kind != KILL) {
                Some((sequence, time)) => format!("{sequence}-{time}"),
                // A kill arrives twice, and only once with its place in the stream.
                None => crate::adapter::sha256(body)[..24].into(),
            });
        let stored_at = stored.and_then(|(_, time)| Timestamp::from_nanosecond(time).ok());
        event.created_at = own
            .map(|own| own.created_at)
            .filter(|at| *at > Timestamp::UNIX_EPOCH)
            .or(stored_at)
            .unwrap_or(event.created_at);
        self.blocking(move |colony| {
            colony
                .store
                .log(&event.trace_id, &event.agent_id, false)?
                .publish_once(event.clone())?;
            control::obey_kill(&colony.store, &event);
            Ok(Some(event))
        })
        .await
    }

    /// Waits until no other run works in the trace, whether a reactor or a person started it.
    async fn turn(self: &Arc<Self>, trace_id: String) -> Result<std::fs::File, Problem> {
        let own = trace_id.clone();
        let turn = self
            .blocking(move |colony| colony.store.take_turn(&own, NAME))
            .await?;
        let store = &self.colony.store;
        let is_run = |agent_id: &str| {
            store
                .run(&trace_id, agent_id)
                .meta()
                .is_none_or(|meta| !meta.interactive)
        };
        while store
            .all_live()
            .iter()
            .any(|entry| entry.trace_id == trace_id && is_run(&entry.agent_id))
        {
            tokio::time::sleep(LOOK).await;
        }
        Ok(turn)
    }

    async fn dispatch(self: &Arc<Self>, event: &Event, job: Job) -> Result<(), Problem> {
        let (trace_id, key) = (&event.trace_id, format!("{}/{}", event.id, job.bee));
        let mut account = self.persist(|| self.ledger.read(trace_id)).await?;
        // A task that is announced twice before its run ends, or both announced and released, runs once.
        let covered = job
            .task_id
            .as_ref()
            .and_then(|task_id| account.tasks.get(task_id))
            .is_some_and(|ended| *ended > event.created_at || event.agent_id == NAME);
        if account.done.contains(&key) || covered {
            return Ok(());
        }
        let own = trace_id.clone();
        let (killed, budget) = self
            .blocking(move |colony| {
                Ok(with_router(colony, &own, |router| {
                    (router.trace.is_killed(), router.budget())
                }))
            })
            .await?;
        let label = text::one_line(
            &format!("{trace_id}: {} for {}", job.bee, event.payload.kind),
            300,
        );
        let refusal = match account.started.get(&key) {
            _ if killed => Some("the trace was killed".into()),
            Some(MOST_STARTS..) => Some(format!(
                "it was started {MOST_STARTS} times, and each time its reactor ended first"
            )),
            None if account.spent() >= budget => Some(format!(
                "the trace has spent its budget of {budget}; to go on, send `energy.add` and then the event again"
            )),
            _ => None,
        };
        if let Some(why) = refusal {
            tracing::warn!("{label} does not run: {why}");
            return Ok(());
        }
        *account.started.entry(key.clone()).or_default() += 1;
        self.persist(|| self.ledger.write(trace_id, &account))
            .await?;
        match self.launch(&label, job.clone()).await? {
            Some(outcome) if outcome.status == Status::Cancelled && *self.ending.borrow() => {
                return Err(Problem::new("the reactor is ending"));
            }
            Some(outcome) => self.conclude(&label, &job, outcome).await?,
            None => {}
        }
        account.done.insert(key);
        account
            .tasks
            .extend(job.task_id.map(|task_id| (task_id, Timestamp::now())));
        self.settle(trace_id, &account).await
    }

    /// `None` if the launch was refused, which trying again would not change.
    async fn launch(self: &Arc<Self>, label: &str, job: Job) -> Result<Option<Outcome>, Problem> {
        let trace_id = job.request.trace.clone().unwrap_or_default();
        let session = match self
            .blocking(move |colony| Ok(colony.plan(job.request).and_then(crate::LaunchPlan::start)))
            .await?
        {
            Ok(session) => Arc::new(session),
            Err(error) => {
                tracing::error!(
                    "{label} is refused: {}",
                    text::one_line(&error.to_string(), 1000)
                );
                return Ok(None);
            }
        };
        tracing::info!("{label} runs as {}", session.agent_id());
        let waited = session.clone();
        let mut outcome = std::pin::pin!(self.blocking(move |colony| {
            // A kill that came while the run was starting found nothing to stop.
            if colony.store.trace(&trace_id).is_killed() {
                waited.cancel();
            }
            Ok(waited.wait())
        }));
        match self.unless_ending(&mut outcome).await {
            Ok(outcome) => outcome.map(Some),
            Err(_) => {
                session.cancel();
                outcome.await.map(Some)
            }
        }
    }

    async fn conclude(
        self: &Arc<Self>,
        label: &str,
        job: &Job,
        outcome: Outcome,
    ) -> Result<(), Problem> {
        let error = outcome
            .error
            .as_ref()
            .map(|error| format!(": {}", text::one_line(error, 300)))
            .unwrap_or_default();
        tracing::info!("{label} ended as {}{error}", text::name_of(&outcome.status));
        let Some(task_id) = job
            .task_id
            .clone()
            .filter(|_| outcome.status == Status::Completed)
        else {
            return Ok(());
        };
        self.blocking(move |colony| {
            let completion = with_router(colony, &outcome.trace_id, |router| {
                router.completion(&outcome.trace_id, &task_id, &outcome.agent_id)
            });
            send(colony, completion)
        })
        .await
    }

    /// A run that has ended is written down even by a reactor that is ending, or else it would run again.
    async fn settle(&self, trace_id: &str, account: &Account) -> Result<(), Problem> {
        if self.ledger.write(trace_id, account).await.is_err() {
            self.persist(|| self.ledger.write(trace_id, account))
                .await?;
        }
        let _ = self.bus.drain().await;
        Ok(())
    }

    /// Tries until the server is back.
    async fn persist<T, F: Future<Output = Result<T, String>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Problem> {
        self.unless_ending(async {
            loop {
                match attempt().await {
                    Ok(value) => return value,
                    Err(reason) => tracing::warn!("waiting for the bus: {reason}"),
                }
                tokio::time::sleep(PAUSE).await;
            }
        })
        .await
    }

    async fn unless_ending<T>(&self, work: impl Future<Output = T>) -> Result<T, Problem> {
        tokio::select! {
            biased;
            () = self.ended() => Err(Problem::new("the reactor is ending")),
            value = work => Ok(value),
        }
    }
}

/// Does all that an event calls for short of running bees, and gives those runs.
fn consider(colony: &Colony, event: &Event) -> Result<Vec<Job>, Problem> {
    invites::auto::on_event(colony, event)?;
    let sender = colony
        .store
        .run(&event.trace_id, &event.agent_id)
        .meta()
        .map(|meta| meta.bee);
    let (released, jobs) = with_router(colony, &event.trace_id, |router| {
        (
            router.released(event),
            router.jobs(event, sender.as_deref()),
        )
    });
    send(colony, released)?;
    match &jobs {
        Err(Held::Waits(why)) => tracing::info!("{}: {}", event.trace_id, text::one_line(why, 300)),
        Err(Held::Never(why)) => {
            tracing::warn!(
                "{}: a task does not run: {}",
                event.trace_id,
                text::one_line(why, 300)
            )
        }
        Ok(_) => {}
    }
    Ok(jobs.unwrap_or_default())
}

fn with_router<T>(colony: &Colony, trace_id: &str, ask: impl FnOnce(&Router<'_>) -> T) -> T {
    let bees: Vec<_> = colony
        .bees()
        .iter()
        .filter_map(|role| colony.config.bee(role, &mut Findings::default()))
        .collect();
    ask(&Router {
        bees: &bees,
        defaults: &colony.config.manifest.defaults,
        trace: &colony.store.trace(trace_id),
    })
}

fn send(colony: &Colony, events: impl IntoIterator<Item = Event>) -> Result<(), Problem> {
    events.into_iter().try_for_each(|event| {
        colony
            .store
            .log(&event.trace_id, NAME, true)?
            .publish_once(event)
            .map(drop)
    })
}
