//! Text that the host passes on, after it has filled in the secret references.

use crate::{Escape, Payload, json};

impl Payload {
    /// Plain text: a secret reference in it becomes the secret as it is.
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            escape: Escape::Verbatim,
        }
    }

    /// A JSON document: a secret reference in one of its strings becomes the secret, escaped.
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self {
            text: json::to_string(value),
            escape: Escape::Json,
        }
    }
}
