//! What every agent's output is turned into.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

/// One entry of a run's transcript. As JSON it is a line of `messages.ndjson`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase",
    try_from = "Line"
)]
#[non_exhaustive]
pub enum Message {
    /// What the agent says.
    #[non_exhaustive]
    Text {
        /// A whole block or a fragment of one.
        content: String,
        /// It starts another message of the agent's, so it does not continue the text before it.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        new_paragraph: bool,
    },
    /// The agent's reasoning.
    #[non_exhaustive]
    Thinking {
        /// A whole block or a fragment of one.
        content: String,
    },
    /// The start of a tool call.
    #[non_exhaustive]
    ToolUse {
        /// The tool's name.
        tool: String,
        /// Pairs the call with its result.
        call_id: String,
        /// The arguments, as JSON text.
        #[serde(serialize_with = "as_json")]
        input: String,
    },
    /// The end of a tool call.
    #[non_exhaustive]
    ToolResult {
        /// The tool's name.
        tool: String,
        /// Pairs the result with its call.
        call_id: String,
        /// What the tool returned.
        output: String,
        /// Whether the tool failed.
        is_error: bool,
    },
    /// A change of state.
    #[non_exhaustive]
    Status {
        /// Such as `running`.
        status: String,
        /// Words for people, where the status is a stage of the launcher's.
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
        /// The agent's own id for the session, as soon as it is known.
        #[serde(skip_serializing_if = "Option::is_none")]
        session_id: Option<String>,
    },
    /// An error that the agent reported. Only the outcome says whether the run failed.
    #[non_exhaustive]
    Error {
        /// The agent's words.
        content: String,
    },
    /// A line of the agent's log, or a warning of the launcher.
    #[non_exhaustive]
    Log {
        /// Such as `info` or `warn`.
        level: String,
        /// The line.
        content: String,
    },
}

/// Embeds JSON text on one line, and anything else as a string.
fn as_json<S: Serializer>(input: &str, serializer: S) -> Result<S::Ok, S::Error> {
    let Ok(json) = serde_json::from_str::<&RawValue>(input) else {
        return input.serialize(serializer);
    };
    if memchr::memchr2(b'\n', b'\r', input.as_bytes()).is_some() {
        return as_json(&input.replace(['\n', '\r'], " "), serializer);
    }
    json.serialize(serializer)
}

/// Serde cannot read raw JSON inside a tagged enum, so lines are read flat.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    r#type: String,
    content: String,
    new_paragraph: bool,
    tool: String,
    call_id: String,
    input: Option<Box<RawValue>>,
    output: String,
    is_error: bool,
    status: String,
    detail: Option<String>,
    session_id: Option<String>,
    level: String,
}

impl Message {
    pub(crate) fn warning(content: String) -> Self {
        Self::Log {
            level: "warn".into(),
            content,
        }
    }
}

impl TryFrom<Line> for Message {
    type Error = String;

    fn try_from(line: Line) -> Result<Self, String> {
        let Line {
            content,
            tool,
            call_id,
            output,
            is_error,
            status,
            detail,
            session_id,
            level,
            ..
        } = line;
        Ok(match line.r#type.as_str() {
            "text" => Self::Text {
                content,
                new_paragraph: line.new_paragraph,
            },
            "thinking" => Self::Thinking { content },
            "tool-use" => Self::ToolUse {
                tool,
                call_id,
                input: line.input.map_or("null".into(), |json| json.get().into()),
            },
            "tool-result" => Self::ToolResult {
                tool,
                call_id,
                output,
                is_error,
            },
            "status" => Self::Status {
                status,
                detail,
                session_id,
            },
            "error" => Self::Error { content },
            "log" => Self::Log { level, content },
            other => return Err(format!("unknown message type `{other}`")),
        })
    }
}
