//! Reading what the agent does between the prompt and its reply.

use paseka_adapter::{Cause, Outcome, Output, Request, ResumeVerdict, json};
use paseka_jsonrpc::{Answer, excerpt};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::grok::{Cancellation, News, Responses};
use crate::habits::Habits;
use crate::plan_guard::PlanGuard;
use crate::retry::Retry;
use crate::settings::Settings;
use crate::stop::{CancelCauses, OUTPUT_LIMIT};
use crate::tools::{ToolEvent, Tools};
use crate::update::{Kind, Update};
use crate::usage::Meter;
use crate::vendor::{Quirk, Vendor};

const MAX_RESTARTS: u32 = 10;
const ENDLESS_RESTARTS: &str =
    "the agent is retrying without end: the model's stream is cut off every time";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PromptReply {
    #[serde(alias = "stop_reason")]
    stop_reason: String,
    usage: Option<IgnoredAny>,
    #[serde(rename = "_meta", deserialize_with = "json::lenient")]
    cancellation: Option<Cancellation>,
}

#[derive(Default)]
pub struct Turn {
    pub meter: Meter,
    /// The agent has said or done something.
    pub active: bool,
    pub reply_has_usage: bool,
    pub cancel_causes: CancelCauses,
    pub grok_responses: Responses,
    /// The last failed model call, until the model answers again.
    pub retry: Option<Retry>,
    answer: Answer,
    tools: Tools,
    /// None unless plan is on.
    plan_guard: Option<PlanGuard>,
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
        let plan_guard = settings
            .read_only_mode
            .map(|mode| PlanGuard::new(&request.workspace, mode));
        Self {
            grok_responses: Responses::new(request, &settings.model),
            meter: Meter::new(vendor, request, habits, settings.model),
            tools: Tools::new(habits),
            plan_guard,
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
            Kind::Settings => return self.plan_guard.as_ref()?.check_mode(&update),
            Kind::Thought => self.on_thought(*update, out),
            Kind::Usage => self.on_usage(*update, out),
            Kind::Progress => out.progress(),
            Kind::Other => {}
        }
        None
    }

    fn note_activity(&mut self) {
        self.active = true;
        // What follows a cancel is the agent's own word on it, and no answer from the model.
        if !self.cancel_causes.asked_for {
            self.retry = None;
        }
    }

    pub fn read_grok_notification(&mut self, line: &str, out: &mut Output) {
        match self.grok_responses.read_notification(line, out) {
            Some(News::Usage(usage)) => self.meter.record_call_usage(usage, out),
            Some(News::Retry(retry)) => self.retry = Some(retry),
            None => {}
        }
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
            self.note_activity();
            self.cancel_causes.denial = None;
        }
        self.answer.append(text, out);

        if self.restarts >= MAX_RESTARTS {
            return Some(Outcome::failed(ENDLESS_RESTARTS).cause(Cause::Network));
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
            self.note_activity();
            out.thinking(text);
            return;
        }

        out.log("warn", &text);
        // A chunk that `_meta` marks as a retry does not replace an earlier notice.
        if !update.meta.retry || self.retry_notice.is_none() {
            self.retry_notice = Some(excerpt(&text));
            self.retry = Some(Retry::new(&text));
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
        self.note_activity();
        self.retry_notice = None;
        self.message_id = None;
        self.restarts = 0;

        let event = self.tools.read(kind, update, out)?;
        self.answer.end_message();
        if matches!(event, ToolEvent::Began) {
            self.cancel_causes.denial = None;
        }
        self.plan_guard.as_ref()?.check_write(event, out)
    }

    /// The verdict that the reply to the prompt gives. It has no text yet, as more may follow.
    pub fn read_prompt_reply(&mut self, result: &str, out: &mut Output) -> Outcome {
        self.meter.read_prompt_reply(result, out);

        let reply: PromptReply = json::parse(result).unwrap_or_default();
        self.reply_has_usage = reply.usage.is_some();
        if reply.cancellation.is_some() {
            self.cancel_causes.given_by_agent = reply.cancellation;
        }

        match reply.stop_reason.as_str() {
            "end_turn" => self.verdict_of_good_ending(out),
            "max_tokens" => {
                out.warn(OUTPUT_LIMIT);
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
            "cancelled" => self.cancel_causes.outcome(),
            "" => self.failure_quoting_answer("the agent ended the turn without a stop reason"),
            reason => {
                let error = format!("the turn ended with the stop reason `{}`", excerpt(reason));
                self.failure_quoting_answer(&error)
            }
        }
    }

    fn verdict_of_good_ending(&self, out: &mut Output) -> Outcome {
        // Gemini CLI ends the turn like this when it runs out of retries.
        if let Some(notice) = &self.retry_notice {
            let error = format!("the agent gave up on the model after: {notice}");
            return Outcome::failed(error).cause_from_error();
        }
        let failure = self.grok_responses.check_last(self.meter.has_tokens(), out);
        failure.unwrap_or_else(|| Outcome::completed(""))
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
