//! YAML as people write it, read into typed structs that remember where each value stood.

mod comments;
mod de;
mod declared;
mod fault;
mod tree;

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

pub use declared::{Declared, Ignored, Span, non_blank, place_of};
pub use fault::raise;

use crate::base::files;
use crate::base::problem::{Findings, Place, Problem};

/// The newtype name on which the deserializer gives a scalar as its text, and otherwise a list.
pub const TEXT_OR_LIST: &str = "$text-or-list";
/// The newtype name on which the deserializer gives a map as a map, and all else as a newtype.
pub const MAP_OR_OTHER: &str = "$map-or-other";

/// A boolean in any of the spellings that people use.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// Reads a file, and notes every problem in it. A key with an error is left out of the result.
/// A missing or unreadable file gives `None`.
pub fn load<T: DeserializeOwned>(path: &Path, findings: &mut Findings) -> Option<T> {
    let text = findings.take(files::read_text(path))??;
    parse(&text, path, findings)
}

/// As [`load`], for text that is already read.
pub fn parse<T: DeserializeOwned>(text: &str, path: &Path, findings: &mut Findings) -> Option<T> {
    let root = findings.take(tree::parse(text, path))?;
    comments::warn_of_cut_text(&root, text, path, findings);
    de::read(&root, path, findings)
}

/// `STEM.yaml` or `STEM.yml` in a folder, whichever exists.
pub fn find(dir: &Path, stem: &str) -> Result<Option<PathBuf>, Problem> {
    let long = dir.join(format!("{stem}.yaml"));
    let short = dir.join(format!("{stem}.yml"));
    match (long.exists(), short.exists()) {
        (true, true) => Err(
            Problem::new(format!("both {stem}.yaml and {stem}.yml exist"))
                .at(&Place::file(short))
                .hint("keep one of them"),
        ),
        (true, false) => Ok(Some(long)),
        (false, true) => Ok(Some(short)),
        (false, false) => Ok(None),
    }
}

/// Finds a file as [`find`] does and reads it as [`load`] does.
pub fn load_named<T: DeserializeOwned>(
    dir: &Path,
    stem: &str,
    findings: &mut Findings,
) -> Option<T> {
    let path = findings.take(find(dir, stem))??;
    load(&path, findings)
}

/// The stems of a folder's YAML files, sorted.
pub fn stems(dir: &Path) -> Vec<String> {
    let mut stems = Vec::new();
    for name in files::visible_names(dir) {
        if let Some(stem) = name.strip_suffix(".yaml").or(name.strip_suffix(".yml")) {
            stems.push(stem.to_owned());
        }
    }
    stems.sort();
    stems.dedup();
    stems
}

#[cfg(test)]
mod tests;
