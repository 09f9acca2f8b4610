//! What a run changed, against the state that it started from.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Run;
use super::files::TemporaryDir;
use super::protect::NamedFiles;
use super::recorder::Recorder;
use crate::base::files;
use crate::base::problem::Doing;
use crate::base::problem::Problem;
use crate::base::text;
use crate::git::{GitSandbox, Guarded, Repository, Reviewed, Scratch, Snapshot};
use crate::model::proof::Changed;
use crate::plan::Spec;
use crate::secret::copy_hidden;
use crate::store::RunDir;

/// The checkout's files as they were at the launch, committed or not.
pub struct Baseline {
    top: PathBuf,
    snapshot: Snapshot,
    /// For the bee's proposal and for `protect`. It is empty without those, or in a repository with no commit.
    pub commit: String,
    pub named_files: NamedFiles,
    /// How long taking it took, which says how slow git is here.
    pub took: Duration,
    /// Where git runs, if a confined agent writes the checkout.
    sandbox: Option<GitSandbox>,
    _scratch: TemporaryDir,
}

/// `changes.patch`, once it is written.
#[derive(Debug, Default)]
pub struct Patch {
    pub path: PathBuf,
    pub changed: Changed,
    /// Two patches with the same one are of the same files. There is none if the patch leaves changes out.
    pub fingerprint: Option<u64>,
    /// What has changed in the files or in the commits, if the run needs to know.
    pub paths: BTreeSet<String>,
    /// Those of them that are protected, were changed by an earlier run, and are now as the trace began.
    pub restored: BTreeSet<String>,
}

/// `--diff` cannot be had outside a repository.
pub(super) fn refuse_without_git(spec: &Spec) -> Result<(), Problem> {
    if spec.demands_patch && Repository::containing(&spec.site.workspace).is_none() {
        return Err(no_repository(spec));
    }
    Ok(())
}

pub(super) fn no_repository(spec: &Spec) -> Problem {
    let workspace = spec.site.workspace.display();
    Problem::new(format!(
        "a patch needs a git repository, and {workspace} is not in one"
    ))
    .hint("run `git init`")
}

/// The warning for a run that goes on without its patch.
pub(super) fn none_because(mut problem: Problem) -> Problem {
    problem
        .message
        .insert_str(0, "there will be no patch or proposal: ");
    problem
}

impl Baseline {
    pub(super) fn take(
        run: &Run,
        reviewed: &Reviewed<'_>,
        warnings: &mut Vec<Problem>,
    ) -> Result<Self, Problem> {
        let started = Instant::now();
        let site = &run.spec.site;
        let checkout =
            Repository::containing(&site.workspace).ok_or_else(|| no_repository(&run.spec))?;

        // Git would list every old trace in the store, and take in a folder that `--out` names.
        let mut records = Vec::new();
        for folder in [&site.store.dir, &site.run.path] {
            if let Ok(below_top) = folder.strip_prefix(&checkout.top) {
                records.push(below_top.to_owned());
            }
        }
        let scratch_dir = TemporaryDir::create(site.store.scratch_dir(&site.agent_id))?;
        let scratch = Scratch {
            quick: site.private.join(".snapshot"),
            roomy: scratch_dir.path.clone(),
        };
        files::private_dir(&scratch.quick)?;

        let mut sandbox = None;
        if run.spec.confinement.is_some() || site.is_in_a_confined_tree() {
            let writable = [scratch.quick.as_path(), &scratch.roomy];
            sandbox = Some(GitSandbox::start(
                &run.spec.environ,
                &run.runner,
                &run.bounds,
                &checkout,
                &writable,
            )?);
        }
        let git = guard(reviewed, &checkout, sandbox.as_ref())?;
        warnings.extend(git.warning.clone());
        let snapshot = Snapshot::take(&git, scratch, records)?;

        if site.worktree.is_some() && !snapshot.empty_submodules.is_empty() {
            warnings.push(empty_submodules(&snapshot.empty_submodules, &checkout.top));
        }
        let mut commit = String::new();
        if run.spec.proposal().is_some() || !run.spec.proof.protection.is_empty() {
            commit = git.head()?;
        }
        Ok(Self {
            top: checkout.top,
            snapshot,
            commit,
            named_files: NamedFiles::read(&run.spec),
            took: started.elapsed(),
            sandbox,
            _scratch: scratch_dir,
        })
    }

    /// For a fallback, whose patch also has the work of the runs before it.
    pub(super) fn continue_from(&mut self, earlier: &Self) -> Result<(), Problem> {
        self.commit = earlier.commit.clone();
        self.named_files = earlier.named_files.clone();
        self.snapshot.continue_from(&earlier.snapshot)
    }

    /// Writes `changes.patch`.
    pub(super) fn write_patch(
        &self,
        run: &Run,
        reviewed: &Reviewed<'_>,
        recorder: &mut Recorder,
    ) -> Result<Patch, Problem> {
        let Some(checkout) = Repository::at(&self.top) else {
            return Err(no_repository(&run.spec));
        };
        let git = guard(reviewed, &checkout, self.sandbox.as_ref())?;
        if let Some(warning) = &git.warning {
            recorder.warn(&warning.to_string());
        }
        let is_protecting = !run.spec.proof.protection.is_empty();
        let mut changes = self
            .snapshot
            .changes(&git, is_protecting || run.has_fallback)?;
        if is_protecting && !self.commit.is_empty() {
            changes
                .paths
                .extend(git.git.paths_between(&self.commit, "HEAD")?);
        }
        let mut restored = BTreeSet::new();
        if is_protecting {
            restored = self.restored(&run.spec, &git, &changes.paths)?;
        }
        let is_whole = changes.omission.is_none() && changes.changed_repositories.is_empty();
        if let Some(why) = changes.omission {
            recorder.warn(&format!("changes.patch may leave files out: {why}"));
        }

        let left_out: Vec<String> = changes
            .changed_repositories
            .iter()
            .map(|path| left_out(path))
            .collect();
        recorder.warn_of_each(&left_out, "repositories with changes");
        let folder = recorder.run_dir.folder()?;
        let path = recorder.run_dir.file(RunDir::PATCH);
        let (mut changed, mut fingerprint) = (Changed::default(), 0);
        if let Some(patch) = &mut changes.patch {
            (changed, fingerprint) = measure(patch).doing("write", &path)?;
        }
        let (_, has_secret) = folder.replace_with(RunDir::PATCH, |file| match changes.patch {
            Some(mut patch) => copy_hidden(&run.spec.secrets, &mut patch, file),
            None => Ok(false),
        })?;
        if has_secret {
            recorder.warn(
                "the changes hold a secret; changes.patch has it masked, so it does not apply \
                 truly, and the workspace still has it",
            );
        }
        for repository in &changes.changed_repositories {
            changes.paths.insert(repository.to_string_lossy().into());
        }
        Ok(Patch {
            path,
            changed,
            fingerprint: is_whole.then_some(fingerprint),
            paths: changes.paths,
            restored,
        })
    }

    fn restored(
        &self,
        spec: &Spec,
        git: &Guarded,
        changed: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>, Problem> {
        let note = spec.site.store.worktree_note(&spec.site.trace_id);
        let changed_again = changed & &note.trespassed;
        let Some(start) = note
            .started_at
            .filter(|_| spec.site.worktree.is_some() && !changed_again.is_empty())
        else {
            return Ok(BTreeSet::new());
        };
        Ok(&changed_again - &self.snapshot.paths_differing_from(git, &start)?)
    }
}

/// Counts a patch's files and lines, and hashes its headers, which have the id of each file's content.
fn measure(patch: &mut std::fs::File) -> io::Result<(Changed, u64)> {
    const LONGEST_HEADER: u64 = 16 << 10;
    let mut changed = Changed::default();
    let mut headers = DefaultHasher::new();
    let mut is_in_a_hunk = false;
    let mut reader = BufReader::new(&*patch);
    let mut line = Vec::new();
    while reader
        .by_ref()
        .take(LONGEST_HEADER)
        .read_until(b'\n', &mut line)?
        > 0
    {
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        if line.starts_with(b"diff --git ") {
            changed.files += 1;
            is_in_a_hunk = false;
        }
        match line[0] {
            b'@' => is_in_a_hunk = true,
            b'+' if is_in_a_hunk => changed.added += 1,
            b'-' if is_in_a_hunk => changed.removed += 1,
            _ if is_in_a_hunk => {}
            _ => headers.write(&line),
        }
        line.clear();
    }
    patch.rewind()?;
    Ok((changed, headers.finish()))
}

fn guard(
    reviewed: &Reviewed<'_>,
    checkout: &Repository,
    sandbox: Option<&GitSandbox>,
) -> Result<Guarded, Problem> {
    let git = reviewed.guard(checkout)?;
    match sandbox {
        Some(sandbox) => Ok(sandbox.confine(git)),
        None => Ok(git),
    }
}

fn empty_submodules(paths: &[PathBuf], top: &Path) -> Problem {
    let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let command = [
        "git",
        "-C",
        &top.to_string_lossy(),
        "submodule",
        "update",
        "--init",
        "--recursive",
    ]
    .map(String::from);
    Problem::new(format!(
        "a submodule is empty in the worktree: {}",
        names.join(", ")
    ))
    .hint(format!("run `{}`", text::shell_line(&command)))
}

fn left_out(repository: &Path) -> String {
    format!(
        "changes.patch leaves out the files of `{}`, which is a repository of its own; they are \
         still in the workspace",
        repository.display()
    )
}
