//! Moving commits to and from a remote. Only the host does that, and no hook runs.

use std::ffi::OsStr;

use super::{Git, Guarded};
use crate::base::problem::Problem;

const PUSH: [&str; 5] = [
    "push",
    "--quiet",
    "--no-signed",
    "--no-follow-tags",
    "--recurse-submodules=no",
];

impl Guarded {
    /// The remote that a branch follows, or else `origin`, if there is such a one.
    pub fn remote_of(&self, branch: &str) -> Result<Option<String>, Problem> {
        let followed = self.git.run(&[
            "for-each-ref",
            "--format=%(upstream:remotename)",
            &format!("refs/heads/{branch}"),
        ])?;
        let remotes = self.git.run(&["remote"])?;
        let is_known = |name: &&str| remotes.lines().any(|remote| remote == *name);
        Ok([followed.as_str(), "origin"]
            .into_iter()
            .find(is_known)
            .map(String::from))
    }

    pub fn try_to_reach(&self, remote: &str) -> Result<(), Problem> {
        self.with_transports()
            .run(&["ls-remote", "--", remote, "HEAD"])
            .map(drop)
    }

    /// Only a fast-forward of the remote's ref succeeds.
    pub fn push(&self, remote: &str, commit: &str, ref_name: &str) -> Result<(), Problem> {
        let refspec = format!("{commit}:{ref_name}");
        self.with_transports()
            .run(&[&PUSH[..], &["--", remote, &refspec]].concat())
            .map(drop)
    }

    /// Sets the remote's ref to any commit, if that ref is still at `expected`. With `None` it must be new.
    pub fn push_over(
        &self,
        remote: &str,
        commit: &str,
        ref_name: &str,
        expected: Option<&str>,
    ) -> Result<(), Problem> {
        let condition = format!(
            "--force-with-lease={ref_name}:{}",
            expected.unwrap_or_default()
        );
        let refspec = format!("{commit}:{ref_name}");
        self.with_transports()
            .run(&[&PUSH[..], &[&condition, "--", remote, &refspec]].concat())
            .map(drop)
    }

    /// Gives the commit of one of the remote's refs, if it has that, and fetches it if it is new here. No ref changes.
    pub fn fetch(&self, remote: &str, ref_name: &str) -> Result<Option<String>, Problem> {
        let git = self.with_transports();
        let listing = git.run(&["ls-remote", "--", remote, ref_name])?;
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        let Some((commit, _)) = refs.find(|(_, name)| *name == ref_name) else {
            return Ok(None);
        };
        if self.git.commit_of(commit)?.is_none() {
            let flags = [
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--no-auto-gc",
                "--refmap=",
            ];
            git.run(&[&["fetch"], &flags[..], &["--", remote, ref_name]].concat())?;
        }
        Ok(Some(commit.into()))
    }

    /// The user's own settings say which transports are allowed.
    fn with_transports(&self) -> Git {
        let mut git = self.git.clone();
        git.program.env.remove(OsStr::new("GIT_ALLOW_PROTOCOL"));
        git
    }
}
