//! Reading a run.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Usage, strip_ansi};

use crate::event::{Event, Kind, Message, Tokens, call_id, strip_stream_label};
use crate::launch;
use crate::plan_mode::PlanMode;
use crate::steering::Steering;
use crate::tool_call::ToolCall;
use crate::trouble::Trouble;

/// Cursor may stay alive for good after its result, so it gets little time to leave.
const LINGER_MS: u32 = 500;
const ANSWER_LIMIT: usize = 32 << 20;

const TRUST_QUESTION: &str = "Workspace Trust Required";
const TRUST_HINT: &str = "set `options: {trust: true}` in the bee's params, \
    or run `cursor-agent` in the folder once to trust it";
const SIGN_IN_HINT: &str = "run `cursor-agent login`, or set CURSOR_API_KEY";
const MODEL_HINT: &str = "`cursor-agent models` lists the ids that this account may use";
const HINTS: &[(&str, &str)] = &[
    (TRUST_QUESTION, TRUST_HINT),
    ("authentication required", SIGN_IN_HINT),
    ("api key is invalid", SIGN_IN_HINT),
    ("not logged in", SIGN_IN_HINT),
    ("cannot use this model", MODEL_HINT),
];

#[derive(Default)]
pub struct StreamSession {
    /// The session of an interactive launch, which is known before the start.
    chat_id: Option<String>,
    /// The session that the agent was asked to continue.
    resume_id: Option<String>,
    /// A line has named the session.
    has_session_id: bool,
    /// What was said since the last tool call.
    answer: String,
    model_has_spoken: bool,
    last_error: Option<String>,
    trouble: Trouble,
    stop_at_limit: bool,
    verdict: Option<Outcome>,
    plan_mode: PlanMode,
    steering: Steering,
}

impl StreamSession {
    pub fn new(request: &Request) -> Self {
        Self {
            chat_id: launch::chat_id(request).map(String::from),
            resume_id: request.resume_id().map(String::from),
            stop_at_limit: request.stop_at_limit,
            plan_mode: PlanMode::new(request),
            steering: Steering::new(request),
            ..Self::default()
        }
    }

    /// Reports the first session id that a line has.
    fn note_session_id(&mut self, event: &Event, out: &mut Output) {
        let Some(id) = &event.session_id else {
            return;
        };
        if self.has_session_id || id.is_empty() {
            return;
        }

        if let Some(resume_id) = &self.resume_id
            && resume_id != id
        {
            out.warn(
                "cursor did not know the session to resume, \
                 and began a new one without its history",
            );
        }
        out.session_id(id);
        self.has_session_id = true;
    }

    fn read_error(&mut self, event: &Event, out: &mut Output) {
        if let Some(error) = event.error_text() {
            out.error(&error);
            self.trouble.read(&error);
            self.last_error = Some(error);
        }
    }

    fn read_retry(&mut self, event: &Event, out: &mut Output) {
        let Some(error) = event.error_text() else {
            out.log("warn", "cursor is retrying a request");
            return;
        };
        out.log("warn", format!("cursor is retrying a request: {error}"));
        self.trouble.read(&error);

        if self.stop_at_limit && self.trouble.is_long_limit() {
            self.verdict = Some(Outcome::failed(error));
            out.settle_within(0);
        }
    }

    fn read_assistant(&mut self, event: &Event, out: &mut Output) {
        let message: Option<Message> = event.message.as_deref().and_then(json::from_raw);
        let Some(message) = message else {
            return;
        };

        for block in message.content {
            match block.kind.as_str() {
                "text" | "output_text" => {
                    if self.answer.len() < ANSWER_LIMIT {
                        self.answer.push_str(&block.text);
                    }
                    self.model_has_spoken = true;
                    out.text(block.text);
                }
                "thinking" => out.thinking(block.text),
                _ => {}
            }
        }
    }

    fn read_result(&mut self, event: Event, line: &str, out: &mut Output) {
        let verdict = if event.is_failure() {
            // A failed result may hold what the model said, which names no cause.
            if let Some(error) = event.error_text()
                && (event.error.is_some() || !self.model_has_spoken)
            {
                self.trouble.read(&error);
            }
            Outcome::failed(self.result_error(&event))
        } else {
            let plan = self.plan_mode.take_plan();
            Outcome::completed(plan.unwrap_or_else(|| self.final_answer(&event)))
        };
        self.steering.turn_ended(out);
        self.verdict = Some(verdict);

        report_usage(event, line, out);
        out.settle_within(LINGER_MS);
    }

    fn read_call_started(&mut self, event: Event, out: &mut Output) {
        let id = call_id(&event.call_id);
        let call = event.tool_call.unwrap_or_default();
        self.plan_mode.call_started(id, &call);
        out.tool_use(id, call.name, tool_input(call.args));
    }

    fn read_call_completed(&mut self, event: Event, line: &str, out: &mut Output) {
        let id = call_id(&event.call_id);
        let call = event.tool_call.unwrap_or_default();
        self.plan_mode.call_completed(id, &call);
        self.steering.call_completed(id, line, out);
        if call.is_background {
            out.background_started(id);
        }
        report_call_ending(id, call, out);
    }

    fn result_error(&self, result: &Event) -> String {
        result
            .error_text()
            .or_else(|| self.last_error.clone())
            .unwrap_or_else(|| "cursor reported an error, without a reason".into())
    }

    /// A result's text joins all that was said, the narration between tool calls too. So what was
    /// said after the last call is the answer, unless the result ends in something else.
    fn final_answer(&self, result: &Event) -> String {
        let all_text = optional_text(&result.result);
        let last_text = self.answer.trim();

        let ends_with_last_text = !last_text.is_empty() && all_text.trim_end().ends_with(last_text);
        if all_text.is_empty() || ends_with_last_text {
            last_text.into()
        } else {
            all_text
        }
    }

    /// In an untrusted folder cursor exits 0, or waits for a key that nobody will press.
    fn fail_on_trust_question(&mut self, line: &str, out: &mut Output) {
        let is_starting = !self.has_session_id && self.verdict.is_none();
        if is_starting && line.contains(TRUST_QUESTION) {
            self.verdict = Some(Outcome::failed(strip_ansi(line).trim()));
            out.settle_within(0);
        }
    }

    /// Adds the cause, the hint and the resume verdict to a failure.
    fn explain_failure(&self, failure: Outcome) -> Outcome {
        let failure = self.trouble.explain(failure);
        let resume = if self.resume_id.is_some() {
            ResumeVerdict::Unknown
        } else {
            ResumeVerdict::NotRejected
        };
        failure.hint_from(HINTS).resume(resume)
    }
}

impl Session for StreamSession {
    fn start(&mut self, out: &mut Output) {
        if let Some(id) = &self.chat_id {
            out.session_id(id);
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.verdict.is_some() {
            return;
        }
        let line = strip_stream_label(line);
        let Some(event) = json::parse::<Event>(line) else {
            self.fail_on_trust_question(line, out);
            return;
        };

        self.note_session_id(&event, out);
        if matches!(event.kind, Kind::ToolCall | Kind::ToolUse) {
            self.answer.clear();
        }
        if matches!(
            event.kind,
            Kind::Assistant | Kind::Thinking | Kind::ToolCall | Kind::ToolUse
        ) {
            self.trouble = Trouble::default();
        }

        match (event.kind, event.subtype.as_deref()) {
            (Kind::System, Some("init")) => {
                out.status("running");
                self.steering.turn_started(out);
            }
            (Kind::System, Some("error")) | (Kind::Error, _) => self.read_error(&event, out),
            (Kind::Assistant, _) => self.read_assistant(&event, out),
            (Kind::Thinking, Some("delta")) => out.thinking(event.text.unwrap_or_default()),
            (Kind::ToolCall, Some("started")) => self.read_call_started(event, out),
            (Kind::ToolCall, Some("completed")) => self.read_call_completed(event, line, out),
            (Kind::ToolUse, _) => report_tool_use(event, out),
            (Kind::ToolResult, _) => report_tool_result(&event, out),
            (Kind::Retry, _) => self.read_retry(&event, out),
            (Kind::Result, _) => self.read_result(event, line, out),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        self.trouble.read_stderr(line);
        self.fail_on_trust_question(line, out);
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        self.steering.add(id, &text, out);
    }

    fn hook(&mut self, id: u32, input: &str, out: &mut Output) {
        out.hook_reply(id, self.steering.hook_output(input));
    }

    fn exit(&mut self, _end: &End, out: &mut Output) {
        self.steering.turn_ended(out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let Some(verdict) = self.verdict.take() else {
            let last_error = self.last_error.as_deref();
            let error = end.explain(last_error.unwrap_or("cursor gave no result"));
            return self.explain_failure(Outcome::failed(error));
        };

        if verdict.error.is_some() {
            return self.explain_failure(verdict);
        }
        if let Some(breach) = self.plan_mode.breach() {
            return breach.with_answer(verdict.text);
        }
        if end.crashed() {
            let error = end.explain("cursor failed after its result");
            return self.explain_failure(Outcome::failed(error).with_answer(verdict.text));
        }
        verdict
    }
}

fn report_usage(result: Event, line: &str, out: &mut Output) {
    // Older builds put the counts at the top of the line.
    let Some(tokens) = result.usage.or_else(|| json::parse::<Tokens>(line)) else {
        return;
    };
    let usage = Usage::from(tokens);
    if !usage.is_zero() {
        out.usage([usage]);
    }
}

fn report_call_ending(id: &str, call: ToolCall, out: &mut Output) {
    let Some(ending) = call.ending else {
        out.tool_result(id, "", false);
        return;
    };

    if ending.is_denial() {
        let tool = call.name;
        out.warn(format!(
            "cursor was denied permission to use its {tool} tool"
        ));
    }
    out.tool_result(id, json::text(&ending.detail), ending.is_error());
}

fn report_tool_use(event: Event, out: &mut Output) {
    let tool = event.tool_name.unwrap_or_default();
    out.tool_use(call_id(&event.tool_id), tool, tool_input(event.parameters));
}

fn report_tool_result(event: &Event, out: &mut Output) {
    let output = optional_text(&event.output);
    let is_error = event.is_error.unwrap_or(false);
    out.tool_result(call_id(&event.tool_id), output, is_error);
}

fn tool_input(args: Option<Raw>) -> String {
    // A `function` call gives its arguments as JSON inside a string.
    if let Some(args) = &args
        && let Some(text) = json::from_raw::<String>(args)
        && let Some(inner_args) = json::parse(&text)
    {
        return json::input(Some(inner_args));
    }
    json::input(args)
}

fn optional_text(field: &Option<Raw>) -> String {
    field.as_deref().map(json::text).unwrap_or_default()
}
