//! Reading a run. The stream has no result event, so its last step decides.

mod errors;
mod outcome;
mod retries;

use paseka_adapter::json;
use paseka_adapter::{End, Outcome, Output, Request, Session, Tally, Usage, strip_ansi};

use crate::answer::{Answer, Reply};
use crate::event::{Event, Part};
use crate::failure::Failure;
use crate::rejection::Rejection;
use crate::vendor::Vendor;
use crate::{error_log, extra_args};

/// A compaction may follow the last step, and shows only once its model answers.
const LINGER_MS: u32 = 10_000;

/// How much of one step's text is kept. Any single line fits.
const MAX_STEP_TEXT_BYTES: usize = 32 << 20;

const CUT_STREAM: &str = "the model's stream was cut off";

const SILENT_RETRY_NOTICE: &str = "opencode is retrying a failed request to the model, and does \
    not say why; a rate limit looks like this";

/// Where the latest step stands.
#[derive(PartialEq)]
enum StepState {
    NotStarted,
    Open,
    /// The step ended, and another must follow.
    Continuing,
    Answered,
    /// The step ended without an answer, for this reason.
    Broken(String),
}

pub struct RunSession {
    vendor: Vendor,
    plan_mode: bool,
    resumed: bool,
    stop_at_limit: bool,
    /// The shared service that does the work outside the process tree, until it is interrupted.
    server_url: Option<String>,
    /// Empty until an event names it.
    session_id: String,
    state: StepState,
    /// The text of the latest step.
    step_text: String,
    answer: Answer,
    /// The latest step called a tool that the agent, and not the provider, executes.
    ran_tool: bool,
    /// The latest step asked for a permission and did not get it.
    permission_refused: bool,
    /// How many steps in a row have ended in a cut stream.
    cut_steps: u32,
    usage: Tally,
    /// The error that opencode has not got past.
    error: Option<Failure>,
    /// The request that opencode is retrying, until the model answers again.
    failed_request: Option<Failure>,
    /// The latest step has had an error.
    step_failed: bool,
    /// What the log says of an error that the stream only calls unexpected.
    server_failure: Option<String>,
    /// opencode went on after an error, and will exit 1 all the same.
    recovered: bool,
    settled: bool,
    cancelled: bool,
    /// The adapter has failed the run, and ignores the rest of the stream.
    given_up: bool,
}

impl RunSession {
    pub fn new(request: &Request) -> Self {
        let vendor = Vendor::of(request);
        let server_url = if vendor == Vendor::V2 && request.command.is_none() {
            extra_args::server_url(request).map(String::from)
        } else {
            None
        };

        Self {
            vendor,
            plan_mode: request.plan,
            resumed: request.resume.is_some(),
            stop_at_limit: request.stop_at_limit,
            server_url,
            session_id: String::new(),
            state: StepState::NotStarted,
            step_text: String::new(),
            answer: Answer::default(),
            ran_tool: false,
            permission_refused: false,
            cut_steps: 0,
            usage: Tally::default(),
            error: None,
            failed_request: None,
            step_failed: false,
            server_failure: None,
            recovered: false,
            settled: false,
            cancelled: false,
            given_up: false,
        }
    }

    fn on_step_start(&mut self, out: &mut Output) {
        self.unsettle(out);
        self.forget_failed_request(out);
        if self.state == StepState::NotStarted {
            out.status("running");
        }

        let repeats_open_step = self.state == StepState::Open;
        if repeats_open_step && !self.step_failed && self.vendor == Vendor::V2 {
            out.log("warn", SILENT_RETRY_NOTICE);
        }
        // A step starts with the model's first byte, and shows nothing more until a block is whole.
        // A retry is no progress.
        if self.cut_steps == 0 && !repeats_open_step {
            out.progress();
        }

        self.state = StepState::Open;
        self.ran_tool = false;
        self.permission_refused = false;
        self.step_failed = false;
        self.step_text.clear();
        self.answer.on_step_start();
    }

    fn on_text(&mut self, part: Part, out: &mut Output) {
        if part.is_compaction_prompt() {
            self.on_compaction_prompt(out);
            return;
        }
        if part.synthetic {
            return;
        }

        let text = part.text.unwrap_or_default();
        if self.step_text.len() > MAX_STEP_TEXT_BYTES {
            self.step_text.clear();
        }
        if !self.step_text.is_empty() {
            self.step_text.push('\n');
        }
        self.step_text.push_str(&text);
        out.paragraph(text);
    }

    /// The step that just ended was a summary, and the model is being asked again.
    fn on_compaction_prompt(&mut self, out: &mut Output) {
        self.answer.on_compaction_prompt();
        if !self.answer.is_finished() {
            self.state = StepState::Continuing;
        }
        self.unsettle(out);
        out.log("info", "the context was compacted");
    }

    /// opencode prints a call only once it has ended, so one event has both the use and the result.
    fn on_tool_use(&mut self, part: Part, out: &mut Output) {
        let tool = part.tool.unwrap_or_default();
        let call_id = part.call_id.or(part.id).unwrap_or_default();
        let call = part.state.unwrap_or_default();
        let failed = call.failed();
        let result = call.result_text();

        if failed {
            self.report_denied_permission(&tool, &result, out);
        }
        if !part.metadata.provider_executed {
            self.ran_tool = true;
        }
        self.answer.on_tool_use();

        out.tool_use(&call_id, tool, json::input(call.input));
        out.tool_result(call_id, result, failed);
    }

    fn report_denied_permission(&mut self, tool: &str, error: &str, out: &mut Output) {
        if error.starts_with("The user rejected permission") {
            self.permission_refused = true;
            out.warn(format!(
                "the tool `{tool}` asked for a permission and was refused"
            ));
        } else if is_denied_by_rule(tool, error) {
            out.warn(format!("the tool `{tool}` was denied by a permission rule"));
        }
    }

    fn on_step_finish(&mut self, part: Part, out: &mut Output) {
        let usage = part.usage();
        let reason = part.reason.as_deref().unwrap_or("stop");
        self.state = self.state_after_step(reason, &usage);
        if self.state == StepState::Answered {
            self.record_reply(reason == "length");
        }

        self.usage.add(usage);
        out.usage(&self.usage);
        if reason == "length" {
            out.warn("the answer was cut off at the model's output limit");
        }

        if reason == "unknown" && self.state != StepState::Continuing {
            self.count_cut_step(out);
        } else {
            self.cut_steps = 0;
        }

        if matches!(self.state, StepState::Answered | StepState::Continuing) {
            self.recover_from_error(out);
        }
        if self.state == StepState::Answered {
            self.settle(out);
        }
    }

    fn record_reply(&mut self, truncated: bool) {
        let text = std::mem::take(&mut self.step_text);
        let reply = Reply { text, truncated };
        if self.vendor == Vendor::V2 {
            self.answer.replace(reply);
            return;
        }

        self.answer.on_reply(reply);
        let was_summary_of_unfinished_work = !self.answer.is_finished();
        if was_summary_of_unfinished_work {
            self.state = StepState::Continuing;
        }
    }

    fn state_after_step(&self, reason: &str, usage: &Usage) -> StepState {
        // Some providers say `stop` after a tool call, and version 1 goes on regardless.
        let goes_on_after_tool = self.ran_tool && self.vendor != Vendor::V2;
        if reason == "tool-calls" || goes_on_after_tool {
            return StepState::Continuing;
        }

        let reply_is_empty = usage.is_zero() && self.step_text.is_empty();
        let lacks_answer = reply_is_empty && !self.answer.is_finished();
        match reason {
            "stop" if lacks_answer => StepState::Broken("the model's reply was empty".into()),
            "stop" | "length" => StepState::Answered,
            "unknown" => StepState::Broken(CUT_STREAM.into()),
            _ => StepState::Broken(format!("the model stopped with the reason `{reason}`")),
        }
    }

    fn unsettle(&mut self, out: &mut Output) {
        if self.settled {
            self.settled = false;
            out.unsettle();
        }
    }

    fn settle(&mut self, out: &mut Output) {
        self.settled = true;
        out.settle_within(LINGER_MS);
    }
}

impl Session for RunSession {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.given_up {
            return;
        }
        let Some(event) = json::parse::<Event>(line) else {
            return;
        };

        if self.session_id.is_empty()
            && let Some(id) = event.session_id
        {
            out.session_id(&id);
            self.session_id = id;
        }

        match (event.kind.as_str(), event.part) {
            ("step_start", _) => self.on_step_start(out),
            ("text", Some(part)) => self.on_text(part, out),
            ("reasoning", Some(part)) => out.thinking(part.text.unwrap_or_default()),
            ("tool_use", Some(part)) => self.on_tool_use(part, out),
            ("step_finish", Some(part)) => self.on_step_finish(part, out),
            ("error", _) => self.on_error(Failure::of(event.error.as_ref()), out),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        let line = strip_ansi(line);
        if let Some(words) = error_log::failed_request(&line) {
            self.on_failed_request(&line, words, out);
        }
        if let Some(cause) = error_log::server_failure(&line) {
            self.server_failure = Some(cause);
        }

        let Some(notice) = line.strip_prefix('!').map(str::trim) else {
            return;
        };

        if self.plan_mode && notice.ends_with("Falling back to default agent") {
            let error = format!("`plan` cannot be enforced: {notice}");
            self.give_up(Failure::new(error, Rejection::default()), out);
            return;
        }
        if notice.ends_with("auto-rejecting") {
            self.permission_refused = true;
        }
        out.warn(notice);
    }

    fn timer(&mut self, _name: &str, out: &mut Output) {
        self.on_silent_wait(out);
    }

    fn cancel(&mut self, _reason: &str, out: &mut Output) {
        self.cancelled = true;
        self.interrupt_server(out);
    }

    fn step(&mut self, _name: &str, output: Result<&str, &str>, out: &mut Output) {
        if let Err(reason) = output {
            out.warn(format!(
                "the session may still be running on the server, as interrupting it failed: \
                 {reason}"
            ));
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        self.outcome(end)
    }
}

/// In the words of version 1, or of version 2.
fn is_denied_by_rule(tool: &str, error: &str) -> bool {
    error.starts_with("The user has specified a rule")
        || error.strip_prefix("Permission denied: ") == Some(tool)
}
