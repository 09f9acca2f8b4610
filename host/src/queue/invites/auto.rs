//! What an event does to invites: `auto_invites` makes them, and `done_when` completes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{DoneWhen, FromField, Invite, SENDER, Status, of_trace, record};
use crate::base::id::sha256;
use crate::base::problem::Problem;
use crate::base::text;
use crate::config::invite_rules::{DedupeField, InviteRule, Source};
use crate::config::manifest::relative;
use crate::model::event::{Event, INVITE, Pattern, Payload};
use crate::plan::Colony;
use crate::store::trace::Trace;

/// Seeing the same event again changes nothing.
pub fn on_event(colony: &Colony, event: &Event) -> Result<(), Problem> {
    if event.payload.kind == INVITE {
        return Ok(());
    }
    let trace_id = &event.trace_id;
    let _turn = colony.store.take_turn(trace_id, SENDER)?;
    let trace = colony.store.trace(trace_id);
    let listed = of_trace(colony, &trace);
    let mut known: Vec<Invite> = listed.into_iter().map(|listed| listed.invite).collect();
    for invite in &known {
        if let Some(changed) = completed(colony, invite, event) {
            record(colony, trace_id, &changed, event.confined)?;
        }
    }

    for (index, declared) in colony.config.manifest.auto_invites.iter().enumerate() {
        let rule = &declared.value;
        if !fits(event, &rule.when, &rule.r#match) {
            continue;
        }
        let mut invite = from_rule(rule, event, &trace);
        let digest = sha256(format!("{} {index}", event.id).as_bytes());
        invite.invite_id = format!("inv-{}", &digest[..12]);

        if invite.bee.is_empty() {
            let at = &declared.at;
            tracing::warn!("{at}: the rule gives no bee for this event, so there is no invite");
        } else if !known
            .iter()
            .any(|other| repeats(&invite, other, &rule.dedupe))
        {
            record(colony, trace_id, &invite, event.confined)?;
            let bee = text::one_line(&invite.bee, 60);
            tracing::info!(
                "{trace_id}: invite {} to a chat with {bee}",
                invite.invite_id
            );
            known.push(invite);
        }
    }
    Ok(())
}

fn repeats(invite: &Invite, other: &Invite, dedupe: &[DedupeField]) -> bool {
    let agrees = |key: &DedupeField| field(other, *key) == field(invite, *key);
    let is_the_same_wish =
        other.status == Status::Pending && !dedupe.is_empty() && dedupe.iter().all(agrees);
    other.invite_id == invite.invite_id || is_the_same_wish
}

fn field(invite: &Invite, field: DedupeField) -> &str {
    match field {
        DedupeField::Bee => &invite.bee,
        DedupeField::Intent => &invite.intent,
        DedupeField::Task => &invite.task,
        DedupeField::ArtifactRef => &invite.artifact_ref,
    }
}

fn fits(event: &Event, pattern: &Pattern, fields: &BTreeMap<String, String>) -> bool {
    pattern.matches(event.r#type, &event.payload.kind)
        && fields
            .iter()
            .all(|(name, wanted)| scalar(&event.payload, name).as_deref() == Some(wanted.trim()))
}

/// A payload's field as YAML would spell it.
fn scalar(payload: &Payload, name: &str) -> Option<String> {
    match payload.fields.get(name)? {
        value @ (Value::Bool(_) | Value::Number(_)) => Some(value.to_string()),
        _ => payload.text(name).map(String::from),
    }
}

fn from_rule(rule: &InviteRule, event: &Event, trace: &Trace) -> Invite {
    let value = |source: &Source| match look_up(source, event, trace) {
        Some(found) => format!("{}{found}", source.prefix),
        None => source.default.clone().unwrap_or_default(),
    };
    let fields = &rule.invite;
    let done_when = fields.done_when.as_ref().map(|done| DoneWhen {
        when: done.when.clone(),
        r#match: done.r#match.clone(),
        require_file: from_field(&done.require_file),
        set_artifact_ref: from_field(&done.set_artifact_ref),
    });
    Invite {
        bee: value(&fields.bee),
        intent: value(&fields.intent),
        task: value(&fields.task),
        artifact_ref: value(&fields.artifact_ref),
        done_when,
        ..Invite::default()
    }
}

fn look_up(source: &Source, event: &Event, trace: &Trace) -> Option<String> {
    if let Some(kind) = &source.from_trace_kind
        && let Some(field) = &source.from_trace_field
        && let Some(found) = trace.newest(kind, field)
    {
        return Some(found.into());
    }
    let mut names = source.from.iter().chain(&source.fallback_from);
    names.find_map(|name| scalar(&event.payload, name))
}

fn from_field(source: &Option<Source>) -> Option<FromField> {
    let from = source.as_ref()?.from.clone()?;
    Some(FromField { from })
}

/// The invite as this event leaves it, if the event changes it.
fn completed(colony: &Colony, invite: &Invite, event: &Event) -> Option<Invite> {
    let done = invite.done_when.as_ref()?;
    let is_under_way = matches!(invite.status, Status::Accepted | Status::Incomplete);
    if !is_under_way || !fits(event, &done.when, &done.r#match) {
        return None;
    }

    let mut changed = invite.clone();
    let lacks_its_file = done
        .require_file
        .as_ref()
        .is_some_and(|field| !names_a_file(colony, event, field));
    if lacks_its_file {
        changed.status = Status::Incomplete;
    } else {
        changed.status = Status::Completed;
        if let Some(field) = &done.set_artifact_ref
            && let Some(artifact) = event.payload.text(&field.from)
        {
            changed.artifact_ref = artifact.into();
        }
    }
    (changed.status != invite.status).then_some(changed)
}

/// Whether the event's field names a file in the colony or in the trace's worktree.
fn names_a_file(colony: &Colony, event: &Event, field: &FromField) -> bool {
    let Some(name) = event.payload.text(&field.from) else {
        return false;
    };
    let is_file_below = |base: &Path| below(base, name).is_some_and(|path| path.is_file());
    is_file_below(colony.root()) || is_file_below(&colony.worktree(&event.trace_id))
}

fn below(base: &Path, name: &str) -> Option<PathBuf> {
    if let Some(rest) = relative(name) {
        return Some(base.join(rest));
    }
    Path::new(name).starts_with(base).then(|| name.into())
}
