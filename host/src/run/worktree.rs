//! A trace's git worktree.

use std::path::Path;
use std::time::Duration;

use crate::base::environ::Environ;
use crate::base::problem::Problem;
use crate::base::{files, text};
use crate::git;
use crate::plan::LaunchPlan;
use crate::process::{Program, Runner};
use crate::store::ignored_dir;

/// Hooks and filters run inside git, and may hang.
pub const GIT_LIMIT: Duration = Duration::from_secs(600);

/// Runs git in one folder.
pub struct Git<'a> {
    pub environ: &'a Environ,
    pub runner: &'a Runner,
    pub dir: &'a Path,
}

impl Git<'_> {
    pub fn program(&self, args: &[&str]) -> Result<Program, Problem> {
        git::program(self.environ, self.dir, args)
    }

    /// Its trimmed stdout.
    pub fn run(&self, args: &[&str]) -> Result<String, Problem> {
        self.finish(&self.program(args)?)
    }

    pub fn finish(&self, program: &Program) -> Result<String, Problem> {
        let failed = |how: String| {
            Problem::new(format!(
                "`git {}` failed with {}",
                program.args.join(" "),
                text::one_line(&how, 600)
            ))
        };
        self.runner
            .run(program, GIT_LIMIT)?
            .output()
            .map(|output| output.trim_end().into())
            .map_err(failed)
    }
}

/// Creates the plan's worktree unless it is there. Launches that come at once take turns.
pub(super) fn ensure(plan: &LaunchPlan) -> Result<(), Problem> {
    let Some((tree, root)) = plan
        .site
        .worktree
        .as_ref()
        .zip(plan.site.colony_root.as_deref())
    else {
        return Ok(());
    };
    let (git, all) = (
        Git {
            environ: &plan.environ,
            runner: &plan.runner,
            dir: root,
        },
        tree.path.parent().unwrap_or(root),
    );
    let fail = |message: String, hint: String| {
        Err(Problem::new(message)
            .at_some(plan.worktree.place())
            .hint(hint))
    };
    let below = plan
        .site
        .workspace
        .strip_prefix(&tree.path)
        .unwrap_or(Path::new(""));
    if !tree.path.exists()
        && git
            .run(&["cat-file", "-e", &format!("HEAD:{}", below.display())])
            .is_err()
    {
        let what = if below.as_os_str().is_empty() {
            "anything".into()
        } else {
            format!("`{}`", below.display())
        };
        return fail(
            format!(
                "a worktree starts from the last commit, and git has not committed {what} here"
            ),
            "commit first".into(),
        );
    }
    ignored_dir(all)?;
    let _turn = files::lock_dir(all)?;
    if !tree.path.join(".git").exists() {
        if tree.branch.starts_with('-') {
            return fail(
                format!("`{}` is not a branch name", tree.branch),
                "send another `worktree.branch` event".into(),
            );
        }
        if let Err(problem) = git.run(&[
            "worktree",
            "add",
            "--quiet",
            "-b",
            &tree.branch,
            "--",
            files::utf8(&tree.path)?,
            "HEAD",
        ]) {
            let hint = format!(
                "if the branch is left from an earlier run, use another `--trace`, or run `git worktree prune` and `git branch -d {}`",
                tree.branch
            );
            return fail(plan.secrets.hide(&problem.message).into_owned(), hint);
        }
    }
    if !plan.site.workspace.is_dir() {
        return fail(
            format!(
                "the workspace {} is not in the trace's worktree",
                plan.site.workspace.display()
            ),
            "create it there, or use another `--trace`".into(),
        );
    }
    Ok(())
}
