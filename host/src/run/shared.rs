//! What a run's thread shares with its callers.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::adapter::contract::StepResult;
use crate::base::bounds::Cancel;
use crate::base::lock;
use crate::model::outcome::Outcome;
use crate::model::usage::Usage;

pub type Reply = Sender<Result<(), String>>;

/// What other threads tell the run's thread.
pub enum Note {
    Supplement(String, Reply),
    /// A hook's input, and the way back for what it is to print.
    Hook(String, Sender<String>),
    Step(StepResult),
    Warning(String),
}

/// How far a run had got at one moment.
#[derive(Clone, Copy, PartialEq)]
pub struct Progress {
    writes: u64,
    pub records: usize,
    pub has_ended: bool,
}

/// How a live run stands.
#[derive(Serialize, Deserialize)]
pub struct Standing {
    /// As far as its agent has reported.
    pub usage: Usage,
    pub steerable: bool,
    /// Someone has asked it to stop.
    pub stopping: bool,
}

#[derive(Default)]
struct State {
    /// How often messages have been written.
    writes: u64,
    /// The log of the run's messages, and then those of its fallbacks. They are kept open, since
    /// an agent that is not confined can remove or replace them before a caller starts to read.
    records: Vec<Arc<File>>,
    /// Of the last of those.
    usage: Usage,
    outcome: Option<Outcome>,
}

impl State {
    fn progress(&self) -> Progress {
        Progress {
            writes: self.writes,
            records: self.records.len(),
            has_ended: self.outcome.is_some(),
        }
    }
}

pub struct Shared {
    pub cancel: Cancel,
    pub steerable: bool,
    /// Held while events that were left unmasked are on their way to their logs.
    pub relay_turn: Mutex<()>,
    notes: Sender<Note>,
    bell: Arc<UnixStream>,
    takes_supplements: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

/// The run thread's end. Its descriptor is readable when there is a note or a cancel.
pub struct Inbox {
    notes: Receiver<Note>,
    bell: UnixStream,
}

impl Shared {
    pub fn new(cancel: Cancel, steerable: bool) -> io::Result<(Arc<Self>, Inbox)> {
        let (sender, receiver) = mpsc::channel();
        let (ringer, listener) = UnixStream::pair()?;
        ringer.set_nonblocking(true)?;
        listener.set_nonblocking(true)?;
        let bell = Arc::new(ringer);
        let bell_for_cancel = bell.clone();
        cancel.wake_with(move || ring(&bell_for_cancel));

        let shared = Self {
            cancel,
            steerable,
            relay_turn: Mutex::default(),
            notes: sender,
            bell,
            takes_supplements: AtomicBool::new(false),
            state: Mutex::default(),
            changed: Condvar::new(),
        };
        let inbox = Inbox {
            notes: receiver,
            bell: listener,
        };
        Ok((Arc::new(shared), inbox))
    }

    /// Once the agent is gone nobody reads notes, and a supplement's reply channel just closes.
    pub fn send(&self, note: Note) {
        let _ = self.notes.send(note);
        ring(&self.bell);
    }

    pub fn takes_supplements(&self) -> bool {
        self.takes_supplements.load(Ordering::SeqCst)
    }

    pub fn set_takes_supplements(&self, takes: bool) {
        self.takes_supplements.store(takes, Ordering::SeqCst);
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

    /// What a hook is to print. That is nothing if the agent ends before its adapter has answered.
    pub fn hook(&self, input: String) -> String {
        let (reply, answer) = mpsc::channel();
        self.send(Note::Hook(input, reply));
        answer.recv().unwrap_or_default()
    }

    pub fn announce_messages(&self) {
        lock(&self.state).writes += 1;
        self.changed.notify_all();
    }

    pub fn add_record(&self, messages: Arc<File>) {
        let mut state = lock(&self.state);
        state.records.push(messages);
        state.usage = Usage::default();
        self.changed.notify_all();
    }

    pub fn record(&self, position: usize) -> Arc<File> {
        lock(&self.state).records[position].clone()
    }

    pub fn end_with(&self, outcome: Outcome) {
        lock(&self.state).outcome = Some(outcome);
        self.changed.notify_all();
    }

    pub fn progress(&self) -> Progress {
        lock(&self.state).progress()
    }

    pub fn set_usage(&self, usage: Usage) {
        lock(&self.state).usage = usage;
    }

    pub fn standing(&self) -> Standing {
        Standing {
            usage: lock(&self.state).usage,
            steerable: self.steerable,
            stopping: self.cancel.count() > 0,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.progress().has_ended
    }

    pub fn wait_for_more_than(&self, seen: Progress) {
        drop(self.wait_while(|state| state.progress() == seen));
    }

    pub fn wait_for_outcome(&self) -> Outcome {
        let state = self.wait_while(|state| state.outcome.is_none());
        state.outcome.clone().unwrap_or_default()
    }

    fn wait_while(&self, condition: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_while(lock(&self.state), condition);
        waited.unwrap_or_else(PoisonError::into_inner)
    }
}

/// A full socket means that the bell is ringing already.
fn ring(mut bell: &UnixStream) {
    let _ = bell.write(&[0]);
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
