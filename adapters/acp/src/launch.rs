//! A vendor's row as a description and as a command line.

use paseka_adapter::{Agent, Feature, Launch, OptionKind, Param, Refusal, Request};
use paseka_jsonrpc::{require_prompt, serves};

use crate::kimi;
use crate::vendor::{Effort, Model, Quirk, Vendor, Yolo};

pub fn describe(vendor: &Vendor) -> Agent {
    let params = [
        (Param::Model, vendor.model != Model::Fixed),
        (Param::Yolo, true),
        // No vendor is known to have a read-only mode. The generic id finds out in the handshake.
        (Param::Plan, vendor.binary.is_none()),
        (Param::Reasoning, vendor.effort != Effort::Fixed),
    ];
    let features = [
        (Feature::Mcp, !vendor.has(Quirk::IgnoresMcp)),
        (Feature::Steer, vendor.steer.is_some()),
    ];
    let mut agent = Agent::new(vendor.id, env!("CARGO_PKG_VERSION"))
        .header(vendor.header)
        .params(&chosen(&params))
        .features(&[Feature::Resume, Feature::Usage, Feature::JoinedPrompt])
        .features(&chosen(&features))
        .reserved(vendor.reserved)
        .option(
            "auth_method",
            OptionKind::Text,
            "The id of the login method to send in `authenticate`",
        )
        .option(
            "mode",
            OptionKind::Text,
            "The id of the session mode to switch to",
        );
    agent.binary = vendor.binary.map(Into::into);
    agent.min_version = vendor.min_version.map(Into::into);
    if vendor.id == "acp" {
        agent = agent.tested_with("opencode 1.19.5, gemini 0.72.0");
    }
    if let Some((name, kind, about)) = vendor.option {
        agent = agent.option(name, kind, about);
    }
    if let Some(variable) = vendor.credential {
        agent = agent.credential(variable);
    }
    if let Yolo::Variable(variable) = vendor.yolo {
        agent = agent.may_set(variable).may_unset(variable);
    }
    if vendor.has(Quirk::UsageInKimiFiles) {
        agent = agent.may_read(&format!("~/{}/", kimi::SESSIONS));
    }
    agent
}

fn chosen<T: Copy>(choices: &[(T, bool)]) -> Vec<T> {
    choices
        .iter()
        .filter(|(_, on)| *on)
        .map(|(choice, _)| *choice)
        .collect()
}

pub fn speaks_acp(vendor: &Vendor, request: &Request) -> bool {
    vendor.acp_word.is_none_or(|word| serves(request, word))
}

pub fn plan(vendor: &Vendor, request: &Request) -> Result<Launch, Refusal> {
    let mut launch = Launch::new();
    if !speaks_acp(vendor, request) {
        return Ok(launch);
    }
    require_prompt(request)?;
    launch.stdin_open().structured = true;
    // Without yolo it depends on whether the agent shows the command when it asks.
    launch.can_emit_events = request.yolo;
    if request.mcp_servers.as_ref().is_some_and(Vec::is_empty) && !vendor.has(Quirk::IgnoresMcp) {
        launch.warn("mcp_config is empty, but ACP cannot switch off the agent's own MCP servers");
    }
    if request.plan && request.option("mode").is_some() {
        launch.warn("the option `mode` has no effect with plan");
    }
    if request.command.is_some() {
        return Ok(launch);
    }

    launch.args(vendor.args.split_whitespace());
    match (&vendor.yolo, request.yolo) {
        (Yolo::Flag(flag), on) => launch.flag(flag, on),
        (Yolo::Variable(variable), true) => launch.set_env(variable, "1"),
        (Yolo::Variable(variable), false) => launch.unset_env(variable),
        (Yolo::Settings(_), false) => {
            launch.warn(format!("{} starts read-only without yolo", vendor.id))
        }
        _ => &mut launch,
    };
    if let Model::Flag(flag) = vendor.model {
        launch.opt(flag, request.model.as_deref());
    }
    if let Effort::Flag(flag) = vendor.effort {
        launch.opt(flag, request.reasoning.as_deref());
    }
    launch
        .opt("--workspace", request.option("workspace"))
        .args(&request.extra_args)
        .args(vendor.last_arg);
    Ok(launch)
}
