//! DeepSeek Harness, through the stdio protocol of its `multica` profile.

mod execute;
mod frame;
mod session;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, Param, Refusal, Request, Session, TextSession,
};

use crate::execute::Execute;
use crate::session::RunSession;

const PROTOCOL_VERSION: u64 = 1;
const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";

/// How long dsh has to act on a `cancel` frame.
const INTERRUPT_MS: u64 = 3_000;

struct Dsh;

impl Adapter for Dsh {
    fn describe() -> Vec<Agent> {
        let dsh = Agent::new("dsh", env!("CARGO_PKG_VERSION"))
            .header("dsh --profile multica (stdio)")
            .binary("dsh")
            .acts_unasked("may edit files and run commands (its profile decides)")
            .params(&[Param::Model, Param::Reasoning])
            .features(&[
                Feature::Resume,
                Feature::Mcp,
                Feature::Usage,
                Feature::JoinedPrompt,
            ])
            .reserved("--profile= --stdio --probe --list-models")
            .credential(KEY_VARIABLE)
            .key_hosts(KEY_VARIABLE, "api.deepseek.com")
            .base_url("DEEPSEEK_BASE_URL", KEY_VARIABLE);
        vec![dsh]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        let mut launch = Launch::new();
        if request.command.is_some() {
            if request.mcp_servers.is_some() {
                launch.warn("`mcp_config` is not applied to a bee's own `command`");
            }
            return Ok(launch);
        }

        // The session sends this frame. It is built here too, so that a bad request is refused.
        Execute::new(request)?;

        launch.structured = true;
        launch
            .args(["--profile", "multica", "--stdio"])
            .args(&request.extra_args)
            .stdin_open()
            .limit("interrupt", INTERRUPT_MS);

        if let Some(model) = &request.model
            && let Some(provider) = model.strip_suffix('/')
        {
            launch.warn(format!(
                "the provider `{provider}` has no model, so dsh uses its default"
            ));
        }
        Ok(launch)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        // A bee's own command has no stdin to speak the protocol on.
        if request.command.is_some() {
            return Box::new(TextSession::default());
        }
        match Execute::new(request) {
            Ok(execute) => Box::new(RunSession::new(execute)),
            // `plan` refuses such a request, so it is never launched.
            Err(_) => Box::new(TextSession::default()),
        }
    }
}

paseka_adapter::export!(Dsh);
