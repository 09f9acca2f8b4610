//! OpenClaw, one agent turn at a time.

mod failed_request;
mod history;
mod launch;
mod providers;
mod reply;
mod route;
mod sandbox;
mod session;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, OptionKind, Param, Refusal, Request, Session,
};

use crate::session::RunSession;

const RESERVED_FLAGS: &str = "--local --json --session-id= --session-key= -m= --message= \
    --message-file= --agent= --model= --thinking= --timeout= --system-prompt= --cwd=";

struct OpenClaw;

impl Adapter for OpenClaw {
    fn describe() -> Vec<Agent> {
        let agent = Agent::new("openclaw", env!("CARGO_PKG_VERSION"))
            .header("openclaw agent (json)")
            .binary("openclaw")
            .min_version("2026.5.5")
            .tested_version("2026.9.6")
            .acts_unasked("edits files and runs commands")
            .params(&[Param::Model, Param::Reasoning])
            .features(&[
                Feature::Resume,
                Feature::Config,
                Feature::Raw,
                Feature::Usage,
                Feature::JoinedPrompt,
                Feature::NeedsVersion,
            ])
            .option(
                "mode",
                OptionKind::OneOf(&["auto", "local", "gateway"]),
                "Where the turn runs: in the run's workspace if possible (the default), in the \
                 agent's own, or in a Gateway",
            )
            .option(
                "model_override",
                OptionKind::Text,
                "The model for the OpenClaw agent that `model` names",
            )
            .reserved(RESERVED_FLAGS)
            .may_set(launch::CONFIG_VARIABLE);
        let agent = sandbox::declare(agent);
        vec![providers::declare(agent)]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        Box::new(RunSession::new(request))
    }
}

paseka_adapter::export!(OpenClaw);
