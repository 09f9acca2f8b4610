//! The requests up to the start of the turn. The reply to each one sends the next.

use paseka_adapter::{Outcome, Output, ResumeVerdict, json};
use paseka_jsonrpc::{RpcError, text_blocks};
use serde_json::{Value, json};

use super::{Call, Client, error_kind};
use crate::commands;

const SCHEMA_VERSION: u64 = 1;
const HANDSHAKE_MS: u32 = 60_000;

/// A start-up request. Only a resumed session needs `SetApprovalMode` and `SetModel`, because it
/// keeps the mode and the model of its last run.
#[derive(Clone, Copy, PartialEq)]
pub enum Startup {
    Initialize,
    StartSession,
    ResumeSession,
    SetApprovalMode,
    SetModel,
    StartTurn,
}

impl Startup {
    fn method(self) -> &'static str {
        match self {
            Self::Initialize => "initialize",
            Self::StartSession => "session/start",
            Self::ResumeSession => "session/resume",
            Self::SetApprovalMode => "session/setApprovalMode",
            Self::SetModel => "session/setModel",
            Self::StartTurn => "turn/start",
        }
    }

    /// The outcome of an error reply to this request.
    pub fn failure(self, error: &RpcError) -> Outcome {
        let failure = error.to_failure(self.method());
        if self != Self::ResumeSession {
            return failure;
        }

        let verdict = match error_kind(error).as_str() {
            "sessionNotFound" | "boundaryUnusable" => ResumeVerdict::Rejected,
            "sessionInUse" => ResumeVerdict::Transient,
            _ => ResumeVerdict::NotRejected,
        };
        failure.resume(verdict)
    }
}

impl Client {
    /// This is the only request that is not a command, and so has no command id.
    pub(super) fn initialize(&mut self, out: &mut Output) {
        let params = commands::initialize_params(&self.request);
        self.send_handshake(Startup::Initialize, params, out);
    }

    pub(super) fn on_startup_result(&mut self, step: Startup, result: &str, out: &mut Output) {
        let reply: Value = json::parse(result).unwrap_or_default();
        match step {
            Startup::Initialize => self.on_initialized(&reply, out),
            Startup::StartSession | Startup::ResumeSession => {
                self.on_session_opened(step, &reply, out);
            }
            Startup::SetApprovalMode => self.on_approval_mode_set(out),
            Startup::SetModel => self.start_turn(out),
            Startup::StartTurn => self.on_turn_started(&reply, out),
        }
    }

    fn on_initialized(&mut self, reply: &Value, out: &mut Output) {
        if let Some(version) = reply["schema"]["version"].as_u64()
            && version != SCHEMA_VERSION
        {
            let error = format!(
                "muse speaks version {version} of MSP, and paseka version {SCHEMA_VERSION}"
            );
            self.end_run(Outcome::failed(error), out);
            return;
        }
        self.peer.notify("initialized", json!({}), out);

        let config = commands::session_config(&self.request, reply, out);
        if let Some(session_id) = self.request.resume_id() {
            let params = commands::resume_session_params(session_id, config);
            self.send_startup_command(Startup::ResumeSession, params, out);
        } else {
            let params = commands::start_session_params(&self.request, config);
            self.send_startup_command(Startup::StartSession, params, out);
        }
    }

    fn on_session_opened(&mut self, step: Startup, reply: &Value, out: &mut Output) {
        let session = &reply["session"];
        let session_id = session["sessionId"].as_str().unwrap_or_default();
        if session_id.is_empty() {
            let error = format!("the reply to `{}` has no session id", step.method());
            self.end_run(Outcome::failed(error), out);
            return;
        }

        out.session_id(session_id);
        self.session_id = session_id.into();
        self.turn.model = session["modelId"].as_str().unwrap_or_default().into();

        if step == Startup::ResumeSession {
            let params = json!({"mode": commands::approval_mode(&self.request)});
            self.send_startup_command(Startup::SetApprovalMode, params, out);
        } else {
            self.start_turn(out);
        }
    }

    fn on_approval_mode_set(&mut self, out: &mut Output) {
        if let Some(model) = &self.request.model
            && *model != self.turn.model
        {
            self.turn.model = model.clone();
            let params = json!({"model": {"modelId": model}});
            self.send_startup_command(Startup::SetModel, params, out);
        } else {
            self.start_turn(out);
        }
    }

    fn start_turn(&mut self, out: &mut Output) {
        let prompt = self.request.joined_with("\n\n---\n\n");
        let params = json!({
            "input": text_blocks(&prompt),
            "reasoningEffort": self.request.reasoning,
        });
        let command_id = self.send_startup_command(Startup::StartTurn, params, out);

        // A new turn takes the id of its command, so events that overtake the reply can be matched.
        self.turn.id = command_id;
    }

    fn on_turn_started(&mut self, reply: &Value, out: &mut Output) {
        if let Some(turn_id) = reply["turnId"].as_str() {
            self.turn.id = turn_id.into();
        }
        out.handshake_done();
        out.status("running");
        out.supplement_ready(self.request.steerable && !self.cancelled);
    }

    /// Sends the command, and gives its id.
    fn send_startup_command(
        &mut self,
        step: Startup,
        mut params: Value,
        out: &mut Output,
    ) -> String {
        let command_id = self.add_command_ids(&mut params);
        self.send_handshake(step, params, out);
        command_id
    }

    fn send_handshake(&mut self, step: Startup, params: Value, out: &mut Output) {
        let call = Call::Startup(step);
        self.peer
            .handshake(call, step.method(), params, HANDSHAKE_MS, out);
    }
}
