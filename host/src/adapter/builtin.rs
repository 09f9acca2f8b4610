//! The components inside the binary, and their index. All of it is data that `cargo xtask adapters` writes.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Descriptor;

mod embedded {
    include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
}

/// The SDK's source and the contract, by their paths in a new adapter's crate.
pub use embedded::SDK;

#[derive(Deserialize)]
pub struct Builtin {
    pub sha256: String,
    pub agents: Vec<Descriptor>,
    #[serde(skip)]
    pub name: &'static str,
    #[serde(skip)]
    pub bytes: &'static [u8],
}

static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let read = |&(name, index, bytes): &(&'static str, &str, &'static [u8])| Builtin {
        name,
        bytes,
        ..serde_json::from_str(index).expect("a test reads the index of every built-in")
    };
    embedded::COMPONENTS.iter().map(read).collect()
});

/// The ids in the order in which `init` looks for their agents.
pub fn preferred() -> impl Iterator<Item = &'static str> {
    include_str!("../../builtin/preferred.txt").split_whitespace()
}

/// The adapter of a bee that names none.
pub fn default_id() -> &'static str {
    preferred().next().unwrap_or_default()
}

/// Every built-in id, with the component that serves it.
pub fn all() -> impl Iterator<Item = (&'static Builtin, &'static Descriptor)> {
    ALL.iter().flat_map(|builtin| builtin.agents.iter().map(move |agent| (builtin, agent)))
}

/// Looks up an id or an alias.
pub fn find(name: &str) -> Option<(&'static Builtin, &'static Descriptor)> {
    all().find(|(_, agent)| agent.id == name || agent.aliases.iter().any(|alias| alias == name))
}
