//! Reading a run. The stream has no result event, so its last step decides.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{
    End, Outcome, Output, Request, ResumeVerdict, Session, Step, Tally, Usage, strip_ansi,
};

use crate::event::{self, Event, Part};
use crate::extra_args;
use crate::launch::INTERRUPT_MS;
use crate::vendor::Vendor;

/// opencode answers a cut stream by asking again, with no pause and no limit.
const MAX_CUT_STEPS: u32 = 4;

/// A compaction may follow the last step, and shows only once its model answers.
const LINGER_MS: u32 = 10_000;

/// How much of one step's text is kept. Any single line fits.
const MAX_ANSWER_BYTES: usize = 32 << 20;

const KEY_HINT: &str =
    "set the provider's key variable, name yours with `api_key_env`, or use `auth login`";
const MODEL_HINT: &str = "this usually means an unknown model or a provider with no key: see the \
    agent's `models` command, or add `--print-logs --log-level ERROR` to the extra arguments";

const HINTS: &[(&str, &str)] = &[
    ("API key", KEY_HINT),
    ("(HTTP 401)", KEY_HINT),
    ("Unexpected server error", MODEL_HINT),
    (
        "a refused permission",
        "set `yolo: true`, or allow the tool in the agent's `permission` config",
    ),
    (
        "Unrecognized flag",
        "check `extra_args`; for opencode 2, set the option `version: 2`",
    ),
    (
        "[boolean]",
        "the agent rejected a flag: check `extra_args`, and that it is up to date",
    ),
];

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
    /// The shared service that does the work outside the process tree, until it is interrupted.
    server_url: Option<String>,
    /// Empty until an event names it.
    session_id: String,
    state: StepState,
    /// The text of the latest step.
    answer: String,
    /// The latest step called a tool that the agent, and not the provider, executes.
    ran_tool: bool,
    /// The latest step asked for a permission and did not get it.
    permission_refused: bool,
    /// How many steps in a row have ended in a cut stream.
    cut_steps: u32,
    usage: Tally,
    error: Option<String>,
    /// Version 2 went on after an error, and will exit 1 all the same.
    recovered: bool,
    settled: bool,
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
            server_url,
            session_id: String::new(),
            state: StepState::NotStarted,
            answer: String::new(),
            ran_tool: false,
            permission_refused: false,
            cut_steps: 0,
            usage: Tally::default(),
            error: None,
            recovered: false,
            settled: false,
            given_up: false,
        }
    }

    fn on_step_start(&mut self, out: &mut Output) {
        if self.settled {
            self.settled = false;
            out.unsettle();
        }
        if self.state == StepState::NotStarted {
            out.status("running");
        }
        // A step starts with the model's first byte, and shows nothing more until a block is whole.
        if self.cut_steps == 0 {
            out.progress();
        }

        self.state = StepState::Open;
        self.ran_tool = false;
        self.permission_refused = false;
        self.answer.clear();
    }

    fn on_text(&mut self, text: String, out: &mut Output) {
        if self.answer.len() > MAX_ANSWER_BYTES {
            self.answer.clear();
        }
        if !self.answer.is_empty() {
            self.answer.push('\n');
        }
        self.answer.push_str(&text);
        out.text(text);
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

        out.tool_use(&call_id, tool, json::input(call.input));
        out.tool_result(call_id, result, failed);
    }

    fn report_denied_permission(&mut self, tool: &str, error: &str, out: &mut Output) {
        if error.starts_with("The user rejected permission") {
            self.permission_refused = true;
            out.warn(format!(
                "the tool `{tool}` asked for a permission and was refused"
            ));
        } else if error.starts_with("The user has specified a rule") {
            out.warn(format!("the tool `{tool}` was denied by a permission rule"));
        }
    }

    fn on_step_finish(&mut self, part: Part, out: &mut Output) {
        let usage = part.usage();
        let reason = part.reason.as_deref().unwrap_or("stop");
        self.state = self.state_after_step(reason, &usage);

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

        if self.state == StepState::Answered {
            self.recover_from_error(out);
            self.settle(out);
        }
    }

    fn state_after_step(&self, reason: &str, usage: &Usage) -> StepState {
        // Some providers say `stop` after a tool call, and version 1 goes on regardless.
        let goes_on_after_tool = self.ran_tool && self.vendor != Vendor::V2;
        if reason == "tool-calls" || goes_on_after_tool {
            return StepState::Continuing;
        }

        let reply_is_empty = usage.is_zero() && self.answer.is_empty();
        match reason {
            "stop" if reply_is_empty => StepState::Broken("the model's reply was empty".into()),
            "stop" | "length" => StepState::Answered,
            "unknown" => StepState::Broken("the model's stream was cut off".into()),
            _ => StepState::Broken(format!("the model stopped with the reason `{reason}`")),
        }
    }

    fn count_cut_step(&mut self, out: &mut Output) {
        self.cut_steps = self.cut_steps.saturating_add(1);
        if self.cut_steps >= MAX_CUT_STEPS {
            let error = format!("the model's stream was cut off {MAX_CUT_STEPS} times in a row");
            self.give_up(error, out);
        } else {
            out.log("warn", "the model's stream was cut off");
        }
    }

    /// In version 2, an answer that follows an error turns the error into a warning.
    fn recover_from_error(&mut self, out: &mut Output) {
        if self.vendor != Vendor::V2 {
            return;
        }
        if let Some(error) = self.error.take() {
            self.recovered = true;
            out.warn(format!("opencode recovered from an error: {error}"));
        }
    }

    fn on_error(&mut self, error: Option<Raw>, out: &mut Output) {
        let error = match error {
            Some(raw) => event::error_text(&raw),
            None => "unknown error".into(),
        };
        out.error(&error);

        // The first error is kept, because a vaguer one often follows the one that names the cause.
        if self.error.is_none() {
            self.error = Some(error);
        }
        if self.vendor != Vendor::V2 {
            self.settle(out);
        }
    }

    fn settle(&mut self, out: &mut Output) {
        self.settled = true;
        out.settle_within(LINGER_MS);
    }

    fn give_up(&mut self, error: String, out: &mut Output) {
        self.error = Some(error);
        self.given_up = true;
        self.interrupt_server(out);
        out.settle_within(0);
    }

    /// Signals reach only the client of a shared service, so the service is asked to stop as well.
    fn interrupt_server(&mut self, out: &mut Output) {
        if !event::is_safe_session_id(&self.session_id) {
            return;
        }
        let Some(server_url) = self.server_url.take() else {
            return;
        };

        let path = format!("/api/session/{}/interrupt", self.session_id);
        let args = ["api", "POST", &path, "--server", &server_url];
        out.step(Step::run("interrupt", &args).timeout_ms(INTERRUPT_MS));
    }

    /// Judges a run that has no error of its own.
    fn outcome_of_last_step(&self, end: &End) -> Outcome {
        let exit_is_expected = self.recovered && end.code == Some(1);
        let crashed = end.crashed() && !exit_is_expected;

        let what_happened = match &self.state {
            StepState::Answered if !crashed => return Outcome::completed(self.answer.trim()),
            StepState::Broken(reason) => return Outcome::failed(reason),
            StepState::Answered => "failed after its answer",
            StepState::NotStarted => "ended without asking the model",
            StepState::Open | StepState::Continuing => {
                if self.permission_refused {
                    "stopped at a refused permission"
                } else {
                    "stopped before it finished"
                }
            }
        };
        let summary = format!("{} {what_happened}", self.vendor.name());
        Outcome::failed(end.explain(&summary))
    }

    fn resume_verdict(&self, outcome: &Outcome) -> ResumeVerdict {
        let reached_model = self.state != StepState::NotStarted;
        if !self.resumed || reached_model {
            ResumeVerdict::NotRejected
        } else if outcome.error_has(&["Session not found"]) {
            ResumeVerdict::Rejected
        } else if self.vendor == Vendor::V1 {
            ResumeVerdict::NotRejected
        } else {
            ResumeVerdict::Unknown
        }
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
            ("text", Some(part)) => self.on_text(part.text.unwrap_or_default(), out),
            ("reasoning", Some(part)) => out.thinking(part.text.unwrap_or_default()),
            ("tool_use", Some(part)) => self.on_tool_use(part, out),
            ("step_finish", Some(part)) => self.on_step_finish(part, out),
            ("error", _) => self.on_error(event.error, out),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        let line = strip_ansi(line);
        let Some(notice) = line.strip_prefix('!').map(str::trim) else {
            return;
        };

        if self.plan_mode && notice.ends_with("Falling back to default agent") {
            self.give_up(format!("`plan` cannot be enforced: {notice}"), out);
            return;
        }
        if notice.ends_with("auto-rejecting") {
            self.permission_refused = true;
        }
        out.warn(notice);
    }

    fn cancel(&mut self, _reason: &str, out: &mut Output) {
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
        let outcome = match self.error.take() {
            // With `--print-logs`, the cause of this error is on stderr, which `explain` adds.
            Some(error) if error.starts_with("Unexpected server error") => {
                Outcome::failed(end.explain(&error))
            }
            Some(error) => Outcome::failed(error),
            None => self.outcome_of_last_step(end),
        };

        let verdict = self.resume_verdict(&outcome);
        outcome.resume(verdict).hint_from(HINTS)
    }
}
