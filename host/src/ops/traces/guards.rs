//! What must hold before a trace is merged.

use super::{Halt, Obstacle};
use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::branch::{self, TraceBranch};
use crate::git::Repository;
use crate::model::ledger::RUNTIME;
use crate::model::task::{Review, TaskStatus};
use crate::plan::Colony;
use crate::queue::desk::{self, Desk};
use crate::store::Filter;
use crate::store::documents::State;

/// Refuses a trace that has work under way. It gives a warning for each task that is merged without being done.
pub fn check_tasks(colony: &Colony, trace_id: &str) -> Result<Vec<String>, Problem> {
    let mut warnings = Vec::new();
    for entry in colony.store.trace(trace_id).ledger().work() {
        let words = format!(
            "the task `{}` is {}",
            entry.id(),
            text::name_of(&entry.status)
        );
        match entry.status {
            TaskStatus::Completed | TaskStatus::Skipped => {}
            TaskStatus::Planned => warnings.push(words),
            TaskStatus::Cancelled if desk::runs_of(colony, trace_id, entry.id()).is_empty() => {}
            TaskStatus::Ready | TaskStatus::Running => {
                let hint = "let it finish with `paseka run`, or end it with `paseka task cancel`";
                return Err(Problem::of(Kind::StillActive, words).hint(hint));
            }
            status
                if status != TaskStatus::Cancelled && entry.task.review() == Review::Required =>
            {
                let problem = Problem::of(
                    Kind::NeedsConsent,
                    format!("{words}, and needs a person's review"),
                );
                return Err(problem.hint(
                    "`paseka proposal approve` gives that, and `paseka task cancel` does without",
                ));
            }
            _ => warnings.push(format!("{words}, and what it has changed is merged too")),
        }
    }
    warnings.extend(unfinished_last_run(colony, trace_id));
    Ok(warnings)
}

/// A task speaks for its own run.
fn unfinished_last_run(colony: &Colony, trace_id: &str) -> Option<String> {
    let newest = Filter {
        trace: Some(trace_id.into()),
        limit: Some(1),
        ..Filter::default()
    };
    let run = colony.store.list(&newest).pop()?;
    let has_changes = run.changed.is_none_or(|changed| changed.files > 0);
    if run.state == State::Completed || run.decides_its_task || run.branch.is_none() || !has_changes
    {
        return None;
    }
    Some(format!(
        "the run {} is {}, and what it has changed is merged too",
        run.agent_id,
        text::name_of(&run.state)
    ))
}

/// An approval is of one commit. If no task has run since and the trace has changed all the same, it is taken back.
pub fn require_current_approval(branch: &TraceBranch<'_>, commit: &str) -> Result<(), Halt> {
    let mut desk = Desk::open(branch.colony, branch.trace_id)?;
    let completed = desk
        .ledger
        .work()
        .filter(|entry| entry.status == TaskStatus::Completed);
    let Some(last) = completed.max_by_key(|entry| entry.updated_at) else {
        return Ok(());
    };
    let is_of_another_commit = last
        .commit
        .as_deref()
        .is_some_and(|approved| approved != commit);
    if !last.is_approved || !is_of_another_commit {
        return Ok(());
    }

    let task_id = last.id().to_owned();
    let why = format!("the trace has changed since the task `{task_id}` was approved");
    desk.set_status(RUNTIME, &task_id, TaskStatus::WaitingReview, Some(&why))?;
    let approve = text::shell_line(&[
        "paseka",
        "proposal",
        "approve",
        "--trace",
        branch.trace_id,
        "--task",
        &task_id,
    ]);
    let hint = format!("look at it again, and then run `{approve}`");
    Err(Halt::failed(
        Obstacle::Changed,
        Problem::new(why).hint(hint),
    ))
}

/// A second merge of the same work would make the clones' branches diverge.
pub fn require_no_merge_elsewhere(branch: &TraceBranch<'_>, commit: &str) -> Result<(), Problem> {
    let Some((merged, result)) = branch
        .note()
        .merged
        .filter(|_| branch.colony.store.is_shared)
    else {
        return Ok(());
    };
    if merged != commit || branch.main.git.commit_of(&result)?.is_some() {
        return Ok(());
    }
    let problem = Problem::new(format!(
        "another clone has merged this trace already, as {result}"
    ));
    Err(problem.hint(
        "push there and pull here; to merge it again all the same, name the branch with `--into`",
    ))
}

pub fn require_no_markers(branch: &TraceBranch<'_>, commit: &str) -> Result<(), Halt> {
    let marked = branch
        .main
        .files_with_markers(commit, &branch.note().conflicts)?;
    if marked.is_empty() {
        return Ok(());
    }
    let hint = "resolve them in the trace's worktree".into();
    Err(Halt::conflict(
        "an update has left conflict markers",
        marked,
        hint,
    ))
}

/// A submodule's commit that only the trace's worktree has would leave the target broken for everyone.
pub fn require_known_submodules(
    branch: &TraceBranch<'_>,
    from: &str,
    to: &str,
) -> Result<(), Halt> {
    let mut unknown = Vec::new();
    for (path, commit) in branch.main.moved_repositories(from, to)? {
        let mut is_known = false;
        if let Some(own) = Repository::at(&branch.main.repository.top.join(&path)) {
            is_known = branch::guard(branch.colony, &own)?
                .git
                .commit_of(&commit)?
                .is_some();
        }
        if !is_known {
            unknown.push(path);
        }
    }
    if unknown.is_empty() {
        return Ok(());
    }
    let what = "the trace points to commits that your checkout lacks, in these nested repositories";
    let hint = "push those commits from the trace's worktree, and fetch or clone them at the same paths in your checkout".into();
    Err(Halt::over_files(Obstacle::Submodule, what, unknown, hint))
}
