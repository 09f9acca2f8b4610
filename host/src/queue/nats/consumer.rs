//! Taking a colony's events from JetStream, and handing each to dispatch.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Subscriber;
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::context::ConsumerInfoErrorKind;
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinSet;

use super::bus::{Bus, without_login};
use super::ledger::Ledger;
use crate::base::problem::{Kind, Problem};
use crate::model::event::KILL;
use crate::plan::Colony;
use crate::queue::account::Account;
use crate::queue::arrival::{self, Position};
use crate::queue::dispatch::Dispatcher;
use crate::queue::{Backend, REACTOR};

const PAUSE: Duration = Duration::from_secs(1);
/// Before an event that was put back comes again.
const REDELIVERY_PAUSE: Duration = Duration::from_secs(10);
/// Events that wait for their trace hold no slot, so their number has a bound of its own.
const MOST_WAITING: usize = 256;

pub struct Options {
    pub concurrency: usize,
    /// How long a reactor may be silent before its events go to another.
    pub ack_wait: Duration,
}

struct JetStream {
    bus: Bus,
    ledger: Ledger,
}

impl Backend for JetStream {
    async fn read_account(&self, trace_id: &str) -> Result<Account, String> {
        self.ledger.read(trace_id).await
    }

    async fn write_account(&self, trace_id: &str, account: &Account) -> Result<(), String> {
        self.ledger.write(trace_id, account).await
    }

    async fn drain_outbox(&self) -> Result<(), Problem> {
        self.bus.drain().await
    }
}

#[derive(Clone)]
struct Reactor {
    dispatcher: Arc<Dispatcher<JetStream>>,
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
    let address = without_login(address);
    let unusable = |error: String| {
        Problem::of(
            Kind::Unreachable,
            format!("cannot use JetStream at {address}: {error}"),
        )
    };
    let (consumer, ledger) = provision(&bus, options.ack_wait).await.map_err(unusable)?;
    // The consumer gives each event to one reactor, and only when that has a free slot. A kill
    // cannot wait for either.
    let client = bus.context.client();
    let kills = client.subscribe(bus.names.of_kind(KILL)).await;
    let kills = kills.map_err(|error| unusable(error.to_string()))?;

    let dispatcher = Dispatcher {
        colony,
        backend: JetStream { bus, ledger },
        slots: Arc::new(Semaphore::new(options.concurrency)),
        ending,
    };
    let reactor = Reactor {
        dispatcher: Arc::new(dispatcher),
        ack_wait: options.ack_wait,
    };
    tracing::info!(
        "the reactor is listening at {address}, with {} slots",
        options.concurrency
    );

    let mut handlers = JoinSet::new();
    tokio::select! {
        () = reactor.pull(&consumer, &mut handlers) => {}
        () = reactor.listen_for_kills(kills) => {}
        () = reactor.forward() => {}
        () = reactor.maintain(&consumer) => {}
        () = reactor.dispatcher.ended() => {}
    }
    handlers.join_all().await;
    let _ = tokio::time::timeout(PAUSE, client.flush()).await;
    Ok(())
}

/// Makes the durable consumer that a colony's reactors share, and the ledger, unless they are there.
async fn provision(bus: &Bus, ack_wait: Duration) -> Result<(PullConsumer, Ledger), String> {
    let config = pull::Config {
        durable_name: Some(REACTOR.into()),
        ack_policy: AckPolicy::Explicit,
        ack_wait,
        ..pull::Config::default()
    };
    let stream = bus.stream().await?;
    let ledger = Ledger::open(bus).await?;
    let consumer = stream.create_consumer(config).await;
    Ok((consumer.map_err(|error| error.to_string())?, ledger))
}

/// Waits a moment for one message.
async fn fetch(consumer: &PullConsumer) -> Result<Option<Message>, async_nats::Error> {
    let request = consumer.batch().max_messages(1).expires(PAUSE);
    let mut messages = request.messages().await?;
    messages.next().await.transpose()
}

impl Reactor {
    fn bus(&self) -> &Bus {
        &self.dispatcher.backend.bus
    }

    /// Takes one event at a time, and only with a free slot, so that an idle reactor gets the next.
    async fn pull(&self, consumer: &PullConsumer, handlers: &mut JoinSet<()>) {
        while let Ok(slot) = self.dispatcher.slots.clone().acquire_owned().await {
            while handlers.try_join_next().is_some() {}
            if handlers.len() >= MOST_WAITING {
                drop(slot);
                handlers.join_next().await;
                continue;
            }
            match tokio::time::timeout(5 * PAUSE, fetch(consumer)).await {
                Ok(Ok(Some(message))) => {
                    handlers.spawn(self.clone().hold(message, slot));
                }
                Ok(Ok(None)) => {}
                Ok(Err(_)) | Err(_) => {
                    tracing::debug!("the bus gave no answer");
                    tokio::time::sleep(PAUSE).await;
                }
            }
        }
    }

    /// Keeps a message alive for as long as its handling takes, and then settles it.
    async fn hold(self, message: Message, slot: OwnedSemaphorePermit) {
        let keep_alive = async {
            loop {
                tokio::time::sleep(self.ack_wait / 3).await;
                let _ = message.ack_with(AckKind::Progress).await;
            }
        };
        let handled = tokio::select! {
            handled = self.handle(&message, slot) => handled,
            never = keep_alive => never,
        };
        let answer = match handled {
            Ok(()) => AckKind::Ack,
            Err(_) if self.dispatcher.is_ending() => AckKind::Nak(None),
            Err(problem) => {
                tracing::warn!("an event is put back, to be tried again: {problem}");
                AckKind::Nak(Some(REDELIVERY_PAUSE))
            }
        };
        let _ = message.ack_with(answer).await;
    }

    async fn handle(&self, message: &Message, slot: OwnedSemaphorePermit) -> Result<(), Problem> {
        let position = message.info().ok().map(|info| Position {
            sequence: info.stream_sequence,
            stored_at: info.published.unix_timestamp_nanos(),
        });
        match arrival::event_of(&message.payload, position) {
            Some(event) => self.dispatcher.handle(event, slot).await,
            None => Ok(()),
        }
    }

    async fn listen_for_kills(&self, mut kills: Subscriber) {
        while let Some(message) = kills.next().await {
            if let Some(event) = arrival::event_of(&message.payload, None) {
                let _ = self.dispatcher.receive(event).await;
            }
        }
        // The reactor goes on, since kills also come through its consumer.
        std::future::pending().await
    }

    /// Sends on what was recorded while the bus could not be reached, or by an embedding program.
    async fn forward(&self) {
        let mut was_failing = false;
        loop {
            let sent = self.bus().drain().await;
            if let Err(problem) = &sent
                && !was_failing
            {
                tracing::warn!("{problem}; events wait on disk until it does");
            }
            was_failing = sent.is_err();
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// A server that comes back without its store would otherwise leave this reactor deaf.
    async fn maintain(&self, consumer: &PullConsumer) {
        loop {
            tokio::time::sleep(3 * PAUSE).await;
            let Err(error) = consumer.get_info().await else {
                continue;
            };
            let is_lost = matches!(
                error.kind(),
                ConsumerInfoErrorKind::NotFound | ConsumerInfoErrorKind::StreamNotFound
            );
            if is_lost && provision(self.bus(), self.ack_wait).await.is_ok() {
                tracing::warn!(
                    "the server had lost the reactor's consumer, and perhaps events; it is made \
                    again"
                );
            }
        }
    }
}
