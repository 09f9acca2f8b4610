//! The one way in which the host runs git.
//!
//! Git starts programs that its settings name, and an agent can write those settings. So [`Git`]
//! always turns off what the host has no need of, and [`Trust`] takes back what an agent changed.

mod confined;
mod copies;

mod forward;
mod history;
pub mod inert;
mod logins;
mod merged;
mod nested;
mod past;
mod portable;
mod private;
mod registration;

mod remote;
mod repository;
mod settings;
mod snapshot;
mod submodules;
mod trust;
mod worktree;

use std::ffi::OsStr;
use std::fs::File;
use std::io::Seek;
use std::path::Path;
use std::time::Duration;

pub use confined::GitSandbox;
pub use history::{Merging, PatchForm};
pub use nested::is_empty;
pub use portable::Portable;
pub use private::PrivateGit;
pub use registration::Registration;
pub use repository::Repository;
pub use snapshot::{Scratch, Snapshot};
pub use trust::{Author, Guarded, Reviewed, Trust};

pub use self::forward::Stopped;

use crate::base::bounds::Bounds;
use crate::base::environ::Environ;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{files, text};
use crate::process::{Finished, Program, Role, Runner, Streams};

/// The longest that one call may take. Filters run inside git, and may hang.
const CALL_LIMIT: Duration = Duration::from_secs(600);
/// Guards go by git's listings, so a longer one is an error and is never cut.
const OUTPUT_LIMIT: usize = 256 << 20;

pub const INDEX_VARIABLE: &str = "GIT_INDEX_FILE";
/// These change what a diff has in it, or what a pathspec means.
const BEHAVIOUR_VARIABLES: [&str; 6] = [
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];
/// A git hook sets these for its own repository, and paseka may be run from one.
pub const REPOSITORY_VARIABLES: [&str; 11] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    INDEX_VARIABLE,
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
];
const FIXED_VARIABLES: [(&str, &str); 3] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    // A missing object would otherwise be fetched, by a transport that the settings name.
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("GIT_OPTIONAL_LOCKS", "0"),
];
const FIXED_SETTINGS: [&str; 4] = [
    "core.fsmonitor=",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];
const NO_HOOKS: &str = "core.hooksPath=/dev/null";

/// Runs git in one folder. By itself it is only for commands that read settings or refs. One that
/// reads or writes the files of a checkout needs a [`Guarded`], since git runs filters on those.
#[derive(Clone)]
pub struct Git {
    runner: Runner,
    bounds: Bounds,
    /// Its arguments are the options that go before a command.
    program: Program,
    runs_hooks: bool,
}

impl Git {
    pub fn new(
        environ: &Environ,
        runner: &Runner,
        dir: &Path,
        bounds: &Bounds,
    ) -> Result<Self, Problem> {
        let Some(path) = environ.which("git", dir) else {
            let message = "git is not on PATH, and worktrees and patches need it";
            return Err(Problem::of(Kind::ExecutableMissing, message).hint("install git"));
        };
        let program = Program {
            path,
            env: environ.variables.clone(),
            dir: dir.into(),
            role: Role::Brief,
            ..Program::default()
        };
        let mut git = Self {
            runner: runner.clone(),
            bounds: bounds.clone(),
            program,
            runs_hooks: false,
        };

        for name in REPOSITORY_VARIABLES.into_iter().chain(BEHAVIOUR_VARIABLES) {
            git.program.env.remove(OsStr::new(name));
        }
        for (name, value) in FIXED_VARIABLES {
            git.set_variable(name, value);
        }
        for setting in FIXED_SETTINGS {
            git.configure(setting);
        }
        Ok(git)
    }

    /// Its stdout, without the final newline.
    pub fn run(&self, args: &[&str]) -> Result<String, Problem> {
        self.run_with(args, Streams::default())
    }

    /// Runs a command whose exit code is its answer: 0 for yes, and 1 for no.
    pub fn ask(&self, args: &[&str]) -> Result<bool, Problem> {
        let finished = self.finish(args, Streams::default())?;
        match finished.output() {
            Ok(_) => Ok(true),
            Err(_) if ended_with_1(&finished) => Ok(false),
            Err(how) => Err(failure(args, &how)),
        }
    }

    /// Whether a commit has this folder. The empty path is the top one.
    pub fn has_committed(&self, commit: &str, dir: &Path) -> Result<bool, Problem> {
        self.has_revision(&format!("{commit}:{}", dir.display()))
    }

    /// The id of the commit that a user has named, if there is one.
    pub fn commit_of(&self, name: &str) -> Result<Option<String>, Problem> {
        let revision = format!("{name}^{{commit}}");
        let args = [
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &revision,
        ];
        let finished = self.finish(&args, Streams::default())?;
        match finished.output() {
            Ok(id) => Ok(Some(id.trim().into())),
            Err(_) if ended_with_1(&finished) => Ok(None),
            Err(how) => Err(failure(&args, &how)),
        }
    }

    /// The paths that differ between two commits, from the checkout's top.
    pub fn paths_between(
        &self,
        from: &str,
        to: &str,
    ) -> Result<std::collections::BTreeSet<String>, Problem> {
        let listing = self.run(&[
            "diff-tree",
            "-r",
            "--name-only",
            "--no-renames",
            "-z",
            from,
            to,
            "--",
        ])?;
        Ok(copies::paths(&listing))
    }

    pub fn has_revision(&self, revision: &str) -> Result<bool, Problem> {
        self.ask(&["rev-parse", "--verify", "--quiet", revision])
    }

    fn run_with(&self, args: &[&str], streams: Streams<'_>) -> Result<String, Problem> {
        match self.finish(args, streams)?.output() {
            Ok(output) => Ok(output.trim_end().into()),
            Err(how) => Err(failure(args, &how)),
        }
    }

    /// A command's stdout, however long it is, in a file that has no name.
    fn output_file(
        &self,
        args: &[&str],
        stdin: Option<&File>,
        dir: &Path,
    ) -> Result<File, Problem> {
        let mut file = files::scratch_file(dir, b"")?;
        let stdout = Some(&file);
        self.run_with(args, Streams { stdin, stdout })?;
        file.rewind().doing("read a file in", dir)?;
        Ok(file)
    }

    fn finish(&self, args: &[&str], streams: Streams<'_>) -> Result<Finished, Problem> {
        let mut program = self.program.clone();
        if !self.runs_hooks {
            program.args.extend(["-c".into(), NO_HOOKS.into()]);
        }
        program.args.extend(args.iter().map(|&arg| arg.into()));
        let bounds = self.bounds.at_most(CALL_LIMIT);
        let finished = self
            .runner
            .run_for_all_output(&program, &bounds, streams, OUTPUT_LIMIT)?;
        finished.ok_or_else(|| {
            failure(
                args,
                &format!("more than {} MiB of output", OUTPUT_LIMIT >> 20),
            )
        })
    }

    /// Sets `key=value` above every file of settings.
    fn configure(&mut self, setting: &str) {
        self.program.args.extend(["-c".into(), setting.into()]);
    }

    fn set_variable(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.program.env.insert(name.into(), value.as_ref().into());
    }
}

fn ended_with_1(finished: &Finished) -> bool {
    finished.interruption.is_none() && finished.exit.code == Some(1)
}

fn failure(args: &[&str], how: &str) -> Problem {
    let how = text::one_line(how, 600);
    Problem::of(
        Kind::Git,
        format!("`git {}` failed with {how}", args.join(" ")),
    )
}
