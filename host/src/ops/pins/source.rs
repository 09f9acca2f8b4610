//! Where a component comes from.

use std::path::{Path, PathBuf};

use oci_client::Reference;
use reqwest::Url;

use super::{Progress, download, oci};
use crate::adapter::{SIZE_LIMIT, builtin};
use crate::base::block_on;
use crate::base::environ::relative_to;
use crate::base::files;
use crate::base::problem::{Kind, Problem};
use crate::plan::Colony;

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
        if text == "builtin" {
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
            Self::Builtin => "builtin".into(),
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

    /// With a `digest`, a registry is asked for exactly those bytes, wherever its tag points now.
    pub(super) fn fetch(
        &self,
        colony: &Colony,
        name: &str,
        digest: Option<&str>,
        progress: Progress<'_>,
    ) -> Result<Vec<u8>, Problem> {
        let on_bytes = |bytes, total| progress(name, bytes, total);
        match self {
            Self::Builtin => builtin_bytes(name),
            Self::File(path) => file_bytes(path),
            Self::Https(url) => block_on(download::get(url, &on_bytes))?,
            Self::Oci(reference) => {
                block_on(oci::pull(reference, digest, &colony.environ, &on_bytes))?
            }
        }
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
    oci::is_host(first) && !is_a_path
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
