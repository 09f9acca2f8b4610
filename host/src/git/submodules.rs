//! Checking out the submodules of a new worktree.

use std::path::Path;

use super::{Git, Guarded, Repository, nested};
use crate::base::files;
use crate::base::problem::Problem;

/// Submodules may have their own, and a repository could name itself.
const DEEPEST: usize = 8;

impl Guarded {
    /// Fills each empty one, from the main checkout's copy if that has the commit, and else from
    /// its URL. It gives the problem of each that stays empty.
    pub fn check_out_submodules(&self, main_top: &Path) -> Vec<Problem> {
        let mut problems = Vec::new();
        fill_all(
            &self.git,
            &self.repository.top,
            main_top,
            DEEPEST,
            &mut problems,
        );
        problems
    }
}

fn fill_all(outer: &Git, top: &Path, main_top: &Path, levels: usize, problems: &mut Vec<Problem>) {
    if levels == 0 || !top.join(".gitmodules").is_file() {
        return;
    }
    let mut git = outer.clone();
    git.program.dir = top.into();
    git.set_variable("GIT_WORK_TREE", top);
    git.set_variable("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top));
    let listing = git.run(&[
        "config",
        "--file",
        ".gitmodules",
        "-z",
        "--get-regexp",
        r"^submodule\..*\.path$",
    ]);
    for entry in listing.unwrap_or_default().split('\0') {
        let Some((section, path)) = entry.split_once(".path\n") else {
            continue;
        };
        let folder = top.join(path);
        if !folder.is_dir() || !nested::is_empty(&folder) {
            continue;
        }
        let own_copy = main_top.join(path);
        match fill(&git, section, path, &own_copy) {
            Ok(()) => fill_all(outer, &folder, &own_copy, levels - 1, problems),
            Err(problem) => problems.push(problem),
        }
    }
}

/// `section` is `submodule.NAME`.
fn fill(git: &Git, section: &str, path: &str, own_copy: &Path) -> Result<(), Problem> {
    let pathspec = format!(":(literal){path}");
    let update = [
        "submodule",
        "update",
        "--init",
        "--checkout",
        "--",
        &pathspec,
    ];
    if Repository::at(own_copy).is_some() {
        let mut local = git.clone();
        local.set_variable("GIT_ALLOW_PROTOCOL", "file");
        local.configure(&format!("{section}.url={}", files::utf8(own_copy)?));
        if local.run(&update).is_ok() {
            return Ok(());
        }
    }
    // The user's own settings say which transports are allowed.
    let mut remote = git.clone();
    remote
        .program
        .env
        .remove(std::ffi::OsStr::new("GIT_ALLOW_PROTOCOL"));
    if Repository::at(&git.program.dir.join(path)).is_some() {
        remote.run(&["submodule", "sync", "--", &pathspec])?;
    }
    remote.run(&update)?;
    Ok(())
}
