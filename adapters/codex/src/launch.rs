//! The command line of each mode.

use paseka_adapter::{Launch, Refusal, Request, Step};
use paseka_jsonrpc::{require_prompt, speaks_protocol};
use serde_json::{Value, json};

use crate::mcp::{self, Channel};
use crate::provider::{self, KEY_VARIABLE};
use crate::thread::{needs_fast_mode, sandbox_mode};
use crate::{confinement, toml};

/// Healthy turns have been silent for 39 s before their first item.
const FIRST_PROGRESS_MS: u64 = 60_000;
const IDLE_MS: u64 = 600_000;
const INTERRUPT_MS: u64 = 2_000;

const HELP_STEP: &str = "help";

/// How codex is run.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// `codex app-server`, which speaks JSON-RPC.
    AppServer,
    /// Codex's own terminal interface.
    Chat,
    /// `codex exec`, or another command whose output is plain text.
    Exec,
}

impl Mode {
    pub fn of(request: &Request) -> Self {
        if speaks_protocol(request, "app-server") {
            Self::AppServer
        } else if request.chat {
            Self::Chat
        } else {
            Self::Exec
        }
    }
}

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let mode = Mode::of(request);
    let mut launch = Launch::new();
    set_codex_home(request, &mut launch);
    launch.credential = Some(provider::key_variable(request).into());

    if mode == Mode::AppServer {
        require_prompt(request)?;
        launch.structured = true;
        launch.stdin_open();
        launch.limit("first_progress", FIRST_PROGRESS_MS);
        launch.limit("idle", IDLE_MS);
        launch.limit("interrupt", INTERRUPT_MS);
    }

    if request.command.is_some() {
        if request.mcp_servers.is_some() {
            launch.warn("mcp_config does not reach a bee's own codex command");
        }
        return Ok(launch);
    }

    // The sandbox keeps a command from the run's folder and from the bus. In a chat, a person can
    // approve the command all the same.
    launch.can_emit_events = request.yolo || (request.chat && !request.plan);
    if request.option("sandbox").is_some() && (request.yolo || request.plan) {
        launch.warn("the option `sandbox` has no effect with yolo or plan");
    }

    if !request.allow.is_empty() && mode != Mode::AppServer {
        launch.warn("`allow` has no effect on codex in a chat or with --raw");
    }

    match mode {
        Mode::AppServer => plan_app_server(request, &mut launch)?,
        Mode::Chat => plan_chat(request, &mut launch)?,
        Mode::Exec => plan_exec(request, &mut launch)?,
    }
    // This step comes last, because the host skips those after one that fails.
    confinement::probe_inner_sandbox(request, &mut launch);
    Ok(launch)
}

fn plan_app_server(request: &Request, launch: &mut Launch) -> Result<(), Refusal> {
    // The session sends the servers later. Only the step and the warnings are needed here.
    mcp::plan(request, Channel::Stdin, launch)?;

    launch.args(["app-server", "--listen", "stdio://"]);
    add_shared_overrides(request, launch);
    if provider::definition(request).is_none() && request.has_variable(KEY_VARIABLE) {
        launch.warn(
            "codex app-server ignores CODEX_API_KEY unless a provider names it; to use the key, \
             set the option `base_url`, such as https://api.openai.com/v1",
        );
    }
    add_extra_args(request, launch);
    Ok(())
}

fn plan_chat(request: &Request, launch: &mut Launch) -> Result<(), Refusal> {
    let mcp_servers = mcp::plan(request, Channel::Argv, launch)?;

    disable_daemon(request, launch);
    add_thread_flags(request, mcp_servers, launch);
    add_shared_overrides(request, launch);
    add_extra_args(request, launch);
    launch.positional(&request.prompt);
    Ok(())
}

fn plan_exec(request: &Request, launch: &mut Launch) -> Result<(), Refusal> {
    let mcp_servers = mcp::plan(request, Channel::Argv, launch)?;

    launch.args(["exec", "--skip-git-repo-check"]);
    add_thread_flags(request, mcp_servers, launch);
    add_shared_overrides(request, launch);
    add_extra_args(request, launch);
    launch.opt("resume", request.resume_id());
    launch.arg("-");
    launch.stdin_text(&request.prompt);

    launch.warn("--raw runs `codex exec`: no tool calls, token counts, session id or watchdogs");
    Ok(())
}

/// A chat would hand its work to a shared daemon, which has its own environment and outlives the
/// chat. Versions from before the daemon reject the flag, and `--help` tells which kind this is.
fn disable_daemon(request: &Request, launch: &mut Launch) {
    let help = request.step(HELP_STEP);
    if help.is_none() {
        launch.before.push(Step::run(HELP_STEP, &["--help"]));
    }

    let takes_the_flag = match help {
        Some(Ok(text)) => text.contains("--no-daemon"),
        Some(Err(_)) | None => true,
    };
    launch.flag("--no-daemon", takes_the_flag);
}

/// Adds what the app-server is told in `thread/start`, for the modes that have no protocol.
fn add_thread_flags(request: &Request, mcp_servers: Option<Value>, launch: &mut Launch) {
    launch.opt("--model", request.model.as_deref());

    if request.yolo {
        launch.arg("--dangerously-bypass-approvals-and-sandbox");
    } else {
        launch.args(["--sandbox", sandbox_mode(request)]);
        if request.chat && request.plan {
            launch.args(["--ask-for-approval", "never"]);
        }
    }

    if let Some(effort) = &request.reasoning {
        add_override(launch, "model_reasoning_effort", &json!(effort));
    }
    if let Some(tier) = request.option("service_tier") {
        add_override(launch, "service_tier", &json!(tier));
    }
    if needs_fast_mode(request) {
        add_override(launch, "features.fast_mode", &json!(true));
    }
    if let Some(system) = &request.system_prompt {
        add_override(launch, "developer_instructions", &json!(system.text));
    }
    if let Some(servers) = mcp_servers {
        add_override(launch, "mcp_servers", &servers);
    }
}

/// Adds the overrides of codex's config that every mode takes on its command line.
fn add_shared_overrides(request: &Request, launch: &mut Launch) {
    if let Some(provider) = provider::definition(request) {
        add_override(launch, "model_providers.paseka", &provider);
        add_override(launch, "model_provider", &json!("paseka"));
    }
    if request.confined {
        for (key, value) in confinement::overrides() {
            add_override(launch, key, &value);
        }
    }
}

/// Codex has no flag for its config file, only a variable for the folder that holds it.
fn set_codex_home(request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };

    if path == "/config.toml" {
        launch.set_env("CODEX_HOME", "/");
    } else if let Some(folder) = path.strip_suffix("/config.toml") {
        launch.set_env("CODEX_HOME", folder);
    } else if path.ends_with(".toml") || path.ends_with(".json") {
        launch.warn(format!(
            "{path} is not used: codex reads only a file named config.toml, or its folder"
        ));
    } else {
        launch.set_env("CODEX_HOME", path);
    }
}

/// An override of `mcp_servers` would add to the servers that `mcp_config` is meant to replace.
fn add_extra_args(request: &Request, launch: &mut Launch) {
    const DROPPED: &str =
        "`-c mcp_servers…` was dropped from extra_args, because mcp_config sets the servers";

    if request.mcp_servers.is_none() {
        launch.args(&request.extra_args);
        return;
    }

    let mut args = request.extra_args.iter().peekable();
    while let Some(arg) = args.next() {
        let is_config_flag = arg == "-c" || arg == "--config";
        if is_config_flag && args.peek().is_some_and(|next| sets_mcp_servers(next)) {
            // The setting is the next argument, and is dropped with its flag.
            args.next();
            launch.warn(DROPPED);
        } else if attached_setting(arg).is_some_and(sets_mcp_servers) {
            launch.warn(DROPPED);
        } else {
            launch.arg(arg);
        }
    }
}

/// The setting of a config flag that has it in the same argument, as `--config=KEY=VALUE` does.
fn attached_setting(arg: &str) -> Option<&str> {
    ["--config=", "-c=", "-c"]
        .iter()
        .find_map(|flag| arg.strip_prefix(flag))
}

fn sets_mcp_servers(setting: &str) -> bool {
    setting.trim_start().starts_with("mcp_servers")
}

/// Overrides one key of codex's config.
fn add_override(launch: &mut Launch, key: &str, value: &Value) {
    let setting = format!("{key}={}", toml::inline(value));
    launch.arg("-c").arg(setting);
}
