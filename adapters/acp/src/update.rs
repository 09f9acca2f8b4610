//! The shape of `session/update`, with the other spellings that agents use.

use std::collections::BTreeMap;

use paseka_adapter::json::{self, Raw};
use paseka_jsonrpc::params_of;
use serde::Deserialize;

use crate::content::Content;
use crate::counts::Counts;
use crate::session_state::ConfigOption;

/// The params of a notification.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notification {
    pub session_id: Option<String>,
    pub update: Option<Box<Update>>,
}

/// The fields of every kind of update that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Update {
    session_update: Option<String>,
    r#type: Option<String>,
    pub content: Option<Content>,
    pub message_id: Option<String>,
    pub tool_call_id: Option<String>,
    pub name: Option<String>,
    pub title: Option<String>,
    pub kind: Option<String>,
    status: Option<String>,
    raw_input: Option<Raw>,
    input: Option<Raw>,
    parameters: Option<Raw>,
    raw_output: Option<Raw>,
    output: Option<Raw>,
    #[serde(deserialize_with = "json::lenient")]
    pub locations: Vec<Location>,
    pub current_mode_id: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    pub config_options: Vec<ConfigOption>,
    #[serde(deserialize_with = "json::lenient")]
    pub usage: Option<Box<Counts>>,
    #[serde(deserialize_with = "json::lenient")]
    pub cost: Option<Cost>,
    #[serde(rename = "_meta", deserialize_with = "json::lenient")]
    pub meta: Meta,
}

#[derive(Deserialize)]
pub struct Location {
    pub path: Option<String>,
}

#[derive(Deserialize)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub tool_name: Option<String>,
    /// Qwen Code reports here what one model call used.
    pub usage: Option<Box<Counts>>,
    /// Gemini CLI sets this if the chunk belongs to a further attempt at a model call.
    pub retry: bool,
    /// Gemini CLI sets this if the message starts again.
    pub reset: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Message,
    Thought,
    ToolCall,
    ToolCallUpdate,
    /// Work that is not shown, such as a new plan or a compaction.
    Progress,
    Usage,
    /// The mode or a config option has changed.
    Settings,
    Other,
}

impl Kind {
    fn from_tag(tag: &str) -> Self {
        match tag {
            "agent_message_chunk" | "agentMessageChunk" | "AgentMessageChunk" => Self::Message,
            "agent_thought_chunk" | "agentThoughtChunk" | "AgentThoughtChunk" => Self::Thought,
            "tool_call" | "toolCall" | "ToolCall" => Self::ToolCall,
            "tool_call_update" | "toolCallUpdate" | "ToolCallUpdate" => Self::ToolCallUpdate,
            "plan" | "plan_update" | "compaction_update" | "subagent_update" => Self::Progress,
            "usage_update" | "usageUpdate" | "UsageUpdate" | "turn_end" | "turnEnd" | "TurnEnd" => {
                Self::Usage
            }
            "current_mode_update" | "config_option_update" => Self::Settings,
            _ => Self::Other,
        }
    }
}

/// Params in which the tag is a key around the update, as in `{"update": {"ToolCall": {…}}}`.
#[derive(Deserialize)]
struct WrappedUpdate {
    update: BTreeMap<String, Box<Update>>,
}

impl Update {
    /// The update and its kind. `line` is parsed again only if the update has no tag of its own.
    pub fn classify(self: Box<Self>, line: &str) -> Option<(Kind, Box<Self>)> {
        if let Some(tag) = self.session_update.as_ref().or(self.r#type.as_ref()) {
            return Some((Kind::from_tag(tag), self));
        }

        let mut wrapped: WrappedUpdate = params_of(line)?;
        let (tag, update) = wrapped.update.pop_first()?;
        Some((Kind::from_tag(&tag), update))
    }

    pub fn has_status(&self, status: &str) -> bool {
        self.status.as_deref() == Some(status)
    }

    /// A tool's input, unless it is the empty object that stands in until the input is known.
    pub fn take_input(&mut self) -> Option<Raw> {
        let raw_input = self.raw_input.take();
        let input = self.input.take();
        let parameters = self.parameters.take();

        let first_given = raw_input.or(input).or(parameters);
        first_given.filter(|input| input.get() != "{}")
    }

    pub fn discard_input(&mut self) {
        self.raw_input = None;
        self.input = None;
        self.parameters = None;
    }

    pub fn take_output(&mut self) -> Option<Raw> {
        let raw_output = self.raw_output.take();
        let output = self.output.take();
        raw_output.or(output)
    }
}
