//! Failures that an agent does not report as such, and what an error says about a resume.

use paseka_adapter::{Outcome, ResumeVerdict, strip_ansi};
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
const GIVING_UP: &[&str] = &[
    "❌",
    "[ERROR]",
    "Non-retryable",
    "BadRequestError",
    "AuthenticationError",
];

/// What stderr says about calls to the model. Several agents log a failed one and end the turn well.
#[derive(Default)]
pub struct ApiErrors {
    last: Option<String>,
    fatal: Option<String>,
}

impl ApiErrors {
    pub fn read(&mut self, line: &str) {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        // These levels echo the conversation, which may be about errors.
        if !has(API_ERRORS) || has(&["[INFO]", "[DEBUG]"]) {
            return;
        }
        let error = excerpt(&strip_ansi(line));
        if !line.contains("(attempt ") && (has(GIVING_UP) || is_out_of_retries(line)) {
            self.fatal = Some(error.clone());
        }
        self.last = Some(error);
    }

    /// Turns a completed outcome into a failed one if the model call behind it failed.
    pub fn judge(&self, outcome: Outcome) -> Outcome {
        // An answer may quote this message, but does not begin with it.
        let opening = outcome
            .text
            .trim_start_matches(|c: char| !c.is_alphanumeric());
        let in_answer = opening.starts_with("API call failed") && is_out_of_retries(opening);
        let error = match (&self.fatal, &self.last) {
            _ if in_answer => outcome.text,
            (Some(fatal), _) => fatal.clone(),
            (None, Some(last)) if outcome.text.is_empty() => last.clone(),
            _ => return outcome,
        };
        Outcome::failed(error)
    }
}

fn is_out_of_retries(text: &str) -> bool {
    let is_count = |rest: &str| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with(" retries")
    };
    text.split("after ").skip(1).any(is_count)
}

/// Reads an error of a resumed run. `opening` is whether it answers the request to resume itself.
/// Error codes differ from one agent to the next, so only the words count.
pub fn resume_verdict(failure: &Outcome, opening: bool) -> ResumeVerdict {
    let has = |phrases: &[&str]| failure.error_has(phrases);
    // Kiro sends a stored image with every prompt, so one that is too large ruins the session.
    let ruined = has(&["image.source.base64.data"]) && has(&["dimension"]);
    if ruined || has(&["session not found", "no session found", "unknown session"]) {
        return ResumeVerdict::Rejected;
    }
    let about_the_request = [
        "session param",
        "session config",
        "session token",
        "auth",
        "cwd",
        "mcp",
    ];
    if !opening {
        ResumeVerdict::NotRejected
    } else if has(&[
        "invalid session identifier",
        "no previous sessions",
        "method not found",
    ]) {
        ResumeVerdict::Rejected
    } else if has(&[
        "held by another process",
        " in use",
        "is locked",
        "active in another process",
    ]) {
        ResumeVerdict::Transient
    } else if has(&about_the_request) {
        ResumeVerdict::NotRejected
    } else if says_it_is_gone(failure) {
        ResumeVerdict::Rejected
    } else {
        ResumeVerdict::Unknown
    }
}

fn says_it_is_gone(failure: &Outcome) -> bool {
    ["session", "conversation", "thread"].iter().any(|noun| {
        [
            "invalid",
            "expired",
            "missing",
            "not found",
            "does not exist",
        ]
        .iter()
        .any(|state| {
            let phrases = [
                format!("{state} {noun}"),
                format!("{noun} {state}"),
                format!("{noun} is {state}"),
                format!("{noun} has {state}"),
            ];
            phrases.iter().any(|phrase| failure.error_has(&[phrase]))
        })
    })
}
