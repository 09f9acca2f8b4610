//! The conversation with `muse serve`: one session, one turn.

mod startup;

use paseka_adapter::{End, Outcome, Output, Request, Session};
use paseka_jsonrpc::{Incoming, Peer, RequestId, RpcError, final_outcome, text_blocks};
use serde_json::{Value, json};

use self::startup::Startup;
use crate::approval::Approvals;
use crate::commands::CommandIds;
use crate::event::Event;
use crate::turn::Turn;

/// The kinds of error which say that an approval or a question no longer needs an answer.
const ALREADY_SETTLED: &[&str] = &[
    "approvalAlreadyResolved",
    "approvalRequirementStale",
    "userInputAlreadySettled",
];

/// A request to muse that awaits its reply.
enum Call {
    Startup(Startup),
    /// The answer to an approval or a question.
    Decide,
    Steer {
        supplement_id: u32,
    },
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

#[derive(Default)]
pub struct Client {
    request: Request,
    peer: Peer<Call>,
    command_ids: CommandIds,
    /// Empty until the session is open.
    session_id: String,
    approvals: Approvals,
    turn: Turn,
    verdict: Option<Outcome>,
    cancelled: bool,
}

impl Client {
    pub fn new(request: &Request) -> Self {
        Self {
            turn: Turn::new(request),
            request: request.clone(),
            command_ids: CommandIds::new(request),
            ..Self::default()
        }
    }

    fn send_command(&mut self, call: Call, method: &str, mut params: Value, out: &mut Output) {
        self.add_command_ids(&mut params);
        self.peer.call(call, method, params, out);
    }

    /// Adds a new command id, and the session's id unless the params name a session already.
    /// Gives the command id.
    fn add_command_ids(&mut self, params: &mut Value) -> String {
        let command_id = self.command_ids.next();
        params["commandId"] = json!(command_id);
        if params.get("sessionId").is_none() && !self.session_id.is_empty() {
            params["sessionId"] = json!(self.session_id);
        }
        command_id
    }

    fn on_result(&mut self, call: Call, result: &str, out: &mut Output) {
        match call {
            Call::Startup(step) => self.on_startup_result(step, result, out),
            Call::Steer { supplement_id } => out.supplement_done(supplement_id, Ok(())),
            Call::Decide | Call::Interrupt => {}
        }
    }

    fn on_error(&mut self, call: Call, error: &RpcError, out: &mut Output) {
        match call {
            Call::Startup(step) => self.end_run(step.failure(error), out),
            Call::Steer { supplement_id } => {
                out.supplement_done(supplement_id, Err(&error.to_string()));
            }
            Call::Decide => self.on_decision_refused(error, out),
            Call::Interrupt => {}
        }
    }

    fn on_decision_refused(&mut self, error: &RpcError, out: &mut Output) {
        if ALREADY_SETTLED.contains(&error_kind(error).as_str()) {
            return;
        }
        // If the run went on, the turn would wait for a person for ever.
        let message = format!("muse did not take the answer to its request: {error}");
        self.end_run(Outcome::failed(message), out);
    }

    /// The reply to a request is only a receipt. The decision follows as a command.
    fn on_request(&mut self, id: &RequestId, method: &str, line: &str, out: &mut Output) {
        match method {
            "approval/request" => {
                self.peer.reply(id, json!({}), out);
                self.decide_approval(line, out);
            }
            "userInput/request" => {
                self.peer.reply(id, json!({}), out);
                self.decline_question(line, out);
            }
            _ => self.peer.refuse_unknown(id, method, out),
        }
    }

    fn on_notification(&mut self, method: &str, event: Event, line: &str, out: &mut Output) {
        match method {
            "approval/request" | "approval/requested" | "approval/updated" => {
                self.decide_approval(line, out);
            }
            "userInput/request" | "userInput/requested" => self.decline_question(line, out),
            _ => self.on_session_event(method, event, out),
        }
    }

    fn on_session_event(&mut self, method: &str, event: Event, out: &mut Output) {
        if let Some(session_id) = &event.session_id
            && *session_id != self.session_id
        {
            return;
        }
        if let Some(verdict) = self.turn.read(method, event, out) {
            self.end_run(verdict, out);
        }
    }

    fn decide_approval(&mut self, line: &str, out: &mut Output) {
        match self.approvals.decide(&self.request, line, out) {
            Ok(Some(params)) => self.send_command(Call::Decide, "approval/decide", params, out),
            Ok(None) => {}
            Err(error) => self.end_run(Outcome::failed(error), out),
        }
    }

    fn decline_question(&mut self, line: &str, out: &mut Output) {
        if let Some(params) = self.approvals.decline_question(line, out) {
            self.send_command(Call::Decide, "userInput/cancel", params, out);
        }
    }

    fn end_run(&mut self, verdict: Outcome, out: &mut Output) {
        self.disconnect(out);
        out.settle();
        self.verdict = Some(verdict);
    }

    fn disconnect(&mut self, out: &mut Output) {
        self.peer.abandon_calls(Call::supplement_id, out);
        self.peer.close(out);
    }
}

/// The name that muse gives to an error in its `data`. It is empty if there is none.
fn error_kind(error: &RpcError) -> String {
    let data: Value = error.data().unwrap_or_default();
    data["kind"].as_str().unwrap_or_default().into()
}

impl Session for Client {
    fn start(&mut self, out: &mut Output) {
        self.initialize(out);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.verdict.is_some() {
            return;
        }
        let Some(incoming) = self.peer.read(line) else {
            return;
        };

        match incoming {
            Incoming::Notification(method, event) => {
                self.on_notification(&method, event, line, out);
            }
            Incoming::Reply(call, Ok(result)) => self.on_result(call, &result, out),
            Incoming::Reply(call, Err(error)) => self.on_error(call, &error, out),
            Incoming::Request(id, method) => self.on_request(&id, &method, line, out),
        }
    }

    fn cancel(&mut self, _: &str, out: &mut Output) {
        self.cancelled = true;
        out.supplement_ready(false);

        if self.turn.id.is_empty() {
            self.disconnect(out);
        } else {
            let params = json!({"turnId": self.turn.id});
            self.send_command(Call::Interrupt, "turn/interrupt", params, out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        if self.verdict.is_some() {
            out.supplement_done(id, Err("the turn ended first"));
            return;
        }

        let params = json!({"expectedTurnId": self.turn.id, "input": text_blocks(&text)});
        let call = Call::Steer { supplement_id: id };
        self.send_command(call, "turn/steer", params, out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let was_cut_short = self.verdict.is_none();
        let outcome = final_outcome(self.verdict.take(), self.peer.pending_handshake(), end);
        if was_cut_short {
            return outcome.cause(self.turn.retry_cause);
        }
        outcome
    }
}
