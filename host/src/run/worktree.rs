//! A trace's git worktree.

use std::fs::File;
use std::path::Path;

use super::Run;
use crate::base::problem::{Kind, Problem};
use crate::git::{Git, Guarded, Repository};
use crate::plan::Worktree;
use crate::store::ignored_dir;

/// Refuses a launch whose workspace would be missing from a new worktree of `main`.
pub(super) fn refuse_an_uncommitted_workspace(
    run: &Run,
    main: Option<&Repository>,
) -> Result<(), Problem> {
    let site = &run.spec.site;
    let (Some(tree), Some(main)) = (&site.worktree, main) else {
        return Ok(());
    };
    if tree.path.exists() {
        return Ok(());
    }

    let git = Git::new(&run.spec.environ, &run.runner, &main.top, &run.bounds)?;
    let below_top = site
        .workspace
        .strip_prefix(&tree.path)
        .unwrap_or(Path::new(""));
    if git.has_committed(below_top)? {
        return Ok(());
    }

    let what = if below_top.as_os_str().is_empty() {
        "anything".into()
    } else {
        format!("`{}`", below_top.display())
    };
    let message =
        format!("a worktree starts from the last commit, and git has not committed {what} here");
    let problem = Problem::new(message).at_some(site.worktree_choice.place());
    Err(problem.hint("commit first"))
}

/// Creates the worktree unless it is there, and gives its branch. `main` is the colony's checkout.
pub(super) fn ensure(run: &Run, tree: &Worktree, main: &Guarded) -> Result<String, Problem> {
    let site = &run.spec.site;
    let branch = create_or_join(run, tree, main).map_err(|mut problem| {
        run.spec.secrets.hide_in(&mut problem.message);
        problem.at_some(site.worktree_choice.place())
    })?;
    if !site.workspace.is_dir() {
        let message = format!(
            "the workspace {} is not in the trace's worktree",
            site.workspace.display()
        );
        return Err(Problem::of(Kind::NotFound, message)
            .at_some(site.worktree_choice.place())
            .hint("create it there, or use another `--trace`"));
    }
    Ok(branch)
}

fn create_or_join(run: &Run, tree: &Worktree, main: &Guarded) -> Result<String, Problem> {
    let site = &run.spec.site;

    let _turn = take_turn(run, tree)?;
    if let Some(present) = Repository::at(&tree.path) {
        site.store.note_own_branch(&site.trace_id, None)?;
        return Ok(present.branch().unwrap_or_else(|| tree.branch.clone()));
    }

    let branch = &tree.branch;
    if branch.starts_with('-') {
        return Err(Problem::new(format!("`{branch}` is not a branch name"))
            .hint("send another `worktree.branch` event"));
    }
    let added = main.add_worktree(&tree.path, branch);
    // A hook that fails, or is stopped, leaves the worktree and its branch behind.
    if Repository::at(&tree.path).is_some() {
        site.store.note_own_branch(&site.trace_id, Some(branch))?;
    }
    added.map_err(|problem| {
        problem.hint(format!(
            "if the branch is left from an earlier run, use another `--trace`, or run `git \
            worktree prune` and `git branch -d {branch}`"
        ))
    })?;
    Ok(branch.clone())
}

/// Launches that come at once take turns, so that none sees a worktree that is half made.
fn take_turn(run: &Run, tree: &Worktree) -> Result<File, Problem> {
    let all_worktrees = tree.path.parent().unwrap_or(&tree.path);
    ignored_dir(all_worktrees)?;
    let turn = run.bounds.lock_dir(all_worktrees)?;
    turn.ok_or_else(|| Problem::of(Kind::Git, "another run is still making a worktree"))
}
