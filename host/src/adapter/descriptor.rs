//! What an adapter says about itself.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::powers::Power;
use super::reserved::Reserved;
use super::{Network, Version};
use crate::base::environ::{Environ, search};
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
    /// A name of the executable that is taken in place of `binary` where it is on `PATH`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred_binary: Option<String>,
    /// What the agent does without asking even when `yolo` is off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acts_unasked: Option<String>,
    /// A boolean option that `init` turns on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starter_option: Option<String>,
    pub params: Vec<Param>,
    pub options: Vec<OptionSpec>,
    pub features: Vec<Feature>,
    pub reserved: Vec<Reserved>,
    pub powers: Vec<Power>,
    #[serde(skip_serializing_if = "Network::is_empty")]
    pub network: Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Param {
    Model,
    Yolo,
    Plan,
    Reasoning,
    Allow,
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
    Hooks,
    Budget,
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
            Self::JoinedPrompt
                | Self::NeedsCommand
                | Self::OptionalPrompt
                | Self::NeedsVersion
                | Self::Hooks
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

    /// As [`Descriptor::evidence`], for an adapter that paseka's own tests know nothing of.
    pub fn authors_claim(&self) -> String {
        let tested = self.tested_version.map(String::from);
        match tested.as_ref().or(self.tested_with.as_ref()) {
            Some(version) => format!("its author says: tested against {version}"),
            None => "its author names no tested version".into(),
        }
    }

    /// The name of the executable to run when no layer names one.
    pub fn default_binary(&self, environ: &Environ) -> Option<&String> {
        if let Some(preferred) = &self.preferred_binary
            && search(&environ.variables, preferred).is_some()
        {
            return Some(preferred);
        }
        self.binary.as_ref()
    }

    /// Whether its agent runs any command without asking even when `yolo` is off.
    pub fn runs_commands_unasked(&self) -> bool {
        let what = self.acts_unasked.as_deref().unwrap_or_default();
        what.contains("commands") && !what.contains("sandbox")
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
        let mut binaries = self.binary.iter().chain(&self.preferred_binary);
        if let Some(binary) = binaries.find(|binary| !is_bare_name(binary)) {
            let binary = text::clip(binary, 60);
            return Err(format!("its default binary `{binary}` is not a bare name"));
        }
        // A lock shows only `binary`, so the other name may not lead to an unrelated program.
        if let Some(preferred) = &self.preferred_binary
            && !self
                .binary
                .as_ref()
                .is_some_and(|binary| preferred.contains(binary))
        {
            return Err("its preferred binary does not contain the name of its binary".into());
        }
        self.network
            .check_keys(&self.credentials().collect::<Vec<_>>())?;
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
