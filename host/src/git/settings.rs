//! Listing the settings and the hooks through which git could start a program.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Git, Repository};
use crate::base::environ::Environ;
use crate::base::problem::{Kind, Problem};
use crate::base::{files, id};

/// What the keys start with. Git LFS is a filter, and itself runs credential helpers and ssh.
const PROGRAM_KEYS: [&str; 9] = [
    "filter.",
    "hook.",
    "core.hookspath",
    "core.sshcommand",
    "core.askpass",
    "credential.",
    "lfs.extension.",
    "lfs.customtransfer.",
    CONDITIONAL_INCLUDE,
];
/// Whether the key names a program that merging or pushing runs.
pub fn is_of_merging(key: &str) -> bool {
    (key.starts_with("merge.") && key.ends_with(".driver"))
        || (key.starts_with("remote.") && key.ends_with(".receivepack"))
}

/// It can bring in settings that show only in another worktree, or on another branch.
pub const CONDITIONAL_INCLUDE: &str = "includeif.";
/// The hooks that making a worktree runs. No other command of the host runs any.
const WORKTREE_HOOKS: [&str; 3] = [
    "post-checkout",
    "post-index-change",
    "reference-transaction",
];
/// What the key of a hook's file starts with. No key of git's own can.
pub const HOOK_FILE: &str = "the hook ";
const HOOK_LIMIT: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub key: String,
    /// For a hook's file, the digest of its content.
    pub value: String,
}

impl Setting {
    pub fn digest(&self) -> String {
        id::derived_from(format!("{}\n{}", self.key, self.value).as_bytes())
    }
}

pub struct Listing {
    /// In git's order, in which the last value of a key wins.
    pub settings: Vec<Setting>,
    /// The files that they came from, or that more could come from.
    pub files: BTreeSet<PathBuf>,
}

/// The files that git reads settings from if they exist, whatever those say.
pub fn usual_files(environ: &Environ, repository: &Repository) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::from([
        repository.common_dir.join("config"),
        repository.git_dir.join("config.worktree"),
        PathBuf::from("/etc/gitconfig"),
    ]);
    if let Some(home) = environ.home() {
        files.insert(home.join(".gitconfig"));
    }
    if let Some(own_config_dir) = environ.config_dir() {
        files.insert(own_config_dir.with_file_name("git").join("config"));
    }
    for name in ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"] {
        files.extend(environ.get(name).map(PathBuf::from));
    }
    files
}

/// `git` must run in the repository's top folder.
pub fn list(git: &Git, environ: &Environ, repository: &Repository) -> Result<Listing, Problem> {
    let output = git.run(&["config", "--list", "--show-origin", "--null"])?;
    if output.len() > 4 << 20 {
        return Err(unreadable("they have more than 4 MiB"));
    }

    let mut listing = Listing {
        settings: Vec::new(),
        files: BTreeSet::new(),
    };
    let mut hooks_dir = repository.common_dir.join("hooks");
    let mut fields = output.split('\0');
    while let (Some(origin), Some(entry)) = (fields.next(), fields.next()) {
        // What is in no file comes from the launcher's own arguments and variables.
        let Some(file) = origin.strip_prefix("file:") else {
            continue;
        };
        let file = repository.top.join(file);
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));

        if key == "include.path" || key.starts_with(CONDITIONAL_INCLUDE) {
            let base = file.parent().unwrap_or(Path::new("/"));
            listing.files.insert(environ.expand(value, base));
        }
        if key == "core.hookspath" {
            hooks_dir = environ.expand(value, &repository.top);
        }
        if PROGRAM_KEYS.iter().any(|start| key.starts_with(start)) || is_of_merging(key) {
            if key.contains(char::REPLACEMENT_CHARACTER) {
                return Err(unreadable("a key is not UTF-8"));
            }
            listing.settings.push(Setting {
                key: key.into(),
                value: value.into(),
            });
        }
        listing.files.insert(file);
    }

    for name in WORKTREE_HOOKS {
        let path = hooks_dir.join(name);
        if path.exists() {
            let content = files::read(&path, HOOK_LIMIT).ok().flatten();
            listing.settings.push(Setting {
                key: format!("{HOOK_FILE}{name}"),
                value: id::sha256(&content.unwrap_or_default()),
            });
        }
        listing.files.insert(path);
    }
    Ok(listing)
}

fn unreadable(why: &str) -> Problem {
    Problem::of(Kind::Git, format!("cannot check git's settings: {why}"))
        .hint("look at `git config --list --show-origin`")
}
