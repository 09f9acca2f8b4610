//! Sending a task for rework when its run has failed a check.

use serde::Serialize;

use crate::base::problem::Problem;
use crate::model::event::{Event, EventType, Payload};
use crate::model::outcome::{Outcome, Reason};
use crate::plan::Spec;

use crate::model::ledger::RUNTIME;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rejection<'a> {
    task_id: &'a str,
    summary: &'a str,
    reason: Reason,
    /// The log's path, from the colony's root.
    details: &'a std::path::Path,
}

/// Sends `verification.failed`, unless the task's checks have failed more often in a row than their cap allows.
pub(super) fn ask_for(spec: &Spec, outcome: &Outcome) -> Result<(), Problem> {
    let (site, task_id) = (&spec.site, &spec.record.task_id);
    let (Some(gate), Some(Reason::ChecksFailed), false) =
        (&outcome.gate, outcome.reason, task_id.is_empty())
    else {
        return Ok(());
    };
    let checks_that_ran = outcome
        .attempts
        .last()
        .map_or(0, |attempt| attempt.checks.len());
    let failed = spec.proof.checks.get(checks_that_ran.saturating_sub(1));
    let cap = failed.map_or(0, |check| check.value.rejection_cap as usize);
    if cap > 0 && earlier_failures(spec) >= cap {
        return Ok(());
    }
    let details = gate
        .log_path
        .strip_prefix(&site.root)
        .unwrap_or(&gate.log_path);
    let fields = Rejection {
        task_id,
        summary: &gate.summary,
        reason: Reason::ChecksFailed,
        details,
    };
    let mut event = Event::new(
        &site.trace_id,
        RUNTIME,
        EventType::Verification,
        Payload::new("verification.failed", fields),
    );
    event.confined = spec.confinement.is_some();
    site.store
        .log(&site.trace_id, RUNTIME, spec.on_bus)?
        .publish(event)
}

/// How many runs have failed their checks in a row, since the task's own run began.
fn earlier_failures(spec: &Spec) -> usize {
    let mut failures = 0;
    for run in spec.site.store.folders(&spec.site.trace_id).iter().rev() {
        let Some(request) = run
            .request()
            .filter(|request| request.task_id == spec.record.task_id)
        else {
            continue;
        };
        match run.status().and_then(|status| status.gate) {
            Some(gate) if gate.passed => break,
            Some(_) => failures += 1,
            None => {}
        }
        if request
            .dispatch
            .is_some_and(|dispatch| dispatch.is_of_the_task)
        {
            break;
        }
    }
    failures
}
