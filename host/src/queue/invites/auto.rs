//! What an event does to invites: `auto_invites` makes them, and `done_when` completes them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{DoneWhen, FromField, Invite, KIND, SENDER, Status, of_trace, record};
use crate::Colony;
use crate::adapter::sha256;
use crate::base::problem::Problem;
use crate::config::invite_rules::{DedupeField, InviteRule, Source};
use crate::config::manifest::relative;
use crate::model::event::{Event, Pattern, Payload};
use crate::store::trace::Trace;

/// Seeing the same event again changes nothing.
pub fn on_event(colony: &Colony, event: &Event) -> Result<(), Problem> {
    if event.payload.kind == KIND {
        return Ok(());
    }
    let _turn = colony.store.take_turn(&event.trace_id, SENDER)?;
    let trace = colony.store.trace(&event.trace_id);
    let mut known: Vec<Invite> = of_trace(colony, &trace)
        .into_iter()
        .map(|listed| listed.invite)
        .collect();
    for invite in known
        .iter()
        .filter_map(|invite| completed(colony, invite, event))
    {
        record(colony, &event.trace_id, &invite)?;
    }
    for (index, rule) in colony
        .config
        .manifest
        .auto_invites
        .iter()
        .enumerate()
        .filter(|(_, rule)| fits(event, &rule.value.when, &rule.value.r#match))
    {
        let invite_id = format!(
            "inv-{}",
            &sha256(format!("{} {index}", event.id).as_bytes())[..12]
        );
        let (invite, dedupe) = (
            Invite {
                invite_id,
                ..from_rule(&rule.value, event, &trace)
            },
            &rule.value.dedupe,
        );
        let same = |other: &Invite| {
            other.status == Status::Pending
                && !dedupe.is_empty()
                && dedupe
                    .iter()
                    .all(|key| field(other, *key) == field(&invite, *key))
        };
        if invite.bee.is_empty() {
            tracing::warn!(
                "{}: the rule gives no bee for this event, so there is no invite",
                rule.at
            );
        } else if !known
            .iter()
            .any(|other| other.invite_id == invite.invite_id || same(other))
        {
            record(colony, &event.trace_id, &invite)?;
            tracing::info!(
                "{}: invite {} to a chat with {}",
                event.trace_id,
                invite.invite_id,
                crate::base::text::one_line(&invite.bee, 60)
            );
            known.push(invite);
        }
    }
    Ok(())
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
    let value = |source: &Source| {
        let of_trace = source
            .from_trace_kind
            .as_deref()
            .zip(source.from_trace_field.as_deref())
            .and_then(|(kind, field)| trace.newest(kind, field));
        let of_event = || {
            [&source.from, &source.fallback_from]
                .into_iter()
                .flatten()
                .find_map(|name| scalar(&event.payload, name))
        };
        of_trace
            .map(String::from)
            .or_else(of_event)
            .map(|found| format!("{}{found}", source.prefix))
            .or(source.default.clone())
            .unwrap_or_default()
    };
    let from = |source: &Option<Source>| {
        Some(FromField {
            from: source.as_ref()?.from.clone()?,
        })
    };
    let fields = &rule.invite;
    Invite {
        bee: value(&fields.bee),
        intent: value(&fields.intent),
        task: value(&fields.task),
        artifact_ref: value(&fields.artifact_ref),
        done_when: fields.done_when.as_ref().map(|done| DoneWhen {
            when: done.when.clone(),
            r#match: done.r#match.clone(),
            require_file: from(&done.require_file),
            set_artifact_ref: from(&done.set_artifact_ref),
        }),
        ..Invite::default()
    }
}

/// The invite as this event leaves it, if the event changes it.
fn completed(colony: &Colony, invite: &Invite, event: &Event) -> Option<Invite> {
    let done = invite.done_when.as_ref().filter(|done| {
        matches!(invite.status, Status::Accepted | Status::Incomplete)
            && fits(event, &done.when, &done.r#match)
    })?;
    let bases = [
        colony.root().to_owned(),
        colony.config.worktree(&event.trace_id),
    ];
    let exists = |name: &str| {
        let below = |base: &std::path::PathBuf| {
            relative(name).map_or_else(
                || {
                    std::path::Path::new(name)
                        .strip_prefix(base)
                        .ok()
                        .map(|rest| base.join(rest))
                },
                |rest| Some(base.join(rest)),
            )
        };
        bases.iter().filter_map(below).any(|path| path.is_file())
    };
    let present = done
        .require_file
        .as_ref()
        .is_none_or(|field| event.payload.text(&field.from).is_some_and(exists));
    let status = if present {
        Status::Completed
    } else {
        Status::Incomplete
    };
    let artifact = done
        .set_artifact_ref
        .as_ref()
        .and_then(|field| event.payload.text(&field.from))
        .filter(|_| present);
    (status != invite.status).then(|| Invite {
        status,
        artifact_ref: artifact.unwrap_or(&invite.artifact_ref).into(),
        ..invite.clone()
    })
}
