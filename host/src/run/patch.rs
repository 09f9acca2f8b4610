//! What a run changed, against the state that it started from. The user's index is never touched.

use std::fs::{self, File};
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use super::worktree::{GIT_LIMIT, Git};
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::git;
use crate::model::event::{EventType, Proposal};
use crate::plan::LaunchPlan;
use crate::process::Program;
use crate::secret::copy_hidden;
use crate::store::RunDir;

/// The repository's files as they were at the launch, committed or not.
pub struct Baseline {
    top: PathBuf,
    index: PathBuf,
    tree: String,
    /// Empty in a repository with no commit.
    pub commit: String,
}

/// The kind of proposal that the bee makes from this workspace, if it declares one.
pub fn proposal(plan: &LaunchPlan) -> Option<Proposal> {
    let proposal = if plan.site.worktree.is_some() {
        Proposal::Isolated
    } else {
        Proposal::Root
    };
    plan.bee
        .publishes(EventType::Mutation, proposal.kind())
        .then_some(proposal)
}

impl Baseline {
    /// `None` if the run needs no patch.
    pub fn take(plan: &mut LaunchPlan) -> Result<Option<Self>, Problem> {
        if !plan.diff && plan.site.worktree.is_none() && proposal(plan).is_none() {
            return Ok(None);
        }
        let no_git = || {
            Problem::new(format!(
                "a patch needs a git repository, and {} is not in one",
                plan.site.workspace.display()
            ))
            .hint("run `git init`")
        };
        match git::top_level(&plan.site.workspace)
            .ok_or_else(no_git)
            .and_then(|top| Self::snapshot(plan, top))
        {
            Err(problem) if !plan.diff => {
                plan.warnings.push(Problem {
                    message: format!("there will be no patch or proposal: {}", problem.message),
                    ..problem
                });
                Ok(None)
            }
            taken => taken.map(Some),
        }
    }

    fn snapshot(plan: &LaunchPlan, top: &Path) -> Result<Self, Problem> {
        let git = Git {
            environ: &plan.environ,
            runner: &plan.runner,
            dir: top,
        };
        let found = git.run(&["rev-parse", "--git-path", "index", "--revs-only", "HEAD"])?;
        let (theirs, commit) = found.split_once('\n').unwrap_or((&found, ""));
        let mut baseline = Self {
            top: top.into(),
            index: plan.site.private.join(".index"),
            tree: String::new(),
            commit: commit.into(),
        };
        // A copy of their index saves hashing every file. Git needs its time to tell which entries to trust.
        if let Ok(modified) = top
            .join(theirs)
            .metadata()
            .and_then(|index| index.modified())
        {
            let copy = fs::copy(top.join(theirs), &baseline.index)
                .and_then(|_| File::options().write(true).open(&baseline.index));
            copy.and_then(|copy| copy.set_modified(modified))
                .doing("write", &baseline.index)?;
        }
        baseline.stage(plan)?;
        baseline.tree = git.finish(&baseline.program(plan, &["write-tree"])?)?;
        Ok(baseline)
    }

    /// Writes `changes.patch`, and gives warnings about it.
    pub fn write_patch(&self, plan: &LaunchPlan) -> Result<Vec<String>, Problem> {
        let mut warnings = Vec::from_iter(self.stage(plan)?);
        let (path, mut raw) = (
            plan.site.run.file(RunDir::PATCH),
            tempfile::tempfile().doing("create", Path::new("a temporary file"))?,
        );
        let diff = self.program(
            plan,
            &[
                "diff-index",
                "--cached",
                "--patch",
                "--binary",
                "--find-renames",
                &self.tree,
                "--",
            ],
        )?;
        let finished =
            plan.runner
                .run_with(&diff, GIT_LIMIT, &AtomicBool::new(false), None, Some(&raw))?;
        finished
            .output()
            .map_err(|how| Problem::new(format!("`git diff-index` failed with {how}")))?;
        let mut patch = files::private()
            .truncate(true)
            .open(&path)
            .doing("write", &path)?;
        let masked = raw
            .rewind()
            .and_then(|()| copy_hidden(&plan.secrets, &mut raw, &mut patch));
        if masked
            .inspect_err(|_| drop(fs::remove_file(&path)))
            .doing("write", &path)?
        {
            warnings.push(
                "the changes hold a secret; changes.patch has it masked, and the workspace still has it"
                    .into(),
            );
        }
        Ok(warnings)
    }

    /// Brings the private index up to date, and says what git had to leave out.
    fn stage(&self, plan: &LaunchPlan) -> Result<Option<String>, Problem> {
        let own_record = plan
            .site
            .run
            .0
            .strip_prefix(&self.top)
            .ok()
            .filter(|_| !plan.site.run.0.starts_with(&plan.site.store.dir));
        let excluded = own_record.map(|dir| format!(":(exclude,literal){}", dir.display()));
        let args: Vec<&str> = [
            "-c",
            "core.splitIndex=false",
            "add",
            "--all",
            "--ignore-errors",
            "--",
            ".",
        ]
        .into_iter()
        .chain(excluded.as_deref())
        .collect();
        let finished = plan.runner.run(&self.program(plan, &args)?, GIT_LIMIT)?;
        match (finished.output(), finished.exit.code) {
            (Ok(_), _) => Ok(None),
            (Err(how), Some(1)) => Ok(Some(format!(
                "changes.patch may leave files out: `git add` ended with {how}"
            ))),
            (Err(how), _) => Err(Problem::new(format!("`git add` failed with {how}"))),
        }
    }

    fn program(&self, plan: &LaunchPlan, args: &[&str]) -> Result<Program, Problem> {
        let mut program = git::program(&plan.environ, &self.top, args)?;
        program
            .env
            .insert("GIT_INDEX_FILE".into(), self.index.clone().into());
        Ok(program)
    }
}
