//! Building what a session's `finish` returns.

use crate::{Cause, Pair, delay_in};
use crate::{Outcome, ResumeVerdict, Status};

impl Outcome {
    /// The agent ended well, with this last answer.
    pub fn completed(text: impl Into<String>) -> Self {
        Self::new(Status::Completed, text.into(), None)
    }

    /// The run failed. Use the agent's own words where there are any.
    pub fn failed(error: impl Into<String>) -> Self {
        Self::new(Status::Failed, String::new(), Some(error.into()))
    }

    /// The agent gave the turn up without being asked to.
    pub fn aborted(error: impl Into<String>) -> Self {
        Self::new(Status::Aborted, String::new(), Some(error.into()))
    }

    /// Keeps the agent's answer in an outcome that is not a success, so that it is not lost.
    pub fn with_answer(mut self, text: impl Into<String>) -> Self {
        self.text = text.into();
        self
    }

    /// Says why the provider turned the agent down, if that is known.
    pub fn cause(self, cause: impl Into<Option<Cause>>) -> Self {
        self.with_extra("cause", cause.into().map(Cause::wire_name))
    }

    /// When the limit ends, in Unix seconds, if that is known.
    pub fn retry_at(self, unix_seconds: impl Into<Option<u64>>) -> Self {
        self.with_extra("retry-at", unix_seconds.into())
    }

    /// As [`Outcome::retry_at`], as a delay from the agent's end.
    pub fn retry_after_ms(self, delay: impl Into<Option<u64>>) -> Self {
        self.with_extra("retry-after-ms", delay.into())
    }

    /// Takes the cause and the delay from the error, unless they are set. It is for an error that
    /// holds the provider's words, and nothing that the model wrote.
    pub fn cause_from_error(self) -> Self {
        let error = self.error.clone().unwrap_or_default();
        self.cause(Cause::of_error(&error))
            .retry_after_ms(delay_in(&error))
    }

    /// The agent stopped at [`Request::budget_usd`](crate::Request::budget_usd).
    pub fn over_budget(self) -> Self {
        self.with_extra("over-budget", Some(true))
    }

    /// The first value of a key stands.
    fn with_extra(mut self, key: &str, value: Option<impl ToString>) -> Self {
        if let Some(value) = value
            && !self.extra.iter().any(|pair| pair.key == key)
        {
            self.extra.push(Pair::new(key, value.to_string()));
        }
        self
    }
    /// Says what the user can do about the error.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Takes the hint of the first `(phrase, hint)` whose phrase the error has.
    pub fn hint_from(self, hints: &[(&str, &str)]) -> Self {
        for &(phrase, hint) in hints {
            if self.error_has(&[phrase]) {
                return self.hint(hint);
            }
        }
        self
    }

    /// Whether the error has one of these phrases, in any letter case.
    pub fn error_has(&self, phrases: &[&str]) -> bool {
        let error = self.error.as_deref().unwrap_or_default();
        let error = error.to_ascii_lowercase();
        phrases
            .iter()
            .any(|phrase| error.contains(&phrase.to_ascii_lowercase()))
    }

    /// Says what became of the request to resume.
    pub fn resume(mut self, verdict: ResumeVerdict) -> Self {
        self.resume = verdict;
        self
    }

    fn new(status: Status, text: String, error: Option<String>) -> Self {
        Self {
            status,
            text,
            error,
            hint: None,
            resume: ResumeVerdict::NotRejected,
            relaunch: false,
            forget_session: false,
            extra: Vec::new(),
        }
    }
}
