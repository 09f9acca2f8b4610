//! Where a component comes from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use reqwest::Url;

use super::oci::{Reference, Repository};
use super::{Progress, download, oci};
use crate::adapter::lock::Pin;
use crate::adapter::policy::BUILTIN;
use crate::adapter::signature;
use crate::adapter::{SIZE_LIMIT, builtin};
use crate::base::block_on;
use crate::base::environ::relative_to;
use crate::base::files;
use crate::base::id::sha256;
use crate::base::problem::{Kind, Problem};
use crate::plan::Colony;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Builtin,
    File(PathBuf),
    Https(Url),
    Oci(Reference),
}

/// A component's bytes, and what comes with them. None of it is checked yet.
#[derive(Default)]
pub struct Fetched {
    pub bytes: Vec<u8>,
    pub signature: Option<String>,
    /// Its author, licence and repository, as far as a registry has them.
    pub claims: BTreeMap<String, String>,
}

/// What a registry says of a component. None of it is checked.
pub struct Offer {
    pub sha256: String,
    pub signature: Option<String>,
}

impl Source {
    /// Reads what a user typed, or what the lock says. A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, Problem> {
        if text == BUILTIN {
            return Ok(Self::Builtin);
        }
        match text.split_once("://") {
            Some(("oci", reference)) => oci::reference(reference).map(Self::Oci),
            Some(("https" | "http", _)) => parse_url(text).map(Self::Https),
            Some(("file", path)) => Ok(Self::File(base.join(path))),
            Some((scheme, _)) => Err(Problem::unknown(
                "kind of source",
                scheme,
                ["file", "https", "oci"],
            )),
            None if is_bare_reference(text, base) => oci::reference(text).map(Self::Oci),
            None => {
                let path = text.strip_prefix("file:").unwrap_or(text);
                Ok(Self::File(base.join(path)))
            }
        }
    }

    /// As the lock has it. A path is relative to the colony's root, so that it holds no user's home folder.
    pub fn spelling(&self, root: &Path) -> String {
        match self {
            Self::Builtin => BUILTIN.into(),
            Self::File(path) => {
                let path = path.canonicalize().unwrap_or(path.clone());
                format!("file:{}", relative_to(&path, root).display())
            }
            Self::Https(url) => url.to_string(),
            Self::Oci(reference) => format!("oci://{}", reference.whole()),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Https(_) | Self::Oci(_))
    }

    /// What the source has now.
    pub(super) fn fetch(
        &self,
        colony: &Colony,
        name: &str,
        progress: Progress<'_>,
    ) -> Result<Fetched, Problem> {
        colony
            .catalog
            .policy
            .admit_source(&self.spelling(colony.root()))?;
        let on_bytes = |bytes, total| progress(name, bytes, total);
        let (bytes, signature) = match self {
            Self::Builtin => (builtin_bytes(name)?, None),
            Self::File(path) => (file_bytes(path)?, signature::beside(path)?),
            Self::Https(url) => (block_on(download::get(url, &on_bytes))??, signature_at(url)),
            Self::Oci(reference) => {
                return Repository::new(reference, &colony.environ)?.pull(&on_bytes);
            }
        };
        Ok(Fetched {
            bytes,
            signature,
            claims: BTreeMap::new(),
        })
    }

    /// A registry is asked for exactly these bytes, wherever its tag points now. Any other source may have others.
    pub(super) fn fetch_pinned(
        &self,
        colony: &Colony,
        pin: &Pin,
        progress: Progress<'_>,
    ) -> Result<Vec<u8>, Problem> {
        colony.catalog.policy.admit_source(&pin.source)?;
        let on_bytes = |bytes, total| progress(&pin.id, bytes, total);
        let bytes = match self {
            Self::Builtin => builtin_bytes(&pin.id)?,
            Self::File(path) => file_bytes(path)?,
            Self::Https(url) => block_on(download::get(url, &on_bytes))??,
            Self::Oci(reference) => {
                let repository = Repository::new(reference, &colony.environ)?;
                repository.pull_layer(&format!("sha256:{}", pin.sha256), &on_bytes)?
            }
        };
        let digest = sha256(&bytes);
        if digest == pin.sha256 {
            return Ok(bytes);
        }
        let Pin {
            id, source, sha256, ..
        } = pin;
        let message = format!("{source} now has sha256 {digest}, and `{id}` is pinned to {sha256}");
        let hint = format!(
            "restore the pinned file, or review the new one with `paseka adapter update {id} --dry-run`"
        );
        Err(Problem::of(Kind::PinMismatch, message).hint(hint))
    }
}

/// Whether it is `HOST/NAME:TAG` with no scheme, and not a path.
fn is_bare_reference(text: &str, base: &Path) -> bool {
    let Some((first, _)) = text.split_once('/') else {
        return false;
    };
    let is_a_path = first.starts_with('.')
        || text.starts_with("file:")
        || text.ends_with(".wasm")
        || base.join(text).exists();
    is_host(first) && !is_a_path
}

/// How container tools tell a registry's host from the first part of a name.
pub(super) fn is_host(word: &str) -> bool {
    word.contains(['.', ':']) || word == "localhost"
}

fn parse_url(text: &str) -> Result<Url, Problem> {
    let url = Url::parse(text)
        .map_err(|error| Problem::new(format!("the source is not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            Problem::new("the URL has a login in it, and the lock is committed")
                .hint("download the file and add that, or use a registry"),
        );
    }
    if !download::is_allowed(&url) {
        return Err(Problem::new(format!("{url} is not an https URL"))
            .hint("plain http is allowed only on loopback"));
    }
    Ok(url)
}

fn builtin_bytes(id: &str) -> Result<Vec<u8>, Problem> {
    let Some((builtin, _)) = builtin::find(id) else {
        let known = builtin::all().map(|(_, agent)| agent.id);
        return Err(Problem::not_found("built-in adapter", id, known));
    };
    Ok(builtin.bytes.to_vec())
}

fn file_bytes(path: &Path) -> Result<Vec<u8>, Problem> {
    files::read(path, SIZE_LIMIT)?.ok_or_else(|| {
        Problem::of(Kind::NotFound, format!("{} does not exist", path.display()))
            .hint("a source is a .wasm file, an https URL, or oci://HOST/NAME:TAG")
    })
}

/// Servers answer in many ways for a file that they lack, so any failure means that there is no signature.
fn signature_at(component: &Url) -> Option<String> {
    let mut url = component.clone();
    url.set_path(&format!("{}.sig", component.path()));
    let bytes = block_on(download::get(&url, &|_, _| ())).ok()?.ok()?;
    signature::recognize(&bytes, Path::new(url.path()))
}
