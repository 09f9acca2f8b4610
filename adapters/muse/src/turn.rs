//! Reading the notifications of one turn.

use std::collections::BTreeMap;

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Outcome, Output, Tally, Usage};
use paseka_jsonrpc::{Answer, excerpt};
use serde::Deserialize;
use serde_json::json;

const MAX_OPEN_ITEMS: usize = 1024;

/// The params of every notification that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub session_id: Option<String>,
    turn_id: Option<String>,
    item: Option<Box<Item>>,
    item_id: String,
    field: Option<String>,
    delta: String,
    usage: Option<Counts>,
    prompt_tokens: Option<u64>,
    model_id: Option<String>,
    finish_reason: Option<String>,
    terminal: String,
    reason: Option<String>,
    error: Option<TurnError>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Item {
    item_id: String,
    turn_id: Option<String>,
    kind: String,
    status: String,
    text: Option<String>,
    summary: Option<Vec<String>>,
    tool: Option<String>,
    /// JSON, as a string.
    args: Option<String>,
    visible_output: Option<String>,
    failure_reason: Option<String>,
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
struct TurnError {
    kind: String,
    message: String,
}

/// An item that has begun. A delta names only its item, not the kind.
enum Open {
    Message,
    Reasoning { streamed: bool },
    Tool { shown: bool },
}

#[derive(Default)]
pub struct Turn {
    /// Empty until the turn has been asked for. What arrives before that is history.
    pub id: String,
    pub model: String,
    answer: Answer,
    open: BTreeMap<String, Open>,
    tally: Tally,
}

impl Turn {
    /// Reads a notification of the run's own session. Gives the verdict if it ends the turn.
    pub fn read(&mut self, method: &str, event: Event, out: &mut Output) -> Option<Outcome> {
        let turn_id = event
            .turn_id
            .as_ref()
            .or(event.item.as_ref().and_then(|item| item.turn_id.as_ref()));
        if self.id.is_empty() || turn_id.is_some_and(|id| *id != self.id) {
            return None;
        }
        match method {
            "item/delta" => match self.open.get_mut(&event.item_id)? {
                Open::Message if event.field.is_none_or(|field| field == "text") => {
                    self.answer.say(event.delta, out)
                }
                Open::Reasoning { streamed } => {
                    *streamed = true;
                    out.thinking(event.delta);
                }
                _ => out.progress(),
            },
            "item/started" | "item/updated" => self.item(*event.item?, out),
            "item/completed" => self.completed(*event.item?, out),
            "session/tokenUsage" => self.count(&event, out),
            "turn/retryScheduled" | "turn/modelRetryScheduled" => {
                out.log(
                    "warn",
                    format!(
                        "retrying: {}",
                        event.reason.as_deref().unwrap_or("a model call failed")
                    ),
                );
            }
            "view/gap" => out.warn(
                "muse dropped some events, so the transcript and the token counts may have gaps",
            ),
            "turn/completed" => {
                // This repeats the sum of the calls.
                if self.tally.is_empty() {
                    self.count(&event, out);
                }
                return Some(self.verdict(event));
            }
            _ => {}
        }
        None
    }

    fn item(&mut self, mut item: Item, out: &mut Output) {
        let fresh = match item.kind.as_str() {
            "userMessage" => return,
            "agentMessage" => Open::Message,
            "reasoning" => Open::Reasoning { streamed: false },
            "toolCall" => Open::Tool { shown: false },
            _ => return out.progress(),
        };
        out.progress();
        if self.open.len() >= MAX_OPEN_ITEMS {
            return;
        }
        if let Open::Tool {
            shown: shown @ false,
        } = self.open.entry(item.item_id.clone()).or_insert(fresh)
        {
            *shown = item
                .args
                .as_deref()
                .is_some_and(|args| json::parse::<Raw>(args).is_some());
            if *shown {
                show_use(&mut item, out);
            } else {
                out.tool_running(&item.item_id);
            }
        }
    }

    fn completed(&mut self, mut item: Item, out: &mut Output) {
        match (item.kind.as_str(), self.open.remove(&item.item_id)) {
            ("userMessage", _) | (_, Some(Open::Reasoning { streamed: true })) => {}
            ("agentMessage", _) => self.answer.complete(item.text.unwrap_or_default(), out),
            ("reasoning", _) => out.thinking(
                item.text
                    .or(item.summary.map(|parts| parts.join("\n")))
                    .unwrap_or_default(),
            ),
            ("toolCall", open) => {
                if !matches!(open, Some(Open::Tool { shown: true })) {
                    show_use(&mut item, out);
                }
                let output = item
                    .visible_output
                    .filter(|output| !output.is_empty())
                    .or(item.failure_reason);
                out.tool_result(
                    item.item_id,
                    output.unwrap_or_default(),
                    item.status != "completed",
                );
            }
            _ => out.progress(),
        }
    }

    /// Whether `inputTokens` holds the cache depends on the provider. `promptTokens` always does.
    fn count(&mut self, event: &Event, out: &mut Output) {
        let Some(counts) = &event.usage else { return };
        let read = counts.cache_read_tokens.unwrap_or(counts.cached_tokens);
        let write = counts.cache_write_tokens.unwrap_or(0);
        let input = event
            .prompt_tokens
            .unwrap_or(counts.input_tokens)
            .saturating_sub(read)
            .saturating_sub(write);
        let model = event.model_id.as_ref().unwrap_or(&self.model);
        self.tally
            .add(Usage::new(model, input, counts.output_tokens, read, write));
        out.usage(&self.tally);
        if matches!(
            event.finish_reason.as_deref(),
            Some("length" | "max_tokens")
        ) {
            out.warn("an answer was cut off at the model's output limit");
        }
    }

    fn verdict(&self, event: Event) -> Outcome {
        let TurnError { kind, message } = event.error.unwrap_or_default();
        let words = Some(message)
            .filter(|message| !message.is_empty())
            .or(event.reason);
        let error =
            words.unwrap_or_else(|| format!("the turn ended as `{}`", excerpt(&event.terminal)));
        match (event.terminal.as_str(), kind.as_str()) {
            ("completed", _) => Outcome::completed(self.answer.text()),
            ("cancelled", _) => Outcome::aborted(error),
            (_, "authRequired") => {
                Outcome::failed(error).hint("run `muse login`, or set META_API_KEY")
            }
            _ => Outcome::failed(error),
        }
    }
}

fn show_use(item: &mut Item, out: &mut Output) {
    let input = match item.args.take().filter(|args| !args.is_empty()) {
        Some(args) if json::parse::<Raw>(&args).is_some() => args,
        Some(args) => json!({"args": args}).to_string(),
        None => "{}".into(),
    };
    out.tool_use(&item.item_id, item.tool.as_deref().unwrap_or("tool"), input);
}
