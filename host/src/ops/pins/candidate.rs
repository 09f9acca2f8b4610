//! A component that has been fetched and loaded, but not pinned.

use std::sync::Arc;

use super::Progress;
use super::source::Source;
use crate::adapter::lock::Pin;
use crate::adapter::{self, Adapter, Component, builtin};
use crate::base::problem::{Kind, Problem, Result};
use crate::plan::Colony;

pub struct Candidate {
    source: Source,
    component: Arc<Component>,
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
        let loaded = colony.catalog.loader.load(&bytes, name);
        Ok(Self {
            component: loaded.map_err(|fault| fault.of(name))?,
            // Only a remote source can be fetched again on another machine.
            vendor: vendor || !source.is_remote(),
            source,
            bytes,
        })
    }

    pub fn adapter(&self, colony: &Colony, id: &str) -> Result<Adapter, Problem> {
        let source = adapter::Source::pinned(self.source.spelling(colony.root()));
        Adapter::new(self.component.clone(), id, source)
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
        let mut ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        if ids.is_empty() {
            ids = self.component.ids();
        }
        let mut adapters = Vec::new();
        for id in ids {
            let adapter = self.adapter(colony, id)?;
            if builtin::find(id).is_some() && self.source != Source::Builtin && !replace_builtin {
                let message = format!("`{id}` is the id of a built-in adapter");
                let hint = "pass `--replace-builtin` if this colony is to run yours under that id";
                return Err(Problem::of(Kind::NeedsConsent, message).hint(hint).into());
            }
            let present = colony.catalog.lock.get(id).map(|present| &present.value);
            refuse_another_pin(&self.pin(&adapter), present)?;
            adapters.push(adapter);
        }

        for adapter in &adapters {
            let pin = self.pin(adapter);
            let allow = |present: Option<&Pin>| refuse_another_pin(&pin, present);
            colony
                .catalog
                .lock
                .set(&pin.id, Some((&pin, &self.bytes)), allow)?;
        }
        Ok(adapters)
    }
}

fn refuse_another_pin(pin: &Pin, present: Option<&Pin>) -> Result<()> {
    match present {
        Some(present) if present != pin => {
            let Pin {
                id,
                version,
                source,
                ..
            } = present;
            let message = format!("`{id}` is already pinned, to version {version} from {source}");
            let hint = format!("use `paseka adapter update {id} --to SOURCE`");
            Err(Problem::new(message).hint(hint).into())
        }
        _ => Ok(()),
    }
}
