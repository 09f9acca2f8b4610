//! The command line of each mode.

use paseka_adapter::{Launch, Refusal, Request, Step, json};
use paseka_jsonrpc::{require_prompt, serves};
use serde_json::{Value, json};

use crate::mcp;
use crate::thread::{is_fast, sandbox};

pub const KEY_VARIABLE: &str = "CODEX_API_KEY";

/// Healthy turns have been silent for 39 s before their first item.
const FIRST_PROGRESS_MS: u64 = 60_000;
const IDLE_MS: u64 = 600_000;
const INTERRUPT_MS: u64 = 2_000;

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let mut launch = Launch::new();
    set_home(request, &mut launch);
    let serves = serves(request, "app-server");
    if serves {
        require_prompt(request)?;
        launch.structured = true;
        launch
            .stdin_open()
            .limit("first_progress", FIRST_PROGRESS_MS)
            .limit("idle", IDLE_MS);
        launch.limit("interrupt", INTERRUPT_MS);
    }
    if request.command.is_some() {
        if request.mcp_servers.is_some() {
            launch.warn("mcp_config does not reach a bee's own codex command");
        }
        return Ok(launch);
    }

    // The sandbox keeps a command from the run's folder and from the bus. A person can approve it.
    launch.can_emit_events = request.yolo || (request.chat && !request.plan);
    if request.option("sandbox").is_some() && (request.yolo || request.plan) {
        launch.warn("the option `sandbox` has no effect with yolo or plan");
    }
    let servers = mcp::plan(request, serves, &mut launch)?;
    if serves {
        launch.args(["app-server", "--listen", "stdio://"]);
    } else {
        if request.chat {
            leave_the_daemon_out(request, &mut launch);
        } else {
            launch.args(["exec", "--skip-git-repo-check"]);
        }
        params_as_flags(request, servers, &mut launch);
    }
    set_provider(request, serves, &mut launch);
    add_extra_args(request, &mut launch);
    if request.chat {
        launch.positional(&request.prompt);
    } else if !serves {
        launch
            .opt("resume", request.resume_id())
            .arg("-")
            .stdin_text(&request.prompt);
        launch
            .warn("--raw runs `codex exec`: no tool calls, token counts, session id or watchdogs");
    }
    Ok(launch)
}

/// A chat would hand its work to a shared daemon, which has its own environment and outlives the
/// chat. Versions from before the daemon reject the flag, and `--help` tells which kind this is.
fn leave_the_daemon_out(request: &Request, launch: &mut Launch) {
    let help = request.step("help");
    if help.is_none() {
        launch.before.push(Step::run("help", &["--help"]));
    }
    launch.flag(
        "--no-daemon",
        !matches!(help, Some(Ok(text)) if !text.contains("--no-daemon")),
    );
}

/// What the app-server is told in `thread/start`, for the modes that have no protocol.
fn params_as_flags(request: &Request, servers: Option<Value>, launch: &mut Launch) {
    launch.opt("--model", request.model.as_deref());
    if request.yolo {
        launch.arg("--dangerously-bypass-approvals-and-sandbox");
    } else {
        launch.args(["--sandbox", sandbox(request)]);
        launch.opt(
            "--ask-for-approval",
            (request.chat && request.plan).then_some("never"),
        );
    }
    let system = request
        .system_prompt
        .as_ref()
        .map(|system| system.text.as_str());
    let settings = [
        (
            "model_reasoning_effort",
            request.reasoning.as_deref().map(Value::from),
        ),
        (
            "service_tier",
            request.option("service_tier").map(Value::from),
        ),
        (
            "features.fast_mode",
            is_fast(request).then_some(Value::Bool(true)),
        ),
        ("developer_instructions", system.map(Value::from)),
        ("mcp_servers", servers),
    ];
    for (key, value) in settings {
        if let Some(value) = value {
            set(launch, key, &value);
        }
    }
}

/// Only `codex exec` reads the key's variable by itself. A provider that names it works everywhere,
/// but replaces the user's own, so it is never the default.
fn set_provider(request: &Request, serves: bool, launch: &mut Launch) {
    if let Some(url) = request.option("base_url") {
        let provider = json!({"name": "paseka", "base_url": url, "env_key": KEY_VARIABLE, "wire_api": "responses"});
        set(launch, "model_providers.paseka", &provider);
        set(launch, "model_provider", &json!("paseka"));
    } else if serves && request.has_variable(KEY_VARIABLE) {
        launch.warn(
            "codex app-server ignores CODEX_API_KEY unless a provider names it; to use the key, set the \
             option `base_url`, such as https://api.openai.com/v1",
        );
    }
}

/// Codex has no flag for its config file, only a variable for the folder that holds it.
fn set_home(request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };
    match path.rsplit_once('/') {
        Some(("", "config.toml")) => launch.set_env("CODEX_HOME", "/"),
        Some((folder, "config.toml")) => launch.set_env("CODEX_HOME", folder),
        _ if path.ends_with(".toml") || path.ends_with(".json") => launch.warn(format!(
            "{path} is not used: codex reads only a file named config.toml, or its folder"
        )),
        _ => launch.set_env("CODEX_HOME", path),
    };
}

/// An override of `mcp_servers` would add to the servers that `mcp_config` is meant to replace.
fn add_extra_args(request: &Request, launch: &mut Launch) {
    let is_managed = |setting: &str| {
        request.mcp_servers.is_some() && setting.trim_start().starts_with("mcp_servers")
    };
    let mut args = request.extra_args.iter().peekable();
    while let Some(arg) = args.next() {
        let dropped = match arg.as_str() {
            "-c" | "--config" => args.next_if(|setting| is_managed(setting)).is_some(),
            _ => ["--config=", "-c=", "-c"]
                .iter()
                .any(|flag| arg.strip_prefix(flag).is_some_and(is_managed)),
        };
        if dropped {
            launch.warn("`-c mcp_servers…` was dropped from extra_args, because mcp_config sets the servers");
        } else {
            launch.arg(arg);
        }
    }
}

fn set(launch: &mut Launch, key: &str, value: &Value) {
    launch.arg("-c").arg(format!("{key}={}", toml(value)));
}

/// An inline TOML value. It is spelt as in JSON, except for tables and the DEL character.
fn toml(value: &Value) -> String {
    match value {
        Value::Object(table) => {
            let entry =
                |(key, value): (&String, &Value)| format!("{}={}", toml(&json!(key)), toml(value));
            format!(
                "{{{}}}",
                table.iter().map(entry).collect::<Vec<_>>().join(",")
            )
        }
        _ => json::to_string(value).replace('\x7f', "\\u007f"),
    }
}
