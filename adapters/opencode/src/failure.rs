//! What an `error` event says.

use paseka_adapter::Cause;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;

use crate::rejection::Rejection;

pub struct Failure {
    pub text: String,
    /// The provider refused the request as too long. Version 1 then compacts and tries again.
    pub is_context_overflow: bool,
    pub rejection: Rejection,
}

/// Version 1 has a `name`, and nests the rest in `data`. Version 2 has a `type`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    name: Option<String>,
    #[serde(rename = "type", deserialize_with = "json::lenient")]
    kind: String,
    message: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    status: Option<u16>,
    #[serde(deserialize_with = "json::lenient")]
    response: Response,
    #[serde(deserialize_with = "json::lenient")]
    data: ErrorData,
}

#[derive(Default, Deserialize)]
struct Response {
    body: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ErrorData {
    message: Option<String>,
    status_code: Option<u16>,
    #[serde(deserialize_with = "json::lenient")]
    response_body: String,
    #[serde(deserialize_with = "json::lenient")]
    response_headers: Headers,
}

#[derive(Default, Deserialize)]
struct Headers {
    #[serde(rename = "retry-after")]
    retry_after: String,
}

impl Failure {
    pub fn new(text: String, rejection: Rejection) -> Self {
        Self {
            text,
            is_context_overflow: false,
            rejection,
        }
    }

    pub fn of(raw: Option<&Raw>) -> Self {
        let error: Error = raw.and_then(|raw| json::from_raw(raw)).unwrap_or_default();
        let mut text = match (error.message(), raw) {
            (Some(message), _) => message.into(),
            (None, Some(raw)) => json::text(raw),
            (None, None) => "unknown error".into(),
        };
        let rejection = error.rejection(&text);

        match error.status() {
            None | Some(CUT_STREAM_STATUS) => {}
            Some(429) => text = format!("rate limit: {text} (HTTP 429)"),
            Some(status) => text = format!("{text} (HTTP {status})"),
        }
        Self {
            text,
            is_context_overflow: error.name.as_deref() == Some("ContextOverflowError"),
            rejection,
        }
    }
}

/// Version 2 gives this status for a stream that broke off.
const CUT_STREAM_STATUS: u16 = 200;

impl Error {
    fn message(&self) -> Option<&str> {
        let message = self.data.message.as_deref().or(self.message.as_deref());
        message.or(self.name.as_deref())
    }

    fn status(&self) -> Option<u16> {
        self.data.status_code.or(self.status)
    }

    fn rejection(&self, message: &str) -> Rejection {
        // Only the body has the provider's code, which tells empty credit from a rate limit.
        let words = [message, &self.data.response_body, &self.response.body].join("\n");
        let from_words = Rejection::of_words(&words);

        let cause = self.named_cause().or(from_words.cause);
        Rejection {
            cause: cause.or_else(|| self.general_cause()),
            delay_ms: self.retry_after_ms().or(from_words.delay_ms),
        }
    }

    /// A cause that opencode has worked out, and that the provider's words cannot improve on.
    fn named_cause(&self) -> Option<Cause> {
        match self.name.as_deref().unwrap_or(&self.kind) {
            "ProviderAuthError" | "provider.auth" => Some(Cause::Auth),
            "ContextOverflowError" => Some(Cause::Context),
            "provider.chatgpt-limit" | "provider.free-limit" | "provider.go-limit" => {
                Some(Cause::Quota)
            }
            "provider.budget-limit" | "provider.model-budget-limit" => Some(Cause::Credit),
            "provider.no-route" => Some(Cause::Model),
            _ => None,
        }
    }

    fn general_cause(&self) -> Option<Cause> {
        match (self.kind.as_str(), self.status()) {
            ("provider.quota", _) => Some(Cause::Quota),
            ("provider.rate-limit", _) => Some(Cause::RateLimit),
            ("provider.transport" | "provider.timeout", _) => Some(Cause::Network),
            ("provider.invalid-output", Some(CUT_STREAM_STATUS)) => Some(Cause::Network),
            (_, status) => status.and_then(Cause::of_status),
        }
    }

    fn retry_after_ms(&self) -> Option<u64> {
        let seconds: u64 = self.data.response_headers.retry_after.parse().ok()?;
        Some(seconds.saturating_mul(1000))
    }
}
