//! Opening a thread: what is asked for, and what codex says that it granted.

use paseka_adapter::{Outcome, Output, Request, ResumeVerdict, json};
use paseka_jsonrpc::RpcError;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp;

/// Always named, so that a resumed thread does not keep the rights of an earlier run.
pub fn sandbox(request: &Request) -> &str {
    match request {
        Request { plan: true, .. } => "read-only",
        Request { yolo: true, .. } => "danger-full-access",
        _ => request.option("sandbox").unwrap_or("workspace-write"),
    }
}

/// Codex drops the priority tier unless its `fast_mode` feature is on.
pub fn is_fast(request: &Request) -> bool {
    matches!(request.option("service_tier"), Some("priority" | "fast"))
}

/// The method that opens the thread, and its params.
///
/// They name no `cwd`. Codex then uses its own, and has no reason to record the folder as trusted.
pub fn open(request: &Request) -> (&'static str, Value) {
    let mut config = json!({});
    if let Some(servers) = mcp::table(request, true, &mut Vec::new()) {
        config["mcp_servers"] = servers;
    }
    if let Some(effort) = &request.reasoning {
        config["model_reasoning_effort"] = json!(effort);
    }
    if is_fast(request) {
        config["features.fast_mode"] = json!(true);
    }
    let mut params = json!({
        "model": request.model,
        "serviceTier": request.option("service_tier"),
        "developerInstructions": request.system_prompt.as_ref().map(|system| &system.text),
        "config": config,
    });
    if request.command.is_none() {
        params["sandbox"] = json!(sandbox(request));
        // With `never`, a write that the sandbox stops would leave nothing to warn about.
        params["approvalPolicy"] = json!(if request.yolo { "never" } else { "on-request" });
        // The user's config may hand approvals to a model, which could grant them.
        params["approvalsReviewer"] = json!("user");
    }
    let Some(id) = request.resume_id() else {
        return ("thread/start", params);
    };
    params["threadId"] = json!(id);
    // Otherwise the reply is the whole history, on one line.
    params["excludeTurns"] = json!(true);
    ("thread/resume", params)
}

/// The reply to `thread/start` or `thread/resume`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Opened {
    pub thread: Identified,
    #[serde(deserialize_with = "json::lenient")]
    pub model: String,
    #[serde(deserialize_with = "json::lenient")]
    sandbox: Sandbox,
    service_tier: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Identified {
    pub id: String,
}

#[derive(Default, Deserialize)]
struct Sandbox {
    r#type: String,
}

impl Opened {
    /// Why the turn must not start, if it must not. Managed settings can overrule a request.
    pub fn objection(&self, request: &Request, out: &mut Output) -> Option<Outcome> {
        if self.thread.id.is_empty() {
            return Some(Outcome::failed(
                "codex opened a thread and gave no id for it",
            ));
        }
        if request.plan && self.sandbox.r#type != "readOnly" {
            let failure =
                Outcome::failed("plan cannot be enforced: codex did not grant a read-only sandbox");
            return Some(
                failure.hint("look for a managed setting that forbids the read-only sandbox"),
            );
        }
        let tier = request
            .option("service_tier")
            .filter(|tier| *tier != "default");
        if let (Some(tier), None) = (tier, &self.service_tier) {
            out.warn(format!(
                "codex did not accept the service tier `{tier}` for this model"
            ));
        }
        None
    }
}

/// The outcome of an error reply to `thread/resume`.
pub fn resume_failure(error: &RpcError) -> Outcome {
    let failure = Outcome::failed(format!("`thread/resume` failed: {error}"));
    let gone = [
        "no rollout found",
        "invalid session id",
        "invalid thread id",
        "thread not found",
        "is archived",
    ];
    let verdict = if failure.error_has(&gone) {
        ResumeVerdict::Rejected
    } else if failure.error_has(&["active writer"]) {
        ResumeVerdict::Transient
    } else if failure.error_has(&["configuration"]) {
        ResumeVerdict::NotRejected
    } else {
        ResumeVerdict::Unknown
    };
    failure.resume(verdict)
}
