//! Failed calls to the model. Several agents only log one, and end the turn as a success.

use paseka_adapter::{Cause, Outcome, Output, strip_ansi};

/// Hermes names the cause after some 200 characters of context.
const MAX_MESSAGE_CHARS: usize = 600;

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

/// These are worth reporting, but do not by themselves fail a run.
const NOTICES: &[&str] = &["Retrying", "Rate limit", "rate limit", "[ERROR]"];

/// These log levels echo the conversation, which may be about errors.
const ECHOING_LEVELS: &[&str] = &["[INFO]", "[DEBUG]"];

/// Hermes logs under these names the calls that the answer does not depend on.
const SIDE_CALLS: &[&str] = &["agent.title_generator:", "agent.auxiliary_client:"];

/// What stderr says about calls to the model.
#[derive(Default)]
pub struct ApiErrors {
    last: Option<String>,
    /// The last error after which the agent gave up.
    fatal: Option<String>,
}

impl ApiErrors {
    pub fn read_stderr(&mut self, line: &str, out: &mut Output) {
        let is_error = contains_any(line, API_ERRORS);
        if !is_error && !contains_any(line, NOTICES) {
            return;
        }

        let error = log_message(line);
        out.log("warn", &error);
        if !is_error {
            return;
        }

        let is_one_of_several_attempts = line.contains("(attempt ");
        let gives_up = contains_any(line, GIVING_UP) || is_out_of_retries(line);
        if gives_up && !is_one_of_several_attempts {
            self.fatal = Some(error.clone());
        }
        self.last = Some(error);
    }

    /// Gives a failure if the model call behind `answer` failed.
    pub fn failure_behind(&self, answer: &str) -> Option<Outcome> {
        if is_api_error(answer) {
            let cause = self.last.as_deref().and_then(Cause::of_error);
            return Some(Outcome::failed(answer).cause(cause));
        }
        if let Some(error) = &self.fatal {
            return Some(Outcome::failed(error).cause_from_error());
        }
        if answer.is_empty() {
            let error = self.last.as_ref()?;
            return Some(Outcome::failed(error).cause_from_error());
        }
        None
    }
}

/// Whether a line of stderr says nothing about the model calls of the turn, whatever its words.
pub fn is_beside_the_turn(line: &str) -> bool {
    contains_any(line, ECHOING_LEVELS) || contains_any(line, SIDE_CALLS)
}

/// Whether a line of stderr says that a call to the model failed and will be made again.
pub fn is_retry_notice(line: &str) -> bool {
    line.contains("Retrying") && contains_any(line, API_ERRORS)
}

/// A line of stderr without its colours, and without the time and the name that Hermes puts first.
pub fn log_message(line: &str) -> String {
    let plain_line = strip_ansi(line);
    let message = match plain_line.split_once("] agent.conversation_loop: ") {
        Some((_, message)) => message,
        None => &plain_line,
    };
    message.trim().chars().take(MAX_MESSAGE_CHARS).collect()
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

pub fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
