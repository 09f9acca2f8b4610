//! Repositories that a confined agent has made or changed in its workspace. The user's own git would
//! run whatever their settings and hooks name, even for `git status` in the checkout around them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use walkdir::WalkDir;

use crate::base::files;

/// What the name of a file that is set aside ends with.
pub const SET_ASIDE: &str = ".untrusted";
/// The parts of a git folder that can lead to a program.
const ACTIVE_PARTS: [&str; 5] = ["config", "config.worktree", "commondir", "hooks", "modules"];
/// What `git init` and `git clone` write, and an identity.
const PLAIN_SECTIONS: [&str; 5] = ["core", "remote", "branch", "user", "extensions"];
const PLAIN_KEYS: [&str; 15] = [
    "repositoryformatversion",
    "filemode",
    "bare",
    "logallrefupdates",
    "ignorecase",
    "precomposeunicode",
    "symlinks",
    "objectformat",
    "url",
    "fetch",
    "tagopt",
    "remote",
    "merge",
    "name",
    "email",
];

/// What became of one part of a repository.
pub struct Finding {
    pub path: PathBuf,
    pub is_set_aside: bool,
}

/// Renames whatever could run a program, in each repository that has changed since `start`.
/// `protected` are paths that the agent could not change.
pub fn disarm(workspace: &Path, protected: &[PathBuf], start: Timestamp) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut entries = WalkDir::new(workspace).into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // Git can enter a folder that cannot be listed.
            Err(error) => {
                let dot_git = error.path().map(|folder| folder.join(".git"));
                findings.extend(dot_git.iter().flat_map(|path| disarm_one(path, start)));
                continue;
            }
        };
        let is_a_repository = entry.file_name() == ".git";
        if !is_a_repository && !entry.file_type().is_dir() {
            continue;
        }
        let is_protected = protected.iter().any(|path| path == entry.path());
        if entry.file_type().is_dir() && (is_a_repository || is_protected) {
            entries.skip_current_dir();
        }
        if is_a_repository && !is_protected {
            findings.extend(disarm_one(entry.path(), start));
        }
    }
    findings
}

fn disarm_one(dot_git: &Path, start: Timestamp) -> Vec<Finding> {
    let Ok(found) = dot_git.symlink_metadata() else {
        return Vec::new();
    };
    if !found.is_dir() {
        return has_changed(dot_git, start)
            .then(|| set_aside(dot_git))
            .into_iter()
            .collect();
    }

    let mut findings = Vec::new();
    for name in ACTIVE_PARTS {
        let part = dot_git.join(name);
        let is_there = part.symlink_metadata().is_ok();
        if is_there && has_changed(&part, start) && !is_plain(&part) {
            findings.push(set_aside(&part));
        }
    }
    findings
}

fn has_changed(path: &Path, start: Timestamp) -> bool {
    let is_newer = |file: fs::Metadata| {
        (file.ctime(), file.ctime_nsec()) >= (start.as_second(), start.subsec_nanosecond().into())
    };
    let mut entries = WalkDir::new(path).follow_root_links(false).into_iter();
    entries.any(|entry| {
        entry
            .and_then(|entry| entry.metadata())
            .map_or(true, is_newer)
    })
}

fn is_plain(part: &Path) -> bool {
    if part.is_symlink() {
        return false;
    }
    if part.ends_with("hooks") {
        let names = fs::read_dir(part).map(|hooks| hooks.flatten().map(|hook| hook.file_name()));
        return names.is_ok_and(|mut names| {
            names.all(|name| name.as_encoded_bytes().ends_with(b".sample"))
        });
    }
    let settings = files::read(part, files::TEXT_LIMIT).ok().flatten();
    part.ends_with("config")
        && settings
            .is_some_and(|bytes| String::from_utf8_lossy(&bytes).lines().all(is_a_plain_line))
}

fn is_a_plain_line(line: &str) -> bool {
    let line = line.trim();
    if let Some(heading) = line.strip_prefix('[') {
        let section = heading.split([' ', ']']).next().unwrap_or_default();
        let has_nothing_after = heading.find(']') == Some(heading.len() - 1);
        return PLAIN_SECTIONS.contains(&section) && has_nothing_after;
    }
    // A URL such as `helper::address` names a program.
    let is_known =
        |(key, value): (&str, &str)| PLAIN_KEYS.contains(&key.trim()) && !value.contains("::");
    line.is_empty() || line.split_once('=').is_some_and(is_known)
}

fn set_aside(path: &Path) -> Finding {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut new_path = path.with_file_name(format!("{name}{SET_ASIDE}"));
    if new_path.symlink_metadata().is_ok() {
        new_path.set_file_name(format!("{name}.{}{SET_ASIDE}", crate::base::id::new()));
    }
    Finding {
        path: path.into(),
        is_set_aside: fs::rename(path, new_path).is_ok(),
    }
}
