//! Answering `session/request_permission`.

use std::fmt;

use paseka_adapter::{Request, json};
use paseka_jsonrpc::{excerpt, params_of};
use serde::Deserialize;
use serde_json::Value;

use crate::event_emit::is_event_emit;
use crate::vendor::{Quirk, Vendor};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PermissionRequest {
    #[serde(deserialize_with = "json::lenient")]
    tool_call: ToolCall,
    options: Vec<Choice>,
    #[serde(rename = "_meta")]
    meta: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolCall {
    tool_call_id: String,
    title: Option<String>,
    kind: Option<String>,
    raw_input: Value,
    #[serde(rename = "_meta")]
    meta: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Choice {
    option_id: String,
    kind: String,
}

/// The answer to a permission request.
pub struct Decision {
    /// The option to select, or `None` if no offered one will do.
    pub option_id: Option<String>,
    pub denial: Option<Denial>,
}

pub struct Denial {
    title: String,
    pub reason: DenialReason,
}

#[derive(PartialEq)]
pub enum DenialReason {
    NeedsPerson,
    OnlyLastingGrants,
    PlanIsOn,
    YoloIsOff,
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self.reason {
            DenialReason::NeedsPerson => "only a person can answer it",
            DenialReason::OnlyLastingGrants => "the agent offered no grant that ends with the run",
            DenialReason::PlanIsOn => "plan is on",
            DenialReason::YoloIsOff => "yolo is off",
        };
        let title = &self.title;
        write!(f, "permission for `{title}` was denied, because {reason}")
    }
}

/// A lasting grant or refusal is never chosen: the agent may save it in the user's config.
pub fn decide(vendor: &Vendor, request: &Request, line: &str) -> Decision {
    let permission: PermissionRequest = params_of(line).unwrap_or_default();

    match permission.grant(vendor, request) {
        Ok(grant) => Decision {
            option_id: Some(grant.option_id.clone()),
            denial: None,
        },
        Err(reason) => {
            let title = permission.tool_call.title.as_deref();
            let title = excerpt(title.unwrap_or("a tool call"));
            Decision {
                option_id: permission.refusal().map(|choice| choice.option_id.clone()),
                denial: Some(Denial { title, reason }),
            }
        }
    }
}

impl PermissionRequest {
    /// The choice that allows the call, or the reason to deny it.
    fn grant(&self, vendor: &Vendor, request: &Request) -> Result<&Choice, DenialReason> {
        if vendor.has(Quirk::AsksThroughPermissions) && self.needs_a_person() {
            return Err(DenialReason::NeedsPerson);
        }

        let once = self.choice_of_kind("allow_once");
        if request.yolo {
            let grant = self.session_grant().or(once);
            return grant.ok_or(DenialReason::OnlyLastingGrants);
        }
        if request.plan {
            return Err(DenialReason::PlanIsOn);
        }
        let command = self.tool_call.plain_command();
        let is_allowed = command.is_some_and(|command| {
            is_event_emit(command) || request.allows(without_shell(command))
        });
        match once {
            Some(grant) if is_allowed => Ok(grant),
            _ => Err(DenialReason::YoloIsOff),
        }
    }

    fn refusal(&self) -> Option<&Choice> {
        // Each of ZeroClaw's choices is an answer, even the one marked as a rejection.
        if self.is_multiple_choice() {
            return None;
        }
        self.choice_of_kind("reject_once")
    }

    fn choice_of_kind(&self, kind: &str) -> Option<&Choice> {
        self.options.iter().find(|choice| choice.kind == kind)
    }

    /// ACP has no kind for a grant that lasts for one session, so it is known by its id.
    fn session_grant(&self) -> Option<&Choice> {
        self.options.iter().find(|choice| {
            let id = choice.option_id.as_str();
            let is_for_session = id == "allow_session" || id == "approve_for_session";
            is_for_session && choice.kind.starts_with("allow_")
        })
    }

    fn is_multiple_choice(&self) -> bool {
        self.options
            .iter()
            .all(|choice| choice.option_id.starts_with("choice-"))
    }

    fn needs_a_person(&self) -> bool {
        let can_be_cancelled = self
            .options
            .iter()
            .any(|choice| choice.option_id.ends_with(":cancel"));
        let is_question = self.is_multiple_choice()
            || self.tool_call.tool_call_id.starts_with("ask-")
            || can_be_cancelled;

        is_question || wants_fresh_answer(&self.meta) || wants_fresh_answer(&self.tool_call.meta)
    }
}

/// Reasonix marks in this way a request that a person must decide anew each time.
fn wants_fresh_answer(meta: &Value) -> bool {
    meta.pointer("/reasonix.io/fresh") == Some(&Value::Bool(true))
}

impl ToolCall {
    /// The shell command, if the call runs one and nothing else in it bears on what is run.
    fn plain_command(&self) -> Option<&str> {
        if self.kind.as_deref() != Some("execute") {
            return None;
        }
        let input = self.raw_input.as_object()?;

        let is_harmless = input
            .iter()
            .all(|(key, value)| is_harmless_input(key, value));
        if !is_harmless {
            return None;
        }
        input.get("command")?.as_str()
    }
}

/// The inside of `bash -lc '…'`. Any other command stays as it is.
fn without_shell(command: &str) -> &str {
    let quoted = command.strip_prefix("bash -lc '");
    match quoted.and_then(|rest| rest.strip_suffix('\'')) {
        Some(inside) if !inside.contains('\'') => inside,
        _ => command,
    }
}

/// Any other input, such as variables or another shell, could change what is run.
fn is_harmless_input(key: &str, value: &Value) -> bool {
    match key {
        "command" | "description" | "timeout" => true,
        // Grok sends these two with every command.
        "variant" => value == "Bash",
        "is_background" => value == false,
        _ => false,
    }
}
