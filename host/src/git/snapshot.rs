//! A checkout's files at one moment, and the patch from then to now.
//!
//! It has an index and a folder of objects of its own, so the repository stays as it is.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Git, Guarded, INDEX_VARIABLE, ended_with_1, failure, nested};
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::process::Streams;

/// Two folders that a snapshot may fill. The caller makes and removes them.
#[derive(Clone)]
pub struct Scratch {
    /// For small files that are often replaced. It may be in memory.
    pub quick: PathBuf,
    /// For copies of the checkout's files, which may be of any size.
    pub roomy: PathBuf,
}

pub struct Snapshot {
    scratch: Scratch,
    /// Folders of the checkout that git does not even list, relative to its top.
    excluded: Vec<PathBuf>,
    taken_at: Timestamp,
    /// Why git left files out of it.
    pub omission: Option<String>,
    /// The nested repositories whose folders were empty, as a new worktree's submodules are.
    pub empty_submodules: Vec<PathBuf>,
}

/// What bringing an index up to date has shown.
struct Staged {
    /// Why git left files out.
    omission: Option<String>,
    /// The nested repositories that the index has now.
    nested: Vec<PathBuf>,
}

impl Snapshot {
    /// Notes every file that git does not ignore, committed or not.
    pub fn take(
        guarded: &Guarded,
        scratch: Scratch,
        excluded: Vec<PathBuf>,
    ) -> Result<Self, Problem> {
        let mut snapshot = Self {
            scratch,
            excluded,
            taken_at: Timestamp::now(),
            omission: None,
            empty_submodules: Vec::new(),
        };
        let before = snapshot.index_before();
        // A copy of the user's index saves hashing every file.
        let users_index = guarded.repository.git_dir.join("index");
        if users_index.exists() {
            copy_index(&users_index, &before).doing("copy", &users_index)?;
        }
        let Staged {
            omission,
            mut nested,
        } = snapshot.stage(guarded, &before)?;
        snapshot.omission = omission;
        nested.retain(|path| nested::is_empty(&guarded.repository.top.join(path)));
        snapshot.empty_submodules = nested;
        Ok(snapshot)
    }

    /// Takes the place of an earlier snapshot of the same checkout, so that its changes count from then.
    pub fn continue_from(&mut self, earlier: &Self) -> Result<(), Problem> {
        let (index, earlier_index) = (self.index_before(), earlier.index_before());
        let _ = fs::remove_file(&index);
        if earlier_index.exists() {
            copy_index(&earlier_index, &index).doing("copy", &earlier_index)?;
        }
        for entry in walkdir::WalkDir::new(&earlier.scratch.roomy)
            .into_iter()
            .flatten()
        {
            if let Ok(name) = entry.path().strip_prefix(&earlier.scratch.roomy)
                && entry.file_type().is_file()
            {
                let moved = self.scratch.roomy.join(name);
                files::create_parents(&moved)?;
                fs::rename(entry.path(), &moved).doing("move", entry.path())?;
            }
        }
        self.taken_at = earlier.taken_at;
        Ok(())
    }

    /// Compares the checkout's files with the snapshot. Listing their paths takes another call of git.
    pub fn changes(&self, guarded: &Guarded, lists_paths: bool) -> Result<Changes, Problem> {
        let before = self.index_before();
        let after = self.index_after();
        let _ = fs::remove_file(&after);
        if before.exists() {
            copy_index(&before, &after).doing("copy", &before)?;
        }

        let copied = files::Stamp::of(&after);
        let Staged { omission, nested } = self.stage(guarded, &after)?;
        let mut changes = Changes {
            patch: None,
            paths: BTreeSet::new(),
            omission,
            changed_repositories: nested,
        };
        let top = &guarded.repository.top;
        changes
            .changed_repositories
            .retain(|path| nested::has_changed_since(&top.join(path), self.taken_at));
        // Git writes an index only if something in it has changed.
        if files::Stamp::of(&after) == copied {
            return Ok(changes);
        }

        let tree = self.git(guarded, &before).run(&["write-tree"])?;
        let diff = [
            "diff-index",
            "--cached",
            "--patch",
            "--binary",
            "--find-renames",
            &tree,
            "--",
        ];
        let git = self.git(guarded, &after);
        changes.patch = Some(git.output_file(&diff, None, &self.scratch.roomy)?);
        if lists_paths {
            changes.paths = self.paths_differing_from(guarded, &tree)?;
        }
        Ok(changes)
    }

    /// The paths at which the files differed from a tree or a commit, at the last [`Snapshot::changes`].
    pub fn paths_differing_from(
        &self,
        guarded: &Guarded,
        tree: &str,
    ) -> Result<BTreeSet<String>, Problem> {
        let names = [
            "diff-index",
            "--cached",
            "--name-only",
            "--no-renames",
            "-z",
            tree,
            "--",
        ];
        let git = self.git(guarded, &self.index_after());
        let listing = git.output_file(&names, None, &self.scratch.roomy)?;
        let mut paths = BTreeSet::new();
        for path in BufReader::new(listing).split(0) {
            let path = path.doing("read", &self.scratch.roomy)?;
            paths.insert(String::from_utf8_lossy(&path).into());
        }
        Ok(paths)
    }

    /// Takes files out of it, by their paths from the checkout's top.
    pub fn leave_out(&self, guarded: &Guarded, paths: &BTreeSet<String>) -> Result<(), Problem> {
        if paths.is_empty() {
            return Ok(());
        }
        let list = self.list_file(paths.iter().map(OsString::from))?;
        let streams = Streams::reading(&list);
        let git = self.git(guarded, &self.index_before());
        git.run_with(
            &["update-index", "--force-remove", "-z", "--stdin"],
            streams,
        )?;
        Ok(())
    }

    /// The id of the tree of its files. Objects that are new are only in its own folder.
    pub fn tree(&self, guarded: &Guarded) -> Result<String, Problem> {
        self.git(guarded, &self.index_before()).run(&["write-tree"])
    }

    /// A pack of the objects that its tree has, and that a commit lacks.
    pub fn pack(&self, guarded: &Guarded, tree: &str, commit: &str) -> Result<File, Problem> {
        let wanted = files::scratch_file(
            &self.scratch.quick,
            format!("{tree}\n^{commit}^{{tree}}\n").as_bytes(),
        )?;
        let git = self.git(guarded, &self.index_before());
        git.output_file(
            &["pack-objects", "--quiet", "--revs", "--stdout"],
            Some(&wanted),
            &self.scratch.roomy,
        )
    }

    fn index_before(&self) -> PathBuf {
        self.scratch.quick.join(".index-before")
    }

    fn index_after(&self) -> PathBuf {
        self.scratch.quick.join(".index-after")
    }

    /// Brings an index up to date.
    fn stage(&self, guarded: &Guarded, index: &Path) -> Result<Staged, Problem> {
        let git = self.git(guarded, index);
        // `git add` would run `git status` in each nested repository, with that one's own settings.
        let mut nested = nested::in_index(&git, index, &self.scratch.roomy)?;
        if !nested.is_empty() {
            let update = [
                "update-index",
                "--remove",
                "--ignore-skip-worktree-entries",
                "-z",
                "--stdin",
            ];
            let paths = self.list_file(nested.iter().map(|path| path.as_os_str().into()))?;
            git.run_with(&update, Streams::reading(&paths))?;
        }

        let mut pathspecs = vec![OsString::from(".")];
        pathspecs.extend(self.excluded.iter().map(|folder| all_but(folder)));
        for path in &nested {
            let mut pathspec = OsString::from(":(exclude,literal)");
            pathspec.push(path);
            pathspecs.push(pathspec);
        }
        let pathspecs = self.list_file(pathspecs)?;
        let add = [
            "add",
            "--all",
            "--ignore-errors",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        let finished = git.finish(&add, Streams::reading(&pathspecs))?;
        let omission = match finished.output() {
            Ok(_) => None,
            Err(how) if ended_with_1(&finished) => Some(format!("`git add` ended with {how}")),
            Err(how) => return Err(failure(&["add"], &how)),
        };
        // Git warns whenever it adds a repository.
        if !finished.stderr.is_empty() {
            nested = nested::in_index(&git, index, &self.scratch.roomy)?;
        }
        Ok(Staged { omission, nested })
    }

    fn git(&self, guarded: &Guarded, index: &Path) -> Git {
        let mut git = guarded.git.clone();
        git.configure("core.splitIndex=false");
        // With the first, git dies on mixed line ends. With the second, it overlooks changes.
        git.configure("core.safecrlf=false");
        git.configure("core.ignoreStat=false");
        git.set_variable(INDEX_VARIABLE, index);
        git.set_variable("GIT_OBJECT_DIRECTORY", &self.scratch.roomy);
        let objects = guarded.repository.common_dir.join("objects");
        git.set_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(&objects));
        git
    }

    /// A file with each item and a NUL after it, for git's stdin.
    fn list_file(&self, items: impl IntoIterator<Item = OsString>) -> Result<File, Problem> {
        let mut bytes = Vec::new();
        for item in items {
            bytes.extend(item.as_bytes());
            bytes.push(0);
        }
        files::scratch_file(&self.scratch.quick, &bytes)
    }
}

pub struct Changes {
    /// `None` if nothing has changed.
    pub patch: Option<File>,
    /// From the checkout's top, if they were asked for.
    pub paths: BTreeSet<String>,
    /// Why the patch may lack files.
    pub omission: Option<String>,
    /// Nested repositories in which files have changed. The patch has none of those files.
    pub changed_repositories: Vec<PathBuf>,
}

/// The pathspec that leaves a folder out. It is a pattern with each character escaped, since
/// `git add` fails on the literal name of a folder that is ignored anyway.
fn all_but(folder: &Path) -> OsString {
    let mut pathspec = b":(exclude,glob)".to_vec();
    for &byte in folder.as_os_str().as_bytes() {
        if byte != b'/' {
            pathspec.push(b'\\');
        }
        pathspec.push(byte);
    }
    pathspec.extend(b"/**");
    OsString::from_vec(pathspec)
}

/// Git needs an index's time to tell which of its entries to trust, so the copy keeps that.
pub(super) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let (mut original, metadata) = files::open_regular(from)?;
    let mut copy = files::private().create_new(true).open(to)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(metadata.modified()?)
}

/// A path for one of git's lists, in which a colon would otherwise end it.
fn quoted(path: &Path) -> OsString {
    let mut bytes = vec![b'"'];
    for &byte in path.as_os_str().as_bytes() {
        if byte == b'"' || byte == b'\\' {
            bytes.push(b'\\');
        }
        bytes.push(byte);
    }
    bytes.push(b'"');
    OsString::from_vec(bytes)
}
