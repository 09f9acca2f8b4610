//! Meta's Muse Code, driven through the Muse Session Protocol (MSP).

mod approval;
mod commands;
mod event;
mod session;
mod turn;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, Param, Refusal, Request, Session, TextSession,
};
use paseka_jsonrpc::{require_prompt, speaks_protocol};

const RESERVED_FLAGS: &str = "serve exec resume login logout auth --yolo --disable-sandbox \
    --print -h --help --no-session-log --trust-workspace --disable-request-user-input";

const REASONING_LEVELS: &[&str] = &[
    "none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra",
];
const INTERRUPT_MS: u64 = 2_000;
const KEY_VARIABLE: &str = "META_API_KEY";

struct Muse;

impl Adapter for Muse {
    fn describe() -> Vec<Agent> {
        let muse = Agent::new("muse", env!("CARGO_PKG_VERSION"))
            .header("muse serve (msp)")
            .binary("muse")
            .min_version("1.4.10")
            .acts_unasked("edits files and runs commands in its sandbox")
            .params(&[
                Param::Model,
                Param::Yolo,
                Param::Plan,
                Param::Reasoning,
                Param::Allow,
            ])
            .features(&[
                Feature::Resume,
                Feature::Steer,
                Feature::Mcp,
                Feature::Usage,
                Feature::JoinedPrompt,
            ])
            .reserved(RESERVED_FLAGS)
            .hosts("api.meta.ai auth.meta.com")
            .credential(KEY_VARIABLE)
            .key_hosts(KEY_VARIABLE, "api.meta.ai");
        vec![muse]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        let mut launch = Launch::new();
        if !speaks_protocol(request, "serve") {
            return Ok(launch);
        }
        require_prompt(request)?;
        validate_reasoning(request)?;

        launch.structured = true;
        launch.stdin_open();
        launch.limit("interrupt", INTERRUPT_MS);
        // The sandbox keeps a command from the run's folder and from the bus.
        launch.can_emit_events = request.yolo;

        if request.mcp_servers.as_ref().is_some_and(Vec::is_empty) {
            launch.warn("mcp_config is empty, but muse's own MCP servers cannot be switched off");
        }
        if request.command.is_none() {
            add_args(request, &mut launch);
        }
        Ok(launch)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        if speaks_protocol(request, "serve") {
            Box::new(session::Client::new(request))
        } else {
            Box::new(TextSession::default())
        }
    }
}

fn validate_reasoning(request: &Request) -> Result<(), Refusal> {
    if let Some(level) = request.reasoning.as_deref()
        && !REASONING_LEVELS.contains(&level)
    {
        let reason = format!("muse has no reasoning level `{level}`");
        let hint = format!("use one of: {}", REASONING_LEVELS.join(", "));
        return Err(Refusal::new(reason, hint));
    }
    Ok(())
}

fn add_args(request: &Request, launch: &mut Launch) {
    launch.args(["serve", "--trust-workspace", "--disable-request-user-input"]);
    launch.flag("--disable-sandbox", request.yolo);
    if request.plan {
        // Muse edits the workspace without asking, so denying approvals would not be enough.
        launch.args(["--disable-write", "--disable-shell"]);
    }
    launch.args(&request.extra_args);
}

paseka_adapter::export!(Muse);
