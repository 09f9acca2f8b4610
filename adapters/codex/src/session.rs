//! The conversation with `codex app-server`: one thread, one turn.

use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Status, json};
use paseka_jsonrpc::{Incoming, Peer, RpcError, client_info, conclude, excerpt, text_blocks};
use serde::Deserialize;
use serde_json::json;

use crate::approval;
use crate::thread::{self, Identified, Opened};
use crate::turn::{Event, Turn, describe};

const HANDSHAKE_MS: u32 = 30_000;
/// Opening a thread loads its history and the model catalog.
const THREAD_MS: u32 = 60_000;
/// Codex flushes the thread to disk and stops its MCP servers before it leaves.
const EXIT_MS: u32 = 10_000;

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

enum Call {
    Initialize,
    OpenThread,
    NameThread,
    StartTurn,
    Steer(u32),
    Interrupt,
}

impl Call {
    fn supplement(&self) -> Option<u32> {
        if let Self::Steer(id) = self {
            Some(*id)
        } else {
            None
        }
    }
}

#[derive(Default)]
pub struct AppServer {
    request: Request,
    peer: Peer<Call>,
    /// Empty until the turn has been asked for. What arrives before that is history.
    thread_id: String,
    turn: Turn,
    verdict: Option<Outcome>,
    /// Why the host is ending the run.
    cancelled: Option<String>,
    catalog_failed: bool,
}

impl AppServer {
    pub fn new(request: &Request) -> Self {
        Self {
            request: request.clone(),
            ..Self::default()
        }
    }

    fn reply(&mut self, call: Call, result: Result<String, RpcError>, out: &mut Output) {
        let failed =
            |method: &str, error: RpcError| Outcome::failed(format!("`{method}` failed: {error}"));
        match (call, result) {
            (Call::Steer(id), result) => {
                let error = result.err().map(|error| error.to_string());
                out.supplement_done(id, error.as_deref().map_or(Ok(()), Err));
            }
            (Call::Interrupt, _) | (Call::NameThread, Ok(_)) => {}
            (Call::NameThread, Err(error)) => {
                out.log("warn", format!("the thread was not named: {error}"))
            }
            (Call::Initialize, Ok(_)) => {
                self.peer.notify("initialized", json!({}), out);
                let (method, params) = thread::open(&self.request);
                self.peer
                    .handshake(Call::OpenThread, method, params, THREAD_MS, out);
            }
            (Call::Initialize, Err(error)) => self.end(failed("initialize", error), out),
            (Call::OpenThread, Ok(result)) => {
                self.start_turn(json::parse(&result).unwrap_or_default(), out)
            }
            (Call::OpenThread, Err(error)) if self.request.resume.is_some() => {
                self.end(thread::resume_failure(&error), out);
            }
            (Call::OpenThread, Err(error)) => self.end(failed("thread/start", error), out),
            (Call::StartTurn, Ok(result)) => {
                #[derive(Deserialize)]
                struct Started {
                    turn: Identified,
                }
                if let Some(Started { turn }) = json::parse(&result) {
                    self.turn.id = turn.id;
                }
            }
            (Call::StartTurn, Err(error)) => self.end(failed("turn/start", error), out),
        }
    }

    fn start_turn(&mut self, opened: Opened, out: &mut Output) {
        if let Some(failure) = opened.objection(&self.request, out) {
            return self.end(failure, out);
        }
        (self.thread_id, self.turn.model) = (opened.thread.id, opened.model);
        out.session_id(&self.thread_id);
        if self.request.resume.is_none() && !self.request.thread_name.is_empty() {
            let params = json!({"threadId": self.thread_id, "name": self.request.thread_name});
            self.peer
                .call(Call::NameThread, "thread/name/set", params, out);
        }
        // A resumed thread would otherwise keep its stored effort and tier.
        let params = json!({
            "threadId": self.thread_id,
            "input": text_blocks(&self.request.prompt),
            "effort": self.request.reasoning,
            "serviceTier": self.request.option("service_tier"),
        });
        self.peer
            .handshake(Call::StartTurn, "turn/start", params, HANDSHAKE_MS, out);
    }

    fn notification(&mut self, method: &str, event: Event, out: &mut Output) {
        match method {
            "warning" | "configWarning" | "deprecationNotice" => {
                out.log("warn", event.message.or(event.summary).unwrap_or_default());
            }
            "mcpServer/startupStatus/updated" => {
                if let Some(error) = &event.error {
                    out.warn(excerpt(&describe(error)));
                }
            }
            _ if self.thread_id.is_empty() => {}
            // Sub-agents share the pipe. Their work keeps the run alive, and is not its answer.
            _ if event
                .thread_id
                .as_ref()
                .is_some_and(|id| *id != self.thread_id) =>
            {
                if method.starts_with("item/") {
                    out.progress();
                }
            }
            // This can overtake the reply to `turn/start`.
            "turn/started" => {
                let id = event.turn.unwrap_or_default().id;
                if self.turn.id.is_empty() || self.turn.id == id {
                    self.turn.id = id;
                    out.handshake_done();
                    out.status("running");
                    out.supplement_ready(self.request.steerable && self.cancelled.is_none());
                }
            }
            _ => {
                if let Some(verdict) = self.turn.read(method, event, out) {
                    self.end(verdict, out);
                    if method == "error" {
                        out.settle_within(0);
                    }
                }
            }
        }
    }

    fn end(&mut self, verdict: Outcome, out: &mut Output) {
        self.peer.abandon(Call::supplement, out);
        self.peer.close(out);
        out.settle_within(EXIT_MS);
        self.verdict = Some(verdict);
    }

    /// Two stalls are known to pass with a new process, and in both the model has done nothing.
    fn is_worth_relaunching(&self) -> bool {
        match self.cancelled.as_deref() {
            Some("handshake") => self.peer.awaited() == Some("initialize"),
            Some("first_progress") => self.catalog_failed && !self.turn.progressed,
            _ => false,
        }
    }
}

impl Session for AppServer {
    fn start(&mut self, out: &mut Output) {
        let params =
            json!({"clientInfo": client_info(), "capabilities": {"experimentalApi": true}});
        self.peer
            .handshake(Call::Initialize, "initialize", params, HANDSHAKE_MS, out);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.verdict.is_some() {
            return;
        }
        match self.peer.read(line) {
            Some(Incoming::Notification(method, event)) => self.notification(&method, event, out),
            Some(Incoming::Reply(call, result)) => self.reply(call, result, out),
            Some(Incoming::Request(id, method)) => {
                match approval::answer(&self.request, &method, line, out) {
                    Some(result) => self.peer.reply(&id, result, out),
                    None => self.peer.refuse_unknown(&id, &method, out),
                }
            }
            None => {}
        }
    }

    fn stderr(&mut self, line: &str, _: &mut Output) {
        self.catalog_failed |= line.contains("failed to refresh available models");
    }

    fn cancel(&mut self, reason: &str, out: &mut Output) {
        self.cancelled = Some(reason.into());
        out.supplement_ready(false);
        if self.turn.id.is_empty() {
            self.peer.abandon(Call::supplement, out);
            self.peer.close(out);
        } else {
            let params = json!({"threadId": self.thread_id, "turnId": self.turn.id});
            self.peer
                .call(Call::Interrupt, "turn/interrupt", params, out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        if self.verdict.is_some() {
            return out.supplement_done(id, Err("the turn ended first"));
        }
        let params = json!({"threadId": self.thread_id, "expectedTurnId": self.turn.id, "input": text_blocks(&text)});
        self.peer.call(Call::Steer(id), "turn/steer", params, out);
    }

    fn overflow(&mut self, _: &mut Output) {
        if self.peer.awaited() == Some("thread/resume") {
            let failure = Outcome::failed("the thread's history is too large to resume");
            self.verdict = Some(failure.resume(ResumeVerdict::Rejected));
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let cut_short =
            || Outcome::failed(end.explain(self.turn.trouble.as_deref().unwrap_or_default()));
        let verdict = self
            .verdict
            .take()
            .or_else(|| self.turn.trouble.is_some().then(cut_short));
        let mut outcome = conclude(verdict, self.peer.awaited(), end).hint_from(HINTS);
        outcome.relaunch = outcome.status != Status::Completed && self.is_worth_relaunching();
        outcome.forget_session = outcome.relaunch && self.request.resume.is_none();
        outcome
    }
}
