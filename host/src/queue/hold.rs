//! Why a trace cannot go on now. Its event goes back to the queue.

use std::time::Duration;

use jiff::Timestamp;

use crate::base::problem::Problem;

#[derive(Clone)]
pub struct Hold {
    pub why: String,
    pub kind: HoldKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HoldKind {
    /// The reactor is ending.
    Ending,
    /// Another machine has the trace.
    Elsewhere,
    /// Something has failed that may work at the next try.
    Fault,
    /// A provider's limit lasts until then. The bee may wait for this long.
    Limit {
        until: Timestamp,
        patience: Duration,
    },
    /// The day's budget is spent.
    Day,
}

impl Hold {
    pub const ENDING: Self = Self {
        why: String::new(),
        kind: HoldKind::Ending,
    };
    pub const ELSEWHERE: Self = Self {
        why: String::new(),
        kind: HoldKind::Elsewhere,
    };
}

impl From<Problem> for Hold {
    fn from(problem: Problem) -> Self {
        Self {
            why: problem.to_string(),
            kind: HoldKind::Fault,
        }
    }
}
