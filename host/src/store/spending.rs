//! What each trace and each day has spent.
//!
//! An account is a file of amounts that runs append to, also while they work. So parallel runs see
//! each other, and the spending of a day outlasts the records that `prune` removes.

use std::ops::{Add, Sub};
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{RunDir, Store, Tail};
use crate::base::files;
use crate::base::problem::Problem;
use crate::model::usage::Usage;

const FILE: &str = ".spending.ndjson";

/// An entry is negative where an agent's final cost corrects one that was worked out from prices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Amount {
    pub usd_ticks: i64,
    pub tokens: i64,
}

impl From<Usage> for Amount {
    fn from(usage: Usage) -> Self {
        let signed = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
        Self {
            usd_ticks: signed(usage.cost_usd_ticks),
            tokens: signed(usage.tokens()),
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            usd_ticks: self.usd_ticks.saturating_add(other.usd_ticks),
            tokens: self.tokens.saturating_add(other.tokens),
        }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            usd_ticks: self.usd_ticks.saturating_sub(other.usd_ticks),
            tokens: self.tokens.saturating_sub(other.tokens),
        }
    }
}

pub struct Account {
    pub dir: PathBuf,
    unread: Tail,
    total: Amount,
}

impl Account {
    pub fn at(dir: PathBuf) -> Self {
        Self {
            unread: Tail::new(&RunDir::new(dir.clone()), FILE, 0),
            dir,
            total: Amount::default(),
        }
    }

    /// It reads only what has been added since the last call.
    pub fn total(&mut self) -> Amount {
        while let Some(line) = self.unread.next_line() {
            self.total = self.total + serde_json::from_slice(line).unwrap_or_default();
        }
        self.total
    }

    pub fn charge(&self, amount: Amount) -> Result<(), Problem> {
        files::private_dir(&self.dir)?;
        RunDir::new(self.dir.clone()).append_json(FILE, &amount)
    }
}

impl Store {
    /// The folder of the account of the day that it is now, in local time.
    pub fn today(&self) -> PathBuf {
        self.day_of(Timestamp::now())
    }

    pub fn day_of(&self, time: Timestamp) -> PathBuf {
        let date = time.to_zoned_datetime(TimeZone::system()).date();
        self.dir.join(".days").join(date.to_string())
    }
}
