//! What an adapter says about itself.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::powers::Power;
use super::reserved::Reserved;
use crate::base::environ::Environ;
use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::yaml;

/// One adapter id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub id: String,
    pub aliases: Vec<String>,
    pub version: String,
    pub header: String,
    pub binary: Option<String>,
    pub min_version: Option<Version>,
    pub tested_version: Option<Version>,
    /// The agents that it was tested against, if it has none of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested_with: Option<String>,
    pub params: Vec<Param>,
    pub options: Vec<OptionSpec>,
    pub features: Vec<Feature>,
    pub reserved: Vec<Reserved>,
    pub powers: Vec<Power>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Param {
    Model,
    Yolo,
    Plan,
    Reasoning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    Chat,
    ChatResume,
    Resume,
    Steer,
    Mcp,
    Config,
    Raw,
    Usage,
    JoinedPrompt,
    NeedsCommand,
    OptionalPrompt,
    NeedsVersion,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OptionSpec {
    pub name: String,
    pub kind: OptionKind,
    pub about: String,
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OptionKind {
    Text,
    Bool,
    Integer,
    Path,
    Duration,
}

impl Feature {
    /// Whether it is something that a user can ask for, and not a need of the adapter.
    pub fn is_ability(self) -> bool {
        !matches!(
            self,
            Self::JoinedPrompt | Self::NeedsCommand | Self::OptionalPrompt | Self::NeedsVersion
        )
    }
}

impl Descriptor {
    /// How far the adapter says that it is tested.
    pub fn evidence(&self) -> String {
        match self
            .tested_version
            .map(String::from)
            .or(self.tested_with.clone())
        {
            Some(version) => format!("tested against the real CLI ({version})"),
            None if self.has(Feature::NeedsCommand) => "runs the bee's own command".into(),
            None => "built from documentation".into(),
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn maps(&self, param: Param) -> bool {
        self.params.contains(&param)
    }

    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        self.powers.iter().filter_map(Power::credential)
    }

    /// An option's value as the adapter expects it. A relative path starts at `base`.
    pub fn option_value(
        &self,
        name: &str,
        value: &str,
        environ: &Environ,
        base: &Path,
    ) -> Result<String, Problem> {
        let known = self.options.iter().map(|option| &option.name);
        let unknown = || Problem::unknown(&format!("{} option", self.id), name, known);
        let option = self
            .options
            .iter()
            .find(|option| option.name == name)
            .ok_or_else(unknown)?;
        let wrong = |wanted: &str| {
            Problem::new(format!(
                "the option `{name}` must be {wanted}, not `{value}`"
            ))
            .hint(option.about.clone())
        };
        if !option.values.is_empty() && !option.values.iter().any(|allowed| allowed == value) {
            return Err(Problem::unknown(
                &format!("`{name}` value"),
                value,
                &option.values,
            ));
        }
        Ok(match option.kind {
            OptionKind::Text => value.into(),
            OptionKind::Bool => yaml::parse_bool(value)
                .ok_or_else(|| wrong("true or false"))?
                .to_string(),
            OptionKind::Integer => value
                .trim()
                .parse::<u64>()
                .map_err(|_| wrong("a whole number"))?
                .to_string(),
            OptionKind::Path => environ.expand(value, base).to_string_lossy().into_owned(),
            OptionKind::Duration => duration::parse(value)?.as_millis().to_string(),
        })
    }

    /// Refuses a description that the host could not show or act on safely.
    pub(super) fn validate(&self) -> Result<(), String> {
        if let Some(id) = std::iter::once(&self.id)
            .chain(&self.aliases)
            .find(|id| !is_id(id))
        {
            return Err(format!(
                "`{}` is not an id: use up to 40 lowercase letters, digits and `-`",
                text::clip(id, 60)
            ));
        }
        if semver::Version::parse(&self.version).is_err() {
            return Err(format!(
                "its version `{}` is not of the form 1.2.3",
                text::clip(&self.version, 60)
            ));
        }
        let bare = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        };
        if let Some(binary) = self.binary.as_deref().filter(|binary| !bare(binary)) {
            return Err(format!(
                "its default binary `{}` is not a bare name",
                text::clip(binary, 60)
            ));
        }
        if text::json(self).len() > 64 << 10 {
            return Err("its description is over 64 KiB".into());
        }
        Ok(())
    }
}

pub fn is_id(id: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    id.len() <= 40 && id.starts_with(|c: char| c.is_ascii_lowercase()) && id.chars().all(allowed)
}

/// An agent's version: three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version(pub [u64; 3]);

impl Version {
    /// The first `N.N.N` in what `--version` printed. Shims print noise before it.
    pub fn find(output: &str) -> Option<Self> {
        output
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .find_map(|word| {
                let mut parts = word
                    .trim_start_matches('.')
                    .split('.')
                    .map(|part| part.parse().ok());
                Some(Self([parts.next()??, parts.next()??, parts.next()??]))
            })
    }

    pub fn satisfies(self, range: &semver::VersionReq) -> bool {
        range.matches(&semver::Version::new(self.0[0], self.0[1], self.0[2]))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0[0], self.0[1], self.0[2])
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(version: String) -> Result<Self, String> {
        Self::find(&version).ok_or_else(|| {
            format!(
                "`{}` is not a version of the form 1.2.3",
                text::clip(&version, 60)
            )
        })
    }
}
