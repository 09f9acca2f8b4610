//! What follows an attempt. This is a pure function of the attempts so far.

use std::time::Instant;

use super::Run;
use super::report::AttemptReport;
use super::verify::Verified;
use crate::adapter::contract::{Ending, ResumeVerdict, Verdict};
use crate::model::outcome::Reason;

/// Words of failures that a fresh session would only repeat.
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
pub enum Step {
    Finish,
    Retry(Retry),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// The same launch again.
    Relaunch,
    /// The same task with no history.
    FreshSession,
}

/// What the decision goes by, besides the attempts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    pub is_chat: bool,
    pub is_resume: bool,
    pub is_cancelled: bool,
    pub deadline: Option<Instant>,
}

impl Policy {
    pub(super) fn of(run: &Run) -> Self {
        Self {
            is_chat: run.spec.is_chat(),
            is_resume: run.spec.resumed.is_some(),
            is_cancelled: run.bounds.is_cancelled(),
            deadline: run.bounds.deadline.map(|deadline| deadline.at),
        }
    }
}

pub fn next_step(attempts: &[Verified], policy: &Policy, now: Instant) -> Step {
    let is_out_of_time = policy.deadline.is_some_and(|deadline| deadline <= now);
    if policy.is_chat || policy.is_cancelled || is_out_of_time {
        return Step::Finish;
    }
    // Only the first attempt is tried again.
    let [first] = attempts else {
        return Step::Finish;
    };
    match retry_after(&first.report, policy) {
        Some(retry) => Step::Retry(retry),
        None => Step::Finish,
    }
}

fn retry_after(report: &AttemptReport, policy: &Policy) -> Option<Retry> {
    let verdict = report.verdict.as_ref()?;
    // After a tool, work would be done twice. And the old tree must be known to be gone.
    if verdict.ending != Ending::Failed || report.tool_used || !report.clean {
        return None;
    }
    let relaunch = verdict.relaunch.then_some(Retry::Relaunch);

    if let Some(stop) = &report.stop {
        match stop.reason {
            Some(Reason::Handshake | Reason::FirstProgress) => return relaunch,
            // A resumed history may be the line that was too long.
            None if verdict.resume == ResumeVerdict::Rejected => {}
            _ => return None,
        }
    }
    if policy.is_resume && session_is_to_blame(verdict, report.session_named) {
        return Some(Retry::FreshSession);
    }
    relaunch
}

fn session_is_to_blame(verdict: &Verdict, session_named: bool) -> bool {
    let error = verdict.error.as_deref().unwrap_or_default().to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    let has_empty_message = mentions(&["must not be empty", "non-empty"])
        && mentions(&["messages.", "messages[", "message at position", "history"]);
    if has_empty_message || mentions(&["could not resolve authentication method"]) {
        return true;
    }

    match verdict.resume {
        ResumeVerdict::Rejected | ResumeVerdict::Transient => true,
        ResumeVerdict::NotRejected => false,
        ResumeVerdict::Unknown => {
            !session_named && !mentions(&NOT_THE_SESSION) && !has_http_failure(&error)
        }
    }
}

fn has_http_failure(error: &str) -> bool {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '-' && c != '_';
    let is_status = |word: &str| matches!(word.parse(), Ok(401 | 402 | 403 | 429 | 500..=599));
    error.split(is_separator).any(is_status)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::base::problem::Problem;
    use crate::model::outcome::Failure;

    const FRESH: Step = Step::Retry(Retry::FreshSession);

    fn resuming() -> Policy {
        Policy {
            is_resume: true,
            ..Policy::default()
        }
    }

    fn failed(resume: ResumeVerdict, error: &str) -> Verified {
        let verdict = Verdict {
            cause: None,
            limit_end: None,
            over_budget: false,
            ending: Ending::Failed,
            text: String::new(),
            error: Some(error.into()),
            hint: None,
            resume,
            relaunch: false,
            forget_session: false,
        };
        let report = AttemptReport {
            verdict: Some(verdict),
            clean: true,
            ..AttemptReport::default()
        };
        Verified {
            report,
            ..Verified::default()
        }
    }

    #[test]
    fn a_fresh_session_is_tried_only_where_it_can_help() {
        use ResumeVerdict::{NotRejected, Rejected, Transient, Unknown};
        let cases = [
            (Rejected, "gone", FRESH),
            (Transient, "locked", FRESH),
            (NotRejected, "boom", Step::Finish),
            (
                NotRejected,
                "messages.3: text content blocks must be non-empty",
                FRESH,
            ),
            (
                NotRejected,
                "Could not resolve authentication method",
                FRESH,
            ),
            (Unknown, "no such chat a-503-b", FRESH),
            (Unknown, "HTTP 503", Step::Finish),
            (Unknown, "Rate limit reached", Step::Finish),
        ];
        for (verdict, error, expected) in cases {
            let step = next_step(&[failed(verdict, error)], &resuming(), Instant::now());
            assert_eq!(step, expected, "{error}");
        }
    }

    #[test]
    fn nothing_is_tried_again_once_the_deadline_has_come() {
        let now = Instant::now();
        let policy = Policy {
            deadline: Some(now + Duration::from_secs(1)),
            ..resuming()
        };
        let attempts = [failed(ResumeVerdict::Rejected, "gone")];
        assert_eq!(next_step(&attempts, &policy, now), FRESH);
        assert_eq!(
            next_step(&attempts, &policy, now + Duration::from_secs(1)),
            Step::Finish
        );
    }

    prop_compose! {
        fn attempt()(
            ending in select(&[Ending::Completed, Ending::Failed, Ending::Failed, Ending::Aborted][..]),
            resume in select(&[ResumeVerdict::Rejected, ResumeVerdict::NotRejected][..]),
            stop in select(&[None, None, Some(Reason::Handshake), Some(Reason::Idle)][..]),
            relaunch: bool,
            tool_used: bool,
            clean: bool,
        ) -> Verified {
            let mut attempt = failed(resume, "boom");
            let report = &mut attempt.report;
            let verdict = report.verdict.as_mut().unwrap();
            verdict.ending = ending;
            verdict.relaunch = relaunch;
            report.stop = stop.map(|reason| Failure::new(reason, Problem::new("stopped")));
            report.tool_used = tool_used;
            report.clean = clean;
            attempt
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..crate::base::seeded() })]

        #[test]
        fn a_run_is_retried_at_most_once_and_only_where_that_is_safe(
            attempts in prop::collection::vec(attempt(), 1..3),
            is_chat: bool,
            is_resume: bool,
            is_cancelled: bool,
        ) {
            let policy = Policy { is_chat, is_resume, is_cancelled, deadline: None };
            if let Step::Retry(retry) = next_step(&attempts, &policy, Instant::now()) {
                let report = &attempts[0].report;
                prop_assert!(attempts.len() == 1 && !is_chat && !is_cancelled);
                prop_assert!(report.clean && !report.tool_used);
                prop_assert_eq!(report.verdict.as_ref().unwrap().ending, Ending::Failed);
                prop_assert!(retry == Retry::Relaunch || is_resume);
            }
        }
    }
}
