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
    /// opencode wrote this text itself, as a prompt for the model.
    #[serde(deserialize_with = "json::lenient")]
    pub synthetic: bool,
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
    status: Option<String>,
    pub input: Option<Raw>,
    output: Option<Raw>,
    error: Option<Raw>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "providerExecuted")]
    pub provider_executed: bool,
    compaction_continue: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input: u64,
    output: u64,
    reasoning: u64,
    total: Option<u64>,
    cache: CacheTokens,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheTokens {
    read: u64,
    write: u64,
}

impl Part {
    /// Whether this is the prompt with which opencode has the model go on after a compaction.
    pub fn is_compaction_prompt(&self) -> bool {
        // Without the mark in the metadata, the prompt is known by its words.
        let text = self.text.as_deref().unwrap_or_default();
        let has_its_words = self.synthetic && text.contains("Continue if you have next steps");
        self.metadata.compaction_continue || has_its_words
    }

    /// What a step used. The stream names no model.
    pub fn usage(&self) -> Usage {
        let Tokens { input, cache, .. } = &self.tokens;
        let output = self.tokens.output_with_reasoning();
        let cost = usd_ticks(self.cost.unwrap_or_default());
        Usage::new("", *input, output, cache.read, cache.write).cost(cost)
    }
}

impl ToolState {
    pub fn failed(&self) -> bool {
        self.status.as_deref() == Some("error")
    }

    /// The error of a call that failed, or else the call's output.
    pub fn result_text(&self) -> String {
        if self.failed()
            && let Some(error) = &self.error
        {
            return json::text(error);
        }
        self.output.as_deref().map(json::text).unwrap_or_default()
    }
}

impl Tokens {
    /// Up to opencode 1.3.15, `output` already includes the reasoning. The total shows whether it
    /// does, so this also works for the forks.
    fn output_with_reasoning(&self) -> u64 {
        let sum_without_reasoning = self
            .input
            .saturating_add(self.output)
            .saturating_add(self.cache.read)
            .saturating_add(self.cache.write);
        if self.total == Some(sum_without_reasoning) {
            self.output
        } else {
            self.output.saturating_add(self.reasoning)
        }
    }
}

/// What an `error` event says.
pub struct Failure {
    pub text: String,
    /// The provider refused the request as too long. Version 1 then compacts and tries again.
    pub is_context_overflow: bool,
}

/// Version 1 nests the message and the status in `data`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    name: Option<String>,
    message: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    status: Option<u32>,
    #[serde(deserialize_with = "json::lenient")]
    data: ErrorData,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ErrorData {
    message: Option<String>,
    status_code: Option<u32>,
}

impl Failure {
    pub fn of(raw: Option<&Raw>) -> Self {
        let error: Error = raw.and_then(|raw| json::from_raw(raw)).unwrap_or_default();
        let is_context_overflow = error.name.as_deref() == Some("ContextOverflowError");

        let message = error.data.message.or(error.message).or(error.name);
        let mut text = match (message, raw) {
            (Some(message), _) => message,
            (None, Some(raw)) => json::text(raw),
            (None, None) => "unknown error".into(),
        };
        // Version 2 gives the status 200 for a stream that broke off.
        match error.data.status_code.or(error.status) {
            None | Some(200) => {}
            Some(429) => text = format!("rate limit: {text} (HTTP 429)"),
            Some(status) => text = format!("{text} (HTTP {status})"),
        }

        Self {
            text,
            is_context_overflow,
        }
    }
}

pub fn is_event(line: &str) -> bool {
    let Some(event) = json::parse::<Event>(line) else {
        return false;
    };
    let has_content = event.part.is_some() || event.kind == "error";
    event.session_id.is_some() && has_content
}

/// Whether an id that the agent gave is safe in a URL's path and as an argument.
pub fn is_safe_session_id(id: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.chars().all(is_allowed)
}
