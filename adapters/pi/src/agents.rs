//! The ids that this adapter serves, and what each of them supports.

use paseka_adapter::{Agent, Feature, Param};

use crate::vendor::Vendor;
use crate::{config, providers, sandbox};

const RESERVED_FLAGS: &str = "-p --print --mode= --session=? --session-id= --session-dir= \
    --no-session --fork= -c --continue --provider= --model= --thinking= --api-key= --export=";

pub fn all() -> Vec<Agent> {
    vec![pi(), omp()]
}

fn pi() -> Agent {
    base_agent(Vendor::Pi)
        // This is the first version with `--no-mcp`, which `plan` needs.
        .min_version("1.0.4")
        .tested_version("1.10.0")
        .features(&[Feature::ChatResume, Feature::Mcp])
        .reserved("-r --resume --list-models=?")
        .may_set(config::AGENT_DIR_VARIABLE)
        .may_set(sandbox::OFFLINE_VARIABLE)
}

fn omp() -> Agent {
    base_agent(Vendor::Omp)
        .tested_version("18.2.3")
        .params(&[Param::Yolo, Param::Allow])
        .proxy_variable(sandbox::OMP_PROXY_VARIABLE)
        .reserved("-r=? --resume=? --restore=? --cwd= --yolo --auto-approve --plan-yolo")
}

/// What pi and omp have in common.
fn base_agent(vendor: Vendor) -> Agent {
    let name = vendor.name();
    let agent = Agent::new(name, env!("CARGO_PKG_VERSION"))
        .header(&format!("{name} (json mode)"))
        .binary(name)
        .acts_unasked("edits files and runs commands")
        .params(&[Param::Model, Param::Plan, Param::Reasoning])
        .features(&[
            Feature::Chat,
            Feature::Resume,
            Feature::Config,
            Feature::Raw,
            Feature::Usage,
        ])
        .reserved(RESERVED_FLAGS);
    providers::declare(vendor, agent)
}
