//! Which protected files a trace would change in its target.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Halt, Obstacle};
use crate::base::problem::{Findings, Problem};
use crate::base::text;
use crate::branch::TraceBranch;
use crate::git::Repository;
use crate::plan::Protection;
use crate::store::Summary;

const MOST_FILES_IN_A_HINT: usize = 20;

pub struct Trespass {
    what: &'static str,
    files: Vec<String>,
}

impl Trespass {
    /// `changed` has the paths that the trace would change in `base`, the commit of its target.
    pub fn find(
        branch: &TraceBranch<'_>,
        base: &str,
        changed: &BTreeSet<String>,
    ) -> Result<Option<Self>, Problem> {
        let mut what = "a run has changed protected files";
        let mut files = Vec::from_iter(changed & &branch.note().trespassed);
        if files.is_empty() && target_has_moved_one(branch, base)? {
            files = protected_for(branch, changed, |_| true);
        }
        if files.is_empty() {
            what = "a run that was cut off may have changed protected files";
            files = protected_for(branch, changed, is_unjudged);
        }
        Ok((!files.is_empty()).then_some(Self { what, files }))
    }

    pub fn warning(&self) -> String {
        super::with_files(self.what, &self.files)
    }

    pub fn into_halt(self, branch: &TraceBranch<'_>, base: &str) -> Result<Halt, Problem> {
        let restore = how_to_restore(branch, base, &self.files)?;
        let hint = format!("{restore}, or look at them and merge with `--allow-protected`");
        Ok(Halt::over_files(
            Obstacle::Protected,
            self.what,
            self.files,
            hint,
        ))
    }
}

/// Git follows a rename, so a change to such a file would land under another name.
fn target_has_moved_one(branch: &TraceBranch<'_>, base: &str) -> Result<bool, Problem> {
    let note = branch.note();
    let Some(start) = note.started_at.filter(|_| !note.trespassed.is_empty()) else {
        return Ok(false);
    };
    let git = &branch.main.git;
    for path in git
        .paths_between(&start, base)?
        .intersection(&note.trespassed)
    {
        if !git.has_committed(base, Path::new(path))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A person has watched a chat, so that does not count.
fn is_unjudged(run: &Summary) -> bool {
    run.has_unknown_changes() && !run.interactive
}

/// Those of the paths that are protected by the bee of a run that `counts`.
fn protected_for(
    branch: &TraceBranch<'_>,
    paths: &BTreeSet<String>,
    counts: fn(&Summary) -> bool,
) -> Vec<String> {
    let colony = branch.colony;
    let mut roles = BTreeSet::new();
    for run in colony.store.folders(branch.trace_id) {
        if run.summary().as_ref().is_some_and(counts)
            && let Some(request) = run.request()
        {
            roles.insert(request.bee_stem().to_owned());
        }
    }

    let mut findings = Findings::default();
    let mut patterns = Vec::new();
    for role in roles {
        if let Some(bee) = colony.config.bee(&role, &mut findings) {
            patterns.extend(bee.protect.iter().cloned());
        }
    }
    let protection = Protection::new(&patterns, &mut findings);
    let root = Repository::path_below_top(colony.root());
    let is_protected = |path: &&String| {
        let below_root = Path::new(path).strip_prefix(&root);
        below_root.is_ok_and(|path| protection.covers(path))
    };
    paths.iter().filter(is_protected).cloned().collect()
}

/// The change is committed by now, so a plain `git restore` would do nothing.
fn how_to_restore(
    branch: &TraceBranch<'_>,
    base: &str,
    files: &[String],
) -> Result<String, Problem> {
    let head = branch.head()?;
    let start = branch.main.fork_point(base, &head)?;
    let own_changes = branch.main.git.paths_between(&start, &head)?;
    let can_be_named =
        files.len() <= MOST_FILES_IN_A_HINT && files.iter().all(|file| own_changes.contains(file));
    let Some(worktree) = branch.worktree.as_ref().filter(|_| can_be_named) else {
        return Ok(format!("restore them from {start} on the trace's branch"));
    };
    let (folder, source) = (worktree.top.to_string_lossy(), format!("--source={start}"));
    let mut words = vec![
        "git",
        "-C",
        &folder,
        "--literal-pathspecs",
        "restore",
        &source,
        "--",
    ];
    words.extend(files.iter().map(String::as_str));
    Ok(format!("restore them with `{}`", text::shell_line(&words)))
}
