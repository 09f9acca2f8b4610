//! The conversation with `muse serve`: one session, one turn.

use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, json};
use paseka_jsonrpc::{Incoming, Peer, RpcError, client_info, conclude, text_blocks};
use serde_json::{Value, json};

use crate::approval::Approvals;
use crate::commands::{self, CommandIds, MCP_CAPABILITY};
use crate::turn::{Event, Turn};

const SCHEMA_VERSION: u64 = 1;
const HANDSHAKE_MS: u32 = 60_000;

enum Call {
    /// A start-up request, by its method.
    Startup(&'static str),
    Decide,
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
pub struct Client {
    request: Request,
    peer: Peer<Call>,
    ids: CommandIds,
    session_id: String,
    approvals: Approvals,
    turn: Turn,
    verdict: Option<Outcome>,
    cancelled: bool,
}

impl Client {
    pub fn new(request: &Request) -> Self {
        Self {
            request: request.clone(),
            ids: CommandIds::new(request),
            ..Self::default()
        }
    }

    /// Sends a command, and gives its id.
    fn command(
        &mut self,
        call: Call,
        method: &'static str,
        mut params: Value,
        out: &mut Output,
    ) -> String {
        let id = self.ids.next();
        params["commandId"] = json!(id);
        if params.get("sessionId").is_none() && !self.session_id.is_empty() {
            params["sessionId"] = json!(self.session_id);
        }
        match call {
            Call::Startup(_) => self.peer.handshake(call, method, params, HANDSHAKE_MS, out),
            _ => self.peer.call(call, method, params, out),
        }
        id
    }

    fn reply(&mut self, call: Call, result: Result<String, RpcError>, out: &mut Output) {
        let kind = |error: &RpcError| {
            error
                .data::<Value>()
                .and_then(|data| data["kind"].as_str().map(String::from))
        };
        match (call, result) {
            (Call::Startup(method), Ok(result)) => {
                self.advance(method, &json::parse(&result).unwrap_or_default(), out)
            }
            (Call::Startup(method), Err(error)) => {
                let verdict = match kind(&error)
                    .as_deref()
                    .filter(|_| method == "session/resume")
                {
                    Some("sessionNotFound" | "boundaryUnusable") => ResumeVerdict::Rejected,
                    Some("sessionInUse") => ResumeVerdict::Transient,
                    _ => ResumeVerdict::NotRejected,
                };
                self.end(
                    Outcome::failed(format!("`{method}` failed: {error}")).resume(verdict),
                    out,
                );
            }
            (Call::Steer(id), result) => {
                let error = result.err().map(|error| error.to_string());
                out.supplement_done(id, error.as_deref().map_or(Ok(()), Err));
            }
            (Call::Decide, Err(error)) => match kind(&error).as_deref() {
                Some(
                    "approvalAlreadyResolved"
                    | "approvalRequirementStale"
                    | "userInputAlreadySettled",
                ) => {}
                // The turn would wait for a person for ever.
                _ => self.end(
                    Outcome::failed(format!(
                        "muse did not take the answer to its request: {error}"
                    )),
                    out,
                ),
            },
            (Call::Decide | Call::Interrupt, _) => {}
        }
    }

    /// Sends the start-up request that follows `method`.
    fn advance(&mut self, method: &str, result: &Value, out: &mut Output) {
        let (method, params) = match method {
            "initialize" => {
                if let Some(version) = result["schema"]["version"]
                    .as_u64()
                    .filter(|version| *version != SCHEMA_VERSION)
                {
                    let error = format!(
                        "muse speaks version {version} of MSP, and paseka version {SCHEMA_VERSION}"
                    );
                    return self.end(Outcome::failed(error), out);
                }
                self.peer.notify("initialized", json!({}), out);
                let granted = result["grantedCapabilities"].as_array();
                commands::open(
                    &self.request,
                    granted.is_some_and(|all| all.contains(&json!(MCP_CAPABILITY))),
                    out,
                )
            }
            "session/start" | "session/resume" => {
                let Some(id) = result["session"]["sessionId"]
                    .as_str()
                    .filter(|id| !id.is_empty())
                else {
                    return self.end(
                        Outcome::failed(format!("the reply to `{method}` has no session id")),
                        out,
                    );
                };
                out.session_id(id);
                self.session_id = id.into();
                self.turn.model = result["session"]["modelId"]
                    .as_str()
                    .unwrap_or_default()
                    .into();
                if method == "session/start" {
                    return self.start_turn(out);
                }
                // A resumed session keeps the mode and the model of its last run.
                (
                    "session/setApprovalMode",
                    json!({"mode": commands::approval_mode(&self.request)}),
                )
            }
            "session/setApprovalMode" => {
                match self
                    .request
                    .model
                    .clone()
                    .filter(|model| *model != self.turn.model)
                {
                    Some(model) => {
                        self.turn.model = model;
                        (
                            "session/setModel",
                            json!({"model": {"modelId": self.turn.model}}),
                        )
                    }
                    None => return self.start_turn(out),
                }
            }
            "session/setModel" => return self.start_turn(out),
            _ => {
                if let Some(id) = result["turnId"].as_str() {
                    self.turn.id = id.into();
                }
                out.handshake_done();
                out.status("running");
                return out.supplement_ready(self.request.steerable && !self.cancelled);
            }
        };
        self.command(Call::Startup(method), method, params, out);
    }

    /// A new turn takes the id of its command, so events that overtake the reply are known as its own.
    fn start_turn(&mut self, out: &mut Output) {
        let input = text_blocks(&self.request.joined_with("\n\n---\n\n"));
        let params = json!({"input": input, "reasoningEffort": self.request.reasoning});
        self.turn.id = self.command(Call::Startup("turn/start"), "turn/start", params, out);
    }

    fn event(&mut self, method: &str, event: Event, line: &str, out: &mut Output) {
        match method {
            "approval/request" | "approval/requested" | "approval/updated" => {
                match self.approvals.decide(&self.request, line, out) {
                    Ok(Some(params)) => {
                        _ = self.command(Call::Decide, "approval/decide", params, out)
                    }
                    Ok(None) => {}
                    Err(error) => self.end(Outcome::failed(error), out),
                }
            }
            "userInput/request" | "userInput/requested" => {
                if let Some(params) = self.approvals.decline(line, out) {
                    self.command(Call::Decide, "userInput/cancel", params, out);
                }
            }
            _ if event
                .session_id
                .as_ref()
                .is_some_and(|id| *id != self.session_id) => {}
            _ => {
                if let Some(verdict) = self.turn.read(method, event, out) {
                    self.end(verdict, out);
                }
            }
        }
    }

    fn end(&mut self, verdict: Outcome, out: &mut Output) {
        self.peer.abandon(Call::supplement, out);
        self.peer.close(out);
        out.settle();
        self.verdict = Some(verdict);
    }
}

impl Session for Client {
    fn start(&mut self, out: &mut Output) {
        let wants_mcp = self
            .request
            .mcp_servers
            .as_ref()
            .is_some_and(|servers| !servers.is_empty());
        let capabilities = wants_mcp.then(|| json!({"requestedCapabilities": [MCP_CAPABILITY]}));
        let params = json!({"clientInfo": client_info(), "capabilities": capabilities});
        self.peer.handshake(
            Call::Startup("initialize"),
            "initialize",
            params,
            HANDSHAKE_MS,
            out,
        );
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.verdict.is_some() {
            return;
        }
        match self.peer.read(line) {
            Some(Incoming::Notification(method, event)) => self.event(&method, event, line, out),
            Some(Incoming::Reply(call, result)) => self.reply(call, result, out),
            Some(Incoming::Request(id, method))
                if matches!(&*method, "approval/request" | "userInput/request") =>
            {
                // The reply is only a receipt.
                self.peer.reply(&id, json!({}), out);
                self.event(&method, Event::default(), line, out);
            }
            Some(Incoming::Request(id, method)) => self.peer.refuse_unknown(&id, &method, out),
            None => {}
        }
    }

    fn cancel(&mut self, _: &str, out: &mut Output) {
        self.cancelled = true;
        out.supplement_ready(false);
        if self.turn.id.is_empty() {
            self.peer.abandon(Call::supplement, out);
            self.peer.close(out);
        } else {
            self.command(
                Call::Interrupt,
                "turn/interrupt",
                json!({"turnId": self.turn.id}),
                out,
            );
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        if self.verdict.is_some() {
            return out.supplement_done(id, Err("the turn ended first"));
        }
        let params = json!({"expectedTurnId": self.turn.id, "input": text_blocks(&text)});
        self.command(Call::Steer(id), "turn/steer", params, out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        conclude(self.verdict.take(), self.peer.awaited(), end)
    }
}
