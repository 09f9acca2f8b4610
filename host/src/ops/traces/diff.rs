//! All that a trace has changed, and knowing again what a person has seen of it.

use std::fs::File;
use std::io::Read;

use serde::Serialize;

use super::{Halt, Obstacle};
use crate::base::problem::Problem;
use crate::branch::{self, TraceBranch};
use crate::git::PatchForm;
use crate::plan::Colony;

/// git shortens an id to no fewer digits than this.
const SHORTEST_ID: usize = 7;

#[derive(Serialize)]
pub struct Diff<Patch> {
    pub branch: String,
    /// The branch that a merge would move, unless that must be named first.
    pub target: Option<String>,
    /// The commit that it is against.
    pub base: String,
    /// The branch's last commit, or one that stands for that with the uncommitted files.
    pub commit: String,
    pub files: Vec<String>,
    #[serde(flatten)]
    pub patch: Patch,
}

#[derive(Serialize)]
pub struct PatchText {
    pub patch: String,
    /// Only its start is here.
    pub cut: bool,
}

impl PatchText {
    pub fn read(file: File, limit: u64) -> Result<Self, Problem> {
        let unreadable = |error| Problem::system("read the patch", &error);
        let size = file.metadata().map_err(unreadable)?.len();
        let mut bytes = Vec::new();
        file.take(limit)
            .read_to_end(&mut bytes)
            .map_err(unreadable)?;
        Ok(Self {
            patch: String::from_utf8_lossy(&bytes).into_owned(),
            cut: size > limit,
        })
    }
}

impl Diff<File> {
    /// With at most `limit` bytes of the patch.
    pub fn into_text(self, limit: u64) -> Result<Diff<PatchText>, Problem> {
        Ok(Diff {
            branch: self.branch,
            target: self.target,
            base: self.base,
            commit: self.commit,
            files: self.files,
            patch: PatchText::read(self.patch, limit)?,
        })
    }
}

/// All that the trace has changed since it left its target. No ref and no file changes.
pub fn diff(colony: &Colony, trace_id: &str, form: PatchForm) -> Result<Diff<File>, Problem> {
    crate::ops::require_trace(colony, trace_id)?;
    let note = colony.store.worktree_note(trace_id);
    if colony.store.is_shared
        && note.pushed != note.synced
        && let Some(_held) = branch::try_to_hold(colony, trace_id, true)?
    {
        branch::remote::pull(colony, trace_id)?;
    }

    let branch = super::branch_of(colony, trace_id)?;
    let git = &branch.main;
    let head = branch.head()?;
    let base = git.fork_point(&compared_commit(&branch, &head)?, &head)?;
    let tree = branch.current_tree(&head)?;
    let patch = git.patch_between(&base, &tree, form, &colony.store.dir)?;
    let files = Vec::from_iter(git.git.paths_between(&base, &tree)?);
    let is_all_committed = tree == git.tree_of(&head)?;
    let commit = if is_all_committed {
        head
    } else {
        git.stand_in_commit(&tree, &head)?
    };
    Ok(Diff {
        target: branch.target().ok(),
        branch: branch.name,
        base,
        commit,
        files,
        patch,
    })
}

/// The target's commit. Once the trace is merged, the target has it all, so this is the target as it was before.
fn compared_commit(branch: &TraceBranch<'_>, head: &str) -> Result<String, Problem> {
    let note = branch.note();
    if let Some((merged, result)) = &note.merged
        && merged == head
        && branch.worktree.is_none()
        && let Some(before) = branch.main.git.commit_of(&format!("{result}^"))?
    {
        return Ok(before);
    }
    match (branch.target(), note.started_at) {
        (Err(_), Some(start)) => Ok(start),
        (target, _) => branch.commit_of(&target?),
    }
}

/// `commit` has all of the trace's files. `seen` is the commit that a person's diff named, or the start of its id.
pub(in crate::ops) fn require_seen(
    branch: &TraceBranch<'_>,
    commit: &str,
    seen: Option<&str>,
) -> Result<(), Halt> {
    let Some(seen) = seen.map(str::to_ascii_lowercase) else {
        return Ok(());
    };
    let is_seen = |id: &str| seen.len() >= SHORTEST_ID && id.starts_with(&seen);
    if is_seen(commit) {
        return Ok(());
    }
    // The files that were uncommitted then may be all that this commit adds.
    let git = &branch.main;
    if let Some(parent) = git.git.commit_of(&format!("{commit}^"))?
        && is_seen(&git.stand_in_commit(&git.tree_of(commit)?, &parent)?)
    {
        return Ok(());
    }
    let problem = Problem::new(format!(
        "the trace has changed: it is at {commit}, and not at {seen}"
    ))
    .hint("look at its diff again");
    Err(Halt::failed(Obstacle::Changed, problem))
}
