//! When one more start is safe and likely to help.

use super::attempt::Ended;
use crate::adapter::contract::{Ending, ResumeVerdict};
use crate::model::outcome::Reason;

/// Failures that a fresh session would only repeat.
const NOT_THE_SESSION: [&str; 34] = [
    "network",
    "connection",
    "econn",
    "enotfound",
    "etimedout",
    "fetch failed",
    "dns",
    "rate limit",
    "rate_limit",
    "too many requests",
    "quota",
    "billing",
    "credit",
    "overloaded",
    "unavailable",
    "internal server",
    "bad gateway",
    "unauthorized",
    "forbidden",
    "authenticat",
    "api key",
    "api_key",
    "log in",
    "login",
    "not configured",
    "missing config",
    "unknown model",
    "model not found",
    "invalid model",
    "command not found",
    "unknown option",
    "upgrade",
    "timeout",
    "timed out",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// The same launch again.
    Relaunch,
    /// The same task with no history.
    FreshSession,
}

/// What is known about the attempt beyond how it ended.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub resuming: bool,
    pub tool_used: bool,
    /// The agent named a session, so it got as far as opening one.
    pub session_seen: bool,
}

/// Never after a tool has run, since work would be done twice, nor while the old tree may be alive.
pub fn decide(ended: &Ended, about: Circumstances) -> Option<Retry> {
    let verdict = ended
        .verdict
        .as_ref()
        .filter(|verdict| verdict.ending == Ending::Failed && ended.clean && !about.tool_used)?;
    match ended.stop.as_ref().map(|stop| stop.reason) {
        Some(Some(Reason::Handshake | Reason::FirstProgress)) => {
            return verdict.relaunch.then_some(Retry::Relaunch);
        }
        // A resumed history may be the line that was too long.
        Some(None) if verdict.resume == ResumeVerdict::Rejected => {}
        Some(_) => return None,
        None => {}
    }
    let error = verdict.error.as_deref().unwrap_or_default().to_lowercase();
    let empty_history = ["must not be empty", "non-empty"]
        .iter()
        .any(|words| error.contains(words))
        && ["messages.", "messages[", "message at position", "history"]
            .iter()
            .any(|place| error.contains(place));
    let rejected = match verdict.resume {
        ResumeVerdict::Rejected | ResumeVerdict::Transient => true,
        ResumeVerdict::Unknown => !about.session_seen && !is_not_the_session(&error),
        ResumeVerdict::NotRejected => false,
    };
    if about.resuming
        && (rejected || empty_history || error.contains("could not resolve authentication method"))
    {
        return Some(Retry::FreshSession);
    }
    verdict.relaunch.then_some(Retry::Relaunch)
}

fn is_not_the_session(error: &str) -> bool {
    let is_http_status = |word: &str| matches!(word.parse(), Ok(401 | 402 | 403 | 429 | 500..=599));
    NOT_THE_SESSION.iter().any(|words| error.contains(words))
        || error
            .split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
            .any(is_http_status)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapter::contract::Verdict;

    const RESUMING: Circumstances = Circumstances {
        resuming: true,
        tool_used: false,
        session_seen: false,
    };

    fn failed(resume: ResumeVerdict, error: &str) -> Ended {
        let error = Some(error.into());
        let verdict = Verdict {
            ending: Ending::Failed,
            text: String::new(),
            error,
            hint: None,
            resume,
            relaunch: false,
            forget_session: false,
        };
        Ended {
            verdict: Some(verdict),
            clean: true,
            ..Ended::default()
        }
    }

    #[test]
    fn a_fresh_session_is_tried_only_where_it_can_help() {
        let cases = [
            (ResumeVerdict::Rejected, "gone", true),
            (ResumeVerdict::Transient, "locked", true),
            (ResumeVerdict::NotRejected, "boom", false),
            (
                ResumeVerdict::NotRejected,
                "messages.3: text content blocks must be non-empty",
                true,
            ),
            (
                ResumeVerdict::NotRejected,
                "Could not resolve authentication method",
                true,
            ),
            (ResumeVerdict::Unknown, "no such chat a-503-b", true),
            (ResumeVerdict::Unknown, "HTTP 503", false),
            (ResumeVerdict::Unknown, "Rate limit reached", false),
        ];
        for (verdict, error, retried) in cases {
            assert_eq!(
                decide(&failed(verdict, error), RESUMING),
                retried.then_some(Retry::FreshSession),
                "{error}"
            );
        }
    }

    #[test]
    fn nothing_is_tried_again_after_a_tool_or_an_unconfirmed_cleanup() {
        let rejected = failed(ResumeVerdict::Rejected, "gone");
        assert_eq!(
            decide(
                &rejected,
                Circumstances {
                    tool_used: true,
                    ..RESUMING
                }
            ),
            None
        );
        assert_eq!(
            decide(
                &Ended {
                    clean: false,
                    ..rejected
                },
                RESUMING
            ),
            None
        );
    }
}
