//! `.paseka/adapters.lock`: the exact component that a colony runs for each pinned id.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::descriptor::is_id;
use super::powers::Power;
use super::{Descriptor, SIZE_LIMIT};
use crate::base::files;
use crate::base::id::sha256;
use crate::base::problem::{Findings, Kind, Place, Problem, Result};
use crate::yaml::{self, Declared};

const FIRST_FORMAT: u32 = 1;
/// It adds signatures. A lock with none keeps the first format, which every release reads.
const FORMAT: u32 = 2;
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
    /// The fingerprint of the key that made `signature`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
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
            signer: None,
            signature: None,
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
        lock.pins = lock.read()?;
        Ok(lock)
    }

    /// The pins as the file has them now.
    fn read(&self) -> Result<Vec<Declared<Pin>>> {
        match files::read_text(&self.path())? {
            Some(text) => parse(&text, &self.path()),
            None => Ok(Vec::new()),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join("adapters.lock")
    }

    pub fn get(&self, id: &str) -> Option<&Declared<Pin>> {
        self.pins.iter().find(|pin| pin.value.id == id)
    }

    /// Where a pin's bytes belong. With no cache folder, a download has no place.
    pub fn bytes_path(&self, pin: &Pin) -> Option<PathBuf> {
        if pin.vendored {
            let name = format!("{}-{}.wasm", pin.id, &pin.sha256[..12]);
            return Some(self.dir.join("adapters").join(name));
        }
        let downloads = self.downloads.as_ref()?;
        Some(downloads.join(format!("{}.wasm", pin.sha256)))
    }

    /// The pinned bytes, hashed now.
    pub fn bytes(&self, declared: &Declared<Pin>) -> Result<Vec<u8>, Problem> {
        let pin = &declared.value;
        let hint = if pin.vendored {
            "restore the file from git, or run `paseka adapter sync`"
        } else {
            "run `paseka adapter sync`"
        };
        let mismatch = |message: String| {
            Problem::of(Kind::PinMismatch, message)
                .at(&declared.at)
                .hint(hint)
        };
        let absent = || {
            mismatch(format!(
                "the pinned adapter `{}` is not on this machine",
                pin.id
            ))
        };

        let path = self.bytes_path(pin).ok_or_else(absent)?;
        let bytes = files::read(&path, SIZE_LIMIT)?.ok_or_else(absent)?;
        let digest = sha256(&bytes);
        if digest != pin.sha256 {
            return Err(mismatch(format!(
                "the adapter `{}` does not match its pin: {} has sha256 {digest}, and the lock \
                says {}",
                pin.id,
                path.display(),
                pin.sha256
            )));
        }
        Ok(bytes)
    }

    /// Puts a pin's bytes in their place.
    pub fn store(&self, pin: &Pin, bytes: &[u8]) -> Result<(), Problem> {
        let Some(path) = self.bytes_path(pin) else {
            return Err(Problem::new("there is no cache folder for downloads")
                .hint("set HOME or XDG_CACHE_HOME, or use `--vendor`"));
        };
        files::create_parents(&path)?;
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
        let mut pins: Vec<Pin> = self.read()?.into_iter().map(|pin| pin.value).collect();
        let old = pins.iter().find(|pin| pin.id == id).cloned();
        allow(old.as_ref())?;

        pins.retain(|pin| pin.id != id);
        let mut new_path = None;
        if let Some((pin, bytes)) = new {
            self.store(pin, bytes)?;
            new_path = self.bytes_path(pin);
            pins.push(pin.clone());
        }
        pins.sort_by(|a, b| a.id.cmp(&b.id));
        let text = render(&pins)?;
        self.pins = parse(&text, &self.path())?;
        files::replace(&self.path(), text.as_bytes(), 0o666)?;

        if let Some(old) = old
            && old.vendored
            && let Some(old_path) = self.bytes_path(&old)
            && Some(&old_path) != new_path.as_ref()
        {
            let _ = std::fs::remove_file(old_path);
        }
        Ok(())
    }
}

pub fn render(pins: &[Pin]) -> Result<String, Problem> {
    let has_signatures = pins
        .iter()
        .any(|pin| pin.signer.is_some() || pin.signature.is_some());
    let file = File {
        version: if has_signatures { FORMAT } else { FIRST_FORMAT },
        adapters: pins.to_vec(),
    };
    match serde_yaml::to_string(&file) {
        Ok(yaml) => Ok(format!("{HEADER}{yaml}")),
        Err(error) => Err(Problem::new(format!("cannot write the lock: {error}"))),
    }
}

pub fn parse(text: &str, path: &Path) -> Result<Vec<Declared<Pin>>> {
    if text.trim().is_empty() {
        let problem = Problem::new("the lock is empty").at(&Place::file(path));
        return Err(problem
            .hint("restore it from git, or delete it to pin nothing")
            .into());
    }
    check_format(text, path)?;

    let mut findings = Findings::default();
    let file: Option<File<Declared<Pin>>> = yaml::parse(text, path, &mut findings);
    let pins = file.map(|file| file.adapters).unwrap_or_default();
    let hint = "restore the lock from git, or delete the entry and add the adapter again";
    let mut seen = HashSet::new();
    for Declared { value: pin, at } in &pins {
        let id = &pin.id;
        if !is_id(id) || !seen.insert(id) {
            let message = format!("the id `{id}` is malformed, or pinned twice");
            findings.error(Problem::new(message).at(at).hint(hint));
        }
        if !is_sha256(&pin.sha256) {
            let message = format!("the sha256 of `{id}` is not 64 lowercase hex digits");
            findings.error(Problem::new(message).at(at).hint(hint));
        }
    }
    findings.into_result()?;
    Ok(pins)
}

/// It comes first, since a later format may have keys that this one would call errors.
fn check_format(text: &str, path: &Path) -> Result<()> {
    let mut findings = Findings::default();
    let file: Option<Versioned> = yaml::parse(text, path, &mut findings);
    findings.into_result()?;
    if let Some(Versioned { version }) = file
        && !(FIRST_FORMAT..=FORMAT).contains(&version.value)
    {
        let found = version.value;
        let message =
            format!("the lock has format {found}, and this paseka reads formats up to {FORMAT}");
        return Err(Problem::new(message)
            .at(&version.at)
            .hint("upgrade paseka")
            .into());
    }
    Ok(())
}

fn is_sha256(digest: &str) -> bool {
    let is_hex_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    digest.len() == 64 && digest.bytes().all(is_hex_digit)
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
