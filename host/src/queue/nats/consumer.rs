//! The reactor: it takes a colony's events from JetStream and runs the bees that they call for.
//!
//! JetStream keeps the events, shares them out and redelivers those of a reactor that died. A lock in
//! the shared checkout keeps a trace's runs apart, because it is released exactly when its holder dies.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::context::ConsumerInfoErrorKind;
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinSet;

use super::ledger::Ledger;
use crate::Colony;
use crate::base::problem::Problem;
use crate::queue::nats::bus::{Bus, without_login};

/// The durable consumer that all of a colony's reactors share, and the sender of their own events.
pub const NAME: &str = "reactor";
pub const PAUSE: Duration = Duration::from_secs(1);
/// Events that wait for their trace hold no slot, so their number has a bound of its own.
const MOST_WAITING: usize = 256;

pub struct Options {
    pub concurrency: usize,
    /// How long a reactor may be silent before its events go to another.
    pub ack_wait: Duration,
}

pub struct Reactor {
    pub colony: Colony,
    pub bus: Bus,
    pub ledger: Ledger,
    pub slots: Arc<Semaphore>,
    /// Turns true when this reactor is told to end.
    pub ending: watch::Receiver<bool>,
    ack_wait: Duration,
}

/// Runs until `ending` turns true. Runs that are live then are cancelled, and their events handed back.
pub async fn run(
    colony: Colony,
    address: &str,
    options: &Options,
    ending: watch::Receiver<bool>,
) -> Result<(), Problem> {
    let bus = Bus::connect(&colony, address).await?;
    let unusable = |error: &dyn std::fmt::Display| {
        Problem::new(format!(
            "cannot use JetStream at {}: {error}",
            without_login(address)
        ))
    };
    let (consumer, ledger) = provision(&bus, options.ack_wait)
        .await
        .map_err(|error| unusable(&error))?;
    // The consumer gives each event to one reactor, and only when that has a free slot. A kill cannot wait for either.
    let mut kills = bus
        .context
        .client()
        .subscribe(bus.names.of_kind(crate::model::event::KILL))
        .await
        .map_err(|error| unusable(&error))?;
    let slots = Arc::new(Semaphore::new(options.concurrency));
    let reactor = Arc::new(Reactor {
        colony,
        bus,
        ledger,
        slots,
        ending,
        ack_wait: options.ack_wait,
    });
    tracing::info!(
        "the reactor is listening at {}, with {} slots",
        without_login(address),
        options.concurrency
    );

    let mut handlers = JoinSet::new();
    let listen_for_kills = async {
        while let Some(message) = kills.next().await {
            let _ = reactor.receive(&message.payload, None).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        () = reactor.pull(&consumer, &mut handlers) => {}
        () = listen_for_kills => {}
        () = reactor.forward() => {}
        () = reactor.maintain(&consumer) => {}
        () = reactor.ended() => {}
    }
    handlers.join_all().await;
    let _ = tokio::time::timeout(PAUSE, reactor.bus.context.client().flush()).await;
    Ok(())
}

/// Makes the consumer and the ledger, unless they are there.
async fn provision(bus: &Bus, ack_wait: Duration) -> Result<(PullConsumer, Ledger), String> {
    let config = pull::Config {
        durable_name: Some(NAME.into()),
        ack_policy: AckPolicy::Explicit,
        ack_wait,
        ..pull::Config::default()
    };
    let (stream, ledger) = (bus.stream().await?, Ledger::open(bus).await?);
    Ok((
        stream
            .create_consumer(config)
            .await
            .map_err(|error| error.to_string())?,
        ledger,
    ))
}

impl Reactor {
    /// A server that comes back without its store would otherwise leave this reactor deaf.
    async fn maintain(&self, consumer: &PullConsumer) {
        loop {
            tokio::time::sleep(3 * PAUSE).await;
            let lost = consumer.get_info().await.is_err_and(|error| {
                matches!(
                    error.kind(),
                    ConsumerInfoErrorKind::NotFound | ConsumerInfoErrorKind::StreamNotFound
                )
            });
            if lost && provision(&self.bus, self.ack_wait).await.is_ok() {
                tracing::warn!(
                    "the server had lost the reactor's consumer, and perhaps events; it is made again"
                );
            }
        }
    }

    /// Takes one event at a time, and only with a free slot, so that an idle reactor gets the next.
    async fn pull(self: &Arc<Self>, consumer: &PullConsumer, handlers: &mut JoinSet<()>) {
        while let Ok(slot) = self.slots.clone().acquire_owned().await {
            while handlers.try_join_next().is_some() {}
            if handlers.len() >= MOST_WAITING {
                drop(slot);
                handlers.join_next().await;
                continue;
            }
            let next = async {
                consumer
                    .batch()
                    .max_messages(1)
                    .expires(PAUSE)
                    .messages()
                    .await
                    .ok()?
                    .next()
                    .await
                    .transpose()
                    .ok()
            };
            match tokio::time::timeout(5 * PAUSE, next).await {
                Ok(Some(Some(message))) => drop(handlers.spawn(self.clone().hold(message, slot))),
                Ok(Some(None)) => {}
                _ => {
                    tracing::debug!("the bus gave no answer");
                    tokio::time::sleep(PAUSE).await;
                }
            }
        }
    }

    /// Keeps a message alive for as long as its handling takes, and then settles it.
    async fn hold(self: Arc<Self>, message: Message, slot: OwnedSemaphorePermit) {
        let keep_alive = async {
            loop {
                tokio::time::sleep(self.ack_wait / 3).await;
                let _ = message.ack_with(AckKind::Progress).await;
            }
        };
        let sequence = message
            .info()
            .ok()
            .map(|info| (info.stream_sequence, info.published.unix_timestamp_nanos()));
        let handled = tokio::select! {
            handled = self.handle(&message.payload, sequence, slot) => handled,
            never = keep_alive => never,
        };
        let _ = match handled {
            Ok(()) => message.ack().await,
            Err(_) if *self.ending.borrow() => message.ack_with(AckKind::Nak(None)).await,
            Err(problem) => {
                tracing::warn!("an event is put back, to be tried again: {problem}");
                message.ack_with(AckKind::Nak(Some(10 * PAUSE))).await
            }
        };
    }

    /// Sends on what was recorded while the bus could not be reached, or by an embedding program.
    async fn forward(&self) {
        let mut failing = false;
        loop {
            let sent = self.bus.drain().await;
            if let Some(problem) = sent.as_ref().err().filter(|_| !failing) {
                tracing::warn!("{problem}; events wait on disk until it does");
            }
            failing = sent.is_err();
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub async fn ended(&self) {
        let _ = self.ending.clone().wait_for(|ending| *ending).await;
    }

    /// Does work that blocks on a thread of its own.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Colony) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let reactor = self.clone();
        tokio::task::spawn_blocking(move || work(&reactor.colony))
            .await
            .map_err(|error| Problem::new(error.to_string()))?
    }
}
