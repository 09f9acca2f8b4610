//! Pinning adapters: fetching them, and saying what an update would change. A run never comes here.

mod change;
mod download;
pub mod oci;
mod source;

use std::sync::Arc;

pub use change::Change;
pub use source::Source;

use crate::Colony;
use crate::adapter::lock::Pin;
use crate::adapter::{self, Adapter, Component, builtin, sha256};
use crate::base::problem::{Problem, Result};
use crate::yaml::Declared;

/// Is told how many bytes have come, and how many there are if that is known.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

/// A component that has been fetched and loaded, but not pinned.
pub struct Candidate {
    pub source: Source,
    pub component: Arc<Component>,
    pub bytes: Vec<u8>,
    vendor: bool,
}

impl Candidate {
    /// `name` is the id to take from a built-in source, and names any other in errors.
    pub fn fetch(
        colony: &Colony,
        source: Source,
        name: &str,
        vendor: bool,
        progress: Progress<'_>,
    ) -> Result<Self, Problem> {
        let bytes = source.fetch(colony, name, None, progress)?;
        let component = colony
            .catalog
            .loader
            .load(&bytes, name)
            .map_err(|fault| fault.of(name))?;
        // Only a remote source can be fetched again on another machine.
        Ok(Self {
            vendor: vendor || !source.is_remote(),
            source,
            component,
            bytes,
        })
    }

    pub fn adapter(&self, colony: &Colony, id: &str) -> Result<Adapter, Problem> {
        Adapter::new(
            self.component.clone(),
            id,
            adapter::Source {
                source: self.source.spelling(colony.root()),
                pinned: true,
            },
        )
    }

    pub fn pin(&self, adapter: &Adapter) -> Pin {
        Pin::new(
            adapter.about(),
            &adapter.source.source,
            &self.component.sha256,
            self.vendor,
        )
    }

    /// Pins some of the component's ids, or with none named all. Nothing is pinned unless all can be.
    pub fn add(
        &self,
        colony: &mut Colony,
        ids: &[String],
        replace_builtin: bool,
    ) -> Result<Vec<Adapter>> {
        let all: Vec<String> = self
            .component
            .agents
            .iter()
            .map(|agent| agent.id.clone())
            .collect();
        let adapters = if ids.is_empty() { &all } else { ids }
            .iter()
            .map(|id| self.adapter(colony, id))
            .collect::<Result<Vec<_>, _>>()?;
        let unless_other =
            |pin: &Pin, present: Option<&Pin>| match present.filter(|present| *present != pin) {
                Some(present) => Err(Problem::new(format!(
                    "`{}` is already pinned, to version {} from {}",
                    pin.id, present.version, present.source
                ))
                .hint(format!(
                    "use `paseka adapter update {} --to SOURCE`",
                    pin.id
                ))
                .into()),
                None => Ok(()),
            };
        for adapter in &adapters {
            if builtin::find(adapter.id()).is_some()
                && self.source != Source::Builtin
                && !replace_builtin
            {
                let message = format!("`{}` is the id of a built-in adapter", adapter.id());
                return Err(Problem::new(message)
                    .hint("pass `--replace-builtin` if this colony is to run yours under that id")
                    .into());
            }
            unless_other(
                &self.pin(adapter),
                colony
                    .catalog
                    .lock
                    .get(adapter.id())
                    .map(|present| &present.value),
            )?;
        }
        for pin in adapters.iter().map(|adapter| self.pin(adapter)) {
            colony
                .catalog
                .lock
                .set(&pin.id, Some((&pin, &self.bytes)), |present| {
                    unless_other(&pin, present)
                })?;
        }
        Ok(adapters)
    }
}

/// Makes sure that a pin's bytes are present, and says whether they had to be fetched.
pub fn sync(
    colony: &Colony,
    declared: &Declared<Pin>,
    progress: Progress<'_>,
) -> Result<bool, Problem> {
    let (pin, lock) = (&declared.value, &colony.catalog.lock);
    if lock.bytes(declared).is_ok() {
        return Ok(false);
    }
    let fetched = Source::parse(&pin.source, colony.root())
        .and_then(|source| source.fetch(colony, &pin.id, Some(&pin.sha256), progress));
    let bytes = fetched.map_err(|problem| problem.at(&declared.at))?;
    let digest = sha256(&bytes);
    if digest != pin.sha256 {
        let message = format!(
            "{} now has sha256 {digest}, and `{}` is pinned to {}",
            pin.source, pin.id, pin.sha256
        );
        return Err(Problem::new(message).at(&declared.at).hint(format!(
            "restore the pinned file, or review the new one with `paseka adapter update {} --dry-run`",
            pin.id
        )));
    }
    lock.store(pin, &bytes).map(|()| true)
}
