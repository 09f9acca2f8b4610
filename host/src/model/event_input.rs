//! Checking an event that comes from outside.

use serde::Serialize;
use serde_json::Value;

use super::event::{Event, EventType, Payload};
use super::task::{TaskPlan, task_in_a_circle};
use crate::base::{id, text};

const DEFAULT_AGENT: &str = "agent";
const TASK_TEXT_FIELDS: [&str; 5] = ["title", "body", "bee", "sector", "intent"];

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

    /// For an event that is sound, and that could not be stored.
    pub fn not_recorded(message: String) -> Self {
        Self {
            error: "not_recorded",
            ..Self::schema("", message)
        }
    }

    /// For an event that is sound, and that its sender may not send.
    pub fn forbidden(message: String) -> Self {
        Self {
            error: "forbidden",
            ..Self::schema("", message)
        }
    }

    pub fn schema(path: &str, message: String) -> Self {
        Self::with_details(vec![Detail {
            path: path.into(),
            message,
        }])
    }

    fn with_details(details: Vec<Detail>) -> Self {
        Self {
            ok: false,
            error: "schema_validation_failed",
            details,
        }
    }
}

/// The run from which an event is sent.
#[derive(Clone, Copy, PartialEq)]
pub struct OwnRun<'a> {
    pub trace_id: &'a str,
    pub agent_id: &'a str,
}

/// Reads `{traceId, agentId?, taskId?, type, payload: {kind, …}}`, and reports every fault at once.
/// `agent` is the sender of an event that names none.
pub fn parse(
    json: &str,
    agent: Option<&str>,
    own_run: Option<OwnRun<'_>>,
) -> Result<Event, Invalid> {
    let input: Value =
        serde_json::from_str(json).map_err(|error| Invalid::json(error.to_string()))?;
    if !input.is_object() {
        return Err(Invalid::schema("", "an event is a JSON object".into()));
    }
    let mut faults = Faults::default();

    let trace_id = text_of(&input["traceId"]).unwrap_or_default();
    if faults.allow_text("traceId", &input["traceId"]) {
        faults.check_name("traceId", "trace id", trace_id);
    }

    let default_agent = match own_run {
        Some(own) if own.trace_id == trace_id => own.agent_id,
        _ => DEFAULT_AGENT,
    };
    let agent_id = text_of(&input["agentId"])
        .or(agent)
        .unwrap_or(default_agent);
    faults.check_name("agentId", "agent id", agent_id);

    let event_type = serde_json::from_value::<EventType>(input["type"].clone());
    if event_type.is_err() {
        faults.add(
            "type",
            "it must be SIGNAL, INSIGHT, MUTATION or VERIFICATION",
        );
    }

    let mut payload: Payload = serde_json::from_value(input["payload"].clone()).unwrap_or_default();
    take_misplaced_fields(&input, &mut payload);
    faults.check_payload(&payload);

    match event_type {
        Ok(event_type) if faults.0.is_empty() => {
            Ok(Event::new(trace_id, agent_id, event_type, payload))
        }
        _ => Err(Invalid::with_details(faults.0)),
    }
}

/// Reads what is clearly meant for the payload: a task's field beside it, another spelling, and an id as a number.
fn take_misplaced_fields(input: &Value, payload: &mut Payload) {
    let mut names = vec!["taskId"];
    if payload.kind == "task.ready" {
        names.extend(
            TASK_TEXT_FIELDS
                .into_iter()
                .chain(["review", "dependsOn", "depends_on"]),
        );
    }
    for name in names {
        let is_given = payload
            .fields
            .get(name)
            .is_some_and(|own| !own.is_null() && own != "");
        if !is_given && !input[name].is_null() {
            payload.fields.insert(name.into(), input[name].clone());
        }
    }
    if !payload.kind.starts_with("task.") {
        return;
    }
    respell(&mut payload.fields);
    if let Some(Value::Array(tasks)) = payload.fields.get_mut("tasks") {
        tasks
            .iter_mut()
            .filter_map(Value::as_object_mut)
            .for_each(respell);
    }
}

fn respell(task: &mut serde_json::Map<String, Value>) {
    for (other, name) in [("depends_on", "dependsOn"), ("task_id", "taskId")] {
        if !task.contains_key(name)
            && let Some(value) = task.remove(other)
        {
            task.insert(name.into(), value);
        }
    }
    if let Some(Value::Number(number)) = task.get("taskId") {
        task.insert("taskId".into(), number.to_string().into());
    }
}

fn text_of(value: &Value) -> Option<&str> {
    text::non_blank(value.as_str()?)
}

#[derive(Default)]
struct Faults(Vec<Detail>);

impl Faults {
    fn add(&mut self, path: &str, message: impl Into<String>) {
        self.0.push(Detail {
            path: path.into(),
            message: message.into(),
        });
    }

    fn wrong_type(&mut self, path: &str, wanted: &str, value: &Value) {
        let found = match value {
            Value::Null => "nothing",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::String(_) => "text",
            Value::Array(_) => "a list",
            Value::Object(_) => "an object",
        };
        self.add(path, format!("`{path}` must be {wanted}, not {found}"));
    }

    /// Says whether the value is text or is left out.
    fn allow_text(&mut self, path: &str, value: &Value) -> bool {
        let is_allowed = value.is_string() || value.is_null();
        if !is_allowed {
            self.wrong_type(path, "text", value);
        }
        is_allowed
    }

    fn check_name(&mut self, path: &str, what: &str, name: &str) {
        if let Err(problem) = id::check_name(what, name) {
            self.add(path, problem.to_string());
        }
    }

    /// The kinds that the launcher acts on must have the fields that it reads.
    fn check_payload(&mut self, payload: &Payload) {
        let kind = payload.kind.as_str();
        if !is_subject(kind) {
            let message = "it must be words of letters, digits, `-` and `_`, joined by dots";
            return self.add("payload.kind", message);
        }

        let fields = Value::Object(payload.fields.clone());
        for field in required_fields(kind) {
            let path = format!("payload.{field}");
            if self.allow_text(&path, &fields[field]) && payload.text(field).is_none() {
                self.add(&path, format!("`{kind}` needs it, as text"));
            }
        }
        match kind {
            "task.ready" => self.check_task("payload", &fields),
            "task.plan" => {
                self.check_plan(&fields["tasks"]);
                self.check_order(payload);
            }
            "energy.add" | "energy.consume" => self.check_amount(fields.get("amount")),
            _ => {}
        }
    }

    fn check_order(&mut self, payload: &Payload) {
        if let Ok(plan) = payload.read::<TaskPlan>()
            && let Some(task_id) = task_in_a_circle(&plan.tasks)
        {
            self.add(
                "payload.tasks",
                format!("the task `{task_id}` depends on itself, so it could never run"),
            );
        }
    }

    fn check_amount(&mut self, amount: Option<&Value>) {
        if amount.is_some_and(|amount| !amount.is_u64()) {
            self.add("payload.amount", "it must be a whole number, not negative");
        }
    }

    fn check_plan(&mut self, tasks: &Value) {
        let Some(tasks) = tasks.as_array() else {
            return self.wrong_type("payload.tasks", "a list of tasks", tasks);
        };
        for (index, task) in tasks.iter().enumerate() {
            let path = format!("payload.tasks[{index}]");
            if !task.is_object() {
                self.wrong_type(&path, "an object", task);
                continue;
            }
            let id_path = format!("{path}.taskId");
            if self.allow_text(&id_path, &task["taskId"]) && text_of(&task["taskId"]).is_none() {
                self.add(&id_path, "each task needs it, as text");
            }
            self.check_task(&path, task);
        }
    }

    fn check_task(&mut self, path: &str, task: &Value) {
        for field in TASK_TEXT_FIELDS {
            self.allow_text(&format!("{path}.{field}"), &task[field]);
        }
        match &task["dependsOn"] {
            Value::Null => {}
            Value::Array(task_ids) => {
                for (index, task_id) in task_ids.iter().enumerate() {
                    if !task_id.is_string() {
                        self.wrong_type(&format!("{path}.dependsOn[{index}]"), "text", task_id);
                    }
                }
            }
            other => self.wrong_type(&format!("{path}.dependsOn"), "a list of task ids", other),
        }
    }
}

/// Whether a kind can be part of a subject on the bus.
pub fn is_subject(kind: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let is_word = |word: &str| !word.is_empty() && word.chars().all(is_allowed);
    kind.len() <= 200 && kind.split('.').all(is_word)
}

fn required_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "task.ready" => &["taskId"],
        "run.summary" | "context.note" | "review.note" => &["summary"],
        "human.feedback" => &["message"],
        "trace.title" => &["title"],
        "worktree.branch" => &["branch"],
        "session.invite" => &["inviteId", "bee"],
        _ => &[],
    }
}
