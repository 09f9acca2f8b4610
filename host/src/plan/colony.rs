//! An opened colony: all that its launches are resolved from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::merge::layers;
use super::merge::origin::Field;
use super::variables::NO_BUS_VARIABLE;
use super::{Request, Settings};
use crate::adapter::lock::Lock;
use crate::adapter::{Catalog, Loader};
use crate::base::environ::Environ;
use crate::base::files;
use crate::base::problem::{Doing, Findings, Problem, Result};
use crate::config::frozen::Frozen;
use crate::config::profile::Choice;
use crate::config::prompt::Prompts;
use crate::config::{Config, root};
use crate::process::Runner;
use crate::store::Store;

/// A colony, with the machine's settings for it.
///
/// The manifest, the profile and the lock are read when it is opened. A bee and its templates are
/// read for each plan.
#[derive(Clone)]
pub struct Colony {
    pub config: Config,
    pub catalog: Catalog,
    pub store: Store,
    pub environ: Arc<Environ>,
    pub runner: Runner,
    pub settings: Settings,
    pub aliases: BTreeMap<String, Field<String>>,
    /// What opening it found. Each plan repeats these.
    pub warnings: Vec<Problem>,
    /// It is only a folder to work in.
    pub standalone: bool,
}

impl Colony {
    /// Opens the colony at or above `path`.
    pub fn open(path: &Path, settings: &Settings) -> Result<Self> {
        let (mut colony, findings) = Self::examine(path, settings)?;
        colony.warnings = findings.into_result()?;
        Ok(colony)
    }

    /// Opens as much of a colony as can be read, with all that is wrong in it.
    pub fn examine(path: &Path, settings: &Settings) -> Result<(Self, Findings)> {
        let environ = Environ::capture()?;
        let runner = settings.runner(&environ);
        let root = root::require(path)?;

        let mut findings = Findings::default();
        let config = Config::load(root, &settings.profile, &environ, &runner, &mut findings);
        let lock = Lock::load(&config.dir(), environ.cache_dir().as_deref());
        let lock = findings.take(lock).unwrap_or_default();
        let colony = Self::assemble(config, lock, environ, settings, &mut findings);
        Ok((colony, findings))
    }

    /// Any folder, for a task with no bee. Nothing is read from it or recorded in it.
    pub fn standalone(path: &Path, settings: &Settings) -> Result<Self> {
        let environ = Environ::capture()?;
        let root = path.canonicalize().doing("open", path)?;
        files::utf8(&root)?;
        if let Choice::Named(name) = &settings.profile {
            let problem = Problem::new(format!("the profile `{name}` needs a colony"));
            return Err(problem
                .hint("use `paseka bee run`, or leave `--profile` out")
                .into());
        }

        let state_dir = environ.state_dir().unwrap_or_else(|| environ.runtime_dir());
        let mut findings = Findings::default();
        let mut folder = Self::assemble(
            Config::bare(root),
            Lock::default(),
            environ,
            settings,
            &mut findings,
        );
        folder.store.dir = state_dir.join("runs");
        folder.standalone = true;
        folder.store.is_on_nats = false;

        folder.store.is_shared = false;
        folder.warnings = findings.into_result()?;
        Ok(folder)
    }

    fn assemble(
        config: Config,
        lock: Lock,
        environ: Environ,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Self {
        let environ = Arc::new(environ);
        let runner = settings.runner(&environ);

        let mut adapter_files: Vec<(String, PathBuf)> = Vec::new();
        for (id, path) in &settings.adapter_files {
            adapter_files.push((id.clone(), environ.cwd.join(path)));
        }
        let policy = config.manifest.adapters.for_loading();
        let loader = Loader::new(&environ, &runner);
        let catalog = Catalog::new(loader, lock, &adapter_files, policy);

        check_adapter_names(&catalog, &config, settings, findings);
        findings
            .warnings
            .extend(settings.providers.legacy.deprecations(&environ));
        Self {
            aliases: layers::aliases(&config, findings),
            store: Store {
                dir: config.dir().join("runs"),
                is_on_nats: config.bus_address(&environ).is_some(),
                is_shared: config.bus_address(&environ).is_some()
                    && config.manifest.nats.git_remote.is_some(),
            },
            config,
            catalog,
            environ,
            runner,
            settings: settings.clone(),
            warnings: Vec::new(),
            standalone: false,
        }
    }

    /// Whether the events that this process sends may be queued.
    pub fn is_on_bus(&self) -> bool {
        !self.standalone && self.environ.get(NO_BUS_VARIABLE).is_none()
    }

    /// The folder that holds `.paseka/`.
    pub fn root(&self) -> &Path {
        &self.config.root
    }

    /// The colony's roles, sorted.
    pub fn bees(&self) -> Vec<String> {
        if self.standalone {
            Vec::new()
        } else {
            self.config.roles()
        }
    }

    /// Empty if there is none.
    pub fn profile_name(&self) -> &str {
        self.config
            .profile
            .as_ref()
            .map_or("", |profile| &profile.name)
    }

    /// What opening the colony under another profile finds.
    pub fn examine_profile(&self, name: &str) -> Result<Findings> {
        let settings = self.settings.with_profile(Choice::Named(name.into()));
        let (_, findings) = Self::examine(self.root(), &settings)?;
        Ok(findings)
    }

    pub fn slug(&self) -> &str {
        self.config.slug(&self.environ, &self.runner)
    }

    pub fn prompts(&self) -> Prompts<'_> {
        Prompts::of(&self.config)
    }

    /// Reads the bees, their templates and their pinned adapters now, and keeps to them from then on.
    pub fn freeze(mut self) -> Result<Self> {
        let mut findings = Findings::default();
        let ids = self.catalog.ids();
        let names: Vec<Vec<&str>> = ids.into_iter().map(|id| self.catalog.names(id)).collect();
        let frozen = Frozen::read(&self.config, &names, &self.environ, &mut findings);
        self.config.frozen = Some(Arc::new(frozen));

        for role in self.bees() {
            if let Some(plan) = self.resolve(Request::bee(role), &mut findings) {
                self.catalog.hold(plan.spec.agent.adapter);
            }
        }
        findings.into_result()?;
        Ok(self)
    }

    /// The address of the bus, unless there is none or a run that started this process opted out.
    pub fn bus_address(&self) -> Option<String> {
        if self.standalone || self.environ.get(NO_BUS_VARIABLE).is_some() {
            return None;
        }
        self.config.bus_address(&self.environ)
    }
}

/// Every adapter that a flag, the profile or the manifest names must exist, used or not.
fn check_adapter_names(
    catalog: &Catalog,
    config: &Config,
    settings: &Settings,
    findings: &mut Findings,
) {
    for flag in &settings.providers.given {
        if let Err(problem) = catalog.require(&flag.adapter) {
            findings.error(problem.followed_by(&format!(" in {}", flag.setting.flag())));
        }
    }
    for name in config.profile_files().flat_map(|file| file.adapters()) {
        if let Err(problem) = catalog.require(name.value.trim()) {
            findings.error(problem.at(&name.at));
        }
    }
    for (name, range) in &config.manifest.adapters.agent_versions {
        if let Err(problem) = catalog.require(name.trim()) {
            findings.error(problem.at(&range.at));
        }
    }
}
