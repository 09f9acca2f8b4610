//! Events on their way to the queue. They wait in files, so a sender needs neither a server nor a
//! database, and a bus that cannot be reached loses nothing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Store;
use super::bell::Bells;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, id};
use crate::model::event::{Event, EventType};
use crate::model::ledger::READY;

#[derive(Clone)]
pub struct Outbox {
    dir: PathBuf,
    /// The embedded queue's file, unless the colony has a NATS server.
    queue_file: Option<PathBuf>,
    pub bells: Bells,
}

impl Store {
    pub fn outbox(&self) -> Outbox {
        Outbox {
            dir: self.dir.join(".outbox"),
            queue_file: (!self.is_on_nats).then(|| self.queue_file()),
            bells: self.bells(),
        }
    }

    pub fn queue_file(&self) -> PathBuf {
        self.dir.join(".queue.sqlite")
    }

    /// Whether events go anywhere but into their logs.
    pub fn has_queue(&self) -> bool {
        self.is_on_nats || self.queue_file().exists()
    }

    /// From now on events wait for a reactor.
    pub fn start_queue(&self) -> Result<(), Problem> {
        self.prepare()?;
        self.outbox().start_queue()
    }
}

impl Outbox {
    /// An empty file is an empty database. Its name is never opened here once it exists, since
    /// closing it would release the locks that SQLite holds on it for this process.
    fn start_queue(&self) -> Result<(), Problem> {
        let Some(path) = &self.queue_file else {
            return Ok(());
        };
        match files::private().create_new(true).open(path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(Problem::io("create", path, &error))
            }
            _ => Ok(()),
        }
    }

    /// Whether the event is to be queued. The first `task.ready` starts the embedded queue.
    pub(super) fn takes(&self, event: &Event) -> Result<bool, Problem> {
        if event.is(EventType::Signal, READY) {
            self.start_queue()?;
        }
        Ok(self.queue_file.as_ref().is_none_or(|path| path.exists()))
    }

    /// Queues events, a line each, all or none. It gives their file.
    pub fn put(&self, lines: &str) -> Result<PathBuf, Problem> {
        files::private_dir(&self.dir)?;
        let now = Timestamp::now().as_nanosecond();
        let path = self
            .dir
            .join(format!("{now:024}-{}", id::random_hex::<4>()));
        files::replace(&path, lines.as_bytes(), 0o600)?;
        Ok(path)
    }

    /// The waiting files, oldest first.
    pub fn waiting(&self) -> Vec<PathBuf> {
        let names = files::visible_names(&self.dir);
        names.iter().map(|name| self.dir.join(name)).collect()
    }

    /// The events of one of those files. One that has gone has none.
    pub fn read(path: &Path) -> Result<Vec<Event>, Problem> {
        let lines = files::read(path, u64::MAX)?.unwrap_or_default();
        Ok(lines
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }

    /// Keeps an event that the bus will never take, out of the way of the others. It gives the file.
    pub fn set_aside(&self, event: &Event) -> Result<PathBuf, Problem> {
        let path = self
            .dir
            .join(".refused")
            .join(format!("{}.json", id::derived_from(event.id.as_bytes())));
        files::replace_json(&path, event)?;
        Ok(path)
    }

    /// Those who empty it take turns, so that events reach the queue in order.
    pub fn turn(&self) -> Result<File, Problem> {
        fs::create_dir_all(&self.dir).doing("create", &self.dir)?;
        files::lock_dir(&self.dir)
    }
}
