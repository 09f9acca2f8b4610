//! The requests up to the prompt: initialize, log in, open the session, set it up.

use paseka_adapter::{Outcome, Output, ResumeVerdict, json};
use paseka_jsonrpc::{MethodCall, RpcError, client_info};
use serde_json::{Value, json};

use super::silence::SilenceWatch;
use super::{Call, Client};
use crate::greeting::PROTOCOL_VERSION;
use crate::resume::Stage;
use crate::session_state::SessionState;
use crate::settings::Settings;
use crate::turn::Turn;
use crate::vendor::Quirk;

/// Agents start MCP servers and fetch model lists while they open a session.
const HANDSHAKE_MS: u32 = 60_000;

/// This is the pause before another try at a session that is locked.
pub const UNLOCK_TIMER: &str = "unlock";
const UNLOCK_MS: u32 = 2_000;
const MAX_UNLOCK_RETRIES: u32 = 3;

/// Some agents go on replaying history after their reply. It must not pass for the new answer.
pub const REPLAY_TIMER: &str = "replay";
const REPLAY_MS: u32 = 250;
const MAX_REPLAY_EXTENSIONS: u32 = 40;

impl Client {
    pub(super) fn initialize(&mut self, out: &mut Output) {
        let params = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientInfo": client_info(),
            "clientCapabilities": {},
        });
        self.send_handshake(Call::Initialize, "initialize", params, out);
    }

    pub(super) fn on_initialized(&mut self, result: &str, out: &mut Output) {
        self.greeting = json::parse(result).unwrap_or_default();

        let greeting = &self.greeting;
        if let Some(failure) = greeting.check_versions(self.vendor, &self.request, out) {
            self.fail(failure, out);
            return;
        }

        match greeting.authenticate_params(self.vendor, &self.request) {
            Ok(Some(params)) => {
                self.send_handshake(Call::Authenticate, "authenticate", params, out);
            }
            Ok(None) => self.open_session(out),
            Err(failure) => self.fail(*failure, out),
        }
    }

    pub(super) fn open_session(&mut self, out: &mut Output) {
        let greeting = &self.greeting;
        match greeting.open_session_call(self.vendor, &self.request, out) {
            Ok(MethodCall { method, params }) => {
                self.send_handshake(Call::OpenSession { method }, method, params, out);
            }
            Err(failure) => self.fail(*failure, out),
        }
    }

    pub(super) fn on_open_failed(&mut self, failure: Outcome, out: &mut Output) {
        let failure = self.with_resume_verdict(failure, Stage::Opening);
        let is_locked = failure.resume == ResumeVerdict::Transient;
        let may_retry =
            self.vendor.has(Quirk::SlowUnlock) && self.unlock_retries < MAX_UNLOCK_RETRIES;

        if is_locked && may_retry {
            self.unlock_retries += 1;
            out.log("info", "another process holds the session; trying again");
            out.set_timer(UNLOCK_TIMER, UNLOCK_MS);
        } else {
            self.fail(failure, out);
        }
    }

    pub(super) fn on_session_opened(&mut self, result: &str, out: &mut Output) {
        let state: SessionState = json::parse(result).unwrap_or_default();
        if let Err(failure) = self.adopt_session(state, out) {
            self.fail(*failure, out);
            return;
        }

        if self.request.resume.is_some() {
            self.silence = SilenceWatch::default();
            out.set_timer(REPLAY_TIMER, REPLAY_MS);
        } else {
            self.send_next_setting_or_prompt(out);
        }
    }

    /// Takes the id of the opened session, and works out which of its settings must change.
    fn adopt_session(&mut self, state: SessionState, out: &mut Output) -> Result<(), Box<Outcome>> {
        self.session_id = opened_session_id(&state, self.request.resume_id())?;
        if self.request.resume.is_some() {
            out.session_id(&self.session_id);
        }

        let habits = self.greeting.habits();
        self.settings = Settings::new(self.vendor, &self.request, habits, state)?;
        Ok(())
    }

    pub(super) fn on_replay_timer(&mut self, out: &mut Output) {
        let keep_waiting = self.silence.end_period(MAX_REPLAY_EXTENSIONS);
        if keep_waiting {
            out.set_timer(REPLAY_TIMER, REPLAY_MS);
        } else {
            self.send_next_setting_or_prompt(out);
        }
    }

    pub(super) fn on_setting_reply(&mut self, reply: Result<String, RpcError>, out: &mut Output) {
        if let Some(failure) = self.settings.read_reply(reply, out) {
            let failure = self.with_resume_verdict(failure, Stage::Opened);
            self.fail(failure, out);
            return;
        }
        self.send_next_setting_or_prompt(out);
    }

    fn send_next_setting_or_prompt(&mut self, out: &mut Output) {
        match self.settings.next_call(out) {
            Some(MethodCall { method, mut params }) => {
                params["sessionId"] = json!(self.session_id);
                self.send_handshake(Call::ChangeSetting, method, params, out);
            }
            None => self.send_prompt(out),
        }
    }

    fn send_prompt(&mut self, out: &mut Output) {
        // Agents do not save a session that never had a prompt, so its id was of no use until now.
        out.session_id(&self.session_id);
        out.handshake_done();
        out.status("running");

        let greeting = &self.greeting;
        let settings = std::mem::take(&mut self.settings);
        let turn = Turn::new(self.vendor, &self.request, greeting.habits(), settings);
        self.turn = Some(turn);

        let params = greeting.prompt_params(self.vendor, &self.request, &self.session_id);
        self.peer.call(Call::Prompt, "session/prompt", params, out);
    }

    fn send_handshake(
        &mut self,
        call: Call,
        method: &'static str,
        params: Value,
        out: &mut Output,
    ) {
        self.peer.handshake(call, method, params, HANDSHAKE_MS, out);
    }
}

/// The id of the session that the agent has opened. The reply to a resume need not repeat it.
fn opened_session_id(
    state: &SessionState,
    resume_id: Option<&str>,
) -> Result<String, Box<Outcome>> {
    if let Some(resume_id) = resume_id
        && let Some(actual_id) = state.actual_session_id()
        && actual_id != resume_id
    {
        let failure = Outcome::failed("the agent no longer has the session, and opened a new one");
        return Err(Box::new(failure.resume(ResumeVerdict::Rejected)));
    }

    if !state.session_id.is_empty() {
        return Ok(state.session_id.clone());
    }
    if let Some(resume_id) = resume_id {
        return Ok(resume_id.into());
    }
    let failure = Outcome::failed("the reply to `session/new` has no session id");
    Err(Box::new(failure))
}
