//! The events that a confined agent sends. The launcher checks, masks and records each.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::bounds::Bounds;
use crate::base::text;
use crate::git::Git;
use crate::model::event::{Event, INVITE, is_control};
use crate::model::event_input;
use crate::plan::Spec;
use crate::store::events::SIZE_LIMIT;

/// The starts of kinds that are a person's word.
const OF_A_PERSON: [&str; 3] = ["human.", "proposal.", "beekeeper."];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Emission {
    pub event: Event,
    pub defer: bool,
    pub no_bus: bool,
}

/// An error is the reason for a refusal.
pub(super) fn emit(spec: &Spec, emission: &Emission) -> Result<(), String> {
    let event = checked(spec, &emission.event)?;
    may_send(spec, &event)?;
    if emission.defer && is_control(&event.payload.kind) {
        return Err(format!("`{}` cannot be deferred", event.payload.kind));
    }

    let site = &spec.site;
    let log = site
        .store
        .log_of(&site.run, spec.on_bus && !emission.no_bus);
    let recorded = log.and_then(|log| log.publish_or_defer(event, emission.defer));
    recorded.map_err(|problem| problem.to_string())
}

/// The kinds of the run's deferred events, as JSON.
pub(super) fn pending(spec: &Spec) -> Result<String, String> {
    let log = spec
        .site
        .store
        .log_of(&spec.site.run, false)
        .map_err(|problem| problem.to_string())?;
    let kinds: Vec<String> = log
        .waiting()
        .into_iter()
        .map(|event| event.payload.kind)
        .collect();
    Ok(text::json(&kinds))
}

/// Anything may have made the call, so the event is made anew from its type and its masked payload.
fn checked(spec: &Spec, sent: &Event) -> Result<Event, String> {
    let site = &spec.site;
    if site.colony_root.is_none() {
        return Err("events need a colony".into());
    }
    if sent.trace_id != site.trace_id {
        return Err(format!(
            "a confined run may send events only into its own trace, {}",
            site.trace_id
        ));
    }
    if sent.agent_id != site.agent_id {
        return Err("a confined run may send events only as itself; leave `agentId` out".into());
    }

    let input = text::json(
        &json!({"traceId": site.trace_id, "type": sent.r#type, "payload": sent.payload}),
    );
    if input.len() > SIZE_LIMIT {
        return Err(format!("the event is over {} KiB", SIZE_LIMIT >> 10));
    }
    let mut event = event_input::parse(&input, Some(&site.agent_id), None)
        .map_err(|invalid| text::json(&invalid.details))?;
    let masked = event.payload.masked(&spec.secrets);
    event.payload = masked.map_err(|problem| problem.message)?;
    event.confined = true;
    Ok(event)
}

fn may_send(spec: &Spec, event: &Event) -> Result<(), String> {
    let site = &spec.site;
    let payload = &event.payload;
    let kind = payload.kind.to_ascii_lowercase();
    let is_an_open_invite = kind == INVITE
        && payload
            .text("status")
            .is_none_or(|status| status == "pending");
    let is_a_persons = OF_A_PERSON.iter().any(|start| kind.starts_with(start));
    if is_a_persons || (is_control(&kind) && !is_an_open_invite) {
        return Err(format!(
            "only a person or the runtime may send `{kind}`, and this run is confined"
        ));
    }

    if kind == "task.completed"
        && let Some(task_id) = payload.text("taskId")
        && site.store.trace(&site.trace_id).needs_a_person(task_id)
    {
        return Err(format!(
            "a person must review the task `{task_id}`, so a confined run cannot complete it"
        ));
    }
    if kind == "worktree.branch"
        && let Some(branch) = payload.text("branch")
        && branch_may_exist(spec, branch)
    {
        return Err(format!(
            "a confined run may name only a branch that does not exist, and `{branch}` does"
        ));
    }
    Ok(())
}

fn branch_may_exist(spec: &Spec, branch: &str) -> bool {
    let root = &spec.site.root;
    if crate::git::Repository::containing(root).is_none() {
        return false;
    }
    let git = Git::new(&spec.environ, &spec.runner, root, &Bounds::default());
    git.and_then(|git| git.has_revision(&format!("refs/heads/{branch}")))
        .unwrap_or(true)
}
