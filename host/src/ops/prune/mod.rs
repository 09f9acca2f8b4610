//! Removing what is finished. Live, dirty and unmerged work always stays.

mod git;
mod queued;
mod trace;

use std::cell::OnceCell;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use self::git::LazyGit;
use self::queued::Queued;
use self::trace::Trace;
use crate::base::bounds::Bounds;
use crate::base::problem::Problem;
use crate::git::Repository;
use crate::plan::Colony;
use crate::queue::{self};

/// Compiled code that has not been used for this long is stale, even if it still fits.
const UNUSED_CODE: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, Copy)]
pub struct Options {
    /// Without it, every finished trace goes. With it, waiting work counts as abandoned.
    pub older_than: Option<Duration>,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pruned {
    pub dry_run: bool,
    pub traces: Vec<String>,
    pub worktrees: Vec<PathBuf>,
    pub compiled: Vec<PathBuf>,
    pub kept: Vec<Kept>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    pub trace_id: String,
    pub message: String,
}

/// Why a trace stays.
struct Keep(String);

impl From<&str> for Keep {
    fn from(reason: &str) -> Self {
        Self(reason.into())
    }
}

impl From<Problem> for Keep {
    fn from(problem: Problem) -> Self {
        Self(problem.to_string())
    }
}

pub fn prune(colony: &Colony, options: Options) -> Pruned {
    let queued = Queued::read(colony);

    if !options.dry_run {
        queued.remove_spent_marks(colony);
    }
    let repository = Repository::containing(colony.root());
    let bounds = Bounds::default();
    let git = LazyGit {
        colony,
        repository: repository.as_ref(),
        bounds: &bounds,
        reviewed: OnceCell::new(),
    };

    let mut pruned = Pruned {
        dry_run: options.dry_run,
        ..Pruned::default()
    };
    for trace_id in colony.store.traces() {
        // Nothing can join this trace meanwhile.
        let _alone = colony.store.lock_for_pruning(&trace_id);
        let trace = Trace::new(colony, &git, &trace_id);
        if options
            .older_than
            .is_some_and(|age| trace.is_younger_than(age))
        {
            continue;
        }
        match trace.prune(options, &queued) {
            Ok(()) => {
                pruned.worktrees.extend(trace.worktree);
                pruned.traces.push(trace_id);
            }
            Err(Keep(message)) => pruned.kept.push(Kept { trace_id, message }),
        }
    }

    if let Err(problem) = queue::nats::forward(colony) {
        tracing::debug!("{problem}");
    }
    for path in colony.catalog.loader.stale(UNUSED_CODE) {
        if options.dry_run || fs::remove_file(&path).is_ok() {
            pruned.compiled.push(path);
        }
    }
    pruned
}
