//! The version of a launch's agent.

use std::path::Path;

use super::Spec;
use super::confinement::tool_mounts;
use crate::adapter::probe::{Probe, Remembered};
use crate::adapter::{Feature, Version};
use crate::base::bounds::Bounds;
use crate::base::problem::{Kind, Problem};
use crate::process::Runner;
use crate::sandbox;

impl Spec {
    /// Whether the adapter's launch depends on the version.
    pub fn needs_version(&self) -> bool {
        self.agent.command.is_none() && self.agent.adapter.about().has(Feature::NeedsVersion)
    }

    /// What an earlier probe found, if the launch depends on it. This starts nothing.
    pub fn known_version(&self) -> Option<Remembered> {
        if !self.needs_version() {
            return None;
        }
        let binary = self.agent.provider.binary.get()?;
        let executable = self.environ.which(binary, &self.site.workspace)?;
        self.probe(&executable).cached()
    }

    /// Runs the executable with `--version`. An error is the reason why it has none.
    pub fn ask_version(
        &self,
        executable: &Path,
        runner: &Runner,
        bounds: &Bounds,
    ) -> Result<Version, String> {
        let probe = self.probe(executable);
        let mut runner = runner.clone();
        if let Some(confinement) = &self.confinement {
            let mounts = tool_mounts(self, confinement, executable, probe.dir);
            runner = sandbox::start(&self.environ, &runner, &mounts)
                .map_err(|problem| problem.to_string())?;
        }
        probe.ask(&runner, bounds, &self.agent.credentials, &self.secrets)
    }

    /// Holds an answer to the colony's range and the adapter's minimum. It may give a warning
    /// instead.
    pub fn check_version(
        &self,
        executable: &Path,
        answer: &Result<Version, String>,
    ) -> Result<Option<Problem>, Problem> {
        let path = executable.display();
        let range = &self.agent.allowed_versions;
        let version = match answer {
            Ok(version) => *version,
            Err(reason) => {
                let message = format!("cannot find out the version of {path}: {reason}");
                let problem =
                    Problem::of(Kind::AgentVersion, message).hint("check that `--version` works");
                return match range {
                    Some(range) => Err(problem.at(&range.at)),
                    None => Ok(Some(problem)),
                };
            }
        };

        if let Some(range) = range
            && !version.satisfies(&range.value)
        {
            let allowed = &range.value;
            let message = format!("{path} is version {version}, and the colony allows {allowed}");
            return Err(Problem::of(Kind::AgentVersion, message)
                .at(&range.at)
                .hint("install a version in that range, or widen it"));
        }
        let about = self.agent.adapter.about();
        if let Some(least) = about.min_version
            && version < least
        {
            let message = format!(
                "{path} is version {version}, and the adapter `{}` needs {least} or later",
                about.id
            );
            return Err(Problem::of(Kind::AgentVersion, message).hint("upgrade the agent"));
        }
        Ok(None)
    }

    fn probe<'a>(&'a self, executable: &'a Path) -> Probe<'a> {
        let site = &self.site;
        // Until the worktree exists, the root stands in for it.
        let dir = match &site.colony_root {
            Some(root) if !site.workspace.is_dir() => root,
            _ => &site.workspace,
        };
        Probe {
            executable,
            prefix: &self.agent.prefix,
            environ: &self.environ,
            variables: &self.agent.base_env.variables,
            dir,
        }
    }
}
