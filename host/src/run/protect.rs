//! Noticing changes to the files that a bee protects.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::patch::Patch;
use super::verify::{Flaw, Verified};
use crate::base::problem::Problem;
use crate::base::{files, id, text};
use crate::git::Repository;
use crate::model::outcome::Reason;
use crate::plan::Spec;

const MOST_NAMED: usize = 20;
const LARGEST_HASHED: u64 = 64 << 20;

/// The files that `protect` names outright, with their digests. Git would not notice one that it ignores.
#[derive(Clone, Default)]
pub struct NamedFiles(Vec<(PathBuf, Option<String>)>);

impl NamedFiles {
    pub fn read(spec: &Spec) -> Self {
        let written = &spec.proof.protection.written;
        let paths = written
            .iter()
            .map(|entry| PathBuf::from(entry.value.trim().trim_start_matches('/')));
        Self(
            paths
                .map(|path| (path.clone(), digest(spec, &path)))
                .collect(),
        )
    }

    fn changed(&self, spec: &Spec) -> impl Iterator<Item = PathBuf> {
        self.0
            .iter()
            .filter(move |(path, before)| digest(spec, path) != *before)
            .map(|(path, _)| path.clone())
    }
}

fn digest(spec: &Spec, path: &Path) -> Option<String> {
    let bytes = files::read(&spec.site.working_root().join(path), LARGEST_HASHED).ok()??;
    Some(id::sha256(&bytes))
}

/// The protected files that a run has changed, from the colony's root. To put one back is no change.
pub(super) fn touched(spec: &Spec, patch: &Patch, named: &NamedFiles) -> BTreeSet<PathBuf> {
    let root = root_below_top(spec);
    let mut touched: BTreeSet<PathBuf> = named.changed(spec).collect();
    for path in &patch.paths {
        if let Ok(below_root) = Path::new(path).strip_prefix(&root)
            && spec.proof.protection.covers(below_root)
        {
            touched.insert(below_root.into());
        }
    }
    touched.retain(|path| !patch.restored.contains(&*root.join(path).to_string_lossy()));
    touched
}

fn root_below_top(spec: &Spec) -> PathBuf {
    Repository::path_below_top(&spec.site.working_root())
}

pub(super) fn check(spec: &Spec, touched: &BTreeSet<PathBuf>) -> Result<(), Flaw> {
    if touched.is_empty() {
        return Ok(());
    }
    let mut names: Vec<String> = touched
        .iter()
        .take(MOST_NAMED)
        .map(|path| text::one_line(&path.to_string_lossy(), 200))
        .collect();
    if touched.len() > MOST_NAMED {
        names.push(format!("and {} more", touched.len() - MOST_NAMED));
    }
    let names = spec.secrets.hide(&names.join(", ")).into_owned();
    let hint = match spec.site.worktree {
        Some(_) => "restore them, or look at them and merge with `--allow-protected`",
        None => "restore them, or take them out of the bee's `protect`",
    };
    let problem = Problem::new(format!("the run changed protected files: {names}")).hint(hint);
    let repair = format!(
        "The task is not done: you changed files that must stay as they are: {names}\n\nRestore them, also in any commit of yours, remove those that are new, and do the task without changing them."
    );
    Err(Flaw::mendable(Reason::Protected, problem, repair))
}

/// A later run takes the change as given, but a merge must not.
pub(super) fn note_for_the_merge(spec: &Spec, attempt: &Verified) -> Result<(), Problem> {
    let site = &spec.site;
    if site.worktree.is_none() {
        return Ok(());
    }
    let root = root_below_top(spec);
    let from_the_top = |path: &PathBuf| root.join(path).to_string_lossy().into_owned();
    let touched: BTreeSet<String> = attempt.trespass.iter().map(from_the_top).collect();
    let restored = attempt
        .patch
        .iter()
        .flat_map(|patch| patch.restored.clone());
    let restored: BTreeSet<String> = restored.collect();
    if touched.is_empty() && restored.is_empty() {
        return Ok(());
    }
    site.store.change_worktree_note(&site.trace_id, |note| {
        note.restored = &(&note.restored | &restored) - &touched;
        note.trespassed.extend(touched);
    })
}
