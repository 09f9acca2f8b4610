//! The shape of muse's notifications.

use paseka_adapter::Usage;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde_json::json;

/// The params of every notification that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub session_id: Option<String>,
    turn_id: Option<String>,
    pub item: Option<Box<Item>>,
    pub item_id: String,
    /// The field of the item that `delta` adds to.
    pub field: Option<String>,
    pub delta: String,
    usage: Option<Counts>,
    prompt_tokens: Option<u64>,
    model_id: Option<String>,
    pub finish_reason: Option<String>,
    /// How the turn ended.
    pub terminal: String,
    pub reason: Option<String>,
    pub error: Option<TurnError>,
    /// The status of the model call that is to be made again.
    #[serde(deserialize_with = "json::lenient")]
    pub http_status: Option<u16>,
    #[serde(deserialize_with = "json::lenient")]
    pub retry_delay_ms: u64,
}

impl Event {
    /// The turn that the event is about, if it or its item names one.
    pub fn turn_id(&self) -> Option<&str> {
        if let Some(id) = &self.turn_id {
            return Some(id);
        }
        self.item.as_ref()?.turn_id.as_deref()
    }

    /// The token counts that the event carries, if any.
    pub fn usage(&self, default_model: &str) -> Option<Usage> {
        let counts = self.usage.as_ref()?;
        let cache_read = counts.cache_read_tokens.unwrap_or(counts.cached_tokens);
        let cache_write = counts.cache_write_tokens.unwrap_or(0);

        // `promptTokens` always includes the cache. Whether `inputTokens` does depends on the
        // provider.
        let prompt = self.prompt_tokens.unwrap_or(counts.input_tokens);
        let cached = cache_read.saturating_add(cache_write);
        let input = prompt.saturating_sub(cached);

        let model = self.model_id.as_deref().unwrap_or(default_model);
        let usage = Usage::new(model, input, counts.output_tokens, cache_read, cache_write);
        Some(usage)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Item {
    pub item_id: String,
    turn_id: Option<String>,
    pub kind: String,
    pub status: String,
    pub text: Option<String>,
    pub summary: Option<Vec<String>>,
    pub tool: Option<String>,
    /// A tool's arguments as JSON text, which is cut short while they are being streamed.
    args: Option<String>,
    pub visible_output: Option<String>,
    pub failure_reason: Option<String>,
}

impl Item {
    pub fn has_complete_args(&self) -> bool {
        self.args.as_deref().is_some_and(is_json)
    }

    /// A tool's input, as JSON text.
    pub fn take_tool_input(&mut self) -> String {
        let args = self.args.take().unwrap_or_default();
        if args.is_empty() {
            "{}".into()
        } else if is_json(&args) {
            args
        } else {
            json!({"args": args}).to_string()
        }
    }
}

fn is_json(text: &str) -> bool {
    json::parse::<Raw>(text).is_some()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
    cache_read_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnError {
    pub kind: String,
    pub message: String,
    #[serde(deserialize_with = "json::lenient")]
    pub quota: Option<Quota>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub resets_at_ms: u64,
}
