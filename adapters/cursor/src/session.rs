//! Reading a run.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Usage, strip_ansi};

use crate::event::{self, Event, Kind, Message, Tokens, ToolCall};
use crate::launch;

/// Cursor may stay alive for good after its result.
const LINGER_MS: u32 = 500;
const ANSWER_LIMIT: usize = 32 << 20;
const UNTRUSTED: &str = "Workspace Trust Required";
const SIGN_IN: &str = "run `agent login`, or set CURSOR_API_KEY";
const HINTS: &[(&str, &str)] = &[
    (
        UNTRUSTED,
        "set `options: {trust: true}` in the bee's params, or run `agent` in the folder once to trust it",
    ),
    ("authentication required", SIGN_IN),
    ("api key is invalid", SIGN_IN),
    ("not logged in", SIGN_IN),
    (
        "cannot use this model",
        "`agent models` lists the ids that this account may use",
    ),
];

#[derive(Default)]
pub struct Stream {
    chat_id: Option<String>,
    resumed: Option<String>,
    session_id: Option<String>,
    /// What was said since the last tool call.
    answer: String,
    last_error: Option<String>,
    verdict: Option<Outcome>,
}

impl Stream {
    pub fn new(request: &Request) -> Self {
        Self {
            chat_id: launch::chat_id(request)
                .filter(|_| request.chat)
                .map(String::from),
            resumed: request.resume_id().map(String::from),
            ..Self::default()
        }
    }

    fn identify(&mut self, id: String, out: &mut Output) {
        if self.resumed.as_ref().is_some_and(|resumed| *resumed != id) {
            out.warn("cursor did not know the session to resume, and began a new one without its history");
        }
        out.session_id(&id);
        self.session_id = Some(id);
    }

    fn say(&mut self, message: Message, out: &mut Output) {
        for block in message.content {
            match block.kind.as_str() {
                "text" | "output_text" => {
                    if self.answer.len() < ANSWER_LIMIT {
                        self.answer.push_str(&block.text);
                    }
                    out.text(block.text);
                }
                "thinking" => out.thinking(block.text),
                _ => {}
            }
        }
    }

    fn conclude(&mut self, event: Event, line: &str, out: &mut Output) {
        let failed = event.is_error == Some(true)
            || event.subtype.as_deref().is_some_and(|s| s != "success");
        let verdict = if failed {
            let error = event.error_text().or(self.last_error.take());
            Outcome::failed(
                error.unwrap_or_else(|| "cursor reported an error, without a reason".into()),
            )
        } else {
            // `result` joins all that was said, the narration between tool calls too.
            let all = event.result.as_deref().map(json::text).unwrap_or_default();
            let last = self.answer.trim();
            let is_last = all.is_empty() || (!last.is_empty() && all.trim_end().ends_with(last));
            Outcome::completed(if is_last { last } else { &all })
        };
        let usage = event
            .usage
            .or_else(|| json::parse::<Tokens>(line))
            .map(Usage::from);
        if let Some(usage) = usage.filter(|usage| !usage.is_zero()) {
            out.usage([usage]);
        }
        self.verdict = Some(verdict);
        out.settle_within(LINGER_MS);
    }

    /// In an untrusted folder cursor exits 0, or waits for a key that nobody will press.
    fn notice_trust_question(&mut self, line: &str, out: &mut Output) {
        if self.session_id.is_none() && self.verdict.is_none() && line.contains(UNTRUSTED) {
            self.verdict = Some(Outcome::failed(strip_ansi(line).trim()));
            out.settle_within(0);
        }
    }
}

impl Session for Stream {
    fn start(&mut self, out: &mut Output) {
        out.session_id(self.chat_id.as_deref().unwrap_or_default());
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.verdict.is_some() {
            return;
        }
        let line = event::unlabelled(line);
        let Some(mut event) = json::parse::<Event>(line) else {
            return self.notice_trust_question(line, out);
        };
        if let Some(id) = event
            .session_id
            .take()
            .filter(|id| self.session_id.is_none() && !id.is_empty())
        {
            self.identify(id, out);
        }
        if matches!(event.kind, Kind::ToolCall | Kind::ToolUse) {
            self.answer.clear();
        }
        match (event.kind, event.subtype.as_deref()) {
            (Kind::System, Some("init")) => out.status("running"),
            (Kind::System, Some("error")) | (Kind::Error, _) => {
                if let Some(error) = event.error_text() {
                    out.error(&error);
                    self.last_error = Some(error);
                }
            }
            (Kind::Assistant, _) => {
                if let Some(message) = event.message.as_deref().and_then(json::from_raw) {
                    self.say(message, out);
                }
            }
            (Kind::Thinking, Some("delta")) => out.thinking(event.text.unwrap_or_default()),
            (Kind::ToolCall, Some("started")) => {
                let call = event.tool_call.unwrap_or_default();
                out.tool_use(call_id(&event.call_id), call.name, input(call.args));
            }
            (Kind::ToolCall, Some("completed")) => {
                report_result(
                    call_id(&event.call_id),
                    event.tool_call.unwrap_or_default(),
                    out,
                );
            }
            (Kind::ToolUse, _) => {
                out.tool_use(
                    call_id(&event.tool_id),
                    event.tool_name.unwrap_or_default(),
                    input(event.parameters),
                );
            }
            (Kind::ToolResult, _) => {
                let output = event.output.as_deref().map(json::text).unwrap_or_default();
                out.tool_result(
                    call_id(&event.tool_id),
                    output,
                    event.is_error == Some(true),
                );
            }
            (Kind::Retry, _) => out.log("warn", "cursor is retrying a request"),
            (Kind::Result, _) => self.conclude(event, line, out),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        self.notice_trust_question(line, out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let outcome = match self.verdict.take() {
            Some(verdict) if verdict.error.is_some() => verdict,
            Some(verdict) if !end.crashed() => return verdict,
            Some(_) => Outcome::failed(end.explain("cursor failed after its result")),
            None => Outcome::failed(
                end.explain(
                    self.last_error
                        .as_deref()
                        .unwrap_or("cursor gave no result"),
                ),
            ),
        };
        let resume = if self.resumed.is_some() {
            ResumeVerdict::Unknown
        } else {
            ResumeVerdict::NotRejected
        };
        outcome.hint_from(HINTS).resume(resume)
    }
}

/// With some models the start of a call has a second id on a further line, which its end lacks.
fn call_id(id: &Option<String>) -> &str {
    id.as_deref()
        .and_then(|id| id.lines().next())
        .unwrap_or_default()
}

/// A `function` call gives its arguments as JSON inside a string.
fn input(args: Option<Raw>) -> String {
    let inner = args
        .as_deref()
        .and_then(json::from_raw::<String>)
        .and_then(|text| json::parse(&text));
    json::input(inner.or(args))
}

fn report_result(id: &str, call: ToolCall, out: &mut Output) {
    let mut fields = call.result.unwrap_or_default();
    let ending = fields.remove_entry("success").or_else(|| {
        fields
            .into_iter()
            .find(|(_, value)| value.get().starts_with(['{', '"']))
    });
    let Some((how, detail)) = ending else {
        return out.tool_result(id, "", false);
    };
    if matches!(
        how.as_str(),
        "rejected" | "permissionDenied" | "writePermissionDenied"
    ) {
        out.warn(format!(
            "cursor was denied permission to use its {} tool",
            call.name
        ));
    }
    out.tool_result(id, json::text(&detail), how != "success");
}
