//! The conversation with an agent: one session, one prompt.

mod ending;
mod outcome;
mod silence;
mod startup;

use paseka_adapter::{End, Outcome, Output, Request, Session, json};
use paseka_jsonrpc::{Incoming, Peer, RequestId, RpcError, params_of};
use serde_json::{Value, json};

use self::silence::SilenceWatch;
use crate::api_errors::{ApiErrors, is_beside_the_turn, is_retry_notice, log_message};
use crate::greeting::Greeting;
use crate::hermes::Troubles;
use crate::kimi::SessionFiles;
use crate::resume::{Stage, resume_verdict};
use crate::retry::Retry;
use crate::settings::Settings;
use crate::turn::Turn;
use crate::update::{Notification, Update};
use crate::vendor::{Quirk, Vendor};
use crate::{grok, permission, reasonix};

/// A request to the agent that awaits its reply.
enum Call {
    Initialize,
    Authenticate,
    OpenSession { method: &'static str },
    ChangeSetting,
    Prompt,
    Steer { supplement_id: u32 },
    Close,
}

impl Call {
    fn supplement_id(&self) -> Option<u32> {
        match self {
            Self::Steer { supplement_id } => Some(*supplement_id),
            _ => None,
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
    unlock_retries: u32,
    silence: SilenceWatch,
    api_errors: ApiErrors,
    hermes_troubles: Troubles,
    kimi_files: Option<SessionFiles>,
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
            unlock_retries: 0,
            silence: SilenceWatch::default(),
            api_errors: ApiErrors::default(),
            hermes_troubles: Troubles::default(),
            kimi_files: None,
        }
    }

    /// Whether the run has been cancelled, or has its verdict.
    fn is_ending(&self) -> bool {
        self.cancelled || self.verdict.is_some()
    }

    fn on_reply(&mut self, call: Call, reply: Result<String, RpcError>, out: &mut Output) {
        match call {
            Call::Initialize => match reply {
                Ok(result) => self.on_initialized(&result, out),
                Err(error) => self.fail(error.to_failure("initialize").cause_from_error(), out),
            },
            Call::Authenticate => match reply {
                Ok(_) => self.open_session(out),
                Err(error) => self.fail(error.to_failure("authenticate").cause_from_error(), out),
            },
            Call::OpenSession { method } => match reply {
                Ok(result) => self.on_session_opened(&result, out),
                Err(error) => self.on_open_failed(error.to_failure(method).cause_from_error(), out),
            },
            Call::ChangeSetting => self.on_setting_reply(reply, out),
            Call::Prompt => self.on_prompt_reply(reply, out),
            Call::Steer { supplement_id } => report_supplement(supplement_id, reply, out),
            Call::Close => self.disconnect(out),
        }
    }

    fn on_prompt_reply(&mut self, reply: Result<String, RpcError>, out: &mut Output) {
        let Some(turn) = &mut self.turn else {
            return;
        };
        let verdict = match reply {
            Ok(result) => turn.read_prompt_reply(&result, out),
            Err(error) => {
                let failure = Outcome::failed(error.to_string()).cause_from_error();
                self.with_resume_verdict(failure, Stage::Opened)
            }
        };
        self.end_turn(verdict, out);
    }

    fn on_notification(
        &mut self,
        method: &str,
        notification: Notification,
        line: &str,
        out: &mut Output,
    ) {
        self.silence.note_notification();
        let Some(turn) = &mut self.turn else {
            return;
        };

        // A sub-agent's work keeps the run alive, and is not its answer.
        if let Some(session_id) = &notification.session_id
            && *session_id != self.session_id
        {
            out.progress();
            return;
        }

        match method {
            "session/update" | "session/notification" => {
                if let Some(update) = notification.update {
                    self.on_update(update, line, out);
                }
            }
            grok::NOTIFICATION_METHOD => turn.read_grok_notification(line, out),
            grok::PROMPT_COMPLETE_METHOD => turn.cancel_causes.given_by_agent = params_of(line),
            reasonix::STATUS_METHOD => turn.meter.read_reasonix_status(line, out),
            _ => {}
        }
        self.stop_at_lasting_limit(out);
    }

    fn on_update(&mut self, update: Box<Update>, line: &str, out: &mut Output) {
        let Some(turn) = &mut self.turn else {
            return;
        };
        let Some((kind, update)) = update.classify(line) else {
            return;
        };

        let was_active = turn.active;
        let failure = turn.read_update(kind, update, out);

        // The agent's first activity shows that there is a turn for a supplement to reach.
        let became_active = turn.active && !was_active;
        if became_active && self.request.steerable && !self.is_ending() {
            out.supplement_ready(self.vendor.steer.is_some());
        }

        if let Some(failure) = failure {
            self.fail(failure, out);
            // The agent is breaking plan or retrying without end, so it gets no time to exit.
            out.settle_within(0);
        }
    }

    fn on_request(&mut self, id: &RequestId, method: &str, line: &str, out: &mut Output) {
        if method != "session/request_permission" {
            self.peer.refuse_unknown(id, method, out);
            return;
        }
        if self.is_ending() {
            let result = json!({"outcome": {"outcome": "cancelled"}});
            self.peer.reply(id, result, out);
            return;
        }

        let decision = permission::decide(self.vendor, &self.request, line);
        if let Some(denial) = &decision.denial {
            out.warn(denial.to_string());
        }
        if let Some(turn) = &mut self.turn {
            turn.cancel_causes.denial = decision.denial;
        }

        match decision.option_id {
            Some(option_id) => {
                let result = json!({"outcome": {"outcome": "selected", "optionId": option_id}});
                self.peer.reply(id, result, out);
            }
            None => {
                let message = "no offered option suits an unattended run";
                self.peer.refuse(id, RpcError::INTERNAL, message, out);
            }
        }
    }

    /// Adds what the failure says about the session, if this run was to resume one.
    fn with_resume_verdict(&self, failure: Outcome, stage: Stage) -> Outcome {
        if self.request.resume.is_none() || self.cancelled {
            return failure;
        }
        let verdict = resume_verdict(&failure, stage);
        failure.resume(verdict)
    }
}

/// Tells the host what the agent's reply says of a supplement.
fn report_supplement(id: u32, reply: Result<String, RpcError>, out: &mut Output) {
    match reply {
        Ok(result) if is_queued(&result) => out.supplement_done(id, Ok(())),
        Ok(_) => out.supplement_done(id, Err("the agent did not queue it")),
        Err(error) if error.code == RpcError::METHOD_NOT_FOUND => {
            out.supplement_done(id, Err("this version of the agent takes no supplements"));
        }
        Err(error) => out.supplement_done(id, Err(&error.to_string())),
    }
}

/// Kiro answers `{"queued": true}`. Grok answers with a status, which some builds wrap in `result`.
fn is_queued(result: &str) -> bool {
    let result: Value = json::parse(result).unwrap_or_default();
    let unwrapped = result.get("result").unwrap_or(&result);
    unwrapped["queued"] == true || unwrapped["status"] == "queued"
}

impl Session for Client {
    fn start(&mut self, out: &mut Output) {
        self.initialize(out);
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(incoming) = self.peer.read(line) else {
            return;
        };
        match incoming {
            Incoming::Notification(method, notification) => {
                self.on_notification(&method, notification, line, out);
            }
            Incoming::Reply(call, reply) => self.on_reply(call, reply, out),
            Incoming::Request(id, method) => self.on_request(&id, &method, line, out),
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        if is_beside_the_turn(line) {
            return;
        }
        self.api_errors.read_stderr(line, out);
        if self.vendor.has(Quirk::GivesUpOnStderr) || self.greeting.habits().gives_up_on_stderr {
            self.hermes_troubles.read_stderr(line, out);
        }
        if let Some(turn) = &mut self.turn
            && is_retry_notice(line)
        {
            turn.retry = Some(Retry::new(&log_message(line)));
            self.stop_at_lasting_limit(out);
        }
    }

    fn timer(&mut self, name: &str, out: &mut Output) {
        match name {
            startup::UNLOCK_TIMER if !self.is_ending() => self.open_session(out),
            startup::REPLAY_TIMER if !self.is_ending() => self.on_replay_timer(out),
            ending::QUIET_TIMER => self.on_quiet_timer(out),
            ending::CLOSE_TIMER => self.disconnect(out),
            _ => {}
        }
    }

    fn cancel(&mut self, _: &str, out: &mut Output) {
        self.cancelled = true;
        out.supplement_ready(false);

        let Some(turn) = &mut self.turn else {
            self.peer.abandon_calls(Call::supplement_id, out);
            self.peer.close(out);
            return;
        };
        turn.cancel_causes.asked_for = true;
        if self.verdict.is_none() {
            let params = json!({"sessionId": self.session_id});
            self.peer.notify("session/cancel", params, out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        let steer = match &self.vendor.steer {
            Some(steer) if self.verdict.is_none() => steer,
            _ => {
                out.supplement_done(id, Err("there is no turn that takes supplements"));
                return;
            }
        };

        let mut params = json!({"sessionId": self.session_id});
        params[steer.text_field] = json!(text);
        if let Some(id_field) = steer.id_field {
            let unique_id = format!("{}-{id}", self.request.run_id);
            params[id_field] = json!(unique_id);
        }

        let call = Call::Steer { supplement_id: id };
        self.peer.call(call, steer.method, params, out);
    }

    fn exit(&mut self, _: &End, out: &mut Output) {
        self.check_stderr(out);
        self.start_reading_kimi_files(out);
    }

    fn step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {
        let Some(files) = &mut self.kimi_files else {
            return;
        };
        files.on_step(name, output, out);
        if let Some(failure) = files.take_failure() {
            self.overturn_success(failure);
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        self.take_outcome(end)
    }
}
