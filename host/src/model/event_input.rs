//! Checking an event that comes from outside.

use serde::Serialize;
use serde_json::Value;

use crate::base::id;
use crate::model::event::{Event, EventType, Payload};
use crate::model::task::{Task, TaskPlan};

const DEFAULT_AGENT: &str = "agent";

/// The reply to an event that is refused.
#[derive(Debug, Serialize)]
pub struct Invalid {
    ok: bool,
    error: &'static str,
    pub details: Vec<Detail>,
}

#[derive(Debug, Serialize)]
pub struct Detail {
    pub path: String,
    pub message: String,
}

impl Invalid {
    pub fn json(message: String) -> Self {
        Self {
            error: "invalid_json",
            ..Self::schema("", message)
        }
    }

    pub fn schema(path: &str, message: String) -> Self {
        Self {
            ok: false,
            error: "schema_validation_failed",
            details: vec![Detail {
                path: path.into(),
                message,
            }],
        }
    }
}

/// Reads `{traceId, agentId?, taskId?, type, payload: {kind, …}}`, and reports every fault at once.
/// `own_run` is the trace and the id of the run that sends it.
pub fn parse(
    json: &str,
    agent: Option<&str>,
    own_run: Option<(&str, &str)>,
) -> Result<Event, Invalid> {
    let input: Value =
        serde_json::from_str(json).map_err(|error| Invalid::json(error.to_string()))?;
    if !input.is_object() {
        return Err(Invalid::schema("", "an event is a JSON object".into()));
    }
    let mut details = Vec::new();
    let mut fault = |path: &str, message: String| {
        details.push(Detail {
            path: path.into(),
            message,
        })
    };
    let text = |pointer: &str| {
        input
            .pointer(pointer)
            .and_then(Value::as_str)
            .map(str::trim)
            .filter(|text| !text.is_empty())
    };

    let trace_id = text("/traceId").unwrap_or_default();
    let own_id = own_run
        .filter(|(own_trace, _)| *own_trace == trace_id)
        .map(|(_, own_id)| own_id);
    let agent_id = text("/agentId")
        .or(agent)
        .or(own_id)
        .unwrap_or(DEFAULT_AGENT);
    for (path, what, name) in [
        ("traceId", "trace id", trace_id),
        ("agentId", "agent id", agent_id),
    ] {
        id::check_name(what, name).unwrap_or_else(|problem| fault(path, problem.to_string()));
    }
    let r#type = serde_json::from_value::<EventType>(input["type"].clone()).ok();
    if r#type.is_none() {
        fault(
            "type",
            "it must be SIGNAL, INSIGHT, MUTATION or VERIFICATION".into(),
        );
    }
    let mut payload: Payload = serde_json::from_value(input["payload"].clone()).unwrap_or_default();
    if let Some(task_id) = text("/taskId").filter(|_| payload.text("taskId").is_none()) {
        payload.fields.insert("taskId".into(), task_id.into());
    }
    check_payload(&payload, &mut fault);
    match r#type.filter(|_| details.is_empty()) {
        Some(r#type) => Ok(Event::new(trace_id, agent_id, r#type, payload)),
        None => Err(Invalid {
            details,
            ..Invalid::schema("", String::new())
        }),
    }
}

/// A kind becomes part of a subject. The kinds that the launcher acts on must have the fields that it reads.
fn check_payload(payload: &Payload, fault: &mut impl FnMut(&str, String)) {
    let is_token = |token: &str| {
        !token.is_empty()
            && token
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    if payload.kind.len() > 200 || !payload.kind.split('.').all(is_token) {
        return fault(
            "payload.kind",
            "it must be words of letters, digits, `-` and `_`, joined by dots".into(),
        );
    }
    let required: &[&str] = match payload.kind.as_str() {
        "task.ready" => &["taskId"],
        "run.summary" | "context.note" | "review.note" => &["summary"],
        "human.feedback" => &["message"],
        "trace.title" => &["title"],
        "worktree.branch" => &["branch"],
        "session.invite" => &["inviteId", "bee"],
        _ => &[],
    };
    for field in required
        .iter()
        .filter(|field| payload.text(field).is_none())
    {
        fault(
            &format!("payload.{field}"),
            format!("`{}` needs it, as text", payload.kind),
        );
    }
    match payload.kind.as_str() {
        "task.ready" if payload.read::<Task>().is_err() => fault(
            "payload",
            "title, body, bee, sector and intent must be text".into(),
        ),
        "energy.add" | "energy.consume"
            if payload
                .fields
                .get("amount")
                .is_some_and(|amount| !amount.is_u64()) =>
        {
            fault(
                "payload.amount",
                "it must be a whole number, not negative".into(),
            );
        }
        "task.plan"
            if !payload.read::<TaskPlan>().is_ok_and(|plan| {
                plan.tasks
                    .iter()
                    .all(|task| !task.task_id.trim().is_empty())
            }) =>
        {
            fault(
                "payload.tasks",
                "it must be a list of tasks, each with a `taskId`, text fields, and `dependsOn` as a list"
                    .into(),
            );
        }
        _ => {}
    }
}
