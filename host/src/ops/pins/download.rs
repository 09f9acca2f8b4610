//! Fetching a component over https, bounded in size and time.

use std::error::Error;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use reqwest::{Url, redirect};

use crate::adapter::SIZE_LIMIT;
use crate::base::problem::{Kind, Problem};
use crate::base::text;

pub const CONNECT_LIMIT: Duration = Duration::from_secs(15);
pub const SILENCE_LIMIT: Duration = Duration::from_secs(30);
pub const TOTAL_LIMIT: Duration = Duration::from_secs(600);

/// Is told how many bytes have come, and how many there are if that is known.
pub type OnBytes<'a> = &'a dyn Fn(u64, Option<u64>);

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

pub fn is_allowed(url: &Url) -> bool {
    url.scheme() == "https" || url.host_str().is_some_and(is_loopback)
}

pub async fn get(url: &Url, on_bytes: OnBytes<'_>) -> Result<Vec<u8>, Problem> {
    let failed =
        |why: String| Problem::of(Kind::Unreachable, format!("cannot download {url}: {why}"));
    let response = request(url).await.map_err(|error| {
        failed(causes(&error.without_url())).hint("check the URL and the network")
    })?;

    let length = response.content_length();
    let chunks = futures_util::stream::try_unfold(response, async |mut response| {
        let chunk = response.chunk().await?;
        Ok::<_, reqwest::Error>(chunk.map(|chunk| (chunk, response)))
    });
    let bytes = collect(std::pin::pin!(chunks), length, on_bytes).await;
    bytes.map_err(|why| failed(why).hint("try again"))
}

async fn request(url: &Url) -> reqwest::Result<reqwest::Response> {
    let response = client_for(url)?.get(url.clone()).send().await?;
    response.error_for_status()
}

pub fn client_for(url: &Url) -> reqwest::Result<reqwest::Client> {
    crate::base::tls::install();
    reqwest::Client::builder()
        .redirect(redirect_policy(url))
        .connect_timeout(CONNECT_LIMIT)
        .read_timeout(SILENCE_LIMIT)
        .timeout(TOTAL_LIMIT)
        .build()
}

/// A download that began on https stays on it. One that began on loopback may stay there.
fn redirect_policy(url: &Url) -> redirect::Policy {
    let began_on_https = url.scheme() == "https";
    redirect::Policy::custom(move |next| {
        let is_plain = next.url().scheme() != "https";
        if next.previous().len() > 10 {
            next.error("too many redirects")
        } else if is_plain && (began_on_https || !is_allowed(next.url())) {
            next.error("it redirects to plain http")
        } else {
            next.follow()
        }
    })
}

pub async fn collect<B: AsRef<[u8]>, E: Error>(
    mut chunks: impl Stream<Item = Result<B, E>> + Unpin,
    length: Option<u64>,
    on_bytes: OnBytes<'_>,
) -> Result<Vec<u8>, String> {
    let too_large = || format!("it is over {} MiB", SIZE_LIMIT >> 20);
    if length.is_some_and(|length| length > SIZE_LIMIT) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| causes(&error))?;
        bytes.extend_from_slice(chunk.as_ref());
        if bytes.len() as u64 > SIZE_LIMIT {
            return Err(too_large());
        }
        on_bytes(bytes.len() as u64, length);
    }
    Ok(bytes)
}

/// An error with all that caused it, since the outermost rarely says what to fix.
pub fn causes(error: &dyn Error) -> String {
    let chain: Vec<String> = std::iter::successors(Some(error), |&error| error.source())
        .map(ToString::to_string)
        .collect();
    text::one_line(&chain.join(": "), 600)
}
