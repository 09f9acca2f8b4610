//! Removing what is finished. Live, dirty and unmerged work always stays.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use crate::base::bounds::Bounds;

use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::branch::WORK_LOCK;
use crate::config::bee::Bee;
use crate::git::{GitSandbox, Guarded, Repository, Reviewed, Trust};
use crate::model::event::{Event, EventType, KILL, PURGED, Payload};
use crate::model::ledger;
use crate::model::task::TaskStatus;
use crate::plan::Colony;
use crate::queue::intake::{self, WORKER_LOCK};
use crate::queue::route;
use crate::queue::{self, Backend};
use crate::store::RunDir;
use crate::store::documents::State;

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

/// What the queue had when the prune began.
struct Queued {
    read_at: SystemTime,
    /// It has none if the colony has no queue, and an error if that cannot be asked.
    backend: Result<Option<Box<dyn Backend>>, Problem>,
    /// The traces with an event that a reactor is still to act on.
    traces: HashSet<String>,
    /// The traces with any event that is unanswered.
    mentioned: HashSet<String>,
}

impl Queued {
    fn read(colony: &Colony) -> Self {
        let mut queued = Self {
            read_at: SystemTime::now(),
            backend: Ok(None),
            traces: HashSet::new(),
            mentioned: HashSet::new(),
        };
        if colony.store.has_queue() {
            queued.backend = queued.ask(colony).map(Some);
        }
        queued
    }

    fn ask(&mut self, colony: &Colony) -> Result<Box<dyn Backend>, Problem> {
        let backend = queue::open(colony)?;
        let bees = colony.config.bees_as_they_are();
        for event in backend.unanswered()? {
            if calls_for_a_run(colony, &bees, &event) {
                self.traces.insert(event.trace_id.clone());
            }
            self.mentioned.insert(event.trace_id);
        }
        Ok(backend)
    }

    /// The trace's unanswered events must not bring it back.
    fn forget(&self, colony: &Colony, trace_id: &str) -> Result<(), Problem> {
        let Ok(Some(backend)) = &self.backend else {
            return Ok(());
        };
        // The account goes for every machine, so the trace must start afresh on each.
        let store = &colony.store;
        if store.is_shared && !store.trace(trace_id).is_purged {
            let end = Event::new(
                trace_id,
                ledger::CLI,
                EventType::Signal,
                Payload::new(PURGED, ()),
            );
            store.log(trace_id, ledger::CLI, true)?.publish(end)?;
        }
        if store.is_shared || (store.is_on_nats && self.mentioned.contains(trace_id)) {
            let mark = colony.store.pruned_dir().join(trace_id);
            files::replace_json(&mark, &jiff::Timestamp::now())?;
        }
        backend.forget(trace_id)
    }

    fn remove_spent_marks(&self, colony: &Colony) {
        let dir = colony.store.pruned_dir();
        for trace_id in files::visible_names(&dir) {
            if self.backend.is_ok() && !self.mentioned.contains(&trace_id) {
                let _ = fs::remove_file(dir.join(trace_id));
            }
        }
    }
}

/// A verdict calls for a run only through a task that is open, and that keeps its trace by itself.
fn calls_for_a_run(colony: &Colony, bees: &[Bee], event: &Event) -> bool {
    let is_a_verdict =
        [ledger::COMPLETED, ledger::STATUS, KILL].contains(&event.payload.kind.as_str());
    let may_invite = colony
        .config
        .manifest
        .auto_invites
        .iter()
        .any(|rule| rule.value.when.matches(event.r#type, &event.payload.kind));
    may_invite
        || !route::subscribers(colony, bees, event).is_empty()
        || (intake::matters(colony, bees, event) && !is_a_verdict)
}
/// Git for the colony's repository. Its settings are reviewed when a trace first needs it.
struct LazyGit<'a> {
    colony: &'a Colony,
    repository: Option<&'a Repository>,
    bounds: &'a Bounds,
    reviewed: OnceCell<Result<Reviewed<'a>, Problem>>,
}

impl<'a> LazyGit<'a> {
    fn main(&self) -> Result<Guarded, Problem> {
        self.guard(self.repository()?)
    }

    fn guard(&self, checkout: &Repository) -> Result<Guarded, Problem> {
        match self.reviewed.get_or_init(|| self.review()) {
            Ok(reviewed) => reviewed.guard(checkout),
            Err(problem) => Err(problem.clone()),
        }
    }

    fn review(&self) -> Result<Reviewed<'a>, Problem> {
        let colony = self.colony;
        let repository = self.repository()?;
        let path = colony.store.git_trust_file(repository);
        let trust = Trust {
            environ: &colony.environ,
            runner: &colony.runner,
            bounds: self.bounds,
            repository,
            path: path.clone(),
        };
        trust.review(|| colony.store.git_author(&path))
    }

    fn repository(&self) -> Result<&'a Repository, Problem> {
        self.repository
            .ok_or_else(|| Problem::new("the colony is no longer in a git repository"))
    }
}

struct Trace<'a, 'git> {
    colony: &'a Colony,
    git: &'a LazyGit<'git>,
    id: &'a str,
    folders: Vec<RunDir>,
    worktree: Option<PathBuf>,
}

impl<'a, 'git> Trace<'a, 'git> {
    fn new(colony: &'a Colony, git: &'a LazyGit<'git>, id: &'a str) -> Self {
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

    fn is_younger_than(&self, age: Duration) -> bool {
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

    fn prune(&self, options: Options, queued: &Queued) -> Result<(), Keep> {
        self.check_queue(queued)?;
        let settler = super::settler(self.colony);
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
        super::tear_down(self.colony, self.id)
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
        let is_its_cue = |cue: &super::cues::CueRow| cue.standing.as_deref() == Some(self.id);
        super::cues::list(self.colony).iter().any(is_its_cue)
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
