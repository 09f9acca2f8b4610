//! The command line.

use paseka_adapter::{Launch, Refusal, Request};

use crate::route::{self, Route};
use crate::{history, providers, sandbox};

pub const CONFIG_VARIABLE: &str = "OPENCLAW_CONFIG_PATH";

/// Nothing is printed until the turn ends, so the whole turn looks like silence.
const MIN_SILENCE_LIMIT_MS: u64 = 2 * 60 * 60 * 1000;

/// The watchdogs wait this much longer than the run's time limit, so that the limit comes first.
const SILENCE_MARGIN_MS: u64 = 60_000;

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let mut launch = Launch::new();
    launch.structured = prints_json(request);
    if launch.structured {
        allow_long_silence(request, &mut launch);
    }
    if let Some(path) = &request.config_file {
        launch.set_env(CONFIG_VARIABLE, path);
    }
    sandbox::apply(request, &mut launch)?;
    if request.command.is_some() {
        return Ok(launch);
    }

    let model = route::named_model(request)?;
    launch.credential = model.and_then(providers::key_variable);

    let route = Route::of(request);
    match route {
        Route::Exec => add_exec_flags(request, &mut launch),
        Route::Local(_) | Route::Gateway => add_session_flags(request, route, &mut launch),
    }
    launch
        .args(["--timeout", &timeout_seconds(request).to_string()])
        .opt("--agent", route::named_agent(request))
        .opt("--model", model)
        .opt("--thinking", request.reasoning.as_deref())
        .args(&request.extra_args);

    let prompt = escaped_prompt(request);
    if route == Route::Exec {
        launch.stdin_text(prompt);
    } else {
        launch.arg(format!("--message={prompt}"));
    }

    // A Gateway runs the tools in its own environment.
    launch.can_emit_events = route != Route::Gateway;
    warn_of_losses(request, route, &mut launch);
    Ok(launch)
}

fn add_exec_flags(request: &Request, launch: &mut Launch) {
    launch
        .args(["agent", "exec"])
        .flag("--json", !request.raw)
        .args(["--cwd", &request.workspace])
        // OpenClaw's own temporary folder would outlive a run that is killed.
        .args(["--state-dir", &request.private_dir])
        .args(["--message-file", "-"]);
}

fn add_session_flags(request: &Request, route: Route, launch: &mut Launch) {
    launch
        .arg("agent")
        .flag("--local", route != Route::Gateway)
        .flag("--json", !request.raw)
        .opt("--session-id", session_id(request));
}

fn warn_of_losses(request: &Request, route: Route, launch: &mut Launch) {
    let reason_for_own_workspace = match route {
        Route::Exec => None,
        Route::Local(reason) => Some(reason),
        Route::Gateway => Some("the option `mode` is `gateway`"),
    };
    if let Some(reason) = reason_for_own_workspace {
        launch.warn(format!(
            "openclaw works in the workspace that its own config gives the agent, which may not be \
             this run's, because {reason}"
        ));
    }
    if history::earlier(request).is_some() {
        launch
            .warn("openclaw gets the session's earlier tasks and answers, but not its tool calls");
    }
    if request.raw {
        launch.warn("--raw costs the usage, the watchdogs and the end of a process that lingers");
    }
}

pub fn prints_json(request: &Request) -> bool {
    match &request.command {
        Some(command) => command.iter().any(|word| word == "--json"),
        None => !request.raw,
    }
}

/// The caller invents the id, and OpenClaw makes the session on first use. Under `agent exec` only
/// the host knows the session by this id.
pub fn session_id(request: &Request) -> Option<&str> {
    if request.command.is_some() {
        return request.command_flag("--session-id");
    }
    Some(request.resume_id().unwrap_or(&request.run_id))
}

fn allow_long_silence(request: &Request, launch: &mut Launch) {
    let timeout_ms = request.timeout_ms.unwrap_or(0);
    let past_timeout_ms = timeout_ms.saturating_add(SILENCE_MARGIN_MS);
    let limit_ms = past_timeout_ms.max(MIN_SILENCE_LIMIT_MS);
    launch.limit("idle", limit_ms);
    launch.limit("first_progress", limit_ms);
}

fn timeout_seconds(request: &Request) -> u64 {
    match request.timeout_ms {
        Some(ms) => ms.div_ceil(1000),
        // Zero lifts OpenClaw's own limit of ten minutes.
        None => 0,
    }
}

/// A leading `/` would name a skill or a command, so a line goes before it.
fn escaped_prompt(request: &Request) -> String {
    let prompt = history::whole_prompt(request);
    if prompt.trim_start().starts_with('/') {
        format!("Task:\n{prompt}")
    } else {
        prompt
    }
}
