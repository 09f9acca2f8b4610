//! The one JSON document that a turn prints.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Outcome, Output, Usage, usd_ticks};
use serde::Deserialize;

/// A local turn's result, or an envelope: a Gateway's around `result`, or the CLI's around `error`.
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
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    text: Option<String>,
    is_error: Option<bool>,
    is_reasoning: Option<bool>,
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
        json::parse::<Self>(document).filter(|reply| {
            reply.has_turn()
                || reply.run_id.is_some() && reply.status.is_some()
                || reply.ok == Some(false) && reply.error.is_some()
        })
    }

    fn has_turn(&self) -> bool {
        self.payloads.is_some()
            || self
                .meta
                .as_ref()
                .is_some_and(|meta| meta.agent_meta.is_some())
            || self.result.as_ref().is_some_and(|result| result.has_turn())
    }

    /// Shows the turn, and judges it.
    pub fn report(mut self, out: &mut Output) -> Outcome {
        let (has_turn, error) = (self.has_turn(), self.error.as_ref().map(error_text));
        let bad_status = self
            .status
            .take()
            .filter(|status| status != "ok")
            .map(|status| {
                let summary = self
                    .summary
                    .take()
                    .map(|summary| format!(": {summary}"))
                    .unwrap_or_default();
                format!("the Gateway gave the status `{status}`{summary}")
            });
        let turn = match self.result.take() {
            Some(result) => result.turn(out),
            None => self.turn(out),
        };
        match error.or(bad_status.filter(|_| turn.error.is_none())) {
            Some(error) => Outcome::failed(error),
            None if !has_turn => Outcome::failed("the Gateway's reply has no result"),
            None => turn,
        }
    }

    fn turn(self, out: &mut Output) -> Outcome {
        let meta = self.meta.unwrap_or_default();
        if let Some(agent) = meta.agent_meta {
            let Tokens {
                input,
                output,
                cache_read,
                cache_write,
            } = agent.usage;
            let usage = Usage::new(
                &agent.model.unwrap_or_default(),
                input,
                output,
                cache_read,
                cache_write,
            )
            .cost(usd_ticks(agent.cost_usd.unwrap_or_default()));
            out.session_id(&agent.session_id.unwrap_or_default());
            out.usage(Vec::from_iter((!usage.is_zero()).then_some(usage)));
        }
        let (mut answer, mut error) = (String::new(), meta.error.as_ref().map(error_text));
        for payload in self.payloads.into_iter().flatten() {
            let text = payload.text.unwrap_or_default();
            if payload.is_error == Some(true) {
                out.error(&text);
                error.get_or_insert(text);
            } else if payload.is_reasoning == Some(true) {
                out.thinking(text);
            } else if !text.is_empty() {
                out.text([if answer.is_empty() { "" } else { "\n\n" }, &text].concat());
                answer = text;
            }
        }
        let stop = meta.stop_reason.unwrap_or_default();
        if stop == "length" {
            out.warn("the answer was cut off at the model's output limit");
        }
        match error {
            _ if meta.aborted == Some(true) => {
                Outcome::aborted(error.unwrap_or_else(|| "the turn was aborted".into()))
            }
            Some(error) if !error.is_empty() => Outcome::failed(error),
            None if stop != "error" => Outcome::completed(answer),
            _ => Outcome::failed(format!("the turn ended in an error. {answer}").trim_end()),
        }
    }
}

/// An error is a string, or an object with a `message`.
fn error_text(error: &Raw) -> String {
    #[derive(Deserialize)]
    struct Error {
        message: String,
    }

    json::from_raw::<Error>(error).map_or_else(|| json::text(error), |error| error.message)
}
