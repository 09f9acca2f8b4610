//! The few of the user's git settings that go into a sandbox. None names a program or holds a login.

use std::path::{Path, PathBuf};

use super::Git;
use crate::base::bounds::Bounds;
use crate::base::environ::Environ;
use crate::process::Runner;

const IDENTITY: [&str; 2] = ["user.name", "user.email"];
/// These decide which files count as changed, so all who look at a checkout must agree on them.
const BEHAVIOUR: [&str; 8] = [
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
];
const EXCLUDES: &str = "core.excludesfile";
const USES_LFS: &str = "filter.lfs.clean";
/// As `git lfs install` writes them. The user's own values could name any program.
const LFS_FILTER: [(&str, &str); 3] = [
    ("filter.lfs.clean", "git-lfs clean -- %f"),
    ("filter.lfs.smudge", "git-lfs smudge -- %f"),
    ("filter.lfs.process", "git-lfs filter-process"),
];

#[derive(Clone, Default)]
pub struct Portable {
    identity: Vec<(String, String)>,
    pub(super) behaviour: Vec<(String, String)>,
    /// The user's own list of files to ignore.
    pub(super) excludes: Option<PathBuf>,
}

impl Portable {
    /// The settings that hold in `dir`. Without git there are none.
    pub fn read(environ: &Environ, runner: &Runner, dir: &Path, bounds: &Bounds) -> Self {
        let query = [
            "config",
            "--null",
            "--get-regexp",
            r"^(user|core|filter\.lfs)\.",
        ];
        let listing = Git::new(environ, runner, dir, bounds).and_then(|git| git.run(&query));
        let usual_excludes = environ
            .config_dir()
            .map(|own| own.with_file_name("git").join("ignore"));
        let mut portable = Self {
            excludes: usual_excludes,
            ..Self::default()
        };
        for entry in listing.unwrap_or_default().split('\0') {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if IDENTITY.contains(&key) {
                portable.identity.push((key.into(), value.into()));
            } else if BEHAVIOUR.contains(&key) {
                portable.behaviour.push((key.into(), value.into()));
            } else if key == EXCLUDES {
                portable.excludes = Some(environ.expand(value, dir));
            } else if key == USES_LFS {
                portable
                    .behaviour
                    .extend(LFS_FILTER.map(|(key, value)| (key.into(), value.into())));
            }
        }
        portable
    }

    /// The user's name and address, as a file of settings.
    pub fn identity(&self) -> String {
        config_text(&self.identity)
    }
}

pub(super) fn config_text(settings: &[(String, String)]) -> String {
    let mut text = String::new();
    for (key, value) in settings {
        let Some((sections, name)) = key.rsplit_once('.') else {
            continue;
        };
        let heading = match sections.split_once('.') {
            Some((section, subsection)) => format!("{section} \"{subsection}\""),
            None => sections.into(),
        };
        let value = value
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n");
        text += &format!("[{heading}]\n\t{name} = \"{value}\"\n");
    }
    text
}
