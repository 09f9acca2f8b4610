//! Asking an agent for its version, and remembering the answer.

use std::collections::BTreeSet;

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::Version;
use crate::base::bounds::Bounds;
use crate::base::environ::{Environ, Variables};
use crate::base::id::sha256;
use crate::base::{files, text};
use crate::process::{Program, Runner};
use crate::secret::Secrets;
use crate::secret::rule::Name;

const LIMIT: Duration = Duration::from_secs(10);
/// A larger file is a compiled program or a bundle, which has the versions of its parts too.
const LARGEST_SCRIPT: u64 = 1 << 20;

/// An executable, asked through its launch prefix so that a wrapper answers for what it wraps.
pub struct Probe<'a> {
    pub executable: &'a Path,
    pub prefix: &'a [String],
    pub environ: &'a Environ,
    /// The agent's own variables and folder, by which a version manager picks the program.
    pub variables: &'a Variables,
    pub dir: &'a Path,
}

/// What an executable last said.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Remembered {
    pub version: Version,
    /// It holds for as long as the file stays the same. A shim may answer otherwise each time.
    pub is_certain: bool,
}

impl Probe<'_> {
    /// What was found earlier, if the executable has not changed since.
    pub fn cached(&self) -> Option<Remembered> {
        files::read_json(&self.cache_path()?)
    }

    /// Runs `--version` without credentials. `withheld` names further variables to leave out.
    pub fn ask(
        &self,
        runner: &Runner,
        bounds: &Bounds,
        withheld: &BTreeSet<String>,
        secrets: &Secrets,
    ) -> Result<Version, String> {
        let mut env = self.variables.clone();
        env.retain(|name, value| {
            let name = name.to_string_lossy();
            let holds_a_secret = secrets.find(&value.to_string_lossy()).is_some();
            Name::of(&name) == Name::Ordinary
                && !withheld.contains(name.as_ref())
                && !holds_a_secret
        });
        let mut args = self.prefix.to_vec();
        args.push("--version".into());
        let program = Program {
            path: self.executable.into(),
            args,
            env,
            dir: self.dir.into(),
            ..Program::default()
        };

        let shown = |words: &str| text::one_line(&secrets.hide(words), 200);
        let finished = runner
            .run(&program, &bounds.at_most(LIMIT))
            .map_err(|problem| problem.to_string())?;
        let stdout = finished.output().map_err(|how| shown(&how))?;
        let output = format!("{stdout}\n{}", String::from_utf8_lossy(&finished.stderr));
        let Some(version) = Version::of_program(&self.name(), &output) else {
            return Err(format!("it printed no version: {}", shown(&output)));
        };
        self.remember(version);
        Ok(version)
    }

    fn name(&self) -> Cow<'_, str> {
        self.executable
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
    }

    fn remember(&self, version: Version) {
        let is_known = self.cached().is_some_and(|known| known.version == version);
        if let Some(path) = self.cache_path()
            && !is_known
        {
            let is_certain = self.prefix.is_empty() && self.is_the_program_itself(version);
            let _ = files::replace_json(
                &path,
                &Remembered {
                    version,
                    is_certain,
                },
            );
        }
    }

    /// Whether the version is the file's own: its npm package states it, or the file has it in it.
    fn is_the_program_itself(&self, version: Version) -> bool {
        let Ok(path) = self.executable.canonicalize() else {
            return false;
        };
        if package_version(&path) == Some(version) {
            return true;
        }
        // Some version managers link every name to one program of their own.
        let is_a_managers = path.file_stem() != self.executable.file_stem();
        let Ok(Some(bytes)) = files::read(&path, LARGEST_SCRIPT) else {
            return !is_a_managers && states(&path, version);
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut stated = Version::all_in(&text).peekable();
        !is_a_managers && stated.peek().is_some() && stated.all(|stated| stated == version)
    }

    /// npm gives every file the same modification time, so the inode and its change time are the key.
    fn cache_path(&self) -> Option<PathBuf> {
        let path = self.executable.canonicalize().ok()?;
        let stamp = files::Stamp::of(&path)?;
        let key = format!("2 {path:?} {:?} {stamp:?}", self.prefix);
        let dir = self.environ.cache_dir()?.join("versions");
        Some(dir.join(&sha256(key.as_bytes())[..32]))
    }
}

/// The version of the installed npm package that a file belongs to.
fn package_version(path: &Path) -> Option<Version> {
    #[derive(Deserialize)]
    struct Package {
        version: Version,
    }

    let mut folders = path
        .ancestors()
        .skip(1)
        .take_while(|dir| !dir.ends_with("node_modules"));
    let is_installed = path.iter().any(|name| name == "node_modules");
    let package: Package = folders.find_map(|dir| files::read_json(&dir.join("package.json")))?;
    is_installed.then_some(package.version)
}

fn states(path: &Path, version: Version) -> bool {
    let (Ok(file), Ok(searcher)) = (File::open(path), AhoCorasick::new([version.to_string()]))
    else {
        return false;
    };
    matches!(searcher.stream_find_iter(file).next(), Some(Ok(_)))
}
