//! The host's parsers, compiled from its sources without the rest of it. They are not in the public
//! API, and instrumenting wasmtime would take longer than the fuzzing.

#![allow(dead_code, reason = "only the rest of the host calls some of it")]

#[path = "../../host/src/base"]
pub mod base {
    pub mod duration;
    pub mod environ;
    pub mod files;
    pub mod folder;
    pub mod hosts;
    pub mod id;
    pub mod problem;
    pub mod text;
}

#[path = "../../host/src/adapter"]
pub mod adapter {
    pub mod descriptor;
    pub mod lock;
    pub mod network;
    pub mod powers;
    pub mod reserved;
    pub mod version;

    // The modules above take these from their parent.
    use descriptor::Descriptor;
    use network::Network;
    use version::Version;

    const SIZE_LIMIT: u64 = u64::MAX;
}

#[path = "../../host/src/config/command.rs"]
pub mod command;
#[path = "../../host/src/plan/merge/expand.rs"]
pub mod expand;
#[path = "../../host/src/proxy/keys.rs"]
pub mod keys;
#[path = "../../host/src/run/lines.rs"]
pub mod lines;
#[path = "../../host/src/plan/mcp/placeholders.rs"]
pub mod placeholders;
#[path = "../../host/src/config/prompt/scan.rs"]
pub mod scan;
#[path = "../../host/src/secret/mod.rs"]
pub mod secret;
#[path = "../../host/src/yaml/mod.rs"]
pub mod yaml;
