//! Finding the reply among the lines of stdout.

use paseka_adapter::{
    Cause, End, Outcome, Output, Request, ResumeVerdict, Session, Status, TextSession, strip_ansi,
};

use crate::failed_request::{self, FailedRequest};
use crate::history::{self, History};
use crate::launch;
use crate::reply::Reply;
use crate::route::Route;

/// This is the same as the host's limit for one line.
const MAX_DOCUMENT_BYTES: usize = 32 << 20;

/// OpenClaw does not log a request that succeeds. A retry counts as one if no failure follows
/// within this time.
const RETRY_VERDICT_MS: u64 = 30_000;

const RETRY_TIMER: &str = "retry";

const HINTS: &[(&str, &str)] = &[
    (
        "API key",
        "give OpenClaw the provider's key, with `openclaw models auth` or its usual variable",
    ),
    (
        "Unknown agent",
        "`model` names an OpenClaw agent (`openclaw agents list`); a model goes in \
         `model_override`",
    ),
    (
        "gateway stop",
        "a Gateway owns OpenClaw's state: set the option `mode: gateway`, or stop it",
    ),
];

pub struct RunSession {
    /// The reader of plain output. `None` if the output is JSON.
    text: Option<TextSession>,
    session_id: Option<String>,
    /// `None` if OpenClaw keeps the session itself.
    history: Option<History>,
    /// The prompt holds the history of earlier runs.
    replays_history: bool,
    resumed: bool,
    /// The lines since the last one that began with `{`.
    document: String,
    last_failed_request: Option<FailedRequest>,
    /// The model has not answered since the last failed request, as far as can be told.
    retrying: bool,
    stop_at_limit: bool,
    /// The error of the reply, unless a tool or the model may have worded it.
    own_error: Option<String>,
    /// Once this is set, the rest of the output is ignored.
    outcome: Option<Outcome>,
}

impl RunSession {
    pub fn new(request: &Request) -> Self {
        let text = if launch::prints_json(request) {
            None
        } else {
            Some(TextSession::default())
        };

        let history = match Route::of(request) {
            Route::Exec => Some(History::up_to_task(request)),
            Route::Local(_) | Route::Gateway => None,
        };

        Self {
            text,
            history,
            replays_history: history::earlier(request).is_some(),
            session_id: launch::session_id(request).map(String::from),
            resumed: request.resume.is_some(),
            document: String::new(),
            last_failed_request: None,
            retrying: false,
            own_error: None,
            stop_at_limit: request.stop_at_limit,
            outcome: None,
        }
    }

    /// Adds a line to the open JSON document, and returns the document if the line ends it. Only
    /// the outermost braces of a pretty-printed document are in the first column.
    fn collect_document(&mut self, line: &str) -> Option<String> {
        let opens_document = line.starts_with('{');
        if opens_document || self.document.len() > MAX_DOCUMENT_BYTES {
            self.document.clear();
        }
        if !opens_document && self.document.is_empty() {
            return None;
        }
        self.document.push_str(line);

        let is_whole_document = opens_document && line.trim_end().ends_with('}');
        if is_whole_document || line.starts_with('}') {
            Some(std::mem::take(&mut self.document))
        } else {
            None
        }
    }

    fn record_outcome(&mut self, outcome: Outcome, out: &mut Output) {
        if let Some(history) = &mut self.history {
            history.add_answer(&outcome.text);
            history.save(out);
        } else if self.replays_history && outcome.status == Status::Completed {
            history::forget(out);
        }
        self.outcome = Some(outcome);
    }

    fn on_retry(&mut self, wait_ms: u64, out: &mut Output) {
        let Some(request) = &mut self.last_failed_request else {
            return;
        };
        request.wait_ms = Some(wait_ms);
        self.retrying = true;

        if self.stop_at_limit && request.is_long_limit() && self.outcome.is_none() {
            self.outcome = Some(Outcome::failed(request.notice()));
            self.text = None;
            out.settle_within(0);
        } else {
            let verdict_ms = wait_ms.saturating_add(RETRY_VERDICT_MS);
            out.set_timer(RETRY_TIMER, verdict_ms.try_into().unwrap_or(u32::MAX));
        }
    }

    /// Whether a failure is down to the last failed request, and not to something after it.
    fn has_request_as_cause(&self) -> bool {
        let Some(outcome) = &self.outcome else {
            return self.retrying;
        };
        match (&self.last_failed_request, &outcome.error) {
            (Some(request), Some(error)) => request.is_behind(error),
            _ => false,
        }
    }

    fn outcome_of_reply(&mut self, end: &End) -> Outcome {
        match self.outcome.take() {
            Some(outcome) if outcome.status == Status::Completed && end.crashed() => {
                Outcome::failed(end.explain("openclaw failed after its answer"))
                    .with_answer(outcome.text)
            }
            Some(outcome) => outcome,
            None => Outcome::failed(end.explain("openclaw ended without a result")),
        }
    }
}

impl Session for RunSession {
    fn start(&mut self, out: &mut Output) {
        if let Some(id) = &self.session_id {
            out.session_id(id);
        }
        if let Some(history) = &self.history {
            history.save(out);
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if let Some(text) = &mut self.text {
            text.stdout(line, out);
            return;
        }
        if self.outcome.is_some() {
            return;
        }

        let Some(document) = self.collect_document(line) else {
            return;
        };
        let Some(reply) = Reply::parse(&document) else {
            return;
        };
        self.own_error = reply.own_error();
        let outcome = reply.report(out);
        self.record_outcome(outcome, out);
        // A plugin's open handle can keep the process alive for good.
        out.settle();
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        let line = strip_ansi(line);
        if let Some(request) = FailedRequest::parse(&line) {
            out.log("warn", request.notice());
            self.last_failed_request = Some(request);
        } else if let Some(wait_ms) = failed_request::announced_wait_ms(&line) {
            self.on_retry(wait_ms, out);
        }
    }

    fn timer(&mut self, _name: &str, _out: &mut Output) {
        self.retrying = false;
    }

    fn exit(&mut self, end: &End, out: &mut Output) {
        // Plain output is whole only now, and `finish` is too late to save it.
        if let Some(mut text) = self.text.take() {
            self.record_outcome(text.finish(end), out);
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let has_request_as_cause = self.has_request_as_cause();
        let mut outcome = match &mut self.text {
            Some(text) => text.finish(end),
            None => self.outcome_of_reply(end),
        };
        if let Some(request) = &self.last_failed_request {
            outcome.error = outcome.error.map(|error| request.explain(&error));
            if has_request_as_cause && outcome.status != Status::Completed {
                outcome = request.add_cause(outcome);
            }
        }
        if let Some(error) = &self.own_error
            && outcome.status != Status::Completed
        {
            outcome = outcome.cause(Cause::of_error(error));
        }
        if self.resumed && !self.replays_history && outcome.status == Status::Failed {
            outcome.resume = ResumeVerdict::Unknown;
        }
        outcome.hint_from(HINTS)
    }
}
