//! Asking an agent for its version, and remembering the answer.

use std::collections::BTreeSet;

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Version;
use crate::base::bounds::Bounds;
use crate::base::environ::{Environ, is_sensitive};
use crate::base::id::sha256;
use crate::base::{files, text};
use crate::process::{Program, Runner};
use crate::secret::Secrets;

const LIMIT: Duration = Duration::from_secs(10);

/// An executable, asked through its launch prefix so that a wrapper answers for what it wraps.
pub struct Probe<'a> {
    pub executable: &'a Path,
    pub prefix: &'a [String],
    pub environ: &'a Environ,
}

impl Probe<'_> {
    /// What was found earlier, if the executable has not changed since.
    pub fn cached(&self) -> Option<Version> {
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
        let mut env = self.environ.variables.clone();
        env.retain(|name, value| {
            let name = name.to_string_lossy();
            let holds_a_secret = secrets.find(&value.to_string_lossy()).is_some();
            !is_sensitive(&name) && !withheld.contains(name.as_ref()) && !holds_a_secret
        });
        let mut args = self.prefix.to_vec();
        args.push("--version".into());
        let program = Program {
            path: self.executable.into(),
            args,
            env,
            dir: "/".into(),
            ..Program::default()
        };

        let shown = |words: &str| text::one_line(&secrets.hide(words), 200);
        let finished = runner
            .run(&program, &bounds.at_most(LIMIT))
            .map_err(|problem| problem.to_string())?;
        let mut output = finished.output().map_err(|how| shown(&how))?;
        output += &String::from_utf8_lossy(&finished.stderr);
        let Some(version) = Version::find(&output) else {
            return Err(format!("it printed no version: {}", shown(&output)));
        };

        if let Some(path) = self.cache_path() {
            let _ = files::replace_json(&path, &version);
        }
        Ok(version)
    }

    /// npm gives every file the same modification time, so the inode and its change time are the key.
    fn cache_path(&self) -> Option<PathBuf> {
        let path = self.executable.canonicalize().ok()?;
        let stamp = files::Stamp::of(&path)?;
        let key = format!("{path:?} {:?} {stamp:?}", self.prefix);
        let dir = self.environ.cache_dir()?.join("versions");
        Some(dir.join(&sha256(key.as_bytes())[..32]))
    }
}
