//! DeepSeek Harness, through the stdio protocol of its `multica` profile.

mod execute;
mod session;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, Param, Refusal, Request, Session, TextSession,
};

use crate::execute::Execute;
use crate::session::Run;

const PROTOCOL: u64 = 1;

struct Dsh;

impl Adapter for Dsh {
    fn describe() -> Vec<Agent> {
        let dsh = Agent::new("dsh", env!("CARGO_PKG_VERSION"))
            .header("dsh --profile multica (stdio)")
            .binary("dsh")
            .params(&[Param::Model, Param::Reasoning])
            .features(&[
                Feature::Resume,
                Feature::Mcp,
                Feature::Usage,
                Feature::JoinedPrompt,
            ])
            .reserved("--profile= --stdio --probe --list-models")
            .credential("DEEPSEEK_API_KEY");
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
        Execute::new(request)?;
        launch
            .args(["--profile", "multica", "--stdio"])
            .args(&request.extra_args);
        launch.stdin_open().limit("interrupt", 3_000);
        launch.structured = true;
        if let Some(provider) = request
            .model
            .as_deref()
            .and_then(|model| model.strip_suffix('/'))
        {
            launch.warn(format!(
                "the provider `{provider}` has no model, so dsh uses its default"
            ));
        }
        Ok(launch)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        match Execute::new(request) {
            Ok(execute) if request.command.is_none() => Box::new(Run::new(execute)),
            // A bee's own command has no stdin to speak the protocol on.
            _ => Box::new(TextSession::default()),
        }
    }
}

paseka_adapter::export!(Dsh);
