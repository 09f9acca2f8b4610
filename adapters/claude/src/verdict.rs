//! What a `result` line means.

use paseka_adapter::Outcome;
use paseka_adapter::json::{self, lenient};
use serde::Deserialize;

use crate::vendor::Vendor;

/// The line that ends a turn. Each field is lenient, because a result that cannot be read would
/// leave the run waiting for one.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResultLine {
    #[serde(deserialize_with = "lenient")]
    subtype: String,
    #[serde(deserialize_with = "lenient")]
    is_error: bool,
    #[serde(deserialize_with = "lenient")]
    result: String,
    #[serde(deserialize_with = "lenient")]
    errors: Vec<String>,
    #[serde(deserialize_with = "lenient")]
    error: ResultError,
    #[serde(deserialize_with = "lenient")]
    terminal_reason: String,
    #[serde(deserialize_with = "lenient")]
    pub stop_reason: String,
    /// Set if the task named one of the agent's own commands.
    #[serde(deserialize_with = "lenient")]
    pub local_command: String,
    #[serde(deserialize_with = "lenient")]
    pub permission_denials: Vec<Denial>,
}

#[derive(Default, Deserialize)]
struct ResultError {
    message: String,
}

#[derive(Deserialize)]
pub struct Denial {
    pub tool_name: String,
}

impl ResultLine {
    /// A line that cannot be read counts as a failure.
    pub fn parse(line: &str) -> Self {
        json::parse(line).unwrap_or(Self {
            is_error: true,
            ..Self::default()
        })
    }

    /// The subtype alone does not decide, because an API error has the subtype `success` too.
    pub fn is_failure(&self) -> bool {
        let has_error_subtype = !matches!(self.subtype.as_str(), "success" | "");
        self.is_error || self.overflowed_context() || has_error_subtype
    }

    /// `own_message` is the agent's last word in its own name, which may be a failure's only cause.
    pub fn into_outcome(self, vendor: Vendor, own_message: Option<&str>) -> Outcome {
        if self.is_failure() {
            self.into_failure(vendor, own_message)
        } else {
            Outcome::completed(self.result)
        }
    }

    fn into_failure(self, vendor: Vendor, own_message: Option<&str>) -> Outcome {
        let id = vendor.id();
        if self.terminal_reason.starts_with("aborted") {
            return Outcome::aborted(format!("{id} was interrupted"));
        }

        let mut failure = match self.error_text(own_message) {
            Some(error) => Outcome::failed(error),
            None => Outcome::failed(format!("{id} reported an error, without a reason")),
        };
        // A history that no longer fits the context would fail again in the same way.
        failure.forget_session = self.overflowed_context();
        failure
    }

    /// The most telling of the fields in which an agent may give its reason.
    fn error_text(&self, own_message: Option<&str>) -> Option<String> {
        let joined_errors = self.errors.join("; ");
        let candidates = [
            joined_errors.as_str(),
            &self.error.message,
            &self.result,
            own_message.unwrap_or_default(),
            &self.terminal_reason,
            &self.subtype,
        ];
        candidates
            .into_iter()
            .find(|text| !text.is_empty() && *text != "success")
            .map(String::from)
    }

    fn overflowed_context(&self) -> bool {
        self.terminal_reason == "prompt_too_long"
    }
}
