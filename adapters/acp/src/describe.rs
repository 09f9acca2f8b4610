//! A vendor's row as the description that the host reads.

use paseka_adapter::{Agent, Feature, OptionKind, Param};

use crate::kimi;
use crate::vendor::{Effort, Model, Quirk, Vendor, Yolo};

pub fn agent(vendor: &Vendor) -> Agent {
    let mut agent = Agent::new(vendor.id, env!("CARGO_PKG_VERSION"))
        .header(vendor.header)
        .params(&params(vendor))
        .features(&features(vendor))
        .reserved(vendor.reserved);

    if let Some(binary) = vendor.binary {
        agent = agent.binary(binary);
    }
    if let Some(version) = vendor.min_version {
        agent = agent.min_version(version);
    }
    if let Some(version) = vendor.tested_version {
        agent = agent.tested_version(version);
    }
    if let Some(what) = vendor.acts_unasked {
        agent = agent.acts_unasked(what);
    }
    if vendor.id == "acp" {
        agent = agent.tested_with("opencode 1.19.5, gemini 0.72.0");
    }

    agent = with_options(agent, vendor);
    with_powers(agent, vendor)
}

fn params(vendor: &Vendor) -> Vec<Param> {
    let mut params = Vec::new();
    if vendor.model != Model::Fixed {
        params.push(Param::Model);
    }
    params.push(Param::Yolo);
    // No vendor is known to have a read-only mode. The generic id finds out in the handshake.
    if vendor.binary.is_none() {
        params.push(Param::Plan);
    }
    if vendor.effort != Effort::Fixed {
        params.push(Param::Reasoning);
    }
    if vendor.binary.is_none() || vendor.has(Quirk::ShowsCommands) {
        params.push(Param::Allow);
    }
    params
}

fn features(vendor: &Vendor) -> Vec<Feature> {
    let mut features = vec![Feature::Resume, Feature::Usage, Feature::JoinedPrompt];
    if !vendor.has(Quirk::IgnoresMcp) {
        features.push(Feature::Mcp);
    }
    if vendor.steer.is_some() {
        features.push(Feature::Steer);
    }
    features
}

fn with_options(mut agent: Agent, vendor: &Vendor) -> Agent {
    agent = agent.option(
        "auth_method",
        OptionKind::Text,
        "The id of the login method to send in `authenticate`",
    );
    agent = agent.option(
        "mode",
        OptionKind::Text,
        "The id of the session mode to switch to",
    );
    if let Some(option) = &vendor.option {
        agent = agent.option(option.name, option.kind, option.about);
    }
    agent
}

fn with_powers(mut agent: Agent, vendor: &Vendor) -> Agent {
    agent = vendor.access.declare(agent);
    if let Yolo::Variable(variable) = vendor.yolo {
        agent = agent.may_set(variable).may_unset(variable);
    }
    if vendor.has(Quirk::KimiSessionFiles) {
        agent = agent.may_read(&format!("~/{}/", kimi::SESSIONS_DIR));
    }
    agent
}
