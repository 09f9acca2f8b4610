//! Finding the file that a launch runs. The host chooses it, never the adapter.

use std::path::PathBuf;

use super::Spec;
use super::merge::environment::Environment;
use crate::base::environ::{is_executable, search, tidy};
use crate::base::problem::{Kind, Problem};
use crate::git::Repository;
use crate::yaml;

/// `word` is the first of the command line.
pub(super) fn find(spec: &Spec, environment: &Environment, word: &str) -> Result<PathBuf, Problem> {
    let agent = &spec.agent;
    if agent.command.is_some() {
        let hint = "check the path, and that the file is executable (`chmod +x`); no shell is \
            involved";
        let at = yaml::place_of(&spec.bee.command);
        return locate(spec, environment, word)
            .ok_or_else(|| missing(spec, word).at_some(at).hint(hint));
    }

    spec.environ
        .which(word, &spec.site.workspace)
        .ok_or_else(|| {
            let id = agent.adapter.id();
            let hint = format!(
                "install the agent, or say where it is with `--provider-bin {id}=PATH` or `binary`"
            );
            missing(spec, word)
                .at_some(agent.provider.binary.place())
                .hint(hint)
        })
}

fn missing(spec: &Spec, word: &str) -> Problem {
    let fault = if !word.contains('/') {
        "is not on PATH"
    } else if spec.site.workspace.join(word).exists() {
        "is not an executable file"
    } else {
        "does not exist"
    };
    let word = spec.secrets.hide(word);
    Problem::of(
        Kind::ExecutableMissing,
        format!("the executable `{word}` {fault}"),
    )
}

/// Finds the program of a colony's own command, as the command's own shell would.
pub fn locate(spec: &Spec, environment: &Environment, word: &str) -> Option<PathBuf> {
    if word == "paseka" {
        return Some(spec.runner.binary.clone());
    }
    if !word.contains('/') {
        return search(&environment.variables, word);
    }

    let path = tidy(&spec.site.workspace.join(word));
    // Until the worktree exists, the root's copy of the file stands in for it.
    if let Some(worktree) = &spec.site.worktree
        && !worktree.path.exists()
        && let Ok(below_top) = path.strip_prefix(&worktree.path)
    {
        let repository = Repository::containing(&spec.site.root)?;
        return is_executable(&repository.top.join(below_top)).then_some(path);
    }
    is_executable(&path).then_some(path)
}
