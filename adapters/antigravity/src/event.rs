//! The lines of `--output-format stream-json`.

use paseka_adapter::Usage;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Event {
    #[serde(rename = "event")]
    kind: String,
    conversation_id: Option<String>,
    pub init: Option<Init>,
    pub step_update: Option<StepUpdate>,
    pub result: Option<RunResult>,
}

#[derive(Deserialize)]
pub struct Init {
    pub model: Option<String>,
}

#[derive(Deserialize)]
pub struct StepUpdate {
    pub step_index: Option<u64>,
    state: Option<String>,
    pub step_type: Option<String>,
    pub text_delta: Option<String>,
    pub tool_name: Option<String>,
    pub tool_info: Option<ToolInfo>,
    pub usage: Option<Tokens>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StepState {
    Active,
    Succeeded,
    Failed,
}

#[derive(Default, Deserialize)]
pub struct ToolInfo {
    pub parameters: Option<Raw>,
    output: Option<Raw>,
    error: Option<Raw>,
}

#[derive(Deserialize)]
pub struct RunResult {
    conversation_id: Option<String>,
    pub status: Option<String>,
    pub response: Option<String>,
    error: Option<Raw>,
    pub usage: Option<Tokens>,
    #[serde(default, deserialize_with = "json::lenient")]
    pub denied_actions: Vec<Denial>,
}

#[derive(Deserialize)]
pub struct Denial {
    pub action: String,
}

/// `output_tokens` includes the thinking.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

impl Event {
    pub fn parse(line: &str) -> Option<Self> {
        let event = json::parse::<Self>(line)?;
        match event.kind.as_str() {
            "init" | "step_update" | "result" => Some(event),
            _ => None,
        }
    }

    pub fn conversation_id(&self) -> Option<&str> {
        let id = match &self.conversation_id {
            Some(id) => id,
            None => self.result.as_ref()?.conversation_id.as_ref()?,
        };
        if id.is_empty() { None } else { Some(id) }
    }
}

impl StepUpdate {
    pub fn state(&self) -> StepState {
        match self.state.as_deref() {
            Some("DONE") => StepState::Succeeded,
            Some("ERROR" | "CANCELED") => StepState::Failed,
            _ => StepState::Active,
        }
    }
}

impl StepState {
    pub fn is_finished(self) -> bool {
        self != Self::Active
    }
}

impl ToolInfo {
    pub fn output_text(&self) -> String {
        self.output.as_deref().map(json::text).unwrap_or_default()
    }

    pub fn error_text(&self) -> Option<String> {
        error_text(self.error.as_ref()?)
    }
}

impl RunResult {
    pub fn error_text(&self) -> Option<String> {
        error_text(self.error.as_ref()?)
    }
}

impl Tokens {
    pub fn usage(&self, model: &str) -> Usage {
        Usage::new(
            model,
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        )
    }
}

/// An error is a string, or an object with a `message`. An empty one counts as no error.
fn error_text(raw: &Raw) -> Option<String> {
    #[derive(Deserialize)]
    struct Error {
        message: String,
    }

    let text = match json::from_raw::<Error>(raw) {
        Some(error) => error.message,
        None => json::text(raw),
    };
    if text.is_empty() { None } else { Some(text) }
}
