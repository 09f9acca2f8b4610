//! The command line.

use paseka_adapter::{Formats, Launch, Refusal, Request};

use crate::model::{Model, THINKING_LEVELS};
use crate::store::Store;
use crate::{Vendor, extra, mcp};

pub const FORMATS: Formats = Formats::new(&["--mode"], "json", "text");
pub const AGENT_DIR: &str = "PI_CODING_AGENT_DIR";

/// The files of pi's agent folder that a user may think of as its config file.
const CONFIG_FILES: [&str; 4] = ["settings.json", "models.json", "auth.json", "mcp.json"];

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let (vendor, model) = (Vendor::of(request), Model::of(request));
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    launch.can_emit_events = !request.plan;
    launch.credential = model.credential();
    if request.command.is_some() {
        configure(request, &mut launch);
        if request.mcp_servers.is_some() && vendor == Vendor::Pi {
            launch.warn("`mcp_config` is not applied to a bee's own `command`");
        }
        return Ok(launch);
    }

    if !request.chat {
        launch.arg("-p").opt("--mode", FORMATS.asked(request));
        if request.raw {
            launch.warn("--raw costs the usage, the tool calls, the model check and the watchdogs");
        }
    }
    Store::of(request).add_flags(&mut launch);
    launch.opt("--append-system-prompt", request.system_file());
    model.add_flags(vendor, &mut launch);
    launch.opt("--thinking", thinking(request)?);
    configure(request, &mut launch);
    match (vendor, request.plan) {
        (Vendor::Pi, true) => launch.args(["--tools", "read,grep,find,ls"]),
        // The approval mode is what stops MCP and extension tools.
        (Vendor::Omp, true) => {
            launch.args(["--tools", "read,grep", "--approval-mode", "always-ask"])
        }
        (_, false) => launch.flag("--yolo", request.yolo && vendor == Vendor::Omp),
    };
    if vendor == Vendor::Pi {
        mcp::add(request, &mut launch)?;
    }
    extra::add(request, &mut launch);

    if request.chat {
        launch.positional(&literal(&request.prompt, &['/', '@']));
    } else {
        launch.stdin_text(literal(&request.prompt, &['/']));
    }
    Ok(launch)
}

/// pi only warns about a level that it does not know, and runs at its default.
fn thinking(request: &Request) -> Result<Option<&str>, Refusal> {
    let vendor = Vendor::of(request);
    match request.reasoning.as_deref() {
        Some(level)
            if !(THINKING_LEVELS.contains(&level) || vendor == Vendor::Omp && level == "auto") =>
        {
            Err(Refusal::new(
                format!("{} has no reasoning level `{level}`", vendor.name()),
                format!("use one of {}", THINKING_LEVELS.join(", ")),
            ))
        }
        level => Ok(level),
    }
}

fn configure(request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    match Vendor::of(request) {
        Vendor::Omp if request.command.is_some() => {
            launch.warn(format!("{path} is not applied to a bee's own `command`; add `--config` to it"))
        }
        Vendor::Omp => launch.args(["--config", path]),
        Vendor::Pi if CONFIG_FILES.contains(&name) => {
            launch.set_env(AGENT_DIR, if folder.is_empty() { "/" } else { folder })
        }
        Vendor::Pi if name.ends_with(".json") => launch.warn(format!(
            "{path} is not applied: pi reads a folder of files with fixed names, so give that folder or its settings.json"
        )),
        Vendor::Pi => launch.set_env(AGENT_DIR, path),
    };
}

/// A leading `/` names a command, and in an argument a leading `@` names a file, even after `--`.
/// White space would not hide them, as stdin is trimmed.
fn literal(prompt: &str, special: &[char]) -> String {
    let start = prompt.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if start.starts_with(special) {
        format!("Task:\n{prompt}")
    } else {
        prompt.into()
    }
}
