//! Carrying a trace's branch between a colony's machines, through `nats.git_remote`. The caller holds the trace.

use super::{TraceBranch, guard};
use crate::base::id;
use crate::base::problem::{Kind, Problem};
use crate::git::{Guarded, Repository};
use crate::plan::{Colony, default_branch};
use crate::store::parcel::Parcel;

/// Refuses a colony whose remote cannot be reached.
pub fn check(colony: &Colony) -> Result<(), Problem> {
    let Some(remote) = &colony.config.manifest.nats.git_remote else {
        return Ok(());
    };
    let reached = main_git(colony).and_then(|git| git.try_to_reach(&remote.value));
    reached.map_err(|problem| problem.at(&remote.at).hint("`nats.git_remote` must be a remote of this clone, to which it can push with no question asked"))
}

/// Brings the trace's branch up to what another machine has pushed. Work of this one's that is not in that is kept under `refs/paseka/`.
pub fn pull(colony: &Colony, trace_id: &str) -> Result<(), Problem> {
    let note = colony.store.worktree_note(trace_id);
    if note.pushed.is_none() || note.discarded.is_some() {
        return Ok(());
    }
    let git = main_git(colony)?;
    let fetched = git.fetch(remote_of(colony), &ref_of(trace_id))?;
    match (TraceBranch::find(colony, trace_id)?, &fetched) {
        (Some(_), None) => {}
        (Some(_), Some(_)) if fetched == note.synced => return Ok(()),
        (Some(branch), Some(commit)) => follow(&branch, commit)?,
        (None, Some(commit)) => start_branch(colony, trace_id, &git, commit)?,
        (None, None) if note.is_settled_everywhere() => {}
        (None, None) => {
            let problem = Problem::of(
                Kind::Git,
                format!("the git remote no longer has {}", ref_of(trace_id)),
            );
            return Err(problem.hint("push it again from the clone that last worked on the trace"));
        }
    }
    colony
        .store
        .change_worktree_note(trace_id, |note| note.synced = fetched)
}

fn follow(branch: &TraceBranch<'_>, commit: &str) -> Result<(), Problem> {
    let own = branch.commit_leftovers()?;
    if branch.main.is_ancestor(commit, &own)? {
        return Ok(());
    }
    if !branch.main.is_ancestor(&own, commit)? {
        let shelf = branch.shelve(&own, "overtaken")?;
        tracing::warn!(
            "{}: another machine has gone on without this one's work, which is kept in {shelf}",
            branch.trace_id
        );
    }
    branch.move_to(&own, commit)
}

fn start_branch(
    colony: &Colony,
    trace_id: &str,
    git: &Guarded,
    commit: &str,
) -> Result<(), Problem> {
    let mut name = default_branch(trace_id);
    if git.has_branch(&name)? {
        name = format!("{name}-{}", id::random_hex::<3>());
    }
    colony.store.note_own_branch(trace_id, Some(&name))?;
    git.move_ref(&format!("refs/heads/{name}"), "", commit)
}

/// Commits what is left, pushes it, and tells the other machines. `confirm` fails unless this one still has the lease.
pub fn push(
    colony: &Colony,
    trace_id: &str,
    confirm: &dyn Fn() -> Result<(), Problem>,
) -> Result<(), Problem> {
    let store = &colony.store;
    if let Some(branch) = TraceBranch::find(colony, trace_id)? {
        let commit = branch.commit_leftovers()?;
        if branch.note().synced.as_ref() != Some(&commit) {
            branch.require_no_copies(&commit)?;
            replace_remote_branch(&branch, &commit, confirm)?;
        }
        store.change_worktree_note(trace_id, |note| {
            (note.pushed, note.synced) = (Some(commit.clone()), Some(commit))
        })?;
    }
    let note = store.worktree_note(trace_id);
    if note.pushed.is_none() {
        return Ok(());
    }
    let confined = store.confined_worktree_mark(trace_id).exists();
    store.share(
        trace_id,
        Parcel::Branch {
            note: Box::new(note),
            confined,
        },
    )
}

/// A bee may have rebased, so this need not be a fast-forward. What someone else has pushed meanwhile is kept on the remote.
fn replace_remote_branch(
    branch: &TraceBranch<'_>,
    commit: &str,
    confirm: &dyn Fn() -> Result<(), Problem>,
) -> Result<(), Problem> {
    let (git, remote, ref_name) = (
        &branch.main,
        remote_of(branch.colony),
        ref_of(branch.trace_id),
    );
    let expected = branch.note().synced;
    confirm()?;
    let Err(refusal) = git.push_over(remote, commit, &ref_name, expected.as_deref()) else {
        return Ok(());
    };
    let present = git.fetch(remote, &ref_name)?;
    if present == expected {
        return Err(refusal);
    }
    confirm()?;
    if let Some(other) = &present
        && !git.is_ancestor(other, commit)?
    {
        let shelf = branch.shelve(other, "overtaken")?;
        git.push(remote, other, &shelf)?;
        tracing::warn!(
            "{}: the remote's branch had other commits, which are now in {shelf}",
            branch.trace_id
        );
    }
    git.push_over(remote, commit, &ref_name, present.as_deref())
}

fn main_git(colony: &Colony) -> Result<Guarded, Problem> {
    let no_repository = || Problem::new("the colony is not in a git repository").hint("clone it");
    guard(
        colony,
        &Repository::containing(colony.root()).ok_or_else(no_repository)?,
    )
}

fn remote_of(colony: &Colony) -> &str {
    colony
        .config
        .manifest
        .nats
        .git_remote
        .as_ref()
        .map_or("", |remote| &remote.value)
}

/// A bee can choose the name of its own branch, but not which of the remote's is replaced.
fn ref_of(trace_id: &str) -> String {
    format!("refs/heads/{}", default_branch(trace_id))
}
