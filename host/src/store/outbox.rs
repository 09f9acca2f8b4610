//! Events that the bus has not confirmed yet, a file each, so that an unreachable bus loses nothing.

use std::fs::File;
use std::path::PathBuf;

use jiff::Timestamp;

use super::Store;
use crate::base::problem::Problem;
use crate::base::{files, id};

#[derive(Clone)]
pub struct Outbox(PathBuf);

impl Store {
    pub fn outbox(&self) -> Outbox {
        Outbox(self.dir.join(".outbox"))
    }
}

impl Outbox {
    pub(super) fn put(&self, line: &str) -> Result<(), Problem> {
        files::private_dir(&self.0)?;
        let now = Timestamp::now().as_nanosecond();
        let name = format!("{now:024}-{}", id::random_hex::<4>());
        files::replace(&self.0.join(name), line.as_bytes(), 0o600)
    }

    /// The waiting files, oldest first.
    pub fn waiting(&self) -> Vec<PathBuf> {
        let names = files::visible_names(&self.0);
        names.iter().map(|name| self.0.join(name)).collect()
    }

    /// Senders take turns, so that events reach the bus in order.
    pub fn turn(&self) -> Result<File, Problem> {
        files::lock_dir(&self.0)
    }
}
