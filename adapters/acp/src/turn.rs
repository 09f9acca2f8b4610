//! Reading what the agent does between the prompt and its reply.

use paseka_adapter::{Outcome, Output, Request, ResumeVerdict, json};
use paseka_jsonrpc::{Answer, excerpt};
use serde::Deserialize;

use crate::habits::Habits;
use crate::session_state::Setting;
use crate::settings::Settings;
use crate::tools::{ToolEvent, Tools};
use crate::update::{Kind, Update};
use crate::usage::Meter;
use crate::vendor::{Quirk, Vendor};

const MAX_RESTARTS: u32 = 10;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptReply {
    #[serde(alias = "stop_reason")]
    stop_reason: String,
}

#[derive(Default)]
pub struct Turn {
    pub meter: Meter,
    /// The agent has said or done something.
    pub active: bool,
    answer: Answer,
    tools: Tools,
    workspace: String,
    /// The mode that plan relies on, if plan is on.
    read_only_mode: Option<String>,
    /// The last retry notice. A model call that finishes clears it.
    retry_notice: Option<String>,
    habits: Habits,
    /// The id of the message that is being streamed, for an agent that restarts for ever.
    message_id: Option<String>,
    /// How often the message has been started again since the last tool call.
    restarts: u32,
    /// A silent refusal would mean that the resumed session is gone.
    session_may_be_lost: bool,
}

impl Turn {
    pub fn new(vendor: &Vendor, request: &Request, habits: Habits, settings: Settings) -> Self {
        Self {
            meter: Meter::new(vendor, request, habits, settings.model),
            workspace: request.workspace.clone(),
            read_only_mode: settings.read_only_mode,
            habits,
            session_may_be_lost: request.resume.is_some() && vendor.has(Quirk::RefusesLostSession),
            ..Self::default()
        }
    }

    /// Gives a failure if the run must be ended at once.
    pub fn read_update(
        &mut self,
        kind: Kind,
        update: Box<Update>,
        out: &mut Output,
    ) -> Option<Outcome> {
        match kind {
            Kind::Message => return self.on_message(*update, out),
            Kind::ToolCall | Kind::ToolCallUpdate => return self.on_tool_update(kind, update, out),
            Kind::Settings => return self.check_mode(&update),
            Kind::Thought => self.on_thought(*update, out),
            Kind::Usage => self.on_usage(*update, out),
            Kind::Progress => out.progress(),
            Kind::Other => {}
        }
        None
    }

    /// Gives a failure if the agent has started the message again too often.
    fn on_message(&mut self, update: Update, out: &mut Output) -> Option<Outcome> {
        if let Some(counts) = update.meta.usage {
            self.meter.record_model_call(*counts, out);
        }
        let text = update.content?.text;

        let mut starts_again = update.meta.reset;
        // For such an agent, a new id with no tool call in between shows a restart.
        if self.habits.restarts_for_ever && update.message_id != self.message_id {
            starts_again = self.message_id.is_some();
            self.message_id = update.message_id;
            if starts_again {
                self.restarts = self.restarts.saturating_add(1);
            }
        }
        if starts_again {
            self.answer.discard_message();
        }

        if !text.is_empty() {
            self.active = true;
        }
        self.answer.append(text, out);

        if self.restarts >= MAX_RESTARTS {
            return Some(Outcome::failed(
                "the agent is retrying without end: the model's stream is cut off every time",
            ));
        }
        None
    }

    fn on_thought(&mut self, update: Update, out: &mut Output) {
        let Some(content) = update.content else {
            return;
        };
        let text = content.text;

        // Gemini CLI sends its retry notices as thoughts.
        let is_retry_notice = update.meta.retry || text.starts_with("[Retry ");
        if !is_retry_notice {
            self.active = true;
            out.thinking(text);
            return;
        }

        out.log("warn", &text);
        // A chunk that `_meta` marks as a retry does not replace an earlier notice.
        if !update.meta.retry || self.retry_notice.is_none() {
            self.retry_notice = Some(excerpt(&text));
        }
    }

    fn on_usage(&mut self, update: Update, out: &mut Output) {
        self.retry_notice = None;
        if let Some(counts) = update.usage.or(update.meta.usage) {
            self.meter.record_turn_counts(*counts, out);
        }
        if let Some(cost) = &update.cost {
            self.meter.record_session_cost(cost, out);
        }
    }

    /// Gives a failure if the tool broke plan.
    fn on_tool_update(
        &mut self,
        kind: Kind,
        mut update: Box<Update>,
        out: &mut Output,
    ) -> Option<Outcome> {
        if self.habits.partial_input && update.has_status("pending") {
            update.discard_input();
        }

        // A tool call shows that the model has answered, so any retries are over.
        self.active = true;
        self.retry_notice = None;
        self.message_id = None;
        self.restarts = 0;

        let event = self.tools.read(kind, update, out)?;
        self.answer.end_message();
        self.check_write(event, out)
    }

    /// Gives a failure if plan is on and the agent has changed a file in the workspace.
    fn check_write(&self, event: ToolEvent, out: &mut Output) -> Option<Outcome> {
        let mode = self.read_only_mode.as_ref()?;
        match event {
            ToolEvent::WriteFailed => {
                out.warn("the agent tried to change a file, and plan stopped it");
                None
            }
            // A read-only mode may keep notes of its own outside the workspace.
            ToolEvent::Wrote(Some(path)) if self.is_in_workspace(&path) => {
                let error = format!("plan was broken: the agent changed {path}");
                let hint = format!(
                    "the mode `{mode}` is not read-only; look at the workspace for changes"
                );
                Some(Outcome::failed(error).hint(hint))
            }
            ToolEvent::Wrote(_) | ToolEvent::Began => None,
        }
    }

    fn is_in_workspace(&self, path: &str) -> bool {
        let is_relative = !path.starts_with('/');
        let below_workspace = path.strip_prefix(&self.workspace);
        is_relative || below_workspace.is_some_and(|rest| rest.starts_with('/'))
    }

    /// Gives a failure if plan is on and the agent has left its read-only mode.
    fn check_mode(&self, update: &Update) -> Option<Outcome> {
        let read_only_mode = self.read_only_mode.as_ref()?;
        let mode = match &update.current_mode_id {
            Some(mode) => mode.clone(),
            None => {
                let option = Setting::Mode.find_in(&update.config_options)?;
                option.current_value()
            }
        };
        if mode == *read_only_mode {
            return None;
        }

        let error = format!("plan was broken: the agent moved to the mode `{mode}`");
        Some(Outcome::failed(error))
    }

    /// The verdict that the reply to the prompt gives. It has no text yet, as more may follow.
    pub fn read_prompt_reply(&mut self, result: &str, out: &mut Output) -> Outcome {
        self.meter.read_prompt_reply(result, out);

        let reply: PromptReply = json::parse(result).unwrap_or_default();
        match reply.stop_reason.as_str() {
            "end_turn" => match &self.retry_notice {
                // Gemini CLI ends the turn like this when it runs out of retries.
                Some(notice) => {
                    Outcome::failed(format!("the agent gave up on the model after: {notice}"))
                }
                None => Outcome::completed(""),
            },
            "max_tokens" => {
                out.warn("the answer was cut off at the model's output limit");
                Outcome::completed("")
            }
            "max_turn_requests" => {
                Outcome::failed("the agent reached its limit of model calls for one turn")
            }
            "refusal" if self.session_may_be_lost && !self.active => {
                let failure = Outcome::failed("the agent no longer has the session");
                failure.resume(ResumeVerdict::Rejected)
            }
            "refusal" => self.failure_quoting_answer("the agent refused to go on"),
            "cancelled" => Outcome::aborted("the turn was cancelled"),
            "" => self.failure_quoting_answer("the agent ended the turn without a stop reason"),
            reason => {
                let error = format!("the turn ended with the stop reason `{}`", excerpt(reason));
                self.failure_quoting_answer(&error)
            }
        }
    }

    pub fn answer_text(&self) -> &str {
        self.answer.text()
    }

    fn failure_quoting_answer(&self, error: &str) -> Outcome {
        let quote = excerpt(self.answer_text());
        if quote.is_empty() {
            Outcome::failed(error)
        } else {
            Outcome::failed(format!("{error}: {quote}"))
        }
    }
}
