//! Building what a session's `finish` returns.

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
