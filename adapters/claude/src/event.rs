//! The lines of `--output-format stream-json`.

use paseka_adapter::json::{self, Raw};
use serde::Deserialize;

use crate::content::Content;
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
    RateLimitEvent,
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

/// The least that can be read of a line.
#[derive(Deserialize)]
struct EventHead {
    #[serde(rename = "type")]
    kind: Kind,
    subtype: Option<String>,
}

impl Event {
    pub fn parse(line: &str) -> Option<Self> {
        if let Some(event) = json::parse(line) {
            return Some(event);
        }

        // In notices and errors `message` is plain text, which fails the parse above.
        let head: EventHead = json::parse(line)?;
        Some(Self {
            kind: head.kind,
            subtype: head.subtype,
            ..Self::default()
        })
    }

    pub fn author(&self) -> Author {
        match self.parent_tool_use_id {
            Some(_) => Author::SubAgent,
            None => Author::MainAgent,
        }
    }
}

/// Whose work a line reports.
pub enum Author {
    MainAgent,
    SubAgent,
}

/// Whether a line shows that the agent prints this protocol.
pub fn is_event(line: &str) -> bool {
    let Some(event) = Event::parse(line) else {
        return false;
    };
    matches!(event.kind, Kind::System | Kind::Assistant | Kind::Result)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Option<String>,
    pub model: Option<String>,
    pub content: Vec<Block>,
    pub usage: Option<Tokens>,
}

impl Message {
    /// Whether the agent wrote the message itself, mostly to report an error.
    pub fn is_synthetic(&self) -> bool {
        self.model.as_deref() == Some("<synthetic>")
    }

    /// The text after the message's last tool call, which may be the run's answer. It is `None`
    /// for a message that only thinks, since that leaves an earlier answer standing.
    pub fn closing_text(&self) -> Option<String> {
        let mut closing_text: Option<String> = None;
        for block in &self.content {
            match block.kind {
                BlockKind::Text => {
                    let text = block.text.as_deref().unwrap_or_default();
                    closing_text.get_or_insert_default().push_str(text);
                }
                BlockKind::ToolUse | BlockKind::ToolResult | BlockKind::Other => {
                    closing_text = Some(String::new());
                }
                BlockKind::Thinking | BlockKind::RedactedThinking => {}
            }
        }
        closing_text
    }
}

#[derive(Default, Deserialize, PartialEq)]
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
    pub data: RetryData,
    pub log: Option<LogLine>,
}

impl Notice {
    /// A line that cannot be read gives a notice with no details.
    pub fn parse(line: &str) -> Self {
        json::parse(line).unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct McpStatus {
    pub name: String,
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RetryData {
    /// Qwen asks the model to go on with an answer that was cut off.
    pub preserve_text: bool,
    /// Qwen waits this long for a limit to pass.
    pub delay_ms: Option<f64>,
}

#[derive(Deserialize)]
pub struct LogLine {
    pub level: String,
    pub message: String,
}
