//! Reading a run in JSON mode.

use paseka_adapter::{End, Outcome, Output, Request, Session, Tally, json, strip_ansi};

use crate::Vendor;
use crate::event::{self, Event, Message, Update};
use crate::model::Model;
use crate::store::Store;

const KEY_HINT: &str = "set the provider's key variable, name yours with `api_key_env`, or start the agent and use /login";

const HINTS: &[(&str, &str)] = &[
    ("No API key", KEY_HINT),
    ("No models available", KEY_HINT),
    ("authentication_error", KEY_HINT),
    ("Incorrect API key", KEY_HINT),
    (
        "Unknown provider",
        "write the model as `provider/id`; `pi --list-models` shows them",
    ),
    (
        "Unknown option",
        "check `extra_args`, and that the agent is up to date",
    ),
    ("SyntaxError", "pi needs Node 22.19 or later"),
];

/// omp's `agent_end` may still be followed by a compaction or an advisor's turn.
const OMP_LINGER_MS: u32 = 10_000;

/// How the latest answer of the model ended. Each retry is another, so only the last one counts.
enum Stop {
    Answer { text: String, truncated: bool },
    Error(String),
    Aborted(String),
    Unfinished,
}

pub struct Run {
    vendor: Vendor,
    store: Store,
    asked: Model,
    /// The model that answered last.
    model: String,
    usage: Tally,
    /// The open message has come in deltas, so its end must not show it again.
    streamed: bool,
    stop: Option<Stop>,
    ended: bool,
    settled: bool,
}

impl Run {
    pub fn new(request: &Request) -> Self {
        Self {
            vendor: Vendor::of(request),
            store: Store::of(request),
            asked: Model::of(request),
            model: String::new(),
            usage: Tally::default(),
            streamed: false,
            stop: None,
            ended: false,
            settled: false,
        }
    }

    fn update(&mut self, update: Update, out: &mut Output) {
        match (update.kind.as_str(), update.delta) {
            ("text_delta", Some(delta)) => out.text(delta),
            ("thinking_delta", Some(delta)) => out.thinking(delta),
            _ => return out.progress(),
        }
        self.streamed = true;
    }

    fn answer(&mut self, message: Message, out: &mut Output) {
        let text = message.text();
        if !std::mem::take(&mut self.streamed) {
            for block in message.content {
                out.thinking(block.thinking.unwrap_or_default());
                out.text(block.text.unwrap_or_default());
            }
        }
        if let Some(model) = message.model.filter(|model| *model != self.model) {
            if let Some(warning) = self
                .asked
                .mismatch(&message.provider.unwrap_or_default(), &model)
            {
                out.warn(warning);
            }
            self.model = model;
        }
        self.usage.add(message.usage.of_model(&self.model));
        out.usage(&self.usage);
        let words = |otherwise: &str| message.error_message.unwrap_or_else(|| otherwise.into());
        self.stop = Some(match message.stop_reason.as_deref() {
            Some("stop") => Stop::Answer {
                text,
                truncated: false,
            },
            Some("length") => Stop::Answer {
                text,
                truncated: true,
            },
            Some("error") => Stop::Error(words("the model request failed")),
            Some("aborted") => Stop::Aborted(words("the request was aborted")),
            _ => Stop::Unfinished,
        });
    }

    fn end(&mut self, out: &mut Output) {
        self.ended = true;
        if matches!(
            self.stop,
            Some(Stop::Answer {
                truncated: true,
                ..
            })
        ) {
            out.warn("the answer was cut off at the model's output limit");
        }
    }

    fn go_on(&mut self, out: &mut Output) {
        if std::mem::take(&mut self.settled) {
            out.unsettle();
        }
    }
}

impl Session for Run {
    fn start(&mut self, out: &mut Output) {
        self.store.remember(out);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(event) = json::parse::<Event>(line) else {
            return;
        };
        match event.kind.as_str() {
            "session" => out.session_id(&event.id.unwrap_or_default()),
            "agent_start" => {
                self.go_on(out);
                (self.ended, self.stop) = (false, Some(Stop::Unfinished));
                out.status("running");
            }
            "turn_start" => self.stop = Some(Stop::Unfinished),
            "message_update" => {
                if let Some(update) = event.assistant_message_event {
                    self.update(update, out);
                }
            }
            "message_end" => {
                let message = event
                    .message
                    .and_then(|raw| json::from_raw::<Message>(&raw));
                if let Some(message) = message.filter(|message| message.role == "assistant") {
                    self.answer(message, out);
                }
            }
            "tool_execution_start" => {
                if let Some(id) = event.tool_call_id {
                    out.tool_use(
                        id,
                        event.tool_name.unwrap_or_default(),
                        json::input(event.args),
                    );
                }
            }
            "tool_execution_update" => out.progress(),
            "tool_execution_end" => {
                if let Some(id) = event.tool_call_id {
                    let output = event
                        .result
                        .as_ref()
                        .map(event::tool_output)
                        .unwrap_or_default();
                    let failed = event.is_error == Some(true);
                    if failed && output.contains("requires approval") {
                        let tool = event.tool_name.unwrap_or_default();
                        out.warn(format!(
                            "the tool `{tool}` was refused: it needs an approval"
                        ));
                    }
                    out.tool_result(id, output, failed);
                }
            }
            "auto_retry_start" => {
                out.log(
                    "warn",
                    format!("retrying: {}", event.error_message.unwrap_or_default()),
                );
            }
            "auto_retry_end" => self.stop = event.final_error.map(Stop::Error).or(self.stop.take()),
            "compaction_start" | "auto_compaction_start" => {
                self.go_on(out);
                out.status("compacting");
            }
            "compaction_end" => {
                if let Some(result) = event.result.and_then(|raw| json::from_raw::<Message>(&raw)) {
                    self.usage.add(result.usage.of_model(&self.model));
                    out.usage(&self.usage);
                }
            }
            "error" => {
                let error = event
                    .message
                    .map_or_else(|| "unknown error".into(), |raw| json::text(&raw));
                out.error(&error);
                self.stop = Some(Stop::Error(error));
            }
            "agent_end" if event.will_retry != Some(true) && event.is_terminal != Some(false) => {
                self.end(out);
                if self.vendor == Vendor::Omp && matches!(self.stop, Some(Stop::Answer { .. })) {
                    self.settled = true;
                    out.settle_within(OMP_LINGER_MS);
                }
            }
            "agent_settled" => {
                if event.aborted == Some(true) && !matches!(self.stop, Some(Stop::Aborted(_))) {
                    self.stop = Some(Stop::Aborted("the run was aborted".into()));
                }
                self.end(out);
                self.settled = true;
                out.settle();
            }
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        // Every new session is announced as a warning.
        match strip_ansi(line).strip_prefix("Warning: ") {
            Some(warning) if !warning.starts_with("No project session found") => out.warn(warning),
            _ => {}
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let mut end = end.clone();
        let lines = end
            .stderr
            .lines()
            .filter(|line| !line.contains("No project session found"));
        end.stderr = lines.collect::<Vec<_>>().join("\n");
        let failed = |how| Outcome::failed(end.explain(&format!("{} {how}", self.vendor.name())));
        let outcome = match self.stop.take() {
            Some(Stop::Error(error)) => Outcome::failed(error),
            Some(Stop::Aborted(error)) => Outcome::aborted(error),
            Some(Stop::Answer { text, .. }) if self.ended && !end.crashed() => {
                return Outcome::completed(text);
            }
            Some(Stop::Answer { .. }) if self.ended => failed("failed after its answer"),
            Some(_) => failed("stopped before it finished"),
            None => failed("ended without asking the model").resume(self.store.verdict(&end)),
        };
        outcome.hint_from(HINTS)
    }
}
