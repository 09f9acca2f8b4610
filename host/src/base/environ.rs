//! The process environment, read once at the edge.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::problem::{Doing, Problem};

/// Variables by name. Values that are not UTF-8 pass through to children untouched.
pub type Variables = BTreeMap<OsString, OsString>;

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
        self.variables
            .get(OsStr::new(name))?
            .to_str()
            .filter(|value| !value.trim().is_empty())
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
        let usable = |name| {
            self.absolute(name)
                .filter(|dir| dir.as_os_str().len() <= 55 && dir.is_dir())
        };
        let base = usable("XDG_RUNTIME_DIR")
            .or_else(|| usable("TMPDIR"))
            .unwrap_or_else(|| "/tmp".into());
        base.join(format!("paseka-{}", self.uid))
    }

    /// Makes a path absolute against `base`, with a leading `~` as the home folder.
    pub fn expand(&self, path: &str, base: &Path) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), self.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => base.join(path),
        }
        .components()
        .collect()
    }

    /// Finds an executable as a shell would: a bare name on `PATH`, a path against `base`.
    pub fn which(&self, program: &str, base: &Path) -> Option<PathBuf> {
        if program.contains('/') {
            return Some(base.join(program)).filter(|path| is_executable(path));
        }
        search(self.variables.get(OsStr::new("PATH")), program)
    }

    fn absolute(&self, name: &str) -> Option<PathBuf> {
        self.get(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    }

    fn xdg(&self, name: &str, below_home: &str) -> Option<PathBuf> {
        Some(
            self.absolute(name)
                .or_else(|| Some(self.home()?.join(below_home)))?
                .join("paseka"),
        )
    }
}

/// The way from one absolute path to another.
pub fn relative_to(path: &Path, base: &Path) -> PathBuf {
    let shared = path
        .components()
        .zip(base.components())
        .take_while(|(a, b)| a == b)
        .count();
    base.components()
        .skip(shared)
        .map(|_| std::path::Component::ParentDir)
        .chain(path.components().skip(shared))
        .collect()
}

/// The path that children search when `PATH` is not set.
pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Finds a bare name on a `PATH`. Relative entries are skipped: a checkout must not supply the program.
pub fn search(path: Option<&OsString>, program: &str) -> Option<PathBuf> {
    let dirs = std::env::split_paths(path.map_or(OsStr::new(DEFAULT_PATH), OsString::as_os_str));
    dirs.filter(|dir| dir.is_absolute())
        .map(|dir| dir.join(program))
        .find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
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

/// Whether a name suggests that its value is a credential.
pub fn is_sensitive(name: &str) -> bool {
    [
        "KEY",
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "CREDENTIAL",
        "AUTH",
    ]
    .iter()
    .any(|word| name.to_ascii_uppercase().contains(word))
}
