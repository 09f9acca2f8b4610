//! What copilot has said of the provider's refusals.

use paseka_adapter::{Cause, Outcome, delay_in};

use crate::event::Data;

/// A longer wait is left to a host that can wait or fall back.
const LONGEST_WAIT_MS: u64 = 60_000;

/// The last refusal, until the model answers again.
#[derive(Default)]
pub struct Limit {
    cause: Option<Cause>,
    delay_ms: Option<u64>,
}

impl Limit {
    pub fn read_call_failure(&mut self, data: &Data, words: &str) {
        self.cause = data.cause(words);
        self.delay_ms = delay_in(words);
    }

    /// The error that ends a session is often vaguer than the failed call before it.
    pub fn read_error(&mut self, data: &Data, words: &str) {
        let cause = data.cause(words);
        let is_vaguer = cause.is_none() || (cause == Some(Cause::RateLimit) && self.is_used_up());
        if !is_vaguer {
            self.cause = cause;
        }
        self.delay_ms = delay_in(words).or(self.delay_ms);
    }

    pub fn read_reset(&mut self, data: &Data) {
        if let Some(seconds) = data.retry_after_seconds {
            self.delay_ms = Some(seconds.saturating_mul(1000));
        }
    }

    /// Whether copilot's own retries would be in vain.
    pub fn is_lasting(&self) -> bool {
        match self.delay_ms {
            Some(delay) => self.cause.is_some() && delay > LONGEST_WAIT_MS,
            None => self.is_used_up(),
        }
    }

    fn is_used_up(&self) -> bool {
        matches!(self.cause, Some(Cause::Quota | Cause::Credit))
    }

    pub fn explain(&self, failure: Outcome) -> Outcome {
        failure.cause(self.cause).retry_after_ms(self.delay_ms)
    }
}
