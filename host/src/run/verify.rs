//! The stage after each attempt: what the agent left is masked, compared, checked and held to the contract.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::patch::Patch;
use super::prepare::{Checkout, Prepared, review};
use super::recorder::Recorder;
use super::report::AttemptReport;
use super::{Run, answer, checks, contract, protect, relay, scrub};
use crate::base::bounds::{Bounds, Interruption};
use crate::base::problem::Problem;
use crate::base::text;
use crate::git::{Author, Trust};
use crate::model::event::Event;
use crate::model::outcome::Failure;
use crate::model::outcome::Reason;
use crate::model::proof::{AttemptKind, ContractReport, Gate};
use crate::plan::{Form, Spec};
use crate::store::RunDir;

/// What git gets past the deadline, besides a multiple of what it needed before the agent.
const GIT_GRACE: Duration = Duration::from_secs(5);
/// What it gets if the run was cancelled twice before it could begin.
const HURRIED_GIT_LIMIT: Duration = Duration::from_secs(2);

/// [`Verified::new`] makes it. It has been published nowhere, so another attempt can still follow.
#[derive(Debug, Default)]
pub struct Verified {
    pub kind: AttemptKind,
    /// How long the run waited before it.
    pub waited: Duration,
    pub took: Duration,
    pub report: AttemptReport,
    /// The agent's last answer, or the summary that it wrote.
    pub summary: String,
    pub patch: Option<Patch>,
    /// The fingerprint of the patch as the agent left it, before any check ran.
    pub agents_work: Option<u64>,
    /// The protected files that have changed, however the agent ended.
    pub trespass: BTreeSet<PathBuf>,
    pub checks: Vec<Gate>,
    pub contract: Option<ContractReport>,
    pub output: Option<serde_json::Value>,
    /// Why the attempt does not count as completed.
    pub failure: Option<Failure>,
    /// What to tell the agent, if it could mend that.
    pub repair: Option<String>,
    /// What the launcher is to publish for the bee, if this attempt is the last.
    pub events: Vec<Event>,
}

/// Why work does not pass.
pub struct Flaw {
    pub failure: Box<Failure>,
    /// What to tell the agent, if it could mend that.
    pub repair: Option<String>,
}

impl From<Failure> for Flaw {
    fn from(failure: Failure) -> Self {
        Self {
            failure: Box::new(failure),
            repair: None,
        }
    }
}

impl Flaw {
    /// One that the agent is to mend, when it has been told `repair`.
    pub fn mendable(reason: Reason, problem: Problem, repair: String) -> Self {
        Self {
            failure: Box::new(Failure::new(reason, problem)),
            repair: Some(repair),
        }
    }
}

impl Verified {
    pub(super) fn new(
        run: &Run,
        prepared: &Prepared,
        report: AttemptReport,
        recorder: &mut Recorder,
    ) -> Self {
        let spec = &run.spec;
        if !report.clean {
            recorder.warn("processes of this run may still be alive");
        }
        let mut verified = Self {
            failure: report.failure(spec),
            report,
            ..Self::default()
        };
        verified.take_stock(run, prepared, recorder);
        verified.agents_work = verified.patch.as_ref().and_then(|patch| patch.fingerprint);
        verified.summary = summary(spec, &verified.report, &recorder.run_dir);
        if verified.failure.is_none()
            && let Err(mut flaw) = verified.judge(run, prepared, recorder)
        {
            spec.secrets.hide_in(&mut flaw.failure.problem.message);
            verified.failure = Some(*flaw.failure);
            verified.repair = flaw.repair;
            verified.events.clear();
        }
        verified
    }

    /// Masks the run directory and writes the patch. It follows all that runs the agent's code.
    fn take_stock(&mut self, run: &Run, prepared: &Prepared, recorder: &mut Recorder) {
        for warning in relay::publish_waiting(&run.spec, &run.shared) {
            recorder.warn(&warning);
        }
        scrub::run_dir(&run.spec.secrets, recorder);
        self.patch = None;
        match finish_with_git(run, &prepared.checkout, recorder) {
            Ok(written) => self.patch = written,
            Err(own) if self.failure.is_none() => self.failure = Some(own),
            Err(own) => recorder.warn(&own.problem.to_string()),
        }
        if let (Some(patch), Some(baseline)) = (&self.patch, &prepared.checkout.baseline)
            && !run.spec.proof.protection.is_empty()
        {
            self.trespass = protect::touched(&run.spec, patch, &baseline.named_files);
        }
    }

    /// Holds the work of an agent that ended well to all that the bee asks for.
    fn judge(
        &mut self,
        run: &Run,
        prepared: &Prepared,
        recorder: &mut Recorder,
    ) -> Result<(), Flaw> {
        let spec = &run.spec;
        self.check_protection(spec)?;
        if !spec.proof.checks.is_empty() {
            let (gates, verdict) = checks::run_all(run, &self.summary, recorder);
            self.checks = gates;
            self.take_stock(run, prepared, recorder);
            verdict?;
            if let Some(failure) = self.failure.take() {
                return Err(failure.into());
            }
            self.check_protection(spec)?;
        }
        if spec.site.colony_root.is_some() {
            let baseline = self.patch.as_ref().and(prepared.checkout.baseline.as_ref());
            let base_commit = baseline.map(|baseline| baseline.commit.as_str());
            let (report, verdict) = contract::check(spec, &self.summary, base_commit, recorder);
            self.contract = report;
            self.events = verdict?;
        }
        if let Some(schema) = &spec.proof.schema {
            let said = self
                .report
                .verdict
                .as_ref()
                .and_then(|verdict| text::non_blank(&verdict.text));
            let answer = said.map_or(self.summary.as_str().into(), |said| {
                spec.secrets.hide_lines(said)
            });
            self.output = Some(answer::typed(schema, &answer)?);
        }
        Ok(())
    }

    fn check_protection(&self, spec: &Spec) -> Result<(), Flaw> {
        if spec.proof.protection.is_empty() {
            return Ok(());
        }
        if self.patch.is_none() {
            let problem =
                Problem::new("git could not say what has changed, so `protect` cannot be held to");
            return Err(
                Failure::new(Reason::Protected, problem.hint("see the run's warnings")).into(),
            );
        }
        protect::check(spec, &self.trespass)
    }
}

/// Notes what the agent did to git's settings, and writes the patch if the run has a baseline.
fn finish_with_git(
    run: &Run,
    checkout: &Checkout,
    recorder: &mut Recorder,
) -> Result<Option<Patch>, Failure> {
    let Some(repository) = &checkout.repository else {
        return Ok(None);
    };
    let bounds = git_bounds(run, checkout);
    let reviewed = review(run, repository, &bounds, Some(Author::Agent));
    if reviewed.is_err() {
        Trust::note_unreviewed(&run.spec.site.store.git_trust_file(repository));
    }

    let Some(baseline) = &checkout.baseline else {
        return Ok(None);
    };
    let problem = match reviewed.and_then(|reviewed| baseline.write_patch(run, &reviewed, recorder))
    {
        Ok(patch) => return Ok(Some(patch)),
        Err(problem) => problem,
    };
    // Whatever has that name is not this run's patch.
    recorder.run_dir.folder()?.remove(RunDir::PATCH);
    match bounds.interruption() {
        None => Err(problem.into()),
        Some(_) if run.bounds.is_cancelled() => Err(patch_given_up(Interruption::Cancelled)),
        Some(interruption) => Err(patch_given_up(interruption)),
    }
}

/// A run that was cut short still gets its patch, but git cannot hold it up for long.
fn git_bounds(run: &Run, checkout: &Checkout) -> Bounds {
    let took_before = checkout
        .baseline
        .as_ref()
        .map_or(Duration::ZERO, |baseline| baseline.took);
    let bounds = run.bounds.for_winding_up(GIT_GRACE + 4 * took_before);
    if bounds.is_cancelled() {
        return run.bounds.afresh(HURRIED_GIT_LIMIT);
    }
    bounds
}

fn patch_given_up(interruption: Interruption) -> Failure {
    let Failure { reason, problem } = interruption.into();
    let message = format!("git was stopped, so there is no patch: {}", problem.message);
    Failure {
        reason,
        problem: Problem::new(message).hint("the changes are still in the workspace"),
    }
}

/// An agent's own `summary.md` wins over its last answer, but a script's stdout wins over the file.
fn summary(spec: &Spec, report: &AttemptReport, run_dir: &RunDir) -> String {
    let answer = report
        .verdict
        .as_ref()
        .map_or("", |verdict| verdict.text.trim());
    if spec.agent.form != Form::Script || answer.is_empty() {
        for name in [RunDir::SUMMARY, "result.txt"] {
            if let Some(written) = text::non_blank(&run_dir.text(name)) {
                return spec.secrets.hide(written).into_owned();
            }
        }
    }
    spec.secrets.hide(answer).into_owned()
}
