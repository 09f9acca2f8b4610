//! `.paseka/adapters.lock`: the exact component that a colony runs for each pinned id.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::descriptor::is_id;
use super::powers::Power;
use super::{Descriptor, SIZE_LIMIT, sha256};
use crate::base::files;
use crate::base::problem::{Doing, Findings, Place, Problem, Result};
use crate::yaml::{self, Declared};

const FORMAT: u32 = 1;
const HEADER: &str =
    "# Written by `paseka adapter`. Commit it, and change it with `paseka adapter update`.\n";

/// One pinned id. It repeats what the component describes, so that a review shows any change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub id: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub version: String,
    /// `builtin`, a path, an https URL or an OCI reference.
    pub source: String,
    pub sha256: String,
    /// The bytes are in the colony, not in the download cache.
    #[serde(default)]
    pub vendored: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binary: Option<String>,
    #[serde(default)]
    pub powers: Vec<Power>,
}

impl Pin {
    pub fn new(agent: &Descriptor, source: &str, sha256: &str, vendored: bool) -> Self {
        let Descriptor {
            id,
            aliases,
            version,
            binary,
            powers,
            ..
        } = agent.clone();
        Self {
            id,
            aliases,
            version,
            source: source.into(),
            sha256: sha256.into(),
            vendored,
            binary,
            powers,
        }
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: Declared<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<P> {
    version: u32,
    #[serde(default = "Vec::new")]
    adapters: Vec<P>,
}

/// A colony's pins, and where their bytes are.
#[derive(Clone, Default)]
pub struct Lock {
    /// The colony's `.paseka` folder.
    dir: PathBuf,
    downloads: Option<PathBuf>,
    pub pins: Vec<Declared<Pin>>,
}

impl Lock {
    pub fn load(dir: &Path, cache: Option<&Path>) -> Result<Self> {
        let mut lock = Self {
            dir: dir.into(),
            downloads: cache.map(|cache| cache.join("downloads")),
            pins: Vec::new(),
        };
        if let Some(text) = files::read_text(&lock.path())? {
            lock.pins = parse(&text, &lock.path())?;
        }
        Ok(lock)
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join("adapters.lock")
    }

    pub fn get(&self, id: &str) -> Option<&Declared<Pin>> {
        self.pins.iter().find(|pin| pin.value.id == id)
    }

    /// Where a pin's bytes belong. With no cache folder, a download has no place.
    pub fn bytes_path(&self, pin: &Pin) -> Option<PathBuf> {
        match pin.vendored {
            true => Some(self.dir.join("adapters").join(format!(
                "{}-{}.wasm",
                pin.id,
                &pin.sha256[..12]
            ))),
            false => Some(
                self.downloads
                    .as_ref()?
                    .join(format!("{}.wasm", pin.sha256)),
            ),
        }
    }

    /// The pinned bytes, hashed now.
    pub fn bytes(&self, pin: &Declared<Pin>) -> Result<Vec<u8>, Problem> {
        let (id, path) = (&pin.value.id, self.bytes_path(&pin.value));
        let hint = if pin.value.vendored {
            "restore the file from git, or run `paseka adapter sync`"
        } else {
            "run `paseka adapter sync`"
        };
        let fail = |message: String| Problem::new(message).at(&pin.at).hint(hint);
        let found = path
            .as_deref()
            .map(|path| files::read(path, SIZE_LIMIT))
            .transpose()?
            .flatten();
        let (bytes, path) = found
            .zip(path)
            .ok_or_else(|| fail(format!("the pinned adapter `{id}` is not on this machine")))?;
        match sha256(&bytes) {
            digest if digest == pin.value.sha256 => Ok(bytes),
            digest => Err(fail(format!(
                "the adapter `{id}` does not match its pin: {} has sha256 {digest}, and the lock says {}",
                path.display(),
                pin.value.sha256
            ))),
        }
    }

    /// Puts a pin's bytes in their place.
    pub fn store(&self, pin: &Pin, bytes: &[u8]) -> Result<(), Problem> {
        let homeless = || {
            Problem::new("there is no cache folder for downloads")
                .hint("set HOME or XDG_CACHE_HOME, or use `--vendor`")
        };
        let path = self.bytes_path(pin).ok_or_else(homeless)?;
        path.parent().map_or(Ok(()), |dir| {
            std::fs::create_dir_all(dir).doing("create", dir)
        })?;
        files::replace(&path, bytes, 0o666)
    }

    /// Replaces or removes one pin. Commands that run at once take turns, and each sees the others' work.
    /// `allow` is shown the pin that stands there now.
    pub fn set(
        &mut self,
        id: &str,
        new: Option<(&Pin, &[u8])>,
        allow: impl FnOnce(Option<&Pin>) -> Result<()>,
    ) -> Result<()> {
        let _turn = files::lock_dir(&self.dir)?;
        let path = self.path();
        let current = files::read_text(&path)?
            .map(|text| parse(&text, &path))
            .transpose()?
            .unwrap_or_default();
        let (old, mut pins): (Vec<Pin>, Vec<Pin>) = current
            .into_iter()
            .map(|pin| pin.value)
            .partition(|pin| pin.id == id);
        allow(old.first())?;
        if let Some((pin, bytes)) = new {
            self.store(pin, bytes)?;
            pins.push(pin.clone());
        }
        pins.sort_by(|a, b| a.id.cmp(&b.id));
        let text = render(&pins)?;
        self.pins = parse(&text, &path)?;
        files::replace(&path, text.as_bytes(), 0o666)?;
        let kept = new.and_then(|(pin, _)| self.bytes_path(pin));
        for unused in old
            .iter()
            .filter(|old| old.vendored)
            .filter_map(|old| self.bytes_path(old))
            .filter(|old| Some(old) != kept.as_ref())
        {
            let _ = std::fs::remove_file(unused);
        }
        Ok(())
    }
}

pub fn render(pins: &[Pin]) -> Result<String, Problem> {
    let yaml = serde_yaml::to_string(&File {
        version: FORMAT,
        adapters: pins.to_vec(),
    });
    yaml.map(|yaml| format!("{HEADER}{yaml}"))
        .map_err(|error| Problem::new(format!("cannot write the lock: {error}")))
}

pub fn parse(text: &str, path: &Path) -> Result<Vec<Declared<Pin>>> {
    if text.trim().is_empty() {
        return Err(Problem::new("the lock is empty")
            .at(&Place::file(path))
            .hint("restore it from git, or delete it to pin nothing")
            .into());
    }
    let mut findings = Findings::default();
    let versioned: Option<Versioned> = yaml::parse(text, path, &mut findings);
    std::mem::take(&mut findings).into_result()?;
    if let Some(Versioned { version }) = versioned.filter(|file| file.version.value != FORMAT) {
        let message = format!(
            "the lock has format {}, and this paseka reads format {FORMAT}",
            version.value
        );
        return Err(Problem::new(message)
            .at(&version.at)
            .hint("upgrade paseka")
            .into());
    }
    let pins = yaml::parse::<File<Declared<Pin>>>(text, path, &mut findings)
        .map(|file| file.adapters)
        .unwrap_or_default();
    let fault = |at: &Place, message: String| {
        Problem::new(message)
            .at(at)
            .hint("restore the lock from git, or delete the entry and add the adapter again")
    };
    let mut seen = std::collections::HashSet::new();
    for Declared { value: pin, at } in &pins {
        if !is_id(&pin.id) || !seen.insert(&pin.id) {
            findings.errors.push(fault(
                at,
                format!("the id `{}` is malformed, or pinned twice", pin.id),
            ));
        }
        if pin.sha256.len() != 64
            || !pin
                .sha256
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        {
            findings.errors.push(fault(
                at,
                format!("the sha256 of `{}` is not 64 lowercase hex digits", pin.id),
            ));
        }
    }
    findings.into_result().map(|_| pins)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_written_lock_reads_back(id in "[a-z][a-z0-9-]{0,8}", source in "[ -~é]{0,20}", sha256 in "[0-9e]{64}", vendored: bool) {
            let agent = Descriptor { id, version: "1.10.0".into(), powers: vec![Power::Set("TOOL_*".into())], ..Descriptor::default() };
            let pin = Pin::new(&agent, &source, &sha256, vendored);
            let read = parse(&render(std::slice::from_ref(&pin)).unwrap(), Path::new("lock")).unwrap();
            prop_assert_eq!(&read[0].value, &pin);
        }
    }
}
