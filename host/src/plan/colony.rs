//! The one resolver. It gathers what a launch needs from disk and hands it to `launch` to merge.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Settings;
use super::variables::NO_BUS_VARIABLE;

use crate::adapter::lock::Lock;
use crate::adapter::{Catalog, Loader};
use crate::base::environ::Environ;
use crate::base::files;
use crate::base::problem::{Doing, Findings, Problem, Result};
use crate::config::frozen::Frozen;
use crate::config::prompt::Prompts;
use crate::config::{Config, profile, root};
use crate::plan::merge::layers;
use crate::plan::merge::origin::Field;
use crate::plan::{LaunchPlan, Request, Target};
use crate::process::Runner;
use crate::store::Store;

/// A colony, with the machine's settings for it. It is cheap to share between threads.
///
/// The manifest, the profile and the lock are read when it is opened. A bee and its templates are
/// read for each plan.
#[derive(Clone)]
pub struct Colony {
    pub(crate) config: Config,
    pub(crate) catalog: Catalog,
    pub(crate) store: Store,
    pub(crate) environ: Arc<Environ>,
    pub(crate) runner: Runner,
    pub(super) settings: Settings,
    pub(crate) aliases: BTreeMap<String, Field<String>>,
    pub(crate) warnings: Vec<Problem>,
    /// It is only a folder to work in.
    pub(crate) standalone: bool,
}

impl Colony {
    /// Opens the colony at or above `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &Settings::new())
    }

    /// As [`Colony::open`], with what the global flags of the command line would set.
    pub fn open_with(path: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        let (colony, findings) = Self::examine(path.as_ref(), settings)?;
        findings
            .into_result()
            .map(|warnings| Self { warnings, ..colony })
    }

    /// Any folder, for [`Request::adapter`]. Nothing is read from it or recorded in it.
    pub fn standalone(path: impl AsRef<Path>, settings: &Settings) -> Result<Self> {
        let (environ, runner) = settings.host()?;
        let root = path.as_ref().canonicalize().doing("open", path.as_ref())?;
        files::utf8(&root)?;
        if let profile::Choice::Named(name) = &settings.profile {
            return Err(Problem::new(format!("the profile `{name}` needs a colony"))
                .hint("use `paseka bee run`, or leave `--profile` out")
                .into());
        }
        let store = Store {
            dir: environ
                .state_dir()
                .unwrap_or_else(|| environ.runtime_dir())
                .join("runs"),
        };
        let mut findings = Findings::default();
        let colony = Self::assemble(
            Config::bare(root),
            Lock::default(),
            store,
            (environ, runner),
            settings,
            &mut findings,
        );
        findings.into_result().map(|warnings| Self {
            warnings,
            standalone: true,
            ..colony
        })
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

    /// Resolves a request. This starts nothing and writes nothing in the colony.
    pub fn plan(&self, request: Request) -> Result<LaunchPlan> {
        // A resumed run keeps its profile unless the caller chose one: that profile may be what made it read-only.
        if let (Target::Resume(agent_id), profile::Choice::Unsaid) =
            (&request.target, &self.settings.profile)
            && let Some((_, meta)) = self
                .store
                .find(agent_id)
                .filter(|(_, meta)| !["", self.profile_name()].contains(&meta.profile.as_str()))
        {
            return Self::open_with(self.root(), &self.settings.clone().profile(meta.profile))?
                .plan(request);
        }
        let mut findings = Findings {
            warnings: self.warnings.clone(),
            ..Findings::default()
        };
        let plan = self.resolve(request, &mut findings);
        let warnings = findings.into_result()?;
        plan.map(|plan| LaunchPlan { warnings, ..plan })
            .ok_or_else(|| Problem::new("the launch cannot be resolved").into())
    }

    /// Opens as much of a colony as can be read, with all that is wrong in it.
    pub(crate) fn examine(path: &Path, settings: &Settings) -> Result<(Self, Findings)> {
        let ((environ, runner), root, mut findings) =
            (settings.host()?, root::require(path)?, Findings::default());
        let config = Config::load(root, &settings.profile, &environ, &runner, &mut findings);
        let lock = findings
            .take(Lock::load(&config.dir(), environ.cache_dir().as_deref()))
            .unwrap_or_default();
        let store = Store {
            dir: config.dir().join("runs"),
        };
        let colony = Self::assemble(
            config,
            lock,
            store,
            (environ, runner),
            settings,
            &mut findings,
        );
        Ok((colony, findings))
    }

    fn assemble(
        config: Config,
        lock: Lock,
        store: Store,
        (environ, runner): (Environ, Runner),
        settings: &Settings,
        findings: &mut Findings,
    ) -> Self {
        let policy = &config.manifest.adapters;
        let pins_required = policy
            .require_pins
            .as_ref()
            .filter(|required| required.value)
            .map(|required| required.at.clone());
        let files: Vec<(String, PathBuf)> = settings
            .adapter_files
            .iter()
            .map(|(id, path)| (id.clone(), environ.cwd.join(path)))
            .collect();
        let catalog = Catalog::new(Loader::new(&environ, &runner), lock, &files, pins_required);
        for (setting, id, _) in &settings.providers.given {
            let in_flag = |problem: Problem| Problem {
                message: format!("{} in {}", problem.message, setting.flag()),
                ..problem
            };
            findings.take(catalog.require(id).map_err(in_flag));
        }
        let named = config
            .profile_files()
            .flat_map(|file| {
                file.bees
                    .values()
                    .map(|own| &own.value.adapter)
                    .chain([&file.adapter])
            })
            .flatten();
        for (id, at) in named.map(|id| (&id.value, &id.at)).chain(
            policy
                .agent_versions
                .iter()
                .map(|(id, range)| (id, &range.at)),
        ) {
            findings.take(catalog.require(id.trim()).map_err(|problem| problem.at(at)));
        }
        findings
            .warnings
            .extend(settings.providers.legacy.deprecations(&environ));
        let (aliases, settings) = (layers::aliases(&config, findings), settings.clone());
        Self {
            config,
            catalog,
            store,
            environ: Arc::new(environ),
            runner,
            settings,
            aliases,
            warnings: Vec::new(),
            standalone: false,
        }
    }

    /// Empty if there is none.
    pub(crate) fn profile_name(&self) -> &str {
        self.config
            .profile
            .as_ref()
            .map_or("", |profile| &profile.name)
    }

    /// What opening the colony under another profile finds.
    pub(crate) fn examine_profile(&self, name: &str) -> Result<Findings> {
        Self::examine(self.root(), &self.settings.clone().profile(name))
            .map(|(_, findings)| findings)
    }

    pub(crate) fn slug(&self) -> &str {
        self.config.slug(&self.environ, &self.runner)
    }

    pub(crate) fn prompts(&self) -> Prompts<'_> {
        Prompts::of(&self.config)
    }

    /// Reads the bees, their templates and their pinned adapters now, and keeps to them from then on.
    pub(crate) fn freeze(mut self) -> Result<Self> {
        let mut findings = Findings::default();
        let names: Vec<Vec<&str>> = self
            .catalog
            .ids()
            .into_iter()
            .map(|id| self.catalog.names(id))
            .collect();
        self.config.frozen = Some(Arc::new(Frozen::read(
            &self.config,
            &names,
            &self.environ,
            &mut findings,
        )));
        for role in self.bees() {
            let plan = self.resolve(Request::bee(role), &mut findings);
            plan.into_iter()
                .for_each(|plan| self.catalog.hold(plan.adapter));
        }
        findings.into_result().map(|_| self)
    }

    /// The address of the bus, unless there is none or a run that started this process opted out.
    pub(crate) fn bus_address(&self) -> Option<String> {
        self.config
            .bus_address(&self.environ)
            .filter(|_| !self.standalone && self.environ.get(NO_BUS_VARIABLE).is_none())
    }
}

impl std::fmt::Debug for Colony {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Colony")
            .field("root", &self.root())
            .finish_non_exhaustive()
    }
}
