//! A vendor's row as a command line.

use paseka_adapter::{Launch, Refusal, Request};
use paseka_jsonrpc::{require_prompt, speaks_protocol};

use crate::vendor::{Effort, Model, Quirk, Vendor, Yolo};

pub fn speaks_acp(vendor: &Vendor, request: &Request) -> bool {
    match vendor.acp_arg {
        Some(arg) => speaks_protocol(request, arg),
        None => true,
    }
}

pub fn plan(vendor: &Vendor, request: &Request) -> Result<Launch, Refusal> {
    let mut launch = Launch::new();
    vendor.access.apply(request, &mut launch);
    if !speaks_acp(vendor, request) {
        return Ok(launch);
    }
    require_prompt(request)?;

    launch.structured = true;
    launch.stdin_open();
    // Without yolo, an event gets through only if the agent shows the command when it asks.
    launch.can_emit_events = request.yolo;

    let wants_no_mcp_servers = request.mcp_servers.as_ref().is_some_and(Vec::is_empty);
    if wants_no_mcp_servers && !vendor.has(Quirk::IgnoresMcp) {
        launch.warn("mcp_config is empty, but ACP cannot switch off the agent's own MCP servers");
    }
    if request.plan && request.option("mode").is_some() {
        launch.warn("the option `mode` has no effect with plan");
    }

    if request.command.is_none() {
        build_command(vendor, request, &mut launch);
    }
    Ok(launch)
}

fn build_command(vendor: &Vendor, request: &Request, launch: &mut Launch) {
    if request.confined {
        launch.args(vendor.access.confined_flags);
    }
    launch.args(vendor.args.split_whitespace());
    apply_yolo(vendor, request, launch);

    if let Model::Flag(flag) = vendor.model {
        launch.opt(flag, request.model.as_deref());
    }
    if let Effort::Flag(flag) = vendor.effort {
        launch.opt(flag, request.reasoning.as_deref());
    }
    launch.opt("--workspace", request.option("workspace"));

    launch.args(&request.extra_args);
    if let Some(arg) = vendor.last_arg {
        launch.arg(arg);
    }
}

fn apply_yolo(vendor: &Vendor, request: &Request, launch: &mut Launch) {
    match vendor.yolo {
        Yolo::RepliesOnly => {}
        Yolo::Flag(flag) => {
            launch.flag(flag, request.yolo);
        }
        Yolo::Variable(variable) => {
            if request.yolo {
                launch.set_env(variable, "1");
            } else {
                launch.unset_env(variable);
            }
        }
        Yolo::Settings(_) => {
            if !request.yolo {
                launch.warn(format!("{} starts read-only without yolo", vendor.id));
            }
        }
    }
}
