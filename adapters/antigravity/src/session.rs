//! Judging a run from its output, then from its log and transcript.

use paseka_adapter::{
    End, Outcome, Output, Request, ResumeVerdict, Session, Status, Step, TextSession,
};

use crate::event::{Event, RunResult};
use crate::files::{self, Log};
use crate::launch::FORMATS;
use crate::stream::Stream;

const LOG_STEP: &str = "log";
const TRANSCRIPT_STEP: &str = "transcript";

const MODEL_HINT: &str = "check the model against `agy models`, and start `agy` once to sign in";

const HINTS: &[(&str, &str)] = &[
    (
        "authentication",
        "start `agy` once in a terminal to sign in",
    ),
    ("invalid model", MODEL_HINT),
    ("without a result", MODEL_HINT),
    (
        "a refused permission",
        "set `yolo: true`, or add a rule to `permissions.allow` in agy's settings",
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum OutputFormat {
    /// The launch asks for plain text, so no line is an event.
    Text,
    /// The launch asks for the stream, or one of its events has come.
    Stream,
    /// A bee's own command names no format. Its output is plain text until an event comes.
    Unknown,
}

impl OutputFormat {
    fn of(request: &Request) -> Self {
        if FORMATS.is_plain(request) {
            Self::Text
        } else if FORMATS.is_structured(request) {
            Self::Stream
        } else {
            Self::Unknown
        }
    }
}

pub struct RunSession {
    format: OutputFormat,
    stream: Stream,
    text: TextSession,
    /// A line of plain text that is not blank has come.
    printed_text: bool,
    resume_id: Option<String>,
    /// agy did not find the conversation, and began another.
    history_lost: bool,
    /// agy said on stderr that it denied a permission.
    auto_denied: bool,
    /// `None` for a bee's own command, which is allowed no steps.
    log_path: Option<String>,
    home: Option<String>,
    log: Log,
    transcript_answer: Option<String>,
}

impl RunSession {
    pub fn new(request: &Request) -> Self {
        let log_path = if request.command.is_some() {
            None
        } else {
            Some(files::log_path(request))
        };

        Self {
            format: OutputFormat::of(request),
            stream: Stream::new(request),
            text: TextSession::default(),
            printed_text: false,
            resume_id: request.resume_id().map(String::from),
            history_lost: false,
            auto_denied: false,
            log_path,
            home: request.home.clone(),
            log: Log::default(),
            transcript_answer: None,
        }
    }

    fn is_streaming(&self) -> bool {
        self.format == OutputFormat::Stream
    }

    fn has_result(&self) -> bool {
        self.stream.result().is_some()
    }

    fn permission_refused(&self) -> bool {
        self.auto_denied || self.stream.has_denied_actions()
    }

    /// Whether agy was asked to resume a conversation, and is in another one.
    fn is_wrong_conversation(&self, conversation_id: &str) -> bool {
        self.resume_id
            .as_ref()
            .is_some_and(|resume_id| resume_id != conversation_id)
    }

    fn on_event(&mut self, event: Event, out: &mut Output) {
        if self.history_lost || self.has_result() {
            return;
        }

        if let Some(id) = event.conversation_id() {
            // Going on would run the task without its history or its system prompt.
            if self.is_wrong_conversation(id) {
                self.history_lost = true;
                out.settle_within(0);
                return;
            }
            out.session_id(id);
        }

        self.format = OutputFormat::Stream;
        self.stream.read(event, out);
    }

    fn on_text(&mut self, line: &str, out: &mut Output) {
        if !line.trim().is_empty() {
            self.printed_text = true;
        }
        self.text.stdout(line, out);
    }

    fn on_log(&mut self, log: &str, out: &mut Output) {
        self.log = Log::parse(log);

        // A log also names the conversations of sub-agents, so the stream's id is the better one.
        if !self.is_streaming()
            && let Some(id) = &self.log.conversation_id
        {
            out.session_id(id);
            if self.is_wrong_conversation(id) {
                out.warn(
                    "agy started a new conversation instead of resuming, so the history is lost",
                );
            }
        }

        if self.needs_transcript() {
            self.request_transcript(out);
        }
    }

    /// Whether the run came to its end with no answer, and with no failure that explains why.
    fn needs_transcript(&self) -> bool {
        let reached_end = !self.is_streaming() || self.has_result();
        let has_answer = self.printed_text || !self.stream.answer().is_empty();
        let has_failure = self.log.failure.is_some() || self.permission_refused();
        reached_end && !has_answer && !has_failure
    }

    fn request_transcript(&self, out: &mut Output) {
        if let Some(home) = &self.home
            && let Some(path) = self.log.transcript_path(home)
        {
            out.step(Step::read_file(TRANSCRIPT_STEP, path));
        } else {
            out.log(
                "info",
                "agy printed no answer, and its transcript was not found",
            );
        }
    }

    fn on_transcript(&mut self, transcript: &str, out: &mut Output) {
        self.transcript_answer = files::last_answer(transcript);
        if let Some(answer) = &self.transcript_answer {
            out.text(answer);
        }
    }

    /// Judges the run from its output, and corrects that from the log and the transcript.
    fn outcome(&mut self, end: &End) -> Outcome {
        let printed = if self.is_streaming() {
            self.outcome_of_stream(end)
        } else {
            self.text.finish(end)
        };
        let mut outcome = self.correct_from_log(printed);
        if outcome.text.is_empty() && outcome.status == Status::Completed {
            return self.outcome_without_answer(end);
        }

        if outcome.text.is_empty()
            && let Some(answer) = self.transcript_answer.take()
        {
            outcome = outcome.with_answer(answer);
        }
        outcome
    }

    fn correct_from_log(&self, printed: Outcome) -> Outcome {
        let Some(failure) = &self.log.failure else {
            return printed;
        };

        // A result that gives its own reason is believed over the log.
        let result_error = self.stream.result().and_then(RunResult::error_text);
        match printed.status {
            Status::Failed | Status::Aborted if result_error.is_some() => printed,
            Status::Aborted => Outcome::aborted(failure),
            _ => Outcome::failed(failure)
                .cause_from_error()
                .with_answer(printed.text),
        }
    }

    fn outcome_of_stream(&self, end: &End) -> Outcome {
        let Some(result) = self.stream.result() else {
            let failure = Outcome::failed(end.explain("agy ended without a result"));
            // A notice of a refused permission may quote the model's command.
            if self.auto_denied {
                return failure;
            }
            return failure.cause_from_error();
        };

        let status = result.status.as_deref().unwrap_or_default();
        if status == "SUCCESS" {
            if end.crashed() {
                let error = end.explain("agy failed after its answer");
                return Outcome::failed(error).with_answer(self.stream.answer());
            }
            return Outcome::completed(self.stream.answer());
        }

        let error = match result.error_text() {
            Some(error) => error,
            None => end.explain(&format!("agy ended with the status `{status}`")),
        };
        match status {
            "CANCELED" | "INTERRUPTED" => Outcome::aborted(error),
            _ => Outcome::failed(error).cause_from_error(),
        }
    }

    /// Judges a run that looks like a success but printed no answer.
    fn outcome_without_answer(&mut self, end: &End) -> Outcome {
        if self.permission_refused() {
            return Outcome::failed(end.explain("agy stopped at a refused permission"));
        }
        if let Some(answer) = self.transcript_answer.take() {
            return Outcome::completed(answer);
        }

        // In plain text, only the log shows whether a conversation began at all.
        let log_lacks_conversation = self.log_path.is_some() && self.log.conversation_id.is_none();
        if !self.is_streaming() && log_lacks_conversation {
            return Outcome::failed(end.explain("agy ended without a result"));
        }
        Outcome::completed("")
    }
}

impl Session for RunSession {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.format != OutputFormat::Text
            && let Some(event) = Event::parse(line)
        {
            self.on_event(event, out);
        } else if !self.is_streaming() {
            self.on_text(line, out);
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        if !self.auto_denied && line.contains("auto-denied") {
            self.auto_denied = true;
            out.warn(line);
        }
    }

    fn exit(&mut self, _end: &End, out: &mut Output) {
        if self.history_lost {
            return;
        }
        if let Some(path) = &self.log_path {
            out.step(Step::read_file(LOG_STEP, path));
        }
    }

    fn step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {
        match (name, output) {
            (LOG_STEP, Ok(log)) => self.on_log(log, out),
            (TRANSCRIPT_STEP, Ok(transcript)) => self.on_transcript(transcript, out),
            (_, Ok(_)) => {}
            // As a warning, this would be taken for the cause of a failure.
            (_, Err(reason)) => {
                out.log("info", format!("agy's {name} could not be read: {reason}"))
            }
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        if self.history_lost {
            let mut outcome = Outcome::failed("agy did not find the conversation to resume");
            outcome.resume = ResumeVerdict::Rejected;
            outcome.forget_session = true;
            return outcome;
        }

        let mut outcome = self.outcome(end);
        if self.resume_id.is_some() && outcome.status == Status::Failed {
            outcome.resume = ResumeVerdict::Unknown;
        }
        outcome.hint_from(HINTS)
    }
}
