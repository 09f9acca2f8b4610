//! The shape of `session/update`, with the other spellings that agents use.

use std::collections::BTreeMap;
use std::fmt;

use paseka_adapter::json::{self, Raw};
use paseka_jsonrpc::params_of;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::settings::ConfigOption;
use crate::usage::Counts;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notice {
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
    pub status: Option<String>,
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
    pub path: String,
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
    /// Qwen Code: what one model call used.
    pub usage: Option<Box<Counts>>,
    /// Gemini CLI: the chunk belongs to a further attempt at a model call.
    pub retry: bool,
    /// Gemini CLI: the message starts again.
    pub reset: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Message,
    Thought,
    ToolCall,
    ToolCallUpdate,
    Plan,
    Usage,
    Settings,
    Other,
}

impl Update {
    /// The update and its kind. `line` is read again only if the tag is the key of a wrapper.
    pub fn classify(self: Box<Self>, line: &str) -> Option<(Kind, Box<Self>)> {
        #[derive(Deserialize)]
        struct Wrapped {
            update: BTreeMap<String, Box<Update>>,
        }
        match self.session_update.as_ref().or(self.r#type.as_ref()) {
            Some(tag) => Some((kind(tag), self)),
            None => params_of::<Wrapped>(line)?
                .update
                .pop_first()
                .map(|(tag, update)| (kind(&tag), update)),
        }
    }

    /// A tool's input, unless it is the empty object that stands in until the input is known.
    pub fn take_input(&mut self) -> Option<Raw> {
        let input = self
            .raw_input
            .take()
            .or(self.input.take())
            .or(self.parameters.take());
        input.filter(|input| input.get() != "{}")
    }

    pub fn take_output(&mut self) -> Option<Raw> {
        self.raw_output.take().or(self.output.take())
    }
}

fn kind(tag: &str) -> Kind {
    match tag {
        "agent_message_chunk" | "agentMessageChunk" | "AgentMessageChunk" => Kind::Message,
        "agent_thought_chunk" | "agentThoughtChunk" | "AgentThoughtChunk" => Kind::Thought,
        "tool_call" | "toolCall" | "ToolCall" => Kind::ToolCall,
        "tool_call_update" | "toolCallUpdate" | "ToolCallUpdate" => Kind::ToolCallUpdate,
        "plan" | "plan_update" | "compaction_update" | "subagent_update" => Kind::Plan,
        "usage_update" | "usageUpdate" | "UsageUpdate" | "turn_end" | "turnEnd" | "TurnEnd" => {
            Kind::Usage
        }
        "current_mode_update" | "config_option_update" => Kind::Settings,
        _ => Kind::Other,
    }
}

/// One block in a message chunk, and a list of them in a tool call.
#[derive(Default)]
pub struct Content {
    pub text: String,
    /// The file that a diff changes.
    pub path: Option<String>,
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
    content: Option<Content>,
    path: Option<String>,
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        field.deserialize_any(ContentVisitor)
    }
}

/// An untagged enum would do the same, but buffers every chunk.
struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("content")
    }

    fn visit_str<E>(self, text: &str) -> Result<Content, E> {
        Ok(Content {
            text: text.into(),
            path: None,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Content, A::Error> {
        let Block {
            text,
            content,
            path,
        } = Block::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Content {
            text: text.or(content.map(|inner| inner.text)).unwrap_or_default(),
            path,
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Content, A::Error> {
        let blocks = Vec::<Content>::deserialize(SeqAccessDeserializer::new(seq))?;
        let joined = blocks.into_iter().reduce(|mut all, block| {
            let separator = if all.text.is_empty() || block.text.is_empty() {
                ""
            } else {
                "\n"
            };
            all.text.extend([separator, &block.text]);
            Content {
                path: all.path.or(block.path),
                ..all
            }
        });
        Ok(joined.unwrap_or_default())
    }
}
