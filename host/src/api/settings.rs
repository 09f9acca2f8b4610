//! What holds for every launch of an embedding program.

use std::path::PathBuf;

use crate::config::profile::Choice;
use crate::plan;
use crate::plan::merge::providers::Setting;
use crate::process::Runner;

/// What the global flags of the command line set. The rest comes from the process's environment.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings(pub(super) plan::Settings);

impl Settings {
    /// Nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses a profile, whatever the environment and the machine say.
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.0.profile = Choice::Named(name.into());
        self
    }

    /// Uses no profile, whatever the environment and the machine say.
    pub fn no_profile(mut self) -> Self {
        self.0.profile = Choice::None;
        self
    }

    /// The executable of an adapter's agent.
    pub fn provider_bin(mut self, id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.0
            .add_provider(Setting::Binary, id.into(), &path.into());
        self
    }

    /// The config file of an adapter's agent.
    pub fn provider_config(mut self, id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.0
            .add_provider(Setting::Config, id.into(), &path.into());
        self
    }

    /// Serves an id from a component's file, unpinned.
    pub fn adapter_file(mut self, id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.0.adapter_files.push((id.into(), path.into()));
        self
    }

    /// The `paseka` binary, which each run needs as its keeper. The default is the one on `PATH`.
    pub fn paseka_binary(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.runner = Some(Runner::new(path.into()));
        self
    }
}
