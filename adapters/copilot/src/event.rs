//! The lines of `--output-format json`.

use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Default, Deserialize, PartialEq)]
pub enum Kind {
    #[serde(rename = "session.start")]
    SessionStart,
    #[serde(rename = "session.mcp_servers_loaded")]
    McpServersLoaded,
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
    pub servers: Vec<McpStatus>,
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

#[derive(Default, Deserialize)]
pub struct ToolError {
    pub message: Option<String>,
    pub code: Option<String>,
}

#[derive(Deserialize)]
pub struct McpStatus {
    pub name: String,
    pub status: String,
}

/// Whether a line shows that the agent prints this protocol.
pub fn is_event(line: &str) -> bool {
    json::parse::<Event>(line).is_some_and(|event| event.kind != Kind::Other)
}

/// Reads a line's `data` again as another type, for the rare kinds that carry token counts.
pub fn parse_data<T: DeserializeOwned>(line: &str) -> Option<T> {
    #[derive(Deserialize)]
    struct Line<T> {
        data: T,
    }

    let line: Line<T> = json::parse(line)?;
    Some(line.data)
}
