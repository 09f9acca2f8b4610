//! Why the provider is turning cursor down. Cursor gives only words for that.

use paseka_adapter::{Cause, Outcome, delay_in, strip_ansi};

/// A host that can wait or fall back does better than an agent that sits out more than this.
const LONG_WAIT_MS: u64 = 60_000;

/// What has gone wrong since the model last answered.
#[derive(Default)]
pub struct Trouble {
    cause: Option<Cause>,
    delay_ms: Option<u64>,
}

impl Trouble {
    /// Reads the words of an error or of a retry notice.
    pub fn read(&mut self, error: &str) {
        // Cursor has this one code for a limit, for load and for a full context.
        let error = error.to_lowercase().replace("resource_exhausted", "");
        let cause = if error.contains("cannot use this model") {
            Some(Cause::Model)
        } else {
            Cause::of_error(&error)
        };

        if cause.is_some() {
            self.cause = cause;
            self.delay_ms = delay_in(&error);
        }
    }

    /// Only a line that cursor starts as an error counts, since its MCP servers write there too.
    pub fn read_stderr(&mut self, line: &str) {
        let line = strip_ansi(line);
        let Some((label, _)) = line.split_once(':') else {
            return;
        };
        let is_error_name = label.ends_with("Error") && !label.contains(' ');
        if is_error_name || label == "Cannot use this model" {
            self.read(&line);
        }
    }

    /// Whether cursor is about to sit out a used-up plan or a long wait.
    pub fn is_long_limit(&self) -> bool {
        match self.cause {
            Some(Cause::Quota | Cause::Credit) => true,
            Some(Cause::RateLimit | Cause::Overloaded) => self.delay_ms > Some(LONG_WAIT_MS),
            _ => false,
        }
    }

    pub fn explain(&self, failure: Outcome) -> Outcome {
        failure.cause(self.cause).retry_after_ms(self.delay_ms)
    }
}
