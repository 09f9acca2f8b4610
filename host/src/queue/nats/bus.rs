//! The colony's event bus: a JetStream stream on a NATS server.

use std::time::Duration;

use async_nats::jetstream::{self, stream};
use async_nats::{ConnectOptions, HeaderMap, ServerAddr, header};

use crate::base::problem::{Kind, Problem};
use crate::base::{block_on, text, tls};
use crate::model::event::Event;
use crate::plan::Colony;
use crate::store::outbox::Outbox;
use crate::yaml;

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
const REQUEST_LIMIT: Duration = Duration::from_secs(5);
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
    outbox: Outbox,
}

impl Bus {
    pub async fn connect(colony: &Colony, address: &str) -> Result<Self, Problem> {
        let names = Names::of(colony)?;
        let unreachable = |why: String| {
            let message = format!("cannot use the bus at {}: {why}", without_login(address));
            Problem::of(Kind::Unreachable, message)
                .hint("check the address and its login, and that `nats-server -js` runs there")
        };
        let client = open_client(address).await.map_err(unreachable)?;
        let mut context = jetstream::new(client);
        context.set_timeout(REQUEST_LIMIT);

        let bus = Self {
            context,
            names,
            outbox: colony.store.outbox(),
        };
        bus.stream().await.map_err(unreachable)?;
        Ok(bus)
    }

    /// The colony's stream. It is made if it is missing, and takes on a prefix that has changed.
    pub async fn stream(&self) -> Result<stream::Stream, String> {
        let name = self.names.of_store("EVENTS");
        let subject = format!("{}.events.>", self.names.prefix);
        let config = stream::Config {
            name,
            subjects: vec![subject.clone()],
            duplicate_window: DUPLICATE_WINDOW,
            ..stream::Config::default()
        };
        let stream = self
            .context
            .get_or_create_stream(config)
            .await
            .map_err(|error| error.to_string())?;
        let mut present = stream.cached_info().config.clone();
        if !present.subjects.contains(&subject) {
            present.subjects.push(subject);
            self.context
                .update_stream(present)
                .await
                .map_err(|error| error.to_string())?;
        }
        Ok(stream)
    }

    /// Publishes what waits in the outbox, in order. A file goes only once the server has stored its event.
    pub async fn drain(&self) -> Result<(), Problem> {
        if self.outbox.waiting().is_empty() {
            return Ok(());
        }
        let outbox = self.outbox.clone();
        let turn = tokio::task::spawn_blocking(move || outbox.turn()).await;
        let _turn = turn.map_err(|error| Problem::new(error.to_string()))??;

        for path in self.outbox.waiting() {
            for event in Outbox::read(&path)? {
                self.publish_or_set_aside(&event).await?;
            }
            let _ = std::fs::remove_file(path);
        }
        Ok(())
    }

    /// An event that is too large for this server would otherwise hold up all that follow it.
    async fn publish_or_set_aside(&self, event: &Event) -> Result<(), Problem> {
        const ROOM_FOR_HEADERS: usize = 256;
        let line = text::json(event).into_bytes();
        let limit = self.context.client().server_info().max_payload;
        if limit > 0 && line.len() + ROOM_FOR_HEADERS > limit {
            let path = self.outbox.set_aside(event)?;
            tracing::warn!(
                "an event is over the server's `max_payload` of {limit} bytes, so it wakes nobody; it is in its log, and in {}",
                path.display()
            );
            return Ok(());
        }
        let published = self.publish(event, line).await;
        published.map_err(|error| {
            Problem::of(
                Kind::Unreachable,
                format!("the bus did not take an event: {error}"),
            )
        })
    }

    async fn publish(&self, event: &Event, line: Vec<u8>) -> Result<(), async_nats::Error> {
        let mut headers = HeaderMap::new();
        headers.insert(header::NATS_MESSAGE_ID, event.id.as_str());
        let subject = self.names.subject(event);
        let stored = self
            .context
            .publish_with_headers(subject, headers, line.into())
            .await?;
        stored.await?;
        Ok(())
    }
}

/// `address` has one server or more, with commas between them. The first one's login is used.
async fn open_client(address: &str) -> Result<async_nats::Client, String> {
    tls::install();
    let mut servers = Vec::<ServerAddr>::new();
    for server in address.split(',') {
        servers.push(server.trim().parse().map_err(|_| "it is not a NATS URL")?);
    }
    let options = servers.first().map(login).unwrap_or_default();
    let connecting = options
        .name("paseka")
        .connection_timeout(CONNECT_LIMIT)
        .connect(servers);
    match tokio::time::timeout(REQUEST_LIMIT, connecting).await {
        Ok(connected) => connected.map_err(|error| error.to_string()),
        Err(_) => Err("it does not answer".into()),
    }
}

fn login(server: &ServerAddr) -> ConnectOptions {
    let decoded = |part: &str| {
        percent_encoding::percent_decode_str(part)
            .decode_utf8_lossy()
            .into_owned()
    };
    match (server.username(), server.password()) {
        (Some(user), Some(password)) => {
            ConnectOptions::with_user_and_password(decoded(user), decoded(password))
        }
        (Some(token), None) => ConnectOptions::with_token(decoded(token)),
        (None, _) => ConnectOptions::new(),
    }
}

/// Publishes the colony's waiting events now, if there are any.
pub fn forward(colony: &Colony) -> Result<(), Problem> {
    let Some(address) = colony.bus_address() else {
        return Ok(());
    };
    if colony.store.outbox().waiting().is_empty() {
        return Ok(());
    }
    let sent = block_on(async { Bus::connect(colony, &address).await?.drain().await });
    let hint = "nothing is lost: the events are recorded, and go out with the next command or \
        reactor that reaches the bus";
    sent.flatten().map_err(|problem| problem.hint(hint))
}

/// An address as it may be shown.
pub fn without_login(address: &str) -> String {
    let servers: Vec<String> = address.split(',').map(server_without_login).collect();
    servers.join(",")
}

fn server_without_login(server: &str) -> String {
    let Some((before_host, host)) = server.rsplit_once('@') else {
        return server.into();
    };
    match before_host.split_once("://") {
        Some((scheme, _)) => format!("{scheme}://{host}"),
        None => host.into(),
    }
}
