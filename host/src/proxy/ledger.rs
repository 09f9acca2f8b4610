//! Which hosts a run asked for, and what became of that.

use std::collections::BTreeMap;
use std::sync::Mutex;

use jiff::Timestamp;
use serde::Serialize;

use crate::base::hosts::Destination;
use crate::base::lock;
use crate::model::outcome::{Cause, Rebuff};

/// An agent chooses the names, so there must be an end to them.
const MOST_ENTRIES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allowed,
    Refused,
    /// It was refused, and the adapter says that its agent does well without it.
    Needless,
    /// It was allowed, and did not answer.
    Unreachable,
}

/// One line of `network.ndjson`.
#[derive(Clone, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub destination: Destination,
    pub verdict: Verdict,
    pub connections: u64,
    /// The last reason why it was refused or unreachable.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// All of a run's proxies share one.
#[derive(Default)]
pub struct Ledger {
    entries: Mutex<BTreeMap<(Destination, Verdict), Entry>>,
    /// The provider's last reply to a call of the model, if that was a limit.
    rebuff: Mutex<Option<Rebuff>>,
}

impl Ledger {
    pub(super) fn note(&self, destination: &Destination, verdict: Verdict, reason: &str) {
        let mut entries = lock(&self.entries);
        let key = (destination.clone(), verdict);
        if entries.len() >= MOST_ENTRIES && !entries.contains_key(&key) {
            return;
        }
        let entry = entries.entry(key).or_insert_with(|| Entry {
            destination: destination.clone(),
            verdict,
            connections: 0,
            reason: String::new(),
        });
        entry.connections += 1;
        entry.reason = reason.into();
    }

    /// Notes the status and the `Retry-After` of the provider's reply to a call of the model.
    pub(super) fn note_reply(&self, status: u16, retry_after: Option<&str>) {
        let cause = match status {
            429 => Some(Cause::RateLimit),
            503 | 529 => Some(Cause::Overloaded),
            _ => None,
        };
        *lock(&self.rebuff) = cause.map(|cause| Rebuff {
            cause,
            retry_at: retry_after.and_then(retry_time),
        });
    }

    pub fn rebuff(&self) -> Option<Rebuff> {
        *lock(&self.rebuff)
    }

    pub fn forget_rebuff(&self) {
        *lock(&self.rebuff) = None;
    }

    pub fn entries(&self) -> Vec<Entry> {
        lock(&self.entries).values().cloned().collect()
    }
}

/// The header is a number of seconds, or a date.
fn retry_time(header: &str) -> Option<Timestamp> {
    match header.trim().parse() {
        Ok(seconds) => Timestamp::now()
            .checked_add(std::time::Duration::try_from_secs_f64(seconds).ok()?)
            .ok(),
        Err(_) => Some(jiff::fmt::rfc2822::parse(header).ok()?.timestamp()),
    }
}
