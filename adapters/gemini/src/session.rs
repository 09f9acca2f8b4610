//! Reading the lines of `--output-format stream-json`.

use std::collections::BTreeMap;

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{End, Outcome, Output, Request, ResumeVerdict, Session, Tally, Usage};
use serde::Deserialize;

use crate::launch;

const ANSWER_LIMIT: usize = 32 << 20;
const SESSION_GONE: &[&str] = &["no previous sessions found", "invalid session identifier"];
const SIGN_IN: &str = "set GEMINI_API_KEY to a valid key, or run `gemini` and sign in";
const HINTS: &[(&str, &str)] = &[
    ("auth method", SIGN_IN),
    ("api key", SIGN_IN),
    ("api_key", SIGN_IN),
    (
        "trusted directory",
        "add --skip-trust to the bee's command, or run `gemini` in the folder once to trust it",
    ),
    (
        "max session turns",
        "raise the option `max_turns`, or continue with `paseka session resume`",
    ),
];
/// Gemini exits with the HTTP status modulo 256.
const UNAUTHORIZED: i32 = 401 % 256;

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Init,
    Message,
    ToolUse,
    ToolResult,
    Error,
    Result,
    #[default]
    #[serde(other)]
    Other,
}

/// The fields of all kinds together, so that a line is read in one pass.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type")]
    kind: Kind,
    session_id: Option<String>,
    role: Option<String>,
    content: Option<String>,
    tool_id: String,
    tool_name: String,
    parameters: Option<Raw>,
    status: String,
    output: Option<String>,
    severity: Option<String>,
    message: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    error: Failure,
    #[serde(deserialize_with = "json::lenient")]
    stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Failure {
    #[serde(rename = "type")]
    kind: String,
    message: Option<String>,
}

#[derive(Default, Deserialize)]
struct Stats {
    models: BTreeMap<String, Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    total_tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
    cached: u64,
}

impl Tokens {
    /// The input count includes cache reads, and reasoning shows only in the total.
    fn usage(&self, model: &str) -> Usage {
        let output = self
            .total_tokens
            .saturating_sub(self.input_tokens)
            .max(self.output_tokens);
        Usage::new(
            model,
            self.input_tokens.saturating_sub(self.cached),
            output,
            self.cached,
            0,
        )
    }
}

pub fn is_event(line: &str) -> bool {
    json::parse::<Event>(line).is_some_and(|event| event.kind != Kind::Other)
}

#[derive(Default)]
pub struct Stream {
    chat_id: Option<String>,
    resumed: bool,
    /// The launch's policy forbids leaving plan mode.
    guarded: bool,
    /// What was said since the last tool call.
    answer: String,
    last_error: Option<String>,
    verdict: Option<Outcome>,
}

impl Stream {
    pub fn new(request: &Request) -> Self {
        let guarded = !request.yolo && request.command.is_none();
        Self {
            chat_id: launch::chat_id(request),
            resumed: request.resume.is_some(),
            guarded,
            ..Self::default()
        }
    }

    fn tool_result(&mut self, event: Event, out: &mut Output) {
        let failed = event.status != "success";
        let reason = event.error.message.unwrap_or_default();
        // The id is the tool's name, two underscores and the model's own id.
        let tool = event
            .tool_id
            .rsplit_once("__")
            .map_or("a tool", |(tool, _)| tool);
        if event.error.kind == "policy_violation" || reason.starts_with("Access denied") {
            out.warn(format!("gemini was denied permission to use {tool}"));
        }
        // Gemini ignores the launch's policy on a machine that has system policies.
        if self.guarded && !failed && tool == "exit_plan_mode" {
            self.verdict = Some(Outcome::failed(
                "gemini left plan mode, after which it approves every action",
            ));
            out.settle_within(0);
        }
        out.tool_result(event.tool_id, event.output.unwrap_or(reason), failed);
    }

    fn conclude(&mut self, event: Event, out: &mut Output) {
        let usage: Tally = event
            .stats
            .models
            .iter()
            .map(|(model, tokens)| tokens.usage(model))
            .collect();
        out.usage(&usage);
        self.verdict = Some(if event.status == "success" {
            Outcome::completed(std::mem::take(&mut self.answer))
        } else {
            let error = event.error.message.or(self.last_error.take());
            Outcome::failed(
                error.unwrap_or_else(|| "gemini reported an error, without a reason".into()),
            )
        });
        out.settle();
    }
}

impl Session for Stream {
    fn start(&mut self, out: &mut Output) {
        out.session_id(self.chat_id.as_deref().unwrap_or_default());
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        let Some(event) = json::parse::<Event>(line).filter(|_| self.verdict.is_none()) else {
            return;
        };
        match event.kind {
            Kind::Init => {
                out.session_id(event.session_id.as_deref().unwrap_or_default());
                out.status("running");
            }
            Kind::Message if event.role.as_deref() == Some("assistant") => {
                let text = event.content.unwrap_or_default();
                if self.answer.len() < ANSWER_LIMIT {
                    self.answer.push_str(&text);
                }
                out.text(text);
            }
            Kind::ToolUse => {
                self.answer.clear();
                out.tool_use(
                    event.tool_id,
                    event.tool_name,
                    json::input(event.parameters),
                );
            }
            Kind::ToolResult => self.tool_result(event, out),
            Kind::Error => match event.message {
                Some(warning) if event.severity.as_deref() == Some("warning") => out.warn(warning),
                Some(error) => out.error(self.last_error.insert(error).as_str()),
                None => {}
            },
            Kind::Result => self.conclude(event, out),
            Kind::Message | Kind::Other => {}
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        if let Some((notice, _)) = line
            .split_once(" Retrying")
            .filter(|_| line.starts_with("Attempt "))
        {
            out.log("warn", format!("retrying a request: {notice}"));
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let failure = match self.verdict.take() {
            Some(verdict) if verdict.error.is_some() => verdict,
            Some(verdict) if !end.crashed() => return verdict,
            Some(_) => Outcome::failed(end.explain("gemini failed after its result")),
            None => Outcome::failed(
                end.explain(
                    self.last_error
                        .as_deref()
                        .unwrap_or("gemini gave no result"),
                ),
            ),
        };
        if self.resumed && failure.error_has(SESSION_GONE) {
            return failure.resume(ResumeVerdict::Rejected);
        }
        if end.code == Some(UNAUTHORIZED) {
            failure.hint(SIGN_IN)
        } else {
            failure.hint_from(HINTS)
        }
    }
}
