//! What holds for every launch of a process.

use std::path::{Path, PathBuf};

use crate::base::environ::Environ;
use crate::base::problem::Problem;
use crate::config::profile::Choice;
use crate::plan::merge::providers::{self, Setting};
use crate::process::Runner;

/// What the global flags of the command line set. The rest comes from the process's environment.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(crate) profile: Choice,
    pub(crate) providers: providers::Flags,
    pub(crate) adapter_files: Vec<(String, PathBuf)>,
    pub(crate) runner: Option<Runner>,
}

impl Settings {
    /// Nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses a profile, whatever the environment and the machine say.
    pub fn profile(self, name: impl Into<String>) -> Self {
        Self {
            profile: Choice::Named(name.into()),
            ..self
        }
    }

    /// Uses no profile, whatever the environment and the machine say.
    pub fn no_profile(self) -> Self {
        Self {
            profile: Choice::None,
            ..self
        }
    }

    /// The executable of an adapter's agent.
    pub fn provider_bin(self, id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.provider(Setting::Binary, id.into(), &path.into())
    }

    /// The config file of an adapter's agent.
    pub fn provider_config(self, id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.provider(Setting::Config, id.into(), &path.into())
    }

    /// Serves an id from a component's file, unpinned.
    pub fn adapter_file(mut self, id: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.adapter_files.push((id.into(), path.into()));
        self
    }

    /// The `paseka` binary, which each run needs as its keeper. The default is the one on `PATH`.
    pub fn paseka_binary(self, path: impl Into<PathBuf>) -> Self {
        Self {
            runner: Some(Runner {
                binary: path.into(),
                is_self: false,
            }),
            ..self
        }
    }

    fn provider(mut self, setting: Setting, id: String, path: &Path) -> Self {
        self.providers
            .given
            .push((setting, id, path.display().to_string()));
        self
    }

    pub(crate) fn host(&self) -> Result<(Environ, Runner), Problem> {
        let environ = Environ::capture()?;
        let runner = self.runner.clone().unwrap_or(Runner {
            binary: "paseka".into(),
            is_self: false,
        });
        let found = runner
            .binary
            .to_str()
            .and_then(|name| environ.which(name, &environ.cwd));
        Ok((
            environ,
            Runner {
                binary: found.unwrap_or(runner.binary),
                ..runner
            },
        ))
    }
}
