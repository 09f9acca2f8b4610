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
        let tested = self.tested_version.map(String::from);
        match tested.as_ref().or(self.tested_with.as_ref()) {
            Some(version) => format!("tested against the real CLI ({version})"),
            None if self.has(Feature::NeedsCommand) => "runs the bee's own command".into(),
            None => "built from documentation".into(),
        }
    }

    /// Its id, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.id).chain(&self.aliases)
    }

    pub fn option(&self, name: &str) -> Option<&OptionSpec> {
        self.options.iter().find(|option| option.name == name)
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
        let Some(option) = self.option(name) else {
            let known = self.options.iter().map(|option| &option.name);
            return Err(Problem::unknown(
                &format!("{} option", self.id),
                name,
                known,
            ));
        };
        if !option.values.is_empty() && !option.values.iter().any(|allowed| allowed == value) {
            return Err(Problem::unknown(
                &format!("`{name}` value"),
                value,
                &option.values,
            ));
        }

        let wrong = |wanted: &str| {
            let message = format!("the option `{name}` must be {wanted}, not `{value}`");
            Problem::new(message).hint(&option.about)
        };
        match option.kind {
            OptionKind::Text => Ok(value.into()),
            OptionKind::Bool => match yaml::parse_bool(value) {
                Some(switch) => Ok(switch.to_string()),
                None => Err(wrong("true or false")),
            },
            OptionKind::Integer => match value.trim().parse::<u64>() {
                Ok(number) => Ok(number.to_string()),
                Err(_) => Err(wrong("a whole number")),
            },
            OptionKind::Path => Ok(environ.expand(value, base).to_string_lossy().into_owned()),
            OptionKind::Duration => Ok(duration::parse(value)?.as_millis().to_string()),
        }
    }

    /// Refuses a description that the host could not show or act on safely.
    pub(super) fn validate(&self) -> Result<(), String> {
        if let Some(id) = self.names().find(|id| !is_id(id)) {
            let id = text::clip(id, 60);
            return Err(format!(
                "`{id}` is not an id: use up to 40 lowercase letters, digits and `-`"
            ));
        }
        if semver::Version::parse(&self.version).is_err() {
            let version = text::clip(&self.version, 60);
            return Err(format!("its version `{version}` is not of the form 1.2.3"));
        }
        if let Some(binary) = &self.binary
            && !is_bare_name(binary)
        {
            let binary = text::clip(binary, 60);
            return Err(format!("its default binary `{binary}` is not a bare name"));
        }
        if text::json(self).len() > 64 << 10 {
            return Err("its description is over 64 KiB".into());
        }
        Ok(())
    }
}

fn is_bare_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.+".contains(c);
    name.starts_with(char::is_alphanumeric) && name.chars().all(allowed)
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
        let is_separator = |c: char| !c.is_ascii_digit() && c != '.';
        output
            .split(is_separator)
            .find_map(Self::from_dotted_numbers)
    }

    fn from_dotted_numbers(word: &str) -> Option<Self> {
        let mut parts = word.trim_start_matches('.').split('.');
        let major = parts.next()?.parse().ok()?;
        let minor = parts.next()?.parse().ok()?;
        let patch = parts.next()?.parse().ok()?;
        Some(Self([major, minor, patch]))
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
