//! The pi coding agent, and its fork omp.

mod event;
mod extra;
mod launch;
mod mcp;
mod model;
mod session;
mod store;

use paseka_adapter::{Adapter, Agent, Feature, Launch, Param, Refusal, Request, Session};

use crate::session::Run;
use crate::store::Plain;

const RESERVED: &str = "-p --print --mode= --session=? --session-id= --session-dir= --no-session --fork= \
    -c --continue --provider= --model= --thinking= --api-key= --export=";

#[derive(Clone, Copy, PartialEq)]
enum Vendor {
    Pi,
    Omp,
}

impl Vendor {
    fn of(request: &Request) -> Self {
        if request.adapter == "omp" {
            Self::Omp
        } else {
            Self::Pi
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::Omp => "omp",
        }
    }

    fn agent(self) -> Agent {
        let agent = Agent::new(self.name(), env!("CARGO_PKG_VERSION"))
            .header(&format!("{} (json mode)", self.name()))
            .binary(self.name())
            .params(&[Param::Model, Param::Plan, Param::Reasoning])
            .features(&[
                Feature::Chat,
                Feature::Resume,
                Feature::Config,
                Feature::Raw,
                Feature::Usage,
            ])
            .reserved(RESERVED);
        model::KEYS
            .iter()
            .fold(agent, |agent, (_, variable)| agent.credential(variable))
    }
}

struct Pi;

impl Adapter for Pi {
    fn describe() -> Vec<Agent> {
        let pi = Vendor::Pi
            .agent()
            // The first with `--no-mcp`, which `plan` needs.
            .min_version("1.0.4")
            .tested_version("1.10.0")
            .features(&[Feature::ChatResume, Feature::Mcp])
            .reserved("-r --resume --list-models=?")
            .may_set(launch::AGENT_DIR);
        let omp = Vendor::Omp
            .agent()
            .params(&[Param::Yolo])
            .reserved("-r=? --resume=? --restore=? --cwd= --yolo --auto-approve --plan-yolo");
        vec![pi, omp]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        launch::plan(request)
    }

    fn session(request: &Request) -> Box<dyn Session> {
        if launch::FORMATS.is_plain(request) {
            return Box::new(Plain::new(request));
        }
        launch::FORMATS.session(request, Run::new(request), event::is_event)
    }
}

paseka_adapter::export!(Pi);
