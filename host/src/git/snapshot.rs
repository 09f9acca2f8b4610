//! A checkout's files at one moment, and the patch from then to now.
//!
//! It has an index and a folder of objects of its own, so the repository stays as it is.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::{Git, Guarded, ended_with_1, failure};
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::process::Streams;

/// How an index spells the mode of a nested repository, and how `ls-files` does.
const GITLINK_MODE: [u8; 4] = 0o160_000_u32.to_be_bytes();
const GITLINK_LISTED: &[u8] = b"160000 ";
/// Marks an index whose entries are in another file.
const SPLIT_INDEX: &[u8] = b"link";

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
}

impl Snapshot {
    /// Notes every file that git does not ignore, committed or not.
    pub fn take(
        guarded: &Guarded,
        scratch: Scratch,
        excluded: Vec<PathBuf>,
    ) -> Result<Self, Problem> {
        let snapshot = Self { scratch, excluded };
        let before = snapshot.index_before();
        // A copy of the user's index saves hashing every file.
        let users_index = guarded.repository.git_dir.join("index");
        if users_index.exists() {
            copy_index(&users_index, &before).doing("copy", &users_index)?;
        }
        snapshot.stage(guarded, &before)?;
        Ok(snapshot)
    }

    /// Compares the checkout's files with the snapshot.
    pub fn changes(&self, guarded: &Guarded) -> Result<Changes, Problem> {
        let before = self.index_before();
        let after = self.scratch.quick.join(".index-after");
        let _ = fs::remove_file(&after);
        if before.exists() {
            copy_index(&before, &after).doing("copy", &before)?;
        }

        let copied = files::Stamp::of(&after);
        let omission = self.stage(guarded, &after)?;
        // Git writes an index only if something in it has changed.
        if files::Stamp::of(&after) == copied {
            return Ok(Changes {
                patch: None,
                omission,
            });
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
        let patch = output_file(&self.git(guarded, &after), &diff, &self.scratch.roomy)?;
        Ok(Changes {
            patch: Some(patch),
            omission,
        })
    }

    fn index_before(&self) -> PathBuf {
        self.scratch.quick.join(".index-before")
    }

    /// Brings an index up to date, and says what git had to leave out.
    fn stage(&self, guarded: &Guarded, index: &Path) -> Result<Option<String>, Problem> {
        let git = self.git(guarded, index);
        // `git add` would run `git status` in each nested repository, with that one's own settings.
        let mut nested = Vec::new();
        if may_list_nested_repositories(index) {
            nested = nested_repositories(&git, &self.scratch.roomy)?;
        }
        if !nested.is_empty() {
            let update = [
                "update-index",
                "--remove",
                "--ignore-skip-worktree-entries",
                "-z",
                "--stdin",
            ];
            let paths = self.list_file(nested.iter().map(|path| path.as_os_str().into()))?;
            git.run_with(
                &update,
                Streams {
                    stdin: Some(&paths),
                    stdout: None,
                },
            )?;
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
        let finished = git.finish(
            &add,
            Streams {
                stdin: Some(&pathspecs),
                stdout: None,
            },
        )?;
        match finished.output() {
            Ok(_) => Ok(None),
            Err(how) if ended_with_1(&finished) => Ok(Some(format!("`git add` ended with {how}"))),
            Err(how) => Err(failure(&["add"], &how)),
        }
    }

    fn git(&self, guarded: &Guarded, index: &Path) -> Git {
        let mut git = guarded.git.clone();
        git.configure("core.splitIndex=false");
        git.set_variable("GIT_INDEX_FILE", index);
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
    /// Why the patch may lack files.
    pub omission: Option<String>,
}

impl Guarded {
    /// Whether the checkout tracks a submodule or another repository, and its folder is not empty.
    pub fn has_nested_repository(&self, scratch: &Path) -> Result<bool, Problem> {
        let nested = nested_repositories(&self.git, scratch)?;
        let top = &self.repository.top;
        Ok(nested
            .iter()
            .any(|path| !files::names(&top.join(path)).is_empty()))
    }

    /// Whether a file is there that git has been told not to look at, so that a change in it would
    /// not show.
    pub fn has_unwatched_file(&self, scratch: &Path) -> Result<bool, Problem> {
        let listing = output_file(&self.git, &["ls-files", "-v", "-z"], scratch)?;
        for entry in BufReader::new(listing).split(0) {
            let entry = entry.doing("read", scratch)?;
            let [tag, b' ', path @ ..] = entry.as_slice() else {
                continue;
            };
            // A small letter means assume-unchanged, and `S` skip-worktree.
            let is_unwatched = tag.is_ascii_lowercase() || *tag == b'S';
            if is_unwatched && self.repository.top.join(OsStr::from_bytes(path)).exists() {
                return Ok(true);
            }
        }
        Ok(false)
    }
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

/// Spares most repositories a call of git. It errs only towards yes.
fn may_list_nested_repositories(index: &Path) -> bool {
    let Ok(bytes) = fs::read(index) else {
        return index.exists();
    };
    memmem::find(&bytes, &GITLINK_MODE).is_some() || memmem::find(&bytes, SPLIT_INDEX).is_some()
}

fn nested_repositories(git: &Git, scratch: &Path) -> Result<Vec<PathBuf>, Problem> {
    let listing = output_file(git, &["ls-files", "--stage", "-z"], scratch)?;
    let mut paths = Vec::new();
    // Each entry is `MODE OBJECT STAGE`, a tab and the path.
    for entry in BufReader::new(listing).split(0) {
        let entry = entry.doing("read", scratch)?;
        if entry.starts_with(GITLINK_LISTED)
            && let Some(tab) = memchr::memchr(b'\t', &entry)
        {
            paths.push(OsStr::from_bytes(&entry[tab + 1..]).into());
        }
    }
    Ok(paths)
}

/// A command's stdout, however long it is, in a file that has no name.
fn output_file(git: &Git, args: &[&str], dir: &Path) -> Result<File, Problem> {
    let mut file = files::scratch_file(dir, b"")?;
    git.run_with(
        args,
        Streams {
            stdin: None,
            stdout: Some(&file),
        },
    )?;
    file.rewind().doing("read a file in", dir)?;
    Ok(file)
}

/// Git needs an index's time to tell which of its entries to trust, so the copy keeps that.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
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
