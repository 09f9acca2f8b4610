//! A run's `events.ndjson`, its deferred events, and the outbox from which the bus is fed.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{RunDir, Store};
use crate::base::problem::{Doing, Problem};
use crate::base::{files, text};
use crate::model::event::Event;

/// The size limit of one event. A NATS server takes 1 MiB by default, headers included.
pub const SIZE_LIMIT: usize = 960 << 10;

/// One run's events. Writers in any process take turns on the run's folder.
pub struct Log {
    pub run: RunDir,
    /// Where published events wait for the bus, if there is one.
    pub outbox: Option<Outbox>,
}

impl Log {
    pub fn publish(&self, event: Event) -> Result<(), Problem> {
        let _turn = files::lock_dir(&self.run.0)?;
        self.append(RunDir::EVENTS, vec![event])
    }

    /// Publishes an event unless one with its id is there, and says whether it did.
    pub fn publish_once(&self, event: Event) -> Result<bool, Problem> {
        let _turn = files::lock_dir(&self.run.0)?;
        if self.published().iter().any(|known| known.id == event.id) {
            return Ok(false);
        }
        self.append(RunDir::EVENTS, vec![event]).map(|()| true)
    }

    /// Holds an event until the run completes.
    pub fn defer(&self, event: Event) -> Result<(), Problem> {
        let _turn = files::lock_dir(&self.run.0)?;
        self.append(RunDir::DEFERRED, vec![event])
    }

    /// Publishes the deferred events in order, or drops them, and says how many there were.
    pub fn flush(&self, discard: bool) -> Result<usize, Problem> {
        let path = self.run.file(RunDir::DEFERRED);
        if !path.exists() {
            return Ok(0);
        }
        let _turn = files::lock_dir(&self.run.0)?;
        let (mut waiting, published) = (self.deferred(), self.published());
        // A flush that was interrupted has published some already.
        waiting.retain(|event| published.iter().all(|done| done.id != event.id));
        waiting
            .iter_mut()
            .for_each(|event| event.created_at = Timestamp::now());
        let count = waiting.len();
        if !discard {
            self.append(RunDir::EVENTS, waiting)?;
        }
        let _ = fs::remove_file(path);
        Ok(count)
    }

    pub fn published(&self) -> Vec<Event> {
        read(&self.run.file(RunDir::EVENTS))
    }

    pub fn deferred(&self) -> Vec<Event> {
        read(&self.run.file(RunDir::DEFERRED))
    }

    fn append(&self, name: &str, events: Vec<Event>) -> Result<(), Problem> {
        let path = self.run.file(name);
        let mut file = files::private()
            .read(true)
            .append(true)
            .open(&path)
            .doing("write", &path)?;
        let mut present = Vec::new();
        file.read_to_end(&mut present).doing("read", &path)?;
        // A writer that was killed may have left half a line.
        let mut separator = if present.last().is_some_and(|last| *last != b'\n') {
            "\n"
        } else {
            ""
        };
        for (seq, event) in (memchr::memchr_iter(b'\n', &present).count() as u64 + 1..).zip(events)
        {
            let line = text::json(&Event { seq, ..event });
            file.write_all(
                [std::mem::take(&mut separator), &line, "\n"]
                    .concat()
                    .as_bytes(),
            )
            .doing("write", &path)?;
            self.outbox
                .iter()
                .filter(|_| name == RunDir::EVENTS)
                .try_for_each(|outbox| outbox.put(&line))?;
        }
        Ok(())
    }
}

/// The events of a file. Lines of other kinds are skipped.
pub fn read(path: &Path) -> Vec<Event> {
    let bytes = files::read(path, u64::MAX)
        .ok()
        .flatten()
        .unwrap_or_default();
    bytes
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

/// Events that the bus has not confirmed yet, a file each, so that an unreachable bus loses nothing.
#[derive(Clone)]
pub struct Outbox(PathBuf);

impl Store {
    pub fn outbox(&self) -> Outbox {
        Outbox(self.dir.join(".outbox"))
    }
}

impl Outbox {
    fn put(&self, line: &str) -> Result<(), Problem> {
        files::private_dir(&self.0)?;
        let name = format!(
            "{:024}-{}",
            Timestamp::now().as_nanosecond(),
            crate::base::id::random_hex::<4>()
        );
        files::replace(&self.0.join(name), line.as_bytes(), 0o600)
    }

    /// The waiting files, oldest first.
    pub fn waiting(&self) -> Vec<PathBuf> {
        super::visible(&self.0)
            .iter()
            .map(|name| self.0.join(name))
            .collect()
    }

    /// Senders take turns, so that events reach the bus in order.
    pub fn turn(&self) -> Result<File, Problem> {
        files::lock_dir(&self.0)
    }
}
