//! Reading the notifications of one turn.

use std::collections::BTreeSet;

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Outcome, Output, Tally, Usage};
use paseka_jsonrpc::Answer;
use serde::Deserialize;

use crate::item::Item;

/// Codex gives up by itself after ten, except without a network: then it retries for ever.
const MAX_RETRIES: u32 = 15;
const MAX_OPEN_TOOLS: usize = 1024;

/// The params of every notification that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub thread_id: Option<String>,
    turn_id: Option<String>,
    pub turn: Option<TurnState>,
    item: Option<Item>,
    delta: Option<String>,
    token_usage: Option<TokenUsage>,
    pub error: Option<Raw>,
    will_retry: bool,
    to_model: Option<String>,
    pub message: Option<String>,
    pub summary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnState {
    pub id: String,
    status: String,
    error: Option<Raw>,
}

#[derive(Deserialize)]
struct TokenUsage {
    total: Counts,
    last: Counts,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Default)]
pub struct Turn {
    /// Empty until codex has begun the turn.
    pub id: String,
    pub model: String,
    /// The model has produced something.
    pub progressed: bool,
    /// The last error or retry notice that no model call has made good.
    pub trouble: Option<String>,
    answer: Answer,
    final_answer: Option<String>,
    thinking_streamed: bool,
    open_tools: BTreeSet<String>,
    retries: u32,
    thread_total: Counts,
    tally: Tally,
}

impl Turn {
    /// Reads a notification of the run's own thread. Gives the verdict if it ends the turn.
    pub fn read(&mut self, method: &str, event: Event, out: &mut Output) -> Option<Outcome> {
        let turn_id = event
            .turn_id
            .as_ref()
            .or(event.turn.as_ref().map(|turn| &turn.id));
        let ours = !self.id.is_empty() && turn_id.is_none_or(|id| *id == self.id);
        match method {
            "thread/tokenUsage/updated" => self.count(&event.token_usage?, ours, out),
            _ if !ours => {}
            "item/agentMessage/delta" => {
                self.progressed = true;
                self.answer.say(event.delta?, out);
            }
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                (self.progressed, self.thinking_streamed) = (true, true);
                out.thinking(event.delta?);
            }
            "item/started" | "item/completed" => {
                self.item(event.item?, method == "item/completed", out)
            }
            "model/rerouted" => {
                self.model = event.to_model?;
                out.warn(format!("codex moved the turn to the model {}", self.model));
            }
            "error" => return self.error(describe(&event.error?), event.will_retry, out),
            "turn/completed" => return Some(self.verdict(event.turn?)),
            _ if method.starts_with("item/") || method.starts_with("turn/plan/") => out.progress(),
            _ => {}
        }
        None
    }

    fn item(&mut self, mut item: Item, completed: bool, out: &mut Output) {
        match (item.r#type.as_str(), completed) {
            // The echo of the prompt comes before the model has been reached.
            ("userMessage" | "hookPrompt", _) => return,
            ("agentMessage", false) => self.answer.split(),
            ("agentMessage", true) => {
                self.answer.complete(item.text.unwrap_or_default(), out);
                if item.phase.as_deref() == Some("final_answer") {
                    self.final_answer = Some(self.answer.text().into());
                }
            }
            ("reasoning", true) => {
                if !std::mem::take(&mut self.thinking_streamed) {
                    out.thinking(item.summary.join("\n"));
                }
            }
            _ if !item.is_tool() => {}
            (_, false) => {
                if self.open_tools.len() < MAX_OPEN_TOOLS && self.open_tools.insert(item.id.clone())
                {
                    item.show_use(out);
                }
            }
            (_, true) => {
                if !self.open_tools.remove(&item.id) {
                    item.show_use(out);
                }
                item.show_result(out);
            }
        }
        self.progressed = true;
        out.progress();
    }

    /// `total` covers the whole thread and `last` one request. Codex repeats both on a resume and
    /// with news of rate limits, so `last` counts only when `total` has moved.
    fn count(&mut self, usage: &TokenUsage, ours: bool, out: &mut Output) {
        if std::mem::replace(&mut self.thread_total, usage.total) == usage.total || !ours {
            return;
        }
        let Counts {
            input_tokens,
            cached_input_tokens: read,
            cache_write_input_tokens: write,
            output_tokens,
        } = usage.last;
        let input = input_tokens.saturating_sub(read).saturating_sub(write);
        self.tally
            .add(Usage::new(&self.model, input, output_tokens, read, write));
        out.usage(&self.tally);
        (self.retries, self.trouble) = (0, None);
    }

    fn error(&mut self, error: String, will_retry: bool, out: &mut Output) -> Option<Outcome> {
        if will_retry {
            self.retries = self.retries.saturating_add(1);
            out.log("warn", &error);
        } else {
            out.error(&error);
        }
        let error = self.trouble.insert(error);
        (self.retries > MAX_RETRIES)
            .then(|| Outcome::failed(format!("codex is retrying without end: {error}")))
    }

    fn verdict(&mut self, turn: TurnState) -> Outcome {
        let error = turn
            .error
            .as_ref()
            .map(describe)
            .or_else(|| self.trouble.take());
        match turn.status.as_str() {
            "completed" => {
                Outcome::completed(self.final_answer.as_deref().unwrap_or(self.answer.text()))
            }
            "interrupted" | "cancelled" | "canceled" | "aborted" => {
                Outcome::aborted(error.unwrap_or_else(|| "the turn was interrupted".into()))
            }
            status => Outcome::failed(
                error.unwrap_or_else(|| format!("the turn ended with the status `{status}`")),
            ),
        }
    }
}

/// An error's words. The message alone can be empty, or say only "Reconnecting".
pub fn describe(error: &Raw) -> String {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct TurnError {
        message: String,
        additional_details: Option<String>,
    }
    match json::from_raw(error) {
        Some(TurnError {
            message,
            additional_details: Some(details),
        }) => format!("{message}: {details}"),
        Some(TurnError { message, .. }) if !message.is_empty() => message,
        _ => json::text(error),
    }
}
