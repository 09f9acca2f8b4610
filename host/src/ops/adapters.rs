//! Describing the adapters that a colony can use.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::adapter::policy::BUILTIN;
use crate::adapter::{Adapter, Catalog, Component, Descriptor, Source, builtin};
use crate::adapter::{risks, signature};
use crate::base::problem::Problem;

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub about: Descriptor,
    pub sha256: String,
    #[serde(flatten)]
    pub source: Source,
    pub evidence: String,
    /// Each completes "It could …".
    pub risks: Vec<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
    /// Why a pin does not load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Problem>,
}

/// Who has made a component.
#[derive(Clone, Default, Serialize)]
pub struct Provenance {
    /// The fingerprint of the key that has signed it.
    pub signer: Option<String>,
    /// That key is one of the colony's `trusted_signers`.
    pub trusted: bool,
    /// What its registry's manifest says of its author, licence and repository. Nothing vouches for that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub claims: BTreeMap<String, String>,
}

impl Provenance {
    pub fn of_signer(catalog: &Catalog, signer: Option<String>) -> Self {
        Self {
            trusted: signer
                .as_ref()
                .is_some_and(|signer| catalog.policy.trusts(signer)),
            signer,
            claims: BTreeMap::new(),
        }
    }

    fn of(catalog: &Catalog, adapter: &Adapter) -> Self {
        let pin = catalog
            .lock
            .get(adapter.id())
            .filter(|_| adapter.source.pinned);
        Self::of_signer(catalog, pin.and_then(|pin| pin.value.signer.clone()))
    }
}

impl Listed {
    pub fn new(about: Descriptor, sha256: &str, source: Source) -> Self {
        let is_builtin = source.source == BUILTIN;
        Self {
            evidence: if is_builtin {
                about.evidence()
            } else {
                about.authors_claim()
            },
            risks: risks::of(&about),
            provenance: Provenance::default(),
            about,
            sha256: sha256.into(),
            source,
            error: None,
        }
    }

    pub fn of(adapter: &Adapter, provenance: Provenance) -> Self {
        let listed = Self::new(
            adapter.about().clone(),
            &adapter.component.sha256,
            adapter.source.clone(),
        );
        Self {
            provenance,
            ..listed
        }
    }

    fn broken(catalog: &Catalog, id: &str, problem: Problem) -> Self {
        let about = Descriptor {
            id: id.into(),
            ..Descriptor::default()
        };
        let mut listed = Self::new(about, "", Source::unpinned(""));
        listed.evidence = "does not load".into();
        listed.error = Some(problem);
        if let Some(pin) = catalog.lock.get(id) {
            listed.about.version = pin.value.version.clone();
            listed.sha256 = pin.value.sha256.clone();
            listed.source = Source::pinned(&pin.value.source);
        }
        listed
    }
}

pub fn list(catalog: &Catalog) -> Vec<Listed> {
    catalog
        .ids()
        .into_iter()
        .map(|id| describe(catalog, id))
        .collect()
}

fn describe(catalog: &Catalog, id: &str) -> Listed {
    // The index says all that is needed, so no built-in is compiled for this.
    if catalog.is_builtin(id)
        && let Some((builtin, about)) = builtin::describe(id)
    {
        return Listed::new(about, builtin.sha256, Source::builtin());
    }
    match catalog.inspect(id) {
        Ok(adapter) => Listed::of(&adapter, Provenance::of(catalog, &adapter)),
        Err(problem) => Listed::broken(catalog, id, problem),
    }
}

/// A component, and those of its ids that were asked about.
#[derive(Serialize)]
pub struct Inspected {
    pub sha256: String,
    #[serde(flatten)]
    pub source: Source,
    pub agents: Vec<Descriptor>,
    #[serde(flatten)]
    pub provenance: Provenance,
    #[serde(skip)]
    pub component: Arc<Component>,
}

/// `name` is an id, or the path of a component.
pub fn inspect(catalog: &Catalog, name: &str) -> Result<Inspected, Problem> {
    if is_path(name) {
        let path = Path::new(name);
        let (component, bytes) = catalog.load_file(path, &file_name(path))?;
        let signed = signature::beside(path)?
            .and_then(|signature| signature::verify(name, &bytes, &signature).ok());
        return Ok(Inspected {
            sha256: component.sha256.clone(),
            source: Source::unpinned(name),
            agents: component.agents.clone(),
            provenance: Provenance::of_signer(catalog, signed.map(|signed| signed.signer)),
            component,
        });
    }
    let adapter = catalog.inspect(name)?;
    Ok(Inspected {
        sha256: adapter.component.sha256.clone(),
        agents: vec![adapter.about().clone()],
        provenance: Provenance::of(catalog, &adapter),
        source: adapter.source,
        component: adapter.component,
    })
}

/// No id has a slash or a dot.
pub fn is_path(name: &str) -> bool {
    name.contains(['/', '.'])
}

/// What errors call a component that is known only by its file.
pub fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
