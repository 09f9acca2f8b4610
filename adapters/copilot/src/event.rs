//! The lines of `--output-format json`, and the usage file.

use std::collections::BTreeMap;

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Tally, Usage};
use serde::Deserialize;

#[derive(Default, Deserialize, PartialEq)]
pub enum Kind {
    #[serde(rename = "session.start")]
    SessionStart,
    #[serde(rename = "session.mcp_servers_loaded")]
    ServersLoaded,
    #[serde(rename = "session.warning")]
    Warning,
    #[serde(rename = "session.error")]
    Error,
    #[serde(rename = "session.shutdown")]
    Shutdown,
    #[serde(rename = "assistant.turn_start")]
    TurnStart,
    #[serde(
        rename = "assistant.message_delta",
        alias = "assistant.reasoning_delta",
        alias = "assistant.tool_call_delta"
    )]
    Delta,
    #[serde(rename = "assistant.message")]
    Message,
    #[serde(rename = "assistant.usage")]
    CallUsage,
    #[serde(rename = "model.call_failure")]
    CallFailure,
    #[serde(rename = "tool.execution_complete")]
    ToolResult,
    #[serde(rename = "result")]
    Result,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub data: Data,
    pub session_id: Option<String>,
    pub exit_code: Option<i64>,
}

/// The fields of all kinds together, so that a line is read in one pass.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Data {
    pub session_id: Option<String>,
    pub model: Option<String>,
    pub content: Option<String>,
    pub reasoning_text: Option<String>,
    pub tool_requests: Option<Vec<ToolRequest>>,
    /// Set on the lines of a sub-agent.
    pub parent_tool_call_id: Option<String>,
    pub tool_call_id: String,
    pub success: bool,
    pub result: Option<ToolOutput>,
    pub error: Option<ToolError>,
    pub message: Option<String>,
    pub error_message: Option<String>,
    pub servers: Vec<Server>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolRequest {
    pub tool_call_id: String,
    pub name: String,
    pub arguments: Option<Raw>,
}

#[derive(Deserialize)]
pub struct ToolOutput {
    pub content: Option<String>,
}

#[derive(Deserialize)]
pub struct ToolError {
    pub message: Option<String>,
    pub code: Option<String>,
}

#[derive(Deserialize)]
pub struct Server {
    pub name: String,
    pub status: String,
}

pub fn is_event(line: &str) -> bool {
    json::parse::<Event>(line).is_some_and(|event| event.kind != Kind::Other)
}

/// A line's `data` as another type, for the rare kinds that carry token counts.
#[derive(Deserialize)]
pub struct Line<T> {
    pub data: T,
}

/// The totals of the whole session.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    model_metrics: BTreeMap<String, Metrics>,
}

impl Totals {
    pub fn tally(&self) -> Tally {
        self.model_metrics
            .iter()
            .map(|(model, metrics)| metrics.usage.of(model))
            .collect()
    }
}

#[derive(Deserialize)]
struct Metrics {
    usage: Tokens,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

impl Tokens {
    /// Copilot's input count includes cache reads and writes.
    pub fn of(&self, model: &str) -> Usage {
        let (read, write) = (self.cache_read_tokens, self.cache_write_tokens);
        let input = self.input_tokens.saturating_sub(read).saturating_sub(write);
        Usage::new(model, input, self.output_tokens, read, write)
    }
}
