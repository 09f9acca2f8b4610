//! Reading the frames of one task.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{End, Outcome, Output, ResumeVerdict, Session, Status, Tally, Usage};
use serde::{Deserialize, Serialize};

use crate::PROTOCOL;
use crate::execute::Execute;

/// dsh loads all of a profile's plugins before its first frame.
const START_MS: u32 = 60_000;

const KEY_HINT: &str = "set DEEPSEEK_API_KEY, or name your variable with `api_key_env`";
const PROFILE_HINT: &str = "stock dsh does not speak this protocol: install Multica's profile bundle, \
    and check it with `dsh --profile multica --probe`";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Frame {
    v: Option<u64>,
    r#type: String,
    request_id: Option<String>,
    session_id: Option<String>,
    resumed: Option<bool>,
    content: Option<String>,
    call_id: Option<String>,
    name: Option<String>,
    arguments: Option<Raw>,
    output: Option<Raw>,
    is_error: Option<bool>,
    provider: Option<String>,
    model: Option<String>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    status: Option<String>,
    stop_reason: Option<String>,
    resume_rejected: Option<bool>,
    error: Option<Raw>,
    code: Option<String>,
    message: Option<String>,
}

#[derive(Serialize)]
struct Cancel<'a> {
    v: u64,
    r#type: &'static str,
    request_id: &'a str,
}

pub struct Run {
    execute: Execute,
    ready: bool,
    usage: Tally,
    outcome: Option<Outcome>,
}

impl Run {
    pub fn new(execute: Execute) -> Self {
        Self {
            execute,
            ready: false,
            usage: Tally::default(),
            outcome: None,
        }
    }

    fn count(&mut self, frame: Frame, out: &mut Output) {
        let model = match (frame.provider, frame.model) {
            (Some(provider), Some(model)) if !provider.is_empty() => format!("{provider}/{model}"),
            (_, model) => model.unwrap_or_default(),
        };
        let counts = [
            frame.input_tokens,
            frame.output_tokens,
            frame.cache_read_tokens,
            frame.cache_write_tokens,
        ];
        let [input, output, read, write] = counts.map(Option::unwrap_or_default);
        self.usage
            .add(Usage::new(&model, input, output, read, write));
        out.usage(&self.usage);
    }

    fn result(&mut self, frame: Frame, out: &mut Output) {
        let status = frame.status.unwrap_or_default();
        let error = frame.error.map_or_else(
            || format!("dsh ended with the status `{status}`"),
            |raw| {
                json::from_raw::<Frame>(&raw)
                    .and_then(complaint)
                    .unwrap_or_else(|| json::text(&raw))
            },
        );
        if matches!(
            frame.stop_reason.as_deref(),
            Some("max-tokens" | "max_tokens" | "length")
        ) {
            out.warn("the answer was cut off at the model's output limit");
        }
        let outcome = match status.as_str() {
            "completed" => {
                Outcome::completed(frame.output.map(|raw| json::text(&raw)).unwrap_or_default())
            }
            "cancelled" | "aborted" => Outcome::aborted(error),
            _ if frame.resume_rejected == Some(true)
                && self.execute.resume_session_id.is_some() =>
            {
                Outcome {
                    forget_session: true,
                    ..Outcome::failed(error).resume(ResumeVerdict::Rejected)
                }
            }
            _ => Outcome::failed(error),
        };
        self.end(outcome, out);
    }

    fn end(&mut self, outcome: Outcome, out: &mut Output) {
        self.outcome = Some(outcome);
        out.close_stdin();
        out.settle();
    }
}

impl Session for Run {
    fn start(&mut self, out: &mut Output) {
        out.send(&self.execute);
        out.await_handshake("ready", START_MS);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(frame) = json::parse::<Frame>(line).filter(|_| self.outcome.is_none()) else {
            return;
        };
        let ours = frame
            .request_id
            .as_ref()
            .is_none_or(|id| id.is_empty() || *id == self.execute.request_id);
        match frame.v {
            Some(PROTOCOL) if ours => {}
            Some(version) if frame.r#type == "ready" && version != PROTOCOL => {
                let error = format!(
                    "dsh speaks version {version} of the protocol, and this adapter {PROTOCOL}"
                );
                return self.end(Outcome::failed(error), out);
            }
            _ => return,
        }
        if !std::mem::replace(&mut self.ready, true) {
            out.handshake_done();
        }
        out.session_id(frame.session_id.as_deref().unwrap_or_default());
        match (frame.r#type.as_str(), frame.call_id.as_deref()) {
            ("session", _) => {
                if self.execute.resume_session_id.is_some() && frame.resumed == Some(false) {
                    out.warn(
                        "dsh started a new session instead of resuming, so the history is lost",
                    );
                }
                out.status("running");
            }
            ("text", _) => out.text(frame.content.unwrap_or_default()),
            ("thinking", _) => out.thinking(frame.content.unwrap_or_default()),
            ("tool_call", Some(id)) => {
                out.tool_use(id, frame.name.unwrap_or_default(), input(frame.arguments))
            }
            ("tool_result", Some(id)) => {
                let output = frame.output.map(|raw| json::text(&raw)).unwrap_or_default();
                out.tool_result(id, output, frame.is_error == Some(true));
            }
            ("usage", _) => self.count(frame, out),
            ("result", _) => self.result(frame, out),
            // dsh would wait for another command.
            ("protocol_error", _) => {
                let error = complaint(frame).unwrap_or_else(|| "dsh rejected the request".into());
                self.end(Outcome::failed(error), out);
            }
            _ => {}
        }
    }

    fn cancel(&mut self, _: &str, out: &mut Output) {
        if self.outcome.is_none() {
            out.send(&Cancel {
                v: PROTOCOL,
                r#type: "cancel",
                request_id: &self.execute.request_id,
            });
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        match self.outcome.take() {
            Some(outcome) if outcome.status == Status::Completed && end.crashed() => {
                Outcome::failed(end.explain("dsh failed after its answer"))
            }
            Some(outcome) => outcome.hint_from(&[("API key", KEY_HINT), ("credential", KEY_HINT)]),
            None if self.ready => Outcome::failed(end.explain("dsh stopped before it finished")),
            None => {
                Outcome::failed(end.explain("dsh ended before it was ready")).hint(PROFILE_HINT)
            }
        }
    }
}

/// The words of a `protocol_error`, or of a result's `error`.
fn complaint(frame: Frame) -> Option<String> {
    match (frame.code, frame.message) {
        (Some(code), Some(message)) => Some(format!("{code}: {message}")),
        (code, message) => message.or(code),
    }
}

/// The arguments are JSON inside a string, as the model wrote it, so they may be malformed.
fn input(arguments: Option<Raw>) -> String {
    let text = arguments.map(|raw| json::text(&raw)).unwrap_or_default();
    match json::parse::<Raw>(&text) {
        None if !text.is_empty() => format!(r#"{{"raw":{}}}"#, json::to_string(&text)),
        parsed => json::input(parsed),
    }
}
