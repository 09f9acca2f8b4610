//! Why a component could not be loaded or called.

use std::fmt;

use crate::base::problem::{Kind, Problem, quoted_errno, scarcity_hint};

#[derive(Clone, Debug)]
pub enum Fault {
    /// What the adapter did wrong, as the end of a sentence about it.
    Guest(String),
    /// The adapter is not to blame, as when the system has no memory for it.
    Host(Problem),
}

impl Fault {
    pub fn guest(words: impl Into<String>) -> Self {
        Self::Guest(words.into())
    }

    /// An error of the engine's. It is the guest's fault, unless the system ran out of something.
    pub(super) fn from_engine(words: String) -> Self {
        match quoted_errno(&words).and_then(scarcity_hint) {
            Some(hint) => {
                let message = format!("cannot run WebAssembly: {words}");
                Self::Host(Problem::of(Kind::ResourceLimit, message).hint(hint))
            }
            None => Self::Guest(words),
        }
    }

    pub fn of(&self, adapter: &str) -> Problem {
        match self {
            Self::Host(problem) => problem.clone(),
            Self::Guest(words) => {
                let message = format!("the adapter `{adapter}` failed: {words}");
                let hint = "the fault is in the adapter's file, not in the bee: check that it is \
                    the right one, or tell its author";
                Problem::of(Kind::AdapterFault, message).hint(hint)
            }
        }
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Host(problem)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guest(words) => f.write_str(words),
            Self::Host(problem) => problem.fmt(f),
        }
    }
}
