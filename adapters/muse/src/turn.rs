//! Reading the notifications of one turn.

use std::collections::BTreeMap;

use paseka_adapter::{Cause, Outcome, Output, Request, Tally};
use paseka_jsonrpc::{Answer, excerpt};

use crate::event::{Event, Item};

const MAX_OPEN_ITEMS: usize = 1024;
/// A longer wait is left to a host that can wait or fall back.
const LONGEST_WAIT_MS: u64 = 60_000;

/// An item that has begun. Its kind is kept because a delta names only the item's id.
#[derive(PartialEq)]
enum OpenItem {
    Message,
    Reasoning { streamed: bool },
    Tool { shown: bool },
}

#[derive(Default)]
pub struct Turn {
    /// Empty until the turn has been asked for. What arrives before that is history.
    pub id: String,
    pub model: String,
    stop_at_limit: bool,
    /// Why the last model call failed, until the model answers again.
    pub retry_cause: Option<Cause>,
    answer: Answer,
    open_items: BTreeMap<String, OpenItem>,
    tally: Tally,
}

impl Turn {
    pub fn new(request: &Request) -> Self {
        Self {
            stop_at_limit: request.stop_at_limit,
            ..Self::default()
        }
    }

    /// Reads a notification of the run's own session. Gives the verdict if it ends the turn.
    pub fn read(&mut self, method: &str, event: Event, out: &mut Output) -> Option<Outcome> {
        if !self.owns(&event) {
            return None;
        }

        if method.starts_with("item/") {
            self.retry_cause = None;
        }

        match method {
            "item/delta" => self.on_delta(event, out),
            "item/started" | "item/updated" => self.on_item_running(*event.item?, out),
            "item/completed" => self.on_item_completed(*event.item?, out),
            "session/tokenUsage" => self.count_usage(&event, out),
            "turn/retryScheduled" | "turn/modelRetryScheduled" => {
                return self.on_retry(&event, out);
            }
            "view/gap" => out.warn(
                "muse dropped some events, so the transcript and the token counts may have gaps",
            ),
            "turn/completed" => {
                // Its counts are the sum of the model calls, which may have been counted already.
                if self.tally.is_empty() {
                    self.count_usage(&event, out);
                }
                return Some(self.verdict(event));
            }
            _ => {}
        }
        None
    }

    /// Once the turn has been asked for, an event that names no turn counts as its own too.
    fn owns(&self, event: &Event) -> bool {
        !self.id.is_empty() && event.turn_id().is_none_or(|id| id == self.id)
    }

    fn on_delta(&mut self, event: Event, out: &mut Output) {
        let Some(open) = self.open_items.get_mut(&event.item_id) else {
            return;
        };

        let is_text = event.field.is_none_or(|field| field == "text");
        match open {
            OpenItem::Message if is_text => self.answer.append(event.delta, out),
            OpenItem::Reasoning { streamed } => {
                *streamed = true;
                out.thinking(event.delta);
            }
            OpenItem::Message | OpenItem::Tool { .. } => out.progress(),
        }
    }

    fn on_item_running(&mut self, mut item: Item, out: &mut Output) {
        if item.kind == "userMessage" {
            return;
        }
        out.progress();

        let initial = match item.kind.as_str() {
            "agentMessage" => OpenItem::Message,
            "reasoning" => OpenItem::Reasoning { streamed: false },
            "toolCall" => OpenItem::Tool { shown: false },
            _ => return,
        };
        if self.open_items.len() >= MAX_OPEN_ITEMS {
            return;
        }
        let id = item.item_id.clone();
        let open = self.open_items.entry(id).or_insert(initial);

        // A tool call is shown once, as soon as all of its arguments have arrived.
        if matches!(open, OpenItem::Tool { shown: false }) {
            if item.has_complete_args() {
                *open = OpenItem::Tool { shown: true };
                show_tool_use(&mut item, out);
            } else {
                out.tool_running(&item.item_id);
            }
        }
    }

    fn on_item_completed(&mut self, mut item: Item, out: &mut Output) {
        let open = self.open_items.remove(&item.item_id);
        if open == Some(OpenItem::Reasoning { streamed: true }) {
            return;
        }

        match item.kind.as_str() {
            "userMessage" => {}
            "agentMessage" => {
                let text = item.text.unwrap_or_default();
                self.answer.complete_message(text, out);
            }
            "reasoning" => show_reasoning(item, out),
            "toolCall" => {
                if open != Some(OpenItem::Tool { shown: true }) {
                    show_tool_use(&mut item, out);
                }
                show_tool_result(item, out);
            }
            _ => out.progress(),
        }
    }

    /// Gives a failure if the wait is one for the host.
    fn on_retry(&mut self, event: &Event, out: &mut Output) -> Option<Outcome> {
        let notice = log_retry(event, out);
        self.retry_cause = Cause::of_error(&notice);
        let cause = self.retry_cause?;

        if !self.stop_at_limit || event.retry_delay_ms <= LONGEST_WAIT_MS {
            return None;
        }
        Some(
            Outcome::failed(notice)
                .cause(cause)
                .retry_after_ms(event.retry_delay_ms),
        )
    }

    fn count_usage(&mut self, event: &Event, out: &mut Output) {
        let Some(usage) = event.usage(&self.model) else {
            return;
        };
        self.tally.add(usage);
        out.usage(&self.tally);

        let finish_reason = event.finish_reason.as_deref();
        if matches!(finish_reason, Some("length" | "max_tokens")) {
            out.warn("an answer was cut off at the model's output limit");
        }
    }

    fn verdict(&self, event: Event) -> Outcome {
        if event.terminal == "completed" {
            return Outcome::completed(self.answer.text());
        }

        let error = event.error.unwrap_or_default();
        let message = if !error.message.is_empty() {
            error.message
        } else if let Some(reason) = event.reason {
            reason
        } else {
            format!("the turn ended as `{}`", excerpt(&event.terminal))
        };

        if event.terminal == "cancelled" {
            Outcome::aborted(message).cause(self.retry_cause)
        } else if let Some(quota) = error.quota {
            Outcome::failed(message)
                .cause(Cause::Quota)
                .retry_at(quota.resets_at_ms.div_ceil(1000))
        } else if error.kind == "authRequired" {
            Outcome::failed(message)
                .cause(Cause::Auth)
                .hint("run `muse login`, or set META_API_KEY")
        } else {
            Outcome::failed(message)
                .cause_from_error()
                .cause(self.retry_cause)
        }
    }
}

/// Logs a retry, and gives its notice. A build that sends no status may have it in the words.
fn log_retry(event: &Event, out: &mut Output) -> String {
    let mut reason = event
        .reason
        .clone()
        .unwrap_or_else(|| "a model call failed".into());
    if let Some(status) = event.http_status {
        reason = format!("{reason} (HTTP {status})");
    }

    let mut words = reason.split(|letter: char| !letter.is_alphanumeric());
    let notice = if words.any(|word| word == "429") {
        format!("retrying, rate limit: {reason}")
    } else {
        format!("retrying: {reason}")
    };
    out.log("warn", &notice);
    notice
}

fn show_reasoning(item: Item, out: &mut Output) {
    if let Some(text) = item.text {
        out.thinking(text);
    } else if let Some(summary) = item.summary {
        out.thinking(summary.join("\n"));
    }
}

fn show_tool_use(item: &mut Item, out: &mut Output) {
    let input = item.take_tool_input();
    let name = item.tool.as_deref().unwrap_or("tool");
    out.tool_use(&item.item_id, name, input);
}

fn show_tool_result(item: Item, out: &mut Output) {
    let output = match item.visible_output {
        Some(output) if !output.is_empty() => output,
        _ => item.failure_reason.unwrap_or_default(),
    };
    let failed = item.status != "completed";
    out.tool_result(item.item_id, output, failed);
}
