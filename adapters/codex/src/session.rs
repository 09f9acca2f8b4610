//! The conversation with `codex app-server`: one thread, one turn.

use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Status, json};
use paseka_jsonrpc::{
    Incoming, MethodCall, Peer, RequestId, RpcError, client_info, excerpt, final_outcome,
    text_blocks,
};
use serde::Deserialize;
use serde_json::json;

use crate::event::{Event, error_text};
use crate::thread::{self, OpenedThread};
use crate::turn::Turn;
use crate::{approval, schema};

const HANDSHAKE_MS: u32 = 30_000;
/// Opening a thread loads its history and the model catalog.
const OPEN_THREAD_MS: u32 = 60_000;
/// Codex flushes the thread to disk and stops its MCP servers before it exits.
const EXIT_MS: u32 = 10_000;

const LIMIT_TIMER: &str = "limit";
/// Codex does not say how long it will wait for a limit, so a long wait shows only by lasting.
/// This is under the default of `first_progress`, which would otherwise end the run as a stall.
const LONG_WAIT_MS: u32 = 50_000;

const LOGIN_HINT: &str = "run `codex login`, or set CODEX_API_KEY and the option `base_url`";
const HINTS: &[(&str, &str)] = &[
    ("unauthorized", LOGIN_HINT),
    ("not logged in", LOGIN_HINT),
    (
        "missing environment variable",
        "set that variable; under `env_mode: strict`, list it in the bee's `env`",
    ),
    (
        "context window",
        "start a new session: this one no longer fits the model",
    ),
    (
        "waiting for network",
        "check the network, and the provider's base URL",
    ),
    (
        "failed to load configuration",
        "correct codex's config.toml, or the `-c` in extra_args",
    ),
    (
        "unexpected argument",
        "remove it from extra_args: `codex app-server` takes few flags",
    ),
];

/// A request to codex that awaits its reply.
enum Call {
    Initialize,
    OpenThread,
    NameThread,
    StartTurn,
    Steer { supplement_id: u32 },
    Interrupt,
}

impl Call {
    fn supplement_id(&self) -> Option<u32> {
        match self {
            Self::Steer { supplement_id } => Some(*supplement_id),
            _ => None,
        }
    }
}

/// The reply to `turn/start`.
#[derive(Deserialize)]
struct TurnStartReply {
    turn: StartedTurn,
}

#[derive(Deserialize)]
struct StartedTurn {
    id: String,
}

#[derive(Default)]
pub struct AppServer {
    request: Request,
    peer: Peer<Call>,
    /// Empty until the turn has been asked for. What arrives before that is history.
    thread_id: String,
    turn: Turn,
    verdict: Option<Outcome>,
    /// Why the host is ending the run, if it is.
    cancel_reason: Option<String>,
    model_catalog_failed: bool,
    is_timing_limit: bool,
}

impl AppServer {
    pub fn new(request: &Request) -> Self {
        Self {
            request: request.clone(),
            ..Self::default()
        }
    }

    fn on_result(&mut self, call: Call, result: &str, out: &mut Output) {
        match call {
            Call::Initialize => {
                self.peer.notify("initialized", json!({}), out);
                self.open_thread(out);
            }
            Call::OpenThread => self.on_thread_opened(result, out),
            Call::StartTurn => {
                if let Some(TurnStartReply { turn }) = json::parse(result) {
                    self.turn.id = turn.id;
                }
            }
            Call::Steer { supplement_id } => out.supplement_done(supplement_id, Ok(())),
            Call::NameThread | Call::Interrupt => {}
        }
    }

    fn on_error(&mut self, call: Call, error: &RpcError, out: &mut Output) {
        match call {
            Call::Initialize => self.end_run(error.to_failure("initialize"), out),
            Call::OpenThread if self.request.resume.is_some() => {
                self.end_run(thread::resume_failure(error), out);
            }
            Call::OpenThread => self.end_run(error.to_failure("thread/start"), out),
            Call::NameThread => out.log("info", format!("the thread was not named: {error}")),
            Call::StartTurn => self.end_run(error.to_failure("turn/start"), out),
            Call::Steer { supplement_id } => {
                out.supplement_done(supplement_id, Err(&error.to_string()));
            }
            Call::Interrupt => {}
        }
    }

    fn open_thread(&mut self, out: &mut Output) {
        let MethodCall { method, params } = thread::open_call(&self.request);
        self.peer
            .handshake(Call::OpenThread, method, params, OPEN_THREAD_MS, out);
    }

    fn on_thread_opened(&mut self, result: &str, out: &mut Output) {
        let opened: OpenedThread = json::parse(result).unwrap_or_default();
        if let Some(failure) = opened.check(&self.request, out) {
            self.end_run(failure, out);
            return;
        }

        self.thread_id = opened.thread.id;
        self.turn.model = opened.model;
        out.session_id(&self.thread_id);

        if self.request.resume.is_none() && !self.request.thread_name.is_empty() {
            self.name_thread(out);
        }
        self.start_turn(out);
    }

    fn name_thread(&mut self, out: &mut Output) {
        let params = json!({"threadId": self.thread_id, "name": self.request.thread_name});
        self.peer
            .call(Call::NameThread, "thread/name/set", params, out);
    }

    fn start_turn(&mut self, out: &mut Output) {
        // The effort and the tier are sent again, or a resumed thread would keep its stored ones.
        let mut params = json!({
            "threadId": self.thread_id,
            "input": text_blocks(&self.request.prompt),
            "effort": self.request.reasoning,
            "serviceTier": self.request.option("service_tier"),
        });
        if let Some(schema) = schema::for_strict_mode(&self.request) {
            params["outputSchema"] = schema;
        }
        self.peer
            .handshake(Call::StartTurn, "turn/start", params, HANDSHAKE_MS, out);
    }

    fn on_request(&self, id: &RequestId, method: &str, line: &str, out: &mut Output) {
        match approval::answer(&self.request, &self.turn, method, line, out) {
            Some(result) => self.peer.reply(id, result, out),
            None => self.peer.refuse_unknown(id, method, out),
        }
    }

    fn on_notification(&mut self, method: &str, event: Event, out: &mut Output) {
        match method {
            // As a warning, this would be taken for the cause of a failure.
            "deprecationNotice" => out.log("info", event.summary.unwrap_or_default()),
            "warning" | "configWarning" => {
                let text = event.message.or(event.summary).unwrap_or_default();
                out.log("warn", text);
            }
            "mcpServer/startupStatus/updated" => {
                if let Some(error) = &event.error {
                    out.warn(excerpt(&error_text(error)));
                }
            }
            _ => self.on_thread_event(method, event, out),
        }
    }

    fn on_thread_event(&mut self, method: &str, event: Event, out: &mut Output) {
        if self.thread_id.is_empty() {
            return;
        }

        // Sub-agents share the pipe. Their work keeps the run alive, and is not its answer.
        if let Some(thread_id) = &event.thread_id
            && *thread_id != self.thread_id
        {
            if method.starts_with("item/") {
                out.progress();
            }
            return;
        }

        if method == "turn/started" {
            let turn = event.turn.unwrap_or_default();
            self.on_turn_started(turn.id, out);
            return;
        }

        if let Some(verdict) = self.turn.read(method, event, out) {
            self.end_run(verdict, out);
            // An error gives a verdict only when codex retries without end, so it is not awaited.
            if method == "error" {
                out.settle_within(0);
            }
        }
        self.time_limit(out);
    }

    /// Keeps a timer running from the first retry at a limit until the model answers.
    fn time_limit(&mut self, out: &mut Output) {
        let is_waiting = self.verdict.is_none() && self.turn.trouble.is_limit();
        if !self.request.stop_at_limit || is_waiting == self.is_timing_limit {
            return;
        }

        self.is_timing_limit = is_waiting;
        if is_waiting {
            out.set_timer(LIMIT_TIMER, LONG_WAIT_MS);
        } else {
            out.clear_timer(LIMIT_TIMER);
        }
    }

    /// This notification can overtake the reply to `turn/start`, so either may bring the turn's id.
    fn on_turn_started(&mut self, turn_id: String, out: &mut Output) {
        let is_another_turn = !self.turn.id.is_empty() && self.turn.id != turn_id;
        if is_another_turn {
            return;
        }

        self.turn.id = turn_id;
        out.handshake_done();
        out.status("running");
        out.supplement_ready(self.request.steerable && self.cancel_reason.is_none());
    }

    fn end_run(&mut self, verdict: Outcome, out: &mut Output) {
        self.disconnect(out);
        out.settle_within(EXIT_MS);
        self.verdict = Some(verdict);
    }

    fn disconnect(&mut self, out: &mut Output) {
        self.peer.abandon_calls(Call::supplement_id, out);
        self.peer.close(out);
    }

    /// Two stalls are known to pass with a new process, and in both the model has done nothing.
    fn is_worth_relaunching(&self) -> bool {
        match self.cancel_reason.as_deref() {
            Some("handshake") => self.peer.pending_handshake() == Some("initialize"),
            Some("first_progress") if self.turn.trouble.is_limit() => false,
            Some("first_progress") => self.model_catalog_failed && !self.turn.progressed,
            _ => false,
        }
    }
}

impl Session for AppServer {
    fn start(&mut self, out: &mut Output) {
        let params = json!({
            "clientInfo": client_info(),
            "capabilities": {"experimentalApi": true},
        });
        self.peer
            .handshake(Call::Initialize, "initialize", params, HANDSHAKE_MS, out);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.verdict.is_some() {
            return;
        }
        let Some(incoming) = self.peer.read(line) else {
            return;
        };

        match incoming {
            Incoming::Notification(method, event) => self.on_notification(&method, event, out),
            Incoming::Reply(call, Ok(result)) => self.on_result(call, &result, out),
            Incoming::Reply(call, Err(error)) => self.on_error(call, &error, out),
            Incoming::Request(id, method) => self.on_request(&id, &method, line, out),
        }
    }

    fn stderr(&mut self, line: &str, _: &mut Output) {
        if line.contains("failed to refresh available models") {
            self.model_catalog_failed = true;
        }
    }

    fn timer(&mut self, name: &str, out: &mut Output) {
        if name == LIMIT_TIMER && self.verdict.is_none() {
            let error = "codex was stopped, so as not to sit out its provider's limit";
            self.end_run(Outcome::failed(error), out);
            out.settle_within(0);
        }
    }

    fn cancel(&mut self, reason: &str, out: &mut Output) {
        self.cancel_reason = Some(reason.into());
        out.supplement_ready(false);

        if self.turn.id.is_empty() {
            self.disconnect(out);
        } else {
            let params = json!({"threadId": self.thread_id, "turnId": self.turn.id});
            self.peer
                .call(Call::Interrupt, "turn/interrupt", params, out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        if self.verdict.is_some() {
            out.supplement_done(id, Err("the turn ended first"));
            return;
        }

        let params = json!({
            "threadId": self.thread_id,
            "expectedTurnId": self.turn.id,
            "input": text_blocks(&text),
        });
        let call = Call::Steer { supplement_id: id };
        self.peer.call(call, "turn/steer", params, out);
    }

    fn overflow(&mut self, _: &mut Output) {
        if self.peer.pending_handshake() == Some("thread/resume") {
            let failure = Outcome::failed("the thread's history is too large to resume");
            self.verdict = Some(failure.resume(ResumeVerdict::Rejected));
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let mut verdict = self.verdict.take();
        // The last error is the best account of a turn that was cut short.
        if verdict.is_none()
            && let Some(error) = &self.turn.unresolved_error
        {
            verdict = Some(Outcome::failed(end.explain(error)));
        }

        let mut outcome = final_outcome(verdict, self.peer.pending_handshake(), end);
        if let Some(answer) = self.turn.final_answer() {
            outcome = outcome.with_answer(answer);
        }
        if outcome.status != Status::Completed {
            outcome = self.turn.trouble.explain(outcome);
        }
        outcome.relaunch = outcome.status != Status::Completed && self.is_worth_relaunching();
        outcome.forget_session = outcome.relaunch && self.request.resume.is_none();
        outcome.hint_from(HINTS)
    }
}
