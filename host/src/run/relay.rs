//! Masking and sending the events that a run could not hand to its launcher's socket.
//!
//! An agent's own sandbox may forbid sockets. `paseka event emit` then leaves the event in the
//! run's directory, and nothing else sees it until it has come through here.

use super::shared::Shared;
use crate::base::problem::Problem;
use crate::base::{id, lock};
use crate::plan::Spec;
use crate::store::RunDir;
use crate::store::events::Unmasked;

/// Gives a warning for each event that could not be sent.
pub(super) fn publish_waiting(spec: &Spec, shared: &Shared) -> Vec<String> {
    let _turn = lock(&shared.relay_turn);
    let site = &spec.site;
    if !site.run.has(RunDir::UNMASKED) {
        return Vec::new();
    }
    let own_log = site.store.log_of(&site.run, false);
    let waiting = match own_log.and_then(|log| log.take_unmasked()) {
        Ok(waiting) => waiting,
        Err(problem) => return vec![problem.to_string()],
    };

    let mut warnings = Vec::new();
    for unmasked in waiting {
        if let Err(problem) = publish(spec, unmasked) {
            warnings.push(format!("an event of the run is dropped: {problem}"));
        }
    }
    warnings
}

fn publish(spec: &Spec, unmasked: Unmasked) -> Result<(), Problem> {
    let Unmasked {
        mut event,
        defer,
        on_bus,
    } = unmasked;
    // The agent may have written the file itself.
    id::check_name("trace id", &event.trace_id)?;
    id::check_name("agent id", &event.agent_id)?;
    event.payload = event.payload.masked(&spec.secrets)?;

    let log = spec
        .site
        .store
        .log(&event.trace_id, &event.agent_id, on_bus && spec.on_bus)?;
    log.publish_or_defer(event, defer)
}
