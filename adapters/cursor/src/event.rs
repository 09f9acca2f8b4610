//! The lines of `--output-format stream-json`.

use std::collections::BTreeMap;
use std::fmt;

use paseka_adapter::Usage;
use paseka_adapter::json::{self, Raw};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    System,
    Assistant,
    Thinking,
    ToolCall,
    ToolUse,
    ToolResult,
    Retry,
    Error,
    Result,
    #[default]
    #[serde(other)]
    Other,
}

/// The fields of all kinds together, so that a line is read in one pass.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub subtype: Option<String>,
    pub session_id: Option<String>,
    /// A list of blocks in an `assistant` line, and text in an error.
    pub message: Option<Raw>,
    pub text: Option<String>,
    pub error: Option<Raw>,
    pub call_id: Option<String>,
    pub tool_call: Option<ToolCall>,
    pub tool_id: Option<String>,
    pub tool_name: Option<String>,
    pub parameters: Option<Raw>,
    pub output: Option<Raw>,
    pub result: Option<Raw>,
    pub is_error: Option<bool>,
    #[serde(deserialize_with = "json::lenient")]
    pub usage: Option<Tokens>,
}

impl Event {
    /// The words of an error, wherever this build puts them.
    pub fn error_text(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Nested {
            message: String,
        }
        let text = |raw: &Raw| {
            json::from_raw(raw).map_or_else(|| json::text(raw), |Nested { message }| message)
        };
        [&self.error, &self.message, &self.result]
            .into_iter()
            .flatten()
            .map(text)
            .find(|text| !text.is_empty())
    }
}

#[derive(Deserialize)]
pub struct Message {
    pub content: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

impl From<Tokens> for Usage {
    fn from(used: Tokens) -> Self {
        Usage::new(
            "",
            used.input_tokens,
            used.output_tokens,
            used.cache_read_tokens,
            used.cache_write_tokens,
        )
    }
}

/// A call, whose tool is named by its key: `{"readToolCall": {...}}`, or `{"function": {"name": ...}}`.
#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub struct ToolCall {
    pub name: String,
    #[serde(alias = "arguments")]
    pub args: Option<Raw>,
    /// The key says how the call ended: `success`, `rejected`, `error` and so on.
    pub result: Option<BTreeMap<String, Raw>>,
}

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        field.deserialize_map(KeyedCall)
    }
}

struct KeyedCall;

impl<'de> Visitor<'de> for KeyedCall {
    type Value = ToolCall;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a tool call")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<ToolCall, M::Error> {
        #[derive(Deserialize)]
        struct Body(#[serde(with = "ToolCall")] ToolCall);

        let mut call = ToolCall::default();
        while let Some(key) = map.next_key::<String>()? {
            match key.strip_suffix("ToolCall") {
                Some(name) => {
                    call = ToolCall {
                        name: name.into(),
                        ..map.next_value::<Body>()?.0
                    }
                }
                None if key == "function" => call = map.next_value::<Body>()?.0,
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(call)
    }
}

/// The line without the stream name that some builds put before it.
pub fn unlabelled(line: &str) -> &str {
    line.strip_prefix("stdout:")
        .or_else(|| line.strip_prefix("stderr:"))
        .unwrap_or(line)
}

pub fn is_event(line: &str) -> bool {
    json::parse::<Event>(unlabelled(line)).is_some_and(|event| event.kind != Kind::Other)
}
