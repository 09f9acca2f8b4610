//! What follows an attempt. This is a pure function of the attempts so far.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Run;
use super::meter::Meter;
use super::report::AttemptReport;
use super::verify::Verified;
use crate::adapter::contract::{Ending, ResumeVerdict, Verdict};
use crate::model::outcome::Reason;
use crate::model::outcome::Rebuff;
use crate::model::proof::AttemptKind;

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

/// With no time from the provider, each wait is twice the one before.
const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// Runs that wait for one time do not all come back in the same moment.
const LONGEST_SPREAD: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Finish,
    /// Another attempt, at once.
    Retry(AttemptKind),
    /// Another attempt, after this long.
    Wait(Duration),
    /// The run ends, and the next profile takes over.
    FallBack,
}

/// The clocks, and a number from 0 to 1 that stands for chance.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub instant: Instant,
    pub time: Timestamp,
    pub jitter: f64,
}

impl Now {
    pub fn real() -> Self {
        let time = Timestamp::now();
        // The microseconds at which attempts end are as good as random.
        Self {
            instant: Instant::now(),
            time,
            jitter: f64::from(time.subsec_microsecond() % 1000) / 1000.0,
        }
    }
}

/// What the decision goes by, besides the attempts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    pub is_chat: bool,
    pub is_cancelled: bool,
    pub is_budget_spent: bool,
    pub has_fallback: bool,
    pub deadline: Option<Instant>,
    pub most_repairs: u32,
    /// For all of the run's waits together.
    pub longest_wait: Duration,
}

impl Policy {
    pub(super) fn of(run: &Run, meter: &mut Meter) -> Self {
        let waited_before = run
            .predecessor
            .as_ref()
            .map(|earlier| earlier.waited)
            .unwrap_or_default();
        Self {
            is_chat: run.spec.is_chat(),
            is_cancelled: run.bounds.is_cancelled(),
            is_budget_spent: meter.exhaustion().is_some(),
            has_fallback: run.has_fallback,
            deadline: run.bounds.deadline.map(|deadline| deadline.at),
            most_repairs: run.spec.proof.most_repairs(),
            longest_wait: run
                .spec
                .agent
                .params
                .endurance
                .longest_wait()
                .saturating_sub(waited_before),
        }
    }
}

pub fn next_step(attempts: &[Verified], policy: &Policy, now: Now) -> Step {
    let is_out_of_time = policy
        .deadline
        .is_some_and(|deadline| deadline <= now.instant);
    if policy.is_chat || policy.is_cancelled || policy.is_budget_spent || is_out_of_time {
        return Step::Finish;
    }
    // The old tree must be known to be gone, or two agents would work at once.
    let Some(last) = attempts
        .last()
        .filter(|last| last.failure.is_some() && last.report.clean)
    else {
        return Step::Finish;
    };
    if last.repair.is_some() {
        let may_repair = repairs_in(attempts) < policy.most_repairs && !is_stuck(attempts);
        return if may_repair {
            Step::Retry(AttemptKind::Repair)
        } else {
            Step::Finish
        };
    }
    if let Some(rebuff) = last.report.rebuff {
        if policy.has_fallback && rebuff.cause.is_of_the_account() {
            return Step::FallBack;
        }
        if let Some(pause) = pause_for(rebuff, attempts, policy, now) {
            return Step::Wait(pause);
        }
    }
    // A start that has failed is tried again only once.
    if matches!(last.kind, AttemptKind::Relaunch | AttemptKind::FreshSession) {
        return Step::Finish;
    }
    retry_after(&last.report).map_or(Step::Finish, Step::Retry)
}

pub fn repairs_in(attempts: &[Verified]) -> u32 {
    attempts
        .iter()
        .filter(|attempt| attempt.kind == AttemptKind::Repair)
        .count() as u32
}

pub fn waited_in(attempts: &[Verified]) -> Duration {
    attempts.iter().map(|attempt| attempt.waited).sum()
}

/// Whether a check has failed again, after a repair that changed no file.
pub fn is_stuck(attempts: &[Verified]) -> bool {
    let has_failed_a_check =
        |attempt: &&Verified| attempt.checks.last().is_some_and(|gate| !gate.passed);
    let mut sent_back = attempts
        .iter()
        .rev()
        .filter(|attempt| attempt.repair.is_some());
    let (Some(last), Some(before)) = (
        sent_back.next().filter(has_failed_a_check),
        sent_back.next().filter(has_failed_a_check),
    ) else {
        return false;
    };
    last.agents_work.is_some()
        && last.agents_work == before.patch.as_ref().and_then(|patch| patch.fingerprint)
}

/// `None` if waiting would not help, or if the limit outlasts what is left of the run's patience.
fn pause_for(rebuff: Rebuff, attempts: &[Verified], policy: &Policy, now: Now) -> Option<Duration> {
    let left = policy.longest_wait.saturating_sub(waited_in(attempts));
    if !rebuff.cause.passes() || left.is_zero() {
        return None;
    }
    // A provider whose time is wrong, again and again, must not be asked in a tight loop.
    let is_fruitless = |attempt: &&Verified| {
        attempt.kind == AttemptKind::Wait
            && attempt.report.rebuff.is_some()
            && !attempt.report.tool_used
    };
    let fruitless_waits = attempts.iter().rev().take_while(is_fruitless).count();
    let backoff = LONGEST_BACKOFF.min(FIRST_BACKOFF * (1 << fruitless_waits.min(16)));
    let pause = match rebuff.retry_at {
        None => backoff.mul_f64(0.75 + now.jitter / 2.0),
        Some(time) => {
            let until_then = Duration::try_from(time.duration_since(now.time)).unwrap_or_default();
            if until_then > left {
                return None;
            }
            let spread = LONGEST_SPREAD.min(until_then / 10).mul_f64(now.jitter);
            (until_then + spread).max(backoff / 2)
        }
    };
    Some(pause.min(left))
}

/// For an agent whose start has failed.
fn retry_after(report: &AttemptReport) -> Option<AttemptKind> {
    let verdict = report.verdict.as_ref()?;
    // After a tool, work would be done twice.
    if verdict.ending != Ending::Failed || report.tool_used {
        return None;
    }
    let relaunch = verdict.relaunch.then_some(AttemptKind::Relaunch);
    if let Some(stop) = &report.stop {
        match stop.reason {
            Some(Reason::Handshake | Reason::FirstProgress) => return relaunch,
            // A resumed history may be the line that was too long.
            None if verdict.resume == ResumeVerdict::Rejected => {}
            _ => return None,
        }
    }
    if report.was_resumed && session_is_to_blame(verdict, report.session_named) {
        return Some(AttemptKind::FreshSession);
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
mod tests;
