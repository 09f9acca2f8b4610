//! Reading a run in JSON mode.

use paseka_adapter::{End, Outcome, Output, Request, Session, Status, Tally, json, strip_ansi};

use crate::event::{Event, Message, MessageUpdate, Tokens, name_rate_limit};
use crate::model::RequestedModel;
use crate::rejection::Rejection;
use crate::show;
use crate::store::SessionStore;
use crate::vendor::Vendor;

const KEY_HINT: &str = "set the provider's key variable, name yours with `api_key_env`, or start \
    the agent and use /login";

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

/// The agent announces every new session with this warning, so it is not shown.
const NEW_SESSION_NOTICE: &str = "No project session found";

/// How the model's latest reply ended. Each retry is another reply, and only the last one counts.
enum Stop {
    Answer { truncated: bool },
    Error(String),
    Aborted(String),
    Unfinished,
}

impl Stop {
    fn of(message: &Message) -> Self {
        let error = message.error_message.as_deref();
        let error = error.filter(|error| !error.is_empty());
        match message.stop_reason.as_deref() {
            Some("stop") => Self::Answer { truncated: false },
            Some("length") => Self::Answer { truncated: true },
            Some("error") => {
                let error = error.unwrap_or("the model request failed");
                Self::Error(name_rate_limit(error))
            }
            Some("aborted") => Self::Aborted(error.unwrap_or("the request was aborted").into()),
            _ => Self::Unfinished,
        }
    }
}

pub struct JsonSession {
    vendor: Vendor,
    store: SessionStore,
    requested_model: RequestedModel,
    /// The model that answered last.
    model: String,
    usage: Tally,
    /// The open message has come in deltas, so its end must not show it again.
    message_streamed: bool,
    /// `None` until the agent asks the model.
    stop: Option<Stop>,
    /// Why the latest request failed, until the model answers again.
    rejection: Option<Rejection>,
    stop_at_limit: bool,
    /// The adapter has failed the run, and ignores the rest of the stream.
    given_up: bool,
    /// The last answer that had any text. It stands whatever happens after it.
    answer: String,
    /// The agent has said that its run is over.
    ended: bool,
    settled: bool,
}

impl JsonSession {
    pub fn new(request: &Request) -> Self {
        Self {
            vendor: Vendor::of(request),
            store: SessionStore::of(request),
            requested_model: RequestedModel::of(request),
            model: String::new(),
            usage: Tally::default(),
            message_streamed: false,
            stop: None,
            rejection: None,
            stop_at_limit: request.stop_at_limit,
            given_up: false,
            answer: String::new(),
            ended: false,
            settled: false,
        }
    }

    fn on_agent_start(&mut self, out: &mut Output) {
        self.unsettle(out);
        self.ended = false;
        self.stop = Some(Stop::Unfinished);
        out.status("running");
    }

    fn on_message_update(&mut self, event: Event, out: &mut Output) {
        let Some(MessageUpdate { kind, delta }) = event.assistant_message_event else {
            return;
        };
        self.rejection = None;
        match (kind.as_str(), delta) {
            ("text_delta", Some(delta)) => {
                self.message_streamed = true;
                out.text(delta);
            }
            ("thinking_delta", Some(delta)) => {
                self.message_streamed = true;
                out.thinking(delta);
            }
            _ => out.progress(),
        }
    }

    fn on_message_end(&mut self, event: Event, out: &mut Output) {
        let Some(message) = event.message.as_deref().and_then(json::from_raw::<Message>) else {
            return;
        };
        if message.role != "assistant" {
            return;
        }

        let stop = Stop::of(&message);
        if matches!(stop, Stop::Answer { .. }) {
            self.record_answer(message.text());
        }

        if !self.message_streamed {
            show::blocks(message.content, out);
        }
        self.message_streamed = false;
        out.new_paragraph();

        if let Some(model) = message.model {
            let provider = message.provider.unwrap_or_default();
            self.record_model(&provider, model, out);
        }
        self.record_usage(&message.usage, out);

        match &stop {
            Stop::Error(error) => {
                out.log("warn", error);
                self.rejection = Some(Rejection::of(error));
            }
            Stop::Answer { .. } | Stop::Unfinished => self.rejection = None,
            Stop::Aborted(_) => {}
        }
        self.stop = Some(stop);
    }

    fn record_answer(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.answer = text;
        }
    }

    fn record_model(&mut self, provider: &str, model: String, out: &mut Output) {
        if model == self.model {
            return;
        }
        if let Some(warning) = self.requested_model.mismatch_warning(provider, &model) {
            out.warn(warning);
        }
        self.model = model;
    }

    fn record_usage(&mut self, tokens: &Tokens, out: &mut Output) {
        self.usage.add(tokens.usage(&self.model));
        out.usage(&self.usage);
    }

    fn on_retry_start(&mut self, event: Event, out: &mut Output) {
        let Some(error) = event.error_message.as_deref().map(name_rate_limit) else {
            return;
        };
        let wait_ms = event.delay_ms.map(|ms| ms as u64);
        let rejection = Rejection::of(&error).with_announced_wait(wait_ms);
        self.rejection = Some(rejection);

        if self.stop_at_limit && rejection.is_long_limit() {
            self.stop = Some(Stop::Error(error));
            self.given_up = true;
            out.settle_within(0);
        } else {
            show::retry(event, out);
        }
    }

    fn on_retry_end(&mut self, event: Event) {
        if let Some(error) = event.final_error {
            // The failed reply knows more: this may only say that the retry was cancelled.
            self.rejection.get_or_insert(Rejection::of(&error));
            self.stop = Some(Stop::Error(name_rate_limit(&error)));
        }
    }

    fn on_compaction_start(&mut self, out: &mut Output) {
        self.unsettle(out);
        out.status("compacting");
    }

    fn on_compaction_end(&mut self, event: Event, out: &mut Output) {
        if let Some(result) = event.result.as_deref().and_then(json::from_raw::<Message>) {
            self.record_usage(&result.usage, out);
        }
        if let Some(error) = event.error_message {
            out.log("warn", &error);
            out.warn(error);
        }
    }

    fn on_error(&mut self, event: Event, out: &mut Output) {
        let error = match event.message {
            Some(message) => json::text(&message),
            None => "unknown error".into(),
        };
        out.error(&error);
        self.rejection = Some(Rejection::of(&error));
        self.stop = Some(Stop::Error(error));
    }

    fn on_agent_end(&mut self, out: &mut Output) {
        self.mark_ended(out);

        let answered = matches!(self.stop, Some(Stop::Answer { .. }));
        if self.vendor == Vendor::Omp && answered {
            self.settled = true;
            out.settle_within(OMP_LINGER_MS);
        }
    }

    fn on_agent_settled(&mut self, event: Event, out: &mut Output) {
        let already_aborted = matches!(self.stop, Some(Stop::Aborted(_)));
        if event.aborted == Some(true) && !already_aborted {
            self.stop = Some(Stop::Aborted("the run was aborted".into()));
        }

        self.mark_ended(out);
        self.settled = true;
        out.settle();
    }

    fn mark_ended(&mut self, out: &mut Output) {
        self.ended = true;
        if let Some(Stop::Answer { truncated }) = self.stop
            && truncated
        {
            out.warn("the answer was cut off at the model's output limit");
        }
    }

    fn unsettle(&mut self, out: &mut Output) {
        if self.settled {
            self.settled = false;
            out.unsettle();
        }
    }

    fn failure(&self, what_happened: &str, end: &End) -> Outcome {
        let summary = format!("{} {what_happened}", self.vendor.name());
        Outcome::failed(end.explain(&summary))
    }
}

impl Session for JsonSession {
    fn start(&mut self, out: &mut Output) {
        self.store.remember_folder(out);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.given_up {
            return;
        }
        let Some(event) = json::parse::<Event>(line) else {
            return;
        };
        match event.kind.as_str() {
            "session" => out.session_id(&event.id.unwrap_or_default()),
            "agent_start" => self.on_agent_start(out),
            "turn_start" => self.stop = Some(Stop::Unfinished),
            "message_update" => self.on_message_update(event, out),
            "message_end" => self.on_message_end(event, out),
            "tool_execution_start" => show::tool_use(event, out),
            "tool_execution_update" => out.progress(),
            "tool_execution_end" => show::tool_result(event, out),
            "auto_retry_start" => self.on_retry_start(event, out),
            "summarization_retry_scheduled" => show::retry(event, out),
            "auto_retry_end" => self.on_retry_end(event),
            "compaction_start" | "auto_compaction_start" => self.on_compaction_start(out),
            "compaction_end" | "auto_compaction_end" => self.on_compaction_end(event, out),
            "notice" => show::notice(event, out),
            "error" => self.on_error(event, out),
            "agent_end" if event.is_final_end() => self.on_agent_end(out),
            "agent_settled" => self.on_agent_settled(event, out),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        let line = strip_ansi(line);
        if let Some(warning) = line.strip_prefix("Warning: ")
            && !warning.starts_with(NEW_SESSION_NOTICE)
        {
            out.warn(warning);
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let end = without_new_session_notice(end);
        let mut outcome = match self.stop.take() {
            Some(Stop::Error(error)) => Outcome::failed(error),
            Some(Stop::Aborted(error)) => Outcome::aborted(error),
            Some(Stop::Answer { .. }) if self.ended => {
                if end.crashed() {
                    self.failure("failed after its answer", &end)
                } else {
                    Outcome::completed("")
                }
            }
            Some(Stop::Answer { .. } | Stop::Unfinished) => {
                self.failure("stopped before it finished", &end)
            }
            None => {
                self.rejection = Some(Rejection::of(&end.stderr));
                let failure = self.failure("ended without asking the model", &end);
                failure.resume(self.store.resume_verdict(&end))
            }
        };
        if outcome.status != Status::Completed
            && let Some(rejection) = self.rejection
        {
            outcome = rejection.add_to(outcome);
        }
        let answer = std::mem::take(&mut self.answer);
        outcome.with_answer(answer).hint_from(HINTS)
    }
}

fn without_new_session_notice(end: &End) -> End {
    let other_lines: Vec<&str> = end
        .stderr
        .lines()
        .filter(|line| !line.contains(NEW_SESSION_NOTICE))
        .collect();

    let mut end = end.clone();
    end.stderr = other_lines.join("\n");
    end
}
