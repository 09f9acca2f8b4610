//! Telling which traces have changed, without reading them.
//!
//! Making or replacing a file changes the time of its own folder only. So whoever changes a trace
//! deeper down, other than by a live run, also sets the times of the trace's folder and the store's.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Store;

/// The kernel's clock for files ticks coarsely, so a time this recent may stand for two changes.
const CLOCK_TICK: Duration = Duration::from_millis(50);

/// A folder's time, as it was before the folder was read.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// `None` if there is no such folder.
    modified: Option<SystemTime>,
    is_reliable: bool,
}

impl Stamp {
    fn of(dir: &Path) -> Self {
        let modified = dir.metadata().and_then(|found| found.modified()).ok();
        let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|age| age < CLOCK_TICK);
        Self {
            modified,
            is_reliable: !modified.is_some_and(is_recent),
        }
    }

    /// Whether what was read under this stamp still holds.
    pub fn holds_at(&self, later: &Self) -> bool {
        self.is_reliable && self.modified == later.modified
    }
}

impl Store {
    pub fn stamp_of_trace(&self, trace_id: &str) -> Stamp {
        Stamp::of(&self.trace_dir(trace_id))
    }

    /// It changes with the list of traces, and with [`note_change`].
    pub fn stamp(&self) -> Stamp {
        Stamp::of(&self.dir)
    }

    /// It changes whenever a run starts or ends.
    pub fn stamp_of_live_runs(&self) -> Stamp {
        Stamp::of(&self.index())
    }
}

/// It only keeps a list fresh, so a failure does no harm.
pub(super) fn note_change(trace_dir: &Path) {
    for dir in trace_dir.ancestors().take(2) {
        let _ = File::open(dir).and_then(|folder| folder.set_modified(SystemTime::now()));
    }
}
