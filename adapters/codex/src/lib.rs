//! OpenAI's Codex CLI, driven through its app-server.

mod approval;
mod confinement;
mod event;
mod item;
mod launch;
mod mcp;
mod provider;
mod schema;
mod session;
mod shell;
mod thread;
mod toml;
mod trouble;
mod turn;
mod workspace;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, OptionKind, Param, Refusal, Request, Session, TextSession,
};

use crate::launch::Mode;
use crate::provider::{KEY_VARIABLE, OPENAI_HOST, OPENAI_KEY_VARIABLE};

const RESERVED_FLAGS: &str = "app-server --listen= --stdio -m= --model= -s= --sandbox= -a= \
    --ask-for-approval= --yolo --dangerously-bypass-approvals-and-sandbox --full-auto \
    --approve-for-me -C= --cd= --worktree --remote= --cloud --json --no-daemon";

struct Codex;

impl Adapter for Codex {
    fn describe() -> Vec<Agent> {
        let codex = Agent::new("codex", env!("CARGO_PKG_VERSION"))
            .header("codex app-server")
            .binary("codex")
            .min_version("0.100.0")
            .tested_version("0.177.3")
            .acts_unasked("edits files and runs commands in its sandbox")
            .params(&[
                Param::Model,
                Param::Yolo,
                Param::Plan,
                Param::Reasoning,
                Param::Allow,
            ])
            .features(&[
                Feature::Chat,
                Feature::Resume,
                Feature::Steer,
                Feature::Mcp,
                Feature::Config,
                Feature::Raw,
                Feature::Usage,
            ])
            .option(
                "service_tier",
                OptionKind::Text,
                "The processing tier, such as priority, flex or default",
            )
            .option(
                "sandbox",
                OptionKind::OneOf(&["read-only", "workspace-write"]),
                "What the agent may write when neither yolo nor plan is on \
                 (default: workspace-write)",
            )
            .option(
                "base_url",
                OptionKind::Text,
                "Call this endpoint with the key in CODEX_API_KEY, \
                 in place of codex's login and provider",
            )
            .reserved(RESERVED_FLAGS)
            .credential(KEY_VARIABLE)
            .credential(OPENAI_KEY_VARIABLE)
            .key_hosts(KEY_VARIABLE, OPENAI_HOST)
            .key_hosts(OPENAI_KEY_VARIABLE, OPENAI_HOST)
            .hosts("chatgpt.com auth.openai.com")
            .needless_hosts("ab.chatgpt.com")
            .may_set("CODEX_HOME")
            .may_run_steps();
        vec![codex]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        if Mode::of(request) == Mode::AppServer {
            Box::new(session::AppServer::new(request))
        } else {
            Box::new(TextSession::default())
        }
    }
}

paseka_adapter::export!(Codex);
