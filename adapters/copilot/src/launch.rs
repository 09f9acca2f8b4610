//! The command line.

use paseka_adapter::{Formats, Launch, McpServer, Pair, Payload, Refusal, Request, uuid_v4};
use serde_json::{Value, json};

pub const FORMATS: Formats = Formats::new(&["--output-format"], "json", "text");
pub const HOME: &str = "COPILOT_HOME";
pub const ALLOW_ALL: &str = "COPILOT_ALLOW_ALL";
pub const GITHUB_TOKEN: &str = "COPILOT_GITHUB_TOKEN";
pub const PROVIDER_KEY: &str = "COPILOT_PROVIDER_API_KEY";

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    launch.credential = Some(
        if request.has_variable(PROVIDER_KEY) {
            PROVIDER_KEY
        } else {
            GITHUB_TOKEN
        }
        .into(),
    );
    if let Some(path) = &request.config_file {
        use_config(path, &mut launch);
    }
    if request.command.is_some() {
        return Ok(launch);
    }
    check_plan(request)?;

    if !request.chat {
        launch
            .opt("--output-format", FORMATS.asked(request))
            .arg("--no-ask-user");
    }
    launch
        .flag("--allow-all", request.yolo)
        .flag("--plan", request.plan);
    if !request.yolo && request.has_variable(ALLOW_ALL) {
        launch
            .unset_env(ALLOW_ALL)
            .warn(format!("{ALLOW_ALL} is not passed on, since yolo is off"));
    }
    launch
        .opt("--model", request.model.as_deref())
        .opt("--reasoning-effort", request.reasoning.as_deref());
    match request.resume_id() {
        Some(id) => launch.arg(format!("--resume={id}")),
        None => launch.args(["--session-id", &uuid_v4(request.seed)]),
    };
    if let Some(servers) = &request.mcp_servers {
        add_mcp_servers(request, servers, &mut launch);
    }
    launch.opt("--usage-output-file", usage_file(request).as_deref());
    if request.raw {
        launch.arg("--silent");
        launch.warn(
            "with --raw, copilot reports no usage, session id, tool calls or denied permissions",
        );
    }
    launch.args(&request.extra_args);

    let prompt = prompt(request);
    match request.chat {
        true => launch.args((!prompt.is_empty()).then(|| format!("--interactive={prompt}"))),
        false => launch.stdin_text(prompt),
    };
    // A rule can name only the whole `paseka` program, which could start an agent with yolo.
    launch.can_emit_events = request.yolo || request.chat;
    Ok(launch)
}

/// The stream has no token counts. Copilot writes them here as it exits.
pub fn usage_file(request: &Request) -> Option<String> {
    let is_read = request.command.is_none() && !request.chat && !request.raw;
    is_read.then(|| format!("{}/usage.json", request.private_dir))
}

/// Copilot names its session only in its last line, which a killed run lacks. So the id is chosen here.
pub fn session_id(request: &Request) -> Option<String> {
    request.chosen_session_id(&["--session-id", "--resume", "-r"])
}

fn check_plan(request: &Request) -> Result<(), Refusal> {
    let sets_mode = |arg: &&String| matches!(arg.split('=').next(), Some("--mode" | "--autopilot"));
    match request
        .extra_args
        .iter()
        .find(sets_mode)
        .filter(|_| request.plan)
    {
        Some(flag) => Err(Refusal::new(
            format!("with {flag}, copilot may approve its own plan and carry it out"),
            "remove it from extra_args, or turn plan off",
        )),
        None => Ok(()),
    }
}

fn prompt(request: &Request) -> String {
    let prompt = request.joined_prompt();
    // A leading slash would run one of copilot's own commands.
    if prompt.starts_with('/') {
        format!(" {prompt}")
    } else {
        prompt
    }
}

/// An adapter cannot look at the disk, so a path that does not end in `.json` counts as a folder.
fn use_config(path: &str, launch: &mut Launch) {
    match path
        .strip_suffix("/config.json")
        .or_else(|| path.strip_suffix("/settings.json"))
    {
        Some(folder) => launch.set_env(HOME, folder),
        None if !path.ends_with(".json") => launch.set_env(HOME, path),
        None => launch.warn(format!(
            "{path} is not used: copilot takes a folder, or its config.json or settings.json"
        )),
    };
}

fn add_mcp_servers(request: &Request, servers: &[McpServer], launch: &mut Launch) {
    let entries: Value = servers
        .iter()
        .map(|server| (server.name.as_str(), mcp_entry(server)))
        .collect();
    let path = format!("{}/mcp.json", request.private_dir);
    launch.file(&path, Payload::json(&json!({"mcpServers": entries})));
    launch.args([
        "--additional-mcp-config",
        &format!("@{path}"),
        "--disable-builtin-mcps",
    ]);
    launch.warn("copilot loads the MCP servers in its own config as well as those of mcp_config");
}

fn mcp_entry(server: &McpServer) -> Value {
    let object = |pairs: &[Pair]| {
        pairs
            .iter()
            .map(|pair| (pair.key.clone(), pair.value.clone()))
            .collect::<Value>()
    };
    match server.command.split_first() {
        Some((command, args)) => {
            json!({"type": "local", "command": command, "args": args, "env": object(&server.env), "tools": ["*"]})
        }
        None => {
            json!({"type": server.transport, "url": server.url, "headers": object(&server.headers), "tools": ["*"]})
        }
    }
}
