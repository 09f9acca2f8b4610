//! Grok's private notifications. They tell what ACP's stop reason leaves out.

use paseka_adapter::{Cause, Outcome, Output, Request, Usage, json};
use paseka_jsonrpc::params_of;
use serde::Deserialize;

use crate::retry::Retry;
use crate::stop::STREAM_CUT;

pub const NOTIFICATION_METHOD: &str = "_x.ai/session_notification";
pub const PROMPT_COMPLETE_METHOD: &str = "_x.ai/session/prompt_complete";

/// The model whose responses came with token counts earlier in the session.
const COUNTED_MODEL_MEMO: &str = "counted-model";

#[derive(Deserialize)]
struct Notification {
    update: Update,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Update {
    #[serde(rename = "sessionUpdate")]
    tag: String,
    #[serde(deserialize_with = "json::lenient")]
    usage: Option<ResponseCounts>,
    /// The cause of a retry.
    reason: Option<String>,
    /// The cause of a failure that is not retried.
    message: Option<String>,
    error_type: Option<String>,
}

/// Unlike the counts of a whole turn, these leave the cache out of the input.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseCounts {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
}

impl ResponseCounts {
    fn to_usage(&self) -> Usage {
        Usage::new(
            "",
            self.input_tokens,
            self.output_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
        )
    }
}

/// What a notification means for the rest of the turn.
pub enum News {
    /// What one model call used.
    Usage(Usage),
    Retry(Retry),
}

/// Watches the model's responses. Grok takes a stream that is cut off for a whole one, and the only
/// sign is that the token counts, which come last, are missing.
#[derive(Default)]
pub struct Responses {
    model: String,
    counted_in_earlier_run: bool,
    counted_in_this_run: bool,
    last_lacks_counts: bool,
}

impl Responses {
    pub fn new(request: &Request, model: &str) -> Self {
        Self {
            model: model.into(),
            counted_in_earlier_run: request.memo(COUNTED_MODEL_MEMO) == Some(model),
            ..Self::default()
        }
    }

    pub fn read_notification(&mut self, line: &str, out: &mut Output) -> Option<News> {
        let Notification { update } = params_of(line)?;
        match update.tag.as_str() {
            "response_completed" => {
                self.on_response(&update, out);
                Some(News::Usage(update.usage?.to_usage()))
            }
            "retry_state" => report_retry(update, out).map(News::Retry),
            _ => None,
        }
    }

    fn on_response(&mut self, update: &Update, out: &mut Output) {
        self.last_lacks_counts = update.usage.is_none();
        if update.usage.is_some() && !self.counted_in_this_run {
            self.counted_in_this_run = true;
            out.remember(COUNTED_MODEL_MEMO, &self.model);
        }
    }

    /// Gives a failure if the last response was cut off, and warns if that cannot be told.
    pub fn check_last(&self, turn_has_tokens: bool, out: &mut Output) -> Option<Outcome> {
        // A build that gives counts only for the whole turn has none in any response.
        let counts_only_turns = turn_has_tokens && !self.counted_in_this_run;
        if !self.last_lacks_counts || counts_only_turns {
            return None;
        }

        if self.counted_in_this_run || self.counted_in_earlier_run {
            let error = format!("{STREAM_CUT}: only its last response has no token counts");
            return Some(Outcome::failed(error).cause(Cause::Network));
        }
        out.warn(
            "the answer may be cut off: the model's stream ended without token counts, \
             so it either broke or comes from a provider that sends none",
        );
        None
    }
}

fn report_retry(update: Update, out: &mut Output) -> Option<Retry> {
    let mut notice = update.reason.or(update.message)?;
    if update.error_type.as_deref() == Some("rate_limited") {
        notice = format!("rate limited: {notice}");
    }
    out.log("warn", &notice);
    Some(Retry::new(&notice))
}

/// Why Grok cancelled its turn. It is in the params of `prompt_complete`, and in the `_meta` of
/// the reply to the prompt.
#[derive(Default, Deserialize)]
pub struct Cancellation {
    #[serde(rename = "cancellationCategory")]
    pub category: String,
    #[serde(rename = "cancellationContext")]
    #[serde(default, deserialize_with = "json::lenient")]
    pub context: CancellationContext,
}

#[derive(Default, Deserialize)]
pub struct CancellationContext {
    pub tool_name: Option<String>,
    pub reason: Option<String>,
}

impl Cancellation {
    pub fn is_for_permission(&self) -> bool {
        self.category == "PermissionRejected"
    }
}
