//! What the agent sends.

use paseka_adapter::json::{self, Raw};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::RpcError;

/// One line, sorted by what it asks of the client. `C` names a call, and `P` holds the fields of
/// every notification that the client reads.
pub enum Incoming<C, P> {
    /// The answer to a call, with its result as JSON text.
    Reply(C, Result<String, RpcError>),
    /// A method and its params.
    Notification(String, P),
    /// The agent waits for an answer to this method. Read its params with [`params_of`].
    Request(RequestId, String),
}

/// The id of the agent's request, kept as it was spelt: it may be a string.
pub struct RequestId(pub(crate) Raw);

/// The fields of a request, a notification and a reply. Which are present tells the three apart.
#[derive(Deserialize)]
pub(crate) struct Frame<P> {
    pub id: Option<Raw>,
    pub method: Option<String>,
    pub params: Option<P>,
    /// `"result": null` is a reply, while a log line that only has an `id` is not.
    #[serde(default, deserialize_with = "some_even_if_null")]
    pub result: Option<Raw>,
    pub error: Option<Raw>,
}

impl<P: DeserializeOwned> Frame<P> {
    pub fn parse(line: &str) -> Option<Self> {
        if !line.trim_start().starts_with('{') {
            return None;
        }
        json::parse(line).or_else(|| Self::parse_without_params(line))
    }

    /// A request must be answered even if its params have an unforeseen shape.
    fn parse_without_params(line: &str) -> Option<Self> {
        let frame: Frame<IgnoredAny> = json::parse(line)?;
        Some(Self {
            id: frame.id,
            method: frame.method,
            params: None,
            result: frame.result,
            error: frame.error,
        })
    }
}

fn some_even_if_null<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Raw>, D::Error> {
    Raw::deserialize(field).map(Some)
}

/// Parses a line's params again, for a method that is too rare to earn fields in the common type.
pub fn params_of<T: DeserializeOwned>(line: &str) -> Option<T> {
    #[derive(Deserialize)]
    struct WithParams {
        params: Raw,
    }

    let frame: WithParams = json::parse(line)?;
    json::from_raw(&frame.params)
}
