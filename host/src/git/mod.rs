//! How git is started.

use std::ffi::OsStr;
use std::path::Path;

use crate::base::environ::Environ;
use crate::base::problem::Problem;
use crate::process::Program;

/// A git hook sets these for its own repository, and paseka may be run from one.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

pub fn program(environ: &Environ, dir: &Path, args: &[&str]) -> Result<Program, Problem> {
    let missing = || {
        Problem::new("git is not on PATH, and worktrees and patches need it").hint("install git")
    };
    let mut env = environ.variables.clone();
    env.retain(|name, _| {
        !REPOSITORY_VARIABLES
            .iter()
            .any(|banned| name == OsStr::new(banned))
    });
    env.insert("GIT_TERMINAL_PROMPT".into(), "0".into());
    let args = args.iter().map(|&arg| arg.into()).collect();
    Ok(Program {
        path: environ.which("git", dir).ok_or_else(missing)?,
        args,
        env,
        dir: dir.into(),
        ..Program::default()
    })
}

/// The top folder of the repository that holds `dir`, found without running git.
pub fn top_level(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}
