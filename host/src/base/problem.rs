//! Errors and warnings that name the place and the next step.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A position in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The file's path.
    pub file: PathBuf,
    /// From 1. Zero means the whole file.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

impl Place {
    pub(crate) fn new(file: impl Into<PathBuf>, line: usize, column: usize) -> Self {
        Self {
            file: file.into(),
            line,
            column,
        }
    }

    pub(crate) fn file(file: impl Into<PathBuf>) -> Self {
        Self::new(file, 0, 0)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file.display()),
            line => write!(f, "{}:{line}:{}", self.file.display(), self.column),
        }
    }
}

/// One error or warning.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// What is wrong.
    pub message: String,
    /// Where, if it is in a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            place: None,
            hint: None,
        }
    }

    pub(crate) fn at(self, place: &Place) -> Self {
        self.at_some(Some(place))
    }

    pub(crate) fn at_some(mut self, place: Option<&Place>) -> Self {
        self.place = place.cloned().or(self.place);
        self
    }

    /// As [`Problem::at_some`], but a place that it has already stands.
    pub(crate) fn or_at(self, place: Option<&Place>) -> Self {
        if self.place.is_some() {
            self
        } else {
            self.at_some(place)
        }
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// A failed file operation, such as `Problem::io("read", path, error)`.
    pub(crate) fn io(verb: &str, path: &Path, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        let problem = Self::new(format!("cannot {verb} {}: {error}", path.display()));
        match error.kind() {
            NotFound => problem.hint("check the path"),
            PermissionDenied | ReadOnlyFilesystem => {
                problem.hint("check the owner and the permissions")
            }
            StorageFull | QuotaExceeded => {
                problem.hint("free some disk space; `paseka prune` removes old runs")
            }
            _ => problem,
        }
    }

    /// A name that is not among `known`, with the nearest one and the list.
    pub(crate) fn unknown(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let known: Vec<String> = known
            .into_iter()
            .map(|known| known.as_ref().to_owned())
            .collect();
        let list = match known.as_slice() {
            [] => "there are none".into(),
            known if known.len() > 60 => format!("there are {}", known.len()),
            known => format!("choose from: {}", known.join(", ")),
        };
        let hint = match nearest(name, &known) {
            Some(near) => format!("did you mean `{near}`? Otherwise {list}"),
            None => list,
        };
        Self::new(format!("unknown {what} `{name}`")).hint(hint)
    }
}

fn nearest<'a>(name: &str, known: &'a [String]) -> Option<&'a String> {
    let name = name.to_lowercase();
    let distance = |known: &String| strsim::damerau_levenshtein(&name, &known.to_lowercase());
    let close = known
        .iter()
        .filter(|known| known.len().abs_diff(name.len()) <= 3);
    close
        .min_by_key(|known| distance(known))
        .filter(|known| distance(known) <= name.len().div_ceil(3).min(3))
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

/// Why something was refused: one problem or more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Vec<Problem>);

impl Error {
    /// Every problem found, in order. There is at least one.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }

    /// `Ok` if there are no problems.
    pub(crate) fn unless_empty(problems: Vec<Problem>) -> Result<()> {
        if problems.is_empty() {
            Ok(())
        } else {
            Err(Self(problems))
        }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .0
                .iter()
                .map(Problem::to_string)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}

impl std::error::Error for Error {}

/// Gives an I/O error its path.
pub trait Doing<T> {
    fn doing(self, verb: &str, path: &Path) -> Result<T, Problem>;
}

impl<T, E: Into<std::io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, verb: &str, path: &Path) -> Result<T, Problem> {
        self.map_err(|error| Problem::io(verb, path, &error.into()))
    }
}

/// Problems collected on the way, so that one pass reports them all.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Findings {
    /// The value, or `None` with the errors noted.
    pub fn take<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        result
            .map_err(|error| self.errors.extend(error.into().0))
            .ok()
    }

    /// Fails if there are errors, and otherwise gives the warnings.
    pub fn into_result(self) -> Result<Vec<Problem>> {
        Error::unless_empty(self.errors).map(|()| self.warnings)
    }
}
