//! What the words of a failure say about its cause.

use paseka_adapter::{Cause, Outcome};

use crate::vendor::Vendor;

pub const ROOT_HINT: &str = "run as another user, turn yolo off, \
    or set IS_SANDBOX=1 in the bee's `env` if this machine is disposable";
const MAX_TURNS_HINT: &str =
    "raise the option `max_turns`, or continue with `paseka session resume`";
const HINTS: &[(&str, &str)] = &[
    ("root/sudo privileges", ROOT_HINT),
    ("maximum number of turns", MAX_TURNS_HINT),
    ("max session turns", MAX_TURNS_HINT),
];

const SESSION_GONE_PHRASES: &[&str] = &[
    "no conversation found",
    "no saved session found",
    // In English: "is already bound to another".
    "已绑定另外",
];
const SIGNED_OUT_PHRASES: &[&str] = &[
    "not logged in",
    "failed to authenticate",
    "invalid api key",
    "api error: 401",
    "no auth type",
    "/login",
];

/// Whether the agent says, in its error or on stderr, that it cannot resume the session.
pub fn is_session_gone(failure: &Outcome, stderr: &str) -> bool {
    let stderr_as_failure = Outcome::failed(stderr);
    failure.error_has(SESSION_GONE_PHRASES) || stderr_as_failure.error_has(SESSION_GONE_PHRASES)
}

/// Adds what the user can do about the failure, if its words are known.
pub fn add_hint(vendor: Vendor, mut failure: Outcome) -> Outcome {
    // Qwen says this before its first request, so there is no error event for it.
    if failure.error_has(&["no auth type is selected"]) {
        failure = failure.cause(Cause::Auth);
    }
    if failure.error_has(SIGNED_OUT_PHRASES) {
        let key = vendor.key_variable();
        let id = vendor.id();
        let hint = format!("set {key} to a valid key, or run `{id}` and sign in");
        return failure.hint(hint);
    }
    failure.hint_from(HINTS)
}
