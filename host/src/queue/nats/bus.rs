//! The colony's event bus: a JetStream stream on a NATS server.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::jetstream::{self, stream};
use futures_util::StreamExt;

use super::login;
use crate::base::problem::Problem;
use crate::base::text;
use crate::config::nats::Retention;
use crate::model::event::Event;
use crate::plan::Colony;
use crate::queue::arrival::{self, Position};

use crate::yaml;

const REQUEST_LIMIT: Duration = Duration::from_secs(5);

const READS_AT_ONCE: usize = 64;
pub const LEASE_HEADER: &str = "Paseka-Lease";
/// An event that is sent again within this time, after a crash between the server's answer and the
/// removal of its file, is stored once.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(600);

/// What a colony is called on the bus.
#[derive(Clone)]
pub struct Names {
    prefix: String,
    /// The slug, as stream and bucket names can hold it.
    slug: String,
}

impl Names {
    pub fn of(colony: &Colony) -> Result<Self, Problem> {
        let is_forbidden = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        let slug = colony.slug().replace(is_forbidden, "_");
        let Some(prefix) = yaml::non_blank(&colony.config.manifest.nats.subject_prefix) else {
            return Ok(Self {
                prefix: format!("paseka.{slug}"),
                slug,
            });
        };

        let is_special = |c: char| c.is_whitespace() || c == '*' || c == '>';
        let is_word = |word: &str| !word.is_empty() && !word.contains(is_special);
        if !prefix.value.split('.').all(is_word) {
            return Err(Problem::new("`subject_prefix` is not a NATS subject")
                .at(&prefix.at)
                .hint("write words joined by dots, with no space, `*` or `>`"));
        }
        Ok(Self {
            prefix: prefix.value,
            slug,
        })
    }

    pub fn subject(&self, event: &Event) -> String {
        format!(
            "{}.events.{}.{}",
            self.prefix,
            text::name_of(&event.r#type),
            event.payload.kind
        )
    }

    /// It is outside the prefix, so that no stream which takes all of that answers it.
    pub fn roll_call(&self) -> String {
        format!("paseka-reactors.{}", self.prefix)
    }

    /// The subject of one kind, whatever its type.
    pub fn of_kind(&self, kind: &str) -> String {
        format!("{}.events.*.{kind}", self.prefix)
    }

    /// The name of one of the colony's streams or buckets.
    pub fn of_store(&self, what: &str) -> String {
        format!("PASEKA_{}_{what}", self.slug)
    }
}

/// A connection, with the colony's stream in place.
#[derive(Clone)]
pub struct Bus {
    pub context: jetstream::Context,
    pub names: Names,
    pub colony: Arc<Colony>,
}

/// An event as the stream has it.
pub struct Stored {
    pub sequence: u64,
    pub event: Event,
    /// The lease under which it was sent, if any.
    pub lease_id: Option<String>,
}

impl Bus {
    pub async fn connect(colony: &Colony, address: &str) -> Result<Self, Problem> {
        let names = Names::of(colony)?;
        let mut context = jetstream::new(login::connect(colony, address).await?);
        context.set_timeout(REQUEST_LIMIT);
        let bus = Self {
            context,
            names,
            colony: Arc::new(colony.clone()),
        };
        bus.stream()
            .await
            .map_err(|why| login::unreachable(address, &why))?;
        Ok(bus)
    }

    /// The colony's stream of events.
    pub async fn stream(&self) -> Result<stream::Stream, String> {
        let config = stream::Config {
            name: self.names.of_store("EVENTS"),
            subjects: vec![format!("{}.events.>", self.names.prefix)],
            duplicate_window: DUPLICATE_WINDOW,
            ..stream::Config::default()
        };
        self.provide(config, &self.colony.config.manifest.nats.stream)
            .await
    }

    /// Makes a stream if it is missing. One that is there takes on a new subject and the colony's limits, and keeps all else.
    pub async fn provide(
        &self,
        mut config: stream::Config,
        retention: &Retention,
    ) -> Result<stream::Stream, String> {
        apply(retention, &mut config);
        let stream = self
            .context
            .get_or_create_stream(config.clone())
            .await
            .map_err(|error| error.to_string())?;
        let present = &stream.cached_info().config;
        let mut wanted = present.clone();
        apply(retention, &mut wanted);
        wanted.subjects.extend(
            config
                .subjects
                .into_iter()
                .filter(|subject| !present.subjects.contains(subject)),
        );
        if wanted != *present {
            self.context
                .update_stream(wanted)
                .await
                .map_err(|error| error.to_string())?;
        }
        Ok(stream)
    }

    /// The events at these positions of a stream, in order. What is gone, or is no event, is left out.
    pub async fn read(
        stream: &stream::Stream,
        positions: RangeInclusive<u64>,
    ) -> Result<Vec<Stored>, String> {
        let mut answers = futures_util::stream::iter(positions)
            .map(|sequence| stream.get_raw_message(sequence).into_future())
            .buffered(READS_AT_ONCE);
        let mut all = Vec::new();
        while let Some(answer) = answers.next().await {
            let message = match answer {
                Ok(message) => message,
                Err(error) if error.kind() == stream::RawMessageErrorKind::NoMessageFound => {
                    continue;
                }
                Err(error) => return Err(error.to_string()),
            };
            let position = Position {
                sequence: message.sequence,
                stored_at: message.time.unix_timestamp_nanos(),
            };
            if let Some(event) = arrival::event_of(&message.payload, Some(position)) {
                all.push(Stored {
                    sequence: message.sequence,
                    event,
                    lease_id: lease_of(Some(&message.headers)),
                });
            }
        }
        Ok(all)
    }

    /// Deletes a trace's events from the stream.
    pub async fn erase(&self, trace_id: &str) -> Result<(), String> {
        let stream = self.stream().await?;
        for batch in batches(&stream, 0) {
            for stored in Self::read(&stream, batch)
                .await?
                .iter()
                .filter(|stored| stored.event.trace_id == trace_id)
            {
                stream
                    .delete_message(stored.sequence)
                    .await
                    .map_err(|error| error.to_string())?;
            }
        }
        Ok(())
    }
}

/// The positions after `last_read` that a stream had when it was opened, in parts that fit into memory.
pub fn batches(
    stream: &stream::Stream,
    last_read: u64,
) -> impl Iterator<Item = RangeInclusive<u64>> + use<> {
    let state = &stream.cached_info().state;
    let (first, last) = (state.first_sequence.max(last_read + 1), state.last_sequence);
    (first..=last)
        .step_by(READS_AT_ONCE)
        .map(move |start| start..=last.min(start + READS_AT_ONCE as u64 - 1))
}

pub fn lease_of(headers: Option<&HeaderMap>) -> Option<String> {
    Some(headers?.get(LEASE_HEADER)?.to_string())
}

fn apply(retention: &Retention, config: &mut stream::Config) {
    if let Some(size) = retention.max_bytes {
        config.max_bytes = size.0;
    }
    if let Some(replicas) = &retention.replicas {
        config.num_replicas = replicas.value.into();
    }
    if let Some(age) = retention
        .max_age
        .as_ref()
        .filter(|age| !age.value.0.is_zero())
    {
        config.max_age = age.value.0;
        config.duplicate_window = config.duplicate_window.min(config.max_age);
    }
}
