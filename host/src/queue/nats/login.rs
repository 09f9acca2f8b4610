//! Connecting to a NATS server, with whatever proves who this machine is.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_nats::{Client, ConnectOptions, ServerAddr};

use crate::base::problem::{Kind, Problem};
use crate::base::{files, text, tls};
use crate::plan::Colony;
use crate::yaml::Declared;

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(5);
/// A server that has gone silent is left for another of its cluster after a few of these.
const PING_INTERVAL: Duration = Duration::from_secs(3);

/// `address` has one server or more, with commas between them. The first one's login is used.
pub async fn connect(colony: &Colony, address: &str) -> Result<Client, Problem> {
    tls::install();
    let mut servers = Vec::<ServerAddr>::new();
    for server in address.split(',') {
        servers.push(
            server
                .trim()
                .parse()
                .map_err(|_| unreachable(address, "it is not a NATS URL"))?,
        );
    }
    let options = with_files(servers.first().map(login).unwrap_or_default(), colony)?;
    let connecting = options
        .name("paseka")
        .connection_timeout(CONNECT_LIMIT)
        .ping_interval(PING_INTERVAL)
        .connect(servers);
    match tokio::time::timeout(HANDSHAKE_LIMIT, connecting).await {
        Ok(connected) => connected.map_err(|error| unreachable(address, &error.to_string())),
        Err(_) => Err(unreachable(address, "it does not answer")),
    }
}

pub fn unreachable(address: &str, why: &str) -> Problem {
    let lowercase = why.to_lowercase();
    let hint = if lowercase.contains("max bytes") {
        "this account needs `nats.stream.max_bytes` and `nats.bucket.max_bytes` in colony.yaml"
    } else if lowercase.contains("replicas") || lowercase.contains("insufficient") {
        "lower `replicas` or `max_bytes` under `nats` in colony.yaml"
    } else if lowercase.contains("certificate") {
        "check `nats.tls.ca`, `nats.tls.cert` and `nats.tls.key` in the machine's config.yaml"
    } else if lowercase.contains("authoriz") {
        "check the address's login, or `nats.credentials` or `nats.nkey` in the machine's config.yaml"
    } else {
        "check the address and its login, and that `nats-server -js` runs there"
    };
    Problem::of(
        Kind::Unreachable,
        format!("cannot use the bus at {}: {why}", without_login(address)),
    )
    .hint(hint)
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

fn with_files(mut options: ConnectOptions, colony: &Colony) -> Result<ConnectOptions, Problem> {
    let keys = colony.config.bus_login();
    if let Some(key) = &keys.credentials {
        let damaged = |error| {
            Problem::new(format!("this is no `.creds` file: {error}"))
                .at(&key.at)
                .hint("get a new one from the server's operator")
        };
        options = options
            .credentials(&content_of(key, colony)?)
            .map_err(damaged)?;
    }
    if let Some(key) = &keys.nkey {
        let content = content_of(key, colony)?;
        let seed = content
            .lines()
            .filter_map(text::non_blank)
            .find(|line| line.starts_with("SU"));
        let no_seed = || {
            Problem::new("the file has no seed of a user's nkey")
                .at(&key.at)
                .hint("such a seed is one line that starts with `SU`")
        };
        options = options.nkey(seed.ok_or_else(no_seed)?.into());
    }
    if let Some(key) = &keys.tls.ca {
        options = options
            .add_root_certificates(path_of(key, colony)?)
            .require_tls(true);
    }
    match (&keys.tls.cert, &keys.tls.key) {
        (Some(cert), Some(key)) => Ok(options
            .add_client_certificate(path_of(cert, colony)?, path_of(key, colony)?)
            .require_tls(true)),
        (Some(alone), None) | (None, Some(alone)) => {
            Err(Problem::new("`cert` and `key` go together")
                .at(&alone.at)
                .hint("give both"))
        }
        (None, None) => Ok(options),
    }
}

/// The message leaves the value out, since someone may have written the secret itself there.
fn path_of(key: &Declared<String>, colony: &Colony) -> Result<PathBuf, Problem> {
    let path = colony.environ.expand(
        key.value.trim(),
        key.at.file.parent().unwrap_or(Path::new(".")),
    );
    if path.is_file() {
        return Ok(path);
    }
    let message = format!(
        "line {} of {} names no file",
        key.at.line,
        key.at.file.display()
    );
    Err(Problem::of(Kind::NotFound, message)
        .hint("give the path of a file, from that folder or from `~`"))
}

fn content_of(key: &Declared<String>, colony: &Colony) -> Result<String, Problem> {
    let content = files::read_text(&path_of(key, colony)?)?;
    Ok(content.unwrap_or_default().replace("\r\n", "\n"))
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
