//! The errors of a run: which of them opencode gets past, and when the adapter ends it.

use paseka_adapter::{Cause, Output, Step};

use super::{CUT_STREAM, RunSession};
use crate::event;
use crate::failure::Failure;
use crate::launch::INTERRUPT_MS;
use crate::rejection::Rejection;
use crate::vendor::Vendor;

/// opencode answers a cut stream by asking again, with no pause and no limit.
const MAX_CUT_STEPS: u32 = 4;

impl RunSession {
    pub(super) fn count_cut_step(&mut self, out: &mut Output) {
        self.cut_steps = self.cut_steps.saturating_add(1);
        if self.cut_steps >= MAX_CUT_STEPS {
            let error = format!("{CUT_STREAM} {MAX_CUT_STEPS} times in a row");
            self.give_up(
                Failure::new(error, Rejection::of_cause(Cause::Network)),
                out,
            );
        } else {
            out.log("warn", CUT_STREAM);
        }
    }

    /// Version 2 goes on after many errors, and version 1 only after an overflow. A step that then
    /// ends well turns the error into a warning.
    pub(super) fn recover_from_error(&mut self, out: &mut Output) {
        let is_version_2 = self.vendor == Vendor::V2;
        let can_recover = |error: &mut Failure| is_version_2 || error.is_context_overflow;
        if let Some(error) = self.error.take_if(can_recover) {
            self.recovered = true;
            let name = self.vendor.name();
            out.warn(format!("{name} recovered from an error: {}", error.text));
        }
    }

    pub(super) fn on_error(&mut self, error: Failure, out: &mut Output) {
        // Ending the run ends version 2's server, and the client reports that it lost it.
        if self.cancelled && error.text.starts_with("Transport:") {
            return;
        }
        out.error(&error.text);

        if error.is_context_overflow {
            self.answer.on_context_overflow();
            self.unsettle(out);
        } else if self.vendor != Vendor::V2 {
            self.settle(out);
        }

        // A step's first error is kept, because a vaguer one often follows the one that names the
        // cause. After an overflow, the next error is that of the compaction.
        let keeps_earlier_error = match &self.error {
            Some(earlier) => self.step_failed && !earlier.is_context_overflow,
            None => false,
        };
        if !keeps_earlier_error {
            self.error = Some(error);
        }
        self.step_failed = true;
    }

    pub(super) fn give_up(&mut self, failure: Failure, out: &mut Output) {
        self.error = Some(failure);
        self.given_up = true;
        self.interrupt_server(out);
        out.settle_within(0);
    }

    /// Signals reach only the client of a shared service, so the service is asked to stop as well.
    pub(super) fn interrupt_server(&mut self, out: &mut Output) {
        if !event::is_safe_session_id(&self.session_id) {
            return;
        }
        let Some(server_url) = self.server_url.take() else {
            return;
        };

        let path = format!("/api/session/{}/interrupt", self.session_id);
        let args = ["api", "POST", &path, "--server", &server_url];
        out.step(Step::run("interrupt", &args).timeout_ms(INTERRUPT_MS));
    }
}
