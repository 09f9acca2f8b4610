//! The frames of `--input-format stream-json`: the prompt, permission replies and supplements.
//!
//! A second user message would only be queued for after the turn. A supplement therefore waits
//! for the next hook, whose answer Claude adds to the live turn.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Output, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::prompt;
use crate::vendor::Vendor;

const INITIALIZE: &str = "paseka-initialize";
const HANDSHAKE_MS: u32 = 60_000;
const NOBODY: &str = "Nobody is here to approve this.";
const TURN_OVER: &str = "the turn ended before the agent took it";

#[derive(Deserialize)]
struct RequestFrame {
    request_id: String,
    request: Asked,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    subtype: String,
    tool_name: String,
    input: Option<Raw>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hook {
    hook_event_name: String,
    /// Set when a sub-agent triggered the hook.
    agent_id: Option<String>,
}

#[derive(Deserialize)]
struct ResponseFrame {
    response: Answered,
}

#[derive(Deserialize)]
struct Answered {
    request_id: String,
    error: Option<String>,
}

pub struct Control {
    /// Until it is sent.
    prompt: Option<String>,
    steerable: bool,
    yolo: bool,
    ready: bool,
    supplements: Vec<(u32, String)>,
}

impl Control {
    pub fn new(vendor: Vendor, request: &Request) -> Self {
        let (steerable, yolo) = (request.steerable, request.yolo);
        Self {
            prompt: Some(prompt::task(vendor, request)),
            steerable,
            yolo,
            ready: false,
            supplements: Vec::new(),
        }
    }

    pub fn start(&mut self, out: &mut Output) {
        if !self.steerable {
            return self.send_prompt(out);
        }
        let hook = json!([{"hookCallbackIds": ["paseka"]}]);
        let hooks = json!({"PostToolUse": hook, "PostToolUseFailure": hook, "Stop": hook});
        send_request(
            INITIALIZE,
            json!({"subtype": "initialize", "hooks": hooks}),
            out,
        );
        out.await_handshake("initialize", HANDSHAKE_MS);
    }

    pub fn response(&mut self, line: &str, out: &mut Output) {
        let Some(ResponseFrame { response }) = json::parse(line) else {
            return;
        };
        if response.request_id != INITIALIZE || self.prompt.is_none() {
            return;
        }
        if let Some(error) = response.error {
            self.steerable = false;
            out.warn(format!(
                "claude refused the hooks, so this run takes no supplements: {error}"
            ));
        }
        out.handshake_done();
        self.send_prompt(out);
    }

    /// Answers a request, and gives the tool's name if that was a permission that it denied.
    pub fn request(&mut self, line: &str, out: &mut Output) -> Option<String> {
        let RequestFrame {
            request_id,
            request,
        } = json::parse(line)?;
        let answer = match request.subtype.as_str() {
            "hook_callback" => {
                let hook = request
                    .input
                    .as_deref()
                    .and_then(json::from_raw)
                    .unwrap_or_default();
                Some(self.answer_hook(&hook, out))
            }
            // CodeBuddy reads `allowed` and `reason` where Claude reads `behavior` and `message`.
            "can_use_tool" if self.yolo => {
                let input: Option<Value> = request.input.as_deref().and_then(json::from_raw);
                Some(json!({"behavior": "allow", "allowed": true, "updatedInput": input}))
            }
            "can_use_tool" => Some(
                json!({"behavior": "deny", "allowed": false, "message": NOBODY, "reason": NOBODY}),
            ),
            _ => None,
        };
        let response = match answer {
            Some(answer) => {
                json!({"subtype": "success", "request_id": request_id, "response": answer})
            }
            None => {
                json!({"subtype": "error", "request_id": request_id, "error": "unsupported request"})
            }
        };
        out.send(&json!({"type": "control_response", "response": response}));
        (request.subtype == "can_use_tool" && !self.yolo).then_some(request.tool_name)
    }

    pub fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        match self.ready {
            true => self.supplements.push((id, text)),
            false => out.supplement_done(id, Err(TURN_OVER)),
        }
    }

    pub fn turn_began(&mut self, out: &mut Output) {
        self.set_ready(self.steerable && self.prompt.is_none(), out);
    }

    pub fn turn_ended(&mut self, out: &mut Output) {
        self.set_ready(false, out);
        self.supplements
            .drain(..)
            .for_each(|(id, _)| out.supplement_done(id, Err(TURN_OVER)));
    }

    /// The agent then stops its tools and prints a `result`, with the exact usage.
    pub fn interrupt(&mut self, out: &mut Output) {
        self.turn_ended(out);
        if self.prompt.take().is_none() {
            send_request("paseka-interrupt", json!({"subtype": "interrupt"}), out);
        }
    }

    fn answer_hook(&mut self, hook: &Hook, out: &mut Output) -> Value {
        let is_stop = hook.hook_event_name == "Stop";
        if hook.agent_id.is_some() {
            return json!({});
        }
        if self.supplements.is_empty() {
            if is_stop {
                self.set_ready(false, out);
            }
            return json!({});
        }
        let mut text = String::from(
            "The user sent this while you were working. Follow it as part of the task:",
        );
        for (id, supplement) in self.supplements.drain(..) {
            text.extend(["\n\n", &supplement]);
            out.supplement_done(id, Ok(()));
        }
        match is_stop {
            true => json!({"decision": "block", "reason": text}),
            false => {
                json!({"hookSpecificOutput": {"hookEventName": hook.hook_event_name, "additionalContext": text}})
            }
        }
    }

    fn send_prompt(&mut self, out: &mut Output) {
        let content = json!([{"type": "text", "text": self.prompt.take()}]);
        out.send(&json!({"type": "user", "message": {"role": "user", "content": content}}));
    }

    fn set_ready(&mut self, ready: bool, out: &mut Output) {
        if std::mem::replace(&mut self.ready, ready) != ready {
            out.supplement_ready(ready);
        }
    }
}

fn send_request(id: &str, request: Value, out: &mut Output) {
    out.send(&json!({"type": "control_request", "request_id": id, "request": request}));
}
