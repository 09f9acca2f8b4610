//! Reading a run.

use paseka_adapter::{
    Cause, End, Outcome, Output, Request, ResumeVerdict, Session, Step, Tally, json,
};

use crate::event::{Data, Event, Kind, parse_data};
use crate::launch;
use crate::limit::Limit;
use crate::usage::{SessionTotals, Tokens};

/// The memo with the session's totals, from which a resumed copilot goes on counting.
const TOTALS_MEMO: &str = "usage";
/// Copilot writes the usage file after its result, so it gets more time than usual to leave.
const LINGER_MS: u32 = 5_000;

const SESSION_GONE_PHRASE: &str = "no session, task, or name matched";
const PROVIDER_KEY_HINT: &str = "set COPILOT_PROVIDER_API_KEY to a key that the provider accepts";
const SIGN_IN_HINT: &str = "set COPILOT_GITHUB_TOKEN to a valid token, or run `copilot login`";
const UPDATE_HINT: &str = "run `copilot update`: older versions lack some flags";
const HINTS: &[(&str, &str)] = &[
    ("authentication failed with provider", PROVIDER_KEY_HINT),
    ("authentication", SIGN_IN_HINT),
    ("not logged in", SIGN_IN_HINT),
    ("unknown option", UPDATE_HINT),
];

#[derive(Default)]
pub struct StreamSession {
    is_chat: bool,
    is_resumed: bool,
    stop_at_limit: bool,
    limit: Limit,
    /// The id that the launch chose, until it is reported. That waits until the session exists.
    chosen_session_id: Option<String>,
    usage_file: Option<String>,
    /// What the session's totals hold from earlier runs.
    earlier_usage: Tally,
    run_usage: Tally,
    /// The first turn has begun.
    has_begun: bool,
    /// Output has streamed that no whole message has confirmed.
    has_partial_message: bool,
    answer: String,
    last_error: Option<String>,
    /// The exit code that the `result` line gives. It is `None` until that line is read.
    result_code: Option<i64>,
}

impl StreamSession {
    pub fn new(request: &Request) -> Self {
        Self {
            is_chat: request.chat,
            is_resumed: request.resume.is_some(),
            stop_at_limit: request.stop_at_limit,
            chosen_session_id: launch::session_id(request),
            usage_file: launch::usage_file(request),
            earlier_usage: Tally::from_memo(request.memo(TOTALS_MEMO)),
            ..Self::default()
        }
    }

    fn report_chosen_session_id(&mut self, out: &mut Output) {
        if let Some(id) = self.chosen_session_id.take() {
            out.session_id(&id);
        }
    }

    /// Copilot's own word on the session's id wins over the id that the launch chose.
    fn read_session_start(&mut self, data: Data, out: &mut Output) {
        self.chosen_session_id = None;
        if let Some(id) = &data.session_id {
            out.session_id(id);
        }
    }

    fn begin_turn(&mut self, out: &mut Output) {
        if !self.has_begun {
            self.has_begun = true;
            self.report_chosen_session_id(out);
            out.status("running");
        }

        // Copilot asks again, in a turn of its own, when an answer is cut off.
        if self.has_partial_message {
            self.has_partial_message = false;
            out.warn("copilot reached the output limit, so its answer may be incomplete");
        }
    }

    fn read_message(&mut self, event: Event, out: &mut Output) {
        let is_main_agent = event.is_from_main_agent();
        let data = event.data;
        let text = data.content.unwrap_or_default();
        let calls = data.tool_requests.unwrap_or_default();
        self.has_partial_message = false;

        self.note_answer();

        // Text that comes with tool calls is narration, not an answer.
        if is_main_agent && !calls.is_empty() {
            self.answer.clear();
        } else if is_main_agent && !text.trim().is_empty() {
            self.answer.clone_from(&text);
        }

        out.thinking(data.reasoning_text.unwrap_or_default());
        out.paragraph(text);
        for call in calls {
            out.tool_use(call.tool_call_id, call.name, json::input(call.arguments));
        }
    }

    /// A refusal no longer explains anything once the model answers, unless it ended the run.
    fn note_answer(&mut self) {
        if self.last_error.is_none() {
            self.limit = Limit::default();
        }
    }

    fn read_call_failure(&mut self, event: Event, out: &mut Output) {
        self.has_partial_message = false;
        let data = &event.data;
        let words = data.error_message.as_deref().unwrap_or_default();
        let reason = data.describe_error(words);
        out.log("warn", format!("a request failed: {reason}"));

        if !event.is_from_main_agent() || !data.is_top_level() {
            return;
        }
        self.limit.read_call_failure(data, words);
        if self.stop_at_limit && self.limit.is_lasting() {
            self.last_error = Some(reason);
            out.settle_within(0);
        }
    }

    fn read_error(&mut self, data: Data, out: &mut Output) {
        let words = data.message.as_deref().unwrap_or_default();
        self.limit.read_error(&data, words);

        let error = data.describe_error(words);
        out.error(&error);
        self.last_error = Some(error);
    }

    fn read_result(&mut self, event: Event, out: &mut Output) {
        if let Some(id) = &event.session_id {
            out.session_id(id);
        }
        // A result without a code counts as a failure.
        self.result_code = Some(event.exit_code.unwrap_or(-1));
        out.settle_within(LINGER_MS);
    }

    /// Adds the tokens of one call to the model.
    fn count_call(&mut self, data: Data, line: &str, out: &mut Output) {
        let Some(tokens) = parse_data::<Tokens>(line) else {
            return;
        };
        let model = data.model.unwrap_or_default();
        self.run_usage.add(tokens.to_usage(&model));
        out.usage(&self.run_usage);
    }

    /// Replaces what the calls added up to with this run's part of the session's totals.
    fn count_totals(&mut self, totals: &SessionTotals, out: &mut Output) {
        let totals = totals.to_tally();
        if totals.is_empty() {
            return;
        }
        self.run_usage = totals.since(&self.earlier_usage);
        out.usage(&self.run_usage);
        out.remember(TOTALS_MEMO, totals.to_memo());
    }

    /// Why the run failed, or `None` if it did not.
    fn run_error(&self, end: &End) -> Option<String> {
        if let Some(error) = &self.last_error {
            return Some(error.clone());
        }
        match self.result_code {
            Some(0) if !end.crashed() => None,
            Some(_) => Some(end.explain("copilot failed")),
            None => Some(end.explain("copilot gave no result")),
        }
    }

    fn resume_verdict(&self, failure: &Outcome) -> ResumeVerdict {
        if !self.is_resumed {
            ResumeVerdict::NotRejected
        } else if failure.error_has(&[SESSION_GONE_PHRASE]) {
            ResumeVerdict::Rejected
        } else if self.has_begun {
            ResumeVerdict::NotRejected
        } else {
            ResumeVerdict::Unknown
        }
    }
}

impl Session for StreamSession {
    fn start(&mut self, out: &mut Output) {
        // A chat prints nothing that can be read, so no line will show that its session exists.
        if self.is_chat {
            self.report_chosen_session_id(out);
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(event) = json::parse::<Event>(line) else {
            return;
        };

        match event.kind {
            Kind::SessionStart => self.read_session_start(event.data, out),
            Kind::McpServersLoaded => warn_of_failed_servers(event.data, out),
            Kind::TurnStart => self.begin_turn(out),
            // A retry streams the same text again, so only whole messages are shown.
            Kind::Delta => {
                self.has_partial_message = true;
                self.note_answer();
                out.progress();
            }
            Kind::Message => self.read_message(event, out),
            Kind::ToolResult => report_tool_result(event.data, out),
            Kind::CallFailure => self.read_call_failure(event, out),
            Kind::LimitReset => self.limit.read_reset(&event.data),
            Kind::Warning => {
                if let Some(warning) = event.data.message {
                    out.warn(warning);
                }
            }
            Kind::Error => self.read_error(event.data, out),
            Kind::CallUsage => self.count_call(event.data, line, out),
            Kind::Shutdown => {
                if let Some(totals) = parse_data(line) {
                    self.count_totals(&totals, out);
                }
            }
            Kind::Result => self.read_result(event, out),
            Kind::Other => {}
        }
    }

    fn exit(&mut self, _end: &End, out: &mut Output) {
        let Some(path) = self.usage_file.take() else {
            return;
        };
        if self.has_begun {
            out.step(Step::read_file("usage", path));
        }
    }

    /// The only step is the reading of the usage file.
    fn step(&mut self, _name: &str, output: Result<&str, &str>, out: &mut Output) {
        let totals: Option<SessionTotals> = output.ok().and_then(json::parse);
        if let Some(totals) = totals {
            self.count_totals(&totals, out);
        } else if self.run_usage.is_empty() {
            // As a warning, this would be taken for the cause of a failure.
            out.log(
                "info",
                "copilot left no usage file, so its tokens are not known",
            );
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let answer = std::mem::take(&mut self.answer);
        let Some(error) = self.run_error(end) else {
            return Outcome::completed(answer);
        };

        let mut failure = self
            .limit
            .explain(Outcome::failed(error))
            .with_answer(answer);
        // Before the first turn, stderr has only copilot's own words, such as that it has no login.
        if !self.has_begun {
            failure = failure.cause(Cause::of_error(&end.stderr));
        }
        let resume = self.resume_verdict(&failure);
        failure.hint_from(HINTS).resume(resume)
    }
}

fn warn_of_failed_servers(data: Data, out: &mut Output) {
    for server in data.servers {
        if server.status == "failed" {
            let name = server.name;
            out.warn(format!("copilot could not start the MCP server {name}"));
        }
    }
}

fn report_tool_result(data: Data, out: &mut Output) {
    let error = data.error.unwrap_or_default();
    if error.code.as_deref() == Some("denied")
        && let Some(message) = &error.message
    {
        // The sentences after the first are advice for the model.
        let reason = message.split(". ").next().unwrap_or(message);
        out.warn(format!("copilot was denied a permission: {reason}"));
    }

    let content = data.result.and_then(|result| result.content);
    let output = content.or(error.message).unwrap_or_default();
    let is_error = !data.success;
    out.tool_result(data.tool_call_id, output, is_error);
}
