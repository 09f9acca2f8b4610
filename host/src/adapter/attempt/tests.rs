use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::adapter::Descriptor;
use crate::adapter::contract::{Ending, Limits, ResumeVerdict};
use crate::secret::Secrets;

const SECOND: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
/// How long [`Obedient`] lets an agent stay after its result.
const RESULT_LINGER: Duration = Duration::from_secs(3);

/// Does what each word of its input says.
struct Obedient;

impl Reader for Obedient {
    fn start(&mut self, _: &Request) -> Result<Vec<Action>, Fault> {
        Ok(Vec::new())
    }

    fn feed(&mut self, input: Input) -> Result<Vec<Action>, Fault> {
        let words = match input {
            Input::Stdout(words) => words,
            Input::Cancel(_) => "write".into(),
            _ => String::new(),
        };
        let action = |word| match word {
            "result" => Action::Settle(RESULT_LINGER),
            "again" => Action::Unsettle,
            "timer" => Action::SetTimer("t".into(), SECOND),
            "write" => Action::Write(Payload {
                text: String::new(),
                json: false,
            }),
            _ => Action::Progress(None),
        };
        Ok(words.split_whitespace().map(action).collect())
    }

    fn finish(&mut self) -> Result<Verdict, Fault> {
        Ok(Verdict {
            cause: None,
            limit_end: None,
            over_budget: false,
            ending: Ending::Completed,
            text: String::new(),
            error: None,
            hint: None,
            resume: ResumeVerdict::NotRejected,
            relaunch: false,
            forget_session: false,
        })
    }
}

/// An attempt with a time limit, and a clock that moves only when it is told to.
struct Clocked {
    attempt: Attempt<'static, Obedient>,
    start: Instant,
    now: Instant,
    stopped_after: Option<Duration>,
    steps_stopped_after: Option<Duration>,
}

impl Clocked {
    fn new() -> Self {
        static AGENT: LazyLock<Descriptor> = LazyLock::new(Descriptor::default);
        static REQUEST: LazyLock<Request> = LazyLock::new(Request::default);
        static SECRETS: LazyLock<Secrets> = LazyLock::new(Secrets::default);
        let start = Instant::now();
        let terms = Terms {
            rules: Rules {
                agent: &AGENT,
                request: &REQUEST,
                secrets: &SECRETS,
            },
            watchdogs: Watchdogs::new(&Limits::default(), true),
            deadline: Some(Deadline::after(start, TIMEOUT)),
            structured: true,
            steps_taken: 0,
        };
        Self {
            attempt: Attempt::start(Ok(Obedient), terms, start),
            start,
            now: start,
            stopped_after: None,
            steps_stopped_after: None,
        }
    }

    fn print(&mut self, words: &str) {
        self.attempt.feed(Input::Stdout(words.into()), self.now);
    }

    /// Lets time pass, and wakes the attempt only when it has asked for that.
    fn wait(&mut self, duration: Duration) {
        let end = self.now + duration;
        while let Some(wake) = self.attempt.next_wake()
            && wake <= end
        {
            self.now = self.now.max(wake);
            self.attempt.tick(self.now);
            let elapsed = self.now - self.start;
            for effect in self.attempt.take_effects() {
                match effect {
                    Effect::StopTree => assert_eq!(self.stopped_after.replace(elapsed), None),
                    Effect::StopSteps => self.steps_stopped_after = Some(elapsed),
                    _ => {}
                }
            }
        }
        self.now = end;
    }

    fn reason(self) -> Option<Reason> {
        self.attempt.finish(self.now).stop?.reason
    }
}

#[test]
fn a_result_before_the_deadline_stands_though_the_agent_lingers_past_it() {
    let mut clocked = Clocked::new();
    clocked.wait(TIMEOUT - SECOND);
    clocked.print("result");
    clocked.wait(TIMEOUT);
    assert_eq!(
        clocked.stopped_after,
        Some(TIMEOUT - SECOND + RESULT_LINGER)
    );
    assert_eq!(clocked.reason(), None);
}

#[test]
fn repeated_results_gain_no_time_past_the_deadline() {
    let mut clocked = Clocked::new();
    for _ in 0..100 {
        clocked.print("again result");
        clocked.wait(SECOND / 5);
    }
    assert_eq!(clocked.stopped_after, Some(TIMEOUT));
    assert_eq!(clocked.reason(), Some(Reason::Timeout));
}

#[test]
fn a_cancel_leaves_time_for_the_protocol_however_often_it_is_repeated() {
    let mut clocked = Clocked::new();
    for _ in 0..10 {
        clocked.attempt.cancel(clocked.now);
        clocked.wait(SECOND / 2);
    }
    assert_eq!(clocked.stopped_after, Some(2 * SECOND));
    assert_eq!(clocked.reason(), Some(Reason::Signal));
}

#[test]
fn the_last_steps_end_soon_after_the_deadline_or_a_cancel() {
    for (is_cancelled, expected) in [
        (false, TIMEOUT + LAST_STEPS_GRACE),
        (true, LAST_STEPS_GRACE),
    ] {
        let mut clocked = Clocked::new();
        clocked.attempt.close(Exit::default(), false, clocked.now);
        if is_cancelled {
            clocked.attempt.cancel(clocked.now);
        }
        clocked.wait(2 * TIMEOUT);
        assert_eq!(clocked.steps_stopped_after, Some(expected));
        assert_eq!(clocked.reason(), None);
    }
}

proptest! {
    #![proptest_config(crate::base::seeded())]

    #[test]
    fn whatever_happens_the_tree_is_stopped_once_within_the_timeout_and_one_linger(
        happenings in prop::collection::vec(
            ("((result|again|timer|text) ){1,3}|cancel|exit", 0u64..2500),
            0..30,
        ),
    ) {
        let mut clocked = Clocked::new();
        for (happening, pause) in happenings {
            match happening.as_str() {
                "cancel" => clocked.attempt.cancel(clocked.now),
                "exit" => {
                    clocked.attempt.agent_exited(clocked.now);
                }
                words => clocked.print(words),
            }
            clocked.wait(Duration::from_millis(pause));
        }
        clocked.wait(2 * TIMEOUT);
        prop_assert!(clocked.stopped_after.is_some_and(|after| after <= TIMEOUT + RESULT_LINGER));
        prop_assert_eq!(clocked.attempt.phase(), Phase::Signalled);
    }
}
