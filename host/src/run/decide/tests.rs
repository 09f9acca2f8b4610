use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::base::problem::Problem;
use crate::model::outcome::{Cause, Failure};
use crate::model::proof::Gate;
use crate::run::patch::Patch;

const FRESH: Step = Step::Retry(AttemptKind::FreshSession);
const HOUR: Duration = Duration::from_secs(3600);

fn now() -> Now {
    Now {
        instant: Instant::now(),
        time: Timestamp::UNIX_EPOCH + HOUR,
        jitter: 0.5,
    }
}

fn failed(resume: ResumeVerdict, error: &str) -> Verified {
    let verdict = Verdict {
        ending: Ending::Failed,
        text: String::new(),
        error: Some(error.into()),
        hint: None,
        resume,
        relaunch: false,
        forget_session: false,
        cause: None,
        limit_end: None,
        over_budget: false,
    };
    let report = AttemptReport {
        verdict: Some(verdict),
        clean: true,
        was_resumed: true,
        ..AttemptReport::default()
    };
    Verified {
        report,
        failure: Some(Problem::new(error).into()),
        ..Verified::default()
    }
}

fn turned_down(cause: Cause, retry_at: Option<Timestamp>) -> Verified {
    let mut attempt = failed(ResumeVerdict::NotRejected, "no");
    attempt.report.rebuff = Some(Rebuff { cause, retry_at });
    attempt
}

fn failed_a_check(kind: AttemptKind, files: u64) -> Verified {
    Verified {
        kind,
        agents_work: Some(files),
        patch: Some(Patch {
            fingerprint: Some(files),
            ..Patch::default()
        }),
        checks: vec![Gate::default()],
        repair: Some("mend it".into()),
        ..failed(ResumeVerdict::NotRejected, "checks failed")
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
        assert_eq!(
            next_step(&[failed(verdict, error)], &Policy::default(), now()),
            expected,
            "{error}"
        );
    }
}

#[test]
fn nothing_is_tried_again_once_the_deadline_has_come() {
    let mut now = now();
    let policy = Policy {
        deadline: Some(now.instant + HOUR),
        ..Policy::default()
    };
    let attempts = [failed(ResumeVerdict::Rejected, "gone")];
    assert_eq!(next_step(&attempts, &policy, now), FRESH);
    now.instant += HOUR;
    assert_eq!(next_step(&attempts, &policy, now), Step::Finish);
}

#[test]
fn a_known_limit_is_waited_out_only_if_it_ends_in_time() {
    let policy = Policy {
        longest_wait: 2 * HOUR,
        ..Policy::default()
    };
    let step = |cause, hours: u32, policy| {
        next_step(
            &[turned_down(cause, Some(now().time + hours * HOUR))],
            policy,
            now(),
        )
    };
    assert_eq!(
        step(Cause::Quota, 1, &policy),
        Step::Wait(HOUR + LONGEST_SPREAD / 2)
    );
    assert_eq!(step(Cause::Quota, 2, &policy), Step::Wait(2 * HOUR));
    assert_eq!(step(Cause::Quota, 3, &policy), Step::Finish);
    assert_eq!(step(Cause::Credit, 1, &policy), Step::Finish);
    let with_fallback = Policy {
        has_fallback: true,
        ..policy
    };
    assert_eq!(step(Cause::Quota, 1, &with_fallback), Step::FallBack);
    assert_eq!(step(Cause::Auth, 1, &with_fallback), Step::FallBack);
    assert_eq!(step(Cause::Context, 1, &with_fallback), Step::Finish);
}

#[test]
fn a_repair_that_changes_no_file_ends_the_loop() {
    let policy = Policy {
        most_repairs: 5,
        ..Policy::default()
    };
    let after = |files| {
        next_step(
            &[
                failed_a_check(AttemptKind::First, 1),
                failed_a_check(AttemptKind::Repair, files),
            ],
            &policy,
            now(),
        )
    };
    assert_eq!(after(1), Step::Finish);
    assert_eq!(after(2), Step::Retry(AttemptKind::Repair));
}

/// How an attempt goes, whatever came before it.
#[derive(Clone, Debug)]
enum Fate {
    Completes,
    FailsACheck,
    IsTurnedDown(Cause, Option<i64>),
    Fails {
        resume: ResumeVerdict,
        stop: Option<Reason>,
        relaunch: bool,
        tool_used: bool,
        clean: bool,
    },
}

impl Fate {
    fn attempt(&self, number: u64, now: Now) -> Verified {
        match *self {
            Self::Completes => Verified::default(),
            Self::FailsACheck => failed_a_check(AttemptKind::First, number),
            Self::IsTurnedDown(cause, seconds) => turned_down(
                cause,
                seconds.map(|seconds| now.time + jiff::SignedDuration::from_secs(seconds)),
            ),
            Self::Fails {
                resume,
                stop,
                relaunch,
                tool_used,
                clean,
            } => {
                let mut attempt = failed(resume, "boom");
                let report = &mut attempt.report;
                report.verdict.as_mut().unwrap().relaunch = relaunch;
                report.stop = stop.map(|reason| Failure::new(reason, Problem::new("stopped")));
                (report.tool_used, report.clean) = (tool_used, clean);
                attempt
            }
        }
    }
}

fn fate() -> impl Strategy<Value = Fate> {
    let causes = [
        Cause::RateLimit,
        Cause::Quota,
        Cause::Overloaded,
        Cause::Credit,
        Cause::Network,
    ];
    let resumes = [ResumeVerdict::Rejected, ResumeVerdict::NotRejected];
    let stops = [None, None, Some(Reason::Handshake), Some(Reason::Idle)];
    let failure = (
        select(resumes.to_vec()),
        select(stops.to_vec()),
        any::<[bool; 3]>(),
    );
    prop_oneof![
        1 => Just(Fate::Completes),
        4 => Just(Fate::FailsACheck),
        6 => (select(causes.to_vec()), prop::option::of(-60..600_i64)).prop_map(|(cause, seconds)| Fate::IsTurnedDown(cause, seconds)),
        3 => failure.prop_map(|(resume, stop, [relaunch, tool_used, clean])| Fate::Fails { resume, stop, relaunch, tool_used, clean }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..crate::base::seeded() })]

    /// The fates repeat for ever, so only the policy can end the run.
    #[test]
    fn every_run_ends_within_its_bounds(
        fates in prop::collection::vec(fate(), 1..6),
        most_repairs in 0..4_u32,
        wait_seconds in 0..400_u64,
        has_fallback in prop::bool::weighted(0.2),
        jitter in 0.0..1.0,
    ) {
        let policy = Policy { most_repairs, has_fallback, longest_wait: Duration::from_secs(wait_seconds), ..Policy::default() };
        let mut now = Now { jitter, ..now() };
        let mut attempts = vec![fates[0].attempt(0, now)];
        loop {
            let last = attempts.last().unwrap();
            let cause = last.report.rebuff.map(|rebuff| rebuff.cause);
            let (kind, waited) = match next_step(&attempts, &policy, now) {
                Step::Finish => break,
                Step::FallBack => {
                    prop_assert!(has_fallback && cause.is_some_and(Cause::is_of_the_account));
                    break;
                }
                Step::Wait(pause) => {
                    prop_assert!(!has_fallback && cause.is_some_and(Cause::passes) && !pause.is_zero());
                    prop_assert!(last.report.rebuff.unwrap().retry_at.is_none_or(|time| now.time + pause >= time));
                    (AttemptKind::Wait, pause)
                }
                Step::Retry(kind) => {
                    prop_assert_eq!(kind == AttemptKind::Repair, last.repair.is_some());
                    prop_assert!(kind == AttemptKind::Repair || !last.report.tool_used);
                    (kind, Duration::ZERO)
                }
            };
            prop_assert!(last.failure.is_some() && last.report.clean);
            for ending in [Policy { is_cancelled: true, ..policy }, Policy { is_budget_spent: true, ..policy }, Policy { is_chat: true, ..policy }] {
                prop_assert_eq!(next_step(&attempts, &ending, now), Step::Finish);
            }

            now.time += waited;
            let number = attempts.len();
            attempts.push(Verified { kind, waited, ..fates[number % fates.len()].attempt(number as u64, now) });
            prop_assert!(repairs_in(&attempts) <= most_repairs && waited_in(&attempts) <= policy.longest_wait);
            // Each wait but the last takes a second or more, and each attempt may be started twice.
            prop_assert!(attempts.len() as u64 <= 2 * (2 + u64::from(most_repairs) + wait_seconds));
        }
    }
}
