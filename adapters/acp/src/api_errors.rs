//! Failed calls to the model. Several agents only log one, and end the turn as a success.

use paseka_adapter::{Outcome, strip_ansi};
use paseka_jsonrpc::excerpt;

const API_ERRORS: &[&str] = &[
    "API call failed",
    "BadRequestError",
    "AuthenticationError",
    "RateLimitError",
    "Non-retryable",
    "Error code: 4",
    "Error code: 5",
];

/// These show that the agent will not try the call again.
const GIVING_UP: &[&str] = &[
    "❌",
    "[ERROR]",
    "Non-retryable",
    "BadRequestError",
    "AuthenticationError",
];

/// These log levels echo the conversation, which may be about errors.
const ECHOING_LEVELS: &[&str] = &["[INFO]", "[DEBUG]"];

/// What stderr says about calls to the model.
#[derive(Default)]
pub struct ApiErrors {
    last: Option<String>,
    /// The last error after which the agent gave up.
    fatal: Option<String>,
}

impl ApiErrors {
    pub fn read_stderr(&mut self, line: &str) {
        if !contains_any(line, API_ERRORS) || contains_any(line, ECHOING_LEVELS) {
            return;
        }

        let error = excerpt(&strip_ansi(line));
        let is_one_of_several_attempts = line.contains("(attempt ");
        let gives_up = contains_any(line, GIVING_UP) || is_out_of_retries(line);
        if gives_up && !is_one_of_several_attempts {
            self.fatal = Some(error.clone());
        }
        self.last = Some(error);
    }

    /// The outcome of a turn that the agent completed with `answer`. It is a failure if the model
    /// call behind the answer failed.
    pub fn outcome_of(&self, answer: &str) -> Outcome {
        if is_api_error(answer) {
            return Outcome::failed(answer);
        }
        if let Some(error) = &self.fatal {
            return Outcome::failed(error);
        }
        if let Some(error) = &self.last
            && answer.is_empty()
        {
            return Outcome::failed(error);
        }
        Outcome::completed(answer)
    }
}

/// A real answer may quote this error, but it does not begin with it.
fn is_api_error(answer: &str) -> bool {
    let from_first_word = answer.trim_start_matches(|c: char| !c.is_alphanumeric());
    from_first_word.starts_with("API call failed") && is_out_of_retries(from_first_word)
}

/// Whether the text has a phrase such as "after 3 retries".
fn is_out_of_retries(text: &str) -> bool {
    for rest in text.split("after ").skip(1) {
        let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if after_number.starts_with(" retries") {
            return true;
        }
    }
    false
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
