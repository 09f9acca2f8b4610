//! The one JSON document that a turn prints.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Outcome, Output, Usage, usd_ticks};
use serde::Deserialize;

/// One of four documents: the result of a local turn, a Gateway's envelope with the turn in
/// `result`, the CLI's envelope with an `error`, or the envelope of `agent exec`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    payloads: Option<Vec<Payload>>,
    meta: Option<Meta>,
    result: Option<Box<Reply>>,
    run_id: Option<String>,
    status: Option<String>,
    summary: Option<String>,
    ok: Option<bool>,
    error: Option<Raw>,
    /// Only `agent exec` gives this and the rest. It is all the text of the turn.
    #[serde(rename = "final")]
    final_text: Option<String>,
    model: Option<String>,
    #[serde(default, deserialize_with = "json::lenient")]
    usage: Tokens,
    cost_usd: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    text: Option<String>,
    is_error: Option<bool>,
    is_reasoning: Option<bool>,
    is_commentary: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    agent_meta: Option<AgentMeta>,
    aborted: Option<bool>,
    error: Option<Raw>,
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AgentMeta {
    session_id: Option<String>,
    model: Option<String>,
    #[serde(default, deserialize_with = "json::lenient")]
    usage: Tokens,
    cost_usd: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
}

impl Reply {
    /// `None` for any other JSON, such as a plugin's log record.
    pub fn parse(document: &str) -> Option<Self> {
        let reply = json::parse::<Self>(document)?;
        let is_gateway_envelope = reply.run_id.is_some() && reply.status.is_some();
        let is_error_envelope = reply.ok == Some(false) && reply.error.is_some();
        if reply.has_turn() || is_gateway_envelope || is_error_envelope {
            Some(reply)
        } else {
            None
        }
    }

    fn has_turn(&self) -> bool {
        let has_agent_meta = self
            .meta
            .as_ref()
            .is_some_and(|meta| meta.agent_meta.is_some());
        let wraps_turn = self.result.as_deref().is_some_and(Self::has_turn);
        self.payloads.is_some() || has_agent_meta || wraps_turn
    }

    /// The error in OpenClaw's own words. One that repeats a payload may be about a tool call.
    pub fn own_error(&self) -> Option<String> {
        let turn = self.result.as_deref().unwrap_or(self);
        let turn_error = turn.meta.as_ref().and_then(|meta| meta.error.as_ref());
        let error = error_text(self.error.as_ref().or(turn_error)?);

        let mut payloads = turn.payloads.iter().flatten();
        let repeats_payload = payloads.any(|payload| payload.text.as_ref() == Some(&error));
        if repeats_payload { None } else { Some(error) }
    }

    /// Shows the turn, and judges it.
    pub fn report(self, out: &mut Output) -> Outcome {
        if self.final_text.is_some() {
            return self.report_exec(out);
        }

        let has_turn = self.has_turn();
        let envelope_error = self.error.as_ref().map(error_text);
        let status_error = self.gateway_status_error();

        let turn_outcome = match self.result {
            Some(turn) => turn.report_turn(out),
            None => self.report_turn(out),
        };

        if let Some(error) = envelope_error {
            return Outcome::failed(error).with_answer(turn_outcome.text);
        }
        // The turn's own error says more than the Gateway's status does.
        if let Some(error) = status_error
            && turn_outcome.error.is_none()
        {
            return Outcome::failed(error).with_answer(turn_outcome.text);
        }
        if !has_turn {
            return Outcome::failed("the Gateway's reply has no result");
        }
        turn_outcome
    }

    fn report_exec(self, out: &mut Output) -> Outcome {
        self.usage.report(self.model.as_deref(), self.cost_usd, out);

        let content = show_payloads(self.payloads.unwrap_or_default(), out);
        let mut answer = content.answer;
        if answer.is_empty() {
            answer = self.final_text.unwrap_or_default();
        }

        let error = self.error.as_ref().map(error_text).or(content.first_error);
        let outcome = match error {
            Some(error) => Outcome::failed(error),
            None if self.ok == Some(true) => Outcome::completed(""),
            None => Outcome::failed("the turn ended in an error"),
        };
        outcome.with_answer(answer)
    }

    fn gateway_status_error(&self) -> Option<String> {
        let status = self.status.as_deref()?;
        if status == "ok" {
            return None;
        }

        let error = format!("the Gateway gave the status `{status}`");
        match &self.summary {
            Some(summary) => Some(format!("{error}: {summary}")),
            None => Some(error),
        }
    }

    fn report_turn(self, out: &mut Output) -> Outcome {
        let meta = self.meta.unwrap_or_default();
        if let Some(agent_meta) = &meta.agent_meta {
            agent_meta.report(out);
        }

        let content = show_payloads(self.payloads.unwrap_or_default(), out);
        if meta.stop_reason.as_deref() == Some("length") {
            out.warn("the answer was cut off at the model's output limit");
        }
        judge_turn(&meta, content)
    }
}

impl AgentMeta {
    fn report(&self, out: &mut Output) {
        if let Some(id) = &self.session_id {
            out.session_id(id);
        }
        self.usage.report(self.model.as_deref(), self.cost_usd, out);
    }
}

impl Tokens {
    fn report(&self, model: Option<&str>, cost_usd: Option<f64>, out: &mut Output) {
        let usage = Usage::new(
            model.unwrap_or_default(),
            self.input,
            self.output,
            self.cache_read,
            self.cache_write,
        );
        let usage = usage.cost(usd_ticks(cost_usd.unwrap_or_default()));
        if usage.is_zero() {
            out.usage(Vec::new());
        } else {
            out.usage(vec![usage]);
        }
    }
}

/// What the outcome needs from a turn's payloads.
#[derive(Default)]
struct TurnContent {
    /// The last payload of ordinary text.
    answer: String,
    has_shown_text: bool,
    first_error: Option<String>,
}

fn show_payloads(payloads: Vec<Payload>, out: &mut Output) -> TurnContent {
    let mut content = TurnContent::default();
    for payload in payloads {
        let text = payload.text.unwrap_or_default();
        if payload.is_error == Some(true) {
            out.error(&text);
            if content.first_error.is_none() {
                content.first_error = Some(text);
            }
        } else if payload.is_reasoning == Some(true) {
            out.thinking(text);
        } else if !text.is_empty() {
            let separator = if content.has_shown_text { "\n\n" } else { "" };
            out.text(format!("{separator}{text}"));
            content.has_shown_text = true;
            if payload.is_commentary != Some(true) {
                content.answer = text;
            }
        }
    }
    content
}

fn judge_turn(meta: &Meta, content: TurnContent) -> Outcome {
    let error = meta.error.as_ref().map(error_text).or(content.first_error);
    if meta.aborted == Some(true) {
        let error = error.unwrap_or_else(|| "the turn was aborted".into());
        return Outcome::aborted(error).with_answer(content.answer);
    }

    let failed = error.is_some() || meta.stop_reason.as_deref() == Some("error");
    if !failed {
        return Outcome::completed(content.answer);
    }

    match error {
        Some(error) if !error.is_empty() => Outcome::failed(error).with_answer(content.answer),
        _ => {
            let error = format!("the turn ended in an error. {}", content.answer);
            Outcome::failed(error.trim_end())
        }
    }
}

/// An error is a string, or an object with a `message`.
fn error_text(raw: &Raw) -> String {
    #[derive(Deserialize)]
    struct Error {
        message: String,
    }

    match json::from_raw::<Error>(raw) {
        Some(error) => error.message,
        None => json::text(raw),
    }
}
