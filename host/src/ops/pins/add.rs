//! Pinning an adapter for the first time.

use std::path::Path;

use super::candidate::Candidate;
use super::source::Source;
use super::{Progress, releases};
use crate::adapter::lock::Pin;
use crate::adapter::{Adapter, builtin};
use crate::base::id::sha256;
use crate::base::problem::{Kind, Problem, Result};
use crate::ops::adapters::{Listed, file_name};
use crate::plan::Colony;

pub struct Wanted<'a> {
    /// As the user typed it.
    pub source: &'a str,
    /// With none, all of the component's ids are pinned.
    pub ids: &'a [String],
    /// The digest that the component must have.
    pub sha256: Option<&'a str>,
    pub vendor: bool,
    pub replace_builtin: bool,
}

/// Adapters that have been fetched and can be pinned, but are not yet.
pub struct Addition {
    candidate: Candidate,
    adapters: Vec<Adapter>,
}

impl Addition {
    pub fn prepare(colony: &Colony, wanted: &Wanted<'_>, progress: Progress<'_>) -> Result<Self> {
        let source = releases::resolve(colony, wanted.source)?;
        let name = file_name(Path::new(wanted.source));
        let fetched = source.fetch(colony, &name, progress)?;
        if let Some(expected) = wanted.sha256 {
            require_digest(wanted.source, &fetched.bytes, expected)?;
        }
        let candidate = Candidate::new(colony, source, fetched, &name, wanted.vendor)?;
        let mut ids = Vec::from_iter(wanted.ids.iter().map(|id| id.to_ascii_lowercase()));
        if ids.is_empty() {
            ids.extend(candidate.component.ids().into_iter().map(String::from));
        }
        Self::of_ids(colony, candidate, &ids, wanted.replace_builtin)
    }

    fn of_ids(
        colony: &Colony,
        candidate: Candidate,
        ids: &[String],
        replace_builtin: bool,
    ) -> Result<Self> {
        let mut adapters = Vec::new();
        for id in ids {
            let adapter = candidate.adapter(colony, id)?;
            if builtin::find(id).is_some()
                && candidate.source != Source::Builtin
                && !replace_builtin
            {
                let message = format!("`{id}` is the id of a built-in adapter");
                let hint = "pass `--replace-builtin` if this colony is to run yours under that id";
                return Err(Problem::of(Kind::NeedsConsent, message).hint(hint).into());
            }
            let present = colony.catalog.lock.get(id).map(|present| &present.value);
            refuse_another_pin(&candidate.pin(&adapter), present)?;
            adapters.push(adapter);
        }
        Ok(Self {
            candidate,
            adapters,
        })
    }

    /// Each says whether the lock has it now.
    pub fn listed(&self, colony: &Colony) -> Vec<Listed> {
        let mut all = Vec::new();
        for adapter in &self.adapters {
            let mut listed = Listed::of(adapter, self.candidate.provenance(colony));
            listed.source.pinned = colony.catalog.lock.get(adapter.id()).is_some();
            all.push(listed);
        }
        all
    }

    pub fn apply(&self, colony: &mut Colony) -> Result<()> {
        for adapter in &self.adapters {
            let pin = self.candidate.pin(adapter);
            let allow = |present: Option<&Pin>| refuse_another_pin(&pin, present);
            colony
                .catalog
                .lock
                .set(&pin.id, Some((&pin, &self.candidate.bytes)), allow)?;
        }
        Ok(())
    }
}

/// Pins built-ins as they are in this binary.
pub fn freeze(colony: &mut Colony, names: &[String]) -> Result<Vec<Listed>> {
    let mut added = Vec::new();
    for name in names {
        let id = colony.catalog.require(name)?.to_owned();
        let candidate = Candidate::fetch(colony, Source::Builtin, &id, true, &|_, _, _| ())?;
        let addition = Addition::of_ids(colony, candidate, &[id], false)?;
        addition.apply(colony)?;
        added.extend(addition.listed(colony));
    }
    Ok(added)
}

fn require_digest(source: &str, bytes: &[u8], expected: &str) -> Result<(), Problem> {
    let expected = expected.trim().to_ascii_lowercase();
    let expected = expected.strip_prefix("sha256:").unwrap_or(&expected);
    let found = sha256(bytes);
    if found == expected {
        return Ok(());
    }
    let problem = Problem::of(
        Kind::PinMismatch,
        format!("{source} has sha256 {found}, and not {expected}"),
    );
    Err(problem
        .hint("check the source, and give all 64 digits that `paseka adapter publish` printed"))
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
