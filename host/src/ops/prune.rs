//! Removing what is finished. Live, dirty and unmerged work always stays.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::Colony;
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::run::worktree::Git;
use crate::store::RunDir;
use crate::store::documents::State;

/// Compiled code that has not been used for this long is stale, even if it still fits.
const UNUSED_CODE: Duration = Duration::from_secs(30 * 86_400);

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

/// Without `older_than`, every finished trace goes.
pub fn prune(colony: &Colony, older_than: Option<Duration>, dry_run: bool) -> Pruned {
    // No launch can join a trace meanwhile.
    let _alone = files::lock_dir(&colony.store.dir);
    let live: BTreeSet<String> = colony
        .store
        .all_live()
        .into_iter()
        .map(|entry| entry.trace_id)
        .collect();
    let mut pruned = Pruned {
        dry_run,
        compiled: colony.catalog.loader.stale(UNUSED_CODE),
        ..Pruned::default()
    };
    for trace_id in colony.store.traces() {
        let trace = Trace::new(colony, &trace_id);
        if older_than.is_some_and(|age| {
            trace
                .last_change()
                .elapsed()
                .is_ok_and(|unchanged| unchanged < age)
        }) {
            continue;
        }
        let worktree = trace.worktree.clone();
        let reason = if live.contains(&trace_id) {
            Ok(Some("a run is live"))
        } else {
            trace.reason_to_keep(older_than.is_some())
        };
        match reason.and_then(|reason| {
            if reason.is_none() && !dry_run {
                trace.remove().map(|()| None)
            } else {
                Ok(reason)
            }
        }) {
            Ok(None) => {
                pruned.worktrees.extend(worktree);
                pruned.traces.push(trace_id);
            }
            Ok(Some(reason)) => pruned.kept.push(Kept {
                trace_id,
                message: reason.into(),
            }),
            Err(problem) => pruned.kept.push(Kept {
                trace_id,
                message: problem.to_string(),
            }),
        }
    }
    pruned
        .compiled
        .retain(|path| dry_run || fs::remove_file(path).is_ok());
    pruned
}

struct Trace<'a> {
    colony: &'a Colony,
    id: &'a str,
    folders: Vec<RunDir>,
    worktree: Option<PathBuf>,
    /// The branches that its runs worked on.
    branches: BTreeSet<String>,
}

impl<'a> Trace<'a> {
    fn new(colony: &'a Colony, id: &'a str) -> Self {
        let folders = colony.store.folders(id);
        let worktree =
            Some(colony.config.worktree(id)).filter(|tree| !colony.standalone && tree.exists());
        let branches = folders
            .iter()
            .filter_map(|run| run.meta()?.branch)
            .filter(|branch| !branch.starts_with('-'))
            .collect();
        Self {
            colony,
            id,
            folders,
            worktree,
            branches,
        }
    }

    fn last_change(&self) -> SystemTime {
        let paths = self
            .folders
            .iter()
            .flat_map(|run| [run.0.clone(), run.file(RunDir::EVENTS)]);
        paths
            .filter_map(|path| path.metadata().and_then(|file| file.modified()).ok())
            .max()
            .unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// `aged` says that the user named an age, after which waiting work counts as abandoned.
    fn reason_to_keep(&self, aged: bool) -> Result<Option<&'static str>, Problem> {
        let states: Vec<State> = self
            .folders
            .iter()
            .filter_map(RunDir::status)
            .map(|status| status.state)
            .collect();
        if states
            .iter()
            .any(|state| matches!(state, State::Queued | State::Running))
        {
            return Ok(Some("a run has not ended"));
        }
        let trace = self.colony.store.trace(self.id);
        if trace.has_pending_invite() {
            return Ok(Some("an invite is pending"));
        }
        if !aged
            && (self
                .folders
                .iter()
                .any(|run| run.file(RunDir::DEFERRED).exists())
                || trace.has_open_task()
                || states.is_empty())
        {
            return Ok(Some(
                "it has a task or an event that still waits; `--older-than` removes it all the same",
            ));
        }
        if let Some(tree) = &self.worktree {
            let inside = Git {
                dir: tree,
                ..self.git()
            };
            if !tree.join(".git").exists()
                || !inside
                    .run(&[
                        "status",
                        "--porcelain",
                        "--untracked-files=all",
                        "--ignore-submodules=none",
                    ])?
                    .is_empty()
            {
                return Ok(Some("its worktree has uncommitted changes"));
            }
            if !self.is_merged(&inside.run(&["rev-parse", "HEAD"])?) {
                return Ok(Some("its worktree has unmerged commits"));
            }
        }
        let unmerged = self
            .present_branches()
            .any(|branch| !self.is_merged(&format!("refs/heads/{branch}")));
        Ok(unmerged.then_some("its branch has unmerged commits"))
    }

    fn remove(&self) -> Result<(), Problem> {
        if let Some(tree) = &self.worktree {
            self.git()
                .run(&["worktree", "remove", "--", files::utf8(tree)?])?;
        }
        // Git still lists a worktree whose folder was deleted by hand, and holds on to its branch.
        if self.worktree.is_none() && !self.branches.is_empty() {
            let gone = self.colony.config.worktree(self.id);
            let _ = self
                .git()
                .run(&["worktree", "remove", "--", files::utf8(&gone)?]);
        }
        // A branch that someone has checked out elsewhere just stays.
        self.present_branches()
            .for_each(|branch| drop(self.git().run(&["branch", "--delete", "--", branch])));
        let dir = self.colony.store.dir.join(self.id);
        fs::remove_dir_all(&dir).doing("remove", &dir)
    }

    fn present_branches(&self) -> impl Iterator<Item = &String> {
        self.branches.iter().filter(|branch| {
            self.git()
                .run(&[
                    "show-ref",
                    "--verify",
                    "--quiet",
                    &format!("refs/heads/{branch}"),
                ])
                .is_ok()
        })
    }

    fn is_merged(&self, revision: &str) -> bool {
        self.git()
            .run(&["merge-base", "--is-ancestor", revision, "HEAD"])
            .is_ok()
    }

    fn git(&self) -> Git<'a> {
        Git {
            environ: &self.colony.environ,
            runner: &self.colony.runner,
            dir: self.colony.root(),
        }
    }
}
