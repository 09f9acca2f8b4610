//! Supplements. Cursor runs a hook after each tool call, and shows the model what that prints.

use paseka_adapter::{Launch, Output, Payload, Request, Step, json};
use serde::Deserialize;
use serde_json::json;

pub const HOOKS_FILE: &str = ".cursor/hooks.json";
/// The name of the step that looks for a hooks file of the user's.
const OWN_HOOKS: &str = "own hooks";
const HOOK_TIMEOUT_SECONDS: u32 = 15;
/// Cursor discards a hook's text if it has more UTF-16 units than this.
const CONTEXT_LIMIT: usize = 10_000;
/// The field of a completed call that repeats what its hooks added.
const ECHO_FIELD: &str = "\"hookAdditionalContexts\"";

const FILE_IS_TAKEN: &str = "the workspace has a .cursor/hooks.json already, which is left as it \
     is, so this run takes no supplements";
const TOO_LONG: &str = "cursor takes at most 10,000 characters; send a shorter text";
const NO_HOOK_RAN: &str = "the turn ended before another tool call could carry the text; cursor \
     needs version 2026.10.14 or later for that";
const NOT_CONFIRMED: &str = "cursor did not confirm that the model got the text";

/// Installs the hook, and gives what the prompt must say about it.
pub fn plan(request: &Request, launch: &mut Launch) -> Option<String> {
    let command = request
        .hook_command
        .as_ref()
        .filter(|_| request.steerable)?;
    let path = format!("{}/{HOOKS_FILE}", request.workspace);
    if request.step(OWN_HOOKS).is_none() {
        launch.before.push(Step::read_file(OWN_HOOKS, &path));
    }
    if has_own_hooks(request) {
        launch.warn(FILE_IS_TAKEN);
        return None;
    }

    let hook = json!([{"command": command, "timeout": HOOK_TIMEOUT_SECONDS}]);
    let hooks = json!({"version": 1, "hooks": {"postToolUse": hook, "postToolUseFailure": hook}});
    launch.file(path, Payload::json(&hooks));
    // Without this, a model takes the text for an injection and ignores it.
    Some(format!(
        "While you work, I may send you more instructions. They come with a tool's result, and \
         start with the tag {}. Follow text with that tag as you follow this message.",
        tag(request)
    ))
}

fn has_own_hooks(request: &Request) -> bool {
    matches!(request.step(OWN_HOOKS), Some(Ok(_)))
}

/// It is random, so that no file or web page can have it.
fn tag(request: &Request) -> String {
    format!("paseka-{:016x}", request.seed as u64)
}

/// What cursor gives a hook.
#[derive(Deserialize)]
struct HookInput {
    tool_use_id: Option<String>,
    /// A subagent made the call, and would get the text in place of the agent.
    parent_tool_call_id: Option<String>,
}

struct Supplement {
    id: u32,
    /// It starts the text, and tells this supplement from others in an echo.
    marker: String,
    text: String,
    /// The call whose hook printed it. The id is empty if cursor gave none.
    carrier: Option<String>,
}

#[derive(Default)]
pub struct Steering {
    is_on: bool,
    file_is_taken: bool,
    tag: String,
    undelivered: Vec<Supplement>,
}

impl Steering {
    pub fn new(request: &Request) -> Self {
        Self {
            is_on: request.steerable,
            file_is_taken: has_own_hooks(request),
            tag: tag(request),
            undelivered: Vec::new(),
        }
    }

    pub fn turn_started(&self, out: &mut Output) {
        if self.is_on {
            out.supplement_ready(true);
        }
    }

    pub fn add(&mut self, id: u32, text: &str, out: &mut Output) {
        let marker = format!("[{} #{id}]", self.tag);
        let text = format!("{marker} {text}\n");
        if self.file_is_taken {
            out.supplement_done(id, Err(FILE_IS_TAKEN));
        } else if length(&text) > CONTEXT_LIMIT {
            out.supplement_done(id, Err(TOO_LONG));
        } else {
            self.undelivered.push(Supplement {
                id,
                marker,
                text,
                carrier: None,
            });
        }
    }

    /// What a hook is to print: in order, as many of the waiting texts as fit.
    pub fn hook_output(&mut self, input: &str) -> Payload {
        let nothing = Payload::plain("{}");
        let Some(input) = json::parse::<HookInput>(input) else {
            return nothing;
        };
        if input.parent_tool_call_id.is_some_and(|id| !id.is_empty()) {
            return nothing;
        }

        let call_id = crate::event::call_id(&input.tool_use_id);
        let mut context = String::new();
        for supplement in &mut self.undelivered {
            if supplement.carrier.is_some() {
                continue;
            }
            if length(&context) + length(&supplement.text) > CONTEXT_LIMIT {
                break;
            }
            context.push_str(&supplement.text);
            supplement.carrier = Some(call_id.into());
        }
        if context.is_empty() {
            return nothing;
        }
        Payload::json(&json!({"additional_context": context}))
    }

    /// A text is delivered once a completed call repeats it. If its own call does not, the next
    /// hook carries it again.
    pub fn call_completed(&mut self, call_id: &str, line: &str, out: &mut Output) {
        if self.undelivered.is_empty() {
            return;
        }
        let echo = line.split_once(ECHO_FIELD).map_or("", |(_, echo)| echo);
        for mut supplement in std::mem::take(&mut self.undelivered) {
            if supplement.carrier.is_some() && echo.contains(&supplement.marker) {
                out.supplement_done(supplement.id, Ok(()));
                continue;
            }
            if !call_id.is_empty() && supplement.carrier.as_deref() == Some(call_id) {
                supplement.carrier = None;
            }
            self.undelivered.push(supplement);
        }
    }

    pub fn turn_ended(&mut self, out: &mut Output) {
        if self.is_on {
            out.supplement_ready(false);
        }
        for supplement in self.undelivered.drain(..) {
            let reason = match supplement.carrier {
                Some(_) => NOT_CONFIRMED,
                None => NO_HOOK_RAN,
            };
            out.supplement_done(supplement.id, Err(reason));
        }
    }
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}
