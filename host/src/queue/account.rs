//! What the reactors of a colony must agree on about one trace.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// The dispatches that have been paid for, as `event id/bee`, with how often each was started.
    pub started: BTreeMap<String, u64>,
    /// Those that ran to their end, so that an event that comes again does not run again.
    pub done: BTreeSet<String>,
    /// When each task's last run ended.
    pub tasks: BTreeMap<String, Timestamp>,
}

impl Account {
    /// A dispatch that starts again is paid for once.
    pub fn spent(&self) -> u64 {
        self.started.len() as u64
    }
}
