//! Checking every pin against its bytes, and fetching those that are missing.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Progress;
use super::source::Source;
use crate::adapter::lock::Pin;
use crate::base::problem::{Findings, Problem};
use crate::ops::doctor::roster;
use crate::plan::Colony;
use crate::yaml::Declared;

/// A report on all pins, whatever failed.
#[derive(Serialize)]
pub struct Checked {
    pub adapters: Vec<CheckedPin>,
    pub errors: Vec<Problem>,
    pub ok: bool,
}

#[derive(Serialize)]
pub struct CheckedPin {
    pub id: String,
    pub sha256: String,
    pub status: PinStatus,
    pub version: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PinStatus {
    Ok,
    Fetched,
    Failed,
}

/// Fetches what the lock names and this machine lacks.
pub fn sync(colony: &Colony, progress: Progress<'_>) -> Checked {
    check_each(colony, Findings::default(), |pin| {
        if colony.catalog.lock.bytes(pin).is_ok() {
            return Ok(PinStatus::Ok);
        }
        fetch(colony, pin, progress).map_err(|problem| problem.at(&pin.at))?;
        Ok(PinStatus::Fetched)
    })
}

/// Also checks that every bee's adapter may be loaded, pinned or not.
pub fn verify(colony: &Colony) -> Checked {
    let catalog = &colony.catalog;
    let mut findings = Findings::default();
    let mut used = BTreeSet::new();
    for bee in roster(colony) {
        match bee.adapter {
            Some(id) if catalog.canonical(&id).is_some() => {
                used.insert(id);
            }
            _ => findings.errors.extend(bee.errors),
        }
    }
    for id in &used {
        if catalog.lock.get(id).is_none() {
            findings.take(catalog.load(id));
        }
    }
    check_each(colony, findings, |_| Ok(PinStatus::Ok))
}

/// Loads each pin, once `provide` has had its chance to bring the bytes.
fn check_each(
    colony: &Colony,
    mut findings: Findings,
    provide: impl Fn(&Declared<Pin>) -> Result<PinStatus, Problem>,
) -> Checked {
    let check = |pin: &Declared<Pin>| {
        let status = provide(pin)?;
        colony.catalog.load_pin(pin)?;
        Ok::<_, Problem>(status)
    };
    let mut adapters = Vec::new();
    for pin in &colony.catalog.lock.pins {
        adapters.push(CheckedPin {
            status: findings.take(check(pin)).unwrap_or(PinStatus::Failed),
            id: pin.value.id.clone(),
            version: pin.value.version.clone(),
            sha256: pin.value.sha256.clone(),
        });
    }
    Checked {
        ok: findings.errors.is_empty(),
        adapters,
        errors: findings.errors,
    }
}

fn fetch(colony: &Colony, declared: &Declared<Pin>, progress: Progress<'_>) -> Result<(), Problem> {
    let pin = &declared.value;
    let source = Source::parse(&pin.source, colony.root())?;
    let bytes = source.fetch_pinned(colony, pin, progress)?;
    colony.catalog.lock.store(pin, &bytes)
}
