//! Judging a run once its process has ended.

use paseka_adapter::{End, Outcome, ResumeVerdict};

use super::{RunSession, StepState};
use crate::vendor::Vendor;

const KEY_HINT: &str =
    "set the provider's key variable, name yours with `api_key_env`, or use `auth login`";
const MODEL_HINT: &str = "this usually means an unknown model or a provider with no key: see the \
    agent's `models` command";

const HINTS: &[(&str, &str)] = &[
    ("API key", KEY_HINT),
    ("(HTTP 401)", KEY_HINT),
    ("Unexpected server error", MODEL_HINT),
    (
        "a refused permission",
        "set `yolo: true`, or allow the tool in the agent's `permission` config",
    ),
    (
        "Unrecognized flag",
        "check `extra_args`; for opencode 2, set the option `version: 2`",
    ),
    (
        "[boolean]",
        "the agent rejected a flag: check `extra_args`, and that it is up to date",
    ),
];

impl RunSession {
    pub(super) fn outcome(&mut self, end: &End) -> Outcome {
        let outcome = match self.error.take() {
            Some(error) => self.outcome_of_error(error.text, end),
            None => self.outcome_of_last_step(end),
        };
        let outcome = outcome.with_answer(self.answer.take_text());

        let verdict = self.resume_verdict(&outcome);
        outcome.resume(verdict).hint_from(HINTS)
    }

    fn outcome_of_error(&self, error: String, end: &End) -> Outcome {
        if !error.starts_with("Unexpected server error") {
            return Outcome::failed(error);
        }
        match &self.server_failure {
            Some(cause) => Outcome::failed(format!("Unexpected server error: {cause}")),
            None => Outcome::failed(end.explain(&error)),
        }
    }

    /// Judges a run that has no error of its own.
    fn outcome_of_last_step(&self, end: &End) -> Outcome {
        let exit_is_expected = self.recovered && end.code == Some(1);
        let crashed = end.crashed() && !exit_is_expected;

        let what_happened = match &self.state {
            StepState::Answered if !crashed => return Outcome::completed(""),
            StepState::Broken(reason) => return Outcome::failed(reason),
            StepState::Answered => "failed after its answer",
            StepState::NotStarted => "ended without asking the model",
            StepState::Open | StepState::Continuing => {
                if self.permission_refused {
                    "stopped at a refused permission"
                } else {
                    "stopped before it finished"
                }
            }
        };
        let summary = format!("{} {what_happened}", self.vendor.name());
        Outcome::failed(end.explain(&summary))
    }

    fn resume_verdict(&self, outcome: &Outcome) -> ResumeVerdict {
        let reached_model = self.state != StepState::NotStarted;
        if !self.resumed || reached_model {
            ResumeVerdict::NotRejected
        } else if outcome.error_has(&["Session not found"]) {
            ResumeVerdict::Rejected
        } else if self.vendor == Vendor::V1 {
            ResumeVerdict::NotRejected
        } else {
            ResumeVerdict::Unknown
        }
    }
}
