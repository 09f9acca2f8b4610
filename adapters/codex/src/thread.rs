//! Opening a thread: what is asked for, and what codex says that it granted.

use paseka_adapter::{Outcome, Output, Request, ResumeVerdict, json};
use paseka_jsonrpc::{MethodCall, RpcError};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::confinement::replaces_inner_sandbox;
use crate::mcp::{self, Channel};

const THREAD_GONE_ERRORS: &[&str] = &[
    "no rollout found",
    "invalid session id",
    "invalid thread id",
    "thread not found",
    "is archived",
];

/// Every run names a mode, so that a resumed thread does not keep the rights of an earlier run.
pub fn sandbox_mode(request: &Request) -> &str {
    if request.plan {
        "read-only"
    } else if request.yolo {
        "danger-full-access"
    } else {
        request.option("sandbox").unwrap_or("workspace-write")
    }
}

/// Codex drops the priority tier unless its `fast_mode` feature is on.
pub fn needs_fast_mode(request: &Request) -> bool {
    matches!(request.option("service_tier"), Some("priority" | "fast"))
}

/// The call that starts a thread, or resumes one.
///
/// It names no `cwd`. Codex then uses its own, and has no reason to record the folder as trusted.
pub fn open_call(request: &Request) -> MethodCall {
    let instructions = request.system_prompt.as_ref().map(|system| &system.text);
    let mut params = json!({
        "model": request.model,
        "serviceTier": request.option("service_tier"),
        "developerInstructions": instructions,
        "config": config_overrides(request),
    });

    if request.command.is_none() {
        let (sandbox, approval_policy) = if request.yolo {
            (sandbox_mode(request), "never")
        } else if replaces_inner_sandbox(request) {
            // With this policy codex asks before every patch and command.
            ("danger-full-access", "untrusted")
        } else {
            // With `never`, a write that the sandbox stops would leave nothing to warn about.
            (sandbox_mode(request), "on-request")
        };
        params["approvalPolicy"] = json!(approval_policy);
        // The user's config may hand approvals to a model, which could grant them.
        params["approvalsReviewer"] = json!("user");
        params["sandbox"] = json!(sandbox);
    }

    let Some(thread_id) = request.resume_id() else {
        return MethodCall {
            method: "thread/start",
            params,
        };
    };
    params["threadId"] = json!(thread_id);
    // Without this, the reply is the thread's whole history on one line.
    params["excludeTurns"] = json!(true);
    MethodCall {
        method: "thread/resume",
        params,
    }
}

fn config_overrides(request: &Request) -> Value {
    let mut config = json!({});
    if let Some(bee_servers) = &request.mcp_servers
        && request.command.is_none()
    {
        let table = mcp::server_table(request, bee_servers, Channel::Stdin);
        config["mcp_servers"] = Value::Object(table.entries);
    }
    if let Some(effort) = &request.reasoning {
        config["model_reasoning_effort"] = json!(effort);
    }
    if needs_fast_mode(request) {
        config["features.fast_mode"] = json!(true);
    }
    config
}

/// The reply to `thread/start` or `thread/resume`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenedThread {
    pub thread: Thread,
    #[serde(deserialize_with = "json::lenient")]
    pub model: String,
    #[serde(deserialize_with = "json::lenient")]
    sandbox: Sandbox,
    service_tier: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Thread {
    pub id: String,
}

#[derive(Default, Deserialize)]
struct Sandbox {
    r#type: String,
}

impl OpenedThread {
    /// Gives a failure if the turn must not start. Managed settings can overrule what was asked.
    pub fn check(&self, request: &Request, out: &mut Output) -> Option<Outcome> {
        if self.thread.id.is_empty() {
            let failure = Outcome::failed("codex opened a thread and gave no id for it");
            return Some(failure);
        }

        if request.plan && self.sandbox.r#type != "readOnly" {
            let error = "plan cannot be enforced: codex did not grant a read-only sandbox";
            let hint = "look for a managed setting that forbids the read-only sandbox";
            return Some(Outcome::failed(error).hint(hint));
        }

        if let Some(tier) = request.option("service_tier")
            && tier != "default"
            && self.service_tier.is_none()
        {
            out.warn(format!(
                "codex did not accept the service tier `{tier}` for this model"
            ));
        }
        None
    }
}

/// The outcome of an error reply to `thread/resume`.
pub fn resume_failure(error: &RpcError) -> Outcome {
    let failure = error.to_failure("thread/resume");
    let verdict = if failure.error_has(THREAD_GONE_ERRORS) {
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
