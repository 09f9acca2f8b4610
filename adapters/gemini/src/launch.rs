//! The command line.

use paseka_adapter::{Formats, Launch, Payload, Request};

use crate::{policy, sandbox, settings};

pub const FORMATS: Formats = Formats::new(&["--output-format", "-o"], "stream-json", "text");
pub const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

/// How a prompt tells the agent to emit an event with a heredoc.
const HEREDOC_EMIT: &str = "paseka event emit --stdin <<";

/// A heredoc counts as a redirection, and a rule that allowed those would allow writing files.
const EMIT_ADVICE: &str = "In this session a heredoc into `paseka event emit` is refused. \
    Pipe the JSON instead, on one line: echo '<json>' | paseka event emit --stdin";

const UUID_LENGTH: usize = 36;

pub fn plan(request: &Request) -> Launch {
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    settings::apply_config_file(request, &mut launch);
    sandbox::apply(request, &mut launch);
    if request.command.is_some() {
        return launch;
    }

    if !request.chat {
        launch.opt("--output-format", FORMATS.asked(request));
    }
    launch.args(["--approval-mode", approval_mode(request)]);
    launch.opt("--model", request.model.as_deref());

    launch.opt("--include-directories", request.skills_dir.as_deref());
    add_session_flag(request, &mut launch);

    let settings = settings::build(request, &mut launch);
    if !settings.is_empty() {
        let path = format!("{}/{}", request.workspace, settings::FILE);
        launch.file(path, Payload::json(&settings));
    }

    // In an untrusted folder gemini drops the mode and the workspace's settings, or will not start.
    // Unlike `--skip-trust`, the variable is read before the settings are.
    let needs_trust = !request.chat || request.plan || request.yolo || !settings.is_empty();
    if needs_trust {
        launch.set_env(TRUST_VARIABLE, "true");
    }

    policy::apply(request, &mut launch);
    if request.chat {
        plan_chat(request, &mut launch);
    } else {
        plan_unattended(request, &mut launch);
    }
    launch.args(&request.extra_args);
    launch
}

fn approval_mode(request: &Request) -> &'static str {
    if request.plan {
        "plan"
    } else if request.yolo {
        "yolo"
    } else {
        "default"
    }
}

fn add_session_flag(request: &Request, launch: &mut Launch) {
    if let Some(id) = request.resume_id() {
        launch.args(["--resume", id]);
    } else if let Some(id) = chat_session_id(request) {
        launch.args(["--session-id", &id]);
    }
}

/// A chat prints nothing that can be read, so its session id is chosen here.
pub fn chat_session_id(request: &Request) -> Option<String> {
    if !request.chat {
        return None;
    }

    let id = request.chosen_session_id(&["--session-id", "--resume", "-r"])?;
    // In a bee's own command, `--resume` also takes `latest` or a position in a list.
    if request.command.is_some() && id.len() != UUID_LENGTH {
        return None;
    }
    Some(id)
}

fn plan_chat(request: &Request, launch: &mut Launch) {
    launch.can_emit_events = !request.plan;

    let prompt = escaped_prompt(request);
    if prompt.is_empty() {
        return;
    }
    launch.arg(format!("--prompt-interactive={prompt}"));
    if request.resume.is_some() {
        launch.warn(
            "gemini may drop the opening message of a resumed chat: if it does not appear, type it",
        );
    }
}

fn plan_unattended(request: &Request, launch: &mut Launch) {
    let mut prompt = escaped_prompt(request);
    if !request.yolo && prompt.contains(HEREDOC_EMIT) {
        prompt.push_str("\n\n");
        prompt.push_str(EMIT_ADVICE);
    }
    launch.stdin_text(prompt);

    if !request.yolo && !request.plan {
        launch.warn("without yolo, gemini is not offered its editing tools in an unattended run");
    }
    if request.raw {
        launch.warn(
            "with --raw, gemini reports no usage, session id, tool calls or denied permissions",
        );
    }
}

/// A leading slash would run one of gemini's own commands, so a space goes before it.
fn escaped_prompt(request: &Request) -> String {
    let prompt = request.joined_prompt();
    if prompt.starts_with('/') {
        format!(" {prompt}")
    } else {
        prompt
    }
}
