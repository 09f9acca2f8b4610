//! What an adapter may ask for beyond arguments.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::environ::{is_essential, is_variable_name};
use crate::base::folder::Folder;
use crate::base::text;

/// Variables that choose which code runs, or where traffic goes. A `*` stands for any text.
const FORBIDDEN: [&str; 38] = [
    "LD_*",
    "DYLD_*",
    "GCONV_PATH",
    "GLIBC_TUNABLES",
    "LOCPATH",
    "NODE_*",
    "NPM_CONFIG_*",
    "BUN_*",
    "DENO_*",
    "PYTHON*",
    "PERL*",
    "RUBY*",
    "*JAVA_OPTIONS",
    "JAVA_TOOL_OPTIONS",
    "RUSTC*",
    "CARGO_*",
    "GIT_*",
    "SSH_*",
    "XDG_*",
    "BASH*",
    "ENV",
    "IFS",
    "CDPATH",
    "SHELLOPTS",
    "PS4",
    "PROMPT_COMMAND",
    "ZDOTDIR",
    "EDITOR",
    "VISUAL",
    "*PAGER",
    "BROWSER",
    "TMP",
    "TEMP",
    "*_PROXY",
    "SSL_CERT_*",
    "OPENSSL_*",
    "*_CA_BUNDLE",
    "SUDO_*",
];

/// No power reaches into a folder with one of these names, at any depth.
const FORBIDDEN_FOLDERS: [&str; 3] = [".git", ".paseka", ".ssh"];

/// Written as `kind value`, such as `set TOOL_CONFIG`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Power {
    Set(String),
    Unset(String),
    See(String),
    Credential(String),
    Write(String),
    Read(String),
    RunSteps,
    Loopback,
}

impl Power {
    pub fn new(kind: &str, value: &str) -> Result<Self, String> {
        let power = match (kind, value) {
            ("set", _) => Self::Set(checked_pattern(value)?),
            ("unset", _) => Self::Unset(checked_pattern(value)?),
            ("see", _) if is_variable_name(value) => Self::See(value.into()),
            ("credential", _) => {
                check_variable(value)?;
                Self::Credential(value.into())
            }
            ("write", _) => Self::Write(checked_path(value)?),
            ("read", _) => Self::Read(checked_path(value)?),
            ("steps", "run") => Self::RunSteps,
            ("steps", "loopback") => Self::Loopback,
            _ => {
                let kind = text::clip(kind, 40);
                let value = text::clip(value, 80);
                return Err(format!(
                    "the power `{kind} {value}` is unknown to this version of paseka"
                ));
            }
        };
        Ok(power)
    }

    pub fn credential(&self) -> Option<&str> {
        match self {
            Self::Credential(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this power is about the variable, so that the adapter may know if it is set.
    pub fn names(&self, variable: &str) -> bool {
        match self {
            Self::Set(pattern)
            | Self::Unset(pattern)
            | Self::See(pattern)
            | Self::Credential(pattern) => covers(pattern, variable),
            _ => false,
        }
    }
}

/// A variable's name, or a prefix of names with a `*` after it.
fn checked_pattern(pattern: &str) -> Result<String, String> {
    match pattern.strip_suffix('*') {
        Some(prefix) if prefix.len() < 3 => {
            return Err(format!("the prefix `{pattern}` is too wide"));
        }
        Some(prefix) => check_variable(prefix)?,
        None => check_variable(pattern)?,
    }
    Ok(pattern.into())
}

fn checked_path(path: &str) -> Result<String, String> {
    let relative = Path::new(path.strip_prefix("~/").unwrap_or(path));
    let is_plain_name = |part| matches!(part, Component::Normal(name) if name != "~");
    let is_plain = !relative.as_os_str().is_empty() && relative.components().all(is_plain_name);
    if !is_plain || has_forbidden_folder(relative) || path.contains(char::is_control) {
        return Err(format!(
            "no adapter may have the path `{}`",
            text::clip(path, 80)
        ));
    }
    Ok(path.into())
}

fn has_forbidden_folder(relative: &Path) -> bool {
    relative.iter().any(|name| {
        FORBIDDEN_FOLDERS
            .iter()
            .any(|forbidden| name.eq_ignore_ascii_case(forbidden))
    })
}

impl fmt::Display for Power {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, value) = match self {
            Self::Set(name) => ("set", name.as_str()),
            Self::Unset(name) => ("unset", name.as_str()),
            Self::See(name) => ("see", name.as_str()),
            Self::Credential(name) => ("credential", name.as_str()),
            Self::Write(path) => ("write", path.as_str()),
            Self::Read(path) => ("read", path.as_str()),
            Self::RunSteps => ("steps", "run"),
            Self::Loopback => ("steps", "loopback"),
        };
        write!(f, "{kind} {value}")
    }
}

impl From<Power> for String {
    fn from(power: Power) -> Self {
        power.to_string()
    }
}

impl TryFrom<String> for Power {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (kind, value) = text.split_once(' ').unwrap_or((&text, ""));
        Self::new(kind, value)
    }
}

/// Whether a name, or a pattern with `*` at one end, covers a variable.
pub fn covers(pattern: &str, variable: &str) -> bool {
    match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
        (Some(prefix), _) => variable.starts_with(prefix),
        (_, Some(suffix)) => variable.ends_with(suffix),
        _ => pattern == variable,
    }
}

/// Refuses a variable that no adapter may touch, whatever it declares.
pub fn check_variable(name: &str) -> Result<(), String> {
    let upper = name.to_ascii_uppercase();
    if !is_variable_name(name) {
        Err(format!(
            "`{}` is not a variable's name",
            text::clip(name, 80)
        ))
    } else if is_essential(&upper) || FORBIDDEN.iter().any(|pattern| covers(pattern, &upper)) {
        Err(format!("no adapter may touch the variable `{name}`"))
    } else {
        Ok(())
    }
}

/// A path known to lie below a folder that the host chose.
#[derive(Clone, Debug, PartialEq)]
pub struct Confined {
    base: PathBuf,
    rest: PathBuf,
}

impl Confined {
    /// `None` unless the path is `base` or below it, with no `..`.
    pub fn below(base: &Path, path: &Path) -> Option<Self> {
        let rest = path.strip_prefix(base).ok()?;
        let plain = rest
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        plain.then(|| Self {
            base: base.into(),
            rest: rest.into(),
        })
    }

    /// `None` unless the declared path covers this one.
    pub fn declared(
        declared: &str,
        path: &Path,
        workspace: &Path,
        home: Option<&Path>,
    ) -> Option<Self> {
        let (base, relative) = match declared.strip_prefix("~/") {
            Some(relative) => (home?, relative),
            None => (workspace, declared),
        };
        let found = Self::below(base, path)?;
        let covered = if declared.ends_with('/') {
            found.rest.starts_with(relative)
        } else {
            found.rest == Path::new(relative)
        };
        (covered && !has_forbidden_folder(&found.rest)).then_some(found)
    }

    pub fn display(&self) -> String {
        self.base.join(&self.rest).display().to_string()
    }

    /// The same path below another base, such as the folder that a sandbox shows in its place.
    pub fn moved(&self, new_base: impl FnOnce(&Path) -> PathBuf) -> Self {
        Self {
            base: new_base(&self.base),
            rest: self.rest.clone(),
        }
    }

    /// Opens it as a folder. No link is followed, even one that an agent makes meanwhile.
    pub fn open_folder(&self) -> std::io::Result<Folder> {
        let mut folder =
            Folder::open(&self.base).map_err(|problem| std::io::Error::other(problem.message))?;
        for name in &self.rest {
            folder = folder.enter(name)?;
        }
        Ok(folder)
    }

    /// As [`Confined::open_folder`], for a regular file.
    pub fn open_file(&self) -> std::io::Result<std::fs::File> {
        let parent = Self {
            base: self.base.clone(),
            rest: self.rest.parent().unwrap_or(&self.rest).into(),
        };
        parent
            .open_folder()?
            .open_to_read(self.rest.file_name().unwrap_or(".".as_ref()))
    }

    /// The path to use now. No part of it below the base may be a symbolic link.
    pub fn resolve(&self) -> Result<PathBuf, String> {
        let mut path = self.base.clone();
        for part in self.rest.components() {
            path.push(part);
            if path.is_symlink() {
                return Err(format!(
                    "{} is a symbolic link, which an adapter may not follow",
                    path.display()
                ));
            }
        }
        Ok(path)
    }
}
