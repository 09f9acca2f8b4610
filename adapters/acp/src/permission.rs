//! Answering `session/request_permission`.

use paseka_adapter::{Output, Request, json};
use paseka_jsonrpc::{excerpt, params_of};
use serde::Deserialize;
use serde_json::Value;

use crate::vendor::{Quirk, Vendor};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ask {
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

/// The id of the option to select, or `None` if no offered one will do.
///
/// A lasting grant or refusal is never chosen: the agent may save it in the user's config.
pub fn choose(vendor: &Vendor, request: &Request, line: &str, out: &mut Output) -> Option<String> {
    let ask: Ask = params_of(line).unwrap_or_default();
    let title = excerpt(ask.tool_call.title.as_deref().unwrap_or("a tool call"));
    let (grant, why) = if vendor.has(Quirk::AsksThroughPermissions) && ask.needs_a_person() {
        (None, "only a person can answer it")
    } else if request.yolo {
        (
            ask.for_this_session().or(ask.of_kind("allow_once")),
            "the agent offered no grant that ends with the run",
        )
    } else if request.plan {
        (None, "plan is on")
    } else {
        (
            ask.of_kind("allow_once")
                .filter(|_| ask.only_emits_an_event()),
            "yolo is off",
        )
    };
    if grant.is_none() {
        out.warn(format!(
            "permission for `{title}` was denied, because {why}"
        ));
    }
    // Each of ZeroClaw's choices is an answer, even the one marked as a rejection.
    let refusal = ask
        .of_kind("reject_once")
        .filter(|_| !ask.is_multiple_choice());
    grant.or(refusal).map(|choice| choice.option_id.clone())
}

impl Ask {
    fn of_kind(&self, kind: &str) -> Option<&Choice> {
        self.options.iter().find(|choice| choice.kind == kind)
    }

    fn for_this_session(&self) -> Option<&Choice> {
        self.options.iter().find(|choice| {
            choice.kind.starts_with("allow_")
                && matches!(
                    choice.option_id.as_str(),
                    "allow_session" | "approve_for_session"
                )
        })
    }

    fn is_multiple_choice(&self) -> bool {
        self.options
            .iter()
            .all(|choice| choice.option_id.starts_with("choice-"))
    }

    fn needs_a_person(&self) -> bool {
        let is_fresh =
            |meta: &Value| meta.pointer("/reasonix.io/fresh") == Some(&Value::Bool(true));
        self.is_multiple_choice()
            || self.tool_call.tool_call_id.starts_with("ask-")
            || self
                .options
                .iter()
                .any(|choice| choice.option_id.ends_with(":cancel"))
            || is_fresh(&self.meta)
            || is_fresh(&self.tool_call.meta)
    }

    /// Any further input, such as variables or another shell, could change what the command does.
    fn only_emits_an_event(&self) -> bool {
        let ToolCall {
            kind, raw_input, ..
        } = &self.tool_call;
        let harmless = |key: &String| matches!(key.as_str(), "command" | "description" | "timeout");
        kind.as_deref() == Some("execute")
            && raw_input
                .as_object()
                .is_some_and(|input| input.keys().all(harmless))
            && raw_input
                .get("command")
                .and_then(Value::as_str)
                .is_some_and(is_event_emit)
    }
}

/// Whether a shell would run `paseka event emit` on a quoted here-document, and nothing else.
fn is_event_emit(command: &str) -> bool {
    let mut lines = command.trim_end_matches('\n').split('\n');
    let Some((words, tag)) = lines.next().and_then(|first| first.split_once("<<'")) else {
        return false;
    };
    let (Some(flags), Some(tag)) = (
        words.strip_prefix("paseka event emit "),
        tag.strip_suffix('\''),
    ) else {
        return false;
    };
    flags.split(' ').all(|flag| matches!(flag, "--stdin" | "--defer" | ""))
        && !tag.is_empty()
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && lines.next_back() == Some(tag)
        // A shell or a terminal may drop control characters, and so end the document early.
        && lines.all(|line| line.trim() != tag && !line.contains(char::is_control))
}

#[cfg(test)]
mod tests {
    use super::is_event_emit;

    #[test]
    fn an_event_in_a_quoted_document_is_recognised() {
        assert!(is_event_emit(
            "paseka event emit --stdin <<'EOF'\n{\"a\": \"$(b)\"}\nEOF\n"
        ));
        assert!(is_event_emit(
            "paseka event emit --defer --stdin <<'E1'\n{\n}\nE1"
        ));
    }

    #[test]
    fn a_command_that_could_do_more_is_not() {
        for command in [
            "paseka event emit --stdin <<EOF\n$(touch x)\nEOF",
            "paseka event emit --stdin; touch x <<'EOF'\n{}\nEOF",
            "paseka event emit --stdin <<'EOF' >'x'\n{}\nEOF",
            "paseka event emit --stdin <<'EOF'\n{}\nEOF\ntouch x",
            "paseka event emit --stdin <<'EOF'\n{}\nEOF\ntouch x\nEOF",
            "paseka event emit --stdin <<'EOF'\n{}\rEOF\rtouch x\nEOF",
            "touch x; paseka event emit --stdin <<'EOF'\n{}\nEOF",
        ] {
            assert!(!is_event_emit(command), "{command}");
        }
    }
}
