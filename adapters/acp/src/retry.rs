//! An agent's notice that it will call the model again.

use paseka_adapter::{Cause, Outcome, delay_in};

/// A longer wait is left to a host that can wait or fall back.
const LONGEST_WAIT_MS: u64 = 60_000;

pub struct Retry {
    notice: String,
    pub cause: Option<Cause>,
    delay_ms: Option<u64>,
}

impl Retry {
    pub fn new(notice: &str) -> Self {
        // Hermes words its delay in a way of its own.
        let usual_words = notice.replace("Retrying API call in ", "Retrying in ");
        Self {
            notice: notice.into(),
            cause: Cause::of_error(notice),
            delay_ms: delay_in(&usual_words),
        }
    }

    /// The failure to report in place of waiting, if the wait is long or in vain.
    pub fn lasting_failure(&self) -> Option<Outcome> {
        let cause = self.cause?;
        let is_used_up = matches!(cause, Cause::Quota | Cause::Credit);
        let long_delay = self.delay_ms.filter(|&delay| delay > LONGEST_WAIT_MS);
        // Providers also call a limit per minute a quota, and then they name a short delay.
        let is_brief_quota = cause == Cause::Quota && self.delay_ms.is_some();
        let is_lasting = long_delay.is_some() || (is_used_up && !is_brief_quota);
        if !is_lasting {
            return None;
        }
        Some(
            Outcome::failed(&self.notice)
                .cause(cause)
                .retry_after_ms(long_delay),
        )
    }
}
