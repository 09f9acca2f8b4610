//! Why the provider turned a request down, and for how long.

use paseka_adapter::{Cause, Outcome, delay_in};

/// The longest wait that is left to the agent when the host could wait in its place.
pub const LONGEST_WAIT_MS: u32 = 60_000;

#[derive(Clone, Copy, Default)]
pub struct Rejection {
    pub cause: Option<Cause>,
    pub delay_ms: Option<u64>,
}

impl Rejection {
    pub fn of_cause(cause: Cause) -> Self {
        Self {
            cause: Some(cause),
            delay_ms: None,
        }
    }

    pub fn of_words(words: &str) -> Self {
        Self {
            cause: Cause::of_error(words),
            delay_ms: delay_in(words),
        }
    }

    /// Whether waiting would help.
    pub fn is_limit(self) -> bool {
        matches!(
            self.cause,
            Some(Cause::RateLimit | Cause::Quota | Cause::Overloaded)
        )
    }

    pub fn is_long_limit(self) -> bool {
        match self.delay_ms {
            Some(delay_ms) => self.is_limit() && delay_ms > LONGEST_WAIT_MS.into(),
            None => self.cause == Some(Cause::Quota),
        }
    }

    pub fn add_to(self, outcome: Outcome) -> Outcome {
        let delay_ms = self.delay_ms.filter(|_| self.is_limit());
        outcome.cause(self.cause).retry_after_ms(delay_ms)
    }
}
