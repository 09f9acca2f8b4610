//! From the agent's exit to the outcome. Several agents report a failed turn as a good one, so a
//! success is checked against what else they have left.

use paseka_adapter::{Cause, End, Outcome, Output, ResumeVerdict, Status};
use paseka_jsonrpc::final_outcome;

use super::Client;
use crate::kimi::SessionFiles;
use crate::vendor::Quirk;

const LOGIN_ERRORS: &[&str] = &[
    "authenticat",
    "unauthorized",
    "api key",
    "not logged in",
    "login required",
    "login has expired",
];
const HINTS: &[(&str, &str)] = &[
    (
        "agentAlias",
        "name one of ZeroClaw's agents in the option `agent_alias`",
    ),
    (
        "failed to generate a response",
        "the work may be done all the same: look at the workspace before a retry",
    ),
    (
        "did not answer `initialize`",
        "check that the command starts an ACP server, as `opencode acp` does",
    ),
];

impl Client {
    /// Stderr is not in step with stdout, so it can be judged only once the agent is gone.
    pub(super) fn check_stderr(&mut self, out: &mut Output) {
        let Some(turn) = &self.turn else {
            return;
        };

        let mut failure = self.api_errors.failure_behind(turn.answer_text());
        if failure.is_none() && !turn.reply_has_usage {
            failure = self.hermes_troubles.explain_early_end(out);
        }
        if let Some(failure) = failure {
            self.overturn_success(failure);
        }
    }

    pub(super) fn start_reading_kimi_files(&mut self, out: &mut Output) {
        if let Some(turn) = &self.turn
            && self.vendor.has(Quirk::KimiSessionFiles)
        {
            let needs_usage = !turn.meter.has_tokens();
            self.kimi_files =
                SessionFiles::start(&self.request, &self.session_id, needs_usage, out);
        }
    }

    /// Any verdict but a success stands, and so does the lack of one.
    pub(super) fn overturn_success(&mut self, failure: Outcome) {
        if let Some(verdict) = &mut self.verdict
            && verdict.status == Status::Completed
        {
            *verdict = failure;
        }
    }

    pub(super) fn take_outcome(&mut self, end: &End) -> Outcome {
        let was_cut_short = self.cancelled || self.verdict.is_none();
        let mut outcome = final_outcome(self.verdict.take(), self.peer.pending_handshake(), end);
        if was_cut_short && outcome.status != Status::Completed {
            outcome = outcome.cause(self.retry_cause());
        }
        // The answer is added only now, because text can follow the reply to the prompt.
        if let Some(turn) = &self.turn {
            outcome = outcome.with_answer(turn.answer_text());
        }
        outcome.forget_session = outcome.resume == ResumeVerdict::Rejected;
        self.with_hint(outcome)
    }

    /// Why the agent was waiting to call the model again, if it was.
    fn retry_cause(&self) -> Option<Cause> {
        match &self.kimi_files {
            Some(files) => files.retry_cause,
            None => self.turn.as_ref()?.retry.as_ref()?.cause,
        }
    }

    fn with_hint(&self, outcome: Outcome) -> Outcome {
        if outcome.hint.is_some() {
            outcome
        } else if outcome.error_has(LOGIN_ERRORS) {
            outcome.hint(self.greeting.login_hint(self.vendor))
        } else {
            outcome.hint_from(HINTS)
        }
    }
}
