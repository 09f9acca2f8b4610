//! The lines of `--mode json`.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Usage, usd_ticks};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: Option<String>,
    /// A [`Message`], or the text of an `error` or a `notice`. Most events only repeat the
    /// message, so it is parsed on demand.
    pub message: Option<Raw>,
    pub assistant_message_event: Option<MessageUpdate>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    pub args: Option<Raw>,
    pub result: Option<Raw>,
    pub is_error: Option<bool>,
    pub error_message: Option<String>,
    pub final_error: Option<String>,
    /// How long the agent waits before a retry.
    #[serde(default, deserialize_with = "json::lenient")]
    pub delay_ms: Option<f64>,
    will_retry: Option<bool>,
    is_terminal: Option<bool>,
    pub aborted: Option<bool>,
    /// How serious a `notice` is.
    #[serde(default, deserialize_with = "json::lenient")]
    pub level: String,
}

#[derive(Deserialize)]
pub struct MessageUpdate {
    #[serde(rename = "type")]
    pub kind: String,
    pub delta: Option<String>,
}

/// A message, a tool's result or a compaction's result.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    pub role: String,
    #[serde(deserialize_with = "json::lenient")]
    pub content: Vec<Block>,
    pub provider: Option<String>,
    pub model: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    pub usage: Tokens,
    pub stop_reason: Option<String>,
    pub error_message: Option<String>,
}

#[derive(Deserialize)]
pub struct Block {
    pub text: Option<String>,
    pub thinking: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
struct Cost {
    total: Option<f64>,
}

impl Event {
    /// Whether this `agent_end` ends the run, with no retry or further turn announced.
    pub fn is_final_end(&self) -> bool {
        self.will_retry != Some(true) && self.is_terminal != Some(false)
    }
}

impl Message {
    pub fn text(&self) -> String {
        let blocks: Vec<&str> = self
            .content
            .iter()
            .filter_map(|block| block.text.as_deref())
            .collect();
        blocks.join("\n")
    }
}

impl Tokens {
    pub fn usage(&self, model: &str) -> Usage {
        let usd = self.cost.as_ref().and_then(|cost| cost.total);
        let cost = usd_ticks(usd.unwrap_or_default());
        let usage = Usage::new(
            model,
            self.input,
            self.output,
            self.cache_read,
            self.cache_write,
        );
        usage.cost(cost)
    }
}

/// A tool's result as text: its text blocks, or else the result as it came.
pub fn tool_output(result: &Raw) -> String {
    match json::from_raw::<Message>(result) {
        Some(message) if !message.content.is_empty() => message.text(),
        _ => json::text(result),
    }
}

/// Whether the line is one that a stream starts with.
pub fn is_first_event(line: &str) -> bool {
    let Some(event) = json::parse::<Event>(line) else {
        return false;
    };
    match event.kind.as_str() {
        "session" => event.id.is_some(),
        "agent_start" => true,
        _ => false,
    }
}

/// A provider's words may have only the status of a rate limit.
pub fn name_rate_limit(words: &str) -> String {
    let mut tokens = words.split(|character: char| !character.is_ascii_alphanumeric());
    let has_its_status = tokens.any(|token| token == "429");
    if has_its_status && !words.to_ascii_lowercase().contains("rate limit") {
        format!("rate limit: {words}")
    } else {
        words.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_named_once() {
        assert_eq!(
            name_rate_limit("429 slow down"),
            "rate limit: 429 slow down"
        );
        for words in ["429 Rate limit reached", "500 request a429b failed"] {
            assert_eq!(name_rate_limit(words), words);
        }
    }
}
