//! The ids, and which program each one means.

use paseka_adapter::{Agent, Feature, OptionKind, Param, Request};

use crate::{chat, config, model};

const RESERVED: &str = "--format= --dir= -m= --model= --variant= --auto --yolo --dangerously-skip-permissions \
    -s= --session= -c --continue --fork --attach= --command= -i --interactive";

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    V1,
    V2,
    Deveco,
    Codearts,
}

impl Vendor {
    pub fn of(request: &Request) -> Self {
        match (request.adapter.as_str(), request.option("version")) {
            ("deveco", _) => Self::Deveco,
            ("codearts", _) => Self::Codearts,
            ("opencodev1", _) => Self::V1,
            ("opencodev2", _) | (_, Some("2")) => Self::V2,
            (_, Some("1")) => Self::V1,
            _ if request.agent_version.is_some_and(|[major, ..]| major >= 2) => Self::V2,
            _ => Self::V1,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::V1 | Self::V2 => "opencode",
            Self::Deveco => "deveco",
            Self::Codearts => "codearts",
        }
    }

    pub fn is_fork(self) -> bool {
        matches!(self, Self::Deveco | Self::Codearts)
    }
}

pub fn agents() -> Vec<Agent> {
    let about = "The major version of opencode; `auto` asks the executable";
    vec![
        version_1("opencode", &["auto", "1", "2"], about).features(&[Feature::NeedsVersion]),
        version_1(
            "opencodev1",
            &["auto", "1"],
            "Has no effect: this id is always version 1",
        ),
        opencode(
            "opencodev2",
            &["auto", "2"],
            "Has no effect: this id is always version 2",
        )
        .min_version("2.0.0"),
        family("deveco", "deveco").params(&[Param::Reasoning]),
        family("codearts", "codearts")
            .features(&[Feature::Mcp])
            .reserved("--sandbox")
            .may_set(config::CONTENT),
    ]
}

fn family(id: &str, binary: &str) -> Agent {
    Agent::new(id, env!("CARGO_PKG_VERSION"))
        .header(&format!("{binary} run (json)"))
        .binary(binary)
        .params(&[Param::Model, Param::Yolo])
        // Version 1 keeps the two prompts apart, but a bee's own command expects both in `$PROMPT`.
        .features(&[
            Feature::Resume,
            Feature::Raw,
            Feature::Usage,
            Feature::JoinedPrompt,
        ])
        .reserved(RESERVED)
}

fn opencode(id: &str, versions: &'static [&'static str], about: &str) -> Agent {
    let agent = family(id, "opencode")
        .params(&[Param::Reasoning])
        .features(&[Feature::Chat])
        .option("version", OptionKind::OneOf(versions), about)
        .reserved("--title= --prompt= --port= --hostname= --mdns --standalone")
        .may_run_steps();
    model::KEYS
        .iter()
        .fold(agent, |agent, (_, variable)| agent.credential(variable))
}

fn version_1(id: &str, versions: &'static [&'static str], about: &str) -> Agent {
    opencode(id, versions, about)
        .min_version("1.1.54")
        .tested_version("1.19.5")
        .params(&[Param::Plan])
        .features(&[Feature::ChatResume, Feature::Mcp, Feature::Config])
        .may_set(config::CONTENT)
        .may_set(config::FILE)
        .may_set(chat::USERNAME)
        .may_set(chat::PASSWORD)
        .may_use_loopback()
}
