//! The shape of codex's notifications.

use paseka_adapter::Usage;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde_json::Value;

use crate::item::Item;
use crate::trouble::RateLimits;

const TOO_MANY_REQUESTS: u16 = 429;

/// The params of every notification that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub thread_id: Option<String>,
    turn_id: Option<String>,
    pub turn: Option<TurnState>,
    pub item: Option<Item>,
    pub delta: Option<String>,
    pub token_usage: Option<TokenUsage>,
    pub error: Option<Raw>,
    pub will_retry: bool,
    #[serde(deserialize_with = "json::lenient")]
    pub rate_limits: RateLimits,
    pub to_model: Option<String>,
    pub message: Option<String>,
    pub summary: Option<String>,
}

impl Event {
    /// The turn that the event is about, if it names one.
    pub fn turn_id(&self) -> Option<&str> {
        if let Some(id) = &self.turn_id {
            return Some(id);
        }
        self.turn.as_ref().map(|turn| turn.id.as_str())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnState {
    pub id: String,
    pub status: String,
    pub error: Option<Raw>,
}

#[derive(Deserialize)]
pub struct TokenUsage {
    /// What the whole thread has used.
    pub total: Counts,
    /// What the last model call used.
    pub last: Counts,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    /// This includes both cache counts.
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

impl Counts {
    pub fn to_usage(self, model: &str) -> Usage {
        let cache_read = self.cached_input_tokens;
        let cache_write = self.cache_write_input_tokens;
        let cached = cache_read.saturating_add(cache_write);
        let input = self.input_tokens.saturating_sub(cached);
        Usage::new(model, input, self.output_tokens, cache_read, cache_write)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    message: String,
    additional_details: Option<String>,
    /// The error's kind: a name, or an object whose one key is the name and holds details.
    #[serde(default)]
    codex_error_info: Value,
}

impl TurnError {
    pub fn kind(&self) -> &str {
        match &self.codex_error_info {
            Value::String(name) => name,
            Value::Object(entry) => entry.keys().next().map_or("", String::as_str),
            _ => "",
        }
    }

    pub fn http_status(&self) -> Option<u16> {
        let details = self.codex_error_info.as_object()?.values().next()?;
        details["httpStatusCode"].as_u64()?.try_into().ok()
    }
}

/// An error as text for people. Its message alone can be empty, or say only "Reconnecting".
pub fn error_text(raw: &Raw) -> String {
    let Some(error) = json::from_raw::<TurnError>(raw) else {
        return json::text(raw);
    };
    let words = match &error.additional_details {
        Some(details) => format!("{}: {details}", error.message),
        None if error.message.is_empty() => json::text(raw),
        None => error.message.clone(),
    };

    if error.http_status() == Some(TOO_MANY_REQUESTS) {
        format!("rate limit, HTTP {TOO_MANY_REQUESTS}: {words}")
    } else if error.kind() == "rateLimitExceeded" {
        format!("rate limit: {words}")
    } else {
        words
    }
}
