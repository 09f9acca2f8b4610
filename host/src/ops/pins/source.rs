//! Where a component comes from.

use std::path::{Path, PathBuf};

use oci_client::Reference;
use reqwest::Url;

use super::{Progress, download, oci};
use crate::Colony;
use crate::adapter::{SIZE_LIMIT, builtin};
use crate::base::environ::relative_to;
use crate::base::files;
use crate::base::problem::Problem;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Builtin,
    File(PathBuf),
    Https(Url),
    Oci(Reference),
}

impl Source {
    /// Reads what a user typed, or what the lock says. A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, Problem> {
        let looks_like_a_registry = text
            .split_once('/')
            .is_some_and(|(host, _)| !host.starts_with('.') && oci::is_host(host));
        match text.split_once("://") {
            _ if text == "builtin" => Ok(Self::Builtin),
            Some(("oci", reference)) => oci::reference(reference).map(Self::Oci),
            Some(("https" | "http", _)) => {
                let url = Url::parse(text)
                    .map_err(|error| Problem::new(format!("the source is not a URL: {error}")))?;
                if !url.username().is_empty() || url.password().is_some() {
                    return Err(Problem::new(
                        "the URL has a login in it, and the lock is committed",
                    )
                    .hint("download the file and add that, or use a registry"));
                }
                if !download::is_allowed(&url) {
                    return Err(Problem::new(format!("{url} is not an https URL"))
                        .hint("plain http is allowed only on loopback"));
                }
                Ok(Self::Https(url))
            }
            Some(("file", path)) => Ok(Self::File(base.join(path))),
            Some((scheme, _)) => Err(Problem::unknown(
                "kind of source",
                scheme,
                ["file", "https", "oci"],
            )),
            None if looks_like_a_registry
                && !text.starts_with("file:")
                && !text.ends_with(".wasm")
                && !base.join(text).exists() =>
            {
                oci::reference(text).map(Self::Oci)
            }
            None => Ok(Self::File(
                base.join(text.strip_prefix("file:").unwrap_or(text)),
            )),
        }
    }

    /// As the lock has it. A path is relative to the colony's root, so that it holds no user's home folder.
    pub fn spelling(&self, root: &Path) -> String {
        match self {
            Self::Builtin => "builtin".into(),
            Self::File(path) => {
                format!(
                    "file:{}",
                    relative_to(&path.canonicalize().unwrap_or(path.clone()), root).display()
                )
            }
            Self::Https(url) => url.to_string(),
            Self::Oci(reference) => format!("oci://{}", reference.whole()),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Https(_) | Self::Oci(_))
    }

    /// With a `digest`, a registry is asked for exactly those bytes, wherever its tag points now.
    pub(super) fn fetch(
        &self,
        colony: &Colony,
        id: &str,
        digest: Option<&str>,
        progress: Progress<'_>,
    ) -> Result<Vec<u8>, Problem> {
        match self {
            Self::Builtin => {
                let unknown = || {
                    Problem::unknown(
                        "built-in adapter",
                        id,
                        builtin::all().map(|(_, agent)| agent.id),
                    )
                };
                builtin::find(id)
                    .map(|(builtin, _)| builtin.bytes.to_vec())
                    .ok_or_else(unknown)
            }
            Self::File(path) => files::read(path, SIZE_LIMIT)?.ok_or_else(|| {
                Problem::new(format!("{} does not exist", path.display()))
                    .hint("a source is a .wasm file, an https URL, or oci://HOST/NAME:TAG")
            }),
            Self::Https(url) => crate::base::block_on(download::get(url, progress))?,
            Self::Oci(reference) => {
                crate::base::block_on(oci::pull(reference, digest, &colony.environ, progress))?
            }
        }
    }
}
