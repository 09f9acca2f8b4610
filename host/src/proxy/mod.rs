//! A sandbox's only way to the network: an HTTP proxy that keeps to an allow-list and holds the keys.
//!
//! It listens on sockets that were made inside the sandbox, and connects from outside it.

mod authority;
pub mod keys;
mod ledger;
mod outside;
mod relay;
mod serve;
mod tunnel;

use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::{Response, StatusCode};
use tokio::sync::oneshot;

pub use ledger::{Ledger, Verdict};

use self::authority::Authority;
use self::keys::Key;
use self::outside::{Outside, Route, Stream};
use crate::base::environ::Environ;
use crate::base::hosts::{self, Destination, HostRule};
use crate::base::problem::Problem;
use crate::base::{block_on, text, threads};

/// Inside the sandbox. It is above the ports that Linux hands out by itself.
pub const PORT: u16 = 61_280;

type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// What one sandbox may reach.
#[derive(Clone, Default)]
pub struct Policy {
    /// The hosts of the keys are among them.
    pub hosts: Vec<HostRule>,
    pub keys: Vec<Key>,
    /// Hosts that the agent calls and does well without. Refusing them is no news.
    pub needless: Vec<HostRule>,
    /// The hosts of the agent's own key. Their limits are those of the model.
    pub providers: Vec<HostRule>,
}

/// A socket that listens inside the sandbox.
pub struct Door {
    pub listener: TcpListener,
    /// The port of the host that it stands for. Without one it is the proxy's own.
    pub host_port: Option<u16>,
}

/// What decides on each connection.
pub struct Gate {
    policy: Policy,
    ledger: Arc<Ledger>,
    outside: Outside,
    /// There is none without keys.
    authority: Option<Authority>,
    /// The certificates that programs in the sandbox must trust, as PEM.
    pub bundle: Vec<u8>,
}

/// Why a connection is not made.
enum Denial {
    Refused(String),
    /// The client named one host to the proxy, and another to the server.
    Misdirected,
    Unreachable(String),
}

impl Denial {
    fn unreachable(why: impl std::fmt::Display) -> Self {
        Self::Unreachable(why.to_string())
    }
}

impl Gate {
    pub fn new(policy: Policy, environ: &Environ, ledger: Arc<Ledger>) -> Result<Self, Problem> {
        let roots = authority::trusted_roots(environ)?;
        let mut bundle = Vec::new();
        let mut own_authority = None;
        if !policy.keys.is_empty() {
            bundle.extend(own_authority.insert(Authority::new()?).pem().as_bytes());
        }
        bundle.extend_from_slice(&roots);
        Ok(Self {
            policy,
            ledger,
            outside: Outside::new(environ, roots),
            authority: own_authority,
            bundle,
        })
    }

    fn keys_for(&self, destination: &Destination) -> Vec<Key> {
        let mut keys = self.policy.keys.clone();
        keys.retain(|key| key.is_for(destination));
        keys
    }

    /// A name is looked up only once it is allowed, since a lookup can carry data out too.
    async fn route(&self, destination: &Destination) -> Result<Route, Denial> {
        match hosts::reach(&self.policy.hosts, destination) {
            Some(reach) => self.outside.route(destination, reach).await,
            None => Err(Denial::Refused("it is not on the list".into())),
        }
    }

    async fn connect(&self, destination: &Destination) -> Result<Stream, Denial> {
        let route = self.route(destination).await?;
        let stream = self.outside.connect(destination, &route).await?;
        self.admit(destination);
        Ok(stream)
    }

    fn admit(&self, destination: &Destination) {
        self.ledger.note(destination, Verdict::Allowed, "");
    }

    fn note(&self, destination: &Destination, denial: &Denial) {
        let is_needless = hosts::reach(&self.policy.needless, destination).is_some();
        let (verdict, reason) = match denial {
            Denial::Refused(reason) if is_needless => (Verdict::Needless, reason.as_str()),
            Denial::Refused(reason) => (Verdict::Refused, reason.as_str()),
            Denial::Misdirected => (Verdict::Unreachable, MISDIRECTED),
            Denial::Unreachable(reason) => (Verdict::Unreachable, reason.as_str()),
        };
        self.ledger.note(destination, verdict, reason);
    }

    /// Notes the denial, and gives the reply that explains it.
    fn deny(&self, destination: &Destination, denial: &Denial) -> Response<Body> {
        self.note(destination, denial);
        match denial {
            Denial::Refused(reason) => {
                let line = allowing_line(&[destination.as_rule()]);
                let words = format!(
                    "paseka's sandbox refuses {destination}: {reason}. The bee's params would need `{line}`"
                );
                reply(StatusCode::FORBIDDEN, &words)
            }
            Denial::Misdirected => reply(StatusCode::FORBIDDEN, MISDIRECTED),
            Denial::Unreachable(reason) => {
                let words = format!("paseka's sandbox cannot reach {destination}: {reason}");
                reply(StatusCode::BAD_GATEWAY, &words)
            }
        }
    }
}

const MISDIRECTED: &str = "the request named another host than the one that it was sent to";

/// The line of YAML that allows these entries.
pub fn allowing_line(rules: &[String]) -> String {
    format!("sandbox: {{network: {}}}", text::yaml_list(rules))
}

fn reply(status: StatusCode, words: &str) -> Response<Body> {
    let line = if words.is_empty() {
        String::new()
    } else {
        format!("{words}\n")
    };
    let body = Full::new(Bytes::from(line)).map_err(|never| match never {});
    let mut response = Response::new(body.boxed_unsync());
    *response.status_mut() = status;
    response
}

/// Serves on a thread of its own, until it is dropped.
pub struct Proxy {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Proxy {
    pub fn start(gate: Gate, doors: Vec<Door>) -> Result<Self, Problem> {
        let (stop, stopped) = oneshot::channel();
        let serve = async move {
            let gate = Arc::new(gate);
            for door in doors {
                let listener = tokio::net::TcpListener::from_std(door.listener)?;
                let forwards_to = door
                    .host_port
                    .and_then(|port| Destination::parse("localhost", port));
                tokio::spawn(serve::listen(gate.clone(), listener, forwards_to));
            }
            let _ = stopped.await;
            std::io::Result::Ok(())
        };
        let thread = threads::spawn("paseka-proxy", move || match block_on(serve) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::error!("the sandbox's proxy cannot listen: {error}"),
            Err(problem) => tracing::error!("the sandbox has no proxy: {problem}"),
        })?;
        Ok(Self {
            stop: Some(stop),
            thread: Some(thread),
        })
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.stop = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
