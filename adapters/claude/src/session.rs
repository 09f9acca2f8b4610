//! Reading a run.

use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session};

use crate::answer::Answer;
use crate::background::BackgroundTasks;
use crate::control::Control;
use crate::event::{Author, Event, Kind, Message, Notice};
use crate::failure::{add_hint, is_session_gone};
use crate::identity::Identity;
use crate::meter::Meter;
use crate::trouble::Trouble;
use crate::vendor::Vendor;
use crate::verdict::ResultLine;
use crate::warnings::Warnings;
use crate::{launch, prompt, retry, show};

const BACKGROUND_TIMER: &str = "background";
const DEFAULT_BACKGROUND_WAIT_MS: u32 = 5 * 60_000;
/// How long the turn that follows the last background task may take to begin.
const NEXT_TURN_WAIT_MS: u32 = 15_000;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Working,
    /// A result was read, but background tasks will bring another turn.
    WaitingForTasks,
    /// The host has been told that the agent's last word was read.
    Settled,
    /// The agent is being ended, so that it does not sit out a limit.
    StoppedAtLimit,
}

pub struct StreamSession {
    vendor: Vendor,
    identity: Identity,
    system_digest: String,
    background_wait_ms: u32,
    stop_at_limit: bool,
    /// Present while stdin takes frames.
    control: Option<Control>,
    meter: Meter,
    warnings: Warnings,
    tasks: BackgroundTasks,
    phase: Phase,
    answer: Answer,
    trouble: Trouble,
    /// What the last result says, unless the agent has worked since.
    verdict: Option<Outcome>,
    /// The agent then exits with an error, though its answer stands.
    missed_schema: bool,
}

impl StreamSession {
    pub fn new(request: &Request) -> Self {
        let vendor = Vendor::of(request);
        let background_wait_ms = match request.option("background_wait") {
            // The host has checked the value, so it fails to parse only if it is too large.
            Some(ms) => ms.parse().unwrap_or(u32::MAX),
            None => DEFAULT_BACKGROUND_WAIT_MS,
        };
        let control = if launch::takes_frames(request) {
            Some(Control::new(vendor, request))
        } else {
            None
        };

        Self {
            vendor,
            identity: Identity::new(request),
            system_digest: prompt::system_digest(request),
            background_wait_ms,
            stop_at_limit: request.stop_at_limit,
            control,
            meter: Meter::new(vendor, request),
            warnings: Warnings::new(vendor, request),
            tasks: BackgroundTasks::default(),
            phase: Phase::Working,
            answer: Answer::default(),
            trouble: Trouble::default(),
            verdict: None,
            missed_schema: false,
        }
    }

    fn read_system(&mut self, subtype: &str, line: &str, out: &mut Output) {
        match subtype {
            "init" => self.begin_turn(Notice::parse(line), out),
            "thinking_tokens" => out.progress(),
            "task_progress" => self.note_background_progress(out),
            "task_started" | "task_notification" | "background_tasks_changed" => {
                self.tasks.update(subtype, line, out);
                self.restart_background_timer(out);
            }
            "permission_denied" => {
                let tool = Notice::parse(line).tool_name.unwrap_or_default();
                self.warnings.permission_denied(&tool, out);
            }
            "api_retry" | "retry" => {
                let notice = Notice::parse(line);
                if notice.data.preserve_text {
                    self.warnings.output_limit_reached(out);
                }
                retry::log_notice(&notice, out);
                if subtype == "api_retry" {
                    self.trouble.read_retry(line);
                    self.stop_at_long_limit(out);
                }
            }
            "informational" => {
                let notice = Notice::parse(line);
                let level = notice.level.as_deref().unwrap_or("info");
                out.log(level, notice.content.text);
            }
            _ => {}
        }
    }

    fn read_assistant(&mut self, event: Event, line: &str, out: &mut Output) {
        let author = event.author();
        let Some(message) = event.message else {
            return;
        };
        if message.is_synthetic() {
            self.read_own_message(author, &message, line, out);
            return;
        }

        self.trouble.clear();
        match author {
            Author::MainAgent => {
                self.return_to_work(out);
                self.answer.note_reply(&message);
            }
            Author::SubAgent => self.note_background_progress(out),
        }

        if let Some(tokens) = &message.usage {
            let model = message.model.as_deref();
            self.meter
                .count_message(message.id.as_deref(), model, tokens, out);
        }
        for block in message.content {
            show::assistant_block(block, out);
        }
    }

    fn read_own_message(
        &mut self,
        author: Author,
        message: &Message,
        line: &str,
        out: &mut Output,
    ) {
        let Some(text) = message.closing_text() else {
            return;
        };
        out.error(&text);
        if matches!(author, Author::MainAgent) {
            self.trouble.read_error(line, &text);
            self.answer.note_own_message(text);
        }
    }

    fn read_result(&mut self, event: &Event, line: &str, out: &mut Output) {
        let result = ResultLine::parse(line);
        // A failure at start-up echoes the id that was asked for, though there is no such session.
        if !result.is_failure() {
            self.identity.note(event, &self.warnings, out);
        }
        self.meter.count_result(line, out);

        for denial in &result.permission_denials {
            self.warnings.permission_denied(&denial.tool_name, out);
        }
        if result.stop_reason == "max_tokens" {
            self.warnings.output_limit_reached(out);
        }

        if !result.local_command.is_empty() {
            self.answer.note_local_command();
        }
        self.missed_schema = result.missed_schema();
        result.report_trouble(line, self.answer.own_message(), &mut self.trouble);
        let verdict = result.into_outcome(self.vendor, &self.answer);
        let verdict = self.answer.end_turn(verdict);
        self.end_turn(verdict, out);
    }

    fn read_control_request(&mut self, line: &str, out: &mut Output) {
        let Some(control) = &mut self.control else {
            return;
        };
        let denied_tool = control.answer_request(line, out);
        if let Some(tool) = denied_tool {
            self.warnings.permission_denied(&tool, out);
        }
    }

    fn begin_turn(&mut self, init: Notice, out: &mut Output) {
        self.return_to_work(out);
        let claude_version = init.claude_code_version.as_deref();
        self.meter.begin_turn(init.model, claude_version);
        out.status("running");

        for server in &init.mcp_servers {
            if server.status == "failed" {
                self.warnings.mcp_server_failed(&server.name, out);
            }
        }
        if let Some(control) = &mut self.control {
            control.turn_began(out);
        }
    }

    fn end_turn(&mut self, verdict: Outcome, out: &mut Output) {
        if let Some(control) = &mut self.control {
            control.turn_ended(out);
        }

        if verdict.error.is_some() || self.tasks.is_empty() {
            self.settle(out);
        } else {
            self.phase = Phase::WaitingForTasks;
            out.status("waiting for background tasks");
            self.restart_background_timer(out);
        }
        self.verdict = Some(verdict);
    }

    /// The agent is at work again, so its earlier result is not its last word.
    fn return_to_work(&mut self, out: &mut Output) {
        match self.phase {
            Phase::Working | Phase::StoppedAtLimit => {}
            Phase::WaitingForTasks => out.clear_timer(BACKGROUND_TIMER),
            Phase::Settled => out.unsettle(),
        }
        self.phase = Phase::Working;
        self.verdict = None;
    }

    fn note_background_progress(&self, out: &mut Output) {
        out.progress();
        self.restart_background_timer(out);
    }

    /// The timer runs only between turns. When it is due, the run settles without another turn.
    fn restart_background_timer(&self, out: &mut Output) {
        if self.phase != Phase::WaitingForTasks {
            return;
        }

        let wait_ms = if self.tasks.is_empty() {
            NEXT_TURN_WAIT_MS
        } else {
            self.background_wait_ms
        };
        out.set_timer(BACKGROUND_TIMER, wait_ms);
    }

    fn settle(&mut self, out: &mut Output) {
        self.phase = Phase::Settled;
        self.tasks.abandon(out);
        if self.control.is_some() {
            self.control = None;
            out.close_stdin();
        }
        out.settle();
    }

    fn stop_at_long_limit(&mut self, out: &mut Output) {
        if !self.stop_at_limit || self.phase == Phase::Settled || !self.trouble.is_long_limit() {
            return;
        }

        let id = self.vendor.id();
        let error = format!("{id} was stopped, so as not to sit out its provider's limit");
        self.verdict = Some(Outcome::failed(error));
        self.phase = Phase::StoppedAtLimit;
        out.settle_within(0);
    }

    /// Adds a failure's cause, and that the session cannot be resumed or else a hint.
    fn explain_failure(&self, failure: Outcome, end: &End) -> Outcome {
        let mut failure = self.trouble.explain(failure);
        let is_session_lost = failure.forget_session
            || self.identity.is_replaced()
            || is_session_gone(&failure, &end.stderr);

        if self.identity.is_resumed() && is_session_lost {
            failure.forget_session = true;
            return failure.resume(ResumeVerdict::Rejected);
        }
        add_hint(self.vendor, failure)
    }
}

impl Session for StreamSession {
    fn start(&mut self, out: &mut Output) {
        self.identity.start(out);
        if self.vendor == Vendor::Claude && !self.identity.is_resumed() {
            out.remember(prompt::SYSTEM_DIGEST_MEMO, &self.system_digest);
        }
        if let Some(control) = &mut self.control {
            control.start(out);
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(event) = Event::parse(line) else {
            return;
        };
        // What an agent prints as it is ended would only hide why that was done.
        if self.phase == Phase::StoppedAtLimit {
            return;
        }
        // The id in a result counts only if that is a success, which `read_result` finds out.
        if event.kind != Kind::Result {
            self.identity.note(&event, &self.warnings, out);
        }

        match event.kind {
            Kind::System => {
                let subtype = event.subtype.as_deref().unwrap_or_default();
                self.read_system(subtype, line, out);
            }
            Kind::Assistant => self.read_assistant(event, line, out),
            Kind::User => {
                show::user_message(event.message.unwrap_or_default(), &self.warnings, out)
            }
            Kind::Result => self.read_result(&event, line, out),
            Kind::StreamEvent => {
                // Qwen's stream events report its own state, not the model's output.
                if self.vendor != Vendor::Qwen {
                    out.progress();
                    self.meter.count_message_end(line, out);
                }
            }
            Kind::RateLimitEvent => self.trouble.read_plan_window(line),
            Kind::Log => {
                if let Some(log) = Notice::parse(line).log {
                    out.log(&log.level, log.message);
                }
            }
            Kind::ControlRequest => self.read_control_request(line, out),
            Kind::ControlResponse => {
                if let Some(control) = &mut self.control {
                    control.read_response(line, out);
                }
            }
            Kind::Other => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        if self.vendor == Vendor::Qwen && retry::is_qwen_notice(line) {
            retry::log_qwen_notice(line, out);
            self.trouble.read_qwen_retry(line);
            self.stop_at_long_limit(out);
        }
    }

    fn timer(&mut self, _name: &str, out: &mut Output) {
        if self.phase == Phase::WaitingForTasks {
            self.settle(out);
        }
    }

    fn cancel(&mut self, _reason: &str, out: &mut Output) {
        if self.phase == Phase::Working
            && let Some(control) = &mut self.control
        {
            control.interrupt(out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        match &mut self.control {
            Some(control) => control.queue_supplement(id, text, out),
            None => out.supplement_done(id, Err("the agent takes no more input")),
        }
    }

    fn exit(&mut self, _end: &End, out: &mut Output) {
        self.meter.remember_totals(out);
        self.tasks.abandon(out);
        if let Some(control) = &mut self.control {
            control.turn_ended(out);
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let id = self.vendor.id();
        let failure = match self.verdict.take() {
            Some(verdict) if verdict.error.is_some() => verdict,
            Some(_) if end.crashed() && !self.missed_schema => {
                Outcome::failed(end.explain(&format!("{id} failed after its result")))
            }
            Some(success) => return success,
            None => {
                let error = match self.answer.own_message() {
                    Some(cause) => format!("{id} gave no result: {cause}"),
                    None => format!("{id} gave no result"),
                };
                Outcome::failed(end.explain(&error))
            }
        };

        let failure = failure.with_answer(self.answer.finished());
        self.explain_failure(failure, end)
    }
}
