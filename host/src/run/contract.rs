//! The events of a completed attempt: what the bee sent, what is sent for it, and what it owes.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::recorder::Recorder;
use super::verify::Flaw;
use crate::base::problem::Problem;
use crate::base::text;
use crate::config::bee::{Bee, RunSummary};
use crate::config::contract::Requirement;
use crate::model::event::{Event, EventType, Payload};
use crate::model::outcome::{Failure, Reason};
use crate::model::proof::{ContractReport, ContractStatus, Observation};
use crate::plan::Spec;
use crate::store::RunDir;
use crate::yaml::Declared;

/// How much of a patch, and of a summary, goes into an event. JSON can make text six times longer.
const DIFF_LIMIT: usize = 128 << 10;
const SUMMARY_LIMIT: usize = 16 << 10;
const SUMMARY_KIND: &str = "run.summary";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    summary: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    task_id: &'a str,
    #[serde(flatten)]
    proposal: Option<ProposalFields<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ProposalFields<'a> {
    diff: &'a str,
    /// `diff` is only the start of the file at `patch_path`.
    diff_truncated: bool,
    patch_path: PathBuf,
    base_sha: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree_path: Option<&'a Path>,
    #[serde(skip_serializing_if = "str::is_empty")]
    sector: &'a str,
}

/// Gives the events that the launcher is to send for the bee, if with those its contract holds.
/// `base_commit` is given if the run has a patch.
pub(super) fn check(
    spec: &Spec,
    summary: &str,
    base_commit: Option<&str>,
    recorder: &mut Recorder,
) -> (Option<ContractReport>, Result<Vec<Event>, Flaw>) {
    let log = match spec.site.store.log_of(&recorder.run_dir, false) {
        Ok(log) => log,
        Err(problem) => {
            return (
                report(
                    spec,
                    ContractStatus::Unavailable,
                    Vec::new(),
                    Some(&problem),
                ),
                Err(Failure::from(problem).into()),
            );
        }
    };
    let mut sent = log.published();
    sent.extend(log.deferred());
    recorder.warn_of_each(&undeclared(&spec.bee, &sent), "undeclared events");

    let summary = text::clip(summary, SUMMARY_LIMIT);
    let mut due = Vec::from_iter(super::artifacts::announcement(
        spec,
        &recorder.run_dir,
        &sent,
    ));

    if sends_summary(&spec.bee) && !has_summary(&sent) && !summary.is_empty() {
        due.push(event(
            spec,
            EventType::Insight,
            SUMMARY_KIND,
            &summary,
            None,
        ));
    }

    // It comes after the summary, so that a bee which it wakes sees that.
    if let Some(base_commit) = base_commit {
        due.extend(proposal(
            spec,
            &recorder.run_dir,
            &sent,
            &summary,
            base_commit,
        ));
    }
    sent.extend_from_slice(&due);
    if spec.is_chat() {
        return (None, Ok(due));
    }
    let observations: Vec<Observation> = spec
        .contract()
        .iter()
        .map(|rule| observe(&rule.value, &sent))
        .collect();
    match breach(spec, &sent, &observations) {
        Some(flaw) => (
            report(
                spec,
                ContractStatus::Failed,
                observations,
                Some(&flaw.failure.problem),
            ),
            Err(flaw),
        ),
        None => (
            report(spec, ContractStatus::Passed, observations, None),
            Ok(due),
        ),
    }
}

/// `None` for a run that has no rules.
fn report(
    spec: &Spec,
    status: ContractStatus,
    observations: Vec<Observation>,
    error: Option<&Problem>,
) -> Option<ContractReport> {
    let rules = spec.contract().len();
    (rules > 0).then(|| ContractReport {
        status,
        intent: spec.record.intent.clone(),
        rules,
        observations,
        error: error.map(|problem| problem.message.clone()),
    })
}

fn undeclared(bee: &Bee, sent: &[Event]) -> Vec<String> {
    let mut warnings = Vec::new();
    for event in sent {
        let kind = &event.payload.kind;
        if bee.publishes.is_empty() || bee.publishes(event.r#type, kind) {
            continue;
        }
        let event_type = text::name_of(&event.r#type);
        warnings.push(format!(
            "the bee sent {event_type} {kind}, which its `publishes` does not declare"
        ));
    }
    warnings.sort();
    warnings.dedup();
    warnings
}

/// `None` unless the bee declares one, has changed something, and has not sent it itself.
fn proposal(
    spec: &Spec,
    run_dir: &RunDir,
    sent: &[Event],
    summary: &str,
    base_commit: &str,
) -> Option<Event> {
    let proposal = spec.proposal()?;
    // A little more than fits shows whether there is more, and keeps the last character whole.
    let start = run_dir.bytes(RunDir::PATCH, DIFF_LIMIT as u64 + 8);
    if start.is_empty() || sent.iter().any(|event| event.proposal() == Some(proposal)) {
        return None;
    }
    let diff = String::from_utf8_lossy(&start);
    let fields = ProposalFields {
        diff: &diff[..diff.floor_char_boundary(DIFF_LIMIT)],
        diff_truncated: diff.len() > DIFF_LIMIT,
        patch_path: run_dir.file(RunDir::PATCH),
        base_sha: base_commit,
        worktree_path: spec.site.worktree.as_ref().map(|tree| tree.path.as_path()),
        sector: &spec.record.sector,
    };
    Some(event(
        spec,
        EventType::Mutation,
        proposal.kind(),
        summary,
        Some(fields),
    ))
}

fn event(
    spec: &Spec,
    event_type: EventType,
    kind: &str,
    summary: &str,
    proposal: Option<ProposalFields<'_>>,
) -> Event {
    let fields = Fields {
        summary,
        task_id: &spec.record.task_id,
        proposal,
    };
    let site = &spec.site;
    let mut event = Event::new(
        &site.trace_id,
        &site.agent_id,
        event_type,
        Payload::new(kind, fields),
    );
    event.confined = spec.confinement.is_some();
    event
}

fn sends_summary(bee: &Bee) -> bool {
    match bee.run_summary {
        RunSummary::Required => true,
        RunSummary::Disabled => false,
        RunSummary::Auto => {
            bee.publishes.is_empty() || bee.publishes(EventType::Insight, SUMMARY_KIND)
        }
    }
}

fn has_summary(events: &[Event]) -> bool {
    events
        .iter()
        .any(|event| event.is(EventType::Insight, SUMMARY_KIND))
}

fn observe(required: &Requirement, events: &[Event]) -> Observation {
    let counts = |event: &&Event| {
        required
            .kind_one_of
            .iter()
            .any(|kind| event.is(required.r#type, kind))
    };
    let got = events.iter().filter(counts).count();
    let want = required.count.unwrap_or(1) as usize;
    Observation {
        r#type: required.r#type,
        kind_one_of: required.kind_one_of.clone(),
        want,
        got,
        satisfied: got == want,
    }
}

fn breach(spec: &Spec, events: &[Event], observations: &[Observation]) -> Option<Flaw> {
    if spec.bee.run_summary == RunSummary::Required && !has_summary(events) {
        let problem = Problem::new("`run_summary` is required, and the run ended without one")
            .hint("have the agent give a last answer, or write summary.md");
        let repair = "The task is not done: you ended without an answer.".into();
        return Some(Flaw::mendable(Reason::CompletionContract, problem, repair));
    }
    let (rule, observation) = spec
        .contract()
        .iter()
        .zip(observations)
        .find(|(_, observation)| !observation.satisfied)?;
    Some(unmet(spec, rule, observation))
}

fn unmet(spec: &Spec, rule: &Declared<Requirement>, observation: &Observation) -> Flaw {
    let Observation {
        want,
        got,
        kind_one_of,
        ..
    } = observation;
    let event_type = text::name_of(&observation.r#type);
    let needs = format!(
        "needs exactly {want} {event_type} event of kind {}, and the run sent {got}",
        kind_one_of.join(" or ")
    );
    let problem = Problem::new(format!("the completion contract at {} {needs}", rule.at))
        .hint("the agent must send it with `paseka event emit`");
    let example = serde_json::json!({"traceId": spec.site.trace_id, "type": event_type, "payload": {"kind": "KIND", "summary": "…"}});
    let repair = format!(
        "The task is not done: it {needs}. Send what is missing with `paseka event emit --stdin`, which reads one such line:\n\n{example}"
    );
    // An event that was sent cannot be taken back.
    if got > want {
        return Failure::new(Reason::CompletionContract, problem).into();
    }
    Flaw::mendable(Reason::CompletionContract, problem, repair)
}
