//! The interactive mode.
//!
//! Version 1's terminal UI never says which session it made, and ignores `--prompt` when it is given
//! one. So a side server makes the session, and the prompt goes to the UI's own server.

use paseka_adapter::{
    End, Launch, Loopback, Outcome, Output, Payload, Request, Session, Step, json,
};
use serde::Deserialize;
use serde_json::{Map, json};

use crate::event::is_session_id;
use crate::launch::{add_extra_args, add_standalone};

pub const USERNAME: &str = "OPENCODE_SERVER_USERNAME";
pub const PASSWORD: &str = "OPENCODE_SERVER_PASSWORD";

const USER: &str = "opencode";
const HOST: &str = "127.0.0.1";
const SERVE: &str = "serve";
const CREATE: &str = "create-session";

/// Stands for the session's id until the steps have run.
const PREVIEW_ID: &str = "SESSION_ID";

pub fn version_1(request: &Request, model: Option<&str>, launch: &mut Launch) {
    launch
        .flag("--auto", request.yolo)
        .opt("--agent", request.plan.then_some("plan"))
        .opt("--model", model);
    let id = match (session_id(request), &request.loopback) {
        (Some(id), _) => id,
        (None, Some(loopback)) => {
            launch.before = create_session(request, loopback);
            Ok(PREVIEW_ID.into())
        }
        (None, None) => Err("there is no loopback port".into()),
    };
    match (id, &request.loopback) {
        (Ok(id), Some(loopback)) if !request.prompt.is_empty() => {
            launch.args([
                "--session",
                &id,
                "--port",
                &loopback.port.to_string(),
                "--hostname",
                HOST,
            ]);
            launch
                .set_env(USERNAME, USER)
                .set_env(PASSWORD, &loopback.password);
            launch.beside = send_prompt(request, model, &id);
        }
        (Ok(id), _) => {
            launch.args(["--session", &id]);
            if !request.prompt.is_empty() {
                launch.warn("the prompt is not sent, as there is no loopback port");
            }
        }
        (Err(why), _) => {
            launch.warn(format!(
                "this chat cannot be resumed, as no session could be made for it: {why}"
            ));
            add_prompt(&request.prompt, launch);
        }
    }
    if model.is_some() && request.resume.is_some() && launch.beside.is_empty() {
        launch.warn(
            "`model` is not applied: with no prompt to send, the chat keeps the model that it last used",
        );
    }
    if request.reasoning.is_some() && launch.beside.is_empty() {
        launch.warn(
            "`reasoning` is not applied: in a chat it can only be sent with the first prompt",
        );
    }
    add_extra_args(request, launch);
}

pub fn version_2(request: &Request, launch: &mut Launch) {
    add_standalone(request, launch);
    launch
        .opt("--session", request.resume_id())
        .flag("--auto", request.yolo);
    if request.model.is_some() || request.reasoning.is_some() {
        launch.warn(
            "`model` and `reasoning` are not applied: opencode 2 has no flag for them in a chat",
        );
    }
    add_prompt(&request.joined_prompt(), launch);
    add_extra_args(request, launch);
}

/// The UI types the text into its input box, where `/` starts a command.
fn add_prompt(prompt: &str, launch: &mut Launch) {
    let guard = if prompt.trim_start().starts_with('/') {
        "Task:\n"
    } else {
        ""
    };
    launch.args((!prompt.is_empty()).then(|| format!("--prompt={guard}{prompt}")));
}

fn create_session(request: &Request, loopback: &Loopback) -> Vec<Step> {
    let body = Payload::json(&json!({"directory": request.workspace}));
    vec![
        Step::serve(
            SERVE,
            &[
                "serve",
                "--hostname",
                HOST,
                "--port",
                &loopback.port.to_string(),
            ],
        )
        .env(USERNAME, USER)
        .env(PASSWORD, &loopback.password),
        Step::http(CREATE, "POST", "/session", Some(body))
            .user(USER)
            .retry()
            .timeout_ms(20_000),
    ]
}

fn send_prompt(request: &Request, model: Option<&str>, id: &str) -> Vec<Step> {
    let mut body = Map::new();
    body.insert(
        "parts".into(),
        json!([{"type": "text", "text": request.prompt}]),
    );
    if request.plan {
        body.insert("agent".into(), json!("plan"));
    }
    if let Some((provider, model)) = model.and_then(|model| model.split_once('/')) {
        body.insert(
            "model".into(),
            json!({"providerID": provider, "modelID": model}),
        );
    }
    if let Some(variant) = &request.reasoning {
        body.insert("variant".into(), json!(variant));
    }
    let path = format!("/session/{id}/prompt_async");
    vec![
        Step::http("await-server", "GET", "/session", None)
            .user(USER)
            .retry()
            .timeout_ms(30_000),
        Step::http("send-prompt", "POST", &path, Some(Payload::json(&body))).user(USER),
    ]
}

/// The session to open, or why there is none. `None` until the steps have run.
fn session_id(request: &Request) -> Option<Result<String, String>> {
    #[derive(Deserialize)]
    struct Created {
        id: String,
    }

    if let Some(id) = request.resume_id() {
        return Some(Ok(id.into()));
    }
    Some(match (request.step(SERVE), request.step(CREATE)) {
        (_, Some(Ok(reply))) => json::parse::<Created>(reply)
            .map(|created| created.id)
            .filter(|id| is_session_id(id))
            .ok_or_else(|| "the server's reply has no session id".into()),
        (Some(Err(why)), _) | (_, Some(Err(why))) => Err(why.into()),
        (_, None) => return None,
    })
}

pub struct Chat {
    id: Option<String>,
}

impl Chat {
    pub fn new(request: &Request) -> Self {
        let named = request
            .command_flag("--session")
            .or(request.command_flag("-s"));
        Self {
            id: named
                .map(String::from)
                .or_else(|| session_id(request)?.ok()),
        }
    }
}

impl Session for Chat {
    fn start(&mut self, out: &mut Output) {
        out.session_id(self.id.as_deref().unwrap_or_default());
    }

    fn stdout(&mut self, _: &str, _: &mut Output) {}

    fn finish(&mut self, end: &End) -> Outcome {
        if end.crashed() {
            Outcome::failed(end.explain("opencode failed"))
        } else {
            Outcome::completed("")
        }
    }
}
