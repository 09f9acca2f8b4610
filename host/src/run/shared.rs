//! What a session's thread shares with its callers.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::adapter::contract::StepResult;
use crate::base::lock;
use crate::model::outcome::Outcome;
use crate::secret::Secrets;

pub type Reply = Sender<Result<(), String>>;

pub enum Note {
    Supplement(String, Reply),
    Step(StepResult),
    Warning(String),
}

#[derive(Default)]
pub struct Progress {
    /// Goes up whenever messages have been written.
    pub version: u64,
    pub outcome: Option<Outcome>,
}

pub struct Shared {
    notes: Sender<Note>,
    bell: UnixStream,
    pub cancelled: AtomicBool,
    pub ready: AtomicBool,
    pub steerable: bool,
    pub secrets: Mutex<Secrets>,
    progress: Mutex<Progress>,
    changed: Condvar,
}

/// The session thread's end. Its descriptor is readable when there is something to look at.
pub struct Inbox {
    notes: Receiver<Note>,
    bell: UnixStream,
}

impl Shared {
    pub fn new(secrets: Secrets, steerable: bool) -> io::Result<(Self, Inbox)> {
        let ((sender, receiver), (ringer, bell)) = (mpsc::channel(), UnixStream::pair()?);
        ringer
            .set_nonblocking(true)
            .and_then(|()| bell.set_nonblocking(true))?;
        let (cancelled, ready, progress, changed) = Default::default();
        let shared = Self {
            notes: sender,
            bell: ringer,
            cancelled,
            ready,
            steerable,
            secrets: Mutex::new(secrets),
            progress,
            changed,
        };
        Ok((
            shared,
            Inbox {
                notes: receiver,
                bell,
            },
        ))
    }

    /// Once the agent is gone nobody reads notes, and a supplement's reply channel just closes.
    pub fn send(&self, note: Note) {
        let _ = self.notes.send(note);
        self.ring();
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::SeqCst);
        self.ring();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::SeqCst)
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::SeqCst)
    }

    /// Waits until the text has reached the live turn, or cannot.
    pub fn supplement(&self, text: &str) -> Result<(), String> {
        if !self.steerable {
            return Err("the run was not started with `--steerable`".into());
        }
        let (reply, answer) = mpsc::channel();
        self.send(Note::Supplement(text.into(), reply));
        answer
            .recv()
            .unwrap_or_else(|_| Err("the turn ended before the text reached it".into()))
    }

    pub fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut lock(&self.progress));
        self.changed.notify_all();
    }

    /// Waits until `look` finds something.
    pub fn wait_for<T>(&self, look: impl Fn(&Progress) -> Option<T>) -> T {
        let mut progress = lock(&self.progress);
        loop {
            match look(&progress) {
                Some(found) => return found,
                None => {
                    progress = self
                        .changed
                        .wait(progress)
                        .unwrap_or_else(PoisonError::into_inner)
                }
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.progress).outcome.is_some()
    }

    /// A full socket means that the bell is ringing already.
    fn ring(&self) {
        let _ = (&self.bell).write(&[0]);
    }
}

impl Inbox {
    pub fn take(&self) -> Vec<Note> {
        let _ = (&self.bell).read(&mut [0; 256]);
        self.notes.try_iter().collect()
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
