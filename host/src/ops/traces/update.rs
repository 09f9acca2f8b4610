//! Bringing the target branch into a trace.

use serde::Serialize;

use super::scratch::{self, Scratch};
use super::{Halt, Patience};
use crate::base::bounds::Cancel;
use crate::base::problem::Problem;
use crate::base::text;
use crate::branch::TraceBranch;
use crate::model::outcome::{Outcome, Status};
use crate::plan::{Colony, Request};
use crate::run;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Updated {
    pub trace_id: String,
    pub target: String,
    /// The trace's new commit. `None` if it had all of the target already.
    pub commit: Option<String>,
    /// The files in which a bee has resolved conflicts.
    pub resolved: Vec<String>,
}

/// `resolver` is the bee that gets any conflicts.
pub fn update(
    colony: &Colony,
    trace_id: &str,
    resolver: Option<&str>,
    cancel: &Cancel,
    tell: &dyn Fn(&str),
) -> Result<Updated, Halt> {
    let _held = super::hold(colony, trace_id, Patience::None)?;
    let branch = super::branch_of(colony, trace_id)?;
    if let Some(role) = resolver {
        colony.plan(request_for(&branch, role, &[]))?;
    }
    let mut updated = Updated {
        trace_id: trace_id.into(),
        target: branch.target()?,
        commit: None,
        resolved: Vec::new(),
    };
    let before = branch.commit_leftovers()?;
    let target = branch.commit_of(&updated.target)?;
    let is_over = branch.worktree.is_none() && branch.is_merged(&before)?;
    if is_over || branch.main.is_ancestor(&target, &before)? {
        return Ok(updated);
    }
    let result = Scratch::new(&branch, &before, scratch::take_turn(colony, cancel)?)?
        .git
        .merge_files(&target)?;
    let message = format!("paseka: bring {} into trace {trace_id}", updated.target);
    let mut commit = branch
        .main
        .commit_tree(&result.tree, &[&before, &target], &message)?;
    let conflicts = result.conflicts;
    if conflicts.is_empty() {
        branch.move_to(&before, &commit)?;
        updated.commit = Some(commit);
        return Ok(updated);
    }
    let Some(role) = resolver else {
        return Err(Halt::conflict_with(&updated.target, &branch, conflicts));
    };

    // The bee gets the conflicts as a commit with markers, so it needs nothing of git, confined or not.
    colony
        .store
        .change_worktree_note(trace_id, |note| note.conflicts = conflicts.clone())?;
    branch.move_to(&before, &commit)?;
    tell(&format!(
        "{role} is resolving the conflicts in {}",
        text::count(conflicts.len(), "file")
    ));
    let outcome = resolve(colony, request_for(&branch, role, &conflicts), cancel);
    let branch = super::branch_of(colony, trace_id)?;
    let attempt = branch.commit_leftovers()?;
    let has_markers = !branch
        .main
        .files_with_markers(&attempt, &conflicts)?
        .is_empty();
    // A conflict in a binary or a removed file has no marker, so only a change shows that the bee has decided it.
    let touched = branch.main.git.paths_between(&commit, &attempt)?;
    let untouched = conflicts.iter().find(|path| !touched.contains(*path));
    let trouble = match outcome {
        Ok(outcome) if outcome.status != Status::Completed => {
            Some(outcome.error.unwrap_or_default())
        }
        Ok(_) if has_markers => Some("it has left conflict markers".into()),
        Ok(_) => untouched.map(|path| format!("it has not touched {path}")),
        Err(refusal) => Some(refusal),
    };
    if let Some(trouble) = trouble {
        let shelf = branch.shelve(&attempt, "updates")?;
        branch.move_to(&attempt, &before)?;
        colony
            .store
            .change_worktree_note(trace_id, |note| note.conflicts.clear())?;
        let what = format!(
            "`{role}` has not resolved the conflicts ({})",
            text::title(&trouble, 300)
        );
        return Err(Halt::conflict(
            &what,
            conflicts,
            format!(
                "the trace is as it was, and the attempt is in {shelf}; to do it yourself, run `git merge {}` in the trace's worktree",
                updated.target
            ),
        ));
    }
    commit = branch.main.commit_tree(
        &branch.main.tree_of(&attempt)?,
        &[&before, &target],
        &message,
    )?;
    branch.move_to(&attempt, &commit)?;
    colony
        .store
        .change_worktree_note(trace_id, |note| note.conflicts.clear())?;
    Ok(Updated {
        commit: Some(commit),
        resolved: conflicts,
        ..updated
    })
}

fn request_for(branch: &TraceBranch<'_>, role: &str, conflicts: &[String]) -> Request {
    let words = branch.words();
    let body = format!(
        "Resolve merge conflicts. This branch has been merged with newer work, and these files, from the top of the repository, have conflicts:\n\n{}\n\n\
         Keep what both sides meant, and remove every conflict marker. A file with no marker was changed on one side and removed on the other, or is not text. \
         Change nothing else, and do not run git.\n\nThe work of this branch was: {}",
        conflicts.join("\n"),
        words.message()
    );
    let mut request = Request::bee(role)
        .trace(branch.trace_id)
        .body(body)
        .no_bus(true);
    request.worktree = Some(true);
    request.caused_by_confined = branch.is_confined();
    request
}

/// An error is the reason for a refusal.
fn resolve(colony: &Colony, request: Request, cancel: &Cancel) -> Result<Outcome, String> {
    let plan = colony.plan(request).map_err(|error| error.to_string())?;
    let handle = run::start(
        plan,
        run::Options {
            cancel: cancel.clone(),
            ..run::Options::default()
        },
    );
    Ok(handle
        .map_err(|problem: Problem| problem.to_string())?
        .wait())
}
