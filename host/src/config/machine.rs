//! The machine home: what is true of this machine and never committed.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::command::Words;
use super::manifest::{Aliases, not_acted_on};
use super::nats::Bus;
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Problem};
use crate::yaml::{self, Declared, Ignored};

pub const BUS_VARIABLE: &str = "PASEKA_NATS_URL";

/// `$XDG_CONFIG_HOME/paseka/<slug>/`. All of it is optional.
#[derive(Clone, Default)]
pub struct Home {
    pub dir: Option<PathBuf>,
    pub file: HomeFile,
}

/// The machine home's `config.yaml`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "paseka machine configuration")]
pub struct HomeFile {
    /// The profile to use when no flag or variable chooses one.
    pub profile: Option<Declared<String>>,
    pub model_aliases: Aliases,
    pub nats: Bus,
    /// The checkout that this home was made for. Another one gets a warning.
    colony_root: Option<Declared<String>>,
    #[allow(dead_code)]
    slug: Option<Ignored>,
    /// It wins over the colony's.
    pub forge: super::forge::Forge,
    adapters: Option<Declared<Ignored>>,
}

/// The machine home's `adapters/<id>.yaml`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "paseka machine adapter file")]
pub struct AdapterFile {
    /// The executable, unless a bee's `params.binary` or a provider setting names one.
    pub binary: Option<Declared<String>>,
    /// The variable that holds the agent's key.
    pub api_key_env: Option<Declared<String>>,
    /// The agent's own config file.
    pub config: Option<Declared<String>>,
    /// A wrapper's fixed arguments, which go right after the executable.
    pub prefix: Option<Declared<Words>>,
    /// More arguments for every launch, before a bee's own.
    pub extra_args: Option<Declared<Words>>,
}

/// The two files that may exist for one adapter.
#[derive(Clone)]
pub struct AdapterFiles {
    pub of_machine: Option<AdapterFile>,
    pub of_profile: Option<AdapterFile>,
}

impl Home {
    pub(super) fn load(
        dir: PathBuf,
        root: &Path,
        environ: &Environ,
        findings: &mut Findings,
    ) -> Self {
        let file: HomeFile = yaml::load_named(&dir, "config", findings).unwrap_or_default();
        if let Some(owner) = yaml::non_blank(&file.colony_root) {
            let owner_root = environ.expand(&owner.value, &dir).canonicalize().ok();
            if owner_root.as_deref() != Some(root) {
                let message = format!(
                    "this machine home was made for {}, and is used here too",
                    owner.value
                );
                let hint =
                    "remove `colony_root` if that is right, or give this colony another `slug`";
                findings.warn(Problem::new(message).at(&owner.at).hint(hint));
            }
        }
        Self {
            dir: Some(dir),
            file,
        }
    }

    pub fn not_acted_on(&self) -> Vec<Problem> {
        not_acted_on([("adapters", &self.file.adapters)])
    }
}
