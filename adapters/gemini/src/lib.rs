//! Google's Gemini CLI.

mod cause;
mod event;
mod launch;
mod policy;
mod sandbox;
mod session;
mod settings;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, OptionKind, Param, Refusal, Request, Session,
};

use crate::session::StreamSession;

const RESERVED_FLAGS: &str = "-p= --prompt= -i= --prompt-interactive= -o= --output-format= --acp \
    --experimental-acp -y --yolo --approval-mode= -r=? --resume=? --session-id=";

struct Gemini;

impl Adapter for Gemini {
    fn describe() -> Vec<Agent> {
        let gemini = Agent::new("gemini", env!("CARGO_PKG_VERSION"))
            .header("gemini (stream-json)")
            .binary("gemini")
            .tested_version("0.72.0")
            .params(&[Param::Model, Param::Yolo, Param::Plan, Param::Allow])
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
            .option(
                "max_turns",
                OptionKind::Integer,
                "End the session after this many turns",
            )
            .reserved(RESERVED_FLAGS)
            .may_set(launch::TRUST_VARIABLE)
            .may_set(settings::HOME_VARIABLE)
            .may_set(&format!("{}*", settings::SECRET_VARIABLE_PREFIX))
            .may_write(settings::FILE);
        vec![sandbox::declare(gemini)]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        Ok(launch::plan(request))
    }

    fn session(request: &Request) -> Box<dyn Session> {
        launch::FORMATS.session(request, StreamSession::new(request), event::is_event)
    }
}

paseka_adapter::export!(Gemini);
