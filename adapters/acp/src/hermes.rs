//! How a turn of Hermes really ended. Its stop reason is `end_turn` even when it has given up.
//!
//! The reply to the prompt has `usage` only if the turn ran to its end, even from a provider that
//! sends no counts. Stderr names what went wrong, but does not say whether a later try got through.

use paseka_adapter::{Cause, Outcome, Output};

use crate::api_errors::{contains_any, log_message};
use crate::stop::{OUTPUT_LIMIT, STREAM_CUT};

const STREAM_CUT_SIGNS: &[&str] = &["Stream interrupted", "Stream kept dropping"];
const OUTPUT_LIMIT_SIGN: &str = "Response truncated (finish_reason='length')";
const ERROR_SIGNS: &[&str] = &[
    "[ERROR] agent.conversation_loop:",
    "[ERROR] acp_adapter.server:",
    "refusing to execute incomplete tool arguments",
    "Reasoning exhausted the output token budget",
];

enum Trouble {
    OutputLimit,
    StreamCut(String),
    Error(String),
}

#[derive(Default)]
pub struct Troubles {
    last: Option<Trouble>,
}

impl Troubles {
    pub fn read_stderr(&mut self, line: &str, out: &mut Output) {
        if line.contains(OUTPUT_LIMIT_SIGN) {
            self.last = Some(Trouble::OutputLimit);
        } else if contains_any(line, STREAM_CUT_SIGNS) {
            let error = format!("{STREAM_CUT}: {}", log_message(line));
            out.log("warn", &error);
            self.last = Some(Trouble::StreamCut(error));
        } else if contains_any(line, ERROR_SIGNS) {
            self.last = Some(Trouble::Error(log_message(line)));
        }
    }

    /// For a turn whose reply has no `usage`: the failure, if an error is what ended it.
    pub fn explain_early_end(&self, out: &mut Output) -> Option<Outcome> {
        match self.last.as_ref()? {
            Trouble::StreamCut(error) => Some(Outcome::failed(error).cause(Cause::Network)),
            Trouble::Error(error) => Some(Outcome::failed(error).cause_from_error()),
            Trouble::OutputLimit => {
                out.warn(OUTPUT_LIMIT);
                None
            }
        }
    }
}
