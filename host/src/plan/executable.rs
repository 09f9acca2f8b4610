//! Finding the file that a launch runs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::adapter::Version;
use crate::base::environ::search;
use crate::base::problem::Problem;
use crate::plan::LaunchPlan;
use crate::plan::merge::environment::Environment;

/// The file that the launch will run. The host chooses it, never the adapter.
pub fn executable(plan: &LaunchPlan, environment: &Environment) -> Result<PathBuf, Problem> {
    let word = plan
        .real_argv(environment)
        .into_iter()
        .next()
        .unwrap_or_default();
    let (found, at, hint) = match &plan.command {
        None => {
            let hint = format!(
                "install the agent, or say where it is with `--provider-bin {}=PATH` or `binary`",
                plan.adapter.id()
            );
            (
                plan.environ.which(&word, &plan.site.workspace),
                plan.provider.binary.place(),
                hint,
            )
        }
        Some(_) => {
            let at = plan.bee.command.as_ref().map(|command| &command.at);
            (
                locate(plan, environment, &word),
                at,
                "check the path, and that the file is executable (`chmod +x`); no shell is involved".into(),
            )
        }
    };
    found.ok_or_else(|| {
        let fault = if !word.contains('/') {
            "is not on PATH"
        } else if plan.site.workspace.join(&word).exists() {
            "is not an executable file"
        } else {
            "does not exist"
        };
        Problem::new(format!(
            "the executable `{}` {fault}",
            plan.secrets.hide(&word)
        ))
        .at_some(at)
        .hint(hint)
    })
}

/// The files that a launch names and that are not there now.
pub(super) fn missing(plan: &LaunchPlan, environment: &Environment) -> Vec<Problem> {
    let after = plan
        .post_exec(environment, "")
        .and_then(|words| words.into_iter().next())
        .filter(|word| locate(plan, environment, word).is_none());
    let after = after.map(|word| {
        Problem::new(format!(
            "`{}` is not an executable file or on PATH",
            plan.secrets.hide(&word)
        ))
        .at_some(plan.bee.post_exec.as_ref().map(|words| &words.at))
        .hint("check the path; no shell is involved")
    });
    executable(plan, environment)
        .err()
        .into_iter()
        .chain(after)
        .collect()
}

/// Finds the program of a colony's own command, as the command's own shell would.
pub fn locate(plan: &LaunchPlan, environment: &Environment, word: &str) -> Option<PathBuf> {
    if word == "paseka" {
        return Some(plan.runner.binary.clone());
    }
    if !word.contains('/') {
        return search(environment.variables.get(OsStr::new("PATH")), word);
    }
    // Until the worktree exists, the root's copy of the file stands in for it.
    let path: PathBuf = plan.site.workspace.join(word).components().collect();
    let in_root = plan
        .site
        .worktree
        .as_ref()
        .filter(|tree| !tree.path.exists())
        .and_then(|tree| {
            Some(
                crate::git::top_level(plan.site.colony_root.as_deref()?)?
                    .join(path.strip_prefix(&tree.path).ok()?),
            )
        });
    plan.environ
        .which(in_root.as_ref().unwrap_or(&path).to_str()?, Path::new("/"))
        .map(|_| path)
}

/// Holds an agent's version to the colony's range and the adapter's minimum. It may give a warning instead.
pub fn check_version(
    plan: &LaunchPlan,
    executable: &Path,
    answer: &Result<Version, String>,
) -> Result<Option<Problem>, Problem> {
    let (about, range, path) = (
        plan.adapter.about(),
        plan.agent_versions.as_ref(),
        executable.display(),
    );
    let version = match answer {
        Ok(version) => *version,
        Err(reason) => {
            let problem = Problem::new(format!("cannot find out the version of {path}: {reason}"))
                .hint("check that `--version` works");
            return range.map_or(
                Ok(Some(problem.clone())),
                |range| Err(problem.at(&range.at)),
            );
        }
    };
    if let Some(range) = range.filter(|range| !version.satisfies(&range.value)) {
        let message = format!(
            "{path} is version {version}, and the colony allows {}",
            range.value
        );
        return Err(Problem::new(message)
            .at(&range.at)
            .hint("install a version in that range, or widen it"));
    }
    match about.min_version.filter(|least| version < *least) {
        Some(least) => Err(Problem::new(format!(
            "{path} is version {version}, and the adapter `{}` needs {least} or later",
            about.id
        ))
        .hint("upgrade the agent")),
        None => Ok(None),
    }
}
