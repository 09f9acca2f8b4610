//! A trace's git worktree: joining it, making it, and mending it without the loss of any work.

use std::fs::File;
use std::path::Path;

use super::Run;
use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::config::{DIR, root};
use crate::git::{self, Git, Guarded, Registration, Repository, Reviewed};
use crate::plan::Worktree;
use crate::store::ignored_dir;

/// Git for the colony's own checkout, and the review by which others are guarded.
pub(super) struct Main<'a> {
    pub git: Guarded,
    pub reviewed: &'a Reviewed<'a>,
}

/// The commit that `--base` names, if a worktree is to be made from one. It refuses a launch whose
/// workspace would be missing from a new worktree of `main`.
pub(super) fn starting_point(
    run: &Run,
    main: Option<&Repository>,
    warnings: &mut Vec<Problem>,
) -> Result<Option<String>, Problem> {
    let site = &run.spec.site;
    let (Some(tree), Some(main)) = (&site.worktree, main) else {
        return Ok(None);
    };
    if tree.path.exists() {
        if tree.base.is_some() && tree.base != site.store.worktree_note(&site.trace_id).base {
            warnings.push(
                Problem::new("`--base` has no effect, since the trace has its worktree already")
                    .hint("use another `--trace`"),
            );
        }
        return Ok(None);
    }
    let git = Git::new(&run.spec.environ, &run.runner, &main.top, &run.bounds)?;
    let mut start = None;
    if let Some(base) = &tree.base {
        let unknown = || {
            Problem::of(
                Kind::NotFound,
                format!("`--base` names `{base}`, and git knows no such commit"),
            )
            .hint("give a branch, a tag or a commit; a remote's may need `git fetch`")
        };
        start = Some(git.commit_of(base)?.ok_or_else(unknown)?);
    }
    let below_top = site
        .workspace
        .strip_prefix(&tree.path)
        .unwrap_or(Path::new(""));
    if git.has_committed(start.as_deref().unwrap_or("HEAD"), below_top)? {
        return Ok(start);
    }
    let what = if below_top.as_os_str().is_empty() {
        "anything".into()
    } else {
        format!("`{}`", below_top.display())
    };
    let from = tree
        .base
        .as_ref()
        .map_or("the last commit".into(), |base| format!("`{base}`"));
    let message = format!("a worktree starts from {from}, and git has not committed {what} here");
    let problem = Problem::new(message).at_some(site.worktree_choice.place());
    Err(problem.hint("commit first"))
}

/// Makes or mends the worktree unless it is whole, and gives its branch.
pub(super) fn ensure(
    run: &Run,
    tree: &Worktree,
    main: &Main<'_>,
    start: Option<&str>,
    warnings: &mut Vec<Problem>,
) -> Result<String, Problem> {
    let site = &run.spec.site;
    let mut maker = Maker {
        run,
        tree,
        main,
        start,
        warnings,
    };
    let branch = maker.make_whole().map_err(|mut problem| {
        run.spec.secrets.hide_in(&mut problem.message);
        problem.at_some(site.worktree_choice.place())
    })?;
    if !site.workspace.is_dir() {
        let message = format!(
            "the workspace {} is not in the trace's worktree",
            site.workspace.display()
        );
        return Err(Problem::of(Kind::NotFound, message)
            .at_some(site.worktree_choice.place())
            .hint("create it there, or use another `--trace`"));
    }
    Ok(branch)
}

struct Maker<'a> {
    run: &'a Run,
    tree: &'a Worktree,
    main: &'a Main<'a>,
    /// The commit that a new one is made from, if not the one that is checked out.
    start: Option<&'a str>,
    warnings: &'a mut Vec<Problem>,
}

impl Maker<'_> {
    fn make_whole(&mut self) -> Result<String, Problem> {
        let site = &self.run.spec.site;
        let _turn = take_turn(self.run, self.tree)?;
        if git::is_empty(&self.tree.path)
            && site.store.worktree_note(&site.trace_id).set_up.is_some()
        {
            site.store.change_worktree_note(&site.trace_id, |note| {
                (note.set_up, note.submodules_at) = (None, None)
            })?;
        }
        let is_linked = Repository::at(&self.tree.path).is_some_and(|present| present.is_linked());
        if !is_linked {
            match self.registration() {
                Some(registration) => self.relink(&registration)?,
                None => self.register()?,
            }
        }

        let checkout = self.checkout()?;
        if !self.is_in_the_usual_folder() {
            self.claim(&checkout)?;
        }
        if let Some(registration) = Registration::of(&checkout)
            && registration.is_half_made()
        {
            self.finish_making(&checkout, &registration)?;
        }
        site.store.note_own_branch(&site.trace_id, None)?;
        Ok(checkout
            .branch()
            .unwrap_or_else(|| self.tree.branch.clone()))
    }

    /// A folder of `worktrees.dir` may be another colony's, or a checkout that was there before.
    fn claim(&self, checkout: &Repository) -> Result<(), Problem> {
        let site = &self.run.spec.site;
        if site.store.worktree_note(&site.trace_id).path.as_ref() != Some(&checkout.top) {
            let message = format!(
                "{} is a checkout that this trace did not make",
                checkout.top.display()
            );
            return Err(Problem::new(message)
                .hint("use another `--trace`, or give this colony a `worktrees.dir` of its own"));
        }
        root::note_owner(checkout, &site.root)
    }

    fn checkout(&self) -> Result<Repository, Problem> {
        let path = &self.tree.path;
        Repository::at(path).ok_or_else(|| {
            Problem::of(Kind::Git, format!("{} is not a worktree", path.display()))
                .hint("move it out of the way, or use another `--trace`")
        })
    }

    /// What git still has of the worktree. If the repository was moved or copied, that has the
    /// folder's old path.
    fn registration(&self) -> Option<Registration> {
        let path = &self.tree.path;
        let repository = &self.main.git.repository;
        let below_top = path.strip_prefix(&repository.top).unwrap_or(path);
        let mut all = Registration::all(repository);
        all.retain(|registration| {
            registration.top.ends_with(below_top) || registration.is_at(path)
        });
        all.sort_by_key(|registration| registration.is_at(path));

        let closest = all.pop()?;
        let present = Repository::at(path);
        let has_its_name =
            present.is_some_and(|present| present.registered_name() == closest.name());
        // Another checkout of this repository may have a trace of the same name.
        let is_anothers =
            Repository::at(&closest.top).is_some_and(|other| other.is_linked() && !has_its_name);
        (!is_anothers).then_some(closest)
    }

    /// The registration has the last commit and the staged changes, so those come back too.
    fn relink(&mut self, registration: &Registration) -> Result<(), Problem> {
        let was_deleted = git::is_empty(&self.tree.path);
        registration.link(&self.tree.path)?;
        if !was_deleted {
            self.warn("had lost its link to the repository, which is restored");
        } else if registration.has_index() {
            let inside = self.main.reviewed.guard(&self.checkout()?)?;
            inside.restore_missing_files(&self.run.spec.site.store.dir)?;
            self.warn("was deleted, and is made again with all that was committed or staged");
        }
        Ok(())
    }

    fn finish_making(
        &mut self,
        checkout: &Repository,
        registration: &Registration,
    ) -> Result<(), Problem> {
        let inside = self.main.reviewed.guard(checkout)?;
        registration.clear_stale_locks();
        if !registration.has_index() {
            inside.restore_index()?;
            inside.restore_missing_files(&self.run.spec.site.store.dir)?;
        }
        if inside.has_uncommitted_changes()? {
            self.warn("was only half made, and is completed; `git status` there shows files that were kept as they are");
        }
        Ok(())
    }

    /// For a worktree that git does not know.
    fn register(&mut self) -> Result<(), Problem> {
        let site = &self.run.spec.site;
        for branch in site.store.own_branches(&site.trace_id).iter().rev() {
            if self.main.git.has_branch(branch)? {
                return self.return_to(branch);
            }
        }
        self.create()
    }

    fn return_to(&mut self, branch: &str) -> Result<(), Problem> {
        let path = &self.tree.path;
        self.refuse_if_checked_out(branch)?;
        if git::is_empty(path) {
            self.note_its_place()?;
            let added = self.main.git.add_worktree_on(path, branch);
            self.after_checkout(added)?;
            let site = &self.run.spec.site;
            let came_from_elsewhere = site.store.worktree_note(&site.trace_id).pushed.is_some();
            if !came_from_elsewhere {
                self.warn(&format!(
                    "was removed, and is made again on its branch `{branch}`"
                ));
            }
            return Ok(());
        }

        self.main.git.adopt_worktree(path, branch)?;
        self.main
            .reviewed
            .guard(&self.checkout()?)?
            .restore_index()?;
        self.warn(&format!(
            "was no longer known to git, and is on `{branch}` again with its files as they were"
        ));
        Ok(())
    }

    fn create(&mut self) -> Result<(), Problem> {
        let site = &self.run.spec.site;
        let Worktree { path, branch, base } = self.tree;
        if branch.starts_with('-') {
            return Err(Problem::new(format!("`{branch}` is not a branch name"))
                .hint("send another `worktree.branch` event"));
        }
        if self.main.git.has_branch(branch)? {
            self.refuse_if_checked_out(branch)?;
            let command = git_command(&["worktree", "add", &path.to_string_lossy(), branch]);
            let message =
                format!("a branch named '{branch}' already exists, and this trace did not make it");
            return Err(Problem::new(message).hint(format!(
                "use another `--trace`, or to work on that branch run {command}"
            )));
        }
        if !git::is_empty(path) {
            let message = format!("{} has files, and is not a worktree", path.display());
            return Err(Problem::of(Kind::Git, message)
                .hint("move it out of the way, or use another `--trace`"));
        }

        self.note_its_place()?;
        let started_at = self.main.git.git.commit_of(self.start.unwrap_or("HEAD"))?;

        site.store.change_worktree_note(&site.trace_id, |note| {
            note.base = base.clone().or_else(|| self.main.git.repository.branch());

            note.started_at = started_at;
            note.discarded = None;
        })?;
        // The note comes first, since a git that fails or is killed can leave the branch behind.
        site.store.note_own_branch(&site.trace_id, Some(branch))?;
        let git = &self.main.git;
        let added = git.add_worktree(path, branch, self.start.unwrap_or("HEAD"));
        if added.is_err() && git.has_branch(branch).is_ok_and(|exists| !exists) {
            site.store.disown_branch(&site.trace_id, branch)?;
        }
        self.after_checkout(added)
    }

    fn is_in_the_usual_folder(&self) -> bool {
        let usual = self.run.spec.site.store.usual_worktrees_dir();
        self.tree.path.starts_with(usual)
    }

    fn note_its_place(&self) -> Result<(), Problem> {
        let site = &self.run.spec.site;
        if self.is_in_the_usual_folder() {
            return Ok(());
        }
        site.store.change_worktree_note(&site.trace_id, |note| {
            note.path = Some(self.tree.path.clone())
        })
    }

    /// Git's exit code is that of the `post-checkout` hook, which runs once the tree is whole.
    fn after_checkout(&mut self, added: Result<(), Problem>) -> Result<(), Problem> {
        let registration = Repository::at(&self.tree.path)
            .as_ref()
            .and_then(Registration::of);
        let is_whole = registration.is_some_and(|registration| !registration.is_half_made());
        if let Err(problem) = added {
            if !is_whole || self.run.bounds.interruption().is_some() {
                return Err(problem);
            }
            self.warn(&format!(
                "is whole, but its `post-checkout` hook failed: {}",
                problem.message
            ));
        }

        Ok(())
    }

    fn refuse_if_checked_out(&self, branch: &str) -> Result<(), Problem> {
        let Some(elsewhere) = self.main.git.checkout_of(branch)? else {
            return Ok(());
        };
        let there = elsewhere.to_string_lossy();
        let remedy = if !elsewhere.exists() {
            format!(
                "that folder is gone; if it was moved, run {} in it",
                git_command(&["worktree", "repair"])
            )
        } else if elsewhere.join(".git").is_dir() {
            "switch to another branch there".into()
        } else {
            let command = git_command(&[
                "worktree",
                "move",
                &there,
                &self.tree.path.to_string_lossy(),
            ]);
            format!("bring it here with {command}")
        };
        let message =
            format!("the branch '{branch}' already exists, and is checked out at {there}");
        Err(Problem::of(Kind::Git, message).hint(format!("{remedy}, or use another `--trace`")))
    }

    fn warn(&mut self, what: &str) {
        self.warnings
            .push(Problem::new(format!("the trace's worktree {what}")));
    }
}

fn git_command(args: &[&str]) -> String {
    format!("`git {}`", text::shell_line(args))
}

/// Launches that come at once take turns, so that none sees a worktree that is half made.
fn take_turn(run: &Run, tree: &Worktree) -> Result<File, Problem> {
    let all_worktrees = tree.path.parent().unwrap_or(&tree.path);
    // A folder that the user had already keeps its own `.gitignore`, or its lack of one.
    if !all_worktrees.exists() || all_worktrees.ends_with(Path::new(DIR).join("worktrees")) {
        ignored_dir(all_worktrees)?;
    }
    let turn = run.bounds.lock_dir(all_worktrees)?;
    turn.ok_or_else(|| Problem::of(Kind::Git, "another run is still making a worktree"))
}
