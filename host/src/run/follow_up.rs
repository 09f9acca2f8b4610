//! What the agent and the user are told when a run goes on after an attempt.

use super::Run;
use super::chain::Predecessor;
use super::decide::{self, Policy};
use super::recorder::Recorder;
use super::verify::Verified;
use crate::adapter::Feature;
use crate::adapter::contract::Resume;
use crate::base::{duration, text};
use crate::model::proof::AttemptKind;
use crate::plan::{Form, SessionChoice, Situation, Spec};
use crate::store::documents::Meta;
use crate::store::spending::Amount;

const WORK_IS_THERE: &str = "An earlier session has worked on this task, and you do not have its history. The workspace is as it left it: look at it before you go on.";
const LIMIT_IS_OVER: &str = "A limit of the provider interrupted you, and is now over. Go on with the task from where you stopped.";
const SUM_UP: &str = "End with a summary of the whole task, and not only of this repair.";
const MOST_FILES_NAMED: usize = 50;

/// The situation of a run's first attempt, as far as the run itself decides it.
pub(super) fn first(run: &Run) -> Situation {
    Situation {
        notes: Vec::from_iter(
            run.predecessor
                .as_ref()
                .and_then(|earlier| earlier.note.clone()),
        ),
        stops_at_limit: run.spec.stops_at_limit(run.has_fallback),
        ..Situation::default()
    }
}

/// `last` is the situation of the newest of the attempts.
pub(super) fn next(
    run: &Run,
    kind: AttemptKind,
    attempts: &[Verified],
    last: &Situation,
    meta: &Meta,
) -> Situation {
    let mut situation = Situation {
        agent_version: last.agent_version,
        is_a_later_attempt: true,
        ..first(run)
    };
    if attempts.is_empty() {
        return situation;
    }
    // An attempt that a cool-down held back says nothing of the session.
    let newest_started = attempts.iter().rfind(|attempt| attempt.report.was_started);
    let Some(newest) = newest_started.filter(|_| kind != AttemptKind::Relaunch) else {
        return Situation {
            steps: Vec::new(),
            is_a_later_attempt: true,
            ..last.clone()
        };
    };

    situation.session = SessionChoice::Fresh;
    if let Some(session_id) = newest.report.session_id.clone()
        && kind != AttemptKind::FreshSession
        && can_resume(&run.spec)
    {
        situation.session = SessionChoice::Own(Resume {
            session_id,
            memo: meta.memo.clone(),
        });
        situation.knows_the_task =
            last.knows_the_task || newest.report.model_answered || newest.repair.is_some();
    }
    if situation.knows_the_task {
        situation.notes.clear();
        if kind == AttemptKind::Wait {
            situation.notes.push(LIMIT_IS_OVER.into());
        }
    } else if attempts
        .iter()
        .any(|attempt| attempt.report.model_answered || attempt.repair.is_some())
    {
        situation.notes.push(WORK_IS_THERE.into());
    }
    if let Some(repair) = open_repair(attempts) {
        let ending = run
            .spec
            .proof
            .schema
            .as_ref()
            .map_or(SUM_UP.into(), |schema| schema.instruction());
        situation.notes.push(format!("{repair}\n\n{ending}"));
    }
    situation
}

fn can_resume(spec: &Spec) -> bool {
    spec.agent.form == Form::Params && spec.agent.adapter.about().has(Feature::Resume)
}

/// What the agent was last sent back for.
fn open_repair(attempts: &[Verified]) -> Option<&String> {
    attempts
        .iter()
        .rev()
        .find_map(|attempt| attempt.repair.as_ref())
}

/// Says why another attempt begins.
pub(super) fn announce(
    run: &Run,
    kind: AttemptKind,
    attempts: &[Verified],
    recorder: &mut Recorder,
) {
    let failure = attempts.last().and_then(|last| last.failure.as_ref());
    let why = text::title(failure.map_or("", |failure| &failure.problem.message), 300);
    let number = attempts.len() + 1;
    match kind {
        AttemptKind::Relaunch => recorder.warn(&format!("the agent is started once more, since its first start failed: {why}")),
        AttemptKind::FreshSession => recorder.warn(&format!("the session could not be resumed, so the agent starts a fresh one without its history: {why}")),
        AttemptKind::Repair => {
            let (repair, most) = (decide::repairs_in(attempts) + 1, run.spec.proof.most_repairs());
            recorder.stage("repair", &format!("attempt {number}, repair {repair} of {most}: {why}"));
        }
        AttemptKind::First | AttemptKind::Wait => recorder.stage("attempt", &format!("attempt {number}, after the wait")),
    }
}

/// A warning, if the run gives up although its settings would have it go on.
pub(super) fn why_it_ends(attempts: &[Verified], policy: &Policy) -> Option<String> {
    let last = attempts
        .last()
        .filter(|last| last.failure.is_some() && !policy.is_cancelled)?;
    if last.repair.is_some() && decide::is_stuck(attempts) {
        return Some("the last repair changed no file, so no other is tried".into());
    }
    if last.repair.is_some()
        && decide::repairs_in(attempts) < policy.most_repairs
        && policy.is_budget_spent
    {
        return Some("the budget is spent, so no repair is tried".into());
    }
    let passes = last
        .report
        .rebuff
        .is_some_and(|rebuff| rebuff.cause.passes());
    let was_willing = !policy.longest_wait.is_zero()
        && !policy.has_fallback
        && !policy.is_budget_spent
        && last.report.clean;
    let has_time = policy
        .deadline
        .is_none_or(|deadline| deadline > std::time::Instant::now());
    let longest = duration::format(policy.longest_wait);
    (passes && was_willing && has_time)
        .then(|| format!("the provider's limit outlasts `wait_for_limit`, which is {longest}"))
}

/// What a fallback is to know of this run.
pub(super) fn predecessor(
    run: &Run,
    attempts: &[Verified],
    recorder: &Recorder,
    spent: Amount,
) -> Predecessor {
    let earlier = run.predecessor.as_ref();
    let cause = attempts
        .last()
        .and_then(|last| last.report.rebuff)
        .map(|rebuff| text::name_of(&rebuff.cause));
    let has_worked = attempts.iter().any(|attempt| attempt.report.model_answered);
    let note = if has_worked {
        Some(work_so_far(attempts, recorder))
    } else {
        earlier.and_then(|earlier| earlier.note.clone())
    };
    Predecessor {
        agent_id: run.spec.site.agent_id.clone(),
        why: format!(
            "`{}` was turned down ({})",
            run.spec.agent.adapter.id(),
            cause.unwrap_or_default()
        ),
        note,
        spent,
        waited: decide::waited_in(attempts)
            + earlier.map(|earlier| earlier.waited).unwrap_or_default(),
    }
}

fn work_so_far(attempts: &[Verified], recorder: &Recorder) -> String {
    let mut parts = vec![WORK_IS_THERE.to_owned()];
    if let Some(patch) = attempts.last().and_then(|last| last.patch.as_ref())
        && !patch.paths.is_empty()
    {
        let names: Vec<&str> = patch
            .paths
            .iter()
            .take(MOST_FILES_NAMED)
            .map(String::as_str)
            .collect();
        parts.push(format!(
            "It has changed {}: {}",
            text::count(patch.paths.len(), "file"),
            names.join(", ")
        ));
    }
    if let Some(said) = text::non_blank(recorder.last_words()) {
        parts.push(format!("The last that it said was:\n\n{said}"));
    }
    parts.extend(open_repair(attempts).cloned());
    parts.join("\n\n")
}
