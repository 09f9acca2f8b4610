//! What a session asks of the host.

use crate::wire::{Deadline, LogLine, SupplementResult, ToolResult, ToolUse};
use crate::{Action, Message, Pair, Payload, Step, Usage, hook};

/// How long a process gets to leave after its last word, unless the adapter says otherwise.
const DEFAULT_SETTLE_MS: u32 = 2_000;

/// Collects a session's answers to one input.
#[derive(Debug, Default)]
pub struct Output {
    /// All that has been asked for, in order. Native tests can assert on it.
    pub actions: Vec<Action>,
}

impl Output {
    /// What the agent says: a whole block or a fragment. Empty text is skipped.
    pub fn text(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() {
            self.message(Message::Text(text));
        }
    }

    /// One whole message of the agent's, which is shown apart from the text before it.
    pub fn paragraph(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() {
            self.new_paragraph();
            self.text(text);
        }
    }

    /// The next text starts another message. This is for an agent that sends fragments.
    pub fn new_paragraph(&mut self) {
        self.extension(Pair::new("new-paragraph", ""));
    }

    /// The agent's reasoning. Empty text is skipped.
    pub fn thinking(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() {
            self.message(Message::Thinking(text));
        }
    }

    /// The start of a tool call. `input` is JSON text.
    pub fn tool_use(
        &mut self,
        call_id: impl Into<String>,
        tool: impl Into<String>,
        input: impl Into<String>,
    ) {
        self.message(Message::ToolUse(ToolUse {
            call_id: call_id.into(),
            tool: tool.into(),
            input: input.into(),
        }));
    }

    /// The end of a tool call.
    pub fn tool_result(
        &mut self,
        call_id: impl Into<String>,
        output: impl Into<String>,
        is_error: bool,
    ) {
        self.message(Message::ToolResult(ToolResult {
            call_id: call_id.into(),
            tool: String::new(),
            output: output.into(),
            is_error,
        }));
    }

    /// A change of state, such as `running`. It does not count as progress.
    pub fn status(&mut self, status: impl Into<String>) {
        self.message(Message::Status(status.into()));
    }

    /// An error to show. Only the outcome decides whether the run failed. If it does before the
    /// agent makes more progress, the host adds these words to the outcome's error.
    pub fn error(&mut self, error: impl Into<String>) {
        self.message(Message::Error(error.into()));
    }

    /// A line of the agent's own log, such as a retry notice. It does not count as progress.
    /// At the levels `warn` and `error`, it can explain a failure as [`Output::error`] does.
    pub fn log(&mut self, level: &str, text: impl Into<String>) {
        self.message(Message::Log(LogLine {
            level: level.into(),
            text: text.into(),
        }));
    }

    /// Something to show with the result, such as a denied write. Repeats are dropped.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.actions.push(Action::Warning(warning.into()));
    }

    /// The agent's id for this session. Send it as soon as it is known. An empty one is skipped.
    pub fn session_id(&mut self, id: &str) {
        if !id.is_empty() {
            self.actions.push(Action::SessionId(id.into()));
        }
    }

    /// Stores a value that later resumes read with [`Request::memo`](crate::Request::memo).
    pub fn remember(&mut self, key: &str, value: impl Into<String>) {
        self.actions.push(Action::Remember(Pair::new(key, value)));
    }

    /// The run's usage so far. It replaces the last report.
    pub fn usage(&mut self, usage: impl Into<Vec<Usage>>) {
        self.actions.push(Action::Usage(usage.into()));
    }

    /// Writes to the agent's stdin.
    pub fn write(&mut self, payload: Payload) {
        self.actions.push(Action::Write(payload));
    }

    /// Writes one line of JSON to the agent's stdin.
    pub fn send(&mut self, frame: &impl serde::Serialize) {
        let mut payload = Payload::json(frame);
        payload.text.push('\n');
        self.write(payload);
    }

    /// Closes stdin once all is written.
    pub fn close_stdin(&mut self) {
        self.actions.push(Action::CloseStdin);
    }

    /// Sets or restarts a timer.
    pub fn set_timer(&mut self, name: &str, ms: u32) {
        self.actions.push(Action::SetTimer(Deadline {
            name: name.into(),
            ms,
        }));
    }

    /// Stops a timer.
    pub fn clear_timer(&mut self, name: &str) {
        self.actions.push(Action::ClearTimer(name.into()));
    }

    /// The agent is working, though there is nothing to show.
    pub fn progress(&mut self) {
        let just_reported = self.actions.last() == Some(&Action::Progress(None));
        if !just_reported {
            self.actions.push(Action::Progress(None));
        }
    }

    /// A tool is running, though its call cannot be shown yet.
    pub fn tool_running(&mut self, call_id: &str) {
        self.actions.push(Action::Progress(Some(call_id.into())));
    }

    /// The work of this tool call goes on after its result. The tool watchdog applies to it, and
    /// at that limit the host stops its processes and gives the agent time to report.
    pub fn background_started(&mut self, call_id: &str) {
        self.extension(Pair::new("background-started", call_id));
    }

    /// The work that [`Output::background_started`] announced is over.
    pub fn background_ended(&mut self, call_id: &str) {
        self.extension(Pair::new("background-ended", call_id));
    }

    /// What the hook's command is to print. See [`Session::hook`](crate::Session::hook).
    pub fn hook_reply(&mut self, id: u32, output: Payload) {
        self.extension(hook::reply(id, output));
    }

    /// Starts the handshake watchdog on a start-up request. The user can override the limit.
    pub fn await_handshake(&mut self, request: &str, default_ms: u32) {
        let deadline = Deadline {
            name: request.into(),
            ms: default_ms,
        };
        self.actions.push(Action::Handshake(Some(deadline)));
    }

    /// Stops the handshake watchdog, and starts the one for first progress.
    pub fn handshake_done(&mut self) {
        self.actions.push(Action::Handshake(None));
    }

    /// Whether a supplement would reach a live turn now.
    pub fn supplement_ready(&mut self, ready: bool) {
        self.actions.push(Action::SupplementReady(ready));
    }

    /// Says whether a supplement reached the turn.
    pub fn supplement_done(&mut self, id: u32, result: Result<(), &str>) {
        self.actions.push(Action::SupplementDone(SupplementResult {
            id,
            error: result.err().map(Into::into),
        }));
    }

    /// Has the host do a step. The result comes to [`Session::step`](crate::Session::step).
    pub fn step(&mut self, step: Step) {
        self.actions.push(Action::Step(step));
    }

    /// The agent's last word has been read, so no timeout or cancel changes the outcome now.
    /// The process gets the usual 2 s to leave.
    pub fn settle(&mut self) {
        self.settle_within(DEFAULT_SETTLE_MS);
    }

    /// As [`Output::settle`], with another time to leave.
    pub fn settle_within(&mut self, ms: u32) {
        self.actions.push(Action::Settle(ms));
    }

    /// The agent went on working after all.
    pub fn unsettle(&mut self) {
        self.actions.push(Action::Unsettle);
    }

    fn extension(&mut self, extension: Pair) {
        self.actions.push(Action::Extension(extension));
    }

    fn message(&mut self, message: Message) {
        self.actions.push(Action::Message(message));
    }
}
