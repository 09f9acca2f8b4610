//! OpenClaw, one agent turn at a time.

mod reply;
mod session;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, OptionKind, Param, Refusal, Request, Session,
};

use crate::session::Run;

const CONFIG: &str = "OPENCLAW_CONFIG_PATH";

/// Nothing is printed until the turn ends, so the whole turn looks like silence.
const SILENCE_MS: u64 = 2 * 60 * 60 * 1000;

struct OpenClaw;

impl Adapter for OpenClaw {
    fn describe() -> Vec<Agent> {
        let agent = Agent::new("openclaw", env!("CARGO_PKG_VERSION"))
            .header("openclaw agent (json)")
            .binary("openclaw")
            .min_version("2026.5.5")
            .params(&[Param::Model, Param::Reasoning])
            .features(&[Feature::Resume, Feature::Config, Feature::Raw, Feature::Usage, Feature::JoinedPrompt])
            .option(
                "mode",
                OptionKind::OneOf(&["local", "gateway"]),
                "Run the turn in this process (the default), or send it to a Gateway",
            )
            .option("model_override", OptionKind::Text, "The model for the OpenClaw agent that `model` names")
            .reserved(
                "--local --json --session-id= --session-key= -m= --message= --message-file= --agent= --model= \
                 --thinking= --timeout= --system-prompt=",
            )
            .may_set(CONFIG);
        vec![agent]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        let mut launch = Launch::new();
        launch.structured = prints_json(request);
        if launch.structured {
            let silence = SILENCE_MS.max(request.timeout_ms.unwrap_or(0).saturating_add(60_000));
            launch
                .limit("idle", silence)
                .limit("first_progress", silence);
        }
        if let Some(path) = &request.config_file {
            launch.set_env(CONFIG, path);
        }
        if request.command.is_some() {
            return Ok(launch);
        }

        let local = request.option("mode") != Some("gateway");
        let (agent, model) = agent_and_model(request)?;
        // A Gateway runs the tools in its own environment.
        launch.can_emit_events = local;
        launch
            .arg("agent")
            .flag("--local", local)
            .flag("--json", !request.raw)
            .opt("--session-id", session_id(request))
            // Zero lifts OpenClaw's own limit of ten minutes.
            .args(["--timeout", &request.timeout_ms.unwrap_or(0).div_ceil(1000).to_string()])
            .opt("--agent", agent)
            .opt("--model", model)
            .opt("--thinking", request.reasoning.as_deref())
            .args(&request.extra_args)
            .arg(message(request))
            .warn("openclaw works in the workspace that its own config gives the agent, which may not be this run's");
        if request.raw {
            launch
                .warn("--raw costs the usage, the watchdogs and the end of a process that lingers");
        }
        Ok(launch)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        Box::new(Run::new(request))
    }
}

fn prints_json(request: &Request) -> bool {
    request.command.as_ref().map_or(!request.raw, |command| {
        command.iter().any(|word| word == "--json")
    })
}

/// The caller invents the id, and OpenClaw makes the session on first use.
fn session_id(request: &Request) -> Option<&str> {
    match request.command {
        Some(_) => request.command_flag("--session-id"),
        None => Some(request.resume_id().unwrap_or(&request.run_id)),
    }
}

/// `model` names an OpenClaw agent, which owns a model. No agent's id has a slash, so `provider/id` is a model.
fn agent_and_model(request: &Request) -> Result<(Option<&str>, Option<&str>), Refusal> {
    match (request.model.as_deref(), request.option("model_override")) {
        (Some(model), None) if model.contains('/') => Ok((None, Some(model))),
        (Some(model), Some(other)) if model.contains('/') => Err(Refusal::new(
            format!(
                "`model` is `{model}` and `model_override` is `{other}`, but only one model can run"
            ),
            "set `model` to the id of an OpenClaw agent, or remove `model_override`",
        )),
        both => Ok(both),
    }
}

fn message(request: &Request) -> String {
    let prompt = request.joined_with("\n\n");
    // A leading `/` would name a skill or a command.
    let guard = if prompt.trim_start().starts_with('/') {
        "Task:\n"
    } else {
        ""
    };
    format!("--message={guard}{prompt}")
}

paseka_adapter::export!(OpenClaw);
