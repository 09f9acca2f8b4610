//! Profiles: a switch for a whole process, above the bees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::bee::Bee;
use super::machine::Bus;
use super::manifest::{Aliases, not_acted_on};
use super::params::{Params, ParamsFile};
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Place, Problem};
use crate::base::{files, id};
use crate::yaml::{self, Declared, Ignored};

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
    pub model_aliases: Aliases,
    /// Settings for single bees, above the rest of this file.
    pub bees: BTreeMap<String, Declared<BeeOverride>>,
    /// Only in a machine profile.
    pub nats: Bus,
    skills: Option<Declared<Ignored>>,
    skills_delivery: Option<Declared<Ignored>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BeeOverride {
    pub adapter: Option<Declared<String>>,
    #[schemars(with = "ParamsFile")]
    pub params: Params,
    skills: Option<Declared<Ignored>>,
}

impl ProfileFile {
    pub fn for_bee(&self, bee: &Bee) -> Option<&BeeOverride> {
        self.bees
            .get(bee.role())
            .or_else(|| self.bees.get(&bee.name))
            .map(|own| &own.value)
    }

    pub fn not_acted_on(&self) -> Vec<Problem> {
        let own = self.bees.values().map(|own| ("skills", &own.value.skills));
        not_acted_on(
            [
                ("skills", &self.skills),
                ("skills_delivery", &self.skills_delivery),
            ]
            .into_iter()
            .chain(own),
        )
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

impl Profile {
    pub(super) fn select(
        choice: &Choice,
        environ: &Environ,
        config: &Config,
        findings: &mut Findings,
    ) -> Option<Self> {
        let sticky = config
            .home
            .file
            .profile
            .as_ref()
            .and_then(Declared::non_blank);
        let (name, chosen_by, at) = match (choice, environ.get(VARIABLE), &sticky) {
            (Choice::Named(name), ..) => (name.trim(), "--profile".into(), None),
            (Choice::Unsaid, Some(name), _) => (name.trim(), VARIABLE.into(), None),
            (Choice::Unsaid, None, Some(sticky)) => (
                sticky.value.as_str(),
                sticky.at.to_string(),
                Some(&sticky.at),
            ),
            _ => return None,
        };
        findings.take(id::check_name("profile", name).map_err(|problem| problem.at_some(at)))?;
        let committed_path = findings.take(yaml::find(&config.dir().join("profiles"), name))?;
        let machine_dir = config
            .home
            .dir
            .as_ref()
            .map(|home| home.join("profiles").join(name))
            .filter(|dir| is_machine_profile(dir));
        if committed_path.is_none() && machine_dir.is_none() {
            let list = |names: Vec<String>| {
                if names.is_empty() {
                    "none".into()
                } else {
                    names.join(", ")
                }
            };
            let [committed, machine] = available(config).map(list);
            let problem = Problem::new(format!("unknown profile `{name}`, chosen by {chosen_by}"))
                .at_some(at);
            findings.errors.push(problem.hint(format!(
                "committed profiles: {committed}; machine profiles: {machine}; `--no-profile` uses none"
            )));
            return None;
        }
        let committed: Option<ProfileFile> = committed_path
            .as_ref()
            .and_then(|path| yaml::load(path, findings));
        if let Some(path) = committed_path.filter(|_| {
            committed
                .as_ref()
                .is_some_and(|file| file.nats.url.is_some())
        }) {
            findings.errors.push(
                Problem::new("a committed profile cannot set `nats`")
                    .at(&Place::file(path))
                    .hint("move it to the machine profile's config.yaml"),
            );
        }
        let machine = machine_dir
            .as_ref()
            .and_then(|dir| yaml::load_named(dir, "config", findings));
        let profile = Self {
            name: name.into(),
            chosen_by,
            committed,
            machine,
            machine_dir,
        };
        profile.check_roles(config, findings);
        Some(profile)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &ProfileFile> {
        self.committed.iter().chain(&self.machine)
    }

    fn check_roles(&self, config: &Config, findings: &mut Findings) {
        let mut named = self.files().flat_map(|file| &file.bees).peekable();
        let stems = if named.peek().is_some() {
            config.roles()
        } else {
            return;
        };
        let declared = |role: &str| {
            stems
                .iter()
                .filter_map(|stem| config.bee(stem, &mut Findings::default()))
                .any(|bee| bee.role() == role)
        };
        for (role, own) in
            named.filter(|(role, _)| stems.binary_search(role).is_err() && !declared(role))
        {
            findings
                .errors
                .push(Problem::unknown("bee", role, &stems).at(&own.at));
        }
    }
}

/// The names of the committed profiles, and of the machine's.
pub fn available(config: &Config) -> [Vec<String>; 2] {
    let machine = config
        .home
        .dir
        .iter()
        .map(|home| home.join("profiles"))
        .flat_map(|dir| {
            files::names(&dir)
                .into_iter()
                .filter(move |name| is_machine_profile(&dir.join(name)))
        });
    [
        yaml::stems(&config.dir().join("profiles")),
        machine.collect(),
    ]
}

fn is_machine_profile(dir: &Path) -> bool {
    !matches!(yaml::find(dir, "config"), Ok(None)) || !yaml::stems(&dir.join("adapters")).is_empty()
}
