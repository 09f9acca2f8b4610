//! What the agent sends.

use std::fmt;

use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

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

/// An error reply.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct RpcError {
    /// Vendors use codes loosely, so match on the text too.
    #[serde(deserialize_with = "json::lenient")]
    pub code: i64,
    #[serde(deserialize_with = "json::lenient")]
    message: String,
    data: Option<Raw>,
}

impl RpcError {
    /// The code for a method that the other side does not have.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The code for a request that was understood and cannot be served.
    pub const INTERNAL: i64 = -32603;

    /// Parses the error's `data`.
    pub fn data<T: DeserializeOwned>(&self) -> Option<T> {
        json::from_raw(self.data.as_deref()?)
    }

    /// Some agents send a bare string in place of the error object.
    pub(crate) fn read(raw: &Raw) -> Self {
        json::from_raw(raw).unwrap_or_else(|| Self {
            message: json::text(raw),
            ..Self::default()
        })
    }
}

/// The message and the data: many agents say only "Internal error" in the first.
impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[derive(Deserialize)]
        struct Data {
            details: String,
        }
        let data = self
            .data()
            .map(|Data { details }| details)
            .or_else(|| self.data.as_deref().map(json::text));
        match (self.message.as_str(), data.as_deref().unwrap_or_default()) {
            ("", "" | "{}") => write!(f, "error {}", self.code),
            (text, "" | "{}") | ("", text) => f.write_str(text),
            (message, data) => write!(f, "{message}: {data}"),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Frame<P> {
    pub id: Option<Raw>,
    pub method: Option<String>,
    pub params: Option<P>,
    #[serde(default, deserialize_with = "present")]
    pub result: Option<Raw>,
    pub error: Option<Raw>,
}

impl<P: DeserializeOwned> Frame<P> {
    /// Params of an unforeseen shape are dropped alone, since a request must still be answered.
    pub fn parse(line: &str) -> Option<Self> {
        if !line.trim_start().starts_with('{') {
            return None;
        }
        json::parse(line).or_else(|| {
            let Frame::<IgnoredAny> {
                id,
                method,
                result,
                error,
                ..
            } = json::parse(line)?;
            Some(Self {
                id,
                method,
                params: None,
                result,
                error,
            })
        })
    }
}

/// `"result": null` is a reply, while a log line that only has an `id` is not.
fn present<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Option<Raw>, D::Error> {
    Raw::deserialize(field).map(Some)
}

/// Parses a line's params again, for a method that is too rare to earn fields in the common type.
pub fn params_of<T: DeserializeOwned>(line: &str) -> Option<T> {
    #[derive(Deserialize)]
    struct Params {
        params: Raw,
    }
    json::from_raw(&json::parse::<Params>(line)?.params)
}
