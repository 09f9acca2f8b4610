//! The conversation with an agent: one session, one prompt.

mod ending;
mod startup;

use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Status, json};
use paseka_jsonrpc::{Incoming, Peer, RequestId, RpcError, client_info, conclude};
use serde_json::{Value, json};

use crate::failure::ApiErrors;
use crate::greeting::{Greeting, PROTOCOL_VERSION};
use crate::kimi::UsageFiles;
use crate::permission;
use crate::settings::Settings;
use crate::turn::Turn;
use crate::update::Notice;
use crate::vendor::{Quirk, Vendor};

/// Agents start MCP servers and fetch model lists while they open a session.
const HANDSHAKE_MS: u32 = 60_000;

const LOGIN_ERRORS: &[&str] = &[
    "authenticat",
    "unauthorized",
    "api key",
    "not logged in",
    "login required",
];
const HINTS: &[(&str, &str)] = &[
    (
        "agentAlias",
        "name one of ZeroClaw's agents in the option `agent_alias`",
    ),
    (
        "failed to generate a response",
        "the work may be done all the same: look at the workspace before a retry",
    ),
    (
        "did not answer `initialize`",
        "check that the command starts an ACP server, as `opencode acp` does",
    ),
];

enum Call {
    Initialize,
    Authenticate,
    Open(&'static str),
    Set,
    Prompt,
    Steer(u32),
    Close,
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

pub struct Client {
    vendor: &'static Vendor,
    request: Request,
    peer: Peer<Call>,
    greeting: Greeting,
    session_id: String,
    settings: Settings,
    /// None until the prompt is sent. What arrives before that is history.
    turn: Option<Turn>,
    verdict: Option<Outcome>,
    cancelled: bool,
    /// An update has come since the running timer was set.
    heard: bool,
    /// How often the running timer has been set again.
    waits: u32,
    api_errors: ApiErrors,
    usage_files: Option<UsageFiles>,
}

impl Client {
    pub fn new(vendor: &'static Vendor, request: &Request) -> Self {
        Self {
            vendor,
            request: request.clone(),
            peer: Peer::default(),
            greeting: Greeting::default(),
            session_id: String::new(),
            settings: Settings::default(),
            turn: None,
            verdict: None,
            cancelled: false,
            heard: false,
            waits: 0,
            api_errors: ApiErrors::default(),
            usage_files: None,
        }
    }

    fn reply(&mut self, call: Call, result: Result<String, RpcError>, out: &mut Output) {
        match (call, result) {
            (Call::Initialize, Ok(result)) => self.initialized(&result, out),
            (Call::Initialize, Err(error)) => self.stop(failed("initialize", &error), out),
            (Call::Authenticate, Ok(_)) => self.open(out),
            (Call::Authenticate, Err(error)) => self.stop(failed("authenticate", &error), out),
            (Call::Open(_), Ok(result)) => self.opened(&result, out),
            (Call::Open(method), Err(error)) => self.not_opened(failed(method, &error), out),
            (Call::Set, result) => match self.settings.reply(result, out) {
                Some(failure) => self.stop(self.with_resume_verdict(failure, false), out),
                None => self.configure(out),
            },
            (Call::Prompt, Ok(result)) => {
                if let Some(verdict) = self.turn.as_mut().map(|turn| turn.reply(&result, out)) {
                    self.drain(verdict, out);
                }
            }
            (Call::Prompt, Err(error)) => {
                self.drain(
                    self.with_resume_verdict(Outcome::failed(error.to_string()), false),
                    out,
                );
            }
            (Call::Steer(id), Ok(result)) if is_queued(&result) => out.supplement_done(id, Ok(())),
            (Call::Steer(id), Ok(_)) => out.supplement_done(id, Err("the agent did not queue it")),
            (Call::Steer(id), Err(error)) if error.code == RpcError::METHOD_NOT_FOUND => {
                out.supplement_done(id, Err("this version of the agent takes no supplements"));
            }
            (Call::Steer(id), Err(error)) => out.supplement_done(id, Err(&error.to_string())),
            (Call::Close, _) => self.leave(out),
        }
    }

    fn notification(
        &mut self,
        method: &str,
        notice: Notice,
        line: &str,
        out: &mut Output,
    ) -> Option<()> {
        self.heard = true;
        let turn = self.turn.as_mut()?;
        match method {
            // A sub-agent's work keeps the run alive, and is not its answer.
            _ if notice.session_id.is_some_and(|id| id != self.session_id) => out.progress(),
            "session/update" | "session/notification" => {
                let (kind, update) = notice.update?.classify(line)?;
                let was_active = turn.active;
                let failure = turn.update(kind, update, out);
                let is_live = self.verdict.is_none() && !self.cancelled;
                if turn.active && !was_active && is_live && self.request.steerable {
                    out.supplement_ready(self.vendor.steer.is_some());
                }
                self.stop(failure?, out);
                out.settle_within(0);
            }
            "_reasonix.io/session/status_update" => turn.meter.reasonix_status(line, out),
            _ => {}
        }
        None
    }

    fn answer(&mut self, id: &RequestId, method: &str, line: &str, out: &mut Output) {
        if method != "session/request_permission" {
            return self.peer.refuse_unknown(id, method, out);
        }
        if self.cancelled || self.verdict.is_some() {
            return self
                .peer
                .reply(id, json!({"outcome": {"outcome": "cancelled"}}), out);
        }
        match permission::choose(self.vendor, &self.request, line, out) {
            Some(option) => self.peer.reply(
                id,
                json!({"outcome": {"outcome": "selected", "optionId": option}}),
                out,
            ),
            None => self.peer.refuse(
                id,
                RpcError::INTERNAL,
                "no offered option suits an unattended run",
                out,
            ),
        }
    }
}

fn failed(method: &str, error: &RpcError) -> Outcome {
    Outcome::failed(format!("`{method}` failed: {error}"))
}

/// Kiro answers `{"queued": true}`. Grok answers with a status, which some builds wrap in `result`.
fn is_queued(result: &str) -> bool {
    let result: Value = json::parse(result).unwrap_or_default();
    let result = result.get("result").unwrap_or(&result);
    result["queued"] == true || result["status"] == "queued"
}

impl Session for Client {
    fn start(&mut self, out: &mut Output) {
        let params = json!({"protocolVersion": PROTOCOL_VERSION, "clientInfo": client_info(), "clientCapabilities": {}});
        self.peer
            .handshake(Call::Initialize, "initialize", params, HANDSHAKE_MS, out);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        match self.peer.read(line) {
            Some(Incoming::Notification(method, notice)) => {
                _ = self.notification(&method, notice, line, out)
            }
            Some(Incoming::Reply(call, result)) => self.reply(call, result, out),
            Some(Incoming::Request(id, method)) => self.answer(&id, &method, line, out),
            None => {}
        }
    }

    fn stderr(&mut self, line: &str, _: &mut Output) {
        self.api_errors.read(line);
    }

    fn timer(&mut self, name: &str, out: &mut Output) {
        match name {
            ending::QUIET => self.quiet(out),
            ending::CLOSE => self.leave(out),
            _ if self.cancelled || self.verdict.is_some() => {}
            startup::UNLOCK => self.open(out),
            startup::REPLAY => self.replayed(out),
            _ => {}
        }
    }

    fn cancel(&mut self, _: &str, out: &mut Output) {
        self.cancelled = true;
        out.supplement_ready(false);
        if self.turn.is_none() {
            self.peer.abandon(Call::supplement, out);
            self.peer.close(out);
        } else if self.verdict.is_none() {
            self.peer
                .notify("session/cancel", json!({"sessionId": self.session_id}), out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        let Some(steer) = self
            .vendor
            .steer
            .as_ref()
            .filter(|_| self.verdict.is_none())
        else {
            return out.supplement_done(id, Err("there is no turn that takes supplements"));
        };
        let mut params = json!({"sessionId": self.session_id, steer.text_field: text});
        if let Some(field) = steer.id_field {
            params[field] = json!(format!("{}-{id}", self.request.run_id));
        }
        self.peer.call(Call::Steer(id), steer.method, params, out);
    }

    fn exit(&mut self, _: &End, out: &mut Output) {
        let unreported = self
            .turn
            .as_ref()
            .is_some_and(|turn| !turn.meter.has_tokens());
        if unreported && self.vendor.has(Quirk::UsageInKimiFiles) {
            self.usage_files = UsageFiles::start(&self.request, &self.session_id, out);
        }
    }

    fn step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {
        if let Some(files) = &mut self.usage_files {
            files.step(name, output, out);
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let verdict = self
            .verdict
            .take()
            .map(|verdict| match (&self.turn, verdict.status) {
                (Some(turn), Status::Completed) => {
                    self.api_errors.judge(Outcome::completed(turn.text()))
                }
                _ => verdict,
            });
        let mut outcome = conclude(verdict, self.peer.awaited(), end);
        outcome.forget_session = outcome.resume == ResumeVerdict::Rejected;
        match outcome.hint {
            Some(_) => outcome,
            None if outcome.error_has(LOGIN_ERRORS) => {
                outcome.hint(self.greeting.login_hint(self.vendor))
            }
            None => outcome.hint_from(HINTS),
        }
    }
}
