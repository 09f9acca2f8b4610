//! The locks by which commands take turns. The system releases each if its holder dies.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use super::Store;
use crate::base::bounds::Bounds;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, id};

impl Store {
    /// While the result lives, `prune` leaves the trace alone. `None` if a `prune` of it outlasted the bounds.
    pub fn hold_off_pruning(
        &self,
        trace_id: &str,
        bounds: &Bounds,
    ) -> Result<Option<File>, Problem> {
        let path = self.pruning_lock(trace_id)?;
        let dir = File::open(&path).doing("lock", &path)?;
        let is_held = bounds.lock_shared(&dir).doing("lock", &path)?;
        Ok(is_held.then_some(dir))
    }

    /// While the result lives, nothing joins the trace.
    pub fn lock_for_pruning(&self, trace_id: &str) -> Result<File, Problem> {
        files::lock_dir(&self.pruning_lock(trace_id)?)
    }

    /// It must outlast the trace's folder, and there must be an end to them, so traces share 256.
    fn pruning_lock(&self, trace_id: &str) -> Result<PathBuf, Problem> {
        self.colony_lock_path(&id::derived_from(trace_id.as_bytes())[..2])
    }

    /// The folder that stands for one of the colony's locks.
    pub fn colony_lock_path(&self, name: &str) -> Result<PathBuf, Problem> {
        self.made(self.dir.join(".locks").join(name))
    }

    /// The folder that stands for one of a trace's locks.
    pub fn lock_path(&self, trace_id: &str, name: &str) -> Result<PathBuf, Problem> {
        self.made(self.trace_dir(trace_id).join(format!(".{name}")))
    }

    /// Waits for one of a trace's locks.
    pub fn take_turn(&self, trace_id: &str, name: &str) -> Result<File, Problem> {
        files::lock_dir(&self.lock_path(trace_id, name)?)
    }

    /// As [`Store::take_turn`], but it gives `None` at once if the lock is taken.
    pub fn try_turn(&self, trace_id: &str, name: &str) -> Result<Option<File>, Problem> {
        let path = self.lock_path(trace_id, name)?;
        let turn = File::open(&path).doing("lock", &path)?;
        match turn.try_lock() {
            Ok(()) => Ok(Some(turn)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Problem::io("lock", &path, &error)),
        }
    }

    /// Whether someone holds one of a trace's locks. Asking makes no folder.
    pub fn is_taken(&self, trace_id: &str, name: &str) -> bool {
        let folder = File::open(self.trace_dir(trace_id).join(format!(".{name}")));
        folder.is_ok_and(|folder| folder.try_lock_shared().is_err())
    }

    fn made(&self, dir: PathBuf) -> Result<PathBuf, Problem> {
        if !dir.is_dir() {
            self.prepare()?;
            files::private_dir(&dir)?;
        }
        Ok(dir)
    }
}
