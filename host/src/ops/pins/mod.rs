//! Pinning adapters: fetching them, and saying what an update would change. A run never comes here.

mod add;
mod candidate;
mod change;
mod download;
mod history;
#[cfg(feature = "registry")]
mod login;
#[cfg_attr(not(feature = "registry"), path = "without_registries.rs")]
mod oci;
mod publish;
mod releases;
mod source;
mod update;
mod verify;

pub use add::{Addition, Wanted, freeze};
pub use change::Change;
pub use publish::{Publication, Release};
pub use releases::{Outdated, newer_releases, outdated, versions};
pub use update::{Goal, Update};
pub use verify::{Checked, sync, verify};

use self::candidate::Candidate;
use self::source::Source;
use super::adapters::{self, Inspected};
use super::doctor::users_of;
use crate::adapter::lock::Pin;
use crate::base::problem::{Problem, Result};
use crate::plan::Colony;

/// Is told what is being fetched, how many bytes have come, and how many there are if that is known.
pub type Progress<'a> = &'a dyn Fn(&str, u64, Option<u64>);

/// `name` is an id, a file or a remote source. Nothing is pinned or kept.
pub fn inspect(colony: &Colony, name: &str, progress: Progress<'_>) -> Result<Inspected, Problem> {
    let source = releases::resolve(colony, name)?;
    if !source.is_remote() {
        return adapters::inspect(&colony.catalog, name);
    }
    Ok(Candidate::fetch(colony, source, name, false, progress)?.inspected(colony))
}

pub struct Removed {
    pub pin: Pin,
    /// The bees that ran on it.
    pub users: Vec<String>,
    /// A built-in serves the id now.
    pub has_replacement: bool,
}

pub fn remove(colony: &mut Colony, name: &str) -> Result<Removed> {
    let pin = pinned(colony, name)?;
    let users = users_of(colony, &pin.id);
    colony.catalog.lock.set(&pin.id, None, |_| Ok(()))?;
    let has_replacement = !users.is_empty() && colony.catalog.load(&pin.id).is_ok();
    Ok(Removed {
        pin,
        users,
        has_replacement,
    })
}

/// Whether the pin was added from a file that only another machine has.
pub fn lacks_its_file(colony: &Colony, pin: &Pin) -> bool {
    matches!(Source::parse(&pin.source, colony.root()), Ok(Source::File(path)) if !path.exists())
}

fn pinned(colony: &Colony, name: &str) -> Result<Pin, Problem> {
    let lock = &colony.catalog.lock;
    let id = colony.catalog.canonical(name).unwrap_or(name);
    match lock.get(id) {
        Some(pin) => Ok(pin.value.clone()),
        None => {
            let known = lock.pins.iter().map(|pin| &pin.value.id);
            Err(Problem::not_found("pinned adapter", name, known))
        }
    }
}
