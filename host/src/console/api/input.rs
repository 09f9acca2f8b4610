//! The query and the body that several routes take.

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

use crate::base::{duration, text};
use crate::console::refusal::Refusal;
use crate::ops::search::Search;
use crate::plan::Colony;

const DEFAULT_LIMIT: usize = 100;
const LARGEST_LIMIT: usize = 1000;

/// The query of a list. An empty value is as none.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    /// Names with commas between them.
    #[serde(alias = "state")]
    status: String,
    pub bee: String,
    trace: String,
    since: String,
    q: String,
    offset: usize,
    limit: Option<usize>,
}

impl ListQuery {
    pub fn search<Status: DeserializeOwned>(
        self,
        colony: &Colony,
    ) -> Result<Search<Status>, Refusal> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if limit > LARGEST_LIMIT {
            return Err(Refusal::malformed(format!(
                "`limit` is at most {LARGEST_LIMIT}; `offset` gives the next page"
            )));
        }
        let mut statuses = Vec::new();
        for name in self
            .status
            .to_lowercase()
            .split(',')
            .filter_map(text::non_blank)
        {
            let status = Status::deserialize(StrDeserializer::<Error>::new(name.trim()));
            statuses
                .push(status.map_err(|error| Refusal::malformed(format!("`status`: {error}")))?);
        }
        let bee_names = match text::non_empty(self.bee) {
            Some(stem) => vec![colony.config.recorded_name(&stem), stem],
            None => Vec::new(),
        };
        Ok(Search {
            statuses,
            bee_names,
            trace: text::non_empty(self.trace),
            since: since(&self.since)?,
            words: self.q,
            offset: self.offset,
            limit,
        })
    }
}

/// An age such as `12h`, or a time as the API writes it.
pub fn since(written: &str) -> Result<Option<Timestamp>, Refusal> {
    if written.is_empty() {
        return Ok(None);
    }
    if let Ok(time) = written.parse() {
        return Ok(Some(time));
    }
    let age = duration::parse_age(written)
        .map_err(|problem| Refusal::malformed(format!("`since`: {problem}")))?;
    Ok(Timestamp::now().checked_sub(age).ok())
}

/// A JSON body that may be left out, since all of its fields are optional.
pub struct Optional<T>(pub T);

impl<T: DeserializeOwned + Default, State: Send + Sync> FromRequest<State> for Optional<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &State) -> Result<Self, Response> {
        let body = Bytes::from_request(request, state)
            .await
            .map_err(IntoResponse::into_response)?;
        if body.is_empty() {
            return Ok(Self(T::default()));
        }
        let malformed = |error| Refusal::malformed(format!("the body: {error}")).into_response();
        serde_json::from_slice(&body).map(Self).map_err(malformed)
    }
}
