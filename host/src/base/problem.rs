//! Errors and warnings that name the place and the next step.

use std::fmt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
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

/// What sort of problem it is. In JSON this is the `code`, so a name never changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The command line does not parse.
    Usage,
    /// There is no such colony, bee, adapter, session, invite or file.
    NotFound,
    /// An input is over a stated limit.
    TooLarge,
    /// The agent's executable, or git, is not installed.
    ExecutableMissing,
    /// The agent's version is not allowed.
    AgentVersion,
    /// The adapter cannot do what is asked.
    Unsupported,
    /// The adapter is broken, or overstepped its powers.
    AdapterFault,
    /// A pin is missing, or does not match its bytes.
    PinMismatch,
    /// A change needs a person's consent.
    NeedsConsent,
    /// The Console, or a registry, does not serve this caller.
    Forbidden,
    /// Git failed.
    Git,
    /// A file could not be read or written.
    Io,
    /// The system is out of disk space, memory, processes or descriptors.
    ResourceLimit,
    /// A launcher, a bus or a registry does not answer.
    Unreachable,
    /// The sandbox cannot start on this system.
    Sandbox,

    // Why a session cannot be resumed.
    StillActive,
    ProviderSessionBusy,
    WorkspaceGone,
    BeeGone,
    AdapterChanged,
    NotResumable,
    NoProviderSessionId,
    CommandOverride,

    /// `skills load` names a skill that its run does not have.
    SkillNotOffered,
    /// The budget of the trace or of the day is spent.
    Budget,
    /// A file, a flag or a request is wrong in some other way.
    #[default]
    #[serde(other)]
    Invalid,
}

impl Kind {
    /// Whether the same request may work later, with nothing changed by a person.
    pub fn may_pass(self) -> bool {
        matches!(
            self,
            Self::Git
                | Self::Io
                | Self::ResourceLimit
                | Self::Unreachable
                | Self::StillActive
                | Self::ProviderSessionBusy
        )
    }
}

/// One error or warning.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    #[serde(rename = "code", default)]
    pub(crate) kind: Kind,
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
    /// What sort of problem it is, as a word that never changes, such as `not_found`.
    pub fn code(&self) -> String {
        super::text::name_of(&self.kind)
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::of(Kind::Invalid, message)
    }

    pub(crate) fn of(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            place: None,
            hint: None,
        }
    }

    pub(crate) fn at(mut self, place: &Place) -> Self {
        self.place = Some(place.clone());
        self
    }

    /// As [`Problem::at`], if there is a place.
    pub(crate) fn at_some(self, place: Option<&Place>) -> Self {
        match place {
            Some(place) => self.at(place),
            None => self,
        }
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

    /// Adds words to the end of the message.
    pub(crate) fn followed_by(mut self, words: &str) -> Self {
        self.message.push_str(words);
        self
    }

    /// A failed file operation, such as `Problem::io("read", path, error)`.
    pub(crate) fn io(verb: &str, path: &Path, error: &std::io::Error) -> Self {
        Self::system(&format!("{verb} {}", path.display()), error)
    }

    /// A failed system call. `action` follows the word "cannot".
    pub(crate) fn system(action: &str, error: &std::io::Error) -> Self {
        let message = format!("cannot {action}: {error}");
        let errno = Errno::from_io_error(error);
        if let Some(hint) = errno.and_then(scarcity_hint) {
            return Self::of(Kind::ResourceLimit, message).hint(hint);
        }
        match errno {
            Some(Errno::NOENT) => Self::of(Kind::NotFound, message).hint("check the path"),
            Some(Errno::ACCESS | Errno::PERM | Errno::ROFS) => {
                Self::of(Kind::Io, message).hint("check the owner and the permissions")
            }
            _ => Self::of(Kind::Io, message),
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
        let list = match known.len() {
            0 => "there are none".into(),
            1..=60 => format!("choose from: {}", known.join(", ")),
            count => format!("there are {count}"),
        };
        let hint = match nearest(name, &known) {
            Some(near) => format!("did you mean `{near}`? Otherwise {list}"),
            None => list,
        };
        Self::new(format!("unknown {what} `{name}`")).hint(hint)
    }

    /// As [`Problem::unknown`], for a thing that could exist, such as a bee.
    pub(crate) fn not_found(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        Self {
            kind: Kind::NotFound,
            ..Self::unknown(what, name, known)
        }
    }
}

/// What to do when the system has run out of something. Other errors give `None`.
pub fn scarcity_hint(errno: Errno) -> Option<&'static str> {
    let hint = match errno {
        Errno::NOSPC | Errno::DQUOT => "free some disk space; `paseka prune` removes old runs",
        Errno::FBIG => "raise the limit on the size of a file, `ulimit -f`",
        Errno::MFILE | Errno::NFILE => "raise the limit on open files, `ulimit -n`",
        Errno::AGAIN => "raise the limit on processes and threads, `ulimit -u`, or end some",
        Errno::NOMEM => "free some memory, or raise the limit on it, `ulimit -v`",
        _ => return None,
    };
    Some(hint)
}

/// The system's error that a message quotes as `(os error N)`. Errors from other processes and
/// from some libraries arrive only as text.
pub fn quoted_errno(message: &str) -> Option<Errno> {
    let (_, rest) = message.rsplit_once("(os error ")?;
    let (number, _) = rest.split_once(')')?;
    let number: u8 = number.parse().ok()?;
    (number > 0).then(|| Errno::from_raw_os_error(number.into()))
}

fn nearest<'a>(name: &str, known: &'a [String]) -> Option<&'a String> {
    let name = name.to_lowercase();
    let most_edits = name.len().div_ceil(3).min(3);
    let distance = |known: &String| strsim::damerau_levenshtein(&name, &known.to_lowercase());

    let of_like_length = known
        .iter()
        .filter(|known| known.len().abs_diff(name.len()) <= 3);
    let closest = of_like_length.min_by_key(|known| distance(known))?;
    (distance(closest) <= most_edits).then_some(closest)
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(f, " ({hint})")?;
        }
        Ok(())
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

    /// The kind of the first problem.
    pub(crate) fn kind(&self) -> Kind {
        self.0[0].kind
    }

    /// Whether every problem may pass by itself.
    pub(crate) fn may_pass(&self) -> bool {
        self.0.iter().all(|problem| problem.kind.may_pass())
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
        let lines: Vec<String> = self.0.iter().map(Problem::to_string).collect();
        f.write_str(&lines.join("\n"))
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
    pub fn remove_repeats(&mut self) {
        for problems in [&mut self.errors, &mut self.warnings] {
            let mut seen = std::collections::HashSet::new();
            problems.retain(|problem| seen.insert(problem.clone()));
        }
    }

    pub fn error(&mut self, problem: Problem) {
        self.errors.push(problem);
    }

    pub fn warn(&mut self, problem: Problem) {
        self.warnings.push(problem);
    }

    /// The value, or `None` with the errors noted.
    pub fn take<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.errors.extend(error.into().0);
                None
            }
        }
    }

    /// Fails if there are errors, and otherwise gives the warnings.
    pub fn into_result(self) -> Result<Vec<Problem>> {
        Error::unless_empty(self.errors)?;
        Ok(self.warnings)
    }
}
