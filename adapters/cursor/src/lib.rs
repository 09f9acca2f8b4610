//! Cursor's `agent`, built from its documentation and its users' reports.

mod event;
mod launch;
mod plan_mode;
mod session;
mod steering;
mod tool_call;
mod trouble;

use paseka_adapter::{
    Adapter, Agent, Feature, Launch, OptionKind, Param, Refusal, Request, Session,
};

use crate::session::StreamSession;

const KEY_VARIABLE: &str = "CURSOR_API_KEY";

struct Cursor;

impl Adapter for Cursor {
    fn describe() -> Vec<Agent> {
        let cursor = Agent::new("cursor", env!("CARGO_PKG_VERSION"))
            .header("cursor-agent (stream-json)")
            .binary("agent")
            // Other makers' programs are called `agent` too.
            .prefer_binary("cursor-agent")
            .params(&[Param::Model, Param::Yolo, Param::Plan])
            .features(&[
                Feature::Chat,
                Feature::ChatResume,
                Feature::Resume,
                Feature::Steer,
                Feature::Hooks,
                Feature::Config,
                Feature::Raw,
                Feature::Usage,
                Feature::JoinedPrompt,
            ])
            .option(
                "trust",
                OptionKind::Bool,
                "Trust the workspace, without approving any command",
            )
            .starter_option("trust")
            .reserved("-p --print --output-format= --stream-partial-output --workspace= --api-key=")
            .reserved("--yolo -f --force --plan --mode= --resume=? --continue")
            .credential(KEY_VARIABLE)
            // Cursor trades the key for a token there, and uses the token on its other hosts.
            .key_hosts(KEY_VARIABLE, "api2.cursor.sh")
            .base_url("CURSOR_API_ENDPOINT", KEY_VARIABLE)
            .hosts("*.cursor.sh api.cursor.com")
            .needless_hosts("downloads.cursor.com")
            .may_set(launch::CONFIG_FOLDER_VARIABLE)
            .may_read(steering::HOOKS_FILE)
            .may_write(steering::HOOKS_FILE)
            .may_run_steps();
        vec![cursor]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        Ok(launch::plan(request))
    }

    fn session(request: &Request) -> Box<dyn Session> {
        launch::FORMATS.session(request, StreamSession::new(request), event::is_event)
    }
}

paseka_adapter::export!(Cursor);
