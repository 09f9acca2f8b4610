//! The extensions that this host knows. `wit/adapter.wit` describes each.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::wit;
use crate::adapter::contract::{Action, Command, Payload, Task};
use crate::base::text::clip;

#[derive(Deserialize)]
struct HookReply {
    id: u32,
    text: String,
    #[serde(default)]
    json: bool,
}

/// An unknown one is skipped.
pub fn action(extension: wit::Pair) -> Result<Option<Action>, String> {
    let action = match extension.key.as_str() {
        "background-started" => Action::BackgroundStarted(extension.value),
        "background-ended" => Action::BackgroundEnded(extension.value),
        "new-paragraph" => Action::NewParagraph,
        "hook-reply" => {
            let HookReply { id, text, json } = value_of(&extension)?;
            Action::HookReply(id, Payload { text, json })
        }
        _ => return Ok(None),
    };
    Ok(Some(action))
}

/// An unknown one fails as a step.
pub fn task<P>(extension: &wit::Pair) -> Result<Task<P>, String> {
    if extension.key != "run-to-first-line" {
        return Ok(Task::Refused(too_new(extension)));
    }
    Ok(Task::Run(Command {
        args: value_of(extension)?,
        env: Vec::new(),
        ends_at_first_line: true,
    }))
}

pub fn hook_call(id: u32, text: &str) -> wit::Pair {
    wit::Pair {
        key: "hook".into(),
        value: serde_json::json!({"id": id, "text": text}).to_string(),
    }
}

pub fn too_new(extension: &wit::Pair) -> String {
    format!(
        "it needs the extension `{}`, which this version of paseka does not have",
        clip(&extension.key, 60)
    )
}

fn value_of<T: DeserializeOwned>(extension: &wit::Pair) -> Result<T, String> {
    serde_json::from_str(&extension.value).map_err(|_| {
        format!(
            "the value of its extension `{}` is malformed",
            extension.key
        )
    })
}
