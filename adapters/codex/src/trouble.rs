//! Why the provider is turning codex down, from codex's error events.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Cause, Outcome, delay_in};
use serde::Deserialize;

use crate::event::{TurnError, error_text};

/// The windows of the account's plan.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RateLimits {
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Window {
    used_percent: f64,
    resets_at: Option<u64>,
}

/// What has gone wrong since the model last answered.
#[derive(Default)]
pub struct Trouble {
    cause: Option<Cause>,
    delay_ms: Option<u64>,
    /// When the last of the plan's full windows resets.
    plan_resets_at: Option<u64>,
}

impl Trouble {
    pub fn model_answered(&mut self) {
        self.cause = None;
        self.delay_ms = None;
    }

    /// Codex reports the limits after every model call, with no windows if the provider named none.
    pub fn read_limits(&mut self, limits: RateLimits) {
        if limits.primary.is_none() && limits.secondary.is_none() {
            return;
        }
        self.plan_resets_at = [limits.primary, limits.secondary]
            .into_iter()
            .flatten()
            .filter(|window| window.used_percent >= 100.0)
            .filter_map(|window| window.resets_at)
            .max();
    }

    pub fn read_error(&mut self, raw: &Raw) {
        let words = error_text(raw);
        self.delay_ms = delay_in(&words);
        self.cause = match json::from_raw(raw) {
            Some(error) => cause_of(&error, &words),
            None => Cause::of_error(&words),
        };
    }

    /// Whether the provider has asked codex to come back later.
    pub fn is_limit(&self) -> bool {
        matches!(
            self.cause,
            Some(Cause::RateLimit | Cause::Quota | Cause::Overloaded)
        )
    }

    /// Adds the cause to a failure, and when to try again.
    pub fn explain(&self, failure: Outcome) -> Outcome {
        let failure = failure.cause(self.cause);
        if self.cause == Some(Cause::Quota) && self.plan_resets_at.is_some() {
            failure.retry_at(self.plan_resets_at)
        } else if self.is_limit() {
            failure.retry_after_ms(self.delay_ms)
        } else {
            failure
        }
    }
}

fn cause_of(error: &TurnError, words: &str) -> Option<Cause> {
    match error.kind() {
        // An API account with no money left has this kind too, and no wait helps it.
        "usageLimitExceeded" if words.contains("billing details") => Some(Cause::Credit),
        "usageLimitExceeded" => Some(Cause::Quota),
        "apiKeySpendLimitExceeded"
        | "projectSpendLimitExceeded"
        | "organizationSpendLimitExceeded" => Some(Cause::Credit),
        "rateLimitExceeded" => Some(Cause::RateLimit),
        "serverOverloaded" | "flexUnavailable" => Some(Cause::Overloaded),
        "contextWindowExceeded" => Some(Cause::Context),
        "unauthorized" => Some(Cause::Auth),
        "modelNotFound" => Some(Cause::Model),
        "httpConnectionFailed"
        | "responseStreamConnectionFailed"
        | "responseStreamDisconnected"
        | "responseTooManyFailedAttempts" => match error.http_status() {
            Some(status) => Cause::of_status(status).or(Cause::of_error(words)),
            None => Cause::of_error(words).or(Some(Cause::Network)),
        },
        // This is how codex reports a cut stream once it has given up.
        _ if words.contains("stream disconnected") => {
            Cause::of_error(words).or(Some(Cause::Network))
        }
        _ => Cause::of_error(words),
    }
}
