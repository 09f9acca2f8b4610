//! Why the provider turned gemini down, as its exit code and its notices on stderr tell.

use paseka_adapter::{Cause, End};

/// Gemini exits with this if it has no usable login.
const NO_LOGIN_EXIT_CODE: i32 = 41;
/// After a failed request, gemini exits with the HTTP status modulo 256.
const UNAUTHORIZED_EXIT_CODE: i32 = 401 % 256;
const NOT_FOUND_EXIT_CODE: i32 = 404 % 256;
const RATE_LIMIT_EXIT_CODE: i32 = 429 % 256;
const OVERLOADED_EXIT_CODE: i32 = 503 % 256;

pub fn of_exit(end: &End) -> Option<Cause> {
    match end.code? {
        NO_LOGIN_EXIT_CODE | UNAUTHORIZED_EXIT_CODE => Some(Cause::Auth),
        NOT_FOUND_EXIT_CODE => Some(Cause::Model),
        RATE_LIMIT_EXIT_CODE => Some(Cause::RateLimit),
        OVERLOADED_EXIT_CODE => Some(Cause::Overloaded),
        _ => None,
    }
}

pub fn of_error(error: &str) -> Option<Cause> {
    // Google rejects a key with HTTP 400, so only the words show it.
    if error.contains("API key not valid") {
        return Some(Cause::Auth);
    }
    if error.contains("without a finish reason") {
        return Some(Cause::Network);
    }
    Cause::of_error(error)
}

/// A request that gemini is about to make again. It gives up by itself on a wait of over 30 s, so
/// there is never a long one to cut short.
pub struct Retry {
    pub notice: String,
    pub cause: Option<Cause>,
}

impl Retry {
    /// Reads a line such as `Attempt 1 failed with status 500. Retrying with backoff...`. The
    /// provider's words may have a line break, and then `Retrying` is on a later line.
    pub fn parse(line: &str) -> Option<Self> {
        let (attempt, rest) = line.strip_prefix("Attempt ")?.split_once(" failed")?;
        let reason = rest.split(" Retrying").next().unwrap_or(rest);

        let is_limit = reason.starts_with(" with status 429") || reason.starts_with(" with 429");
        // Gemini uses this form for HTTP 429, 499 and 503 alike, and does not say which it was.
        let may_be_limit = reason.starts_with(':') && !reason.ends_with("Max attempts reached");
        let kind = if is_limit {
            " (rate limit)"
        } else if may_be_limit {
            " (rate limit or overload)"
        } else {
            ""
        };

        let assumed_cause = (is_limit || may_be_limit).then_some(Cause::RateLimit);
        Some(Self {
            notice: format!("attempt {attempt} of a request failed{kind}{reason}"),
            cause: of_error(rest).or(assumed_cause),
        })
    }
}
