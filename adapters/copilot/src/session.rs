//! Reading a run.

use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Step, Tally, json};

use crate::event::{Data, Event, Kind, Line, Tokens, Totals};
use crate::launch;

/// The memo with the session's totals, from which a resumed copilot goes on counting.
const TOTALS: &str = "usage";
/// The usage file is written after the result.
const LINGER_MS: u32 = 5_000;
const SIGN_IN: &str = "set COPILOT_GITHUB_TOKEN to a valid token, or run `copilot login`";
const HINTS: &[(&str, &str)] = &[
    (
        "authentication failed with provider",
        "set COPILOT_PROVIDER_API_KEY to a key that the provider accepts",
    ),
    ("authentication", SIGN_IN),
    ("not logged in", SIGN_IN),
    (
        "unknown option",
        "run `copilot update`: older versions lack some flags",
    ),
];

#[derive(Default)]
pub struct Stream {
    chat: bool,
    resumed: bool,
    /// The id to report once the session exists.
    session_id: Option<String>,
    usage_file: Option<String>,
    earlier: Tally,
    usage: Tally,
    running: bool,
    /// Output has streamed that no whole message has confirmed.
    unfinished: bool,
    answer: String,
    error: Option<String>,
    exit_code: Option<i64>,
}

impl Stream {
    pub fn new(request: &Request) -> Self {
        Self {
            chat: request.chat,
            resumed: request.resume.is_some(),
            session_id: launch::session_id(request),
            usage_file: launch::usage_file(request),
            earlier: Tally::from_memo(request.memo(TOTALS)),
            ..Self::default()
        }
    }

    fn begin_turn(&mut self, out: &mut Output) {
        if !std::mem::replace(&mut self.running, true) {
            out.session_id(&self.session_id.take().unwrap_or_default());
            out.status("running");
        }
        // Copilot asks again, in a turn of its own, when an answer is cut off.
        if std::mem::take(&mut self.unfinished) {
            out.warn("copilot reached the output limit, so its answer may be incomplete");
        }
    }

    fn message(&mut self, data: Data, out: &mut Output) {
        let (text, calls) = (
            data.content.unwrap_or_default(),
            data.tool_requests.unwrap_or_default(),
        );
        self.unfinished = false;
        if data.parent_tool_call_id.is_none() {
            self.answer = if calls.is_empty() {
                text.clone()
            } else {
                String::new()
            };
        }
        out.thinking(data.reasoning_text.unwrap_or_default());
        out.text(text);
        for call in calls {
            out.tool_use(call.tool_call_id, call.name, json::input(call.arguments));
        }
    }

    fn count(&mut self, totals: &Totals, out: &mut Output) {
        let totals = totals.tally();
        if !totals.is_empty() {
            self.usage = totals.since(&self.earlier);
            out.usage(&self.usage);
            out.remember(TOTALS, totals.to_memo());
        }
    }
}

impl Session for Stream {
    fn start(&mut self, out: &mut Output) {
        if self.chat {
            out.session_id(&self.session_id.take().unwrap_or_default());
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(Event {
            kind,
            data,
            session_id,
            exit_code,
        }) = json::parse(line)
        else {
            return;
        };
        match kind {
            Kind::SessionStart => {
                self.session_id = None;
                out.session_id(&data.session_id.unwrap_or_default());
            }
            Kind::ServersLoaded => {
                for server in data
                    .servers
                    .iter()
                    .filter(|server| server.status == "failed")
                {
                    out.warn(format!(
                        "copilot could not start the MCP server {}",
                        server.name
                    ));
                }
            }
            Kind::TurnStart => self.begin_turn(out),
            // A retry streams the same text again, so only whole messages are shown.
            Kind::Delta => {
                self.unfinished = true;
                out.progress();
            }
            Kind::Message => self.message(data, out),
            Kind::ToolResult => report_result(data, out),
            Kind::CallFailure => {
                self.unfinished = false;
                out.log(
                    "warn",
                    format!(
                        "a request failed: {}",
                        data.error_message.unwrap_or_default()
                    ),
                );
            }
            Kind::Warning => data
                .message
                .into_iter()
                .for_each(|warning| out.warn(warning)),
            Kind::Error => {
                let error = data
                    .message
                    .unwrap_or_else(|| "copilot reported an error, without a reason".into());
                out.error(self.error.insert(error).as_str());
            }
            Kind::CallUsage => {
                if let Some(Line { data: tokens }) = json::parse::<Line<Tokens>>(line) {
                    self.usage.add(tokens.of(&data.model.unwrap_or_default()));
                    out.usage(&self.usage);
                }
            }
            Kind::Shutdown => json::parse(line)
                .into_iter()
                .for_each(|Line { data }| self.count(&data, out)),
            Kind::Result => {
                out.session_id(&session_id.unwrap_or_default());
                self.exit_code = Some(exit_code.unwrap_or(-1));
                out.settle_within(LINGER_MS);
            }
            Kind::Other => {}
        }
    }

    fn exit(&mut self, _: &End, out: &mut Output) {
        if let Some(path) = self.usage_file.take().filter(|_| self.running) {
            out.step(Step::read_file("usage", path));
        }
    }

    fn step(&mut self, _: &str, output: Result<&str, &str>, out: &mut Output) {
        match output.ok().and_then(json::parse) {
            Some(totals) => self.count(&totals, out),
            None if self.usage.is_empty() => out.log(
                "warn",
                "copilot left no usage file, so its tokens are not known",
            ),
            None => {}
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let failure = Outcome::failed(match (self.error.take(), self.exit_code) {
            (Some(error), _) => error,
            (None, Some(0)) if !end.crashed() => {
                return Outcome::completed(std::mem::take(&mut self.answer));
            }
            (None, Some(_)) => end.explain("copilot failed"),
            (None, None) => end.explain("copilot gave no result"),
        });
        let resume = match self.resumed {
            true if failure.error_has(&["no session, task, or name matched"]) => {
                ResumeVerdict::Rejected
            }
            true if !self.running => ResumeVerdict::Unknown,
            _ => ResumeVerdict::NotRejected,
        };
        failure.hint_from(HINTS).resume(resume)
    }
}

fn report_result(data: Data, out: &mut Output) {
    let (code, reason) = data
        .error
        .map_or((None, None), |error| (error.code, error.message));
    if let (Some("denied"), Some(reason)) = (code.as_deref(), &reason) {
        // The sentences after the first are advice for the model.
        out.warn(format!(
            "copilot was denied a permission: {}",
            reason.split(". ").next().unwrap_or(reason)
        ));
    }
    let output = data.result.and_then(|result| result.content).or(reason);
    out.tool_result(data.tool_call_id, output.unwrap_or_default(), !data.success);
}
