//! From the verdict to the closing of stdin.

use paseka_adapter::{Outcome, Output, Status};
use serde_json::json;

use super::silence::SilenceWatch;
use super::{Call, Client};
use crate::retry::Retry;

/// Some agents send their last text or their usage after the reply to the prompt.
pub const QUIET_TIMER: &str = "quiet";
const QUIET_MS: u32 = 250;
const MAX_QUIET_EXTENSIONS: u32 = 7;

/// `session/close` frees the lock that some agents hold on a session. This limits the wait for it.
pub const CLOSE_TIMER: &str = "close";
const CLOSE_MS: u32 = 2_000;

/// This leaves room for the longest wait for quiet, the close and the exit.
const DRAIN_MS: u32 = 6_000;

impl Client {
    /// The agent has ended its turn. Waits for its last notifications before closing the session.
    pub(super) fn end_turn(&mut self, verdict: Outcome, out: &mut Output) {
        self.record_verdict(verdict, out);
        out.settle_within(DRAIN_MS);

        self.silence = SilenceWatch::default();
        out.set_timer(QUIET_TIMER, QUIET_MS);
    }

    /// Leaves a long wait to the host. The cancel lets the agent save the session for a resume.
    pub(super) fn stop_at_lasting_limit(&mut self, out: &mut Output) {
        if !self.request.stop_at_limit || self.is_ending() {
            return;
        }
        let Some(turn) = &self.turn else {
            return;
        };
        let Some(failure) = turn.retry.as_ref().and_then(Retry::lasting_failure) else {
            return;
        };

        let params = json!({"sessionId": self.session_id});
        self.peer.notify("session/cancel", params, out);
        self.end_turn(failure, out);
    }

    pub(super) fn on_quiet_timer(&mut self, out: &mut Output) {
        let keep_waiting = self.silence.end_period(MAX_QUIET_EXTENSIONS);
        if keep_waiting {
            out.set_timer(QUIET_TIMER, QUIET_MS);
        } else if self.greeting.can_close_session() {
            let params = json!({"sessionId": self.session_id});
            self.peer.call(Call::Close, "session/close", params, out);
            out.set_timer(CLOSE_TIMER, CLOSE_MS);
        } else {
            self.disconnect(out);
        }
    }

    /// Ends the run without waiting for the agent.
    pub(super) fn fail(&mut self, failure: Outcome, out: &mut Output) {
        self.record_verdict(failure, out);
        self.disconnect(out);
    }

    pub(super) fn disconnect(&mut self, out: &mut Output) {
        out.clear_timer(CLOSE_TIMER);
        self.peer.close(out);
        out.settle();
    }

    /// The first failure stands. A success does not, because a late update can still show that the
    /// turn broke plan.
    fn record_verdict(&mut self, verdict: Outcome, out: &mut Output) {
        let has_failed = self
            .verdict
            .as_ref()
            .is_some_and(|earlier| earlier.status != Status::Completed);
        if !has_failed {
            self.verdict = Some(verdict);
        }
        self.peer.abandon_calls(Call::supplement_id, out);
    }
}
