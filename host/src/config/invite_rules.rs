//! `auto_invites`: which events invite a person to a chat.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::event::Pattern;

/// Creates an invite from each event that matches.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct InviteRule {
    pub when: Pattern,
    /// Payload fields that must have these values.
    #[serde(default)]
    pub r#match: BTreeMap<String, String>,
    pub invite: InviteFields,
    /// The fields on which a pending invite of the trace counts as the same.
    #[serde(default)]
    pub dedupe: Vec<DedupeField>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DedupeField {
    Bee,
    Intent,
    Task,
    ArtifactRef,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InviteFields {
    pub bee: Source,
    pub intent: Source,
    pub task: Source,
    #[serde(rename = "artifactRef")]
    pub artifact_ref: Source,
    /// Always `pending`.
    pub status: Option<Pending>,
    pub done_when: Option<DoneWhen>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Pending {
    Pending,
}

/// Where a field's value comes from. The first that gives one wins.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Source {
    /// The kind of the trace's newest event to read `from_trace_field` from.
    pub from_trace_kind: Option<String>,
    pub from_trace_field: Option<String>,
    /// A field of the event's payload.
    pub from: Option<String>,
    pub fallback_from: Option<String>,
    /// Goes before a value that was found, but not before `default`.
    pub prefix: String,
    pub default: Option<String>,
}

/// The event that completes an accepted invite.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct DoneWhen {
    pub when: Pattern,
    #[serde(default)]
    pub r#match: BTreeMap<String, String>,
    /// The payload field that names a file which must exist.
    pub require_file: Option<Source>,
    /// The payload field that becomes the invite's `artifactRef`.
    pub set_artifact_ref: Option<Source>,
}
