//! The lines of `--output-format stream-json`.

use std::fmt;

use paseka_adapter::json::{self, Raw};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::meter::Tokens;

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    System,
    Assistant,
    User,
    Result,
    Log,
    StreamEvent,
    ControlRequest,
    ControlResponse,
    #[default]
    #[serde(other)]
    Other,
}

/// What every line is read as. The rare kinds are read again, into types of their own.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub subtype: Option<String>,
    pub session_id: Option<String>,
    /// Set on the lines of a sub-agent.
    pub parent_tool_use_id: Option<String>,
    pub message: Option<Message>,
}

impl Event {
    pub fn parse(line: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Head {
            #[serde(rename = "type")]
            kind: Kind,
            subtype: Option<String>,
        }
        // In notices and errors `message` is plain text.
        let head = || {
            json::parse(line).map(|Head { kind, subtype }| Self {
                kind,
                subtype,
                ..Self::default()
            })
        };
        json::parse(line).or_else(head)
    }
}

pub fn is_event(line: &str) -> bool {
    Event::parse(line)
        .is_some_and(|event| matches!(event.kind, Kind::System | Kind::Assistant | Kind::Result))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Option<String>,
    pub model: Option<String>,
    pub content: Vec<Block>,
    pub usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Text,
    Thinking,
    RedactedThinking,
    ToolUse,
    ToolResult,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: BlockKind,
    pub text: Option<String>,
    pub thinking: Option<String>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub input: Option<Raw>,
    pub tool_use_id: Option<String>,
    pub content: Content,
    pub is_error: Option<bool>,
}

/// A tool's output, which comes as text or as a list of blocks.
#[derive(Default)]
pub struct Content(pub String);

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        field.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Content {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text or blocks")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(text.into()))
    }

    fn visit_map<M: serde::de::MapAccess<'de>>(self, map: M) -> Result<Self, M::Error> {
        Part::deserialize(serde::de::value::MapAccessDeserializer::new(map))
            .map(|part| Self(part.into_text()))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut parts: S) -> Result<Self, S::Error> {
        let mut texts = Vec::new();
        while let Some(Self(text)) = parts.next_element()? {
            texts.push(text);
        }
        Ok(Self(texts.join("\n")))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
}

impl Part {
    /// An image or a document is shown by its kind alone.
    fn into_text(self) -> String {
        self.text.unwrap_or_else(|| format!("[{}]", self.kind))
    }
}

/// The details of a `system` or `log` line.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Notice {
    pub model: Option<String>,
    pub claude_code_version: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    pub mcp_servers: Vec<McpStatus>,
    pub tool_name: Option<String>,
    pub level: Option<String>,
    pub content: Content,
    pub error: Option<Raw>,
    pub error_status: Option<u32>,
    pub attempt: Option<u32>,
    #[serde(deserialize_with = "json::lenient")]
    pub data: Retry,
    pub log: Option<LogLine>,
}

#[derive(Deserialize)]
pub struct McpStatus {
    pub name: String,
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Retry {
    /// Qwen asks the model to go on with an answer that was cut off.
    pub preserve_text: bool,
}

#[derive(Deserialize)]
pub struct LogLine {
    pub level: String,
    pub message: String,
}
