//! Reading a run.

use paseka_adapter::{End, Outcome, Output, Request, Session, json};

use crate::background::Tasks;
use crate::control::Control;
use crate::event::{BlockKind, Event, Kind, Message, Notice};
use crate::meter::Meter;
use crate::vendor::Vendor;
use crate::verdict::{self, Ending};
use crate::{launch, prompt};

const BACKGROUND: &str = "background";
const BACKGROUND_WAIT_MS: u32 = 5 * 60_000;
/// How long the turn that follows the last background task may take to begin.
const NEXT_TURN_MS: u32 = 15_000;
/// The model name under which Claude prints its own error messages.
const SYNTHETIC: &str = "<synthetic>";

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Working,
    /// A result was read, but background tasks will bring another turn.
    Waiting,
    Settled,
}

pub struct Stream {
    vendor: Vendor,
    plan: bool,
    resumed: Option<String>,
    system_digest: String,
    background_wait_ms: u32,
    session_id: Option<String>,
    /// Present while stdin takes frames.
    control: Option<Control>,
    meter: Meter,
    tasks: Tasks,
    phase: Phase,
    last_text: String,
    verdict: Option<Outcome>,
}

impl Stream {
    pub fn new(request: &Request) -> Self {
        let vendor = Vendor::of(request);
        let wait = request
            .option("background_wait")
            .map(|ms| ms.parse().unwrap_or(u32::MAX));
        Self {
            vendor,
            plan: request.plan,
            resumed: request.resume_id().map(String::from),
            system_digest: prompt::system_digest(request),
            background_wait_ms: wait.unwrap_or(BACKGROUND_WAIT_MS),
            session_id: launch::chat_id(request),
            control: launch::takes_frames(request).then(|| Control::new(vendor, request)),
            meter: Meter::new(vendor, request),
            tasks: Tasks::default(),
            phase: Phase::Working,
            last_text: String::new(),
            verdict: None,
        }
    }

    fn identify(&mut self, id: String, out: &mut Output) {
        if self.resumed.as_ref().is_some_and(|resumed| *resumed != id) {
            out.warn(format!(
                "{} reports another session than the one to resume",
                self.vendor.id()
            ));
        }
        out.session_id(&id);
        self.session_id = Some(id);
    }

    fn system(&mut self, subtype: &str, line: &str, out: &mut Output) {
        let notice = || json::parse::<Notice>(line).unwrap_or_default();
        match subtype {
            "init" => self.begin_turn(notice(), out),
            "thinking_tokens" => out.progress(),
            "task_progress" => self.background_progress(out),
            "task_started" | "task_notification" | "background_tasks_changed" => {
                self.tasks.update(subtype, line);
                self.wait_for_tasks(out);
            }
            "permission_denied" => self.warn_denied(&notice().tool_name.unwrap_or_default(), out),
            "api_retry" | "retry" => self.report_retry(notice(), out),
            "informational" => {
                let notice = notice();
                out.log(notice.level.as_deref().unwrap_or("info"), notice.content.0);
            }
            _ => {}
        }
    }

    fn begin_turn(&mut self, init: Notice, out: &mut Output) {
        self.go_on(out);
        self.meter
            .begin(init.model, init.claude_code_version.as_deref());
        out.status("running");
        for server in init
            .mcp_servers
            .iter()
            .filter(|server| server.status == "failed")
        {
            out.warn(format!(
                "{} could not start the MCP server {}",
                self.vendor.id(),
                server.name
            ));
        }
        if let Some(control) = &mut self.control {
            control.turn_began(out);
        }
    }

    /// The agent is at work again, so its earlier result is not its last word.
    fn go_on(&mut self, out: &mut Output) {
        match std::mem::replace(&mut self.phase, Phase::Working) {
            Phase::Working => {}
            Phase::Waiting => out.clear_timer(BACKGROUND),
            Phase::Settled => out.unsettle(),
        }
        self.verdict = None;
    }

    fn assistant(&mut self, message: Message, is_main: bool, out: &mut Output) {
        if message.model.as_deref() == Some(SYNTHETIC) {
            return message
                .content
                .into_iter()
                .filter_map(|block| block.text)
                .for_each(|text| out.error(text));
        }
        if is_main {
            self.go_on(out)
        } else {
            self.background_progress(out)
        }
        if let Some(tokens) = &message.usage {
            self.meter
                .message(message.id, message.model.as_deref(), tokens, out);
        }
        let mut said = None::<String>;
        for block in message.content {
            match block.kind {
                BlockKind::Text => {
                    let text = block.text.unwrap_or_default();
                    said.get_or_insert_default().push_str(&text);
                    out.text(text);
                }
                BlockKind::Thinking => {
                    out.thinking(block.thinking.or(block.text).unwrap_or_default())
                }
                BlockKind::ToolUse => {
                    said = Some(String::new());
                    let (id, name) = (block.id.unwrap_or_default(), block.name.unwrap_or_default());
                    out.tool_use(id, name, json::input(block.input));
                }
                BlockKind::RedactedThinking => out.progress(),
                BlockKind::ToolResult | BlockKind::Other => said = Some(String::new()),
            }
        }
        if let Some(said) = said.filter(|_| is_main) {
            self.last_text = said;
        }
    }

    fn user(&self, message: Message, out: &mut Output) {
        for block in message.content {
            if let (BlockKind::ToolResult, Some(id)) = (block.kind, block.tool_use_id) {
                out.tool_result(id, block.content.0, block.is_error == Some(true));
            } else if block
                .text
                .is_some_and(|text| text.starts_with("Output token limit hit"))
            {
                self.warn_output_limit(out);
            }
        }
    }

    fn result(&mut self, ending: Ending, out: &mut Output) {
        ending
            .permission_denials
            .iter()
            .for_each(|denial| self.warn_denied(&denial.tool_name, out));
        if ending.stop_reason == "max_tokens" {
            self.warn_output_limit(out);
        }
        if let Some(control) = &mut self.control {
            control.turn_ended(out);
        }
        let verdict = ending.outcome(self.vendor, std::mem::take(&mut self.last_text));
        if verdict.error.is_some() || self.tasks.is_empty() {
            self.settle(out);
        } else {
            self.phase = Phase::Waiting;
            out.status("waiting for background tasks");
            self.wait_for_tasks(out);
        }
        self.verdict = Some(verdict);
    }

    fn background_progress(&self, out: &mut Output) {
        out.progress();
        self.wait_for_tasks(out);
    }

    fn wait_for_tasks(&self, out: &mut Output) {
        if self.phase == Phase::Waiting {
            out.set_timer(
                BACKGROUND,
                if self.tasks.is_empty() {
                    NEXT_TURN_MS
                } else {
                    self.background_wait_ms
                },
            );
        }
    }

    fn settle(&mut self, out: &mut Output) {
        self.phase = Phase::Settled;
        self.warn_unfinished(out);
        if self.control.take().is_some() {
            out.close_stdin();
        }
        out.settle();
    }

    fn report_retry(&self, retry: Notice, out: &mut Output) {
        if retry.data.preserve_text {
            self.warn_output_limit(out);
        }
        let details = [
            retry.error.as_deref().map(json::text),
            retry.error_status.map(|status| format!("HTTP {status}")),
            retry.attempt.map(|attempt| format!("attempt {attempt}")),
        ];
        let parts: Vec<_> = [Some("retrying a request".into())]
            .into_iter()
            .chain(details)
            .flatten()
            .collect();
        out.log("warn", parts.join(", "));
    }

    fn warn_denied(&self, tool: &str, out: &mut Output) {
        let why = if self.plan {
            "the run is in plan mode"
        } else {
            "nobody was there to approve it"
        };
        out.warn(format!(
            "{} was denied permission to use {tool}: {why}",
            self.vendor.id()
        ));
    }

    fn warn_output_limit(&self, out: &mut Output) {
        out.warn(format!(
            "{} reached the output limit, so its answer may be incomplete",
            self.vendor.id()
        ));
    }

    fn warn_unfinished(&mut self, out: &mut Output) {
        self.tasks
            .abandon()
            .for_each(|task| out.warn(format!("a background task did not finish: {task}")));
    }
}

impl Session for Stream {
    fn start(&mut self, out: &mut Output) {
        out.session_id(self.session_id.as_deref().unwrap_or_default());
        if self.vendor == Vendor::Claude && self.resumed.is_none() {
            out.remember(prompt::FIRST_SYSTEM, &self.system_digest);
        }
        if let Some(control) = &mut self.control {
            control.start(out);
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(event) = Event::parse(line) else {
            return;
        };
        let ending = (event.kind == Kind::Result).then(|| Ending::parse(line));
        // A failure at start-up echoes the id that was asked for, though there is no such session.
        let is_real = !ending.as_ref().is_some_and(Ending::is_failure);
        if let Some(id) = event
            .session_id
            .filter(|id| is_real && self.session_id.is_none() && !id.is_empty())
        {
            self.identify(id, out);
        }
        if let Some(ending) = ending {
            self.meter.result(line, out);
            return self.result(ending, out);
        }
        match (event.kind, event.message, &mut self.control) {
            (Kind::System, ..) => {
                self.system(event.subtype.as_deref().unwrap_or_default(), line, out)
            }
            (Kind::Assistant, Some(message), _) => {
                self.assistant(message, event.parent_tool_use_id.is_none(), out)
            }
            (Kind::User, Some(message), _) => self.user(message, out),
            // Qwen's report its own state, not the model's output.
            (Kind::StreamEvent, ..) if self.vendor != Vendor::Qwen => out.progress(),
            (Kind::Log, ..) => {
                if let Some(Notice { log: Some(log), .. }) = json::parse(line) {
                    out.log(&log.level, log.message);
                }
            }
            (Kind::ControlResponse, _, Some(control)) => control.response(line, out),
            (Kind::ControlRequest, _, Some(control)) => {
                if let Some(tool) = control.request(line, out) {
                    self.warn_denied(&tool, out);
                }
            }
            _ => {}
        }
    }

    fn timer(&mut self, _: &str, out: &mut Output) {
        if self.phase == Phase::Waiting {
            self.settle(out);
        }
    }

    fn cancel(&mut self, _: &str, out: &mut Output) {
        if let Some(control) = self
            .control
            .as_mut()
            .filter(|_| self.phase == Phase::Working)
        {
            control.interrupt(out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        match &mut self.control {
            Some(control) => control.supplement(id, text, out),
            None => out.supplement_done(id, Err("the agent takes no more input")),
        }
    }

    fn exit(&mut self, _: &End, out: &mut Output) {
        self.meter.remember(out);
        self.warn_unfinished(out);
        if let Some(control) = &mut self.control {
            control.turn_ended(out);
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let id = self.vendor.id();
        let failure = match self.verdict.take() {
            Some(verdict) if verdict.error.is_some() => verdict,
            Some(verdict) if !end.crashed() => return verdict,
            Some(_) => Outcome::failed(end.explain(&format!("{id} failed after its result"))),
            None => Outcome::failed(end.explain(&format!("{id} gave no result"))),
        };
        let replaced =
            self.session_id.is_some() && self.resumed.is_some() && self.session_id != self.resumed;
        let forget_session = failure.forget_session || replaced;
        verdict::explain(
            self.vendor,
            Outcome {
                forget_session,
                ..failure
            },
            self.resumed.is_some(),
            &end.stderr,
        )
    }
}
