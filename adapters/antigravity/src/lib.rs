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

/// Before a turn, agy looks the account up and fetches its picture. It fails without either.
const HOSTS: &str = "daily-cloudcode-pa.googleapis.com cloudcode-pa.googleapis.com \
    oauth2.googleapis.com www.googleapis.com lh3.googleusercontent.com";
const NEEDLESS_HOSTS: &str = "play.googleapis.com antigravity-unleash.goog \
    antigravity-cli-auto-updater-974169037036.us-central1.run.app";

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
            .hosts(HOSTS)
            .needless_hosts(NEEDLESS_HOSTS)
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
