//! Making commits and merges, and moving branches. No hook runs, and nothing is signed.

use std::fs::File;
use std::path::Path;

use super::{Git, Guarded, copies};
use crate::base::problem::Problem;
use crate::base::{files, text};
use crate::process::Streams;

/// For a machine on which git has no identity.
const FALLBACK_IDENTITY: [(&str, &str); 2] =
    [("NAME", "paseka"), ("EMAIL", "paseka@colony.invalid")];
/// Linux refuses one argument over 128 KiB.
const MESSAGE_LIMIT: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Merging {
    /// The commit has both parents.
    Merge,
    Squash,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PatchForm {
    /// It applies, so it has the content of binary files too.
    Whole,
    /// It only names a binary file.
    ForReading,
    /// Only the files, and their lines.
    Summary,
}

/// A merged tree, and the files that have conflicts in it.
pub struct MergeResult {
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Guarded {
    pub fn commit_of_branch(&self, branch: &str) -> Result<Option<String>, Problem> {
        self.git.commit_of(&format!("refs/heads/{branch}"))
    }

    pub fn tree_of(&self, commit: &str) -> Result<String, Problem> {
        self.git
            .run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool, Problem> {
        self.git.ask(&["merge-base", "--is-ancestor", commit, of])
    }

    pub fn fork_point(&self, one: &str, other: &str) -> Result<String, Problem> {
        self.git.run(&["merge-base", one, other])
    }

    /// Takes the objects of a pack into the repository, if they are all sound.
    pub fn take_in(&self, pack: &File) -> Result<(), Problem> {
        self.git.run_with(
            &["unpack-objects", "-q", "--strict"],
            Streams::reading(pack),
        )?;
        Ok(())
    }

    /// Makes a commit that no branch has yet. The message may be anyone's text.
    pub fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String, Problem> {
        let message = text::clip(&text::printable(message.trim()), MESSAGE_LIMIT).into_owned();
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", &message];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        args.push(tree);
        self.with_identity().run(&args)
    }

    /// A commit that stands for uncommitted files. The same files on the same parent always give
    /// the same id, which so names what a person has seen.
    pub fn stand_in_commit(&self, tree: &str, parent: &str) -> Result<String, Problem> {
        let mut git = self.git.clone();
        for (part, value) in FALLBACK_IDENTITY.into_iter().chain([("DATE", "@0 +0000")]) {
            git.set_variable(&format!("GIT_AUTHOR_{part}"), value);
            git.set_variable(&format!("GIT_COMMITTER_{part}"), value);
        }
        git.run(&[
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "Uncommitted files",
            "-p",
            parent,
            tree,
        ])
    }

    /// Moves a ref, if it is still at `from`. With an empty `from` it must be new.
    pub fn move_ref(&self, name: &str, from: &str, to: &str) -> Result<(), Problem> {
        self.git
            .run(&["update-ref", "-m", "paseka", name, to, from])?;
        Ok(())
    }

    /// Changes the files and the index of a clean checkout from one commit's to another's.
    pub fn switch_files(&self, from: &str, to: &str) -> Result<(), Problem> {
        let _ = self
            .git
            .run(&["update-index", "-q", "--ignore-submodules", "--refresh"]);
        self.git.run(&["read-tree", "-m", "-u", from, to])?;
        Ok(())
    }

    /// Merges a commit into the files of this checkout, which must be one that nobody else uses.
    /// Conflicts are left in the files as markers.
    pub fn merge_files(&self, commit: &str) -> Result<MergeResult, Problem> {
        let mut git = self.with_identity();
        git.configure("rerere.enabled=false");
        git.configure("merge.verifySignatures=false");
        let merged = git.run(&[
            "merge",
            "--quiet",
            "--strategy=ort",
            "--no-ff",
            "--no-commit",
            commit,
        ]);
        let unmerged = git.run(&["diff-files", "--name-only", "--diff-filter=U", "-z"])?;
        let conflicts = Vec::from_iter(copies::paths(&unmerged));
        if conflicts.is_empty() {
            merged?;
        } else {
            git.run(&["add", "--update"])?;
        }
        Ok(MergeResult {
            tree: git.run(&["write-tree"])?,
            conflicts,
        })
    }

    /// Makes a commit the one that is checked out, when the index has its tree already.
    pub fn conclude_merge(&self, commit: &str) -> Result<(), Problem> {
        self.git.run(&["merge", "--quit"])?;
        self.git.run(&["update-ref", "HEAD", commit])?;
        Ok(())
    }

    /// Those of the files that have a conflict marker in a commit.
    pub fn files_with_markers(
        &self,
        commit: &str,
        paths: &[String],
    ) -> Result<Vec<String>, Problem> {
        let mut marked = Vec::new();
        for path in paths {
            if self.git.ask(&[
                "grep",
                "--quiet",
                "--no-textconv",
                "-E",
                "^(<{7}|>{7}) ",
                commit,
                "--",
                &format!(":(literal){path}"),
            ])? {
                marked.push(path.clone());
            }
        }
        Ok(marked)
    }

    /// The patch from one tree to another.
    pub fn patch_between(
        &self,
        from: &str,
        to: &str,
        form: PatchForm,
        scratch: &Path,
    ) -> Result<File, Problem> {
        let mut args = vec!["diff-tree", "-r", "--find-renames"];
        match form {
            PatchForm::Whole => args.extend(["--patch", "--binary"]),
            PatchForm::ForReading => args.push("--patch"),
            PatchForm::Summary => args.push("--stat=100"),
        }
        args.extend([from, to, "--"]);
        self.git.output_file(&args, None, scratch)
    }

    /// The path and the commit of each nested repository that is new or has moved between two commits.
    pub fn moved_repositories(
        &self,
        from: &str,
        to: &str,
    ) -> Result<Vec<(String, String)>, Problem> {
        const NESTED_MODE: &str = "160000";
        let listing = self
            .git
            .run(&["diff-tree", "-r", "--no-renames", "-z", from, to, "--"])?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let mut moved = Vec::new();
        for [change, path] in fields.as_chunks::<2>().0 {
            if let [_, NESTED_MODE, _, commit, _] = change.split(' ').collect::<Vec<_>>()[..] {
                moved.push((path.to_string(), commit.into()));
            }
        }
        Ok(moved)
    }

    /// Checks a commit out at `path`, on no branch.
    pub fn add_scratch_worktree(&self, path: &Path, commit: &str) -> Result<(), Problem> {
        self.git.run(&[
            "worktree",
            "add",
            "--quiet",
            "--force",
            "--force",
            "--detach",
            "--",
            files::utf8(path)?,
            commit,
        ])?;
        Ok(())
    }

    pub(super) fn with_identity(&self) -> Git {
        let mut git = self.git.clone();
        if git.run(&["var", "GIT_COMMITTER_IDENT"]).is_err() {
            for (part, value) in FALLBACK_IDENTITY {
                git.set_variable(&format!("GIT_AUTHOR_{part}"), value);
                git.set_variable(&format!("GIT_COMMITTER_{part}"), value);
            }
        }
        git
    }
}
