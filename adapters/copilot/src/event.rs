//! The lines of `--output-format json`.

use paseka_adapter::Cause;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const TOO_MANY_REQUESTS: u16 = 429;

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
    #[serde(rename = "auto_mode_switch.requested")]
    LimitReset,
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
    /// Set on the lines of a sub-agent.
    agent_id: Option<String>,
    pub session_id: Option<String>,
    pub exit_code: Option<i64>,
}

impl Event {
    pub fn is_from_main_agent(&self) -> bool {
        self.agent_id.is_none() && self.data.parent_tool_call_id.is_none()
    }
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
    /// How older versions mark the lines of a sub-agent.
    parent_tool_call_id: Option<String>,
    pub tool_call_id: String,
    pub success: bool,
    pub result: Option<ToolOutput>,
    pub error: Option<ToolError>,
    pub message: Option<String>,
    pub error_message: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    error_type: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    status_code: Option<u16>,
    #[serde(deserialize_with = "json::lenient")]
    error_code: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    failure_kind: Option<String>,
    /// Where a failed call came from.
    #[serde(deserialize_with = "json::lenient")]
    source: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    pub retry_after_seconds: Option<u64>,
    pub servers: Vec<McpStatus>,
}

impl Data {
    /// Whether a failed call was for the turn itself, and not for a sub-agent or a tool.
    pub fn is_top_level(&self) -> bool {
        self.source
            .as_deref()
            .is_none_or(|source| source == "top_level")
    }

    /// The cause of an error or a failed call. The closer signs are tried first.
    pub fn cause(&self, words: &str) -> Option<Cause> {
        let by_code = match self.error_code.as_deref().unwrap_or_default() {
            "user_weekly_rate_limited" => Some(Cause::Quota),
            "billing_not_configured" => Some(Cause::Credit),
            "model_max_prompt_tokens_exceeded" => Some(Cause::Context),
            code => Cause::of_error(code),
        };
        let by_type = match self.error_type.as_deref() {
            Some("quota") => Some(Cause::Quota),
            Some("rate_limit") => Some(Cause::RateLimit),
            Some("authentication") => Some(Cause::Auth),
            Some("context_limit") => Some(Cause::Context),
            _ => None,
        };
        let by_status = self.status_code.and_then(Cause::of_status);
        let is_transport = self.failure_kind.as_deref() == Some("transport");

        by_code
            .or(by_type)
            .or_else(|| Cause::of_error(words))
            .or(by_status)
            .or(is_transport.then_some(Cause::Network))
    }

    /// The words of an error, with its kind and its status where they add something.
    pub fn describe_error(&self, words: &str) -> String {
        let mut details = Vec::new();
        if self.status_code == Some(TOO_MANY_REQUESTS) {
            details.push(String::from("rate limit"));
        } else if let Some(kind) = &self.error_type
            && (words.is_empty() || kind == "rate_limit" || kind == "quota")
        {
            details.push(kind.replace('_', " "));
        }
        if let Some(status) = self.status_code
            && !words.contains(&format!("HTTP {status}"))
        {
            details.push(format!("HTTP {status}"));
        }

        let details = details.join(", ");
        match (words.is_empty(), details.is_empty()) {
            (true, true) => "copilot reported an error, without a reason".into(),
            (true, false) => details,
            (false, true) => words.into(),
            (false, false) => format!("{words} ({details})"),
        }
    }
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
