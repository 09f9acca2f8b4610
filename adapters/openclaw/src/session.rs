//! Finding the reply among the lines of stdout.

use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Status, TextSession};

use crate::reply::Reply;
use crate::{prints_json, session_id};

/// The same as the host's limit for one line.
const MAX_DOCUMENT: usize = 32 << 20;

const HINTS: &[(&str, &str)] = &[
    (
        "API key",
        "give OpenClaw the provider's key, with `openclaw models auth` or its usual variable",
    ),
    (
        "Unknown agent",
        "`model` names an OpenClaw agent (`openclaw agents list`); a model goes in `model_override`",
    ),
    (
        "gateway stop",
        "a Gateway owns OpenClaw's state: set the option `mode: gateway`, or stop it",
    ),
];

pub struct Run {
    /// None if the output is JSON.
    text: Option<TextSession>,
    id: Option<String>,
    resumed: bool,
    /// The lines since the last one that began with `{`.
    document: String,
    outcome: Option<Outcome>,
}

impl Run {
    pub fn new(request: &Request) -> Self {
        Self {
            text: (!prints_json(request)).then(TextSession::default),
            id: session_id(request).map(String::from),
            resumed: request.resume.is_some(),
            document: String::new(),
            outcome: None,
        }
    }

    /// Only the outermost braces of a pretty-printed document are in the first column.
    fn collect(&mut self, line: &str) -> Option<Reply> {
        let opens = line.starts_with('{');
        if opens || self.document.len() > MAX_DOCUMENT {
            self.document.clear();
        }
        if !opens && self.document.is_empty() {
            return None;
        }
        self.document.push_str(line);
        let closes = line.starts_with('}') || opens && line.trim_end().ends_with('}');
        closes.then(|| Reply::parse(&std::mem::take(&mut self.document)))?
    }
}

impl Session for Run {
    fn start(&mut self, out: &mut Output) {
        out.session_id(self.id.as_deref().unwrap_or_default());
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if let Some(text) = &mut self.text {
            text.stdout(line, out);
        } else if self.outcome.is_none()
            && let Some(reply) = self.collect(line)
        {
            self.outcome = Some(reply.report(out));
            // A plugin's open handle can keep the process alive for good.
            out.settle();
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let outcome = match (&mut self.text, self.outcome.take()) {
            (Some(text), _) => text.finish(end),
            (_, Some(outcome)) if outcome.status == Status::Completed && end.crashed() => {
                Outcome::failed(end.explain("openclaw failed after its answer"))
            }
            (_, Some(outcome)) => outcome,
            (_, None) => Outcome::failed(end.explain("openclaw ended without a result")),
        };
        let unsure = outcome.status == Status::Failed && self.resumed;
        outcome
            .resume(if unsure {
                ResumeVerdict::Unknown
            } else {
                ResumeVerdict::NotRejected
            })
            .hint_from(HINTS)
    }
}
