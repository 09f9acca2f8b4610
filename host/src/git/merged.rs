//! Whether the checked-out commit has a branch's work, by a merge, a squash or a rebase.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::{Guarded, INDEX_VARIABLE};
use crate::base::problem::{Doing, Problem};
use crate::process::Streams;

impl Guarded {
    /// `scratch` is a folder for files that go again.
    pub fn has_merged(&self, revision: &str, scratch: &Path) -> Result<bool, Problem> {
        if self.is_ancestor(revision, "HEAD")? {
            return Ok(true);
        }
        let Ok(base) = self.fork_point(revision, "HEAD") else {
            return Ok(false);
        };
        let listing = self
            .git
            .output_file(&["diff-tree", "-r", &base, revision], None, scratch)?;
        let changed = file_versions(listing, scratch)?;
        // Commits that add up to no change cannot have been squashed, and may still hold work.
        if changed.is_empty() {
            return Ok(false);
        }
        if changed.is_subset(&self.file_versions_since(&base, scratch)?) {
            return Ok(true);
        }
        self.could_take_back(&base, revision, scratch)
    }

    /// Every version of a file that a commit after `base` has made.
    fn file_versions_since(&self, base: &str, scratch: &Path) -> Result<HashSet<Vec<u8>>, Problem> {
        let range = format!("{base}..HEAD");
        let commits = self.git.output_file(&["rev-list", &range], None, scratch)?;
        let diffs = ["diff-tree", "--stdin", "-r", "-m", "--no-commit-id"];
        file_versions(
            self.git.output_file(&diffs, Some(&commits), scratch)?,
            scratch,
        )
    }

    /// Whether the changes apply in reverse, as they do if they were merged with other changes to
    /// the same files.
    fn could_take_back(&self, base: &str, revision: &str, scratch: &Path) -> Result<bool, Problem> {
        let diff = ["diff-tree", "-r", "--patch", "--binary", base, revision];
        let patch = self.git.output_file(&diff, None, scratch)?;

        let dir = tempfile::Builder::new()
            .prefix(".index")
            .tempdir_in(scratch)
            .doing("write in", scratch)?;
        let mut git = self.git.clone();
        git.configure("core.splitIndex=false");
        git.configure("apply.ignoreWhitespace=no");
        git.set_variable(INDEX_VARIABLE, dir.path().join("index"));
        git.run(&["read-tree", "HEAD"])?;

        let apply = [
            "apply",
            "--cached",
            "--reverse",
            "--check",
            "--whitespace=nowarn",
        ];
        let streams = Streams::reading(&patch);
        let finished = git.finish(&apply, streams)?;
        // Git only warns if a file's mode is not what the patch expects.
        Ok(finished.output().is_ok() && finished.stderr.is_empty())
    }
}

/// The new mode, the new object and the path of each line of a raw diff.
fn file_versions(listing: File, scratch: &Path) -> Result<HashSet<Vec<u8>>, Problem> {
    let mut versions = HashSet::new();
    for line in BufReader::new(listing).split(b'\n') {
        let line = line.doing("read", scratch)?;
        // `:OLD_MODE NEW_MODE OLD_OBJECT NEW_OBJECT STATUS`, a tab and the path.
        let fields: Vec<&[u8]> = line
            .splitn(6, |byte| *byte == b' ' || *byte == b'\t')
            .collect();
        if let [_, mode, _, object, _, path] = fields.as_slice() {
            versions.insert([*mode, *object, *path].join(&b' '));
        }
    }
    Ok(versions)
}
