//! Reading what the agent does between the prompt and its reply.

use paseka_adapter::{Outcome, Output, Request, ResumeVerdict, json};
use paseka_jsonrpc::{Answer, excerpt};
use serde::Deserialize;

use crate::habits::Habits;
use crate::settings::{ConfigOption, Setting, Settings};
use crate::tools::{Change, Tools};
use crate::update::{Kind, Update};
use crate::usage::Meter;
use crate::vendor::{Quirk, Vendor};

const MAX_RESTARTS: u32 = 10;

#[derive(Default)]
pub struct Turn {
    pub meter: Meter,
    /// The agent has said or done something.
    pub active: bool,
    answer: Answer,
    tools: Tools,
    workspace: String,
    read_only_mode: Option<String>,
    /// The last retry notice that no finished model call has followed.
    retrying: Option<String>,
    habits: Habits,
    message_id: Option<String>,
    restarts: u32,
    /// A silent refusal means that the resumed session is gone.
    may_be_lost: bool,
}

impl Turn {
    pub fn new(vendor: &Vendor, request: &Request, habits: Habits, settings: Settings) -> Self {
        let mut meter = Meter::new(vendor, request, habits);
        meter.model = settings.model;
        Self {
            meter,
            workspace: request.workspace.clone(),
            read_only_mode: settings.read_only_mode,
            habits,
            may_be_lost: request.resume.is_some() && vendor.has(Quirk::RefusesLostSession),
            ..Self::default()
        }
    }

    /// Gives a failure if the run must be ended at once.
    pub fn update(&mut self, kind: Kind, update: Box<Update>, out: &mut Output) -> Option<Outcome> {
        match kind {
            Kind::Message => return self.message(*update, out),
            Kind::Thought => {
                let text = update.content?.text;
                // Gemini CLI sends its retry notices as thoughts.
                if update.meta.retry || text.starts_with("[Retry ") {
                    out.log("warn", &text);
                    self.retrying.take_if(|_| !update.meta.retry);
                    self.retrying.get_or_insert_with(|| excerpt(&text));
                } else {
                    self.active = true;
                    out.thinking(text);
                }
            }
            Kind::ToolCall | Kind::ToolCallUpdate => {
                return self.tool(kind == Kind::ToolCall, update, out);
            }
            Kind::Plan => out.progress(),
            Kind::Usage => {
                self.retrying = None;
                if let Some(counts) = update.usage.or(update.meta.usage) {
                    self.meter.snapshot(*counts, out);
                }
                self.meter.session_cost(&update.cost?, out);
            }
            Kind::Settings => {
                let option = Setting::Mode
                    .find(&update.config_options)
                    .map(ConfigOption::current);
                let mode = update.current_mode_id.or(option)?;
                if *self.read_only_mode.as_ref()? != mode {
                    return Some(Outcome::failed(format!(
                        "plan was broken: the agent moved to the mode `{mode}`"
                    )));
                }
            }
            Kind::Other => {}
        }
        None
    }

    fn message(&mut self, update: Update, out: &mut Output) -> Option<Outcome> {
        if let Some(counts) = update.meta.usage {
            self.meter.step(*counts, out);
        }
        let text = update.content?.text;
        let mut starts_again = update.meta.reset;
        if self.habits.restarts_for_ever && update.message_id != self.message_id {
            starts_again = std::mem::replace(&mut self.message_id, update.message_id).is_some();
            self.restarts = self.restarts.saturating_add(starts_again.into());
        }
        if starts_again {
            self.answer.discard();
        }
        self.active |= !text.is_empty();
        self.answer.say(text, out);
        (self.restarts >= MAX_RESTARTS).then(|| {
            Outcome::failed(
                "the agent is retrying without end: the model's stream is cut off every time",
            )
        })
    }

    fn tool(&mut self, starts: bool, mut update: Box<Update>, out: &mut Output) -> Option<Outcome> {
        if self.habits.partial_input && update.status.as_deref() == Some("pending") {
            update.take_input();
        }
        (self.active, self.retrying, self.message_id, self.restarts) = (true, None, None, 0);
        let path = match self.tools.update(starts, update, out) {
            Change::None => return None,
            Change::WriteFailed if self.read_only_mode.is_some() => {
                out.warn("the agent tried to change a file, and plan stopped it");
                None
            }
            Change::Began | Change::WriteFailed => None,
            Change::Wrote(path) => path,
        };
        self.answer.split();
        // A read-only mode may keep notes of its own elsewhere.
        let path = path.filter(|path| {
            !path.starts_with('/')
                || path
                    .strip_prefix(&self.workspace)
                    .is_some_and(|rest| rest.starts_with('/'))
        })?;
        let mode = self.read_only_mode.as_ref()?;
        let failure = Outcome::failed(format!("plan was broken: the agent changed {path}"));
        Some(failure.hint(format!(
            "the mode `{mode}` is not read-only; look at the workspace for changes"
        )))
    }

    /// The verdict that the reply to the prompt gives. The text is added later: more may follow.
    pub fn reply(&mut self, result: &str, out: &mut Output) -> Outcome {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            #[serde(alias = "stop_reason")]
            stop_reason: String,
        }
        self.meter.reply(result, out);
        match (
            json::parse::<Reply>(result)
                .unwrap_or_default()
                .stop_reason
                .as_str(),
            &self.retrying,
        ) {
            // Gemini CLI ends the turn like this when it runs out of retries.
            ("end_turn", Some(notice)) => {
                Outcome::failed(format!("the agent gave up on the model after: {notice}"))
            }
            ("end_turn", None) => Outcome::completed(""),
            ("max_tokens", _) => {
                out.warn("the answer was cut off at the model's output limit");
                Outcome::completed("")
            }
            ("max_turn_requests", _) => {
                Outcome::failed("the agent reached its limit of model calls for one turn")
            }
            ("refusal", _) if self.may_be_lost && !self.active => {
                Outcome::failed("the agent no longer has the session")
                    .resume(ResumeVerdict::Rejected)
            }
            ("refusal", _) => self.failure("the agent refused to go on"),
            ("cancelled", _) => Outcome::aborted("the turn was cancelled"),
            ("", _) => self.failure("the agent ended the turn without a stop reason"),
            (reason, _) => self.failure(&format!(
                "the turn ended with the stop reason `{}`",
                excerpt(reason)
            )),
        }
    }

    pub fn text(&self) -> &str {
        self.answer.text()
    }

    fn failure(&self, what: &str) -> Outcome {
        match excerpt(self.text()).as_str() {
            "" => Outcome::failed(what),
            words => Outcome::failed(format!("{what}: {words}")),
        }
    }
}
