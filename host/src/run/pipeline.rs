//! The order of a run's stages, and the loop of its attempts.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::chain::Predecessor;
use super::decide::{Now, Policy, Step, next_step};
use super::meter::Meter;
use super::prepare::Prepared;
use super::recorder::Recorder;
use super::report::AttemptReport;
use super::shared::{Inbox, Note};
use super::steps::Steps;
use super::venue::Venue;
use super::verify::Verified;
use super::{Run, attempt, conclude, follow_up, limits, set_up, settle};
use crate::adapter::Fault;
use crate::adapter::check::MOST_STEPS;
use crate::base::problem::Problem;
use crate::model::outcome::{Failure, Outcome, Reason};
use crate::model::proof::AttemptKind;
use crate::plan::{Invocation, Situation};
use crate::store::RunDir;
use crate::store::documents::StepTime;

/// How often an adapter may ask for steps before its agent starts.
const PLANNING_ROUNDS: usize = 4;

pub(super) struct Ended {
    pub outcome: Outcome,
    /// There is one if a fallback is to take over.
    pub handover: Option<Handover>,
}

pub(super) struct Handover {
    pub predecessor: Predecessor,
    /// It has the baseline of the patch, and keeps the trace live meanwhile.
    pub prepared: Prepared,
    pub inbox: Inbox,
}

/// An error is a refusal, and comes before `on_record` is called. After that there is an outcome.
/// `earlier` is from the run that this one takes over from.
pub(super) fn run(
    mut run: Run,
    invocation: Invocation,
    inbox: Inbox,
    earlier: Option<Prepared>,
    on_record: impl FnOnce(&RunDir),
) -> Result<Ended, Problem> {
    let mut meter = Meter::new(&run);
    if let Some(spent) = meter.exhaustion() {
        return Err(spent);
    }
    let mut prepared = Prepared::new(&run, &invocation, earlier)?;
    let invocation = for_the_first_attempt(&run, invocation, &prepared, &mut meter)?;
    let mut recorder = Recorder::create(&run, &prepared, &invocation)?;
    on_record(&recorder.run_dir);

    super::share::start(&run.spec, &mut recorder);
    if let Some(predecessor) = &run.predecessor {
        recorder.stage(
            "fallback",
            &format!(
                "{}, so the profile `{}` takes over",
                predecessor.why, run.spec.record.profile
            ),
        );
    }
    let readiness = set_up::if_due(&run, &mut prepared, &mut recorder);

    let mut attempts = Attempts {
        run: &mut run,
        prepared: &prepared,
        inbox,
        recorder,
        meter,
        invocation,
        so_far: Vec::new(),
    };
    let last_step = attempts.make_all(readiness);
    let Attempts {
        inbox,
        recorder,
        meter,
        invocation,
        so_far,
        ..
    } = attempts;

    let mut parting = None;
    if last_step == Step::FallBack {
        parting = Some((
            follow_up::predecessor(&run, &so_far, &recorder, meter.spent()),
            inbox,
        ));
    } else {
        drop(inbox);
    }
    let outcome = conclude::outcome(&run, &prepared, &invocation, &so_far, recorder);
    let handover = parting.map(|(predecessor, inbox)| Handover {
        predecessor,
        prepared,
        inbox,
    });
    Ok(Ended { outcome, handover })
}

/// The plan's invocation, or a new one if its situation has turned out otherwise.
fn for_the_first_attempt(
    run: &Run,
    planned: Invocation,
    prepared: &Prepared,
    meter: &mut Meter,
) -> Result<Invocation, Problem> {
    let situation = Situation {
        agent_version: prepared.agent_version,
        usd_left: meter.usd_left(),
        ..follow_up::first(run)
    };
    let assumed = &planned.situation;
    if run.predecessor.is_none()
        && situation.agent_version == assumed.agent_version
        && situation.usd_left == assumed.usd_left
    {
        return Ok(planned);
    }
    Invocation::new(&run.spec, situation)
}

struct Attempts<'a> {
    /// Only its deadline changes, which stands still during a wait.
    run: &'a mut Run,
    prepared: &'a Prepared,
    inbox: Inbox,
    recorder: Recorder,
    meter: Meter,
    /// The newest one.
    invocation: Invocation,
    so_far: Vec<Verified>,
}

impl Attempts<'_> {
    /// Gives the step that ended the loop.
    fn make_all(&mut self, readiness: Result<(), Failure>) -> Step {
        match readiness {
            Ok(()) => self.make_one(AttemptKind::First, Duration::ZERO),
            Err(failure) => {
                let report = AttemptReport::not_started(failure, &self.recorder);
                let verified = Verified::new(self.run, self.prepared, report, &mut self.recorder);
                self.so_far.push(verified);
            }
        }
        loop {
            let policy = Policy::of(self.run, &mut self.meter);
            match next_step(&self.so_far, &policy, Now::real()) {
                Step::Retry(kind) => self.make_one(kind, Duration::ZERO),
                Step::Wait(pause) => {
                    let waited = limits::wait(
                        self.run,
                        pause,
                        &self.so_far,
                        &self.inbox,
                        &mut self.recorder,
                    );
                    self.make_one(AttemptKind::Wait, waited);
                }
                last => {
                    if let Some(why) = follow_up::why_it_ends(&self.so_far, &policy) {
                        self.recorder.warn(&why);
                    }
                    return last;
                }
            }
        }
    }

    /// Runs the agent once, and verifies what it left.
    fn make_one(&mut self, kind: AttemptKind, waited: Duration) {
        let (started, started_at) = (Instant::now(), Timestamp::now());
        let mut report = match limits::cooling_down(self.run, &self.invocation, kind) {
            Some(rebuff) => AttemptReport::held_back(rebuff, &self.recorder),
            None => self.report_of(kind),
        };
        report.was_resumed = self.invocation.request.resume.is_some();
        limits::share(self.run, &self.invocation, &report, started_at);
        self.take_notes();
        if let Some(terminal) = &self.run.terminal {
            self.recorder.last_screen(&terminal.close());
        }
        let mut verified = Verified::new(self.run, self.prepared, report, &mut self.recorder);
        verified.kind = kind;
        verified.waited = waited;
        verified.took = started.elapsed();
        self.so_far.push(verified);
    }

    fn report_of(&mut self, kind: AttemptKind) -> AttemptReport {
        self.run.ledger.forget_rebuff();
        let mut report = match self.invoke(kind) {
            Ok(report) => report,
            Err(failure) => AttemptReport::not_started(failure, &self.recorder),
        };
        self.meter.close_attempt(&mut report, &mut self.recorder);
        report.rebuff = limits::rebuff_of(&report, self.run.ledger.rebuff());
        if self.run.spec.confinement.is_some() {
            self.settle(&mut report);
        }
        report
    }

    /// A supplement that came while no agent was at work is turned down by being dropped.
    fn take_notes(&mut self) {
        for note in self.inbox.take() {
            if let Note::Warning(warning) = note {
                self.recorder.warn(&warning);
            }
        }
    }

    fn invoke(&mut self, kind: AttemptKind) -> Result<AttemptReport, Failure> {
        if let Some(interruption) = self.run.bounds.interruption() {
            return Err(interruption.into());
        }
        if kind != AttemptKind::First {
            self.begin_again(kind)?;
        }
        let venue = Venue::open(self.run, &self.invocation)?;
        self.do_preliminary_steps(&venue)?;
        let mut report = attempt::run(
            self.run,
            &venue,
            &self.invocation,
            &self.inbox,
            &mut self.recorder,
            &mut self.meter,
        )?;
        // A keeper in a sandbox is within the agent's reach, so only the sandbox's end proves anything.
        report.clean = venue.close().unwrap_or(report.clean);
        Ok(report)
    }

    fn begin_again(&mut self, kind: AttemptKind) -> Result<(), Failure> {
        if let Some(spent) = self.meter.exhaustion() {
            return Err(Failure::new(Reason::Budget, spent));
        }
        self.take_notes();
        follow_up::announce(self.run, kind, &self.so_far, &mut self.recorder);
        let mut situation = follow_up::next(
            self.run,
            kind,
            &self.so_far,
            &self.invocation.situation,
            &self.recorder.meta,
        );
        situation.usd_left = self.meter.usd_left();
        self.reinvoke(situation)?;
        self.recorder.begin_again(&self.invocation);
        Ok(())
    }

    /// Takes in what a confined agent has left. An attempt whose commits are stranded has failed.
    fn settle(&mut self, report: &mut AttemptReport) {
        let (warnings, settled) = settle::after_attempt(self.run);
        self.recorder
            .warn_of_each(&warnings, "warnings of the sandbox");
        match settled {
            Ok(()) => {}
            Err(problem) if report.failure(&self.run.spec).is_none() => {
                report.stop = Some(problem.into())
            }
            Err(problem) => self.recorder.warn(&problem.to_string()),
        }
    }

    /// Does the adapter's `before` steps, and asks it again, until it has no more.
    fn do_preliminary_steps(&mut self, venue: &Venue) -> Result<(), Failure> {
        let mut rounds = 0;
        loop {
            if let Some(interruption) = self.run.bounds.interruption() {
                return Err(interruption.into());
            }
            let asked = &self.invocation.launch.before;
            if asked.is_empty() {
                return Ok(());
            }
            let mut situation = self.invocation.situation.clone();
            if rounds == PLANNING_ROUNDS || situation.steps.len() + asked.len() > MOST_STEPS {
                let fault = Fault::guest(format!(
                    "it asked for more than {PLANNING_ROUNDS} rounds of steps, or more than \
                     {MOST_STEPS} steps"
                ));
                let problem = fault.of(self.run.spec.agent.adapter.id());
                return Err(Failure::new(Reason::AdapterFault, problem));
            }

            let steps = Steps::new(self.run, venue, &self.invocation, self.run.bounds.clone());
            situation
                .steps
                .extend(steps.perform(asked, StepTime::Before));
            // The adapter would take a step that was cut short for one that failed.
            if let Some(interruption) = self.run.bounds.interruption() {
                return Err(interruption.into());
            }
            self.reinvoke(situation)?;
            rounds += 1;
        }
    }

    fn reinvoke(&mut self, situation: Situation) -> Result<(), Problem> {
        self.invocation = Invocation::new(&self.run.spec, situation)?;
        self.recorder.plan(&self.invocation)
    }
}
