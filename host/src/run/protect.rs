//! Noticing changes to the files that a bee protects.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::verify::Flaw;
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

/// The protected files that a run has changed, from the colony's root. `changed` has the paths from
/// the checkout's top that differ in its files or in its commits.
pub(super) fn touched(
    spec: &Spec,
    changed: &BTreeSet<String>,
    named: &NamedFiles,
) -> BTreeSet<PathBuf> {
    let root = root_below_top(spec);
    let mut touched: BTreeSet<PathBuf> = named.changed(spec).collect();
    for path in changed {
        if let Ok(below_root) = Path::new(path).strip_prefix(&root)
            && spec.proof.protection.covers(below_root)
        {
            touched.insert(below_root.into());
        }
    }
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
    let problem = Problem::new(format!("the run changed protected files: {names}"))
        .hint("restore them, or take them out of the bee's `protect`");
    let repair = format!(
        "The task is not done: you changed files that must stay as they are: {names}\n\nRestore them, also in any commit of yours, remove those that are new, and do the task without changing them."
    );
    Err(Flaw::mendable(Reason::Protected, problem, repair))
}

/// A later run takes the change as given, but a merge must not.
pub(super) fn note_for_the_merge(spec: &Spec, touched: &BTreeSet<PathBuf>) -> Result<(), Problem> {
    let site = &spec.site;
    if touched.is_empty() || site.worktree.is_none() {
        return Ok(());
    }
    let root = root_below_top(spec);
    let paths = touched
        .iter()
        .map(|path| root.join(path).to_string_lossy().into_owned());
    site.store
        .change_worktree_note(&site.trace_id, |note| note.trespassed.extend(paths))
}
