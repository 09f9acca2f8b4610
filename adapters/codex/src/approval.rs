//! Answering the requests that codex would put to a person.

use paseka_adapter::{Output, Request, json};
use paseka_jsonrpc::{excerpt, params_of};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::confinement::replaces_inner_sandbox;
use crate::turn::Turn;
use crate::{shell, workspace};

/// Yolo grants permissions, but it does not make up answers to questions.
const QUESTION_WARNING: &str =
    "codex asked a question, which nobody can answer in an unattended run";

/// The fields of every kind of request that is answered.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    #[serde(rename = "itemId", deserialize_with = "json::lenient")]
    item_id: String,
    #[serde(deserialize_with = "json::lenient")]
    command: Option<String>,
    /// Older versions name none, and ask only about commands.
    #[serde(deserialize_with = "json::lenient")]
    kind: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    cwd: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    message: String,
    #[serde(deserialize_with = "json::lenient")]
    permissions: Map<String, Value>,
    #[serde(rename = "_meta", deserialize_with = "json::lenient")]
    meta: Meta,
}

#[derive(Default, Deserialize)]
struct Meta {
    /// This is set if an MCP elicitation asks for permission to use a tool.
    codex_approval_kind: Option<String>,
}

/// The result to send, or `None` for a method that is neither an approval nor a question.
pub fn answer(
    request: &Request,
    turn: &Turn,
    method: &str,
    line: &str,
    out: &mut Output,
) -> Option<Value> {
    let params: Params = params_of(line).unwrap_or_default();

    let result = match method {
        "item/commandExecution/requestApproval" if is_allowed_command(request, &params) => {
            json!({"decision": "accept"})
        }
        "item/commandExecution/requestApproval" => {
            let action = match params.command {
                Some(command) => format!("run `{}`", excerpt(&command)),
                None => "run a command".into(),
            };
            let decision = decide(request, &action, out);
            json!({"decision": decision})
        }
        "item/fileChange/requestApproval" if is_ordinary_edit(request, turn, &params) => {
            json!({"decision": "accept"})
        }
        "item/fileChange/requestApproval" => {
            let decision = decide(request, "change files", out);
            json!({"decision": decision})
        }
        "item/permissions/requestApproval" => {
            let granted = grant_permissions(request, params.permissions, out);
            json!({"permissions": granted, "scope": "turn"})
        }
        "mcpServer/elicitation/request" if params.meta.codex_approval_kind.is_some() => {
            let action = format!("use an MCP tool ({})", excerpt(&params.message));
            let decision = decide(request, &action, out);
            json!({"action": decision, "content": null})
        }
        "mcpServer/elicitation/request" => {
            out.warn(QUESTION_WARNING);
            json!({"action": "decline", "content": null})
        }
        "item/tool/requestUserInput" => {
            out.warn(QUESTION_WARNING);
            json!({"answers": {}})
        }
        _ => return None,
    };
    Some(result)
}

/// In another folder, a command such as `npm test` would not be the one that the user allowed.
fn is_allowed_command(request: &Request, params: &Params) -> bool {
    let Some(line) = &params.command else {
        return false;
    };
    let starts_a_command = params.kind.as_deref().is_none_or(|kind| kind == "command");
    let folder = params.cwd.as_deref().unwrap_or(&request.workspace);
    if !starts_a_command || !workspace::holds(&request.workspace, folder) {
        return false;
    }

    let script = shell::script_of(line);
    request.allows(script.as_deref().unwrap_or(line))
}

/// Whether this is a patch that codex's own sandbox would have let through, had it started.
fn is_ordinary_edit(request: &Request, turn: &Turn, params: &Params) -> bool {
    let Some(changes) = turn.changes_of(&params.item_id) else {
        return false;
    };
    replaces_inner_sandbox(request) && workspace::holds_changes(&request.workspace, changes)
}

fn decide(request: &Request, action: &str, out: &mut Output) -> &'static str {
    if request.yolo {
        return "accept";
    }
    warn_of_denial(request, action, out);
    "decline"
}

/// Yolo grants the known kinds of permission. Without it, none is granted.
fn grant_permissions(
    request: &Request,
    mut permissions: Map<String, Value>,
    out: &mut Output,
) -> Map<String, Value> {
    if !request.yolo {
        warn_of_denial(request, "widen its sandbox", out);
        return Map::new();
    }

    permissions.retain(|kind, value| {
        let is_known = kind == "network" || kind == "fileSystem";
        is_known && !value.is_null()
    });
    permissions
}

fn warn_of_denial(request: &Request, action: &str, out: &mut Output) {
    let reason = if request.plan {
        "plan is on"
    } else {
        "yolo is off"
    };
    out.warn(format!(
        "codex was denied permission to {action}, because {reason}"
    ));
}
