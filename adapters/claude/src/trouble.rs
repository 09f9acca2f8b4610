//! Why the provider is turning the agent down, from the agent's error events.

use paseka_adapter::json::{self, lenient};
use paseka_adapter::{Cause, Outcome, delay_in};
use serde::Deserialize;

/// A host that can wait or fall back does better than an agent that sits out this long.
const LONG_WAIT_MS: u64 = 60_000;

/// The fields by which a retry notice, a message of the agent's own or a result names an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorFields {
    /// The broad kind.
    #[serde(deserialize_with = "lenient")]
    error: String,
    /// The narrow kind.
    #[serde(deserialize_with = "lenient")]
    api_error: String,
    #[serde(alias = "api_error_status", deserialize_with = "lenient")]
    error_status: Option<u16>,
    #[serde(deserialize_with = "lenient")]
    terminal_reason: String,
    #[serde(deserialize_with = "lenient")]
    retry_delay_ms: Option<f64>,
}

impl ErrorFields {
    fn parse(line: &str) -> Self {
        json::parse(line).unwrap_or_default()
    }

    fn cause(&self) -> Option<Cause> {
        if self.api_error == "usage_limit_reached" {
            return Some(Cause::Quota);
        }
        if self.terminal_reason == "prompt_too_long" {
            return Some(Cause::Context);
        }

        match self.error.as_str() {
            "authentication_failed" => Some(Cause::Auth),
            "billing_error" => Some(Cause::Credit),
            "rate_limit" => Some(Cause::RateLimit),
            "overloaded" => Some(Cause::Overloaded),
            "model_not_found" => Some(Cause::Model),
            _ => self.error_status.and_then(Cause::of_status),
        }
    }
}

#[derive(Deserialize)]
struct RateLimitEvent {
    rate_limit_info: PlanWindow,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PlanWindow {
    status: String,
    resets_at: Option<u64>,
    /// The account pays for what goes beyond the plan, so its requests are still served.
    is_using_overage: bool,
}

/// What has gone wrong since the model last answered.
#[derive(Default)]
pub struct Trouble {
    cause: Option<Cause>,
    /// How long the agent said that it would wait before its next try.
    wait_ms: Option<u64>,
    /// The delay that the provider's words name.
    provider_delay_ms: Option<u64>,
    full_window: Option<PlanWindow>,
}

impl Trouble {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Reads a `rate_limit_event`, which a healthy run has too.
    pub fn read_plan_window(&mut self, line: &str) {
        let Some(RateLimitEvent { rate_limit_info }) = json::parse(line) else {
            return;
        };
        let is_full = rate_limit_info.status == "rejected" && !rate_limit_info.is_using_overage;
        self.full_window = is_full.then_some(rate_limit_info);
    }

    /// Reads Claude's `api_retry`.
    pub fn read_retry(&mut self, line: &str) {
        let fields = ErrorFields::parse(line);
        self.cause = match fields.error_status {
            Some(_) => fields.cause(),
            // No status means that no reply came.
            None => fields.cause().or(Some(Cause::Network)),
        };
        self.wait_ms = fields.retry_delay_ms.map(|ms| ms as u64);
    }

    /// Reads Qwen's `Retrying in 60s (attempt 1/10): [API Error: 429 …]`.
    pub fn read_qwen_retry(&mut self, line: &str) {
        self.cause = Cause::of_error(line);
        self.provider_delay_ms = line
            .split_once("): ")
            .and_then(|(_, error)| delay_in(error));
        self.wait_ms = delay_in(line);
    }

    /// Reads a line that ends the tries. `words` are the agent's own, never the model's.
    pub fn read_error(&mut self, line: &str, words: &str) {
        self.cause = match (ErrorFields::parse(line).cause(), Cause::of_error(words)) {
            // The status 429 does not tell these three apart.
            (Some(Cause::RateLimit), Some(closer @ (Cause::Quota | Cause::Credit))) => Some(closer),
            (named, worded) => named.or(worded),
        };
        self.provider_delay_ms = delay_in(words);
        self.wait_ms = None;
    }

    /// Reads a failed result. It often repeats the agent's last message, with fewer details.
    pub fn read_result(&mut self, line: &str, words: &str, repeats_message: bool) {
        let earlier_cause = self.cause;
        self.read_error(line, words);
        if repeats_message {
            self.cause = earlier_cause.or(self.cause);
        }
    }

    /// Whether the agent is about to sit out a used-up plan or a long wait.
    pub fn is_long_limit(&self) -> bool {
        match self.cause() {
            Some(Cause::Quota | Cause::Credit) => true,
            Some(Cause::RateLimit | Cause::Overloaded) => self.wait_ms >= Some(LONG_WAIT_MS),
            _ => false,
        }
    }

    /// Adds the cause to a failure, and when to try again.
    pub fn explain(&self, failure: Outcome) -> Outcome {
        let cause = self.cause();
        let failure = failure.cause(cause);
        if !matches!(
            cause,
            Some(Cause::Quota | Cause::RateLimit | Cause::Overloaded)
        ) {
            return failure;
        }

        let resets_at = self
            .full_window
            .as_ref()
            .and_then(|window| window.resets_at);
        if cause == Some(Cause::Quota) && resets_at.is_some() {
            return failure.retry_at(resets_at);
        }
        failure.retry_after_ms(self.provider_delay_ms.or(self.wait_ms))
    }

    fn cause(&self) -> Option<Cause> {
        match self.cause {
            Some(Cause::RateLimit) | None if self.full_window.is_some() => Some(Cause::Quota),
            cause => cause,
        }
    }
}
