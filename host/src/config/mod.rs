//! Reads a colony's files, and the machine's, into typed layers. It merges nothing.

pub mod bee;
pub mod budget;
pub mod checks;

pub mod closing;
pub mod command;
pub mod contract;
pub mod cue;
pub mod forge;
pub mod frozen;
pub mod invite_rules;
pub mod machine;
pub mod manifest;
pub mod mcp;
pub mod nats;
pub mod params;
pub mod profile;
pub mod prompt;
pub mod root;
pub mod sandbox;
pub mod schedule;
pub mod skills;
pub mod worktrees;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use self::bee::Bee;
use self::frozen::Frozen;
use self::machine::{AdapterFile, AdapterFiles, Home};
use self::manifest::Manifest;
use self::profile::{Choice, Profile, ProfileFile};
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Problem};
use crate::base::{files, id, text};
use crate::process::Runner;
use crate::yaml;

/// The folder that makes a directory a colony.
pub const DIR: &str = ".paseka";

/// What is read once for a command: all but the bees and their templates.
#[derive(Clone, Default)]
pub struct Config {
    pub root: PathBuf,
    pub manifest: Manifest,
    pub home: Home,
    pub profile: Option<Profile>,
    /// Stands in for the disk, once a long-lived process has read everything.
    pub frozen: Option<Arc<Frozen>>,
    derived_slug: Arc<OnceLock<String>>,
}

impl Config {
    pub fn load(
        root: PathBuf,
        choice: &Choice,
        environ: &Environ,
        runner: &Runner,
        findings: &mut Findings,
    ) -> Self {
        let manifest = Manifest::load(&root.join(DIR), findings);
        let mut config = Self {
            root,
            manifest,
            ..Self::default()
        };
        // Deriving a slug runs git, so it waits until there is a home to look in.
        if let Some(homes) = environ.config_dir()
            && homes.is_dir()
        {
            let home = homes.join(config.slug(environ, runner));
            config.home = Home::load(home, &config.root, environ, findings);
        }
        config.profile = Profile::select(choice, environ, &config, findings);
        config
    }

    /// A folder with no configuration.
    pub fn bare(root: PathBuf) -> Self {
        Self {
            root,
            ..Self::default()
        }
    }

    pub fn dir(&self) -> PathBuf {
        self.root.join(DIR)
    }

    /// Where a bee's `output_schema` leads: from the root, or else from `.paseka`.
    pub fn schema_path(&self, written: &str, environ: &Environ) -> PathBuf {
        let from_root = environ.expand(written, &self.root);
        let from_dir = environ.expand(written, &self.dir());
        let exists = |path: &Path| !matches!(self.read_text(path), Ok(None));
        if !exists(&from_root) && exists(&from_dir) {
            from_dir
        } else {
            from_root
        }
    }

    /// The same files under another profile.
    pub fn with_profile(&self, name: &str, environ: &Environ, findings: &mut Findings) -> Self {
        let known = self
            .frozen
            .as_ref()
            .and_then(|frozen| frozen.profiles.get(name));
        let profile = match known {
            Some(profile) => Some(profile.clone()),
            None => Profile::select(&Choice::Named(name.into()), environ, self, findings),
        };
        Self {
            profile,
            ..self.clone()
        }
    }

    /// The chosen profile's committed file, then the machine's.
    pub fn profile_files(&self) -> impl Iterator<Item = &ProfileFile> {
        self.profile.iter().flat_map(Profile::files)
    }

    pub fn slug(&self, environ: &Environ, runner: &Runner) -> &str {
        match &self.manifest.slug {
            Some(declared) => &declared.value,
            None => self
                .derived_slug
                .get_or_init(|| root::derive_slug(&self.root, environ, runner)),
        }
    }

    /// The roles, sorted.
    pub fn roles(&self) -> Vec<String> {
        if let Some(frozen) = &self.frozen {
            return frozen.bees.keys().cloned().collect();
        }
        let mut roles = yaml::stems(&self.dir().join("bees"));
        roles.retain(|role| !role.ends_with(bee::OVERLAY));
        roles
    }

    /// Reads one bee. With errors in `findings`, what it gives is incomplete.
    pub fn bee(&self, role: &str, findings: &mut Findings) -> Option<Bee> {
        findings.take(id::check_name("role", role))?;
        let unknown = || Problem::not_found("bee", role, self.roles());
        if let Some(frozen) = &self.frozen {
            let bee = frozen.bees.get(role).cloned();
            return findings.take(bee.ok_or_else(unknown));
        }

        let dir = self.dir().join("bees");
        let found = findings.take(yaml::find(&dir, role))?;
        if let Some(path) = found
            && !role.ends_with(bee::OVERLAY)
        {
            return Bee::load(&path, role, findings);
        }
        let expected = dir.join(format!("{role}.yaml"));
        findings.error(unknown().followed_by(&format!(": there is no {}", expected.display())));
        None
    }

    /// One bee, as far as it can be read. Its faults are for `doctor` and its own launch to report.
    pub fn bee_as_it_is(&self, role: &str) -> Option<Bee> {
        self.bee(role, &mut Findings::default())
    }

    /// Every bee, as far as it can be read.
    pub fn bees_as_they_are(&self) -> Vec<Bee> {
        self.roles()
            .iter()
            .filter_map(|role| self.bee_as_it_is(role))
            .collect()
    }

    /// What records call a bee: the `role` in its file, if it has one.
    pub fn recorded_name(&self, file_stem: &str) -> String {
        match self.bee_as_it_is(file_stem) {
            Some(bee) => bee.role().into(),
            None => file_stem.into(),
        }
    }

    /// The machine's file for an adapter, then the machine profile's. `names` is its id and aliases.
    pub fn adapter_files(&self, names: &[&str], findings: &mut Findings) -> AdapterFiles {
        if let Some(frozen) = &self.frozen
            && frozen.machine_profile_dir.as_deref() == self.machine_profile_dir()
            && let Some(id) = names.first()
            && let Some(files) = frozen.adapter_files.get(*id)
        {
            return files.clone();
        }
        AdapterFiles {
            of_machine: load_adapter_file(self.home.dir.as_deref(), names, findings),
            of_profile: load_adapter_file(self.machine_profile_dir(), names, findings),
        }
    }

    /// The machine's folder for the chosen profile, if it has one.
    pub fn machine_profile_dir(&self) -> Option<&Path> {
        self.profile.as_ref()?.machine_dir.as_deref()
    }

    /// A template, an MCP config or a schema.
    pub fn read_text(&self, path: &Path) -> Result<Option<String>, Problem> {
        match &self.frozen {
            Some(frozen) => frozen.texts.get(path).cloned().transpose(),
            None => files::read_text(path),
        }
    }

    /// The names in a folder of templates, sorted.
    pub fn names(&self, dir: &Path) -> Vec<String> {
        let Some(frozen) = &self.frozen else {
            return files::names(dir);
        };
        let inside = frozen
            .texts
            .keys()
            .filter(|path| path.parent() == Some(dir));
        inside
            .filter_map(|path| path.file_name()?.to_str())
            .map(String::from)
            .collect()
    }

    /// The `nats` keys of the machine profile, if that has any, and else the machine's.
    pub fn bus_login(&self) -> &nats::Bus {
        let of_profile = self
            .profile
            .as_ref()
            .and_then(|profile| profile.machine.as_ref())
            .map(|file| &file.nats);
        of_profile
            .filter(|own| **own != nats::Bus::default())
            .unwrap_or(&self.home.file.nats)
    }

    /// The address of the bus, if one is configured.
    pub fn bus_address(&self, environ: &Environ) -> Option<String> {
        let machine_profile = self
            .profile
            .as_ref()
            .and_then(|profile| profile.machine.as_ref());
        let by_precedence = [
            environ.get(machine::BUS_VARIABLE),
            machine_profile.and_then(|file| file.nats.url.as_deref()),
            self.home.file.nats.url.as_deref(),
        ];
        let address = by_precedence
            .into_iter()
            .flatten()
            .find_map(text::non_blank)?;
        Some(address.into())
    }
}

/// The file in `home` for the first of the names that has one.
fn load_adapter_file(
    home: Option<&Path>,
    names: &[&str],
    findings: &mut Findings,
) -> Option<AdapterFile> {
    let dir = home?.join("adapters");
    let stems = yaml::stems(&dir);
    for name in names {
        let other_case = stems.iter().find(|stem| stem.eq_ignore_ascii_case(name));
        let stem = other_case.map_or(*name, String::as_str);
        if let Some(file) = yaml::load_named(&dir, stem, findings) {
            return Some(file);
        }
    }
    None
}
