//! Pinning adapters: fetching them, and saying what an update would change. A run never comes here.

mod candidate;
mod change;
mod download;
mod oci;
mod source;
mod update;
mod verify;

use std::path::Path;

pub use change::Change;
pub use update::Update;
pub use verify::{Checked, sync, verify};

use self::candidate::Candidate;
use self::source::Source;
use super::adapters::file_name;
use super::doctor::users_of;
use crate::adapter::Adapter;
use crate::adapter::lock::Pin;
use crate::base::block_on;
use crate::base::problem::{Problem, Result};
use crate::plan::Colony;

/// Is told what is being fetched, how many bytes have come, and how many there are if that is known.
pub type Progress<'a> = &'a dyn Fn(&str, u64, Option<u64>);

pub struct Addition<'a> {
    /// As the user typed it.
    pub source: &'a str,
    /// With none, all of the component's ids are pinned.
    pub ids: &'a [String],
    pub vendor: bool,
    pub replace_builtin: bool,
}

pub fn add(
    colony: &mut Colony,
    addition: &Addition<'_>,
    progress: Progress<'_>,
) -> Result<Vec<Adapter>> {
    let source = Source::parse(addition.source, &colony.environ.cwd)?;
    let name = file_name(Path::new(addition.source));
    let candidate = Candidate::fetch(colony, source, &name, addition.vendor, progress)?;
    let ids: Vec<String> = addition
        .ids
        .iter()
        .map(|id| id.to_ascii_lowercase())
        .collect();
    candidate.add(colony, &ids, addition.replace_builtin)
}

/// Pins built-ins as they are in this binary.
pub fn freeze(colony: &mut Colony, names: &[String]) -> Result<Vec<Adapter>> {
    let mut added = Vec::new();
    for name in names {
        let id = colony.catalog.require(name)?.to_owned();
        let candidate = Candidate::fetch(colony, Source::Builtin, &id, true, &|_, _, _| ())?;
        added.extend(candidate.add(colony, &[id], false)?);
    }
    Ok(added)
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

#[derive(serde::Serialize)]
pub struct Published {
    /// As `adapter add` takes it.
    pub source: String,
    pub sha256: String,
}

/// Pushes a component to an OCI registry.
pub fn publish(folder: &Colony, file: &Path, reference: &str) -> Result<Published, Problem> {
    let reference = oci::reference(reference)?;
    let (component, bytes) = folder.catalog.load_file(file, &file_name(file))?;
    block_on(oci::push(&reference, &component, bytes, &folder.environ))??;
    Ok(Published {
        source: Source::Oci(reference).spelling(folder.root()),
        sha256: component.sha256.clone(),
    })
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
