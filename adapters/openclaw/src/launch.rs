//! The command line.

use paseka_adapter::{Launch, Refusal, Request};

pub const CONFIG_VARIABLE: &str = "OPENCLAW_CONFIG_PATH";

/// Nothing is printed until the turn ends, so the whole turn looks like silence.
const MIN_SILENCE_LIMIT_MS: u64 = 2 * 60 * 60 * 1000;

/// The watchdogs wait this much longer than the run's time limit, so that the limit comes first.
const SILENCE_MARGIN_MS: u64 = 60_000;

/// The OpenClaw agent and the model that run the turn. OpenClaw chooses one that is missing.
struct Target<'a> {
    agent: Option<&'a str>,
    model: Option<&'a str>,
}

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let mut launch = Launch::new();
    launch.structured = prints_json(request);
    if launch.structured {
        allow_long_silence(request, &mut launch);
    }
    if let Some(path) = &request.config_file {
        launch.set_env(CONFIG_VARIABLE, path);
    }
    if request.command.is_some() {
        return Ok(launch);
    }

    let target = resolve_target(request)?;
    let is_local = request.option("mode") != Some("gateway");
    // A Gateway runs the tools in its own environment.
    launch.can_emit_events = is_local;
    launch
        .arg("agent")
        .flag("--local", is_local)
        .flag("--json", !request.raw)
        .opt("--session-id", session_id(request))
        .args(["--timeout", &timeout_seconds(request).to_string()])
        .opt("--agent", target.agent)
        .opt("--model", target.model)
        .opt("--thinking", request.reasoning.as_deref())
        .args(&request.extra_args)
        .arg(format!("--message={}", escaped_prompt(request)));

    launch.warn(
        "openclaw works in the workspace that its own config gives the agent, which may not be \
         this run's",
    );
    if request.raw {
        launch.warn("--raw costs the usage, the watchdogs and the end of a process that lingers");
    }
    Ok(launch)
}

pub fn prints_json(request: &Request) -> bool {
    match &request.command {
        Some(command) => command.iter().any(|word| word == "--json"),
        None => !request.raw,
    }
}

/// The caller invents the id, and OpenClaw makes the session on first use.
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

/// The `model` param names an OpenClaw agent, which owns a model. No agent's id has a slash, so a
/// value such as `provider/id` names a model instead.
fn resolve_target(request: &Request) -> Result<Target<'_>, Refusal> {
    let model_override = request.option("model_override");
    match request.model.as_deref() {
        Some(model) if model.contains('/') => {
            if let Some(model_override) = model_override {
                return Err(two_models_refusal(model, model_override));
            }
            Ok(Target {
                agent: None,
                model: Some(model),
            })
        }
        agent => Ok(Target {
            agent,
            model: model_override,
        }),
    }
}

fn two_models_refusal(model: &str, model_override: &str) -> Refusal {
    Refusal::new(
        format!(
            "`model` is `{model}` and `model_override` is `{model_override}`, but only one model \
             can run"
        ),
        "set `model` to the id of an OpenClaw agent, or remove `model_override`",
    )
}

/// A leading `/` would name a skill or a command, so a line goes before it.
fn escaped_prompt(request: &Request) -> String {
    let prompt = request.joined_with("\n\n");
    if prompt.trim_start().starts_with('/') {
        format!("Task:\n{prompt}")
    } else {
        prompt
    }
}
