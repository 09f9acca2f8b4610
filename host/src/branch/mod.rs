//! A trace's branch and its worktree: what is on them, and committing what the bees have left.

pub mod remote;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use crate::base::bounds::Bounds;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{id, text};
use crate::git::{GitSandbox, Guarded, Repository, Reviewed, Scratch, Snapshot, Trust};
use crate::plan::Colony;
use crate::run::Settler;
use crate::store::worktrees::WorktreeNote;

/// The trace's lock that a reactor holds for each run, and a command for as long as it changes the branch.
pub const WORK_LOCK: &str = "work";

pub struct TraceBranch<'a> {
    pub colony: &'a Colony,
    pub trace_id: &'a str,
    pub name: String,
    /// Git for the colony's own checkout.
    pub main: Guarded,
    /// `None` if the folder has been removed.
    pub worktree: Option<Repository>,

    /// The worktree has no branch checked out, as in the middle of a rebase.
    is_detached: bool,
}

/// Git for a checkout of the colony's repository, with nothing in effect that an agent configured.
pub fn guard(colony: &Colony, checkout: &Repository) -> Result<Guarded, Problem> {
    let Some(repository) = Repository::containing(colony.root()) else {
        return Err(Problem::new("the colony is not in a git repository").hint("run `git init`"));
    };
    review(colony, &repository, &Bounds::default())?.guard(checkout)
}

/// Finds out which of the repository's git settings are the user's.
pub fn review<'a>(
    colony: &'a Colony,
    repository: &'a Repository,
    bounds: &'a Bounds,
) -> Result<Reviewed<'a>, Problem> {
    let path = colony.store.git_trust_file(repository);
    let trust = Trust {
        environ: &colony.environ,
        runner: &colony.runner,
        bounds,
        repository,
        path: path.clone(),
    };
    trust.review(|| colony.store.git_author(&path))
}

pub fn settler(colony: &Colony) -> Settler<'_> {
    Settler {
        store: &colony.store,
        environ: &colony.environ,
        runner: &colony.runner,
    }
}

/// Takes the trace's lock, unless a run of it is live or someone else has the lock. A chat counts only if `minds_chats`.
pub fn try_to_hold(
    colony: &Colony,
    trace_id: &str,
    minds_chats: bool,
) -> Result<Option<File>, Problem> {
    let store = &colony.store;
    let _no_pruning = store.hold_off_pruning(trace_id, &Bounds::default())?;
    let Some(lock) = store.try_turn(trace_id, WORK_LOCK)? else {
        return Ok(None);
    };
    if live_run(colony, trace_id, minds_chats).is_some() {
        return Ok(None);
    }
    settler(colony).sweep();
    Ok(Some(lock))
}

/// While the result lives, the trace has no live run and none can join it.
pub fn lock_with_no_run(colony: &Colony, trace_id: &str) -> Result<File, Problem> {
    let alone = colony.store.lock_for_pruning(trace_id)?;
    match live_run(colony, trace_id, true) {
        Some(agent_id) => {
            Err(Problem::new(format!("the run {agent_id} is live")).hint("wait for it"))
        }
        None => Ok(alone),
    }
}

/// The id of a run of the trace that is live.
pub fn live_run(colony: &Colony, trace_id: &str, minds_chats: bool) -> Option<String> {
    let is_a_chat = |agent_id: &str| {
        colony
            .store
            .run(trace_id, agent_id)
            .meta()
            .is_some_and(|meta| meta.interactive)
    };
    let mut live = colony.store.all_live().into_iter();
    Some(
        live.find(|entry| {
            entry.trace_id == trace_id && (minds_chats || !is_a_chat(&entry.agent_id))
        })?
        .agent_id,
    )
}

impl<'a> TraceBranch<'a> {
    /// `None` for a trace that has none.
    pub fn find(colony: &'a Colony, trace_id: &'a str) -> Result<Option<Self>, Problem> {
        let folder = colony.worktree(trace_id);
        let mut names = colony.store.own_branches(trace_id);
        let Some(repository) =
            Repository::containing(colony.root()).filter(|_| folder.exists() || !names.is_empty())
        else {
            return Ok(None);
        };
        let worktree = Repository::at(&folder)
            .filter(|checkout| checkout.is_linked() && checkout.git_dir != checkout.common_dir);
        if folder.exists() && worktree.is_none() {
            let problem = Problem::of(
                Kind::Git,
                format!("git no longer knows the worktree {}", folder.display()),
            );
            return Err(problem.hint("a run in the trace repairs that"));
        }
        let main = guard(colony, &repository)?;
        let checked_out = worktree.as_ref().and_then(Repository::branch);
        let is_detached = worktree.is_some() && checked_out.is_none();
        names.extend(checked_out);
        while let Some(name) = names.pop() {
            if worktree.is_some() || main.has_branch(&name)? {
                return Ok(Some(Self {
                    colony,
                    trace_id,
                    name,
                    main,
                    worktree,
                    is_detached,
                }));
            }
        }
        Ok(None)
    }

    pub fn note(&self) -> WorktreeNote {
        self.colony.store.worktree_note(self.trace_id)
    }

    pub fn head(&self) -> Result<String, Problem> {
        self.commit_of(&self.name)
    }

    pub fn commit_of(&self, branch: &str) -> Result<String, Problem> {
        let missing = || {
            Problem::of(
                Kind::NotFound,
                format!("the branch `{branch}` has no commit"),
            )
            .hint("commit on it first")
        };
        self.main.commit_of_branch(branch)?.ok_or_else(missing)
    }

    /// The branch that the trace began from. If that is no branch here, it is the one that is checked out,
    /// as long as that has the commit which the trace began from.
    pub fn target(&self) -> Result<String, Problem> {
        let note = self.note();
        if let Some(base) = &note.base {
            let without_remote = base.strip_prefix("origin/").unwrap_or(base);
            for name in [base, without_remote] {
                if name != self.name && self.main.has_branch(name)? {
                    return Ok(name.into());
                }
            }
        }
        let checked_out = self
            .main
            .repository
            .branch()
            .filter(|branch| *branch != self.name);
        if let Some(branch) = checked_out {
            let has_the_start = match &note.started_at {
                Some(start) => self.main.is_ancestor(start, &self.commit_of(&branch)?)?,
                None => true,
            };
            if has_the_start {
                return Ok(branch);
            }
        }
        let base = note.base.or(note.started_at).unwrap_or("HEAD".into());
        let problem = Problem::new(format!(
            "the trace began from `{base}`, which is no branch here"
        ));
        Err(problem.hint("check out the branch that it belongs to, or name that with `paseka trace merge --into BRANCH`"))
    }

    /// From now on this is its target.
    pub fn aim_at(&self, target: &str) -> Result<(), Problem> {
        if target == self.name || !self.main.has_branch(target)? {
            let problem = Problem::of(
                Kind::NotFound,
                format!("there is no other branch `{target}`"),
            );
            return Err(problem.hint("`git branch` lists them"));
        }
        self.colony
            .store
            .change_worktree_note(self.trace_id, |note| note.base = Some(target.into()))
    }

    /// Refuses a commit that has a file which `worktrees.copy` brought. A bee can have added it.
    pub fn require_no_copies(&self, commit: &str) -> Result<(), Problem> {
        let copied = self.note().copied;
        if copied.is_empty() {
            return Ok(());
        }
        let base = self
            .main
            .fork_point(&self.commit_of(&self.target()?)?, commit)?;
        let changed = self.main.git.paths_between(&base, commit)?;
        let Some(path) = changed.intersection(&copied).next() else {
            return Ok(());
        };
        let problem = Problem::new(format!(
            "a bee has committed `{path}`, which is a copy of an ignored file and may be secret"
        ));
        Err(problem.hint("take it out of the commits in the trace's worktree, and commit the line of `.gitignore` that covers it"))
    }

    /// Whether the target has all that this commit of the branch has.
    pub fn is_merged(&self, commit: &str) -> Result<bool, Problem> {
        let target = self.commit_of(&self.target()?)?;
        if let Some((merged, result)) = self.note().merged
            && merged == commit
            && self.main.is_ancestor(&result, &target).unwrap_or(false)
        {
            return Ok(true);
        }
        self.main.is_ancestor(commit, &target)
    }

    /// The tree of the trace's files as they are, committed or not. No ref and no file changes.
    pub fn current_tree(&self, head: &str) -> Result<String, Problem> {
        let committed = self.main.tree_of(head)?;
        let Some(checkout) = &self.worktree else {
            return Ok(committed);
        };
        let parent = self.colony.store.scratch_dir("");
        crate::base::files::private_dir(&parent)?;
        let folder = tempfile::tempdir_in(&parent).doing("write in", &parent)?;
        let (git, _sandbox) = self.inside(checkout, &[folder.path()])?;
        let scratch = Scratch {
            quick: folder.path().into(),
            roomy: folder.path().into(),
        };
        let snapshot = Snapshot::take(&git, scratch, Vec::new())?;
        if let Some(why) = &snapshot.omission {
            let problem = Problem::new(format!(
                "not all files of {} can be committed: {why}",
                checkout.top.display()
            ));
            return Err(problem.hint("remove them, or have git ignore them"));
        }
        snapshot.leave_out(&git, &self.uncommitted_copies(head)?)?;

        let tree = snapshot.tree(&git)?;
        if tree != committed {
            self.main.take_in(&snapshot.pack(&git, &tree, head)?)?;
        }
        Ok(tree)
    }

    /// Commits what the bees have left uncommitted, and gives the branch's commit. The caller holds the trace.
    pub fn commit_leftovers(&self) -> Result<String, Problem> {
        if self.is_detached {
            let folder = self.colony.worktree(self.trace_id);
            let problem =
                Problem::new(format!("the worktree {} is on no branch", folder.display()));
            return Err(problem.hint("finish any rebase there, or run `git switch -c NAME`"));
        }

        self.require_settled()?;
        let head = self.head()?;
        let tree = self.current_tree(&head)?;
        let Some(checkout) = self.worktree.as_ref().filter(|_| {
            self.main
                .tree_of(&head)
                .is_ok_and(|committed| committed != tree)
        }) else {
            return Ok(head);
        };
        let commit = self
            .main
            .commit_tree(&tree, &[&head], &self.words().message())?;
        self.main.move_ref(&self.ref_name(), &head, &commit)?;
        guard(self.colony, checkout)?.restore_index()?;
        Ok(commit)
    }

    /// Moves the branch and its files to another commit. All must have been committed.
    pub fn move_to(&self, from: &str, to: &str) -> Result<(), Problem> {
        if let Some(checkout) = &self.worktree {
            let (git, _sandbox) = self.inside(checkout, &[&checkout.top, &checkout.git_dir])?;
            git.switch_files(from, to)?;
        }
        self.main.move_ref(&self.ref_name(), from, to)
    }

    /// Keeps a commit under `refs/paseka/`, and gives the ref.
    pub fn shelve(&self, commit: &str, shelf: &str) -> Result<String, Problem> {
        let plain_name = self
            .trace_id
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        let name = format!("refs/paseka/{shelf}/{plain_name}-{}", id::new());
        self.main.move_ref(&name, "", commit)?;
        Ok(name)
    }

    /// Whether the worktree has a repository in it with work that no commit of the trace holds.
    pub fn has_nested_work(&self) -> Result<bool, Problem> {
        let Some(checkout) = &self.worktree else {
            return Ok(false);
        };
        guard(self.colony, checkout)?
            .has_nested_work(&self.colony.store.dir, self.note().submodules_at)
    }

    pub fn is_confined(&self) -> bool {
        self.colony
            .store
            .confined_worktree_mark(self.trace_id)
            .exists()
    }

    /// What the trace is called and what it has done, for a commit or a pull request.
    pub fn words(&self) -> Words {
        let trace = self.colony.store.trace(self.trace_id);
        let runs = self.colony.store.folders(self.trace_id);
        let first_task = || {
            runs.iter()
                .find_map(|run| text::non_empty(run.request()?.task))
        };
        let title = text::non_empty(trace.title())
            .or_else(first_task)
            .unwrap_or_default();
        let has_changed_files = |run: &&crate::store::RunDir| {
            run.result()
                .is_some_and(|result| result.changed.is_some_and(|changed| changed.files > 0))
        };
        let last_answer = || Some(runs.iter().rfind(has_changed_files)?.result()?.summary);
        let summary = trace
            .newest("trace.summary", "summary")
            .map(String::from)
            .or_else(last_answer);
        Words {
            title: text::non_empty(text::title(&title, 100))
                .unwrap_or_else(|| format!("Work of the trace {}", self.trace_id)),
            summary: text::clip(&summary.unwrap_or_default(), 16 << 10).into(),
        }
    }

    /// The worktree's own `.gitignore` may not cover them.
    fn uncommitted_copies(&self, head: &str) -> Result<BTreeSet<String>, Problem> {
        let copied = self.note().copied;
        if copied.is_empty() {
            return Ok(copied);
        }
        Ok(&copied - &self.main.git.paths_in(head)?)
    }

    fn ref_name(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// A confined run's commits must be on the branch before anything is put on top of them.
    fn require_settled(&self) -> Result<(), Problem> {
        let colony = self.colony;
        let settler = settler(colony);
        let warnings = settler.recover(self.trace_id);
        if settler.unsettled(self.trace_id).is_empty() {
            return Ok(());
        }
        Err(Problem::of(
            Kind::Git,
            format!(
                "the work of a confined run has not been taken in: {}",
                warnings.join("; ")
            ),
        ))
    }

    /// Git that reads the worktree's files. If a confined agent wrote those, it is confined too.
    fn inside(
        &self,
        checkout: &Repository,
        writable: &[&Path],
    ) -> Result<(Guarded, Option<GitSandbox>), Problem> {
        let colony = self.colony;
        let git = guard(colony, checkout)?;
        if !self.is_confined() {
            return Ok((git, None));
        }
        let sandbox = GitSandbox::start(
            &colony.environ,
            &colony.runner,
            &Bounds::default(),
            checkout,
            writable,
        )?;
        Ok((sandbox.confine(git), Some(sandbox)))
    }
}

pub struct Words {
    /// One line.
    pub title: String,
    pub summary: String,
}

impl Words {
    pub fn message(&self) -> String {
        format!("{}\n\n{}", self.title, self.summary)
    }
}
