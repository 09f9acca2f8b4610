//! GitHub's Copilot CLI.

mod event;
mod launch;
mod limit;
mod mcp;
mod sandbox;
mod session;
mod usage;

use paseka_adapter::{Adapter, Agent, Feature, Launch, Param, Refusal, Request, Session};

use crate::session::StreamSession;

struct Copilot;

impl Adapter for Copilot {
    fn describe() -> Vec<Agent> {
        let copilot = Agent::new("copilot", env!("CARGO_PKG_VERSION"))
            .header("copilot (json)")
            .binary("copilot")
            .min_version("1.0.0")
            .tested_version("1.0.102")
            .params(&[
                Param::Model,
                Param::Yolo,
                Param::Plan,
                Param::Reasoning,
                Param::Allow,
            ])
            .features(&[
                Feature::Chat,
                Feature::ChatResume,
                Feature::Resume,
                Feature::Mcp,
                Feature::Config,
                Feature::Raw,
                Feature::Usage,
                Feature::JoinedPrompt,
            ])
            .reserved("-p= --prompt= -i= --interactive= --output-format=")
            .reserved("--usage-output-file= --acp")
            .reserved("--allow-all --allow-all-tools --allow-all-paths --allow-all-urls --yolo")
            .reserved("--no-ask-user --plan -r=? --resume=? --continue --session-id=")
            .may_set(launch::HOME_VARIABLE)
            .may_unset(launch::ALLOW_ALL_VARIABLE);
        vec![sandbox::declare(copilot)]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        launch::FORMATS.session(request, StreamSession::new(request), event::is_event)
    }
}

paseka_adapter::export!(Copilot);
