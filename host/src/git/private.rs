//! The git folder that a confined agent has in place of its worktree's own, and taking its work in.
//!
//! It borrows the repository's objects, and has copies of its refs. Once the agent has had it, only
//! confined git reads it. New objects come out as a pack, which the host's git checks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::portable::config_text;
use super::snapshot::copy_index;
use super::{Git, GitSandbox, INDEX_VARIABLE, Portable, Repository};
use crate::base::files;
use crate::base::folder::Folder;
use crate::base::problem::{Doing, Kind, Problem};
use crate::process::Streams;

const SHA_256_LENGTH: usize = 64;
const STASH: &str = "refs/stash";
const LIST_REFS: [&str; 2] = ["for-each-ref", "--format=%(objectname) %(refname)"];

/// How it began. This is stored where no agent can reach it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PrivateGit {
    pub dir: PathBuf,
    /// The full name of the worktree's branch, or `HEAD` if it is on none.
    own_ref: String,
    base: String,
    /// Object ids by ref.
    refs: BTreeMap<String, String>,
}

/// What an agent has left in it.
struct Work {
    /// Where its own branch is now.
    tip: Option<String>,
    /// Its other new branches, tags and stashes, by their names below `refs/`.
    others: BTreeMap<String, String>,
    staged_tree: Option<String>,
}

impl PrivateGit {
    /// `git` runs in the checkout. `unwatched` are files that the agent cannot see as they are.
    pub fn create(
        git: &Git,
        checkout: &Repository,
        dir: &Path,
        settings: &Portable,
        unwatched: &[PathBuf],
    ) -> Result<Self, Problem> {
        let mut refs = refs_in(&git.run(&LIST_REFS)?);
        refs.retain(|name, _| {
            ["refs/heads/", "refs/tags/", "refs/remotes/"]
                .iter()
                .any(|kind| name.starts_with(kind))
        });
        let own_ref = git.run(&["rev-parse", "--symbolic-full-name", "HEAD"])?;
        let base = match refs.get(&own_ref) {
            Some(commit) => commit.clone(),
            None => git.run(&["rev-parse", "--verify", "HEAD"])?,
        };
        let private = Self {
            dir: dir.into(),
            own_ref,
            base,
            refs,
        };

        private.write_files(checkout, settings)?;
        private.copy_state(checkout)?;
        if !unwatched.is_empty() {
            private.overlook(git, checkout, unwatched)?;
        }
        Ok(private)
    }

    fn write_files(&self, checkout: &Repository, settings: &Portable) -> Result<(), Problem> {
        for folder in ["objects/info", "refs", "info"] {
            files::private_dir(&self.dir.join(folder))?;
        }
        let head = match self.own_ref.as_str() {
            "HEAD" => self.base.clone(),
            branch => format!("ref: {branch}"),
        };
        let packed_refs = self
            .refs
            .iter()
            .map(|(name, id)| format!("{id} {name}\n"))
            .collect();
        let contents = [
            ("HEAD", head + "\n"),
            ("packed-refs", packed_refs),
            (
                "config",
                self.format_settings() + &config_text(&settings.behaviour),
            ),
            (
                "objects/info/alternates",
                format!("{}\n", checkout.common_dir.join("objects").display()),
            ),
        ];
        for (name, text) in contents {
            files::create(&self.dir.join(name), text.as_bytes())?;
        }
        Ok(())
    }

    fn format_settings(&self) -> String {
        let hash = if self.base.len() == SHA_256_LENGTH {
            "sha256"
        } else {
            "sha1"
        };
        let mut text = String::from(
            "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tlogallrefupdates = true\n",
        );
        text += &format!("[extensions]\n\tobjectformat = {hash}\n");
        text + "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
    }

    fn copy_state(&self, checkout: &Repository) -> Result<(), Problem> {
        let mut own_files = files::names(&checkout.git_dir);
        own_files.retain(|name| name == "index" || name.starts_with("sharedindex."));
        own_files.push("info/sparse-checkout".into());
        let shared_files = ["shallow", "info/exclude", "info/attributes"].map(String::from);

        for (folder, names) in [
            (&checkout.git_dir, &own_files[..]),
            (&checkout.common_dir, &shared_files[..]),
        ] {
            for name in names {
                let path = folder.join(name);
                if path.is_file() {
                    copy_index(&path, &self.dir.join(name)).doing("copy", &path)?;
                }
            }
        }
        Ok(())
    }

    /// A hidden file looks empty, and must not be committed so.
    fn overlook(&self, git: &Git, checkout: &Repository, paths: &[PathBuf]) -> Result<(), Problem> {
        let below_top: Vec<&Path> = paths
            .iter()
            .filter_map(|path| path.strip_prefix(&checkout.top).ok())
            .collect();
        let exclude_file = self.dir.join("info/exclude");
        let mut excluded = fs::read_to_string(&exclude_file).unwrap_or_default();
        let mut list_tracked = vec!["--literal-pathspecs", "ls-files", "-z", "--"];
        for path in below_top.iter().filter_map(|path| path.to_str()) {
            let escaped: String = path.chars().flat_map(|c| ['\\', c]).collect();
            excluded += &format!("\n/{}\n", escaped.replace("\\/", "/"));
            list_tracked.push(path);
        }
        files::replace(&exclude_file, excluded.as_bytes(), 0o600)?;
        if below_top.is_empty() {
            return Ok(());
        }

        let tracked = git.output_file(&list_tracked, None, &self.dir)?;
        let mut git = git.clone();
        git.set_variable(INDEX_VARIABLE, self.dir.join("index"));
        let mark = ["update-index", "--skip-worktree", "-z", "--stdin"];
        self.change_index(git, &self.dir.join("index"), &mark, Some(&tracked))
    }

    /// Writing an index makes git look at recent files, through their filters. So it is shown no
    /// files, and the index keeps its time, by which the next git knows to look at them itself.
    fn change_index(
        &self,
        mut git: Git,
        index: &Path,
        args: &[&str],
        stdin: Option<&File>,
    ) -> Result<(), Problem> {
        let parent = self.dir.parent().unwrap_or(&self.dir);
        let nowhere = tempfile::tempdir_in(parent).doing("write in", parent)?;
        let written_at = index.metadata().and_then(|file| file.modified());
        git.set_variable("GIT_WORK_TREE", nowhere.path());
        git.run_with(
            args,
            Streams {
                stdin,
                stdout: None,
            },
        )?;
        if let Ok(time) = written_at {
            File::open(index)
                .and_then(|file| file.set_modified(time))
                .doing("write", index)?;
        }
        Ok(())
    }

    /// Brings the agent's commits to the worktree's branch if that has not moved meanwhile, and all
    /// else to refs that start with `shelf`. It gives those refs.
    pub fn import(
        &self,
        git: &Git,
        checkout: &Repository,
        sandbox: &GitSandbox,
        shelf: &str,
    ) -> Result<Vec<String>, Problem> {
        let inside = self.confined_git(git, sandbox)?;
        let mut work = self.read_work(&inside)?;
        self.copy_objects(&work, &inside, git)?;

        let tip = work.tip.as_ref().unwrap_or(&self.base);
        let present = git
            .run(&["rev-parse", "--verify", "--quiet", &self.own_ref])
            .unwrap_or_default();
        let update = [
            "update-ref",
            "-m",
            "paseka: the work of a confined run",
            "--no-deref",
            &self.own_ref,
            tip,
            &self.base,
        ];
        let is_on_the_branch = present == *tip || git.run(&update).is_ok();
        if is_on_the_branch {
            let tree = work.staged_tree.as_ref().unwrap_or(tip);
            self.change_index(
                git.clone(),
                &checkout.git_dir.join("index"),
                &["read-tree", "--reset", "-i", tree],
                None,
            )?;
        } else if *tip != self.base {
            work.others.insert("head".into(), tip.clone());
        }

        let mut shelved = Vec::new();
        let mut orders = String::new();
        for (name, id) in &work.others {
            orders += &format!("update {shelf}/{name}\0{id}\0\0");
            shelved.push(format!("{shelf}/{name}"));
        }
        if !orders.is_empty() {
            let orders = files::scratch_file(self.scratch(), orders.as_bytes())?;
            git.run_with(&["update-ref", "-z", "--stdin"], Streams::reading(&orders))?;
        }
        Ok(shelved)
    }

    fn scratch(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    /// Settings that the agent broke, or the lock of a git that was killed, must not cost its work.
    fn confined_git(&self, git: &Git, sandbox: &GitSandbox) -> Result<Git, Problem> {
        let folder = Folder::open(&self.dir)?;
        folder.replace("config", self.format_settings().as_bytes())?;
        for name in ["commondir", "index.lock"] {
            folder.remove(name);
        }
        let mut inside = git.clone();
        sandbox.confine_git(&mut inside);
        inside.set_variable("GIT_DIR", &self.dir);
        inside.set_variable("GIT_NO_REPLACE_OBJECTS", "1");
        Ok(inside)
    }

    fn read_work(&self, inside: &Git) -> Result<Work, Problem> {
        let mut refs = refs_in(&inside.run(&LIST_REFS)?);
        let head = inside
            .run(&["rev-parse", "--verify", "--quiet", "HEAD"])
            .ok()
            .filter(|id| is_id(id));
        let tip = if self.own_ref == "HEAD" {
            head.clone()
        } else {
            refs.remove(&self.own_ref)
        };

        let mut others = BTreeMap::new();
        if refs.remove(STASH).is_some() {
            let stashes = inside.run(&["rev-list", "--walk-reflogs", STASH])?;
            for (number, id) in stashes.lines().filter(|id| is_id(id)).enumerate() {
                others.insert(format!("stash/{number}"), id.to_owned());
            }
        }
        for (name, id) in refs {
            let is_the_agents = name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
            if is_the_agents && self.refs.get(&name) != Some(&id) {
                others.insert(name["refs/".len()..].to_owned(), id);
            }
        }
        if let Some(head) = head
            && Some(&head) != tip.as_ref()
            && !others
                .values()
                .chain(self.refs.values())
                .any(|id| *id == head)
        {
            others.insert("detached".into(), head);
        }

        // There is no tree in the middle of a conflict.
        let staged_tree = inside.run(&["write-tree"]).ok().filter(|id| is_id(id));
        Ok(Work {
            tip,
            others,
            staged_tree,
        })
    }

    fn copy_objects(&self, work: &Work, inside: &Git, git: &Git) -> Result<(), Problem> {
        let mut wanted = format!("^{}\n", self.base);
        for id in work
            .tip
            .iter()
            .chain(&work.staged_tree)
            .chain(work.others.values())
        {
            wanted += &format!("{id}\n");
        }
        let wanted = files::scratch_file(self.scratch(), wanted.as_bytes())?;
        let make_pack = ["pack-objects", "--quiet", "--revs", "--local", "--stdout"];
        let mut pack = inside.output_file(&make_pack, Some(&wanted), self.scratch())?;

        // A pack starts with its signature, its version and the number of its objects.
        let mut header = [0; 12];
        pack.read_exact(&mut header)
            .and_then(|()| pack.rewind())
            .doing("read a file in", self.scratch())?;
        if header.ends_with(&[0; 4]) {
            return Ok(());
        }
        let streams = Streams::reading(&pack);
        match git.run_with(&["index-pack", "--strict", "--stdin"], streams) {
            Ok(_) => Ok(()),
            Err(problem) => Err(Problem::of(
                Kind::Git,
                format!("its objects are not sound: {}", problem.message),
            )),
        }
    }
}

fn refs_in(listing: &str) -> BTreeMap<String, String> {
    let pairs = listing.lines().filter_map(|line| line.split_once(' '));
    pairs
        .filter(|(id, _)| is_id(id))
        .map(|(id, name)| (name.into(), id.into()))
        .collect()
}

fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | SHA_256_LENGTH) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
