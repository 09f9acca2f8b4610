//! The command line.

use paseka_adapter::{Formats, Launch, Payload, Request};

use crate::settings;

pub const FORMATS: Formats = Formats::new(&["--output-format", "-o"], "stream-json", "text");
pub const TRUST: &str = "GEMINI_CLI_TRUST_WORKSPACE";

/// With nobody to ask, gemini lets the model leave plan mode, and then approves everything.
/// Each command of a pipeline is checked by itself, so `echo` needs allowing too.
const POLICY: &str = r#"[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 999

[[rule]]
toolName = "run_shell_command"
commandPrefix = ["paseka event emit", "echo"]
decision = "allow"
priority = 900
"#;
const HEREDOC_EMIT: &str = "paseka event emit --stdin <<";
/// A heredoc counts as a redirection, and a rule that allowed those would allow writing files.
const EMIT_ADVICE: &str = "In this session a heredoc into `paseka event emit` is refused. \
    Pipe the JSON instead, on one line: echo '<json>' | paseka event emit --stdin";

pub fn plan(request: &Request) -> Launch {
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    settings::use_config(request, &mut launch);
    if request.command.is_some() {
        return launch;
    }

    let mode = match (request.plan, request.yolo) {
        (true, _) => "plan",
        (_, true) => "yolo",
        _ => "default",
    };
    launch.opt(
        "--output-format",
        FORMATS.asked(request).filter(|_| !request.chat),
    );
    launch
        .args(["--approval-mode", mode])
        .opt("--model", request.model.as_deref());
    match request.resume_id() {
        Some(id) => launch.args(["--resume", id]),
        None => launch.opt("--session-id", chat_id(request).as_deref()),
    };
    let has_settings = settings::write(request, &mut launch);
    // In an untrusted folder gemini drops the mode and the workspace's settings, or will not start.
    // Unlike `--skip-trust`, the variable is read before the settings are.
    if !request.chat || mode != "default" || has_settings {
        launch.set_env(TRUST, "true");
    }
    if request.chat {
        chat(request, &mut launch)
    } else {
        unattended(request, &mut launch)
    }
    launch.args(&request.extra_args);
    launch
}

/// A chat prints nothing that can be read, so its session id is chosen here.
pub fn chat_id(request: &Request) -> Option<String> {
    // In a command, `--resume` also takes `latest` or a position in a list.
    let is_id = |id: &String| request.command.is_none() || id.len() == 36;
    request
        .chosen_session_id(&["--session-id", "--resume", "-r"])
        .filter(|id| request.chat && is_id(id))
}

fn chat(request: &Request, launch: &mut Launch) {
    let prompt = prompt(request);
    launch.args((!prompt.is_empty()).then(|| format!("--prompt-interactive={prompt}")));
    if request.resume.is_some() && !prompt.is_empty() {
        launch.warn(
            "gemini may drop the opening message of a resumed chat: if it does not appear, type it",
        );
    }
    launch.can_emit_events = !request.plan;
}

fn unattended(request: &Request, launch: &mut Launch) {
    let mut prompt = prompt(request);
    if !request.yolo {
        // `--policy` would replace the user's own policies.
        let path = format!("{}/policy.toml", request.private_dir);
        launch
            .file(&path, Payload::plain(POLICY))
            .args(["--admin-policy", &path]);
        if prompt.contains(HEREDOC_EMIT) {
            prompt.extend(["\n\n", EMIT_ADVICE]);
        }
    }
    if !request.yolo && !request.plan {
        launch.warn("without yolo, gemini is not offered its editing tools in an unattended run");
    }
    if request.raw {
        launch.warn(
            "with --raw, gemini reports no usage, session id, tool calls or denied permissions",
        );
    }
    launch.stdin_text(prompt);
}

fn prompt(request: &Request) -> String {
    let prompt = request.joined_prompt();
    // A leading slash would run one of gemini's own commands.
    if prompt.starts_with('/') {
        format!(" {prompt}")
    } else {
        prompt
    }
}
