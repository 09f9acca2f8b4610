//! Taking a sandbox's connections: those to the proxy's port, and those to a port of the host.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use super::outside::Stream;
use super::relay::Relay;
use super::{Body, Denial, Gate, reply, tunnel};
use crate::base::bounds::TICK;
use crate::base::hosts::Destination;

/// More than this many on one port wait their turn, so that the launcher keeps descriptors for itself.
const MOST_CONNECTIONS: usize = 256;

/// `forwards_to` is the port of the host that this listener stands for, if it is not the proxy's own.
pub async fn listen(gate: Arc<Gate>, listener: TcpListener, forwards_to: Option<Destination>) {
    let slots = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(TICK).await;
            continue;
        };
        let _ = client.set_nodelay(true);
        let gate = gate.clone();
        let forwards_to = forwards_to.clone();
        tokio::spawn(async move {
            match forwards_to {
                Some(destination) => forward(gate, Box::new(client), destination).await,
                None => {
                    serve_http(Box::new(client), move |request| {
                        answer(gate.clone(), request)
                    })
                    .await
                }
            }
            drop(slot);
        });
    }
}

async fn serve_http<Answer>(client: Stream, answer: impl Fn(Request<Incoming>) -> Answer)
where
    Answer: Future<Output = Response<Body>>,
{
    let service = service_fn(|request| {
        let response = answer(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut builder = http1::Builder::new();
    builder.preserve_header_case(true).auto_date_header(false);
    let _ = builder
        .serve_connection(TokioIo::new(client), service)
        .with_upgrades()
        .await;
}

async fn answer(gate: Arc<Gate>, request: Request<Incoming>) -> Response<Body> {
    let target = request.uri().to_string();
    if request.method() == Method::CONNECT {
        return match Destination::parse(&target, 443) {
            Some(destination) => connect(gate, request, destination).await,
            None => reply(StatusCode::BAD_REQUEST, "that is not a host and a port"),
        };
    }
    match Destination::of_url(&target) {
        Some((destination, is_tls)) => Relay::new(gate, destination, is_tls).answer(request).await,
        None => reply(
            StatusCode::BAD_REQUEST,
            "this is paseka's proxy, which needs a whole URL",
        ),
    }
}

async fn connect(
    gate: Arc<Gate>,
    request: Request<Incoming>,
    destination: Destination,
) -> Response<Body> {
    let mut server = None;
    if gate.keys_for(&destination).is_empty() {
        match gate.connect(&destination).await {
            Ok(stream) => server = Some(stream),
            Err(denial) => return gate.deny(&destination, &denial),
        }
    }
    tokio::spawn(async move {
        let Ok(upgraded) = hyper::upgrade::on(request).await else {
            return;
        };
        let client = Box::new(TokioIo::new(upgraded));
        match server {
            Some(server) => pass_unread(&gate, client, server, &destination).await,
            None => read_requests(gate, client, destination).await,
        }
    });
    reply(StatusCode::OK, "")
}

async fn forward(gate: Arc<Gate>, client: Stream, destination: Destination) {
    if !gate.keys_for(&destination).is_empty() {
        return read_requests(gate, client, destination).await;
    }
    match gate.connect(&destination).await {
        Ok(server) => pass_unread(&gate, client, server, &destination).await,
        Err(denial) => gate.note(&destination, &denial),
    }
}

async fn pass_unread(gate: &Gate, client: Stream, server: Stream, destination: &Destination) {
    let passed = tunnel::plain(client, server, destination).await;
    if passed.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
        gate.note(destination, &Denial::Misdirected);
    }
}

/// For a destination that has a key. The proxy ends the client's TLS, if it starts any.
async fn read_requests(gate: Arc<Gate>, client: Stream, destination: Destination) {
    let mut buffered = BufReader::new(client);
    let Ok(start) = buffered.fill_buf().await else {
        return;
    };
    let is_tls = start.first() == Some(&tunnel::TLS_HANDSHAKE);

    let mut client: Stream = Box::new(buffered);
    if is_tls {
        let Some(Ok(config)) = gate
            .authority
            .as_ref()
            .map(|own| own.pose_as(&destination.host))
        else {
            return;
        };
        match TlsAcceptor::from(config).accept(client).await {
            Ok(secured) => client = Box::new(secured),
            Err(error) => {
                let why = format!("the program did not accept the sandbox's certificate: {error}");
                return gate.note(&destination, &Denial::unreachable(why));
            }
        }
    }
    let relay = Arc::new(Relay::new(gate, destination, is_tls));
    serve_http(client, move |request| {
        let relay = relay.clone();
        async move { relay.answer(request).await }
    })
    .await;
}
