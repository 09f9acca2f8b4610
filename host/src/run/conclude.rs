//! The last stage: the attempts add up to one outcome, and what follows from it happens once.

use super::config_watch::ConfigWatch;
use super::prepare::Prepared;
use super::recorder::Recorder;
use super::verify::Verified;
use super::{Run, post_exec, protect, refusals, relay, rework};
use crate::adapter::contract::ResumeVerdict;
use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::model::event::Event;
use crate::model::outcome::{Failure, Outcome, Reason, Status};
use crate::model::proof::{Attempt, AttemptKind};
use crate::model::usage::{ModelUsage, Usage};
use crate::plan::{Form, Invocation, Spec};
use crate::store::RunDir;
use crate::store::documents::Speaker;

/// Publishes the events, stores the result and runs `post_exec`. There is at least one attempt.
pub(super) fn outcome(
    run: &Run,
    prepared: &Prepared,
    invocation: &Invocation,
    attempts: &[Verified],
    mut recorder: Recorder,
) -> Outcome {
    let spec = &run.spec;
    let has_post_exec = spec.bee.post_exec.is_some();
    if !has_post_exec {
        run.runner.dismiss();
    }

    let mut outcome = sum_up(spec, attempts);
    outcome.branch = prepared.checkout.branch.clone();
    outcome.fallback_of = recorder.meta.fallback_of.clone();
    if recorder.meta.provider_session_id != outcome.provider_session_id {
        recorder.meta.provider_session_id = outcome.provider_session_id.clone();
        recorder.save_meta();
    }
    if let Some(last) = attempts.last() {
        record_trespass(spec, last, &mut recorder, &outcome);
    }
    if let Some(last) = attempts.last()
        && let Err(problem) = publish(spec, last, &recorder.run_dir)
        && outcome.status == Status::Completed
    {
        outcome.fail(problem.into());
    }
    if let Err(problem) = rework::ask_for(spec, &outcome) {
        recorder.warn(&problem.to_string());
    }
    refusals::report(run, invocation, &mut recorder, &mut outcome);
    recorder.warn_of_omissions();
    outcome.config_changed = prepared
        .config
        .as_ref()
        .map(ConfigWatch::changed)
        .unwrap_or_default();
    outcome.duration_ms = duration::millis(run.launched.elapsed());
    store(spec, prepared, &mut recorder, &mut outcome);
    super::share::end(spec, &mut recorder);
    if spec.site.store.is_shared && recorder.warnings.all != outcome.warnings {
        store(spec, prepared, &mut recorder, &mut outcome);
    }

    if has_post_exec {
        if let Err(reason) = post_exec::run(run, invocation, &outcome.summary) {
            recorder.warn(&format!("post_exec failed: {reason}"));
        }
        for warning in relay::publish_waiting(spec, &run.shared) {
            recorder.warn(&warning);
        }
        if recorder.warnings.all != outcome.warnings {
            store(spec, prepared, &mut recorder, &mut outcome);
        }
    }
    super::artifacts::remove_if_unused(spec);

    if spec.is_chat() {
        let line = format!("session ended: {}", text::name_of(&outcome.status));
        let _ = recorder.run_dir.transcribe(Speaker::System, &line);
    }
    outcome
}

/// A run that has failed for another reason may have changed protected files too.
fn record_trespass(spec: &Spec, last: &Verified, recorder: &mut Recorder, outcome: &Outcome) {
    if let Err(flaw) = protect::check(spec, &last.trespass)
        && outcome.reason != Some(Reason::Protected)
    {
        recorder.warn(&flaw.failure.problem.message);
    }
    if let Err(problem) = protect::note_for_the_merge(spec, last) {
        recorder.warn(&problem.to_string());
    }
}

/// The last attempt decides, and the usage is that of all.
fn sum_up(spec: &Spec, attempts: &[Verified]) -> Outcome {
    let mut outcome = Outcome {
        agent_id: spec.site.agent_id.clone(),
        trace_id: spec.site.trace_id.clone(),
        run_dir: spec.site.run.path.clone(),
        workspace: spec.site.workspace.clone(),
        ..Outcome::default()
    };
    let (Some(first), Some(last)) = (attempts.first(), attempts.last()) else {
        return outcome;
    };

    match failure_to_report(attempts) {
        Some(failure) => outcome.fail(failure),
        None => outcome.status = Status::Completed,
    }
    outcome.summary = last.summary.clone();
    outcome.patch = last.patch.as_ref().map(|patch| patch.path.clone());
    outcome.changed = last.patch.as_ref().map(|patch| patch.changed);
    outcome.gate = last.checks.last().cloned();
    outcome.contract = last.contract.clone();
    outcome.output = last.output.clone();
    outcome.attempts = attempts.iter().map(summed_up).collect();
    if let Some(rebuff) = last.report.rebuff {
        outcome.cause = Some(rebuff.cause);
        outcome.retry_at = rebuff.retry_at.and_then(|time| time.try_into().ok());
    }
    outcome.exit_code = last.report.exit.code;
    outcome.signal = last.report.exit.signal;
    outcome.cleanup_confirmed = last.report.clean;
    outcome.provider_session_id = last.report.session_id.clone();
    add_usage(&mut outcome, spec, attempts);

    if let Some(resumed) = &spec.resumed {
        outcome.resume_rejected = resume_verdict(first) == ResumeVerdict::Rejected;
        outcome.resume_rejected_transient = resume_verdict(first) == ResumeVerdict::Transient;
        let is_the_old_session =
            outcome.provider_session_id.as_ref() == Some(&resumed.session.session_id);
        if outcome.resume_rejected && attempts.len() == 1 && is_the_old_session {
            outcome.provider_session_id = None;
        }
    }
    outcome
}

fn summed_up(attempt: &Verified) -> Attempt {
    let failure = attempt.failure.as_ref();
    let mut usage = Usage::default();
    for row in &attempt.report.usage {
        usage.add(&row.usage);
    }
    Attempt {
        kind: attempt.kind,
        status: failure.map_or(Status::Completed, Failure::status),
        reason: failure.and_then(|failure| failure.reason),
        cause: attempt.report.rebuff.map(|rebuff| rebuff.cause),
        error: failure.map(|failure| text::title(&failure.problem.message, 300)),
        waited_ms: duration::millis(attempt.waited),
        duration_ms: duration::millis(attempt.took),
        usage,
        checks: attempt.checks.clone(),
    }
}

fn resume_verdict(attempt: &Verified) -> ResumeVerdict {
    let verdict = attempt.report.verdict.as_ref();
    verdict.map(|verdict| verdict.resume).unwrap_or_default()
}

/// A fresh session that got no further than the resumed one says nothing new, so the first words
/// stand.
fn failure_to_report(attempts: &[Verified]) -> Option<Failure> {
    let (last, before) = attempts.split_last()?;
    let mut failure = last.failure.clone()?;
    let has_no_session = !last.report.session_named && last.report.session_id.is_none();
    if last.kind == AttemptKind::FreshSession
        && has_no_session
        && failure.status() == Status::Failed
        && last.repair.is_none()
        && let Some(earlier) = before.last().and_then(|attempt| attempt.failure.as_ref())
    {
        failure.problem = earlier.problem.clone();
    }
    Some(failure)
}

fn add_usage(outcome: &mut Outcome, spec: &Spec, attempts: &[Verified]) {
    let mut rows = Vec::new();
    for row in attempts.iter().flat_map(|attempt| &attempt.report.usage) {
        outcome.usage.add(&row.usage);
        rows.push(ModelUsage {
            model: spec.secrets.hide_and_clip(&row.model, 200),
            usage: row.usage,
        });
    }
    outcome.usage_by_model = Usage::by_model(&rows, spec.agent.model.id.as_deref());

    // A chat's output is not read, so nothing is known of what it cost.
    let is_unreported = |attempt: &Verified| spec.is_chat() || attempt.report.has_unknown_cost();
    outcome.cost_unknown = spec.agent.form != Form::Script && attempts.iter().any(is_unreported);
}

/// Writes the summary. After a completed run come its deferred events, and then the launcher's.
fn publish(spec: &Spec, last: &Verified, run_dir: &RunDir) -> Result<(), Problem> {
    if !last.summary.is_empty() {
        run_dir.write(RunDir::SUMMARY, last.summary.as_bytes())?;
    }
    if last.failure.is_some() || spec.site.colony_root.is_none() {
        return Ok(());
    }
    let log = spec.site.store.log_of(run_dir, spec.on_bus)?;
    log.flush(false)?;
    for event in &last.events {
        log.publish(Event {
            created_at: jiff::Timestamp::now(),
            ..event.clone()
        })?;
    }
    Ok(())
}

/// Writes the result. On a full disk it is written again, short, into the space that was set aside.
fn store(spec: &Spec, prepared: &Prepared, recorder: &mut Recorder, outcome: &mut Outcome) {
    recorder.flush();
    outcome.warnings = recorder.warnings.all.clone();
    if let Some(error) = &mut outcome.error {
        spec.secrets.hide_in(error);
    }
    let run_dir = &recorder.run_dir;
    let Err(problem) = run_dir.write_outcome(&recorder.meta, outcome, recorder.stderr_tail())
    else {
        return;
    };

    prepared.live.release_reserve();
    outcome
        .warnings
        .push(format!("the record of the result is shortened: {problem}"));
    let short = Outcome {
        summary: text::clip(&outcome.summary, 1024).into(),
        warnings: Vec::new(),
        config_changed: Vec::new(),
        ..outcome.clone()
    };
    let Err(problem) = run_dir.write_outcome(&recorder.meta, &short, "") else {
        return;
    };
    // Others go by `result.json`, so the outcome must agree with that.
    if outcome.status == Status::Completed && !run_dir.has(RunDir::RESULT) {
        outcome.fail(problem.into());
    } else {
        outcome.warnings.push(problem.to_string());
    }
}
