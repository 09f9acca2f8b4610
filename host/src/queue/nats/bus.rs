//! The colony's event bus: a JetStream stream on a NATS server. Nothing in the core imports this.

use std::time::Duration;

use async_nats::jetstream::{self, stream};
use async_nats::{ConnectOptions, HeaderMap, ServerAddr, header};

use crate::Colony;
use crate::base::problem::Problem;
use crate::base::{files, text};
use crate::model::event::Event;
use crate::store::events::Outbox;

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
        let slug = colony
            .slug()
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let Some(prefix) = colony
            .config
            .manifest
            .nats
            .subject_prefix
            .as_ref()
            .and_then(|prefix| prefix.non_blank())
        else {
            return Ok(Self {
                prefix: format!("paseka.{slug}"),
                slug,
            });
        };
        if prefix.value.split('.').any(|token| {
            token.is_empty() || token.contains(|c: char| c.is_whitespace() || "*>".contains(c))
        }) {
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
        crate::base::tls::install();
        let (names, shown) = (Names::of(colony)?, without_login(address));
        let unreachable = |error: &dyn std::fmt::Display| {
            Problem::new(format!("cannot use the bus at {shown}: {error}"))
                .hint("check the address and its login, and that `nats-server -js` runs there")
        };
        let servers: Vec<ServerAddr> = address
            .split(',')
            .map(|server| server.trim().parse())
            .collect::<Result<_, _>>()
            .map_err(|_| unreachable(&"it is not a NATS URL"))?;
        let decoded = |part: &str| {
            percent_encoding::percent_decode_str(part)
                .decode_utf8_lossy()
                .into_owned()
        };
        let options = match servers
            .first()
            .map(|server| (server.username(), server.password()))
        {
            Some((Some(user), Some(password))) => {
                ConnectOptions::with_user_and_password(decoded(user), decoded(password))
            }
            Some((Some(token), None)) => ConnectOptions::with_token(decoded(token)),
            _ => ConnectOptions::new(),
        };
        let connecting = options
            .name("paseka")
            .connection_timeout(CONNECT_LIMIT)
            .connect(servers);
        let client = tokio::time::timeout(REQUEST_LIMIT, connecting)
            .await
            .map_err(|_| unreachable(&"it does not answer"))?;
        let mut context = jetstream::new(client.map_err(|error| unreachable(&error))?);
        context.set_timeout(REQUEST_LIMIT);
        let bus = Self {
            context,
            names,
            outbox: colony.store.outbox(),
        };
        bus.stream().await.map_err(|error| unreachable(&error))?;
        Ok(bus)
    }

    /// The colony's stream. It is made if it is missing, and takes on a prefix that has changed.
    pub async fn stream(&self) -> Result<stream::Stream, String> {
        let (name, subject) = (
            self.names.of_store("EVENTS"),
            format!("{}.events.>", self.names.prefix),
        );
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
        let _turn = tokio::task::spawn_blocking(move || outbox.turn())
            .await
            .map_err(|error| Problem::new(error.to_string()))??;
        for path in self.outbox.waiting() {
            let line = files::read(&path, u64::MAX)?.unwrap_or_default();
            if let Ok(event) = serde_json::from_slice::<Event>(&line) {
                let mut headers = HeaderMap::new();
                headers.insert(header::NATS_MESSAGE_ID, event.id.as_str());
                let stored = async {
                    self.context
                        .publish_with_headers(self.names.subject(&event), headers, line.into())
                        .await?
                        .await
                };
                stored.await.map_err(|error| {
                    Problem::new(format!("the bus did not take an event: {error}"))
                })?;
            }
            let _ = std::fs::remove_file(path);
        }
        Ok(())
    }
}

/// Publishes the colony's waiting events now, if there are any.
pub fn forward(colony: &Colony) -> Result<(), Problem> {
    let Some(address) = colony
        .bus_address()
        .filter(|_| !colony.store.outbox().waiting().is_empty())
    else {
        return Ok(());
    };
    let sent = crate::base::block_on(async { Bus::connect(colony, &address).await?.drain().await });
    sent.and_then(|sent| sent).map_err(|problem| problem.hint("nothing is lost: the events are recorded, and go out with the next command or reactor that reaches the bus"))
}

/// An address as it may be shown.
pub fn without_login(address: &str) -> String {
    let host = |server: &str| match server.rsplit_once('@') {
        Some((login, host)) => format!(
            "{}{host}",
            login
                .split_once("://")
                .map_or(String::new(), |(scheme, _)| format!("{scheme}://"))
        ),
        None => server.into(),
    };
    address.split(',').map(host).collect::<Vec<_>>().join(",")
}
