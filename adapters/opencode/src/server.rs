//! Version 1's HTTP server, on the loopback port.
//!
//! The terminal UI never says which session it made, and it ignores `--prompt` when it is given a
//! session. So a side server makes the session, and the prompt goes to the UI's own server.

use paseka_adapter::{Launch, Loopback, Payload, Request, Step, json};
use serde::Deserialize;
use serde_json::{Map, json};

use crate::event::is_safe_session_id;

pub const USERNAME_VARIABLE: &str = "OPENCODE_SERVER_USERNAME";
pub const PASSWORD_VARIABLE: &str = "OPENCODE_SERVER_PASSWORD";

const USERNAME: &str = "opencode";
const HOSTNAME: &str = "127.0.0.1";

const SERVE_STEP: &str = "serve";
const CREATE_SESSION_STEP: &str = "create-session";

/// What is known about the session that a chat should open.
pub enum SessionLookup {
    Found {
        id: String,
    },
    Failed {
        reason: String,
    },
    /// The steps of [`create_session_steps`] have not run yet.
    Pending,
}

/// The session to resume, or else the one that the side server made.
pub fn find_session(request: &Request) -> SessionLookup {
    if let Some(id) = request.resume_id() {
        return SessionLookup::Found { id: id.into() };
    }

    let served = request.step(SERVE_STEP);
    let created = request.step(CREATE_SESSION_STEP);
    match (served, created) {
        (_, Some(Ok(reply))) => parse_created_session(reply),
        (Some(Err(reason)), _) | (_, Some(Err(reason))) => SessionLookup::Failed {
            reason: reason.into(),
        },
        (_, None) => SessionLookup::Pending,
    }
}

fn parse_created_session(reply: &str) -> SessionLookup {
    #[derive(Deserialize)]
    struct CreatedSession {
        id: String,
    }

    match json::parse::<CreatedSession>(reply) {
        Some(CreatedSession { id }) if is_safe_session_id(&id) => SessionLookup::Found { id },
        _ => SessionLookup::Failed {
            reason: "the server's reply has no session id".into(),
        },
    }
}

/// The steps that start a side server and have it make a session.
pub fn create_session_steps(request: &Request, loopback: &Loopback) -> Vec<Step> {
    let port = loopback.port.to_string();
    let args = ["serve", "--hostname", HOSTNAME, "--port", &port];
    let serve = Step::serve(SERVE_STEP, &args)
        .env(USERNAME_VARIABLE, USERNAME)
        .env(PASSWORD_VARIABLE, &loopback.password);

    let body = Payload::json(&json!({"directory": request.workspace}));
    let create_session = Step::http(CREATE_SESSION_STEP, "POST", "/session", Some(body))
        .user(USERNAME)
        .retry()
        .timeout_ms(20_000);

    vec![serve, create_session]
}

/// Has the terminal UI's own server listen on the loopback port, behind the password.
pub fn listen_on(loopback: &Loopback, launch: &mut Launch) {
    launch
        .args(["--port", &loopback.port.to_string()])
        .args(["--hostname", HOSTNAME])
        .set_env(USERNAME_VARIABLE, USERNAME)
        .set_env(PASSWORD_VARIABLE, &loopback.password);
}

/// The steps that wait for the terminal UI's own server and send it the first prompt.
pub fn send_prompt_steps(request: &Request, model: Option<&str>, session_id: &str) -> Vec<Step> {
    let await_server = Step::http("await-server", "GET", "/session", None)
        .user(USERNAME)
        .retry()
        .timeout_ms(30_000);

    let path = format!("/session/{session_id}/prompt_async");
    let body = prompt_body(request, model);
    let send_prompt = Step::http("send-prompt", "POST", &path, Some(body)).user(USERNAME);

    vec![await_server, send_prompt]
}

fn prompt_body(request: &Request, model: Option<&str>) -> Payload {
    let mut body = Map::new();
    let parts = json!([{"type": "text", "text": request.prompt}]);
    body.insert("parts".into(), parts);

    if request.plan {
        body.insert("agent".into(), json!("plan"));
    }
    if let Some(model) = model
        && let Some((provider, id)) = model.split_once('/')
    {
        let model = json!({"providerID": provider, "modelID": id});
        body.insert("model".into(), model);
    }
    if let Some(variant) = &request.reasoning {
        body.insert("variant".into(), json!(variant));
    }
    Payload::json(&body)
}
