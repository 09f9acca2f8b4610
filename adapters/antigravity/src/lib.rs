//! Google's Antigravity CLI, `agy`.

mod event;
mod files;
mod launch;
mod session;
mod stream;

use paseka_adapter::{Adapter, Agent, Feature, Launch, Param, Refusal, Request, Session};

use crate::session::RunSession;

const RESERVED_FLAGS: &str = "-p= --print= --prompt= -i=? --prompt-interactive=? -c --continue \
    --conversation= --model= --effort= --print-timeout= --log-file= --settings= --output-format= \
    --input-format= --dangerously-skip-permissions";

struct Antigravity;

impl Adapter for Antigravity {
    fn describe() -> Vec<Agent> {
        let agent = Agent::new("antigravity", env!("CARGO_PKG_VERSION"))
            .header("agy -p (non-interactive)")
            .binary("agy")
            .min_version("1.1.10")
            .acts_unasked("may edit files in the workspace")
            .params(&[Param::Model, Param::Yolo, Param::Reasoning])
            .features(&[
                Feature::Resume,
                Feature::Raw,
                Feature::Usage,
                Feature::JoinedPrompt,
            ])
            .reserved(RESERVED_FLAGS)
            .may_read(&format!("~/{}/", files::CONVERSATIONS_DIR));
        vec![agent]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        Ok(launch::plan(request))
    }

    fn session(request: &Request) -> Box<dyn Session> {
        Box::new(RunSession::new(request))
    }
}

paseka_adapter::export!(Antigravity);
