//! The stage after each attempt: what the agent left is masked, compared and held to the contract.

use std::path::PathBuf;
use std::time::Duration;

use super::prepare::{Checkout, Prepared, review};
use super::recorder::Recorder;
use super::report::AttemptReport;
use super::{Run, contract, relay, scrub};
use crate::base::bounds::{Bounds, Interruption};
use crate::base::problem::Problem;
use crate::base::text;
use crate::git::{Author, Trust};
use crate::model::event::Event;
use crate::model::outcome::Failure;
use crate::plan::{Form, Spec};
use crate::store::RunDir;

/// What git gets past the deadline, besides a multiple of what it needed before the agent.
const GIT_GRACE: Duration = Duration::from_secs(5);
/// What it gets if the run was cancelled twice before it could begin.
const HURRIED_GIT_LIMIT: Duration = Duration::from_secs(2);

/// [`Verified::new`] makes it. It has been published nowhere, so another attempt can still follow.
#[derive(Debug, Default)]
pub struct Verified {
    pub report: AttemptReport,
    /// The agent's last answer, or the summary that it wrote.
    pub summary: String,
    pub patch: Option<PathBuf>,
    /// Why the attempt does not count as completed.
    pub failure: Option<Failure>,
    /// What the launcher is to publish for the bee, if this attempt is the last.
    pub events: Vec<Event>,
}

impl Verified {
    pub(super) fn new(
        run: &Run,
        prepared: &Prepared,
        report: AttemptReport,
        recorder: &mut Recorder,
    ) -> Self {
        let spec = &run.spec;
        let mut failure = report.failure(spec);
        if !report.clean {
            recorder.warn("processes of this run may still be alive");
        }
        for warning in relay::publish_waiting(spec, &run.shared) {
            recorder.warn(&warning);
        }
        scrub::run_dir(&spec.secrets, recorder);

        let mut patch = None;
        match finish_with_git(run, &prepared.checkout, recorder) {
            Ok(written) => patch = written,
            Err(own) if failure.is_none() => failure = Some(own),
            Err(own) => recorder.warn(&own.problem.to_string()),
        }

        let summary = summary(spec, &report, &recorder.run_dir);
        let mut events = Vec::new();
        if failure.is_none() && spec.site.colony_root.is_some() {
            let baseline = prepared.checkout.baseline.as_ref();
            let base_commit = patch
                .as_ref()
                .and(baseline)
                .map(|baseline| baseline.commit.as_str());
            match contract::check(spec, &summary, base_commit, recorder) {
                Ok(due) => events = due,
                Err(breach) => failure = Some(breach),
            }
        }
        Self {
            report,
            summary,
            patch,
            failure,
            events,
        }
    }
}

/// Notes what the agent did to git's settings, and writes the patch if the run has a baseline.
fn finish_with_git(
    run: &Run,
    checkout: &Checkout,
    recorder: &mut Recorder,
) -> Result<Option<PathBuf>, Failure> {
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
        Ok(path) => return Ok(Some(path)),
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
