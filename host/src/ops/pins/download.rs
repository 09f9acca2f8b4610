//! Fetching a component over https, bounded in size and time.

use std::error::Error;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use reqwest::{Url, redirect};

use super::Progress;
use crate::adapter::SIZE_LIMIT;
use crate::base::problem::Problem;
use crate::base::text;

pub const CONNECT_LIMIT: Duration = Duration::from_secs(15);
pub const SILENCE_LIMIT: Duration = Duration::from_secs(30);
pub const TOTAL_LIMIT: Duration = Duration::from_secs(600);

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

pub fn is_allowed(url: &Url) -> bool {
    url.scheme() == "https" || url.host_str().is_some_and(is_loopback)
}

pub async fn get(url: &Url, progress: Progress<'_>) -> Result<Vec<u8>, Problem> {
    crate::base::tls::install();
    let failed = |error: reqwest::Error| {
        Problem::new(format!(
            "cannot download {url}: {}",
            causes(&error.without_url())
        ))
        .hint("check the URL and the network")
    };
    let scheme = url.scheme().to_owned();
    let redirects = redirect::Policy::custom(move |next| match next.url().scheme() {
        _ if next.previous().len() > 10 => next.error("too many redirects"),
        other if other != "https" && (scheme == "https" || !is_allowed(next.url())) => {
            next.error("it redirects to plain http")
        }
        _ => next.follow(),
    });
    let client = reqwest::Client::builder()
        .redirect(redirects)
        .connect_timeout(CONNECT_LIMIT)
        .read_timeout(SILENCE_LIMIT)
        .timeout(TOTAL_LIMIT);
    let response = client
        .build()
        .map_err(failed)?
        .get(url.clone())
        .send()
        .await
        .and_then(reqwest::Response::error_for_status)
        .map_err(failed)?;
    let length = response.content_length();
    let chunks = futures_util::stream::try_unfold(response, async |mut response| {
        Ok::<_, reqwest::Error>(response.chunk().await?.map(|chunk| (chunk, response)))
    });
    collect(std::pin::pin!(chunks), length, progress)
        .await
        .map_err(|reason| {
            Problem::new(format!("cannot download {url}: {reason}")).hint("try again")
        })
}

pub async fn collect<B: AsRef<[u8]>, E: Error>(
    mut chunks: impl Stream<Item = Result<B, E>> + Unpin,
    length: Option<u64>,
    progress: Progress<'_>,
) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while length.unwrap_or(0).max(bytes.len() as u64) <= SIZE_LIMIT {
        let Some(chunk) = chunks.next().await else {
            return Ok(bytes);
        };
        bytes.extend_from_slice(chunk.map_err(|error| causes(&error))?.as_ref());
        progress(bytes.len() as u64, length);
    }
    Err(format!("it is over {} MiB", SIZE_LIMIT >> 20))
}

/// An error with all that caused it, since the outermost rarely says what to fix.
pub fn causes(error: &dyn Error) -> String {
    let chain: Vec<String> = std::iter::successors(Some(error), |&error| error.source())
        .map(ToString::to_string)
        .collect();
    text::one_line(&chain.join(": "), 600)
}
