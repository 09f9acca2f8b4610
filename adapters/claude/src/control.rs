//! The frames of `--input-format stream-json`: the prompt, permission replies and supplements.
//!
//! A second user message would only be queued for after the turn. A supplement therefore waits
//! for the next hook, whose answer Claude adds to the live turn.

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Output, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::prompt;
use crate::vendor::Vendor;

const INITIALIZE_ID: &str = "paseka-initialize";
const INTERRUPT_ID: &str = "paseka-interrupt";
const HANDSHAKE_MS: u32 = 60_000;
const DENIAL_MESSAGE: &str = "Nobody is here to approve this.";
const TURN_OVER_ERROR: &str = "the turn ended before the agent took it";
const SUPPLEMENT_PREFACE: &str =
    "The user sent this while you were working. Follow it as part of the task:";

/// A `control_request` line, in which the agent asks for something.
#[derive(Deserialize)]
struct RequestFrame {
    request_id: String,
    request: AgentRequest,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AgentRequest {
    subtype: String,
    tool_name: String,
    input: Option<Raw>,
}

impl AgentRequest {
    fn parse_input<T: DeserializeOwned>(&self) -> Option<T> {
        json::from_raw(self.input.as_deref()?)
    }
}

#[derive(Deserialize)]
struct ShellInput {
    command: String,
}

/// The input of a `hook_callback` request.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Hook {
    hook_event_name: String,
    /// Set when a sub-agent triggered the hook.
    agent_id: Option<String>,
}

/// A `control_response` line, in which the agent answers a request of ours.
#[derive(Deserialize)]
struct ResponseFrame {
    response: AgentResponse,
}

#[derive(Deserialize)]
struct AgentResponse {
    request_id: String,
    error: Option<String>,
}

struct Supplement {
    id: u32,
    text: String,
}

/// Our side of the exchange with an agent whose stdin takes frames.
pub struct Control {
    unsent_prompt: Option<String>,
    steerable: bool,
    /// It says which uses of a tool are granted.
    permissions: Request,
    /// A turn is live, and one of its hooks can still carry a supplement.
    accepts_supplements: bool,
    /// Those that wait for the next hook.
    supplements: Vec<Supplement>,
}

impl Control {
    pub fn new(vendor: Vendor, request: &Request) -> Self {
        Self {
            unsent_prompt: Some(prompt::first_message(vendor, request)),
            steerable: request.steerable,
            permissions: request.clone(),
            accepts_supplements: false,
            supplements: Vec::new(),
        }
    }

    /// A steerable run registers its hooks first, and sends the prompt once that is answered.
    pub fn start(&mut self, out: &mut Output) {
        if self.steerable {
            register_hooks(out);
        } else {
            self.send_prompt(out);
        }
    }

    /// Reads a response. Only the one to `initialize` matters.
    pub fn read_response(&mut self, line: &str, out: &mut Output) {
        let Some(ResponseFrame { response }) = json::parse(line) else {
            return;
        };
        if response.request_id != INITIALIZE_ID || self.unsent_prompt.is_none() {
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

    /// Answers a request. If that denies the use of a tool, it gives the tool's name.
    pub fn answer_request(&mut self, line: &str, out: &mut Output) -> Option<String> {
        let RequestFrame {
            request_id,
            request,
        } = json::parse(line)?;

        match request.subtype.as_str() {
            "hook_callback" => {
                let hook = request.parse_input().unwrap_or_default();
                let answer = self.answer_hook(&hook, out);
                send_success(&request_id, answer, out);
                None
            }
            "can_use_tool" if self.grants(&request) => {
                send_success(&request_id, permission_granted(&request), out);
                None
            }
            "can_use_tool" => {
                send_success(&request_id, permission_denied(), out);
                Some(request.tool_name)
            }
            _ => {
                send_error(&request_id, "unsupported request", out);
                None
            }
        }
    }

    pub fn queue_supplement(&mut self, id: u32, text: String, out: &mut Output) {
        if self.accepts_supplements {
            self.supplements.push(Supplement { id, text });
        } else {
            out.supplement_done(id, Err(TURN_OVER_ERROR));
        }
    }

    pub fn turn_began(&mut self, out: &mut Output) {
        let accepts = self.steerable && self.unsent_prompt.is_none();
        self.set_accepts_supplements(accepts, out);
    }

    pub fn turn_ended(&mut self, out: &mut Output) {
        self.set_accepts_supplements(false, out);
        for supplement in self.supplements.drain(..) {
            out.supplement_done(supplement.id, Err(TURN_OVER_ERROR));
        }
    }

    /// Ends the turn. The agent then stops its tools and prints a `result`, with the exact usage.
    pub fn interrupt(&mut self, out: &mut Output) {
        self.turn_ended(out);

        if self.unsent_prompt.is_some() {
            // No turn has begun, and without the prompt none will.
            self.unsent_prompt = None;
        } else {
            send_request(INTERRUPT_ID, json!({"subtype": "interrupt"}), out);
        }
    }

    fn grants(&self, request: &AgentRequest) -> bool {
        if self.permissions.yolo {
            return true;
        }
        let Some(ShellInput { command }) = request.parse_input() else {
            return false;
        };
        request.tool_name == "Bash" && self.permissions.allows(&command)
    }

    fn answer_hook(&mut self, hook: &Hook, out: &mut Output) -> Value {
        // Supplements are for the main agent.
        if hook.agent_id.is_some() {
            return json!({});
        }

        let is_stop = hook.hook_event_name == "Stop";
        if self.supplements.is_empty() {
            // The turn ends now, so no later hook could carry a supplement.
            if is_stop {
                self.set_accepts_supplements(false, out);
            }
            return json!({});
        }

        let text = self.deliver_supplements(out);
        if is_stop {
            // Blocking the stop makes the agent go on, with the reason as its instruction.
            json!({"decision": "block", "reason": text})
        } else {
            let output = json!({"hookEventName": hook.hook_event_name, "additionalContext": text});
            json!({"hookSpecificOutput": output})
        }
    }

    /// Reports the waiting supplements as delivered, and joins them into one text for the agent.
    fn deliver_supplements(&mut self, out: &mut Output) -> String {
        let mut text = String::from(SUPPLEMENT_PREFACE);
        for supplement in self.supplements.drain(..) {
            text.push_str("\n\n");
            text.push_str(&supplement.text);
            out.supplement_done(supplement.id, Ok(()));
        }
        text
    }

    fn send_prompt(&mut self, out: &mut Output) {
        let prompt = self.unsent_prompt.take();
        let content = json!([{"type": "text", "text": prompt}]);
        out.send(&json!({"type": "user", "message": {"role": "user", "content": content}}));
    }

    fn set_accepts_supplements(&mut self, accepts: bool, out: &mut Output) {
        if self.accepts_supplements != accepts {
            self.accepts_supplements = accepts;
            out.supplement_ready(accepts);
        }
    }
}

fn register_hooks(out: &mut Output) {
    let hook = json!([{"hookCallbackIds": ["paseka"]}]);
    let hooks = json!({"PostToolUse": hook, "PostToolUseFailure": hook, "Stop": hook});
    let request = json!({"subtype": "initialize", "hooks": hooks});

    send_request(INITIALIZE_ID, request, out);
    out.await_handshake("initialize", HANDSHAKE_MS);
}

/// CodeBuddy reads `allowed` where Claude reads `behavior`.
fn permission_granted(request: &AgentRequest) -> Value {
    let input: Option<Value> = request.parse_input();
    json!({"behavior": "allow", "allowed": true, "updatedInput": input})
}

/// CodeBuddy reads `allowed` and `reason` where Claude reads `behavior` and `message`.
fn permission_denied() -> Value {
    json!({
        "behavior": "deny",
        "allowed": false,
        "message": DENIAL_MESSAGE,
        "reason": DENIAL_MESSAGE,
    })
}

fn send_request(request_id: &str, request: Value, out: &mut Output) {
    out.send(&json!({"type": "control_request", "request_id": request_id, "request": request}));
}

fn send_success(request_id: &str, answer: Value, out: &mut Output) {
    let response = json!({"subtype": "success", "request_id": request_id, "response": answer});
    send_response(response, out);
}

fn send_error(request_id: &str, error: &str, out: &mut Output) {
    let response = json!({"subtype": "error", "request_id": request_id, "error": error});
    send_response(response, out);
}

fn send_response(response: Value, out: &mut Output) {
    out.send(&json!({"type": "control_response", "response": response}));
}
