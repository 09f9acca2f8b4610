//! Reads a colony's files, and the machine's, into typed layers. It merges nothing.

pub mod bee;
pub mod command;
pub mod frozen;
pub mod invite_rules;
pub mod machine;
pub mod manifest;
pub mod params;
pub mod profile;
pub mod prompt;
pub mod root;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use self::bee::Bee;
use self::frozen::Frozen;
use self::machine::{AdapterFile, Home};
use self::manifest::Manifest;
use self::profile::{Choice, Profile, ProfileFile};
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Problem};
use crate::base::{files, id};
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
    slug: Arc<OnceLock<String>>,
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
        if let Some(homes) = environ.config_dir().filter(|homes| homes.is_dir()) {
            config.home = Home::load(
                homes.join(config.slug(environ, runner)),
                &config.root,
                environ,
                findings,
            );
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

    /// Where a trace's worktree is, or would be.
    pub fn worktree(&self, trace_id: &str) -> PathBuf {
        self.dir().join("worktrees").join(trace_id)
    }

    /// The chosen profile's committed file, then the machine's.
    pub fn profile_files(&self) -> impl Iterator<Item = &ProfileFile> {
        self.profile.iter().flat_map(Profile::files)
    }

    pub fn slug(&self, environ: &Environ, runner: &Runner) -> &str {
        let declared = || self.manifest.slug.as_ref().map(|slug| slug.value.clone());
        self.slug.get_or_init(|| {
            declared().unwrap_or_else(|| root::derive_slug(&self.root, environ, runner))
        })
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
        if let Some(frozen) = &self.frozen {
            return findings.take(
                frozen
                    .bees
                    .get(role)
                    .cloned()
                    .ok_or_else(|| Problem::unknown("bee", role, self.roles())),
            );
        }
        let dir = self.dir().join("bees");
        let Some(path) = findings
            .take(yaml::find(&dir, role))?
            .filter(|_| !role.ends_with(bee::OVERLAY))
        else {
            let mut problem = Problem::unknown("bee", role, self.roles());
            problem.message += &format!(
                ": there is no {}",
                dir.join(format!("{role}.yaml")).display()
            );
            findings.errors.push(problem);
            return None;
        };
        Bee::load(&path, role, findings)
    }

    /// What records call a bee: the `role` in its file, if it has one.
    pub fn recorded_name(&self, file_stem: &str) -> String {
        self.bee(file_stem, &mut Findings::default())
            .map_or(file_stem.into(), |bee| bee.role().into())
    }

    /// The machine's file for an adapter, then the machine profile's. `names` is its id and aliases.
    pub fn adapter_files(
        &self,
        names: &[&str],
        findings: &mut Findings,
    ) -> [Option<AdapterFile>; 2] {
        if let Some(files) = self
            .frozen
            .as_ref()
            .and_then(|frozen| frozen.adapter_files.get(*names.first()?))
        {
            return files.clone();
        }
        let dirs = [
            self.home.dir.as_deref(),
            self.profile
                .as_ref()
                .and_then(|profile| profile.machine_dir.as_deref()),
        ];
        dirs.map(|dir: Option<&Path>| {
            names
                .iter()
                .find_map(|name| yaml::load_named(&dir?.join("adapters"), name, findings))
        })
    }

    /// A template or an MCP config.
    pub fn read_text(&self, path: &Path) -> Result<Option<String>, Problem> {
        self.frozen.as_ref().map_or_else(
            || files::read_text(path),
            |frozen| frozen.texts.get(path).cloned().transpose(),
        )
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

    /// The address of the bus, if one is configured.
    pub fn bus_address(&self, environ: &Environ) -> Option<String> {
        let of_profile = self
            .profile
            .as_ref()
            .and_then(|profile| profile.machine.as_ref()?.nats.url.as_deref());
        let addresses = [
            environ.get(machine::BUS_VARIABLE),
            of_profile,
            self.home.file.nats.url.as_deref(),
        ];
        addresses
            .into_iter()
            .flatten()
            .map(str::trim)
            .find(|address| !address.is_empty())
            .map(String::from)
    }
}
