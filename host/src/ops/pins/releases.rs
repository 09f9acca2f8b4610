//! The versions that a source has, and which pins are behind them.

use semver::{Version, VersionReq};
use serde::Serialize;

use super::candidate::Candidate;
use super::oci::{self, Reference, Repository};
use super::source::Source;
use crate::adapter::lock::Pin;
use crate::adapter::signature::claimed_signer;
use crate::base::problem::{Kind, Problem};
use crate::plan::Colony;

/// A range of versions starts with one of these, and no tag can.
const RANGE_SIGNS: [char; 6] = ['^', '~', '=', '>', '<', '*'];

/// A tag that is a whole version.
#[derive(Serialize)]
pub struct Tagged {
    pub version: Version,
    /// As `adapter add` takes it.
    pub source: String,
}

pub fn version_of_tag(tag: &str) -> Option<Version> {
    Version::parse(tag.strip_prefix('v').unwrap_or(tag)).ok()
}

/// Newest first. `name` is a pinned id, or a reference with any tag or none.
pub fn versions(colony: &Colony, name: &str) -> Result<Vec<Tagged>, Problem> {
    if name.contains('/') {
        return tagged_versions(colony, &oci::reference(name)?);
    }
    tagged_versions(colony, &registry_of(colony, &super::pinned(colony, name)?)?)
}

fn registry_of(colony: &Colony, pin: &Pin) -> Result<Reference, Problem> {
    match Source::parse(&pin.source, colony.root())? {
        Source::Oci(reference) => Ok(reference),
        _ => Err(Problem::new(format!(
            "`{}` is pinned from {}, which has no list of versions",
            pin.id, pin.source
        ))
        .hint("only a registry has one; `paseka adapter update --to` takes any other source")),
    }
}

fn tagged_versions(colony: &Colony, reference: &Reference) -> Result<Vec<Tagged>, Problem> {
    let repository = format!("oci://{}/{}", reference.registry(), reference.repository());
    colony.catalog.policy.admit_source(&format!(
        "{repository}:{}",
        reference.tag().unwrap_or_default()
    ))?;
    let mut versions = Vec::new();
    for tag in Repository::new(reference, &colony.environ)?.tags()? {
        if let Some(version) = version_of_tag(&tag) {
            versions.push(Tagged {
                version,
                source: format!("{repository}:{tag}"),
            });
        }
    }
    versions.sort_by(|a, b| b.version.cmp(&a.version));
    Ok(versions)
}

/// Reads a source that a user typed. A range in place of a tag, such as `^1.2`, becomes the newest tag in it.
pub(super) fn resolve(colony: &Colony, text: &str) -> Result<Source, Problem> {
    let cwd = &colony.environ.cwd;
    if let Some((repository, range)) = text.rsplit_once(':')
        && range.starts_with(RANGE_SIGNS)
        && let Source::Oci(reference) = Source::parse(repository, cwd)?
    {
        return newest_in(colony, &reference, range);
    }
    Source::parse(text, cwd)
}

/// As [`resolve`]. It also takes only a version or a range, which is then of the pin's own registry.
pub(super) fn resolve_for(colony: &Colony, pin: &Pin, text: &str) -> Result<Source, Problem> {
    let bare = text.strip_prefix('v').unwrap_or(text);
    let range = if Version::parse(bare).is_ok() {
        format!("={bare}")
    } else {
        bare.into()
    };
    if VersionReq::parse(&range).is_err() || colony.environ.cwd.join(text).exists() {
        return resolve(colony, text);
    }
    newest_in(colony, &registry_of(colony, pin)?, &range)
}

fn newest_in(colony: &Colony, reference: &Reference, range: &str) -> Result<Source, Problem> {
    let wanted = VersionReq::parse(range).map_err(|error| {
        Problem::new(format!("`{range}` is not a range of versions: {error}"))
            .hint("write one such as ^1.2")
    })?;
    let versions = tagged_versions(colony, reference)?;
    if let Some(newest) = versions
        .iter()
        .find(|tagged| wanted.matches(&tagged.version))
    {
        return Source::parse(&newest.source, colony.root());
    }
    let known = Vec::from_iter(
        versions
            .iter()
            .take(10)
            .map(|tagged| tagged.version.to_string()),
    );
    let problem = Problem::of(
        Kind::NotFound,
        format!(
            "{} has no version that fits `{range}`",
            reference.repository()
        ),
    );
    Err(problem.hint(format!(
        "its newest are: {}",
        crate::base::text::list_or_none(&known)
    )))
}

/// What a pin's source has that is newer than the pin.
#[derive(Default, Serialize)]
pub struct Newer {
    pub newest: Option<Version>,
    /// The newest that Cargo's rule calls compatible: of the same major version, or below 1.0 of the same minor one.
    pub compatible: Option<Version>,
}

impl Newer {
    /// Pre-releases count only for a pin of that same version.
    fn among(current: Option<Version>, versions: Vec<Version>) -> Self {
        let Some(current) = current else {
            return Self::default();
        };
        let newest_in = |sign: &str| {
            let range = VersionReq::parse(&format!("{sign}{current}")).ok()?;
            versions
                .iter()
                .filter(|version| **version > current && range.matches(version))
                .max()
                .cloned()
        };
        Self {
            newest: newest_in(">="),
            compatible: newest_in("^"),
        }
    }
}

/// By the tags of the pin's registry. Any other source has none.
pub fn newer_releases(colony: &Colony, pin: &Pin) -> Result<Newer, Problem> {
    let Ok(reference) = registry_of(colony, pin) else {
        return Ok(Newer::default());
    };
    let versions = tagged_versions(colony, &reference)?
        .into_iter()
        .map(|tagged| tagged.version);
    // Tags are compared with a tag, since a component may call itself something else.
    let tagged = reference.tag().and_then(version_of_tag);
    let current = tagged.or_else(|| Version::parse(&pin.version).ok());
    Ok(Newer::among(current, versions.collect()))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outdated {
    pub id: String,
    pub version: String,
    pub source: String,
    #[serde(flatten)]
    pub newer: Newer,
    /// The pinned source itself has other bytes now, which a plain `update` takes.
    pub moved: bool,
    /// It has another signer now, or a first one, or none.
    pub signer_changed: bool,
    /// Why the source could not be asked.
    pub error: Option<Problem>,
}

/// The pins that are behind their source, and those whose source could not be asked.
pub fn outdated(colony: &Colony) -> Vec<Outdated> {
    let mut rows = Vec::new();
    for declared in &colony.catalog.lock.pins {
        let pin = &declared.value;
        let mut row = Outdated {
            id: pin.id.clone(),
            version: pin.version.clone(),
            source: pin.source.clone(),
            newer: Newer::default(),
            moved: false,
            signer_changed: false,
            error: None,
        };
        row.error = look_at_source(colony, pin, &mut row).err();
        if row.moved || row.signer_changed || row.newer.newest.is_some() || row.error.is_some() {
            rows.push(row);
        }
    }
    rows
}

fn look_at_source(colony: &Colony, pin: &Pin, row: &mut Outdated) -> Result<(), Problem> {
    let source = Source::parse(&pin.source, colony.root())?;
    match &source {
        Source::Oci(reference) => {
            row.newer = newer_releases(colony, pin)?;
            if reference.digest().is_none() {
                let offer = Repository::new(reference, &colony.environ)?.offer()?;
                let signer = offer.signature.as_deref().and_then(claimed_signer);
                row.moved = offer.sha256 != pin.sha256;
                row.signer_changed = signer != pin.signer;
            }
        }
        _ if super::lacks_its_file(colony, pin) => {}
        _ => {
            let candidate = Candidate::fetch(colony, source, &pin.id, false, &|_, _, _| ())?;
            let offered = Version::parse(&candidate.adapter(colony, &pin.id)?.about().version).ok();
            let current = Version::parse(&pin.version).ok();
            let is_older = offered < current;
            row.moved = candidate.component.sha256 != pin.sha256 && !is_older;
            row.signer_changed = candidate.provenance(colony).signer != pin.signer && !is_older;
            row.newer = Newer::among(current, Vec::from_iter(offered));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compatible_is_what_cargo_calls_so() {
        let tags = [
            "0.1.5",
            "0.1.10",
            "0.2.0",
            "1.0.0",
            "v1.9.0",
            "1.10.0",
            "2.0.0",
            "3.0.0-rc.1",
            "3.0.0-rc.2",
            "latest",
        ];
        let newer_than = |version: &str| {
            let versions = tags.into_iter().filter_map(version_of_tag).collect();
            let newer = Newer::among(version_of_tag(version), versions);
            [newer.compatible, newer.newest]
                .map(|found| found.map_or("none".into(), |version| version.to_string()))
        };
        assert_eq!(newer_than("0.1.0"), ["0.1.10", "2.0.0"]);
        assert_eq!(newer_than("1.0.0"), ["1.10.0", "2.0.0"]);
        assert_eq!(newer_than("2.0.0"), ["none", "none"]);
        assert_eq!(newer_than("3.0.0-rc.1"), ["3.0.0-rc.2", "3.0.0-rc.2"]);
    }
}
