//! The requests up to the prompt: log in, open the session, set it up.

use paseka_adapter::{Outcome, Output, ResumeVerdict, json};
use serde_json::json;

use super::{Call, Client, HANDSHAKE_MS};
use crate::failure::resume_verdict;
use crate::settings::{Settings, State};
use crate::turn::Turn;
use crate::vendor::Quirk;

pub const UNLOCK: &str = "unlock";
const UNLOCK_MS: u32 = 2_000;
const UNLOCK_RETRIES: u32 = 3;

/// Some agents go on replaying history after their reply. It must not pass for the new answer.
pub const REPLAY: &str = "replay";
const REPLAY_MS: u32 = 250;
const REPLAY_WAITS: u32 = 40;

impl Client {
    pub(super) fn initialized(&mut self, result: &str, out: &mut Output) {
        self.greeting = json::parse(result).unwrap_or_default();
        if let Some(failure) = self.greeting.objection(self.vendor, &self.request, out) {
            return self.stop(failure, out);
        }
        match self.greeting.login(self.vendor, &self.request) {
            Ok(Some(params)) => self.peer.handshake(
                Call::Authenticate,
                "authenticate",
                params,
                HANDSHAKE_MS,
                out,
            ),
            Ok(None) => self.open(out),
            Err(failure) => self.stop(*failure, out),
        }
    }

    pub(super) fn open(&mut self, out: &mut Output) {
        match self.greeting.open(self.vendor, &self.request, out) {
            Ok((method, params)) => {
                self.peer
                    .handshake(Call::Open(method), method, params, HANDSHAKE_MS, out)
            }
            Err(failure) => self.stop(*failure, out),
        }
    }

    pub(super) fn not_opened(&mut self, failure: Outcome, out: &mut Output) {
        let failure = self.with_resume_verdict(failure, true);
        let is_locked = failure.resume == ResumeVerdict::Transient;
        if is_locked && self.vendor.has(Quirk::SlowUnlock) && self.waits < UNLOCK_RETRIES {
            self.waits += 1;
            out.log("info", "another process holds the session; trying again");
            out.set_timer(UNLOCK, UNLOCK_MS);
        } else {
            self.stop(failure, out);
        }
    }

    pub(super) fn opened(&mut self, result: &str, out: &mut Output) {
        let mut state: State = json::parse(result).unwrap_or_default();
        let asked = self.request.resume_id();
        if asked
            .zip(state.true_session_id())
            .is_some_and(|(asked, given)| asked != given)
        {
            let failure =
                Outcome::failed("the agent no longer has the session, and opened a new one");
            return self.stop(failure.resume(ResumeVerdict::Rejected), out);
        }
        self.session_id = match (std::mem::take(&mut state.session_id), asked) {
            (given, _) if !given.is_empty() => given,
            (_, Some(asked)) => asked.into(),
            (_, None) => {
                return self.stop(
                    Outcome::failed("the reply to `session/new` has no session id"),
                    out,
                );
            }
        };
        if asked.is_some() {
            out.session_id(&self.session_id);
        }
        match Settings::new(self.vendor, &self.request, self.greeting.habits(), state) {
            Ok(settings) => self.settings = settings,
            Err(failure) => return self.stop(*failure, out),
        }
        if asked.is_some() {
            (self.heard, self.waits) = (false, 0);
            out.set_timer(REPLAY, REPLAY_MS);
        } else {
            self.configure(out);
        }
    }

    pub(super) fn replayed(&mut self, out: &mut Output) {
        if self.is_still_talking(REPLAY_WAITS) {
            out.set_timer(REPLAY, REPLAY_MS);
        } else {
            self.configure(out);
        }
    }

    /// Sends the next setting, or the prompt when there is none left.
    pub(super) fn configure(&mut self, out: &mut Output) {
        if let Some((method, mut params)) = self.settings.next(out) {
            params["sessionId"] = json!(self.session_id);
            return self
                .peer
                .handshake(Call::Set, method, params, HANDSHAKE_MS, out);
        }
        // Agents do not save a session that never had a prompt, so its id was of no use until now.
        out.session_id(&self.session_id);
        out.handshake_done();
        out.status("running");
        let settings = std::mem::take(&mut self.settings);
        self.turn = Some(Turn::new(
            self.vendor,
            &self.request,
            self.greeting.habits(),
            settings,
        ));
        let params = self
            .greeting
            .prompt(self.vendor, &self.request, &self.session_id);
        self.peer.call(Call::Prompt, "session/prompt", params, out);
    }

    pub(super) fn with_resume_verdict(&self, failure: Outcome, opening: bool) -> Outcome {
        if self.request.resume.is_none() || self.cancelled {
            return failure;
        }
        let verdict = resume_verdict(&failure, opening);
        failure.resume(verdict)
    }
}
