//! The lines of `--output-format stream-json`.

use paseka_adapter::Usage;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;

use crate::tool_call::ToolCall;

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    System,
    Assistant,
    Thinking,
    ToolCall,
    /// Older builds print this and `ToolResult` in place of `ToolCall`.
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
        for field in [&self.error, &self.message, &self.result] {
            let Some(value) = field else {
                continue;
            };
            let text = match json::from_raw::<ErrorObject>(value) {
                Some(error) => error.message,
                None => json::text(value),
            };
            if !text.is_empty() {
                return Some(text);
            }
        }
        None
    }

    /// For a `result`: whether it reports a failure.
    pub fn is_failure(&self) -> bool {
        let has_error_subtype = !matches!(self.subtype.as_deref(), Some("success") | None);
        self.is_error == Some(true) || has_error_subtype
    }
}

#[derive(Deserialize)]
struct ErrorObject {
    message: String,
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
    fn from(tokens: Tokens) -> Self {
        Usage::new(
            "",
            tokens.input_tokens,
            tokens.output_tokens,
            tokens.cache_read_tokens,
            tokens.cache_write_tokens,
        )
    }
}

/// The line without the stream name that some builds put before it.
pub fn strip_stream_label(line: &str) -> &str {
    line.strip_prefix("stdout:")
        .or_else(|| line.strip_prefix("stderr:"))
        .unwrap_or(line)
}

/// Whether a line shows that the agent prints this protocol.
pub fn is_event(line: &str) -> bool {
    let event = json::parse::<Event>(strip_stream_label(line));
    event.is_some_and(|event| event.kind != Kind::Other)
}

/// With some models the start of a call has a second id on a further line, which its end lacks.
pub fn call_id(field: &Option<String>) -> &str {
    let ids = field.as_deref().unwrap_or_default();
    ids.lines().next().unwrap_or_default()
}
