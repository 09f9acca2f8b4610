//! The lines of `run --format json`.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Usage, usd_ticks};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "sessionID", alias = "sessionId")]
    pub session_id: Option<String>,
    pub part: Option<Part>,
    pub error: Option<Raw>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    pub text: Option<String>,
    pub tool: Option<String>,
    #[serde(rename = "callID")]
    pub call_id: Option<String>,
    pub id: Option<String>,
    pub state: Option<ToolState>,
    #[serde(deserialize_with = "json::lenient")]
    pub metadata: Metadata,
    pub reason: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    tokens: Tokens,
    cost: Option<f64>,
}

#[derive(Default, Deserialize)]
pub struct ToolState {
    pub status: Option<String>,
    pub input: Option<Raw>,
    pub output: Option<Raw>,
    pub error: Option<Raw>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub provider_executed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input: u64,
    output: u64,
    reasoning: u64,
    total: Option<u64>,
    cache: Cache,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cache {
    read: u64,
    write: u64,
}

impl Part {
    /// What a step used. The stream names no model.
    pub fn usage(&self) -> Usage {
        let Tokens {
            input,
            output,
            reasoning,
            total,
            cache: Cache { read, write },
        } = self.tokens;
        // Up to 1.3.15, `output` held the reasoning. The total tells, for forks too.
        let included = total
            == Some(
                [input, output, read, write]
                    .into_iter()
                    .fold(0, u64::saturating_add),
            );
        let output = if included {
            output
        } else {
            output.saturating_add(reasoning)
        };
        Usage::new("", input, output, read, write).cost(usd_ticks(self.cost.unwrap_or_default()))
    }
}

/// The words of an `error` event. Version 1 nests them in `data`.
pub fn error_text(error: &Raw) -> String {
    #[derive(Deserialize)]
    struct Error {
        name: Option<String>,
        message: Option<String>,
        data: Option<Data>,
    }
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Data {
        message: Option<String>,
        status_code: Option<u32>,
    }

    let Some(parsed) = json::from_raw::<Error>(error) else {
        return json::text(error);
    };
    let data = parsed.data.unwrap_or_default();
    let text = data
        .message
        .or(parsed.message)
        .or(parsed.name)
        .unwrap_or_else(|| json::text(error));
    match data.status_code {
        Some(status) => format!("{text} (HTTP {status})"),
        None => text,
    }
}

pub fn is_event(line: &str) -> bool {
    json::parse::<Event>(line).is_some_and(|event| {
        event.session_id.is_some() && (event.part.is_some() || event.kind == "error")
    })
}

/// Whether an id that the agent gave is safe in a URL's path and as an argument.
pub fn is_session_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
