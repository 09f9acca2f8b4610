//! The components inside the binary, and their index. All of it is data that `cargo xtask adapters` writes.

use serde::Deserialize;

use super::Descriptor;

mod embedded {
    use super::{Builtin, Id};

    include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
}

/// The SDK's source and the contract, by their paths in a new adapter's crate.
pub use embedded::SDK;

pub struct Builtin {
    pub name: &'static str,
    pub sha256: &'static str,
    pub bytes: &'static [u8],
    ids: &'static [Id],
    index: &'static str,
}

/// One id of a built-in.
pub struct Id {
    pub id: &'static str,
    pub aliases: &'static [&'static str],
    pub credentials: &'static [&'static str],
}

impl Builtin {
    /// What its `describe` returns.
    pub fn agents(&self) -> Vec<Descriptor> {
        #[derive(Deserialize)]
        struct Index {
            agents: Vec<Descriptor>,
        }
        serde_json::from_str::<Index>(self.index)
            .expect("a test reads the index of every built-in")
            .agents
    }
}

/// The ids in the order in which `init` looks for their agents.
pub fn preferred() -> impl Iterator<Item = &'static str> {
    include_str!("../../builtin/preferred.txt").split_whitespace()
}

/// The adapter of a bee that names none.
pub fn default_id() -> &'static str {
    preferred().next().unwrap_or_default()
}

/// Every built-in id, with the component that serves it.
pub fn all() -> impl Iterator<Item = (&'static Builtin, &'static Id)> {
    embedded::COMPONENTS
        .iter()
        .flat_map(|builtin| builtin.ids.iter().map(move |id| (builtin, id)))
}

/// Looks up an id or an alias.
pub fn find(name: &str) -> Option<(&'static Builtin, &'static Id)> {
    all().find(|(_, agent)| agent.id == name || agent.aliases.contains(&name))
}

/// The description of an id or an alias, which needs nothing compiled.
pub fn describe(name: &str) -> Option<(&'static Builtin, Descriptor)> {
    let (builtin, found) = find(name)?;
    let mut agents = builtin.agents().into_iter();
    let agent = agents.find(|agent| agent.id == found.id)?;
    Some((builtin, agent))
}

#[test]
fn the_table_has_the_ids_aliases_and_credentials_of_the_index() {
    for builtin in embedded::COMPONENTS {
        let agents = builtin.agents();
        assert_eq!(builtin.ids.len(), agents.len());
        for (id, agent) in builtin.ids.iter().zip(&agents) {
            assert_eq!(id.id, agent.id);
            assert_eq!(id.aliases, agent.aliases);
            assert_eq!(id.credentials, agent.credentials().collect::<Vec<_>>());
        }
    }
}

/// The adapter that runs a command as it is.
pub const SCRIPT_ID: &str = "script";
