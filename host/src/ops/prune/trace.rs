//! Deciding whether one trace can go, and removing it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::git::LazyGit;
use super::queued::Queued;
use super::{Keep, Options};
use crate::base::problem::{Doing, Problem};
use crate::branch::WORK_LOCK;
use crate::git::{GitSandbox, Repository};
use crate::model::ledger;
use crate::model::task::TaskStatus;
use crate::plan::Colony;
use crate::queue::intake::WORKER_LOCK;
use crate::store::RunDir;
use crate::store::documents::State;

pub(super) struct Trace<'a, 'git> {
    colony: &'a Colony,
    git: &'a LazyGit<'git>,
    id: &'a str,
    folders: Vec<RunDir>,
    pub worktree: Option<PathBuf>,
}

impl<'a, 'git> Trace<'a, 'git> {
    pub fn new(colony: &'a Colony, git: &'a LazyGit<'git>, id: &'a str) -> Self {
        let worktree = colony.worktree(id);
        let has_worktree = worktree.exists();
        Self {
            colony,
            git,
            id,
            folders: colony.store.folders(id),
            worktree: has_worktree.then_some(worktree),
        }
    }

    pub fn is_younger_than(&self, age: Duration) -> bool {
        self.last_change()
            .elapsed()
            .is_ok_and(|unchanged| unchanged < age)
    }

    fn last_change(&self) -> SystemTime {
        let mut last_change = SystemTime::UNIX_EPOCH;
        for run in &self.folders {
            for path in [run.path.clone(), run.file(RunDir::EVENTS)] {
                if let Ok(modified) = path.metadata().and_then(|file| file.modified()) {
                    last_change = last_change.max(modified);
                }
            }
        }
        last_change
    }

    fn check_queue(&self, queued: &Queued) -> Result<(), Keep> {
        let store = &self.colony.store;
        if store
            .all_live()
            .iter()
            .any(|entry| entry.trace_id == self.id)
        {
            return Err("a run is live".into());
        }
        if store.is_taken(self.id, WORKER_LOCK)
            || store.is_taken(self.id, WORK_LOCK)
            || self.last_change() > queued.read_at
        {
            return Err("it is in use".into());
        }
        if let Err(problem) = &queued.backend {
            return Err(Keep(format!(
                "it may have queued work: {}",
                problem.message
            )));
        }
        if queued.traces.contains(self.id) || store.starved_mark(self.id).exists() {
            return Err(
                "it has queued work; `paseka run` does that, and `paseka kill` drops it".into(),
            );
        }
        Ok(())
    }

    pub fn prune(&self, options: Options, queued: &Queued) -> Result<(), Keep> {
        self.check_queue(queued)?;
        let settler = crate::branch::settler(self.colony);
        if !options.dry_run {
            settler.recover(self.id);
        }
        if !settler.unsettled(self.id).is_empty() {
            return Err("the work of a confined run has not been taken in".into());
        }
        self.check_runs(options)?;

        self.check_remote()?;
        if let Some(tree) = &self.worktree {
            self.check_worktree(tree)?;
        }
        let branches = self.own_branches()?;
        for branch in &branches {
            if !self.has_merged(&format!("refs/heads/{branch}"))? {
                return Err("its branch has unmerged commits".into());
            }
        }
        if !options.dry_run {
            self.tear_down()?;
            queued.forget(self.colony, self.id)?;
            self.remove(&branches)?;
        }
        Ok(())
    }

    /// A worktree whose teardown fails stays, so that what it has set up is not forgotten.
    fn tear_down(&self) -> Result<(), Keep> {
        if self.worktree.is_none() {
            return Ok(());
        }
        crate::ops::tear_down(self.colony, self.id)
            .map_err(|error| Keep(format!("its teardown failed: {error}")))
    }

    /// Whether `trace merge` has landed this very commit, or the checked-out commit has its changes.
    fn has_merged(&self, revision: &str) -> Result<bool, Problem> {
        let main = self.git.main()?;
        if let Some((merged, result)) = self.colony.store.worktree_note(self.id).merged
            && main.git.commit_of(revision)? == Some(merged)
            && main
                .git
                .run(&[
                    "for-each-ref",
                    "--count=1",
                    "--contains",
                    &result,
                    "refs/heads",
                ])
                .is_ok_and(|holder| !holder.is_empty())
        {
            return Ok(true);
        }
        main.has_merged(revision, &self.colony.store.dir)
    }

    fn is_standing(&self) -> bool {
        let is_its_cue = |cue: &crate::ops::cues::CueRow| cue.standing.as_deref() == Some(self.id);
        crate::ops::cues::list(self.colony).iter().any(is_its_cue)
    }

    /// Another machine may have work on it that this one has never fetched.
    fn check_remote(&self) -> Result<(), Keep> {
        let note = self.colony.store.worktree_note(self.id);
        let Some(commit) = note
            .pushed
            .as_ref()
            .filter(|_| !note.is_settled_everywhere())
        else {
            return Ok(());
        };
        if self.git.main()?.git.commit_of(commit)?.is_some() && self.has_merged(commit)? {
            return Ok(());
        }
        Err("its branch on the git remote has unmerged commits".into())
    }

    fn check_runs(&self, options: Options) -> Result<(), Keep> {
        let statuses = self.folders.iter().filter_map(RunDir::status);
        let states: Vec<State> = statuses.map(|status| status.state).collect();
        if states.contains(&State::Queued) || states.contains(&State::Running) {
            return Err("a run has not ended".into());
        }
        let events = self.colony.store.trace(self.id);
        if events.has_pending_invite() {
            return Err("an invite is pending".into());
        }

        let has_deferred_events = self.folders.iter().any(|run| run.has(RunDir::DEFERRED));
        let tasks = events.ledger();
        let is_under_way = |entry: &ledger::Entry| {
            entry.status == TaskStatus::Running || entry.status == TaskStatus::Blocked
        };
        if tasks.open_work().any(is_under_way) {
            return Err("it has a task that is under way; `paseka task cancel` ends that".into());
        }
        let has_open_task = !tasks.is_killed && tasks.open_work().next().is_some();
        let has_waiting_work = has_deferred_events
            || has_open_task
            || (states.is_empty() && tasks.entries().is_empty() && !events.is_purged);
        if events.of_kind(ledger::ENERGY_SEEDED).next().is_some()
            && options.older_than.is_none()
            && self.is_standing()
        {
            return Err(
                "it is a cue's standing trace; `--older-than` removes it all the same".into(),
            );
        }
        if has_waiting_work && options.older_than.is_none() {
            let reason = "it has a task or an event that still waits; `--older-than` removes it \
                all the same";
            return Err(reason.into());
        }
        Ok(())
    }

    fn check_worktree(&self, tree: &Path) -> Result<(), Keep> {
        const DIRTY: &str = "its worktree has uncommitted changes";
        const UNLINKED: &str = "git no longer knows its worktree; a run in the trace repairs that";
        let checkout = Repository::at(tree)
            .filter(Repository::is_linked)
            .ok_or(UNLINKED)?;
        let is_of_this_repository = self.git.repository.is_some_and(|main| {
            main.common_dir
                .canonicalize()
                .is_ok_and(|dir| dir == checkout.common_dir)
        });
        if !is_of_this_repository || checkout.git_dir == checkout.common_dir {
            return Err("its worktree is of another repository; run `prune` there".into());
        }
        if checkout.is_locked() {
            return Err("its worktree is locked; `git worktree unlock` frees it".into());
        }
        let mut inside = self.git.guard(&checkout)?;
        let colony = self.colony;
        if colony.store.confined_worktree_mark(self.id).exists() {
            inside = GitSandbox::start(
                &colony.environ,
                &colony.runner,
                self.git.bounds,
                &checkout,
                &[],
            )?
            .confine(inside);
        }
        if inside.has_uncommitted_changes()? {
            return Err(DIRTY.into());
        }
        if inside.has_unwatched_file(&self.colony.store.dir)? {
            let reason = "its worktree has a file marked assume-unchanged or skip-worktree, which \
                          may have changed";
            return Err(reason.into());
        }
        if !self.has_merged(&inside.head()?)? {
            return Err("its worktree has unmerged commits".into());
        }
        if inside.has_nested_work(
            &colony.store.dir,
            colony.store.worktree_note(self.id).submodules_at,
        )? {
            let reason = "its worktree holds a submodule or another repository, which may have \
                work of its own";
            return Err(reason.into());
        }
        Ok(())
    }

    /// The branches that paseka made for the trace, and that still exist.
    fn own_branches(&self) -> Result<BTreeSet<String>, Problem> {
        let mut present = BTreeSet::new();
        if (self.colony.standalone && self.worktree.is_none()) || self.git.repository.is_none() {
            return Ok(present);
        }
        for branch in self.colony.store.own_branches(self.id) {
            if self.git.main()?.has_branch(&branch)? {
                present.insert(branch);
            }
        }
        Ok(present)
    }

    fn remove(&self, branches: &BTreeSet<String>) -> Result<(), Problem> {
        if let Some(tree) = &self.worktree {
            self.git.main()?.remove_worktree(tree)?;
        } else if !branches.is_empty() {
            // Git still lists a worktree whose folder was deleted by hand, and holds its branch.
            let _ = self
                .git
                .main()?
                .remove_worktree(&self.colony.worktree(self.id));
        }
        for branch in branches {
            // A branch that someone has checked out elsewhere just stays.
            let _ = self.git.main()?.delete_branch(branch);
        }
        self.colony.store.mark_as_open(self.id, false);

        let dir = self.colony.store.trace_dir(self.id);
        fs::remove_dir_all(&dir).doing("remove", &dir)
    }
}
