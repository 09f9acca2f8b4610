//! OpenClaw's log line for a failed request to the model.
//!
//! Only this line has the provider's own words. The result has OpenClaw's summary of them, which
//! can mislead: it calls a cut stream a timeout.

use paseka_adapter::{Cause, Outcome, delay_in};

/// The longest wait that is left to OpenClaw when the host could wait in its place.
const LONGEST_WAIT_MS: u64 = 60_000;

pub struct FailedRequest {
    summary: String,
    provider_words: String,
    /// How long OpenClaw waits before its next try.
    pub wait_ms: Option<u64>,
}

impl FailedRequest {
    pub fn parse(line: &str) -> Option<Self> {
        let (_, fields) = line.split_once("embedded run agent end: ")?;
        let (_, error) = fields.split_once(" error=")?;
        let (summary, provider_words) = error.split_once(" rawError=").unwrap_or((error, ""));
        Some(Self {
            summary: summary.trim().into(),
            provider_words: provider_words.trim().into(),
            wait_ms: None,
        })
    }

    pub fn notice(&self) -> String {
        self.explain(&self.summary)
    }

    /// Adds the provider's words to an error that is about this request.
    pub fn explain(&self, error: &str) -> String {
        if error.contains(&self.summary) && !error.contains(&self.provider_words) {
            format!("{error} ({})", self.provider_words)
        } else {
            error.into()
        }
    }

    pub fn is_behind(&self, error: &str) -> bool {
        let has = |words: &str| !words.is_empty() && error.contains(words);
        has(&self.summary) || has(&self.provider_words)
    }

    pub fn is_long_limit(&self) -> bool {
        match self.delay_ms() {
            Some(delay_ms) => delay_ms > LONGEST_WAIT_MS,
            None => self.cause() == Some(Cause::Quota),
        }
    }

    pub fn add_cause(&self, outcome: Outcome) -> Outcome {
        outcome.cause(self.cause()).retry_after_ms(self.delay_ms())
    }

    fn cause(&self) -> Option<Cause> {
        if self
            .provider_words
            .to_ascii_lowercase()
            .contains("stream ended")
        {
            return Some(Cause::Network);
        }
        Cause::of_error(&self.provider_words).or_else(|| Cause::of_error(&self.summary))
    }

    /// When a limit ends. A short wait is only OpenClaw's back-off, which says nothing about that.
    fn delay_ms(&self) -> Option<u64> {
        if !matches!(
            self.cause()?,
            Cause::RateLimit | Cause::Quota | Cause::Overloaded
        ) {
            return None;
        }
        let long_wait_ms = self.wait_ms.filter(|ms| *ms > LONGEST_WAIT_MS);
        let words = self.provider_words.replace("Retry-After:", "retry after");
        long_wait_ms.or_else(|| delay_in(&words))
    }
}

/// The wait, if the line announces another try.
pub fn announced_wait_ms(line: &str) -> Option<u64> {
    let (_, fields) = line.split_once("] transient same-model retry ")?;
    let (_, wait) = fields.split_once(" delayMs=")?;
    wait.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notice_of_a_rate_limit_names_it() {
        let log = include_str!("../cases/recordings/rate-limit.stderr.txt");
        let request = log.lines().find_map(FailedRequest::parse).unwrap();
        let notice = request.notice();
        assert!(notice.contains("rate limit") && notice.ends_with("(429 mock failure 429)"));
    }
}
