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
