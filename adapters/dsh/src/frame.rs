//! The frames that dsh prints, and the one that cancels its task.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Cause, Usage};
use serde::{Deserialize, Serialize};

use crate::PROTOCOL_VERSION;

/// The fields of all kinds of frame together, so that a line is read in one pass.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Frame {
    #[serde(rename = "v")]
    pub version: Option<u64>,
    #[serde(rename = "type")]
    pub kind: String,
    request_id: Option<String>,
    pub session_id: Option<String>,
    pub resumed: Option<bool>,
    pub content: Option<String>,
    pub call_id: Option<String>,
    pub name: Option<String>,
    arguments: Option<Raw>,
    output: Option<Raw>,
    pub is_error: Option<bool>,
    provider: Option<String>,
    model: Option<String>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    status: Option<String>,
    stop_reason: Option<String>,
    pub resume_rejected: Option<bool>,
    error: Option<Raw>,
    code: Option<String>,
    message: Option<String>,
}

impl Frame {
    /// A frame that names no request belongs to every request.
    pub fn belongs_to(&self, request_id: &str) -> bool {
        match self.request_id.as_deref() {
            None | Some("") => true,
            Some(id) => id == request_id,
        }
    }

    /// The input of a `tool_call`, as JSON. The arguments are JSON inside a string, as the model
    /// wrote it, so they may be malformed.
    pub fn tool_input(&self) -> String {
        let text = self
            .arguments
            .as_deref()
            .map(json::text)
            .unwrap_or_default();
        let parsed = json::parse::<Raw>(&text);
        if parsed.is_none() && !text.is_empty() {
            let quoted = json::to_string(&text);
            return format!(r#"{{"raw":{quoted}}}"#);
        }
        json::input(parsed)
    }

    /// The output of a `tool_result` or of a `result`.
    pub fn output_text(&self) -> String {
        self.output.as_deref().map(json::text).unwrap_or_default()
    }

    pub fn usage(&self) -> Usage {
        Usage::new(
            &self.model_name(),
            self.input_tokens.unwrap_or_default(),
            self.output_tokens.unwrap_or_default(),
            self.cache_read_tokens.unwrap_or_default(),
            self.cache_write_tokens.unwrap_or_default(),
        )
    }

    fn model_name(&self) -> String {
        let Some(model) = &self.model else {
            return String::new();
        };
        match self.provider.as_deref() {
            None | Some("") => model.clone(),
            Some(provider) => format!("{provider}/{model}"),
        }
    }

    pub fn status(&self) -> &str {
        self.status.as_deref().unwrap_or_default()
    }

    pub fn hit_output_limit(&self) -> bool {
        matches!(
            self.stop_reason.as_deref(),
            Some("max-tokens" | "max_tokens" | "length")
        )
    }

    /// Why a `result` is not a success.
    pub fn result_error(&self) -> String {
        let Some(error) = &self.error else {
            return format!("dsh ended with the status `{}`", self.status());
        };

        // The error is a string, or an object with the fields of a `protocol_error`.
        let message = json::from_raw::<Self>(error).and_then(Self::into_error_message);
        message.unwrap_or_else(|| json::text(error))
    }

    /// What the code of a `result`'s error says.
    pub fn cause(&self) -> Option<Cause> {
        let error: Self = json::from_raw(self.error.as_deref()?)?;
        match error.code?.as_str() {
            "AUTH" | "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL" => Some(Cause::Auth),
            "RATE_LIMIT" => Some(Cause::RateLimit),
            // The code covers both an empty balance and a plan's window. DeepSeek has only the first.
            "QUOTA" => error
                .message
                .as_deref()
                .and_then(Cause::of_error)
                .or(Some(Cause::Credit)),
            "CONTEXT_WINDOW_EXCEEDED" => Some(Cause::Context),
            "TRANSPORT" | "TIMEOUT" | "STREAM_CLOSED" => Some(Cause::Network),
            _ => None,
        }
    }

    /// The code and the message of a `protocol_error`, or whichever of them it has.
    pub fn into_error_message(self) -> Option<String> {
        match (self.code, self.message) {
            (Some(code), Some(message)) => Some(format!("{code}: {message}")),
            (code, message) => message.or(code),
        }
    }
}

#[derive(Serialize)]
pub struct Cancel<'a> {
    #[serde(rename = "v")]
    version: u64,
    #[serde(rename = "type")]
    kind: &'static str,
    request_id: &'a str,
}

impl<'a> Cancel<'a> {
    pub fn new(request_id: &'a str) -> Self {
        Self {
            version: PROTOCOL_VERSION,
            kind: "cancel",
            request_id,
        }
    }
}
