//! Reading the frames of one task.

use paseka_adapter::{End, Outcome, Output, ResumeVerdict, Session, Status, Tally, json};

use crate::PROTOCOL_VERSION;
use crate::execute::Execute;
use crate::frame::{Cancel, Frame};

/// dsh loads all of a profile's plugins before its first frame.
const HANDSHAKE_MS: u32 = 60_000;

const KEY_HINT: &str = "set DEEPSEEK_API_KEY, or name your variable with `api_key_env`";
const PROFILE_HINT: &str = "stock dsh does not speak this protocol: install Multica's profile \
    bundle, and check it with `dsh --profile multica --probe`";

const HINTS: &[(&str, &str)] = &[("API key", KEY_HINT), ("credential", KEY_HINT)];

pub struct RunSession {
    execute: Execute,
    /// A frame of the protocol has come, which ends the handshake.
    ready: bool,
    usage: Tally,
    /// Once this is set, further frames are ignored.
    outcome: Option<Outcome>,
}

impl RunSession {
    pub fn new(execute: Execute) -> Self {
        Self {
            execute,
            ready: false,
            usage: Tally::default(),
            outcome: None,
        }
    }

    fn on_frame(&mut self, frame: Frame, out: &mut Output) {
        if !self.ready {
            self.ready = true;
            out.handshake_done();
        }
        if let Some(id) = &frame.session_id {
            out.session_id(id);
        }

        match frame.kind.as_str() {
            "session" => self.on_session(&frame, out),
            "text" => out.text(frame.content.unwrap_or_default()),
            "thinking" => out.thinking(frame.content.unwrap_or_default()),
            "tool_call" => show_tool_call(frame, out),
            "tool_result" => show_tool_result(&frame, out),
            "usage" => self.on_usage(&frame, out),
            "result" => self.on_result(&frame, out),
            "protocol_error" => self.on_protocol_error(frame, out),
            _ => {}
        }
    }

    fn on_session(&self, frame: &Frame, out: &mut Output) {
        if self.execute.is_resume() && frame.resumed == Some(false) {
            out.warn("dsh started a new session instead of resuming, so the history is lost");
        }
        out.status("running");
    }

    fn on_usage(&mut self, frame: &Frame, out: &mut Output) {
        self.usage.add(frame.usage());
        out.usage(&self.usage);
    }

    fn on_result(&mut self, frame: &Frame, out: &mut Output) {
        if frame.hit_output_limit() {
            out.warn("the answer was cut off at the model's output limit");
        }

        let outcome = match frame.status() {
            "completed" => Outcome::completed(frame.output_text()),
            "cancelled" | "aborted" => Outcome::aborted(frame.result_error()),
            _ => self.failure(frame),
        };
        self.conclude(outcome, out);
    }

    fn failure(&self, result: &Frame) -> Outcome {
        let mut outcome = Outcome::failed(result.result_error())
            .cause(result.cause())
            .cause_from_error();
        if self.execute.is_resume() && result.resume_rejected == Some(true) {
            outcome.resume = ResumeVerdict::Rejected;
            outcome.forget_session = true;
        }
        outcome
    }

    /// After this error dsh would wait for another command, so the run is ended here.
    fn on_protocol_error(&mut self, frame: Frame, out: &mut Output) {
        let message = frame.into_error_message();
        let error = message.unwrap_or_else(|| "dsh rejected the request".into());
        self.conclude(Outcome::failed(error), out);
    }

    fn reject_version(&mut self, version: u64, out: &mut Output) {
        let error = format!(
            "dsh speaks version {version} of the protocol, and this adapter {PROTOCOL_VERSION}"
        );
        self.conclude(Outcome::failed(error), out);
    }

    fn conclude(&mut self, outcome: Outcome, out: &mut Output) {
        self.outcome = Some(outcome);
        out.close_stdin();
        out.settle();
    }
}

impl Session for RunSession {
    fn start(&mut self, out: &mut Output) {
        out.send(&self.execute);
        out.await_handshake("ready", HANDSHAKE_MS);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.outcome.is_some() {
            return;
        }
        let Some(frame) = json::parse::<Frame>(line) else {
            return;
        };
        let Some(version) = frame.version else {
            return;
        };

        if version != PROTOCOL_VERSION {
            if frame.kind == "ready" {
                self.reject_version(version, out);
            }
            return;
        }
        if frame.belongs_to(&self.execute.request_id) {
            self.on_frame(frame, out);
        }
    }

    fn cancel(&mut self, _reason: &str, out: &mut Output) {
        if self.outcome.is_none() {
            out.send(&Cancel::new(&self.execute.request_id));
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        match self.outcome.take() {
            Some(outcome) if outcome.status == Status::Completed && end.crashed() => {
                Outcome::failed(end.explain("dsh failed after its answer"))
                    .with_answer(outcome.text)
            }
            Some(outcome) => outcome.hint_from(HINTS),
            None if self.ready => Outcome::failed(end.explain("dsh stopped before it finished")),
            None => {
                Outcome::failed(end.explain("dsh ended before it was ready")).hint(PROFILE_HINT)
            }
        }
    }
}

fn show_tool_call(frame: Frame, out: &mut Output) {
    let Some(call_id) = &frame.call_id else {
        return;
    };
    let input = frame.tool_input();
    out.tool_use(call_id, frame.name.unwrap_or_default(), input);
}

fn show_tool_result(frame: &Frame, out: &mut Output) {
    let Some(call_id) = &frame.call_id else {
        return;
    };
    let failed = frame.is_error == Some(true);
    out.tool_result(call_id, frame.output_text(), failed);
}
