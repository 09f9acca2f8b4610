//! The durable consumer that a colony's reactors share.

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_nats::Subscriber;
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::context::ConsumerInfoErrorKind;
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::bus::{Bus, batches, lease_of};
use super::ledger::Ledger;
use super::mirror;
use crate::base::bounds::Bounds;
use crate::model::event::{Event, KILL, PARCEL, PURGED};
use crate::queue::arrival::{self, Position};
use crate::queue::{Delivery, Receipt};
use crate::run::control;
use crate::store::Store;
use crate::store::bell::Bell;

const NAME: &str = "reactor";
const PAUSE: Duration = Duration::from_secs(1);
/// A request with no time at all would never expire.
const SHORTEST_FETCH: Duration = Duration::from_millis(20);

pub struct Consumer {
    consumer: PullConsumer,
    ack_wait: Duration,
    _bell: Arc<Bell>,
}

impl Consumer {
    /// What it starts in the background ends with the runtime.
    pub async fn start(bus: &Bus, bell: Arc<Bell>, ack_wait: Duration) -> Result<Self, String> {
        let consumer = provision(bus, ack_wait).await?;
        // The consumer gives each event to one reactor, and only when that has a free slot. A kill cannot wait for either.
        let kills = bus
            .context
            .client()
            .subscribe(bus.names.of_kind(KILL))
            .await;
        tokio::spawn(obey_kills(
            bus.colony.store.clone(),
            kills.map_err(|error| error.to_string())?,
        ));
        tokio::spawn(forward(bus.clone(), Arc::downgrade(&bell)));
        tokio::spawn(maintain(bus.clone(), consumer.clone(), ack_wait));

        if bus.colony.store.is_shared {
            tokio::spawn(keep_up(bus.clone()));
        }
        Ok(Self {
            consumer,
            ack_wait,
            _bell: bell,
        })
    }

    pub async fn take(&self, bus: &Bus, patience: Duration) -> Result<Option<Delivery>, String> {
        while let Some(message) = self.fetch(patience).await? {
            let message = Arc::new(message);
            let keep_alive = tokio::spawn(keep_alive(message.clone(), self.ack_wait));
            let claim = Claim {
                message,
                keep_alive,
                runtime: Handle::current(),
            };
            if let Some(event) = event_for_a_reactor(bus, &claim.message).await? {
                return Ok(Some(Delivery {
                    event,
                    receipt: Box::new(claim),
                }));
            }
            let _ = claim.message.ack().await;
        }
        Ok(None)
    }

    async fn fetch(&self, patience: Duration) -> Result<Option<Message>, String> {
        let fetch = async {
            let request = self
                .consumer
                .batch()
                .max_messages(1)
                .expires(patience.max(SHORTEST_FETCH));
            let mut messages = request.messages().await?;
            messages.next().await.transpose()
        };
        let fetched = tokio::time::timeout(patience + 4 * PAUSE, fetch)
            .await
            .map_err(|_| "it gives no answer")?;
        fetched.map_err(|error| error.to_string())
    }

    pub async fn backlog(&self) -> Result<usize, String> {
        let info = self
            .consumer
            .get_info()
            .await
            .map_err(|error| error.to_string())?;
        Ok(info.num_pending as usize + info.num_ack_pending)
    }
}

/// `None` for a message that is no event, is only for the mirror, or is void.
async fn event_for_a_reactor(bus: &Bus, message: &Message) -> Result<Option<Event>, String> {
    let info = message.info().map_err(|error| error.to_string())?;
    let position = Position {
        sequence: info.stream_sequence,
        stored_at: info.published.unix_timestamp_nanos(),
    };
    let event = arrival::event_of(&message.payload, Some(position))
        .filter(|event| ![PARCEL, PURGED].contains(&event.payload.kind.as_str()));
    let store = &bus.colony.store;
    if event.is_none() || !store.is_shared {
        return Ok(event);
    }
    bus.catch_up().await.map_err(|problem| problem.message)?;
    let lease_id = lease_of(message.headers.as_ref());
    Ok(event.filter(|_| !mirror::is_void(store, lease_id.as_deref(), position.sequence)))
}

/// So that a run here sees what is spent elsewhere, and that its task has been cancelled.
async fn keep_up(bus: Bus) {
    loop {
        tokio::time::sleep(PAUSE).await;
        let _ = bus.catch_up().await;
    }
}

struct Claim {
    message: Arc<Message>,
    keep_alive: JoinHandle<()>,
    runtime: Handle,
}

impl Claim {
    /// If the answer is lost, the event comes again, which is harmless.
    fn answer(&self, kind: AckKind) {
        self.keep_alive.abort();
        let send = async {
            let _ = self.message.ack_with(kind).await;
            let _ = self.message.context.client().flush().await;
        };
        let _ = self
            .runtime
            .block_on(async { tokio::time::timeout(PAUSE, send).await });
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.keep_alive.abort();
    }
}

impl Receipt for Claim {
    fn done(self: Box<Self>) {
        self.answer(AckKind::Ack);
    }

    fn put_back(self: Box<Self>, pause: Duration) {
        self.answer(AckKind::Nak(Some(pause).filter(|pause| !pause.is_zero())));
    }
}

async fn keep_alive(message: Arc<Message>, ack_wait: Duration) {
    loop {
        tokio::time::sleep(ack_wait / 3).await;
        let _ = message.ack_with(AckKind::Progress).await;
    }
}

/// Every event after the last one up to which all have been answered.
pub async fn unanswered(bus: &Bus) -> Result<Vec<Event>, String> {
    let stream = bus.stream().await?;
    let answered = stream
        .consumer_info(NAME)
        .await
        .map_or(0, |info| info.ack_floor.stream_sequence);
    let mut events = Vec::new();
    for batch in batches(&stream, answered) {
        events.extend(
            Bus::read(&stream, batch)
                .await?
                .into_iter()
                .map(|stored| stored.event),
        );
    }
    Ok(events)
}

/// Makes the consumer and the ledger, unless they are there.
async fn provision(bus: &Bus, ack_wait: Duration) -> Result<PullConsumer, String> {
    // Each trace that is held back keeps an event unanswered, and there may be any number of those.
    let config = pull::Config {
        durable_name: Some(NAME.into()),
        ack_policy: AckPolicy::Explicit,
        ack_wait,
        max_ack_pending: -1,
        ..pull::Config::default()
    };
    let stream = bus.stream().await?;
    Ledger::provide(bus).await?;
    stream
        .create_consumer(config)
        .await
        .map_err(|error| error.to_string())
}

async fn obey_kills(store: Store, mut kills: Subscriber) {
    while let Some(message) = kills.next().await {
        let Some(event) = arrival::event_of(&message.payload, None) else {
            continue;
        };
        let store = store.clone();
        tokio::task::spawn_blocking(move || {
            // A long teardown must not hold a kill up.
            let _ = store.record_arrival(&event, &Bounds::within(PAUSE));
            control::obey_kill(&store, &event);
        });
    }
}

/// Sends on what runs and commands leave in the outbox.
async fn forward(bus: Bus, bell: Weak<Bell>) {
    let mut was_failing = false;
    while let Some(bell) = bell.upgrade() {
        let sent = bus.drain().await;
        if let Err(problem) = &sent
            && !was_failing
        {
            tracing::warn!("{problem}; events wait on disk until it does");
        }
        was_failing = sent.is_err();
        let _ = tokio::task::spawn_blocking(move || bell.wait(PAUSE)).await;
    }
}

/// A server that comes back without its store would otherwise leave this reactor deaf.
async fn maintain(bus: Bus, consumer: PullConsumer, ack_wait: Duration) {
    loop {
        tokio::time::sleep(3 * PAUSE).await;
        let Err(error) = consumer.get_info().await else {
            continue;
        };
        let is_lost = matches!(
            error.kind(),
            ConsumerInfoErrorKind::NotFound | ConsumerInfoErrorKind::StreamNotFound
        );
        if is_lost && provision(&bus, ack_wait).await.is_ok() {
            tracing::warn!(
                "the server had lost the reactor's consumer, and perhaps events; it is made again"
            );
        }
    }
}
