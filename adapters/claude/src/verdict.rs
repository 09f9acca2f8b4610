//! What a `result` line means.

use paseka_adapter::Outcome;
use paseka_adapter::json::{self, Raw, lenient};
use serde::Deserialize;

use crate::answer::Answer;
use crate::trouble::Trouble;
use crate::vendor::Vendor;

/// How Qwen's error starts if it was given a schema and the model answered in text.
const QWEN_PLAIN_TEXT_ERROR: &str = "Model produced plain text instead";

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
    /// Claude's answer to a schema. Qwen has its own as the text of `result`.
    structured_output: Option<Raw>,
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

    /// Tells `trouble` what this result, which was read from `line`, says of the provider.
    pub fn report_trouble(&self, line: &str, own_message: Option<&str>, trouble: &mut Trouble) {
        // An interrupt says nothing new, so the cause of the retries that it cut short stands.
        if self.is_interrupted() {
            return;
        }
        if !self.is_failure() || self.missed_schema() || self.is_at_own_limit() {
            trouble.clear();
            return;
        }

        // In any other shape, the result's text may be the model's.
        let is_api_error =
            self.terminal_reason == "api_error" || self.result.starts_with("API Error");
        let result = if is_api_error { &self.result } else { "" };
        let errors = self.errors.join("; ");
        let words = [&errors, &self.error.message, result].join("\n");
        trouble.read_result(line, &words, own_message.is_some());
    }

    pub fn into_outcome(self, vendor: Vendor, answer: &Answer) -> Outcome {
        // The host checks the answer against the schema itself, and can ask again.
        if self.missed_schema() && !answer.last_text().trim().is_empty() {
            return Outcome::completed(answer.last_text());
        }
        if self.is_failure() {
            return self.into_failure(vendor, answer.own_message());
        }

        match self.structured_output {
            Some(output) => Outcome::completed(output.get()),
            None => Outcome::completed(self.result),
        }
    }

    /// `own_message` is the agent's last word in its own name, which may be a failure's only cause.
    fn into_failure(self, vendor: Vendor, own_message: Option<&str>) -> Outcome {
        let id = vendor.id();
        if self.is_interrupted() {
            return Outcome::aborted(format!("{id} was interrupted"));
        }

        let mut failure = match self.error_text(own_message) {
            Some(error) => Outcome::failed(error),
            None => Outcome::failed(format!("{id} reported an error, without a reason")),
        };
        // A history that no longer fits the context would fail again in the same way.
        failure.forget_session = self.overflowed_context();
        if self.is_over_budget() {
            return failure.over_budget();
        }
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

    fn is_interrupted(&self) -> bool {
        self.terminal_reason.starts_with("aborted")
    }

    /// Whether the agent took it for an error that the model did not answer through its tool.
    pub fn missed_schema(&self) -> bool {
        self.subtype == "error_max_structured_output_retries"
            || self.error.message.starts_with(QWEN_PLAIN_TEXT_ERROR)
    }

    fn is_over_budget(&self) -> bool {
        self.subtype == "error_max_budget_usd"
    }

    fn is_at_own_limit(&self) -> bool {
        self.is_over_budget() || self.subtype == "error_max_turns"
    }

    fn overflowed_context(&self) -> bool {
        self.terminal_reason == "prompt_too_long"
    }
}
