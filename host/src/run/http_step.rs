//! An adapter's request to its own side server.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response, header};
use hyper_util::rt::TokioIo;

use super::steps::OUTPUT_LIMIT;
use super::venue::Venue;
use crate::adapter::contract::{Http, Loopback};
use crate::base::bounds::{Bounds, Interruption, TICK};
use crate::base::{block_on, duration};
use crate::process::{Child, Event, is_readable};
use crate::secret::Secrets;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A server that is still starting may accept a request and never answer it.
const TRY_LIMIT: Duration = Duration::from_secs(3);

pub struct Call<'a> {
    pub http: &'a Http,
    pub venue: &'a Venue,
    pub loopback: &'a Loopback,
    pub secrets: &'a Secrets,
}

impl Call<'_> {
    /// Gives the body of the answer, or why there is none. `servers` are those that could give it.
    pub fn make(&self, bounds: &Bounds, servers: &mut [Child]) -> Result<String, String> {
        let mut last_failure = String::from("no answer");
        let answer = block_on(async {
            tokio::select! {
                answer = self.keep_trying(servers, &mut last_failure) => Ok(answer),
                interruption = interruption(bounds) => Err(interruption),
            }
        });
        match answer.map_err(|problem| problem.to_string())? {
            Ok(answer) => answer,
            Err(Interruption::Cancelled) => Err("it was stopped".into()),
            Err(Interruption::TimedOut(limit)) => {
                Err(format!("{last_failure} within {}", duration::format(limit)))
            }
        }
    }

    async fn keep_trying(
        &self,
        servers: &mut [Child],
        last_failure: &mut String,
    ) -> Result<String, String> {
        let patience = if self.http.retry {
            TRY_LIMIT
        } else {
            Duration::MAX
        };
        loop {
            let request = self.request().map_err(|error| error.to_string())?;
            *last_failure = match tokio::time::timeout(patience, self.send(request)).await {
                Ok(Ok(response)) if response.status().is_success() => {
                    return body(response.into_body())
                        .await
                        .map_err(|error| error.to_string());
                }
                Ok(Ok(response)) => format!("HTTP {}", response.status()),
                Ok(Err(_)) => "no connection".into(),
                Err(_) => "no answer".into(),
            };
            if let Some(reason) = servers.iter_mut().find_map(why_ended) {
                return Err(format!("the side server ended: {reason}"));
            }
            if !self.http.retry {
                return Err(last_failure.clone());
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    fn request(&self) -> hyper::http::Result<Request<Full<Bytes>>> {
        let mut request = Request::builder()
            .method(self.http.method.as_str())
            .uri(&self.http.path)
            .header(header::HOST, format!("127.0.0.1:{}", self.loopback.port));
        if let Some(user) = &self.http.user {
            let password = self.secrets.expand(&self.loopback.password, false);
            let login = STANDARD.encode(format!("{user}:{password}"));
            request = request.header(header::AUTHORIZATION, format!("Basic {login}"));
        }
        let mut text = String::new();
        if let Some(body) = &self.http.body {
            text = self.secrets.expand(&body.text, body.json);
            request = request.header(header::CONTENT_TYPE, "application/json");
        }
        request.body(text.into())
    }

    /// It reaches its port and nothing else: there is no proxy, and no redirect is followed.
    async fn send(&self, request: Request<Full<Bytes>>) -> std::io::Result<Response<Incoming>> {
        let stream = self.venue.connect(self.loopback.port)?;
        stream.set_nonblocking(true)?;
        let stream = TokioIo::new(tokio::net::TcpStream::from_std(stream)?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream)
            .await
            .map_err(std::io::Error::other)?;
        tokio::spawn(connection);
        sender
            .send_request(request)
            .await
            .map_err(std::io::Error::other)
    }
}

async fn body(mut body: Incoming) -> hyper::Result<String> {
    let mut bytes = Vec::new();
    while bytes.len() < OUTPUT_LIMIT
        && let Some(frame) = body.frame().await
    {
        bytes.extend(frame?.into_data().unwrap_or_default());
    }
    bytes.truncate(OUTPUT_LIMIT);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

async fn interruption(bounds: &Bounds) -> Interruption {
    loop {
        if let Some(interruption) = bounds.interruption() {
            return interruption;
        }
        tokio::time::sleep(TICK).await;
    }
}

/// Why a side server is no longer there, if it is not.
fn why_ended(server: &mut Child) -> Option<String> {
    let has_news = is_readable(server, Some(Duration::ZERO));
    server
        .events(has_news)
        .into_iter()
        .find_map(|event| match event {
            Event::Started(_) | Event::Signalled => None,
            Event::NotStarted(reason) => Some(reason),
            Event::Exited(exit) => Some(exit.to_string()),
            Event::Gone { .. } => Some("it is gone".into()),
        })
}
