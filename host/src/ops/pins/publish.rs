//! Pushing a component to a registry.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::oci::Reference;
use serde::Serialize;

use super::oci::{self, Repository};
use super::releases::version_of_tag;
use super::source::{Fetched, Source};
use crate::adapter::{Component, kit, signature};
use crate::base::problem::{Problem, Result};
use crate::ops::adapters::file_name;
use crate::plan::Colony;

pub struct Release<'a> {
    pub file: &'a Path,
    pub reference: &'a str,
    /// Without one, a signature beside the file is taken.
    pub key_file: Option<&'a Path>,
    /// Its `author`, `license` and `repository`.
    pub claims: BTreeMap<String, String>,
}

/// A component that is ready to be pushed.
pub struct Publication {
    /// Why its author may not want to.
    pub doubts: Vec<String>,
    reference: Reference,
    component: Arc<Component>,
    content: Fetched,
    signer: Option<String>,
}

#[derive(Serialize)]
pub struct Published {
    /// As `adapter add` takes it.
    pub source: String,
    pub sha256: String,
    pub signer: Option<String>,
    pub warnings: Vec<String>,
}

impl Publication {
    pub fn prepare(folder: &Colony, release: Release<'_>) -> Result<Self> {
        let reference = oci::reference(release.reference)?;
        let name = file_name(release.file);
        let (component, bytes) = folder.catalog.load_file(release.file, &name)?;
        let signature = match release.key_file {
            Some(key_file) => Some(signature::sign(key_file, &bytes)?),
            None => signature::beside(release.file)?,
        };
        let signed = signature
            .map(|signature| signature::verify(&name, &bytes, &signature))
            .transpose()?;

        let mut doubts = Vec::from_iter(failed_checks(&component, &name)?);
        let repository = Repository::new(&reference, &folder.environ)?;
        doubts.extend(doubts_on_tag(&reference, &component, &repository));
        if signed.is_none() {
            doubts.extend(doubts_on_going_unsigned(release.file, &repository));
        }
        Ok(Self {
            doubts,
            reference,
            component,
            signer: signed.as_ref().map(|signed| signed.signer.clone()),
            content: Fetched {
                bytes,
                signature: signed.map(|signed| signed.signature),
                claims: release.claims,
            },
        })
    }

    pub fn push(self, folder: &Colony) -> Result<Published, Problem> {
        Repository::new(&self.reference, &folder.environ)?.push(&self.component, self.content)?;
        Ok(Published {
            source: Source::Oci(self.reference).spelling(folder.root()),
            sha256: self.component.sha256.clone(),
            signer: self.signer,
            warnings: self.doubts,
        })
    }
}

fn failed_checks(component: &Arc<Component>, name: &str) -> Result<Option<String>> {
    let checks = kit::run(component, name, &[])?;
    let failed = Vec::from_iter(
        checks
            .iter()
            .filter(|check| !check.passed)
            .map(|check| check.name.as_str()),
    );
    if failed.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "it fails the conformance suite ({}); `paseka adapter test` says how",
        failed.join("; ")
    )))
}

fn doubts_on_going_unsigned(file: &Path, repository: &Repository<'_>) -> Vec<String> {
    let mut doubts = Vec::new();
    let signature_file = signature::file_beside(file);
    if signature_file.exists() {
        doubts.push(format!(
            "{} is not an SSH signature, so the component goes unsigned",
            signature_file.display()
        ));
    }
    if repository
        .offer()
        .is_ok_and(|offer| offer.signature.is_some())
    {
        doubts.push("the tag has a signature now, and loses it; `--sign KEY` signs again".into());
    }
    doubts
}

/// A tag such as `latest` or `1` is meant to move, and one that is a whole version is not.
fn doubts_on_tag(
    reference: &Reference,
    component: &Component,
    repository: &Repository<'_>,
) -> Vec<String> {
    let Some(tagged) = reference.tag().and_then(version_of_tag) else {
        return Vec::new();
    };
    let mut doubts = Vec::new();
    if component
        .agents
        .iter()
        .all(|agent| agent.version != tagged.to_string())
    {
        doubts.push(format!(
            "the tag says {tagged}, and the adapter has version {}",
            component.agents[0].version
        ));
    }
    if let Ok(present) = repository.offer()
        && present.sha256 != component.sha256
    {
        doubts.push(format!(
            "the tag {tagged} already exists with other bytes (sha256 {}), and is moved",
            present.sha256
        ));
    }
    doubts
}
