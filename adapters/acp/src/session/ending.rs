//! From the verdict to the closing of stdin.

use paseka_adapter::{Outcome, Output, Status};
use serde_json::json;

use super::{Call, Client};

/// Some agents send their last text or their usage after the reply to the prompt.
pub const QUIET: &str = "quiet";
const QUIET_MS: u32 = 250;
const QUIET_WAITS: u32 = 7;

/// `session/close` frees the lock that some agents hold on a session.
pub const CLOSE: &str = "close";
const CLOSE_MS: u32 = 2_000;

/// Room for the longest quiet wait, the close and the exit.
const DRAIN_MS: u32 = 6_000;

impl Client {
    /// The agent has ended its turn.
    pub(super) fn drain(&mut self, verdict: Outcome, out: &mut Output) {
        self.decide(verdict, out);
        out.settle_within(DRAIN_MS);
        (self.heard, self.waits) = (false, 0);
        out.set_timer(QUIET, QUIET_MS);
    }

    pub(super) fn quiet(&mut self, out: &mut Output) {
        if self.is_still_talking(QUIET_WAITS) {
            out.set_timer(QUIET, QUIET_MS);
        } else if self.greeting.can_close() {
            self.peer.call(
                Call::Close,
                "session/close",
                json!({"sessionId": self.session_id}),
                out,
            );
            out.set_timer(CLOSE, CLOSE_MS);
        } else {
            self.leave(out);
        }
    }

    /// The client gives up.
    pub(super) fn stop(&mut self, failure: Outcome, out: &mut Output) {
        self.decide(failure, out);
        self.leave(out);
    }

    pub(super) fn leave(&mut self, out: &mut Output) {
        out.clear_timer(CLOSE);
        self.peer.close(out);
        out.settle();
    }

    /// Whether an update came during the last wait, and another wait is allowed.
    pub(super) fn is_still_talking(&mut self, max_waits: u32) -> bool {
        self.waits = self.waits.saturating_add(1);
        std::mem::take(&mut self.heard) && self.waits <= max_waits
    }

    /// The first failure stands. A late update can still show that a completed turn broke plan.
    fn decide(&mut self, verdict: Outcome, out: &mut Output) {
        self.verdict
            .take_if(|earlier| earlier.status == Status::Completed);
        self.verdict.get_or_insert(verdict);
        self.peer.abandon(Call::supplement, out);
    }
}
