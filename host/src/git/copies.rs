//! Finding the ignored files that a new worktree is to get.

use std::collections::BTreeSet;

use super::Git;

use crate::base::problem::Problem;

impl Git {
    /// Every file of a commit, from the checkout's top.
    pub fn paths_in(&self, commit: &str) -> Result<BTreeSet<String>, Problem> {
        Ok(paths(&self.run(&[
            "ls-tree",
            "-r",
            "--full-tree",
            "--name-only",
            "-z",
            commit,
        ])?))
    }

    /// The ignored files that a pattern names, from git's folder. A folder stands for all that is in it.
    pub fn ignored_files(&self, pattern: &str) -> Result<BTreeSet<String>, Problem> {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let (itself, below) = (format!(":(glob){pattern}"), format!(":(glob){pattern}/**"));
        let listing = self.run(&[
            "ls-files",
            "--others",
            "--ignored",
            "--exclude-standard",
            "-z",
            "--",
            &itself,
            &below,
        ])?;
        Ok(paths(&listing))
    }

    /// The ignored files that a list in the syntax of `.gitignore` names.
    pub fn included_files(&self, list: &str) -> Result<BTreeSet<String>, Problem> {
        let patterns = list
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let flags: Vec<String> = patterns
            .map(|pattern| format!("--exclude={pattern}"))
            .collect();
        if flags.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut args = vec!["ls-files", "--others", "--ignored", "-z"];
        args.extend(flags.iter().map(String::as_str));
        let named = paths(&self.run(&args)?);
        let not_ignored =
            paths(&self.run(&["ls-files", "--others", "--exclude-standard", "-z"])?);
        Ok(&named - &not_ignored)
    }
}

/// A name that ends in a slash is a nested repository.
pub(super) fn paths(listing: &str) -> BTreeSet<String> {
    let names = listing
        .split('\0')
        .filter(|name| !name.is_empty() && !name.ends_with('/'));
    names.map(String::from).collect()
}
