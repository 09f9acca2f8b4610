//! The command line.

use paseka_adapter::{Formats, Launch, Refusal, Request, uuid_v4};

use crate::{mcp, sandbox};

pub const FORMATS: Formats = Formats::new(&["--output-format"], "json", "text");
pub const HOME_VARIABLE: &str = "COPILOT_HOME";
pub const ALLOW_ALL_VARIABLE: &str = "COPILOT_ALLOW_ALL";

/// In a rule of permission, these would end it or widen it.
const RULE_SYNTAX: [char; 4] = ['(', ')', ',', '*'];

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    launch.credential = Some(sandbox::credential(request).into());
    sandbox::set_variables(request, &mut launch);
    if let Some(path) = &request.config_file {
        use_config(path, &mut launch);
    }

    // A bee's own command gets the environment above, but none of the arguments below.
    if request.command.is_some() {
        return Ok(launch);
    }
    validate_plan_mode(request)?;

    if !request.chat {
        launch.opt("--output-format", FORMATS.asked(request));
        launch.arg("--no-ask-user");
    }
    add_permissions(request, &mut launch);
    launch.opt("--model", request.model.as_deref());
    launch.opt("--reasoning-effort", request.reasoning.as_deref());
    add_session_id(request, &mut launch);
    mcp::add_servers(request, &mut launch);
    sandbox::add_flags(request, &mut launch);
    launch.opt("--usage-output-file", usage_file(request).as_deref());
    if request.raw {
        launch.arg("--silent");
        launch.warn(
            "with --raw, copilot reports no usage, session id, tool calls or denied permissions",
        );
    }
    launch.args(&request.extra_args);
    add_prompt(request, &mut launch);

    // No rule allows `paseka event emit`, because a rule can name only the whole `paseka` program,
    // which could start an agent with yolo.
    launch.can_emit_events = request.yolo || request.chat;
    Ok(launch)
}

/// The stream has no token counts. Copilot writes them to this file as it exits.
pub fn usage_file(request: &Request) -> Option<String> {
    if request.command.is_some() || request.chat || request.raw {
        return None;
    }
    Some(format!("{}/usage.json", request.private_dir))
}

/// Copilot names its session only in its last line, which a killed run lacks. So the id is chosen
/// here.
pub fn session_id(request: &Request) -> Option<String> {
    request.chosen_session_id(&["--session-id", "--resume", "-r"])
}

/// An adapter cannot look at the disk, so a path that does not end in `.json` counts as a folder.
fn use_config(path: &str, launch: &mut Launch) {
    if !path.ends_with(".json") {
        launch.set_env(HOME_VARIABLE, path);
    } else if let Some((folder, "config.json" | "settings.json")) = path.rsplit_once('/') {
        launch.set_env(HOME_VARIABLE, folder);
    } else {
        launch.warn(format!(
            "{path} is not used: copilot takes a folder, or its config.json or settings.json"
        ));
    }
}

fn validate_plan_mode(request: &Request) -> Result<(), Refusal> {
    if !request.plan {
        return Ok(());
    }

    for arg in &request.extra_args {
        let flag = arg.split('=').next();
        if matches!(flag, Some("--mode" | "--autopilot")) {
            return Err(Refusal::new(
                format!("with {arg}, copilot may approve its own plan and carry it out"),
                "remove it from extra_args, or turn plan off",
            ));
        }
    }
    Ok(())
}

fn add_permissions(request: &Request, launch: &mut Launch) {
    launch.flag("--allow-all", request.yolo);
    launch.flag("--plan", request.plan);

    launch.opt("--add-dir", request.skills_dir.as_deref());
    for command in &request.allow {
        allow_command(command, launch);
    }

    if !request.yolo && request.has_variable(ALLOW_ALL_VARIABLE) {
        launch.unset_env(ALLOW_ALL_VARIABLE);
        launch.warn(format!(
            "{ALLOW_ALL_VARIABLE} is not passed on, since yolo is off"
        ));
    }
}

fn allow_command(command: &str, launch: &mut Launch) {
    if command.contains(RULE_SYNTAX) {
        launch.warn(format!(
            "`{command}` is not allowed: copilot's rules cannot name it"
        ));
    } else {
        launch.arg(format!("--allow-tool=shell({command}:*)"));
    }
}

fn add_session_id(request: &Request, launch: &mut Launch) {
    if let Some(id) = request.resume_id() {
        launch.arg(format!("--resume={id}"));
    } else {
        launch.args(["--session-id", &uuid_v4(request.seed)]);
    }
}

fn add_prompt(request: &Request, launch: &mut Launch) {
    let mut prompt = request.joined_prompt();
    // A leading slash would run one of copilot's own commands.
    if prompt.starts_with('/') {
        prompt.insert(0, ' ');
    }

    if !request.chat {
        launch.stdin_text(prompt);
    } else if !prompt.is_empty() {
        launch.arg(format!("--interactive={prompt}"));
    }
}
