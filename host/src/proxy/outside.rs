//! The way from the proxy to a host: which addresses it may lead to, and the launcher's own proxy.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Empty;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::{Denial, authority};
use crate::base::environ::Environ;
use crate::base::hosts::{Destination, Reach};

const CONNECT_LIMIT: Duration = Duration::from_secs(20);
/// Behind a company's proxy, this machine's own resolver may never answer.
const LOOKUP_LIMIT_BEHIND_A_PROXY: Duration = Duration::from_secs(2);
/// Such names mean something only inside a network, whatever another proxy makes of them.
const INNER_DOMAINS: [&str; 4] = [".localhost", ".local", ".internal", ".home.arpa"];

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

pub enum Route {
    /// These addresses have been checked, so the name is not looked up again.
    Direct(Vec<SocketAddr>),
    Through(Intercept),
}

pub struct Outside {
    proxies: Matcher,
    roots: Vec<u8>,
    tls: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Outside {
    pub fn new(environ: &Environ, roots: Vec<u8>) -> Self {
        let variable = |name: &str| {
            let value = environ
                .get(&name.to_ascii_lowercase())
                .or(environ.get(name));
            value.unwrap_or_default().to_owned()
        };
        let proxies = Matcher::builder()
            .all(variable("ALL_PROXY"))
            .http(variable("HTTP_PROXY"))
            .https(variable("HTTPS_PROXY"))
            .no(variable("NO_PROXY"))
            .build();
        Self {
            proxies,
            roots,
            tls: OnceLock::new(),
        }
    }

    pub async fn route(&self, destination: &Destination, reach: Reach) -> Result<Route, Denial> {
        let Some(proxy) = self.proxy_for(destination) else {
            return Ok(Route::Direct(addresses(destination, reach).await?));
        };
        let host = &destination.host;
        let is_inner =
            !host.contains(['.', ':']) || INNER_DOMAINS.iter().any(|end| host.ends_with(end));
        if is_inner && reach == Reach::Public {
            return Err(not_public());
        }
        match timeout(LOOKUP_LIMIT_BEHIND_A_PROXY, addresses(destination, reach)).await {
            Ok(Err(refusal @ Denial::Refused(_))) => Err(refusal),
            _ => Ok(Route::Through(proxy)),
        }
    }

    /// A connection to the destination itself.
    pub async fn connect(
        &self,
        destination: &Destination,
        route: &Route,
    ) -> Result<Stream, Denial> {
        match route {
            Route::Direct(addresses) => dial(addresses).await,
            Route::Through(proxy) => {
                let stream = self.connect_to_proxy(proxy).await?;
                let tunnel = timeout(CONNECT_LIMIT, tunnel(stream, proxy, destination)).await;
                tunnel.map_err(Denial::unreachable)?
            }
        }
    }

    pub async fn connect_to_proxy(&self, proxy: &Intercept) -> Result<Stream, Denial> {
        let unknown =
            || Denial::unreachable("the launcher's own proxy is neither http:// nor https://");
        let (destination, is_tls) =
            Destination::of_url(&proxy.uri().to_string()).ok_or_else(unknown)?;
        let stream = dial(&look_up(&destination).await?).await?;
        if is_tls {
            return self.secure(stream, &destination).await;
        }
        Ok(stream)
    }

    /// Starts TLS, and checks that the other end is the destination.
    pub async fn secure(
        &self,
        stream: Stream,
        destination: &Destination,
    ) -> Result<Stream, Denial> {
        let config = self
            .tls
            .get_or_init(|| authority::client_config(&self.roots));
        let config = config.as_ref().map_err(Denial::unreachable)?;
        let name = ServerName::try_from(destination.host.clone()).map_err(Denial::unreachable)?;
        let handshake = TlsConnector::from(config.clone()).connect(name, stream);
        let secured = timeout(CONNECT_LIMIT, handshake)
            .await
            .map_err(Denial::unreachable)?;
        Ok(Box::new(secured.map_err(Denial::unreachable)?))
    }

    fn proxy_for(&self, destination: &Destination) -> Option<Intercept> {
        if destination.is_local() {
            return None;
        }
        let scheme = if destination.port == 80 {
            "http"
        } else {
            "https"
        };
        let uri: Uri = format!("{scheme}://{destination}").parse().ok()?;
        self.proxies.intercept(&uri)
    }
}

async fn look_up(destination: &Destination) -> Result<Vec<SocketAddr>, Denial> {
    let found = tokio::net::lookup_host((destination.host.as_str(), destination.port)).await;
    let mut addresses: Vec<SocketAddr> = found.map_err(Denial::unreachable)?.collect();
    // Where IPv6 is broken it only hangs, so it comes last.
    addresses.sort_by_key(SocketAddr::is_ipv6);
    Ok(addresses)
}

async fn addresses(destination: &Destination, reach: Reach) -> Result<Vec<SocketAddr>, Denial> {
    let mut addresses = look_up(destination).await?;
    addresses.retain(|address| reach.includes(address.ip()));
    match reach {
        _ if !addresses.is_empty() => Ok(addresses),
        Reach::Public => Err(not_public()),
        Reach::Private => Err(Denial::Refused(
            "it has a link-local address, which nothing can allow".into(),
        )),
    }
}

fn not_public() -> Denial {
    Denial::Refused("a wildcard never leads to a private address".into())
}

async fn dial(addresses: &[SocketAddr]) -> Result<Stream, Denial> {
    let mut failure = Denial::unreachable("it has no address");
    for address in addresses {
        match timeout(CONNECT_LIMIT, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => {
                let _ = stream.set_nodelay(true);
                return Ok(Box::new(stream));
            }
            Ok(Err(error)) => failure = Denial::unreachable(error),
            Err(_) => failure = Denial::unreachable("it did not answer in time"),
        }
    }
    Err(failure)
}

/// Asks the launcher's own proxy for a tunnel.
async fn tunnel(
    stream: Stream,
    proxy: &Intercept,
    destination: &Destination,
) -> Result<Stream, Denial> {
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await;
    let (mut sender, connection) = handshake.map_err(Denial::unreachable)?;
    tokio::spawn(connection.with_upgrades());

    let mut request =
        Request::connect(destination.to_string()).header(HOST, destination.to_string());
    if let Some(login) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, login);
    }
    let request = request
        .body(Empty::<Bytes>::new())
        .map_err(Denial::unreachable)?;
    let response = sender
        .send_request(request)
        .await
        .map_err(Denial::unreachable)?;
    if !response.status().is_success() {
        let status = response.status();
        return Err(Denial::unreachable(format!(
            "the launcher's own proxy answered {status}"
        )));
    }
    let upgraded = hyper::upgrade::on(response)
        .await
        .map_err(Denial::unreachable)?;
    Ok(Box::new(TokioIo::new(upgraded)))
}
