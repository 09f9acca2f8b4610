//! What one of Kimi's `wire.jsonl` files says about this run.

use paseka_adapter::{Usage, json};
use serde::Deserialize;

/// Most lines are of other types, and looking for these words saves parsing them.
const TYPES_READ: &[&str] = &[
    "usage.record",
    "step.end",
    "turn.step.retrying",
    "turn.ended",
];

#[derive(Default)]
pub struct Wire {
    /// What each model call used.
    pub usage: Vec<Usage>,
    pub ending: Ending,
}

/// How the agent's work ended. Over ACP, Kimi reports each of these as a good ending.
#[derive(Default)]
pub enum Ending {
    #[default]
    Whole,
    OutputLimit,
    StreamCut,
    /// Kimi was waiting to call the model again after this error.
    Retrying(String),
    Failed(String),
}

/// One line, or the event inside one. A step is one call to the model.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    r#type: String,
    time: Option<u64>,
    #[serde(deserialize_with = "json::lenient")]
    event: Option<Box<Record>>,
    #[serde(deserialize_with = "json::lenient")]
    model: String,
    #[serde(deserialize_with = "json::lenient")]
    usage: Counts,
    finish_reason: Option<String>,
    provider_finish_reason: Option<String>,
    raw_finish_reason: Option<String>,
    reason: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    error: TurnError,
    error_message: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    status_code: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    input_other: u64,
    output: u64,
    input_cache_read: u64,
    input_cache_creation: u64,
}

#[derive(Default, Deserialize)]
struct TurnError {
    message: Option<String>,
    code: Option<String>,
}

impl Wire {
    /// A resumed session's file has the records of earlier runs too. They are skipped.
    pub fn parse(file_text: &str, started_ms: u64) -> Self {
        let mut wire = Self::default();
        for line in file_text.lines() {
            if !TYPES_READ.iter().any(|name| line.contains(name)) {
                continue;
            }
            let Some(mut record) = json::parse::<Record>(line) else {
                continue;
            };
            if record.time.is_some_and(|time| time < started_ms) {
                continue;
            }
            match record.event.take() {
                Some(event) => wire.read(*event),
                None => wire.read(record),
            }
        }
        wire
    }

    fn read(&mut self, record: Record) {
        match record.r#type.as_str() {
            "usage.record" => self.usage.push(record.to_usage()),
            "step.end" => self.on_step_end(&record),
            "turn.step.retrying" => self.ending = Ending::Retrying(record.retry_cause()),
            "turn.ended" => self.on_turn_end(record),
            _ => {}
        }
    }

    fn on_step_end(&mut self, step: &Record) {
        match step.finish_reason.as_deref() {
            Some("end_turn") | None if step.was_cut() => self.ending = Ending::StreamCut,
            Some("end_turn" | "tool_use") | None => self.ending = Ending::Whole,
            Some("max_tokens") => self.ending = Ending::OutputLimit,
            // The cause of a step that failed or was interrupted is in another record.
            Some(_) => {}
        }
    }

    fn on_turn_end(&mut self, turn: Record) {
        let had_an_error = matches!(self.ending, Ending::Retrying(_) | Ending::Failed(_));
        match turn.reason.as_deref() {
            Some("failed") => {
                let cause = turn.error.message.or(turn.error.code);
                let cause = cause.unwrap_or_else(|| "kimi's turn failed".into());
                self.ending = Ending::Failed(cause);
            }
            Some("completed") if had_an_error => self.ending = Ending::Whole,
            _ => {}
        }
    }
}

impl Record {
    fn to_usage(&self) -> Usage {
        Usage::new(
            &self.model,
            self.usage.input_other,
            self.usage.output,
            self.usage.input_cache_read,
            self.usage.input_cache_creation,
        )
    }

    /// A provider sends its finish reason and its output count last. It may send the input counts
    /// first, so they show nothing.
    fn was_cut(&self) -> bool {
        self.provider_finish_reason.is_none()
            && self.raw_finish_reason.is_none()
            && self.usage.output == 0
    }

    fn retry_cause(&self) -> String {
        let message = self.error_message.as_deref().unwrap_or("an unnamed error");
        match self.status_code {
            Some(429) => format!("rate limited (HTTP 429): {message}"),
            Some(status) => format!("HTTP {status}: {message}"),
            None => message.into(),
        }
    }
}
