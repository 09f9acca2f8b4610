//! Why the provider turned a request down, and for how long. pi passes on only the error's text.

use paseka_adapter::{Cause, Outcome, delay_in};

/// The longest wait that is left to the agent when the host could wait in its place.
const LONGEST_WAIT_MS: u64 = 60_000;

/// The agent's own phrases, and those of providers that it passes on, in lower case.
const PHRASES: [(&str, Cause); 8] = [
    ("usagelimiterror", Cause::Quota),
    ("stream ended before", Cause::Network),
    ("stream ended without", Cause::Network),
    ("socket hang up", Cause::Network),
    ("no models available", Cause::Auth),
    ("incorrect api key", Cause::Auth),
    ("unknown provider", Cause::Model),
    ("not_found_error", Cause::Model),
];

#[derive(Clone, Copy, Default)]
pub struct Rejection {
    cause: Option<Cause>,
    delay_ms: Option<u64>,
}

impl Rejection {
    pub fn of(error: &str) -> Self {
        let error = error.to_ascii_lowercase();
        let known = PHRASES.iter().find(|(phrase, _)| error.contains(phrase));
        Self {
            cause: known
                .map(|(_, cause)| *cause)
                .or_else(|| Cause::of_error(&error)),
            delay_ms: header_delay_ms(&error).or_else(|| delay_in(&error)),
        }
    }

    /// The agent's wait before its next try counts only if it is long. A short one is a back-off,
    /// which says nothing about the limit.
    pub fn with_announced_wait(mut self, wait_ms: Option<u64>) -> Self {
        let long_wait_ms = wait_ms.filter(|ms| *ms > LONGEST_WAIT_MS);
        self.delay_ms = self.delay_ms.max(long_wait_ms);
        self
    }

    pub fn is_long_limit(self) -> bool {
        match self.delay_ms {
            Some(delay_ms) => self.is_limit() && delay_ms > LONGEST_WAIT_MS,
            None => self.cause == Some(Cause::Quota),
        }
    }

    pub fn add_to(self, outcome: Outcome) -> Outcome {
        let delay_ms = self.delay_ms.filter(|_| self.is_limit());
        outcome.cause(self.cause).retry_after_ms(delay_ms)
    }

    /// Whether waiting would help.
    fn is_limit(self) -> bool {
        matches!(
            self.cause,
            Some(Cause::RateLimit | Cause::Quota | Cause::Overloaded)
        )
    }
}

/// The provider's `Retry-After`, as omp or pi words it.
fn header_delay_ms(error: &str) -> Option<u64> {
    if let Some(ms) = number_after("retry-after-ms=", error) {
        return Some(ms);
    }
    let seconds = number_after("server requested ", error)?;
    Some(seconds.saturating_mul(1000))
}

fn number_after(marker: &str, text: &str) -> Option<u64> {
    let (_, rest) = text.split_once(marker)?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}
