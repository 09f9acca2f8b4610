//! Reading the notifications of one turn.

use std::collections::BTreeMap;

use paseka_adapter::json::Raw;
use paseka_adapter::{Outcome, Output, Tally};
use paseka_jsonrpc::Answer;

use crate::event::{Counts, Event, TokenUsage, TurnState, error_text};
use crate::item::Item;
use crate::trouble::Trouble;

/// Codex gives up by itself after ten retries, except without a network: then it retries for ever.
const MAX_RETRIES: u32 = 15;
const MAX_OPEN_TOOLS: usize = 1024;

#[derive(Default)]
pub struct Turn {
    /// Empty until codex has begun the turn.
    pub id: String,
    pub model: String,
    /// The model has produced something.
    pub progressed: bool,
    /// The last error or retry notice. A model call that succeeds clears it.
    pub unresolved_error: Option<String>,
    pub trouble: Trouble,
    answer: Answer,
    /// The message that codex marked as its final answer, if it marked one.
    final_answer: Option<String>,
    /// The current reasoning item came in fragments, so its summary would repeat them.
    thinking_streamed: bool,
    /// The tool calls that have been shown and have no result yet, by id. A patch has its changes.
    open_tools: BTreeMap<String, Option<Raw>>,
    retries: u32,
    thread_total: Counts,
    tally: Tally,
}

impl Turn {
    /// Reads a notification of the run's own thread. Gives the verdict if it ends the turn.
    ///
    /// A notification that lacks the field that its method needs is skipped.
    pub fn read(&mut self, method: &str, event: Event, out: &mut Output) -> Option<Outcome> {
        if !self.owns(&event) {
            // A resume repeats the counts of earlier turns. They are where this turn starts from.
            if method == "thread/tokenUsage/updated" {
                self.thread_total = event.token_usage?.total;
            }
            return None;
        }

        match method {
            "thread/tokenUsage/updated" => self.count_usage(&event.token_usage?, out),
            "item/agentMessage/delta" => {
                self.note_progress();
                self.answer.append(event.delta?, out);
            }
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                self.note_progress();
                self.thinking_streamed = true;
                out.thinking(event.delta?);
            }
            "item/started" => self.on_item_started(event.item?, out),
            "item/completed" => self.on_item_completed(event.item?, out),
            "model/rerouted" => {
                self.model = event.to_model?;
                out.warn(format!("codex moved the turn to the model {}", self.model));
            }
            "account/rateLimits/updated" => self.trouble.read_limits(event.rate_limits),
            "error" => return self.on_error(event, out),
            "turn/completed" => return Some(self.verdict(event.turn?)),
            _ if method.starts_with("item/") || method.starts_with("turn/plan/") => out.progress(),
            _ => {}
        }
        None
    }

    /// The answer that stands even if the turn then fails or is cut short.
    pub fn final_answer(&self) -> Option<&str> {
        self.final_answer.as_deref()
    }

    /// The changes of a patch that has not been applied yet.
    pub fn changes_of(&self, item_id: &str) -> Option<&Raw> {
        self.open_tools.get(item_id)?.as_ref()
    }

    /// Once the turn has begun, an event that names no turn counts as its own too.
    fn owns(&self, event: &Event) -> bool {
        !self.id.is_empty() && event.turn_id().is_none_or(|id| id == self.id)
    }

    fn note_progress(&mut self) {
        self.progressed = true;
        self.trouble.model_answered();
    }

    fn on_item_started(&mut self, mut item: Item, out: &mut Output) {
        if item.is_prompt_echo() {
            return;
        }

        if item.r#type == "agentMessage" {
            self.answer.end_message();
        } else if item.is_tool_call() && self.open_tools.len() < MAX_OPEN_TOOLS {
            if !self.open_tools.contains_key(&item.id) {
                item.show_tool_use(out);
            }
            self.open_tools.insert(item.id, item.changes);
        }

        self.note_progress();
        out.progress();
    }

    fn on_item_completed(&mut self, mut item: Item, out: &mut Output) {
        if item.is_prompt_echo() {
            return;
        }

        match item.r#type.as_str() {
            "agentMessage" => {
                let text = item.text.unwrap_or_default();
                self.answer.complete_message(text, out);
                if item.phase.as_deref() == Some("final_answer") {
                    self.final_answer = Some(self.answer.text().into());
                }
            }
            "reasoning" => {
                if !self.thinking_streamed {
                    out.thinking(item.summary.join("\n"));
                }
                self.thinking_streamed = false;
            }
            _ if item.is_tool_call() => {
                let was_shown = self.open_tools.remove(&item.id).is_some();
                if !was_shown {
                    item.show_tool_use(out);
                }
                item.show_tool_result(out);
            }
            _ => {}
        }

        self.note_progress();
        out.progress();
    }

    /// Codex repeats its counts with news of rate limits, so the last model call is added only
    /// when the thread's total has moved.
    fn count_usage(&mut self, usage: &TokenUsage, out: &mut Output) {
        if usage.total == self.thread_total {
            return;
        }
        self.thread_total = usage.total;
        self.tally.add(usage.last.to_usage(&self.model));
        out.usage(&self.tally);

        // New counts show that a model call has succeeded.
        self.retries = 0;
        self.unresolved_error = None;
        self.trouble.model_answered();
    }

    /// Gives a failure if codex has retried too often.
    fn on_error(&mut self, event: Event, out: &mut Output) -> Option<Outcome> {
        let raw_error = event.error?;
        self.trouble.read_error(&raw_error);

        let error = error_text(&raw_error);
        if event.will_retry {
            self.retries = self.retries.saturating_add(1);
            out.log("warn", &error);
        } else {
            out.error(&error);
        }
        self.unresolved_error = Some(error.clone());

        if self.retries > MAX_RETRIES {
            let failure = Outcome::failed(format!("codex is retrying without end: {error}"));
            return Some(failure);
        }
        None
    }

    fn verdict(&mut self, turn: TurnState) -> Outcome {
        if let Some(error) = &turn.error {
            self.trouble.read_error(error);
        }
        let error = match &turn.error {
            Some(error) => Some(error_text(error)),
            None => self.unresolved_error.clone(),
        };

        match turn.status.as_str() {
            "completed" => {
                let text = self.final_answer().unwrap_or(self.answer.text());
                Outcome::completed(text)
            }
            "interrupted" | "cancelled" | "canceled" | "aborted" => {
                let fallback = "the turn was interrupted".into();
                Outcome::aborted(error.unwrap_or(fallback))
            }
            status => {
                let fallback = format!("the turn ended with the status `{status}`");
                Outcome::failed(error.unwrap_or(fallback))
            }
        }
    }
}
