//! The process environment, read once at the edge.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::problem::{Doing, Problem};

/// Variables by name. Values that are not UTF-8 pass through to children untouched.
pub type Variables = BTreeMap<OsString, OsString>;

/// What the name of a user's runtime folder starts with. The user's id follows.
pub const RUNTIME_PREFIX: &str = "paseka-";

/// What the launcher knows about the process that it runs in.
#[derive(Clone, Default)]
pub struct Environ {
    pub variables: Variables,
    pub cwd: PathBuf,
    pub uid: u32,
}

impl Environ {
    #[allow(clippy::disallowed_methods)]
    pub fn capture() -> Result<Self, Problem> {
        Ok(Self {
            variables: std::env::vars_os().collect(),
            cwd: std::env::current_dir().doing("find", Path::new("the current folder"))?,
            uid: rustix::process::geteuid().as_raw(),
        })
    }

    /// A variable's value. Blank counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(OsStr::new(name))?.to_str()?;
        if value.trim().is_empty() {
            None
        } else {
            Some(value)
        }
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.absolute("HOME")
    }

    pub fn config_dir(&self) -> Option<PathBuf> {
        self.xdg("XDG_CONFIG_HOME", ".config")
    }

    pub fn cache_dir(&self) -> Option<PathBuf> {
        self.xdg("XDG_CACHE_HOME", ".cache")
    }

    pub fn state_dir(&self) -> Option<PathBuf> {
        self.xdg("XDG_STATE_HOME", ".local/state")
    }

    /// A short folder for sockets, whose paths may have only about 100 bytes.
    pub fn runtime_dir(&self) -> PathBuf {
        let own = format!("{RUNTIME_PREFIX}{}", self.uid);
        for name in ["XDG_RUNTIME_DIR", "TMPDIR"] {
            if let Some(dir) = self.absolute(name)
                && dir.as_os_str().len() <= 55
                && dir.is_dir()
            {
                return dir.join(own);
            }
        }
        Path::new("/tmp").join(own)
    }

    /// Makes a path absolute against `base`, with a leading `~` as the home folder.
    pub fn expand(&self, path: &str, base: &Path) -> PathBuf {
        let absolute = match (Path::new(path).strip_prefix("~"), self.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => base.join(path),
        };
        tidy(&absolute)
    }

    /// Finds an executable as a shell would: a bare name on `PATH`, a path against `base`.
    pub fn which(&self, program: &str, base: &Path) -> Option<PathBuf> {
        if !program.contains('/') {
            return search(&self.variables, program);
        }
        let path = base.join(program);
        is_executable(&path).then_some(path)
    }

    fn absolute(&self, name: &str) -> Option<PathBuf> {
        self.get(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    }

    fn xdg(&self, name: &str, below_home: &str) -> Option<PathBuf> {
        let base = match self.absolute(name) {
            Some(dir) => dir,
            None => self.home()?.join(below_home),
        };
        Some(base.join("paseka"))
    }
}

/// The way from one absolute path to another.
pub fn relative_to(path: &Path, base: &Path) -> PathBuf {
    let pairs = path.components().zip(base.components());
    let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();

    let mut way = PathBuf::new();
    for _ in base.components().skip(shared) {
        way.push("..");
    }
    way.extend(path.components().skip(shared));
    way
}

/// The same path with no `.`, and no doubled or final slash.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}

/// As [`tidy`], and each `..` takes the name before it away. No link is followed.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == std::path::Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// The path that children search when `PATH` is not set.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Finds a bare name on the `PATH` of `variables`. Relative entries are skipped, since a checkout
/// must not supply the program.
pub fn search(variables: &Variables, program: &str) -> Option<PathBuf> {
    std::env::split_paths(search_path(variables))
        .filter(|dir| dir.is_absolute())
        .map(|dir| dir.join(program))
        .find(|path| is_executable(path))
}

/// `PATH`, or what stands for it when it is not set.
pub fn search_path(variables: &Variables) -> &OsStr {
    match variables.get(OsStr::new("PATH")) {
        Some(path) => path,
        None => OsStr::new(DEFAULT_PATH),
    }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The variables that any process needs. They pass `env_mode: strict`, and are never secrets.
pub fn is_essential(name: &str) -> bool {
    const NAMES: [&str; 10] = [
        "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "PWD",
    ];
    NAMES.contains(&name) || name.starts_with("LC_") || name.starts_with("PASEKA_")
}

/// Whether a shell would take this as a variable's name.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
