//! Following version 1's retries, which show only in its log.

use paseka_adapter::Output;

use super::RunSession;
use crate::failure::Failure;
use crate::rejection::{LONGEST_WAIT_MS, Rejection};
use crate::{error_log, event};

/// opencode obeys any `Retry-After` and tells nobody, so only the clock shows a long wait.
const SILENT_WAIT_TIMER: &str = "silent-wait";

/// The request after a wait needs time for its first byte.
const FIRST_BYTE_MS: u32 = 10_000;

impl RunSession {
    pub(super) fn on_failed_request(&mut self, line: &str, words: String, out: &mut Output) {
        let notice = format!("a request to the model failed: {words}");
        out.log("warn", &notice);

        // The stream is empty until the model answers, and a resume needs the id.
        let session_id = error_log::session_id(line).unwrap_or_default();
        if self.session_id.is_empty() && event::is_safe_session_id(session_id) {
            self.session_id = session_id.into();
            out.session_id(session_id);
        }
        // Nothing would show that a sub-agent got through on a later try.
        if session_id != self.session_id || self.given_up {
            return;
        }

        let rejection = Rejection::of_words(&words);
        let failure = Failure::new(notice, rejection);
        self.forget_failed_request(out);

        // A limit that meets the compaction after the answer must not fail the run.
        let may_stop = self.stop_at_limit && !self.settled;
        if may_stop && rejection.is_long_limit() {
            self.give_up(failure, out);
            return;
        }
        if may_stop && rejection.is_limit() {
            out.set_timer(SILENT_WAIT_TIMER, LONGEST_WAIT_MS + FIRST_BYTE_MS);
        }
        self.failed_request = Some(failure);
    }

    pub(super) fn forget_failed_request(&mut self, out: &mut Output) {
        if self.failed_request.take().is_some() {
            out.clear_timer(SILENT_WAIT_TIMER);
        }
    }

    pub(super) fn on_silent_wait(&mut self, out: &mut Output) {
        if !self.settled
            && let Some(failure) = self.failed_request.take()
        {
            self.give_up(failure, out);
        }
    }
}
