//! What the error of a resumed run says about its session.
//!
//! Error codes differ from one agent to the next, so only the words count.

use paseka_adapter::{Outcome, ResumeVerdict};

/// These show a lost session whichever request they answer.
const SESSION_LOST: &[&str] = &["session not found", "no session found", "unknown session"];

/// These show a lost session only if they answer the request to resume.
const CANNOT_RESUME: &[&str] = &[
    "invalid session identifier",
    "no previous sessions",
    "method not found",
];

const SESSION_LOCKED: &[&str] = &[
    "held by another process",
    " in use",
    "is locked",
    "active in another process",
];

/// These are about the request's other params or the login, even if they mention a session.
const BAD_REQUEST: &[&str] = &[
    "session param",
    "session config",
    "session token",
    "auth",
    "cwd",
    "mcp",
];

const SESSION_NOUNS: &[&str] = &["session", "conversation", "thread"];
const GONE_STATES: &[&str] = &[
    "invalid",
    "expired",
    "missing",
    "not found",
    "does not exist",
];

/// When a run failed.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The error answers the request to resume.
    Opening,
    /// The error came after the agent had opened the session.
    Opened,
}

pub fn resume_verdict(failure: &Outcome, stage: Stage) -> ResumeVerdict {
    if failure.error_has(SESSION_LOST) || has_oversized_image(failure) {
        return ResumeVerdict::Rejected;
    }
    if stage == Stage::Opened {
        return ResumeVerdict::NotRejected;
    }

    if failure.error_has(CANNOT_RESUME) {
        ResumeVerdict::Rejected
    } else if failure.error_has(SESSION_LOCKED) {
        ResumeVerdict::Transient
    } else if failure.error_has(BAD_REQUEST) {
        ResumeVerdict::NotRejected
    } else if says_session_is_gone(failure) {
        ResumeVerdict::Rejected
    } else {
        ResumeVerdict::Unknown
    }
}

/// Kiro sends a stored image with every prompt, so one that is too large ruins the session.
fn has_oversized_image(failure: &Outcome) -> bool {
    failure.error_has(&["image.source.base64.data"]) && failure.error_has(&["dimension"])
}

/// Whether the error has a phrase such as "invalid session" or "thread has expired".
fn says_session_is_gone(failure: &Outcome) -> bool {
    for noun in SESSION_NOUNS {
        for state in GONE_STATES {
            let phrases = [
                format!("{state} {noun}"),
                format!("{noun} {state}"),
                format!("{noun} is {state}"),
                format!("{noun} has {state}"),
            ];
            if phrases.iter().any(|phrase| failure.error_has(&[phrase])) {
                return true;
            }
        }
    }
    false
}
