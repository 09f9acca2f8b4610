//! Reading a run. The stream has no result event, so its last step decides.

use paseka_adapter::{
    End, Outcome, Output, Request, ResumeVerdict, Session, Step, Tally, json, strip_ansi,
};

use crate::event::{self, Event, Part};
use crate::launch::{self, INTERRUPT_MS};
use crate::vendor::Vendor;

/// opencode answers a cut stream by asking again, with no pause and no limit.
const MAX_CUT_STEPS: u32 = 4;

/// A compaction may follow the last step, and shows only once its model answers.
const LINGER_MS: u32 = 10_000;

/// The text of one step that is kept. Any one line fits.
const MAX_ANSWER: usize = 32 << 20;

const KEY_HINT: &str =
    "set the provider's key variable, name yours with `api_key_env`, or use `auth login`";
const MODEL_HINT: &str = "this usually means an unknown model or a provider with no key: see the agent's `models` \
    command, or add `--print-logs --log-level ERROR` to the extra arguments";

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
enum State {
    NotStarted,
    Open,
    /// It ended, and another must follow.
    Continuing,
    Answered,
    /// It ended for this reason, which is no answer.
    Broken(String),
}

pub struct Run {
    vendor: Vendor,
    plan: bool,
    resumed: bool,
    /// The service that does the work, if it is outside the process tree.
    server: Option<String>,
    id: String,
    state: State,
    answer: String,
    ran_tool: bool,
    refused: bool,
    cut_steps: u32,
    usage: Tally,
    error: Option<String>,
    /// Version 2 went on after an error, and will exit 1 all the same.
    recovered: bool,
    settled: bool,
    given_up: bool,
}

impl Run {
    pub fn new(request: &Request) -> Self {
        let vendor = Vendor::of(request);
        let remote = vendor == Vendor::V2 && request.command.is_none();
        Self {
            vendor,
            plan: request.plan,
            resumed: request.resume.is_some(),
            server: launch::server(request).filter(|_| remote).map(String::from),
            id: String::new(),
            state: State::NotStarted,
            answer: String::new(),
            ran_tool: false,
            refused: false,
            cut_steps: 0,
            usage: Tally::default(),
            error: None,
            recovered: false,
            settled: false,
            given_up: false,
        }
    }

    fn start_step(&mut self, out: &mut Output) {
        if std::mem::take(&mut self.settled) {
            out.unsettle();
        }
        if self.state == State::NotStarted {
            out.status("running");
        }
        // A step starts with the model's first byte, and shows nothing more until a block is whole.
        if self.cut_steps == 0 {
            out.progress();
        }
        (self.state, self.ran_tool, self.refused) = (State::Open, false, false);
        self.answer.clear();
    }

    fn text(&mut self, text: String, out: &mut Output) {
        if self.answer.len() > MAX_ANSWER {
            self.answer.clear();
        }
        self.answer
            .extend([if self.answer.is_empty() { "" } else { "\n" }, &text]);
        out.text(text);
    }

    /// A call is printed only once it has ended.
    fn tool(&mut self, part: Part, out: &mut Output) {
        let (tool, state) = (
            part.tool.unwrap_or_default(),
            part.state.unwrap_or_default(),
        );
        let failed = state.status.as_deref() == Some("error");
        let output = state
            .error
            .filter(|_| failed)
            .or(state.output)
            .map(|raw| json::text(&raw))
            .unwrap_or_default();
        if failed && output.starts_with("The user rejected permission") {
            self.refused = true;
            out.warn(format!(
                "the tool `{tool}` asked for a permission and was refused"
            ));
        } else if failed && output.starts_with("The user has specified a rule") {
            out.warn(format!("the tool `{tool}` was denied by a permission rule"));
        }
        self.ran_tool |= !part.metadata.provider_executed;
        let id = part.call_id.or(part.id).unwrap_or_default();
        out.tool_use(&id, tool, json::input(state.input));
        out.tool_result(id, output, failed);
    }

    fn finish_step(&mut self, part: Part, out: &mut Output) {
        let usage = part.usage();
        let empty = usage.is_zero() && self.answer.is_empty();
        self.usage.add(usage);
        out.usage(&self.usage);

        let reason = part.reason.as_deref().unwrap_or("stop");
        // Some providers say `stop` after a tool call, and version 1 goes on regardless.
        let needs_more = reason == "tool-calls" || self.ran_tool && self.vendor != Vendor::V2;
        self.state = match reason {
            _ if needs_more => State::Continuing,
            "stop" if empty => State::Broken("the model's reply was empty".into()),
            "stop" | "length" => State::Answered,
            "unknown" => State::Broken("the model's stream was cut off".into()),
            reason => State::Broken(format!("the model stopped with the reason `{reason}`")),
        };
        if reason == "length" {
            out.warn("the answer was cut off at the model's output limit");
        }
        self.cut_steps = if reason == "unknown" && !needs_more {
            self.cut_steps.saturating_add(1)
        } else {
            0
        };
        match self.cut_steps {
            0 => {}
            MAX_CUT_STEPS.. => {
                let error =
                    format!("the model's stream was cut off {MAX_CUT_STEPS} times in a row");
                self.give_up(error, out);
            }
            _ => out.log("warn", "the model's stream was cut off"),
        }
        if self.state == State::Answered {
            if let Some(error) = self.error.take_if(|_| self.vendor == Vendor::V2) {
                self.recovered = true;
                out.warn(format!("opencode recovered from an error: {error}"));
            }
            self.settle(out);
        }
    }

    fn settle(&mut self, out: &mut Output) {
        self.settled = true;
        out.settle_within(LINGER_MS);
    }

    fn give_up(&mut self, error: String, out: &mut Output) {
        (self.error, self.given_up) = (Some(error), true);
        self.interrupt(out);
        out.settle_within(0);
    }

    /// Signals reach only the client of a shared service.
    fn interrupt(&mut self, out: &mut Output) {
        if let Some(server) = self.server.take_if(|_| event::is_session_id(&self.id)) {
            let path = format!("/api/session/{}/interrupt", self.id);
            out.step(
                Step::run("interrupt", &["api", "POST", &path, "--server", &server])
                    .timeout_ms(INTERRUPT_MS),
            );
        }
    }
}

impl Session for Run {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(event) = json::parse::<Event>(line).filter(|_| !self.given_up) else {
            return;
        };
        if let Some(id) = event.session_id.filter(|_| self.id.is_empty()) {
            out.session_id(&id);
            self.id = id;
        }
        match (event.kind.as_str(), event.part) {
            ("step_start", _) => self.start_step(out),
            ("text", Some(part)) => self.text(part.text.unwrap_or_default(), out),
            ("reasoning", Some(part)) => out.thinking(part.text.unwrap_or_default()),
            ("tool_use", Some(part)) => self.tool(part, out),
            ("step_finish", Some(part)) => self.finish_step(part, out),
            ("error", _) => {
                let error = event
                    .error
                    .as_ref()
                    .map_or_else(|| "unknown error".into(), event::error_text);
                out.error(&error);
                // A vaguer error often follows the one that names the cause.
                self.error.get_or_insert(error);
                if self.vendor != Vendor::V2 {
                    self.settle(out);
                }
            }
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        let line = strip_ansi(line);
        let Some(notice) = line.strip_prefix('!').map(str::trim) else {
            return;
        };
        if self.plan && notice.ends_with("Falling back to default agent") {
            self.give_up(format!("`plan` cannot be enforced: {notice}"), out);
        } else {
            self.refused |= notice.ends_with("auto-rejecting");
            out.warn(notice);
        }
    }

    fn cancel(&mut self, _: &str, out: &mut Output) {
        self.interrupt(out);
    }

    fn step(&mut self, _: &str, output: Result<&str, &str>, out: &mut Output) {
        if let Err(why) = output {
            out.warn(format!(
                "the session may still be running on the server, as interrupting it failed: {why}"
            ));
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let name = self.vendor.name();
        let failed = |how| Outcome::failed(end.explain(&format!("{name} {how}")));
        let crashed = end.crashed() && !(self.recovered && end.code == Some(1));
        let outcome = match (self.error.take(), &self.state) {
            // With `--print-logs`, the cause is on stderr.
            (Some(error), _) if error.starts_with("Unexpected server error") => {
                Outcome::failed(end.explain(&error))
            }
            (Some(error), _) => Outcome::failed(error),
            (None, State::Answered) if !crashed => return Outcome::completed(self.answer.trim()),
            (None, State::Answered) => failed("failed after its answer"),
            (None, State::Broken(why)) => Outcome::failed(why),
            (None, State::NotStarted) => failed("ended without asking the model"),
            (None, _) if self.refused => failed("stopped at a refused permission"),
            (None, _) => failed("stopped before it finished"),
        };
        let verdict = match self.vendor {
            _ if !self.resumed || self.state != State::NotStarted => ResumeVerdict::NotRejected,
            _ if outcome.error_has(&["Session not found"]) => ResumeVerdict::Rejected,
            Vendor::V1 => ResumeVerdict::NotRejected,
            _ => ResumeVerdict::Unknown,
        };
        outcome.resume(verdict).hint_from(HINTS)
    }
}
