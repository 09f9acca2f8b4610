//! The order of a run's stages, and the loop of its attempts.

use std::time::Instant;

use super::decide::{Policy, Retry, Step, next_step};
use super::prepare::Prepared;
use super::recorder::Recorder;
use super::report::AttemptReport;
use super::shared::{Inbox, Note};
use super::steps::Steps;
use super::venue::Venue;
use super::verify::Verified;
use super::{Run, attempt, conclude, settle};
use crate::adapter::Fault;
use crate::adapter::check::MOST_STEPS;
use crate::base::problem::Problem;
use crate::base::text;
use crate::model::outcome::{Failure, Outcome, Reason};
use crate::plan::{Invocation, Situation};
use crate::store::RunDir;

/// How often an adapter may ask for steps before its agent starts.
const PLANNING_ROUNDS: usize = 4;

/// An error is a refusal, and comes before `on_record` is called. After that there is an outcome.
pub(super) fn run(
    run: &Run,
    invocation: Invocation,
    inbox: Inbox,
    on_record: impl FnOnce(&RunDir),
) -> Result<Outcome, Problem> {
    let prepared = Prepared::new(run, &invocation)?;
    let invocation = with_version(run, invocation, &prepared)?;
    let recorder = Recorder::create(run, &prepared, &invocation)?;
    on_record(&recorder.run_dir);

    let mut attempts = Attempts {
        run,
        prepared: &prepared,
        inbox,
        recorder,
        invocation,
        so_far: Vec::new(),
    };
    attempts.make_one(None);
    loop {
        let policy = Policy::of(run);
        match next_step(&attempts.so_far, &policy, Instant::now()) {
            Step::Finish => break,
            Step::Retry(retry) => attempts.retry(retry),
        }
    }

    let Attempts {
        inbox,
        recorder,
        invocation,
        so_far,
        ..
    } = attempts;
    drop(inbox);
    Ok(conclude::outcome(
        run,
        &prepared,
        &invocation,
        &so_far,
        recorder,
    ))
}

/// The plan's invocation, or a new one if the agent turned out to have another version.
fn with_version(
    run: &Run,
    planned: Invocation,
    prepared: &Prepared,
) -> Result<Invocation, Problem> {
    if prepared.agent_version == planned.situation.agent_version {
        return Ok(planned);
    }
    let situation = Situation {
        agent_version: prepared.agent_version,
        ..planned.situation
    };
    Invocation::new(&run.spec, situation)
}

struct Attempts<'a> {
    run: &'a Run,
    prepared: &'a Prepared,
    inbox: Inbox,
    recorder: Recorder,
    /// The newest one.
    invocation: Invocation,
    so_far: Vec<Verified>,
}

impl Attempts<'_> {
    fn retry(&mut self, retry: Retry) {
        let failure = self.so_far.last().and_then(|last| last.failure.as_ref());
        let why = failure.map_or("", |failure| &failure.problem.message);
        let what = match retry {
            Retry::Relaunch => "the agent is started once more, since its first start failed",
            Retry::FreshSession => {
                "the session could not be resumed, so the agent starts a fresh one without its \
                history"
            }
        };
        self.recorder
            .warn(&format!("{what}: {}", text::one_line(why, 300)));

        self.make_one(Some(Situation {
            agent_version: self.prepared.agent_version,
            fresh_session: retry == Retry::FreshSession,
            ..Situation::default()
        }));
    }

    /// Runs the agent once, and verifies what it left. Without a new situation, the invocation
    /// that is there already is used.
    fn make_one(&mut self, situation: Option<Situation>) {
        let mut report = match self.invoke(situation) {
            Ok(report) => report,
            Err(failure) => AttemptReport::not_started(failure, &self.recorder),
        };
        if self.run.spec.confinement.is_some() {
            self.settle(&mut report);
        }
        for note in self.inbox.take() {
            if let Note::Warning(warning) = note {
                self.recorder.warn(&warning);
            }
        }
        if let Some(terminal) = &self.run.terminal {
            self.recorder.last_screen(&terminal.close());
        }
        let verified = Verified::new(self.run, self.prepared, report, &mut self.recorder);
        self.so_far.push(verified);
    }

    fn invoke(&mut self, situation: Option<Situation>) -> Result<AttemptReport, Failure> {
        if let Some(situation) = situation {
            self.reinvoke(situation)?;
            self.recorder.begin_again(&self.invocation);
        }
        if let Some(interruption) = self.run.bounds.interruption() {
            return Err(interruption.into());
        }
        let venue = Venue::open(self.run, &self.invocation)?;
        self.do_preliminary_steps(&venue)?;
        let mut report = attempt::run(
            self.run,
            &venue,
            &self.invocation,
            &self.inbox,
            &mut self.recorder,
        )?;
        // A keeper in a sandbox is within the agent's reach, so only the sandbox's end proves anything.
        report.clean = venue.close().unwrap_or(report.clean);
        Ok(report)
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
            situation.steps.extend(steps.perform(asked));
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
