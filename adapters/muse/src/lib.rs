//! Meta's Muse Code, driven through the Muse Session Protocol (MSP).

mod approval;
mod commands;
mod session;
mod turn;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, Param, Refusal, Request, Session, TextSession,
};
use paseka_jsonrpc::{require_prompt, serves};

const EFFORTS: &[&str] = &[
    "none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra",
];
const INTERRUPT_MS: u64 = 2_000;

struct Muse;

impl Adapter for Muse {
    fn describe() -> Vec<Agent> {
        let muse = Agent::new("muse", env!("CARGO_PKG_VERSION"))
            .header("muse serve (msp)")
            .binary("muse")
            .min_version("1.4.10")
            .params(&[Param::Model, Param::Yolo, Param::Plan, Param::Reasoning])
            .features(&[Feature::Resume, Feature::Steer, Feature::Mcp, Feature::Usage, Feature::JoinedPrompt])
            .reserved(
                "serve exec resume login logout auth --yolo --disable-sandbox --print -h --help --no-session-log \
                 --trust-workspace --disable-request-user-input",
            )
            .credential("META_API_KEY");
        vec![muse]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        let mut launch = Launch::new();
        if !serves(request, "serve") {
            return Ok(launch);
        }
        require_prompt(request)?;
        if let Some(effort) = request
            .reasoning
            .as_deref()
            .filter(|effort| !EFFORTS.contains(effort))
        {
            let hint = format!("use one of: {}", EFFORTS.join(", "));
            return Err(Refusal::new(
                format!("muse has no reasoning level `{effort}`"),
                hint,
            ));
        }
        launch
            .stdin_open()
            .limit("interrupt", INTERRUPT_MS)
            .structured = true;
        // The sandbox keeps a command from the run's folder and from the bus.
        launch.can_emit_events = request.yolo;
        if request.mcp_servers.as_ref().is_some_and(Vec::is_empty) {
            launch.warn("mcp_config is empty, but muse's own MCP servers cannot be switched off");
        }
        if request.command.is_none() {
            launch.args(["serve", "--trust-workspace", "--disable-request-user-input"]);
            launch.flag("--disable-sandbox", request.yolo);
            // Muse edits the workspace without asking, so denying approvals would not be enough.
            launch
                .flag("--disable-write", request.plan)
                .flag("--disable-shell", request.plan);
            launch.args(&request.extra_args);
        }
        Ok(launch)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        if serves(request, "serve") {
            Box::new(session::Client::new(request))
        } else {
            Box::new(TextSession::default())
        }
    }
}

paseka_adapter::export!(Muse);
