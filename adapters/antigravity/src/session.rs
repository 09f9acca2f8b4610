//! Judging a run from its output, then from its log and transcript.

use paseka_adapter::{
    End, Outcome, Output, Request, ResumeVerdict, Session, Status, Step, TextSession,
};

use crate::FORMATS;
use crate::files::{self, Log};
use crate::stream::{self, Event, Stream};

const LOG: &str = "log";
const TRANSCRIPT: &str = "transcript";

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

pub struct Run {
    /// The launch asks for plain text, so no line is an event.
    plain: bool,
    /// The launch asks for the stream, or one of its events has come.
    streaming: bool,
    stream: Stream,
    text: TextSession,
    printed_text: bool,
    resume_id: Option<String>,
    /// agy did not find the conversation, and began another.
    history_lost: bool,
    refused: bool,
    /// None for a bee's own command, which is allowed no steps.
    log_path: Option<String>,
    home: Option<String>,
    log: Log,
    transcript_answer: Option<String>,
}

impl Run {
    pub fn new(request: &Request) -> Self {
        Self {
            plain: FORMATS.is_plain(request),
            streaming: FORMATS.is_structured(request),
            stream: Stream::new(request),
            text: TextSession::default(),
            printed_text: false,
            resume_id: request.resume_id().map(String::from),
            history_lost: false,
            refused: false,
            log_path: request.command.is_none().then(|| files::log_path(request)),
            home: request.home.clone(),
            log: Log::default(),
            transcript_answer: None,
        }
    }

    fn is_another(&self, conversation: &str) -> bool {
        self.resume_id
            .as_ref()
            .is_some_and(|asked| asked != conversation)
    }

    /// `response` may hold the narration too, so the last step's text comes first.
    fn streamed_answer(&self) -> &str {
        let response = self
            .stream
            .ending
            .as_ref()
            .and_then(|ending| ending.response.as_deref());
        Some(self.stream.answer.trim())
            .filter(|text| !text.is_empty())
            .or(response)
            .unwrap_or_default()
            .trim()
    }

    fn was_refused(&self) -> bool {
        self.refused
            || self
                .stream
                .ending
                .as_ref()
                .is_some_and(|ending| !ending.denied_actions.is_empty())
    }

    /// What the output alone says.
    fn claimed(&mut self, end: &End) -> Outcome {
        if !self.streaming {
            return self.text.finish(end);
        }
        let Some(ending) = &self.stream.ending else {
            return Outcome::failed(end.explain("agy ended without a result"));
        };
        let status = ending.status.as_deref().unwrap_or_default();
        let error = ending
            .error
            .as_ref()
            .map(stream::error_text)
            .filter(|error| !error.is_empty());
        let error =
            error.unwrap_or_else(|| end.explain(&format!("agy ended with the status `{status}`")));
        match status {
            "SUCCESS" if end.crashed() => {
                Outcome::failed(end.explain("agy failed after its answer"))
            }
            "SUCCESS" => Outcome::completed(self.streamed_answer()),
            "CANCELED" | "INTERRUPTED" => Outcome::aborted(error),
            _ => Outcome::failed(error),
        }
    }

    fn without_answer(&mut self, end: &End) -> Outcome {
        let started = self.streaming || self.log_path.is_none() || self.log.conversation.is_some();
        match self.transcript_answer.take() {
            _ if self.was_refused() => {
                Outcome::failed(end.explain("agy stopped at a refused permission"))
            }
            None if !started => Outcome::failed(end.explain("agy ended without a result")),
            answer => Outcome::completed(answer.unwrap_or_default()),
        }
    }
}

impl Session for Run {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        let event = if self.plain { None } else { Event::parse(line) };
        match event {
            Some(_) if self.history_lost || self.stream.ending.is_some() => {}
            // Going on would run the task without its history or its system prompt.
            Some(event) if event.conversation().is_some_and(|id| self.is_another(id)) => {
                self.history_lost = true;
                out.settle_within(0);
            }
            Some(event) => {
                self.streaming = true;
                out.session_id(event.conversation().unwrap_or_default());
                self.stream.read(event, out);
            }
            None if self.streaming => {}
            None => {
                self.printed_text |= !line.trim().is_empty();
                self.text.stdout(line, out);
            }
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        if line.contains("auto-denied") && !std::mem::replace(&mut self.refused, true) {
            out.warn(line);
        }
    }

    fn exit(&mut self, _: &End, out: &mut Output) {
        if let Some(path) = self.log_path.as_ref().filter(|_| !self.history_lost) {
            out.step(Step::read_file(LOG, path));
        }
    }

    fn step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {
        match (name, output) {
            (LOG, Ok(log)) => {
                self.log = Log::parse(log);
                // A log also names the conversations of sub-agents, so the stream's id is the better one.
                if let Some(id) = self.log.conversation.as_deref().filter(|_| !self.streaming) {
                    out.session_id(id);
                    if self.is_another(id) {
                        out.warn(
                            "agy started a new conversation instead of resuming, so the history is lost",
                        );
                    }
                }
                let ended = !self.streaming || self.stream.ending.is_some();
                let silent = !self.printed_text && self.streamed_answer().is_empty();
                if ended && silent && self.log.failure.is_none() && !self.was_refused() {
                    match self
                        .home
                        .as_deref()
                        .and_then(|home| self.log.transcript_path(home))
                    {
                        Some(path) => out.step(Step::read_file(TRANSCRIPT, path)),
                        None => out.log(
                            "warn",
                            "agy printed no answer, and its transcript was not found",
                        ),
                    }
                }
            }
            (TRANSCRIPT, Ok(transcript)) => {
                self.transcript_answer = files::last_answer(transcript);
                out.text(self.transcript_answer.as_deref().unwrap_or_default());
            }
            (_, Err(why)) => out.log("warn", format!("agy's {name} could not be read: {why}")),
            _ => {}
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        if self.history_lost {
            let outcome = Outcome::failed("agy did not find the conversation to resume");
            return Outcome {
                forget_session: true,
                ..outcome.resume(ResumeVerdict::Rejected)
            };
        }
        let claimed = self.claimed(end);
        let completed = claimed.status == Status::Completed;
        let outcome = match self.log.failure.take() {
            Some(failure) if completed || self.stream.ending.is_none() => Outcome::failed(failure),
            _ if completed && claimed.text.is_empty() => self.without_answer(end),
            _ => claimed,
        };
        let unsure = outcome.status == Status::Failed && self.resume_id.is_some();
        outcome
            .resume(if unsure {
                ResumeVerdict::Unknown
            } else {
                ResumeVerdict::NotRejected
            })
            .hint_from(HINTS)
    }
}
