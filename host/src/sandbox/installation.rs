//! Showing a program together with what it needs to run, and no more.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::toolchains;
use crate::base::environ::{Environ, Variables, is_executable, search, search_path, without_dots};
use crate::base::files;
use crate::process::Mounts;

/// How many links and `#!` lines are followed from one program.
const MOST_HOPS: usize = 8;
/// The folders of `PATH` that hold only programs. Any other could be a folder of documents.
const PROGRAM_FOLDERS: [&str; 4] = ["bin", "sbin", ".bin", "shims"];
/// The folder above a `bin` is one installation if it has any of these.
const MARKS_OF_AN_INSTALLATION: [&str; 8] = [
    "pyvenv.cfg",
    "conda-meta",
    "lib/node_modules",
    "include/node",
    "lib/rustlib",
    "pkg/tool",
    "lib/modules",
    "Cellar",
];
/// The first argument of one of these is a script, which is as much the program as they are.
const INTERPRETERS: [&str; 10] = [
    "sh", "bash", "dash", "zsh", "node", "bun", "deno", "python", "ruby", "perl",
];

/// Adds programs to the mounts of one sandbox.
pub struct Installer<'a> {
    pub environ: &'a Environ,
    /// The sandbox's own variables, whose `PATH` finds an interpreter.
    pub variables: &'a Variables,
    /// Folders that an agent may have written. A link or a `#!` line in one leads nowhere, or an
    /// agent could choose what its next sandbox shows.
    pub untrusted: &'a [PathBuf],
}

impl Installer<'_> {
    /// The well-known toolchains, and those on `PATH`.
    pub fn add_toolchains(&self, mounts: &mut Mounts) {
        for folder in toolchains::folders(self.environ) {
            if !self.is_untrusted(&folder) && self.is_only_a_tool(&folder) && folder.exists() {
                mounts.show(&folder);
                toolchains::hide_credentials(&folder, mounts);
            }
        }
        for folder in std::env::split_paths(search_path(self.variables)) {
            let has_only_programs = PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name));
            if has_only_programs
                && folder.is_absolute()
                && !self.is_untrusted(&folder)
                && folder.is_dir()
            {
                let folder = without_dots(&folder);
                let installation = self.installation_around(&folder);
                self.add_folder(installation.as_ref().unwrap_or(&folder), mounts);
            }
        }
    }

    /// A command's program, and its script if the program is an interpreter.
    pub fn add_command(&self, program: &Path, args: &[String], mounts: &mut Mounts) {
        self.add_program(program, mounts, MOST_HOPS);
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        if INTERPRETERS.contains(&name)
            && let Some(script) = args.first().map(Path::new)
            && script.is_absolute()
        {
            self.add_program(script, mounts, MOST_HOPS);
        }
    }

    fn add_program(&self, path: &Path, mounts: &mut Mounts, hops_left: usize) {
        let path = &without_dots(path);
        if hops_left == 0 || !path.is_file() {
            return;
        }
        if self.is_untrusted(path) {
            return mounts.show_if_real(packages_around(path).unwrap_or(path));
        }

        let folder = path.parent().unwrap_or(path);
        if let Some(installation) = self.installation_around(folder) {
            self.add_folder(&installation, mounts);
        }
        if let Ok(target) = path.read_link() {
            mounts.show_link(path, &target);
            return self.add_program(&folder.join(target), mounts, hops_left - 1);
        }
        // A folder on the way may be a link, which the sandbox then has too.
        if let Ok(real) = path.canonicalize()
            && real != *path
        {
            self.add_program(&real, mounts, hops_left - 1);
        }
        mounts.show(path);
        if let Some(interpreter) = self.interpreter_of(path) {
            self.add_program(&interpreter, mounts, hops_left - 1);
        }
    }

    fn add_folder(&self, folder: &Path, mounts: &mut Mounts) {
        mounts.show(folder);
        toolchains::hide_credentials(folder, mounts);
        // A virtual environment has only links to the Python that made it.
        let python = folder.join("bin/python");
        if folder.join("pyvenv.cfg").exists()
            && let Ok(real) = python.canonicalize()
            && !real.starts_with(folder)
        {
            self.add_program(&real, mounts, 1);
        }
    }

    /// The package or the toolchain that a folder of programs belongs to.
    fn installation_around(&self, folder: &Path) -> Option<PathBuf> {
        if let Some(packages) = packages_around(folder) {
            return Some(packages.into());
        }
        let is_a_version = |dir: &Path| {
            dir.parent()
                .is_some_and(|parent| parent.ends_with("versions"))
        };
        if is_a_version(folder) {
            return Some(folder.into());
        }
        let prefix = folder.parent()?;
        let has_a_mark = || {
            MARKS_OF_AN_INSTALLATION
                .iter()
                .any(|mark| prefix.join(mark).exists())
                || has_a_python(prefix)
        };
        (folder.ends_with("bin") && self.is_only_a_tool(prefix) && has_a_mark())
            .then(|| prefix.into())
    }

    /// The home folder, `~/.local` and `/` may look like an installation, and hold far more.
    fn is_only_a_tool(&self, folder: &Path) -> bool {
        let home = self.environ.home().unwrap_or_default();
        let holds_a_workspace = self.untrusted.iter().any(|dir| dir.starts_with(folder));
        !home.starts_with(folder) && folder != home.join(".local") && !holds_a_workspace
    }

    fn is_untrusted(&self, path: &Path) -> bool {
        self.untrusted.iter().any(|dir| path.starts_with(dir))
    }

    fn interpreter_of(&self, script: &Path) -> Option<PathBuf> {
        let (file, _) = files::open_regular(script).ok()?;
        let mut start = Vec::new();
        file.take(256).read_to_end(&mut start).ok()?;
        let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
        let mut words = start.lines().next()?.split_whitespace();
        let named = PathBuf::from(words.next()?);
        if named.ends_with("env") {
            return search(self.variables, words.find(|word| !word.starts_with('-'))?);
        }
        (named.is_absolute() && is_executable(&named)).then_some(named)
    }
}

fn has_a_python(prefix: &Path) -> bool {
    files::names(&prefix.join("lib"))
        .iter()
        .any(|name| name.starts_with("python3"))
}

/// The outermost `node_modules` that a path is in. A package there needs the others.
fn packages_around(path: &Path) -> Option<&Path> {
    path.ancestors()
        .filter(|dir| dir.ends_with("node_modules"))
        .last()
}
