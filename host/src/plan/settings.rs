//! What holds for every launch of a process.

use std::path::{Path, PathBuf};

use super::merge::providers::{self, Flag, Setting};
use crate::base::environ::Environ;
use crate::config::profile::Choice;
use crate::process::Runner;

/// What the global flags of the command line set. The rest comes from the process's environment.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub profile: Choice,
    pub providers: providers::Flags,
    /// Components by id, to be used unpinned.
    pub adapter_files: Vec<(String, PathBuf)>,
    /// The default runs the `paseka` on `PATH`.
    pub runner: Option<Runner>,
}

impl Settings {
    pub fn with_profile(&self, profile: Choice) -> Self {
        Self {
            profile,
            ..self.clone()
        }
    }

    pub fn add_provider(&mut self, setting: Setting, adapter: String, path: &Path) {
        self.providers.given.push(Flag {
            setting,
            adapter,
            path: path.display().to_string(),
        });
    }

    /// The runner, with the whole path of its binary if that can be found.
    pub(super) fn runner(&self, environ: &Environ) -> Runner {
        let mut runner = match &self.runner {
            Some(runner) => runner.clone(),
            None => Runner::new("paseka".into()),
        };
        if let Some(name) = runner.binary.to_str()
            && let Some(path) = environ.which(name, &environ.cwd)
        {
            runner.binary = path;
        }
        runner
    }
}
