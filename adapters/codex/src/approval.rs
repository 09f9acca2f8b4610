//! Answering the requests that codex would put to a person.

use paseka_adapter::{Output, Request, json};
use paseka_jsonrpc::{excerpt, params_of};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ask {
    #[serde(deserialize_with = "json::lenient")]
    command: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    message: String,
    #[serde(deserialize_with = "json::lenient")]
    permissions: Map<String, Value>,
    #[serde(rename = "_meta", deserialize_with = "json::lenient")]
    meta: Meta,
}

#[derive(Default, Deserialize)]
struct Meta {
    codex_approval_kind: Option<String>,
}

/// The result to send, or `None` for a method that is not an approval.
pub fn answer(request: &Request, method: &str, line: &str, out: &mut Output) -> Option<Value> {
    let mut ask: Ask = params_of(line).unwrap_or_default();
    let yolo = request.yolo;
    let decision = if yolo { "accept" } else { "decline" };
    let (wish, result) = match method {
        "item/commandExecution/requestApproval" => {
            let command = ask
                .command
                .map(|command| format!("run `{}`", excerpt(&command)));
            (
                command.unwrap_or_else(|| "run a command".into()),
                json!({"decision": decision}),
            )
        }
        "item/fileChange/requestApproval" => ("change files".into(), json!({"decision": decision})),
        "item/permissions/requestApproval" => {
            let known = |key: &str| matches!(key, "network" | "fileSystem");
            ask.permissions
                .retain(|key, value| yolo && known(key) && !value.is_null());
            (
                "widen its sandbox".into(),
                json!({"permissions": ask.permissions, "scope": "turn"}),
            )
        }
        "mcpServer/elicitation/request" if ask.meta.codex_approval_kind.is_some() => (
            format!("use an MCP tool ({})", excerpt(&ask.message)),
            json!({"action": decision, "content": null}),
        ),
        // Yolo grants permissions. It does not make up answers.
        "mcpServer/elicitation/request" => {
            return unanswered(json!({"action": "decline", "content": null}), out);
        }
        "item/tool/requestUserInput" => return unanswered(json!({"answers": {}}), out),
        _ => return None,
    };
    if !yolo {
        let why = if request.plan {
            "plan is on"
        } else {
            "yolo is off"
        };
        out.warn(format!(
            "codex was denied permission to {wish}, because {why}"
        ));
    }
    Some(result)
}

fn unanswered(result: Value, out: &mut Output) -> Option<Value> {
    out.warn("codex asked a question, which nobody can answer in an unattended run");
    Some(result)
}
