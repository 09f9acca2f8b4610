//! The error that an agent gives in reply to a call.

use std::fmt;

use paseka_adapter::Outcome;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The message that JSON-RPC libraries give for any exception. It names no cause.
pub(crate) const INTERNAL_ERROR: &str = "Internal error";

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

#[derive(Deserialize)]
struct DataWithDetails {
    details: String,
}

/// Data with any further key is shown whole, as that key may be the cause.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DataWithMessage {
    message: String,
    http_status: Option<u16>,
}

impl DataWithMessage {
    fn into_text(self) -> String {
        match self.http_status {
            Some(status) if !self.message.contains(&status.to_string()) => {
                format!("{} (HTTP {status})", self.message)
            }
            _ => self.message,
        }
    }
}

impl RpcError {
    /// The code for a method that the other side does not have.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The code for a request that was understood and cannot be served.
    pub const INTERNAL: i64 = -32603;

    /// Some agents send a bare string in place of the error object.
    pub(crate) fn from_raw(raw: &Raw) -> Self {
        match json::from_raw(raw) {
            Some(error) => error,
            None => Self {
                message: json::text(raw),
                ..Self::default()
            },
        }
    }

    /// Parses the error's `data`.
    pub fn data<T: DeserializeOwned>(&self) -> Option<T> {
        json::from_raw(self.data.as_deref()?)
    }

    /// The outcome of a run that ends because a call of `method` got this error.
    pub fn to_failure(&self, method: &str) -> Outcome {
        Outcome::failed(format!("`{method}` failed: {self}"))
    }

    /// The error's `data` as text for people, if it says anything.
    fn details(&self) -> Option<String> {
        let data = self.data.as_deref()?;
        let text = if let Some(DataWithDetails { details }) = json::from_raw(data) {
            details
        } else if let Some(data) = json::from_raw::<DataWithMessage>(data) {
            data.into_text()
        } else {
            json::text(data)
        };
        let is_only_punctuation = !text.contains(char::is_alphanumeric);
        if is_only_punctuation {
            return None;
        }
        Some(text)
    }
}

/// Shows the data too, because the message of many agents is only "Internal error".
impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = &self.message;
        match self.details() {
            Some(details) if message.is_empty() => f.write_str(&details),
            Some(details) => write!(f, "{message}: {details}"),
            None if message.is_empty() && self.code == Self::INTERNAL => {
                f.write_str(INTERNAL_ERROR)
            }
            None if message.is_empty() => write!(f, "error {}", self.code),
            None => f.write_str(message),
        }
    }
}
