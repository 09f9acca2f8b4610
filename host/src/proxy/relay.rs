//! Passing HTTP requests on to one host, with its keys put in, and its replies back without them.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper::{Request, Response, StatusCode, Version};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use tokio::sync::Mutex;

use super::keys::{Echo, Key, Swap};
use super::outside::Route;
use super::{Body, Denial, Gate, tunnel};
use crate::base::hosts;
use crate::base::hosts::Destination;

/// These are about one connection, and not about the message.
const HOP_HEADERS: [&str; 6] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

pub struct Relay {
    gate: Arc<Gate>,
    destination: Destination,
    is_tls: bool,
    /// Those that may be sent on this way.
    keys: Vec<Key>,
    /// The connection of the last request, for the next.
    idle: Mutex<Option<Link>>,
}

struct Link {
    sender: SendRequest<Incoming>,
    /// The launcher's own proxy, if that is who reads the requests.
    proxy: Option<Intercept>,
}

impl Relay {
    pub fn new(gate: Arc<Gate>, destination: Destination, is_tls: bool) -> Self {
        let mut keys = Vec::new();
        if is_tls || destination.is_local() {
            keys = gate.keys_for(&destination);
        }
        Self {
            gate,
            destination,
            is_tls,
            keys,
            idle: Mutex::default(),
        }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        match self.exchange(request).await {
            Ok(response) => response,
            Err(denial) => self.gate.deny(&self.destination, &denial),
        }
    }

    async fn exchange(&self, mut request: Request<Incoming>) -> Result<Response<Body>, Denial> {
        self.check_host(&request)?;
        let mut link = self.link().await?;
        let mut swap = Swap::new(&self.keys);
        self.rewrite(&mut request, &link, &mut swap)?;

        let calls_the_model = request.method() == hyper::Method::POST
            && hosts::reach(&self.gate.policy.providers, &self.destination).is_some();
        let client_upgrade = hyper::upgrade::on(&mut request);
        let mut response = link
            .sender
            .send_request(request)
            .await
            .map_err(Denial::unreachable)?;
        *self.idle.lock().await = Some(link);
        if calls_the_model {
            let retry_after = response.headers().get(header::RETRY_AFTER);
            let retry_after = retry_after.and_then(|value| value.to_str().ok());
            self.gate
                .ledger
                .note_reply(response.status().as_u16(), retry_after);
        }

        let is_encoded = response
            .headers()
            .get(header::CONTENT_ENCODING)
            .is_some_and(|name| name != "identity");
        if is_encoded && swap.has_sent_a_key {
            return Err(Denial::unreachable(
                "its reply is compressed, unasked, and could hide an echo of the key",
            ));
        }
        let echo = swap.echo();
        for value in response.headers_mut().values_mut() {
            let mut bytes = value.as_bytes().to_vec();
            echo.conceal(&mut bytes);
            *value = HeaderValue::from_bytes(&bytes).map_err(Denial::unreachable)?;
        }
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            tokio::spawn(join(
                client_upgrade,
                hyper::upgrade::on(&mut response),
                swap.echo(),
            ));
        } else {
            drop_hop_headers(response.headers_mut());
        }

        // The server's own words for its status could echo a key too.
        response.extensions_mut().clear();
        *response.version_mut() = Version::HTTP_11;
        let headers = response.headers();
        let states_its_end = headers.contains_key(header::CONTENT_LENGTH)
            || headers.contains_key(header::TRANSFER_ENCODING);
        Ok(response.map(|body| concealed(body, echo, states_its_end)))
    }

    /// A server that serves many hosts goes by this header, so it must name the one that was allowed.
    fn check_host(&self, request: &Request<Incoming>) -> Result<(), Denial> {
        for value in request.headers().get_all(header::HOST) {
            let named =
                Destination::parse(value.to_str().unwrap_or_default(), self.destination.port);
            if named.is_none_or(|named| named.host != self.destination.host) {
                return Err(Denial::Misdirected);
            }
        }
        Ok(())
    }

    async fn link(&self) -> Result<Link, Denial> {
        if let Some(mut link) = self.idle.lock().await.take()
            && link.sender.ready().await.is_ok()
        {
            return Ok(link);
        }

        let outside = &self.gate.outside;
        let route = self.gate.route(&self.destination).await?;
        let (mut stream, proxy) = match route {
            Route::Through(proxy) if !self.is_tls => {
                (outside.connect_to_proxy(&proxy).await?, Some(proxy))
            }
            route => (outside.connect(&self.destination, &route).await?, None),
        };
        if self.is_tls {
            stream = outside.secure(stream, &self.destination).await?;
        }
        self.gate.admit(&self.destination);

        let handshake = http1::Builder::new()
            .preserve_header_case(true)
            .handshake(TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(Denial::unreachable)?;
        tokio::spawn(connection.with_upgrades());
        Ok(Link { sender, proxy })
    }

    fn rewrite(
        &self,
        request: &mut Request<Incoming>,
        link: &Link,
        swap: &mut Swap<'_>,
    ) -> Result<(), Denial> {
        let mut target = request.uri().path().to_owned();
        if let Some(query) = request.uri().query() {
            target = format!("{target}?{}", swap.query(query));
        }
        if link.proxy.is_some() {
            target = format!("http://{}{target}", self.destination);
        }
        *request.uri_mut() = target.parse().map_err(Denial::unreachable)?;

        let headers = request.headers_mut();
        let upgrade = headers.get(header::UPGRADE).cloned();
        drop_hop_headers(headers);
        if let Some(protocol) = upgrade
            && protocol.as_bytes().eq_ignore_ascii_case(b"websocket")
        {
            headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
            headers.insert(header::UPGRADE, protocol);
        }
        for value in headers.values_mut() {
            let revealed = HeaderValue::from_bytes(&swap.header(value.as_bytes()));
            *value = revealed.map_err(|_| {
                Denial::unreachable("its key has a character that no header can hold")
            })?;
        }
        if !self.keys.is_empty() {
            // An echo of a key must be there to see.
            headers.insert(
                header::ACCEPT_ENCODING,
                HeaderValue::from_static("identity"),
            );
            headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
        }
        if let Some(login) = link.proxy.as_ref().and_then(Intercept::basic_auth) {
            headers.insert(header::PROXY_AUTHORIZATION, login.clone());
        }
        Ok(())
    }
}

fn drop_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

/// Each piece goes on as it comes. A reply that is cut short stays so, and trailers are dropped.
fn concealed(body: Incoming, mut echo: Echo, states_its_end: bool) -> Body {
    // A reply that ends with its connection is whole however that ends. Many servers skip TLS's goodbye.
    let pieces = body
        .into_data_stream()
        .take_while(move |piece| std::future::ready(states_its_end || piece.is_ok()));
    let pieces = pieces.map(Some).chain(stream::iter([None]));
    let frames = pieces.map(move |piece| {
        let bytes = match piece {
            Some(piece) => echo.push(&piece?),
            None => echo.flush(),
        };
        Ok(Frame::data(Bytes::from(bytes)))
    });
    StreamBody::new(frames).boxed_unsync()
}

async fn join(client: OnUpgrade, server: OnUpgrade, echo: Echo) {
    if let Ok((client, server)) = tokio::try_join!(client, server) {
        let client = Box::new(TokioIo::new(client));
        let _ = tunnel::concealing(client, Box::new(TokioIo::new(server)), echo).await;
    }
}
