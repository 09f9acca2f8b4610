//! The lines of `--output-format stream-json`.

use std::collections::BTreeMap;

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Tally, Usage};
use serde::Deserialize;

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Init,
    Message,
    ToolUse,
    ToolResult,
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
    pub kind: EventKind,
    pub session_id: Option<String>,
    pub role: Option<String>,
    pub content: Option<String>,
    pub tool_id: String,
    pub tool_name: String,
    pub parameters: Option<Raw>,
    status: String,
    pub output: Option<String>,
    pub severity: Option<String>,
    pub message: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    pub error: Failure,
    #[serde(deserialize_with = "json::lenient")]
    pub stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Failure {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Stats {
    models: BTreeMap<String, Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    total_tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
    cached: u64,
}

impl Event {
    pub fn succeeded(&self) -> bool {
        self.status == "success"
    }
}

impl Stats {
    pub fn has_no_model(&self) -> bool {
        self.models.is_empty()
    }

    pub fn usage(&self) -> Tally {
        self.models
            .iter()
            .map(|(model, tokens)| tokens.usage(model))
            .collect()
    }
}

impl Tokens {
    /// The input count includes cache reads, and reasoning shows only in the total.
    fn usage(&self, model: &str) -> Usage {
        let uncached_input = self.input_tokens.saturating_sub(self.cached);
        let output_with_reasoning = self.total_tokens.saturating_sub(self.input_tokens);
        let output = output_with_reasoning.max(self.output_tokens);
        Usage::new(model, uncached_input, output, self.cached, 0)
    }
}

pub fn is_event(line: &str) -> bool {
    json::parse::<Event>(line).is_some_and(|event| event.kind != EventKind::Other)
}
