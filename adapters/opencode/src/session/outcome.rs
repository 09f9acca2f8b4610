//! Judging a run once its process has ended.

use paseka_adapter::{Cause, End, Outcome, ResumeVerdict, Status};

use super::{CUT_STREAM, RunSession, StepState};
use crate::failure::Failure;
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
            Some(error) => self.outcome_of_error(error, end),
            None => self.with_cause_of_retries(self.outcome_of_last_step(end)),
        };
        let outcome = outcome.with_answer(self.answer.take_text());

        let verdict = self.resume_verdict(&outcome);
        outcome.resume(verdict).hint_from(HINTS)
    }

    fn outcome_of_error(&self, error: Failure, end: &End) -> Outcome {
        if !error.text.starts_with("Unexpected server error") {
            return error.rejection.add_to(Outcome::failed(error.text));
        }
        match &self.server_failure {
            Some(cause) => Outcome::failed(format!("Unexpected server error: {cause}"))
                .cause(Cause::of_error(cause)),
            None => Outcome::failed(end.explain(&error.text)),
        }
    }

    /// The host may have ended the run while opencode was retrying.
    fn with_cause_of_retries(&self, outcome: Outcome) -> Outcome {
        if outcome.status == Status::Completed {
            return outcome;
        }
        match &self.failed_request {
            Some(request) => request.rejection.add_to(outcome),
            None if outcome.error.as_deref() == Some(CUT_STREAM) => outcome.cause(Cause::Network),
            None => outcome,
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
