//! A component that has been fetched, verified and loaded, but not pinned.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Progress;
use super::source::{Fetched, Source};
use crate::adapter::lock::Pin;
use crate::adapter::signature::Signed;
use crate::adapter::{self, Adapter, Component};
use crate::base::problem::Problem;
use crate::ops::adapters::{Inspected, Provenance};
use crate::plan::Colony;

pub struct Candidate {
    pub source: Source,
    pub component: Arc<Component>,
    pub bytes: Vec<u8>,
    signed: Option<Signed>,
    claims: BTreeMap<String, String>,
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
        let fetched = source.fetch(colony, name, progress)?;
        Self::new(colony, source, fetched, name, vendor)
    }

    /// The signature is checked first, since compiling is the first thing that a stranger's bytes could attack.
    pub fn new(
        colony: &Colony,
        source: Source,
        fetched: Fetched,
        name: &str,
        vendor: bool,
    ) -> Result<Self, Problem> {
        let Fetched {
            bytes,
            signature,
            claims,
        } = fetched;
        if let Some(fault) = colony.config.manifest.adapters.faults().pop() {
            return Err(fault);
        }
        let spelling = source.spelling(colony.root());
        let signed =
            colony
                .catalog
                .policy
                .admit_bytes(name, &spelling, &bytes, signature.as_deref())?;
        let loaded = colony.catalog.loader.load(&bytes, name);
        Ok(Self {
            component: loaded.map_err(|fault| fault.of(name))?,
            // Only a remote source can be fetched again on another machine.
            vendor: vendor || !source.is_remote(),
            source,
            bytes,
            signed,
            claims,
        })
    }

    pub fn adapter(&self, colony: &Colony, id: &str) -> Result<Adapter, Problem> {
        let source = adapter::Source::pinned(self.source.spelling(colony.root()));
        Adapter::new(self.component.clone(), id, source)
    }

    pub fn pin(&self, adapter: &Adapter) -> Pin {
        let mut pin = Pin::new(
            adapter.about(),
            &adapter.source.source,
            &self.component.sha256,
            self.vendor,
        );
        if let Some(signed) = self.signed.clone() {
            pin.signer = Some(signed.signer);
            pin.signature = Some(signed.signature);
        }
        pin
    }

    pub fn provenance(&self, colony: &Colony) -> Provenance {
        let signer = self.signed.as_ref().map(|signed| signed.signer.clone());
        Provenance {
            claims: self.claims.clone(),
            ..Provenance::of_signer(&colony.catalog, signer)
        }
    }

    pub fn inspected(self, colony: &Colony) -> Inspected {
        Inspected {
            sha256: self.component.sha256.clone(),
            source: adapter::Source::unpinned(self.source.spelling(colony.root())),
            agents: self.component.agents.clone(),
            provenance: self.provenance(colony),
            component: self.component,
        }
    }
}
