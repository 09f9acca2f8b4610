//! Running in the host's sandbox.
//!
//! Without yolo, it is codex's own sandbox that refuses things, so that stays on wherever it can
//! start inside the host's.

use paseka_adapter::{Launch, Request, Step};
use serde_json::{Value, json};

use crate::launch::Mode;
use crate::thread::sandbox_mode;

const PROBE_STEP: &str = "try-sandbox";

/// The keys of codex's config that turn off the provider's web search, account connectors, the
/// plugin catalog, updates and telemetry.
pub fn overrides() -> [(&'static str, Value); 5] {
    [
        ("web_search", json!("disabled")),
        ("features.apps", json!(false)),
        ("features.plugins", json!(false)),
        ("check_for_update_on_startup", json!(false)),
        ("analytics.enabled", json!(false)),
    ]
}

/// Finds out whether codex's own sandbox starts, and says what follows if it does not.
pub fn probe_inner_sandbox(request: &Request, launch: &mut Launch) {
    if !request.confined || request.yolo {
        return;
    }

    if request.step(PROBE_STEP).is_none() {
        let probe = Step::run(PROBE_STEP, &["sandbox", "--", "true"]);
        launch.before.push(probe);
    } else if replaces_inner_sandbox(request) {
        launch.warn(
            "codex's own sandbox cannot start inside paseka's, \
             so codex may edit the workspace, but needs `allow` or yolo to run commands",
        );
    } else if inner_sandbox_fails(request) {
        launch.warn(
            "codex's own sandbox cannot start inside paseka's, so its commands will fail; \
             it needs a user other than root, and nested user namespaces",
        );
    }
}

/// Whether codex runs without its own sandbox, and must ask the adapter before it acts.
pub fn replaces_inner_sandbox(request: &Request) -> bool {
    let can_ask = Mode::of(request) == Mode::AppServer;
    can_ask && sandbox_mode(request) == "workspace-write" && inner_sandbox_fails(request)
}

/// Any other failure, such as that of a version with another syntax, says nothing of the sandbox.
fn inner_sandbox_fails(request: &Request) -> bool {
    let probe = request.step(PROBE_STEP);
    request.confined && matches!(probe, Some(Err(error)) if error.contains("bwrap"))
}
