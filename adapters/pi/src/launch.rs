//! The command line.

use paseka_adapter::{Formats, Launch, Refusal, Request};

use crate::model::{RequestedModel, THINKING_LEVELS};
use crate::store::SessionStore;
use crate::vendor::Vendor;
use crate::{config, extra, mcp, omp_settings, sandbox};

pub const FORMATS: Formats = Formats::new(&["--mode"], "json", "text");

const BYTE_ORDER_MARK: char = '\u{feff}';

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let vendor = Vendor::of(request);
    let model = RequestedModel::of(request);

    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    launch.can_emit_events = !request.plan;
    launch.credential = model.key_variable();
    sandbox::apply(request, &mut launch);

    if request.command.is_some() {
        config::apply(request, &mut launch);
        if request.mcp_servers.is_some() && vendor == Vendor::Pi {
            launch.warn("`mcp_config` is not applied to a bee's own `command`");
        }
        if !request.allow.is_empty() && vendor == Vendor::Omp {
            launch.warn("`allow` is not applied to a bee's own `command`");
        }
        return Ok(launch);
    }

    validate_thinking_level(request)?;

    if !request.chat {
        add_unattended_flags(request, &mut launch);
    }
    SessionStore::of(request).add_flags(&mut launch);
    launch.opt("--append-system-prompt", request.system_file());
    model.add_flags(vendor, &mut launch);
    launch.opt("--thinking", request.reasoning.as_deref());
    config::apply(request, &mut launch);
    add_permission_flags(request, &mut launch);
    match vendor {
        Vendor::Pi => mcp::add_servers(request, &mut launch)?,
        Vendor::Omp => omp_settings::add(request, &mut launch),
    }
    extra::add(request, &mut launch);
    add_prompt(request, &mut launch);
    Ok(launch)
}

/// pi only warns about a level that it does not know, and runs at its default.
fn validate_thinking_level(request: &Request) -> Result<(), Refusal> {
    let Some(level) = request.reasoning.as_deref() else {
        return Ok(());
    };

    let vendor = Vendor::of(request);
    let is_omp_auto = vendor == Vendor::Omp && level == "auto";
    if THINKING_LEVELS.contains(&level) || is_omp_auto {
        return Ok(());
    }
    Err(Refusal::new(
        format!("{} has no reasoning level `{level}`", vendor.name()),
        format!("use one of {}", THINKING_LEVELS.join(", ")),
    ))
}

fn add_unattended_flags(request: &Request, launch: &mut Launch) {
    launch.arg("-p").opt("--mode", FORMATS.asked(request));
    if request.raw {
        launch.warn("--raw costs the usage, the tool calls, the model check and the watchdogs");
    }
}

fn add_permission_flags(request: &Request, launch: &mut Launch) {
    match Vendor::of(request) {
        Vendor::Pi if request.plan => {
            launch.args(["--tools", "read,grep,find,ls"]);
        }
        Vendor::Omp if request.plan => {
            launch.args(["--tools", "read,grep"]);
            // The approval mode is what stops MCP and extension tools.
            launch.args(["--approval-mode", "always-ask"]);
        }
        Vendor::Omp if request.yolo => {
            launch.arg("--yolo");
        }
        Vendor::Pi | Vendor::Omp => {}
    }
}

/// A leading `/` names a command, and in an argument a leading `@` names a file, even after `--`.
fn add_prompt(request: &Request, launch: &mut Launch) {
    if request.chat {
        launch.positional(&escape_prompt(&request.prompt, &['/', '@']));
    } else {
        launch.stdin_text(escape_prompt(&request.prompt, &['/']));
    }
}

/// Puts a line before a prompt that starts with a special character. White space would not hide the
/// character, because the agent trims its stdin.
fn escape_prompt(prompt: &str, special_characters: &[char]) -> String {
    let trimmed = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == BYTE_ORDER_MARK);
    if trimmed.starts_with(special_characters) {
        format!("Task:\n{prompt}")
    } else {
        prompt.into()
    }
}
