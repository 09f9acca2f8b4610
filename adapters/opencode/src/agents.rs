//! The ids that this adapter serves, and what each of them supports.

use paseka_adapter::{Agent, Feature, OptionKind, Param};

use crate::{config, error_log, providers, sandbox, server};

const RESERVED_FLAGS: &str = "--format= --dir= -m= --model= --variant= --auto --yolo \
    --dangerously-skip-permissions -s= --session= -c --continue --fork --attach= --command= -i \
    --interactive";

pub fn all() -> Vec<Agent> {
    vec![
        opencode(),
        opencode_v1(),
        opencode_v2(),
        deveco(),
        codearts(),
    ]
}

fn opencode() -> Agent {
    let agent = upstream_agent("opencode").option(
        "version",
        OptionKind::OneOf(&["auto", "1", "2"]),
        "The major version of opencode; `auto` asks the executable",
    );
    with_version_1_support(agent).features(&[Feature::NeedsVersion])
}

fn opencode_v1() -> Agent {
    let agent = upstream_agent("opencodev1").option(
        "version",
        OptionKind::OneOf(&["auto", "1"]),
        "Has no effect: this id is always version 1",
    );
    with_version_1_support(agent)
}

fn opencode_v2() -> Agent {
    upstream_agent("opencodev2")
        .prefer_binary("opencode2")
        .min_version("2.0.0")
        .tested_version("2.2.5")
        .option(
            "version",
            OptionKind::OneOf(&["auto", "2"]),
            "Has no effect: this id is always version 2",
        )
}

fn deveco() -> Agent {
    base_agent("deveco", "deveco").params(&[Param::Reasoning])
}

fn codearts() -> Agent {
    base_agent("codearts", "codearts")
        .features(&[Feature::Mcp])
        .reserved("--sandbox")
        .may_set(config::CONTENT_VARIABLE)
}

/// What opencode and its forks have in common.
fn base_agent(id: &str, binary: &str) -> Agent {
    Agent::new(id, env!("CARGO_PKG_VERSION"))
        .header(&format!("{binary} run (json)"))
        .binary(binary)
        .params(&[Param::Model, Param::Yolo])
        .features(&[Feature::Resume, Feature::Raw, Feature::Usage])
        // Version 1 keeps the two prompts apart, but a bee's own command expects both in `$PROMPT`.
        .features(&[Feature::JoinedPrompt])
        .reserved(RESERVED_FLAGS)
}

/// What both versions of opencode have, and the forks lack.
fn upstream_agent(id: &str) -> Agent {
    let agent = base_agent(id, "opencode")
        .params(&[Param::Reasoning, Param::Allow])
        .features(&[Feature::Chat])
        .acts_unasked("edits files and runs commands")
        .reserved("--title= --prompt= --port= --hostname= --mdns --standalone")
        .may_set(config::CONTENT_VARIABLE)
        .may_set(sandbox::NO_UPDATE_VARIABLE)
        .may_set(sandbox::NO_CATALOGUE_VARIABLE)
        .may_run_steps();
    providers::declare(agent)
}

fn with_version_1_support(agent: Agent) -> Agent {
    providers::declare_base_urls(agent)
        .min_version("1.1.54")
        .tested_version("1.19.5")
        .params(&[Param::Plan])
        .features(&[Feature::ChatResume, Feature::Mcp, Feature::Config])
        .may_set(config::FILE_VARIABLE)
        .may_set(error_log::PRINT_VARIABLE)
        .may_set(error_log::LEVEL_VARIABLE)
        .may_set(server::USERNAME_VARIABLE)
        .may_set(server::PASSWORD_VARIABLE)
        .may_use_loopback()
}
