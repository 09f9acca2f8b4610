//! Profiles: a switch for a whole process, above the bees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::bee::Bee;
use super::command::ExtraArgs;
use super::manifest::Aliases;
use super::nats::Bus;
use super::params::{Params, ParamsFile};
use super::skills::{Delivery, Wanted};
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Kind, Place, Problem};
use crate::base::{files, id, text};
use crate::yaml::{self, Declared};

pub const VARIABLE: &str = "PASEKA_PROFILE";

/// What the command line says about the profile.
#[derive(Clone, Debug, Default)]
pub enum Choice {
    /// The variable decides, and then the machine's sticky key.
    #[default]
    Unsaid,
    Named(String),
    None,
}

/// `.paseka/profiles/<name>.yaml`, or the machine home's `profiles/<name>/config.yaml`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "paseka profile")]
pub struct ProfileFile {
    /// The adapter of every bee that has no `command`.
    pub adapter: Option<Declared<String>>,
    #[schemars(with = "ParamsFile")]
    pub params: Params,
    /// More arguments for this profile's `adapter`, or a map of them by adapter id.
    pub extra_args: Option<Declared<ExtraArgs>>,
    pub model_aliases: Aliases,
    /// Settings for single bees, above the rest of this file.
    pub bees: BTreeMap<String, Declared<BeeOverride>>,
    /// Only in a machine profile.
    pub nats: Bus,
    /// Replaces every bee's `skills`.
    pub skills: Wanted,
    pub skills_delivery: Option<Declared<Delivery>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BeeOverride {
    pub adapter: Option<Declared<String>>,
    #[schemars(with = "ParamsFile")]
    pub params: Params,
    /// More arguments for the adapter that the bee has here, or a map of them by adapter id.
    pub extra_args: Option<Declared<ExtraArgs>>,
    pub skills: Wanted,
}

impl ProfileFile {
    pub fn for_bee(&self, bee: &Bee) -> Option<&BeeOverride> {
        let entry = self.bees.get(bee.role()).or(self.bees.get(&bee.name))?;
        Some(&entry.value)
    }

    /// Every adapter that the file names.
    pub fn adapters(&self) -> Vec<&Declared<String>> {
        let mut adapters = Vec::new();
        for entry in self.bees.values() {
            adapters.extend(&entry.value.adapter);
        }
        adapters.extend(&self.adapter);
        adapters
    }
}

/// The chosen profile. It exists on one side or on both.
#[derive(Clone)]
pub struct Profile {
    pub name: String,
    /// `--profile`, the variable, or the place of the sticky key.
    pub chosen_by: String,
    pub committed: Option<ProfileFile>,
    pub machine: Option<ProfileFile>,
    pub machine_dir: Option<PathBuf>,
}

/// A profile's name, and who chose it.
struct Chosen {
    name: String,
    by: String,
    at: Option<Place>,
}

impl Chosen {
    fn find(choice: &Choice, environ: &Environ, config: &Config) -> Option<Self> {
        let without_place = |name: &str, by: &str| Self {
            name: name.trim().into(),
            by: by.into(),
            at: None,
        };
        match choice {
            Choice::None => return None,
            Choice::Named(name) => return Some(without_place(name, "--profile")),
            Choice::Unsaid => {}
        }
        if let Some(name) = environ.get(VARIABLE) {
            return Some(without_place(name, VARIABLE));
        }
        let sticky = yaml::non_blank(&config.home.file.profile)?;
        Some(Self {
            name: sticky.value,
            by: sticky.at.to_string(),
            at: Some(sticky.at),
        })
    }

    fn unknown(&self, config: &Config) -> Problem {
        let message = format!("unknown profile `{}`, chosen by {}", self.name, self.by);
        let hint = format!(
            "committed profiles: {}; machine profiles: {}; `--no-profile` uses none",
            text::list_or_none(&committed_names(config)),
            text::list_or_none(&machine_names(config)),
        );
        Problem::of(Kind::NotFound, message)
            .at_some(self.at.as_ref())
            .hint(hint)
    }
}

impl Profile {
    pub(super) fn select(
        choice: &Choice,
        environ: &Environ,
        config: &Config,
        findings: &mut Findings,
    ) -> Option<Self> {
        let chosen = Chosen::find(choice, environ, config)?;
        if let Err(problem) = id::check_name("profile", &chosen.name) {
            findings.error(problem.at_some(chosen.at.as_ref()));
            return None;
        }

        let committed_dir = config.dir().join("profiles");
        let committed_path = findings.take(yaml::find(&committed_dir, &chosen.name))?;
        let machine_dir = machine_dir(config, &chosen.name);
        if committed_path.is_none() && machine_dir.is_none() {
            findings.error(chosen.unknown(config));
            return None;
        }

        let mut profile = Self {
            name: chosen.name,
            chosen_by: chosen.by,
            committed: None,
            machine: None,
            machine_dir,
        };
        if let Some(path) = &committed_path {
            profile.committed = load_committed(path, findings);
        }
        if let Some(dir) = &profile.machine_dir {
            profile.machine = yaml::load_named(dir, "config", findings);
        }
        profile.check_roles(config, findings);
        profile.check_extra_args(findings);
        Some(profile)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &ProfileFile> {
        self.committed.iter().chain(&self.machine)
    }

    /// A plain list would reach every bee's agent, unless the profile gives them all one adapter.
    fn check_extra_args(&self, findings: &mut Findings) {
        let mut has_adapter = false;
        for file in self.files() {
            has_adapter |= file.adapter.is_some();
            if let Some(args) = &file.extra_args
                && matches!(args.value, ExtraArgs::List(_))
                && !has_adapter
            {
                let message = "`extra_args` does not say which adapter it is for";
                let hint = "set the profile's `adapter`, or write `extra_args: {ADAPTER: […]}`";
                findings.error(Problem::new(message).at(&args.at).hint(hint));
            }
        }
    }

    fn check_roles(&self, config: &Config, findings: &mut Findings) {
        if self.files().all(|file| file.bees.is_empty()) {
            return;
        }
        let stems = config.roles();
        for (role, entry) in self.files().flat_map(|file| &file.bees) {
            if stems.contains(role) {
                continue;
            }
            let bees = config.bees_as_they_are();
            if !bees.iter().any(|bee| bee.role() == role) {
                findings.error(Problem::not_found("bee", role, &stems).at(&entry.at));
            }
        }
    }
}

/// The names of the committed profiles.
pub fn committed_names(config: &Config) -> Vec<String> {
    yaml::stems(&config.dir().join("profiles"))
}

/// The names of the machine's profiles.
pub fn machine_names(config: &Config) -> Vec<String> {
    let Some(home) = &config.home.dir else {
        return Vec::new();
    };
    let mut names = files::names(&home.join("profiles"));
    names.retain(|name| machine_dir(config, name).is_some());
    names
}

fn load_committed(path: &Path, findings: &mut Findings) -> Option<ProfileFile> {
    let file: ProfileFile = yaml::load(path, findings)?;
    if file.nats != Bus::default() {
        let problem = Problem::new("a committed profile cannot set `nats`").at(&Place::file(path));
        findings.error(problem.hint("move it to the machine profile's config.yaml"));
    }
    Some(file)
}

/// The machine's folder for a profile, if that has anything in it.
fn machine_dir(config: &Config, name: &str) -> Option<PathBuf> {
    let dir = config.home.dir.as_ref()?.join("profiles").join(name);
    let has_config = !matches!(yaml::find(&dir, "config"), Ok(None));
    let is_profile = has_config || !yaml::stems(&dir.join("adapters")).is_empty();
    is_profile.then_some(dir)
}
