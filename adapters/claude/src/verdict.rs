//! What a `result` line means, and how a failure is explained.

use paseka_adapter::json::{self, lenient};
use paseka_adapter::{Outcome, ResumeVerdict};
use serde::Deserialize;

use crate::vendor::Vendor;

pub const ROOT_FIX: &str = "run as another user, turn yolo off, or set IS_SANDBOX=1 in the bee's `env` if this machine is disposable";
const SESSION_GONE: &[&str] = &[
    "no conversation found",
    "no saved session found",
    "已绑定另外",
];
const SIGNED_OUT: &[&str] = &[
    "not logged in",
    "failed to authenticate",
    "invalid api key",
    "api error: 401",
    "no auth type",
    "/login",
];
const MORE_TURNS: &str = "raise the option `max_turns`, or continue with `paseka session resume`";
const HINTS: &[(&str, &str)] = &[
    ("root/sudo privileges", ROOT_FIX),
    ("maximum number of turns", MORE_TURNS),
    ("max session turns", MORE_TURNS),
];

/// Each field is lenient: a result that cannot be read would leave the run waiting for one.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ending {
    #[serde(deserialize_with = "lenient")]
    subtype: String,
    #[serde(deserialize_with = "lenient")]
    is_error: bool,
    #[serde(deserialize_with = "lenient")]
    result: String,
    #[serde(deserialize_with = "lenient")]
    errors: Vec<String>,
    #[serde(deserialize_with = "lenient")]
    error: Failure,
    #[serde(deserialize_with = "lenient")]
    terminal_reason: String,
    #[serde(deserialize_with = "lenient")]
    pub stop_reason: String,
    #[serde(deserialize_with = "lenient")]
    pub permission_denials: Vec<Denial>,
}

#[derive(Default, Deserialize)]
struct Failure {
    message: String,
}

#[derive(Deserialize)]
pub struct Denial {
    pub tool_name: String,
}

impl Ending {
    pub fn parse(line: &str) -> Self {
        json::parse(line).unwrap_or(Self {
            is_error: true,
            ..Self::default()
        })
    }

    /// An API error has the subtype `success` too.
    pub fn is_failure(&self) -> bool {
        self.is_error || self.overflowed() || !matches!(self.subtype.as_str(), "success" | "")
    }

    fn overflowed(&self) -> bool {
        self.terminal_reason == "prompt_too_long"
    }

    pub fn outcome(self, vendor: Vendor, last_text: String) -> Outcome {
        let overflowed = self.overflowed();
        if !self.is_failure() {
            return Outcome::completed(if self.result.is_empty() {
                last_text
            } else {
                self.result
            });
        }
        if self.terminal_reason.starts_with("aborted") {
            return Outcome::aborted(format!("{} was interrupted", vendor.id()));
        }
        let words = [
            self.errors.join("; "),
            self.error.message,
            self.result,
            self.terminal_reason,
            self.subtype,
        ];
        let error = words
            .into_iter()
            .find(|words| !words.is_empty() && words != "success");
        let error =
            error.unwrap_or_else(|| format!("{} reported an error, without a reason", vendor.id()));
        // A history that no longer fits the context would fail again in the same way.
        Outcome {
            forget_session: overflowed,
            ..Outcome::failed(error)
        }
    }
}

/// Adds the hint and the resume verdict to a failure.
pub fn explain(vendor: Vendor, mut failure: Outcome, resumed: bool, stderr: &str) -> Outcome {
    let gone = failure.error_has(SESSION_GONE) || Outcome::failed(stderr).error_has(SESSION_GONE);
    if resumed && (gone || failure.forget_session) {
        failure.forget_session = true;
        return failure.resume(ResumeVerdict::Rejected);
    }
    if failure.error_has(SIGNED_OUT) {
        let (id, key) = (vendor.id(), vendor.credential());
        return failure.hint(format!(
            "set {key} to a valid key, or run `{id}` and sign in"
        ));
    }
    failure.hint_from(HINTS)
}
