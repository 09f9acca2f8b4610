//! The events that bees send each other.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::base::problem::Problem;
use crate::base::{id, text};
use crate::secret::Secrets;
use crate::yaml;

/// What the stored files say they are.
pub const PROTOCOL: &str = "agent-runtime.v1";
/// The kind that asks a person to chat with a bee.
pub const INVITE: &str = "session.invite";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum EventType {
    Signal,
    Insight,
    Mutation,
    Verification,
}

/// A type is read in any letter case, from a file, from `event emit` and from the bus.
impl<'de> Deserialize<'de> for EventType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?;
        match word.trim().to_ascii_uppercase().as_str() {
            "SIGNAL" => Ok(Self::Signal),
            "INSIGHT" => Ok(Self::Insight),
            "MUTATION" => Ok(Self::Mutation),
            "VERIFICATION" => Ok(Self::Verification),
            _ => {
                let known = ["SIGNAL", "INSIGHT", "MUTATION", "VERIFICATION"];
                Err(yaml::raise(Problem::unknown("`type` value", &word, known)))
            }
        }
    }
}

/// One line of `events.ndjson`, and the body of a message on the bus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(default)]
    pub protocol_version: String,
    /// Unique, so that an event that is published twice is stored once.
    #[serde(default)]
    pub id: String,
    pub trace_id: String,
    #[serde(default)]
    pub agent_id: String,
    #[serde(default)]
    pub seq: u64,
    pub r#type: EventType,
    #[serde(default)]
    pub created_at: Timestamp,
    pub payload: Payload,
    /// A confined run sent it, or caused it. A run that it wakes is confined too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confined: bool,
}

/// A kind, and whatever fields a colony gives it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    #[serde(default)]
    pub kind: String,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

impl Payload {
    /// A kind with the fields of a struct.
    pub fn new(kind: &str, fields: impl Serialize) -> Self {
        let fields = match serde_json::to_value(fields) {
            Ok(Value::Object(fields)) => fields,
            _ => Map::new(),
        };
        Self {
            kind: kind.into(),
            fields,
        }
    }

    /// It fails if a secret is so placed that hiding it leaves no payload.
    pub fn masked(&self, secrets: &Secrets) -> Result<Self, Problem> {
        let json = text::json(self);
        serde_json::from_str(&secrets.hide_lines(&json))
            .map_err(|_| Problem::new("the event holds a secret"))
    }

    /// A text field, unless it is blank.
    pub fn text(&self, field: &str) -> Option<&str> {
        let value = self.fields.get(field)?;
        text::non_blank(value.as_str()?)
    }

    /// The fields as a struct, if they fit it.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        T::deserialize(&self.fields)
    }
}

impl Event {
    pub fn new(trace_id: &str, agent_id: &str, r#type: EventType, payload: Payload) -> Self {
        Self {
            protocol_version: PROTOCOL.into(),
            id: id::random_hex::<12>(),
            trace_id: trace_id.into(),
            agent_id: agent_id.into(),
            seq: 0,
            r#type,
            created_at: Timestamp::now(),
            payload,
            confined: false,
        }
    }

    pub fn is(&self, r#type: EventType, kind: &str) -> bool {
        self.r#type == r#type && canonical(&self.payload.kind) == canonical(kind)
    }

    pub fn proposal(&self) -> Option<Proposal> {
        Proposal::of(self.r#type, &self.payload.kind)
    }
}

/// A type and a kind of event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pattern {
    pub r#type: EventType,
    /// Without one, every kind matches.
    pub kind: Option<String>,
}

impl Pattern {
    pub fn matches(&self, r#type: EventType, kind: &str) -> bool {
        let kind_matches = match self.kind.as_deref() {
            None | Some("") => true,
            Some(own) => canonical(own) == canonical(kind),
        };
        self.r#type == r#type && kind_matches
    }

    pub fn proposal(&self) -> Option<Proposal> {
        Proposal::of(self.r#type, self.kind.as_deref()?)
    }
}

/// Where proposed changes lie: in the trace's worktree, or in the colony's root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Proposal {
    Isolated,
    Root,
}

/// The kind that cancels a trace.
pub const KILL: &str = "system.kill";
pub const ARTIFACT_WRITTEN: &str = "artifact.written";
/// The kind that carries records between a colony's machines. It is in no log.
pub const PARCEL: &str = "machine.parcel";
/// From `paseka purge`: the trace's earlier events no longer count.
pub const PURGED: &str = "trace.purged";
/// The old name of the isolated kind.
pub const BARE_PROPOSAL: &str = "code.proposal";

impl Proposal {
    pub const ALL: [Self; 2] = [Self::Isolated, Self::Root];

    pub fn kind(self) -> &'static str {
        match self {
            Self::Isolated => "code.proposal.isolated",
            Self::Root => "code.proposal.root",
        }
    }

    fn of(r#type: EventType, kind: &str) -> Option<Self> {
        if r#type != EventType::Mutation {
            return None;
        }
        Self::ALL
            .into_iter()
            .find(|proposal| proposal.kind() == canonical(kind))
    }
}

fn canonical(kind: &str) -> &str {
    if kind == BARE_PROPOSAL {
        Proposal::Isolated.kind()
    } else {
        kind
    }
}

/// Whether a kind steers the runtime. Such an event is never deferred, and never runs a bee directly.
pub fn is_control(kind: &str) -> bool {
    kind.starts_with("energy.")
        || [
            KILL,
            PARCEL,
            PURGED,
            INVITE,
            "beekeeper.ready",
            "task.status",
        ]
        .contains(&kind)
}
