//! The deadline and the cancel signal that pass through every stage of a run.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::problem::{Doing, Problem};

/// How soon work that waits notices that its bounds have run out.
pub const TICK: Duration = Duration::from_millis(50);

/// Counts the requests to end some work. Its clones share the count.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Requests>);

#[derive(Default)]
struct Requests {
    count: AtomicU32,
    waker: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl Cancel {
    /// Asks once more. What follows a cancelled agent, such as its patch, ends only at a repeat.
    pub fn request(&self) {
        self.0.count.fetch_add(1, Ordering::SeqCst);
        self.wake();
    }

    /// Asks, unless somebody has already.
    pub fn request_once(&self) {
        self.0.count.fetch_max(1, Ordering::SeqCst);
        self.wake();
    }

    pub fn count(&self) -> u32 {
        self.0.count.load(Ordering::SeqCst)
    }

    /// Has every later request call `waker`, for the one thread that sleeps without a [`TICK`].
    pub fn wake_with(&self, waker: impl Fn() + Send + Sync + 'static) {
        let _ = self.0.waker.set(Box::new(waker));
    }

    fn wake(&self) {
        if let Some(waker) = self.0.waker.get() {
            waker();
        }
    }
}

/// When a time limit runs out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deadline {
    pub at: Instant,
    /// How long it was, for messages.
    pub limit: Duration,
}

impl Deadline {
    pub fn after(start: Instant, limit: Duration) -> Self {
        Self {
            at: start + limit,
            limit,
        }
    }
}

/// Why work may not go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interruption {
    Cancelled,
    /// The time limit of this length ran out.
    TimedOut(Duration),
}

/// When a piece of work must end. The default is never.
#[derive(Clone, Default)]
pub struct Bounds {
    pub deadline: Option<Deadline>,
    pub cancel: Cancel,
    /// How many requests to cancel were meant for earlier work.
    spent_cancels: u32,
}

impl Bounds {
    pub fn new(deadline: Option<Deadline>, cancel: Cancel) -> Self {
        Self {
            deadline,
            cancel,
            spent_cancels: 0,
        }
    }

    /// Only a time limit, from now.
    pub fn within(limit: Duration) -> Self {
        Self::default().at_most(limit)
    }

    /// The same, but for no longer than `limit` from now.
    pub fn at_most(&self, limit: Duration) -> Self {
        let own = Deadline::after(Instant::now(), limit);
        let deadline = match self.deadline {
            Some(outer) if outer.at <= own.at => outer,
            _ => own,
        };
        Self {
            deadline: Some(deadline),
            ..self.clone()
        }
    }

    /// For work that should follow even a run that was cut short. It gets at least `grace` before
    /// the deadline ends it, and only a second cancel ends it sooner.
    pub fn for_winding_up(&self, grace: Duration) -> Self {
        let mut bounds = self.clone();
        if let Some(deadline) = &mut bounds.deadline {
            deadline.at = deadline.at.max(Instant::now() + grace);
        }
        bounds.spent_cancels = 1;
        bounds
    }

    /// For work with a time limit of its own, which only a cancel from now on ends sooner.
    pub fn afresh(&self, limit: Duration) -> Self {
        Self {
            deadline: Some(Deadline::after(Instant::now(), limit)),
            cancel: self.cancel.clone(),
            spent_cancels: self.cancel.count(),
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.count() > self.spent_cancels
    }

    pub fn interruption(&self) -> Option<Interruption> {
        if self.is_cancelled() {
            return Some(Interruption::Cancelled);
        }
        match self.deadline {
            Some(deadline) if deadline.at <= Instant::now() => {
                Some(Interruption::TimedOut(deadline.limit))
            }
            _ => None,
        }
    }

    /// Waits for an exclusive lock on the file, and says whether it came within the bounds.
    pub fn lock(&self, file: &File) -> std::io::Result<bool> {
        self.retry_lock(|| file.try_lock())
    }

    /// As [`Bounds::lock`], for a folder. The lock lasts until the result is dropped.
    pub fn lock_dir(&self, dir: &Path) -> Result<Option<File>, Problem> {
        let folder = File::open(dir).doing("lock", dir)?;
        let is_held = self.lock(&folder).doing("lock", dir)?;
        Ok(is_held.then_some(folder))
    }

    /// As [`Bounds::lock`], for a lock that others may share.
    pub fn lock_shared(&self, file: &File) -> std::io::Result<bool> {
        self.retry_lock(|| file.try_lock_shared())
    }

    fn retry_lock(&self, try_lock: impl Fn() -> Result<(), TryLockError>) -> std::io::Result<bool> {
        loop {
            match try_lock() {
                Ok(()) => return Ok(true),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if self.interruption().is_some() => return Ok(false),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn winding_up_outlasts_the_deadline_and_one_cancel() {
        let run = Bounds::within(Duration::ZERO);
        assert_eq!(
            run.interruption(),
            Some(Interruption::TimedOut(Duration::ZERO))
        );
        run.cancel.request();
        run.cancel.request_once();

        let patch = run.for_winding_up(HOUR);
        assert_eq!(patch.interruption(), None);
        run.cancel.request();
        assert_eq!(patch.interruption(), Some(Interruption::Cancelled));
        assert_eq!(run.afresh(HOUR).interruption(), None);
    }

    #[test]
    fn an_inner_limit_never_extends_the_outer_one() {
        let run = Bounds::within(HOUR);
        assert_eq!(run.at_most(2 * HOUR).deadline, run.deadline);
        assert_eq!(run.at_most(HOUR / 2).deadline.unwrap().limit, HOUR / 2);
    }
}
