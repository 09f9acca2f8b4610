//! An adapter's request to its own side server.

use std::time::Duration;

use reqwest::{Client, Method, Response, redirect};

use super::steps::OUTPUT_LIMIT;
use crate::adapter::contract::{Http, Loopback};
use crate::base::bounds::{Bounds, Interruption, TICK};
use crate::base::{block_on, duration, tls};
use crate::process::{Child, Event, is_readable};
use crate::secret::Secrets;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A server that is still starting may accept a request and never answer it.
const TRY_LIMIT: Duration = Duration::from_secs(3);

pub struct Call<'a> {
    pub http: &'a Http,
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
        let client = client().map_err(|error| error.to_string())?;
        let method =
            Method::from_bytes(self.http.method.as_bytes()).map_err(|error| error.to_string())?;
        loop {
            *last_failure = match self.send(&client, &method).await {
                Ok(response) if response.status().is_success() => {
                    return body(response).await.map_err(|error| error.to_string());
                }
                Ok(response) => format!("HTTP {}", response.status()),
                Err(error) if error.is_timeout() => "no answer".into(),
                Err(_) => "no connection".into(),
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

    async fn send(&self, client: &Client, method: &Method) -> reqwest::Result<Response> {
        let mut request = client.request(method.clone(), self.http.url(self.loopback.port));
        if self.http.retry {
            request = request.timeout(TRY_LIMIT);
        }
        if let Some(user) = &self.http.user {
            let password = self.secrets.expand(&self.loopback.password, false);
            request = request.basic_auth(user, Some(password));
        }
        if let Some(body) = &self.http.body {
            let text = self.secrets.expand(&body.text, body.json);
            request = request
                .header("content-type", "application/json")
                .body(text);
        }
        request.send().await
    }
}

/// A request must reach its port and nothing else: no proxy, no redirect, and so no TLS.
fn client() -> reqwest::Result<Client> {
    tls::install();
    Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .tls_certs_only([])
        .build()
}

async fn body(mut response: Response) -> reqwest::Result<String> {
    let mut bytes = Vec::new();
    while bytes.len() < OUTPUT_LIMIT
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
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
