//! The interactive mode.

use paseka_adapter::{End, Launch, Outcome, Output, Request, Session};

use crate::extra_args;
use crate::launch::add_standalone;
use crate::server::{self, SessionLookup};

/// Stands for the session's id until the steps have run.
const PLACEHOLDER_ID: &str = "SESSION_ID";

pub fn plan_version_1(request: &Request, model: Option<&str>, launch: &mut Launch) {
    launch.flag("--auto", request.yolo);
    if request.plan {
        launch.args(["--agent", "plan"]);
    }
    launch.opt("--model", model);

    match server::find_session(request) {
        SessionLookup::Found { id } => open_session(request, model, &id, launch),
        SessionLookup::Failed { reason } => open_without_session(request, &reason, launch),
        SessionLookup::Pending => create_and_open_session(request, model, launch),
    }

    let sends_prompt = !launch.beside.is_empty();
    if !sends_prompt {
        warn_of_params_that_need_a_prompt(request, model, launch);
    }
    extra_args::add(request, launch);
}

fn create_and_open_session(request: &Request, model: Option<&str>, launch: &mut Launch) {
    let Some(loopback) = &request.loopback else {
        open_without_session(request, "there is no loopback port", launch);
        return;
    };
    launch.before = server::create_session_steps(request, loopback);
    open_session(request, model, PLACEHOLDER_ID, launch);
}

fn open_session(request: &Request, model: Option<&str>, session_id: &str, launch: &mut Launch) {
    launch.args(["--session", session_id]);
    if request.prompt.is_empty() {
        return;
    }

    let Some(loopback) = &request.loopback else {
        launch.warn("the prompt is not sent, as there is no loopback port");
        return;
    };
    server::listen_on(loopback, launch);
    launch.beside = server::send_prompt_steps(request, model, session_id);
}

fn open_without_session(request: &Request, reason: &str, launch: &mut Launch) {
    launch.warn(format!(
        "this chat cannot be resumed, as no session could be made for it: {reason}"
    ));
    add_prompt_flag(&request.prompt, launch);
}

fn warn_of_params_that_need_a_prompt(request: &Request, model: Option<&str>, launch: &mut Launch) {
    if model.is_some() && request.resume.is_some() {
        launch.warn(
            "`model` is not applied: with no prompt to send, the chat keeps the model that it \
             last used",
        );
    }
    if request.reasoning.is_some() {
        launch.warn(
            "`reasoning` is not applied: in a chat it can only be sent with the first prompt",
        );
    }
}

pub fn plan_version_2(request: &Request, launch: &mut Launch) {
    add_standalone(request, launch);
    launch.opt("--session", request.resume_id());
    launch.flag("--auto", request.yolo);
    if request.model.is_some() || request.reasoning.is_some() {
        launch.warn(
            "`model` and `reasoning` are not applied: opencode 2 has no flag for them in a chat",
        );
    }
    add_prompt_flag(&request.joined_prompt(), launch);
    extra_args::add(request, launch);
}

fn add_prompt_flag(prompt: &str, launch: &mut Launch) {
    if prompt.is_empty() {
        return;
    }

    // The UI types the text into its input box, where a leading `/` starts a command.
    if prompt.trim_start().starts_with('/') {
        launch.arg(format!("--prompt=Task:\n{prompt}"));
    } else {
        launch.arg(format!("--prompt={prompt}"));
    }
}

/// A chat prints nothing that can be read, so only its session id and its exit are reported.
pub struct ChatSession {
    session_id: Option<String>,
}

impl ChatSession {
    pub fn new(request: &Request) -> Self {
        Self {
            session_id: chat_session_id(request),
        }
    }
}

impl Session for ChatSession {
    fn start(&mut self, out: &mut Output) {
        if let Some(id) = &self.session_id {
            out.session_id(id);
        }
    }

    fn stdout(&mut self, _line: &str, _out: &mut Output) {}

    fn finish(&mut self, end: &End) -> Outcome {
        if end.crashed() {
            Outcome::failed(end.explain("opencode failed"))
        } else {
            Outcome::completed("")
        }
    }
}

fn chat_session_id(request: &Request) -> Option<String> {
    let id_in_command = request
        .command_flag("--session")
        .or(request.command_flag("-s"));
    if let Some(id) = id_in_command {
        return Some(id.into());
    }

    match server::find_session(request) {
        SessionLookup::Found { id } => Some(id),
        SessionLookup::Failed { .. } | SessionLookup::Pending => None,
    }
}
