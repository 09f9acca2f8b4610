//! Reading a run's stream of events, and judging the run.

use paseka_adapter::{
    Cause, End, Outcome, Output, Request, ResumeVerdict, Session, delay_in, json,
};

use crate::cause::{self, Retry};
use crate::event::{Event, EventKind};
use crate::launch;

const MAX_ANSWER_BYTES: usize = 32 << 20;

const MISSING_SESSION_ERRORS: &[&str] =
    &["no previous sessions found", "invalid session identifier"];

const SIGN_IN_HINT: &str = "set GEMINI_API_KEY to a valid key, or run `gemini` and sign in";

const RATE_LIMIT_HINT: &str =
    "gemini met a rate limit or a used-up quota (HTTP 429): wait, or choose another model";

const NO_MODEL_ERROR: &str = "gemini ended without asking a model";
const NO_MODEL_HINT: &str = "gemini asks no model if it estimates that the request will not fit \
    the context: shorten the prompt, or start a new session";

const HINTS: &[(&str, &str)] = &[
    ("auth method", SIGN_IN_HINT),
    ("api key", SIGN_IN_HINT),
    ("api_key", SIGN_IN_HINT),
    (
        "trusted directory",
        "add --skip-trust to the bee's command, or run `gemini` in the folder once to trust it",
    ),
    (
        "max session turns",
        "raise the option `max_turns`, or continue with `paseka session resume`",
    ),
];

pub struct StreamSession {
    chat_session_id: Option<String>,
    resumed: bool,
    /// The launch has the policy that forbids leaving plan mode.
    has_policy: bool,
    /// The last failed request, until the model answers again.
    retry: Option<Retry>,
    /// The model has said something, or called a tool.
    has_reply: bool,
    /// What was said since the last tool call.
    answer: String,
    last_error: Option<String>,
    last_warning: Option<String>,
    /// Once this is set, the rest of the stream is ignored.
    outcome: Option<Outcome>,
}

impl StreamSession {
    pub fn new(request: &Request) -> Self {
        Self {
            chat_session_id: launch::chat_session_id(request),
            resumed: request.resume.is_some(),
            has_policy: !request.yolo && request.command.is_none(),
            retry: None,
            has_reply: false,
            answer: String::new(),
            last_error: None,
            last_warning: None,
            outcome: None,
        }
    }

    fn on_message(&mut self, event: Event, out: &mut Output) {
        if event.role.as_deref() != Some("assistant") {
            return;
        }

        let text = event.content.unwrap_or_default();
        self.has_reply = true;
        self.retry = None;
        if self.answer.len() < MAX_ANSWER_BYTES {
            self.answer.push_str(&text);
        }
        out.text(text);
    }

    fn on_tool_use(&mut self, event: Event, out: &mut Output) {
        self.has_reply = true;
        self.retry = None;
        self.answer.clear();
        let input = json::input(event.parameters);
        out.tool_use(event.tool_id, event.tool_name, input);
    }

    fn on_tool_result(&mut self, event: Event, out: &mut Output) {
        let failed = !event.succeeded();
        let error = event.error.message.unwrap_or_default();
        let tool = tool_name_in(&event.tool_id).unwrap_or("a tool");

        if event.error.kind == "policy_violation" || error.starts_with("Access denied") {
            out.warn(format!("gemini was denied permission to use {tool}"));
        }

        // Gemini ignores the launch's policy on a machine that has system policies.
        let left_plan_mode = tool == "exit_plan_mode" && !failed;
        if self.has_policy && left_plan_mode {
            self.outcome = Some(Outcome::failed(
                "gemini left plan mode, after which it approves every action",
            ));
            out.settle_within(0);
        }

        let output = event.output.unwrap_or(error);
        out.tool_result(event.tool_id, output, failed);
    }

    fn on_error(&mut self, event: Event, out: &mut Output) {
        let Some(message) = event.message else {
            return;
        };
        if event.severity.as_deref() == Some("warning") {
            out.warn(&message);
            self.last_warning = Some(message);
        } else {
            out.error(&message);
            self.last_error = Some(message);
        }
    }

    fn on_result(&mut self, event: Event, out: &mut Output) {
        out.usage(&event.stats.usage());

        let asked_no_model = !self.has_reply && event.stats.has_no_model();
        let outcome = if event.succeeded() && asked_no_model {
            self.failure_without_model()
        } else if event.succeeded() {
            Outcome::completed(std::mem::take(&mut self.answer))
        } else if let Some(error) = event.error.message {
            provider_failure(&error)
        } else if let Some(error) = &self.last_error {
            provider_failure(error)
        } else {
            Outcome::failed("gemini reported an error, without a reason")
        };
        self.outcome = Some(outcome);
        out.settle();
    }

    /// A warning names the cause if there is another than the context, such as a hook's veto.
    fn failure_without_model(&self) -> Outcome {
        match self.last_error.as_ref().or(self.last_warning.as_ref()) {
            Some(cause) => Outcome::failed(format!("{NO_MODEL_ERROR}: {cause}")),
            None => context_failure(NO_MODEL_ERROR),
        }
    }

    /// Adds what the caller can act on: that the session is gone, or else the cause and a hint.
    fn diagnose(&self, failure: Outcome, end: &End) -> Outcome {
        if self.resumed && failure.error_has(MISSING_SESSION_ERRORS) {
            return failure.resume(ResumeVerdict::Rejected);
        }

        let exit_cause = cause::of_exit(end);
        let failure = failure.cause(exit_cause);
        match exit_cause {
            Some(Cause::Auth) => failure.hint(SIGN_IN_HINT),
            Some(Cause::RateLimit) => failure.hint(RATE_LIMIT_HINT),
            _ => failure.hint_from(HINTS),
        }
    }
}

impl Session for StreamSession {
    fn start(&mut self, out: &mut Output) {
        if let Some(id) = &self.chat_session_id {
            out.session_id(id);
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.outcome.is_some() {
            return;
        }
        let Some(event) = json::parse::<Event>(line) else {
            return;
        };

        match event.kind {
            EventKind::Init => {
                out.session_id(&event.session_id.unwrap_or_default());
                out.status("running");
            }
            EventKind::Message => self.on_message(event, out),
            EventKind::ToolUse => self.on_tool_use(event, out),
            EventKind::ToolResult => self.on_tool_result(event, out),
            EventKind::Error => self.on_error(event, out),
            EventKind::Result => self.on_result(event, out),
            EventKind::Other => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        if let Some(retry) = Retry::parse(line) {
            out.log("warn", &retry.notice);
            self.retry = Some(retry);
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let left_quietly = end.code == Some(0) && !end.stopped && self.last_error.is_none();
        let failure = match self.outcome.take() {
            Some(outcome) if outcome.error.is_some() => outcome,
            Some(success) if end.crashed() => {
                let error = end.explain("gemini failed after its result");
                Outcome::failed(error).with_answer(success.text)
            }
            Some(success) => return success,
            // Gemini exits before its echo of a huge prompt is written out, and the result is lost.
            None if left_quietly && !self.has_reply && self.retry.is_none() => {
                context_failure(&end.explain("gemini gave no result"))
            }
            None => {
                let error = self
                    .last_error
                    .as_deref()
                    .unwrap_or("gemini gave no result");
                let retry_cause = self.retry.as_ref().and_then(|retry| retry.cause);
                Outcome::failed(end.explain(error)).cause(retry_cause)
            }
        };
        self.diagnose(failure, end)
    }
}

fn provider_failure(error: &str) -> Outcome {
    Outcome::failed(error)
        .cause(cause::of_error(error))
        .retry_after_ms(delay_in(error))
}

fn context_failure(error: &str) -> Outcome {
    Outcome::failed(error)
        .cause(Cause::Context)
        .hint(NO_MODEL_HINT)
}

/// A call's id is the tool's name, two underscores and the model's own id for the call.
fn tool_name_in(call_id: &str) -> Option<&str> {
    let (tool, _) = call_id.rsplit_once("__")?;
    Some(tool)
}
