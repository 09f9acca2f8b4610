//! The launcher's handle on one keeper.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Instant;

use rustix::event::PollFlags;
use rustix::process::{Pid, Signal, WaitOptions};

use super::tree::{self, Forked};
use super::wire::{self, Exit, Report};
use super::{Program, Runner, STOP_LIMIT, keeper, poll};
use crate::base::lock;
use crate::base::problem::Problem;

/// What became of the program.
#[derive(Debug)]
pub enum Event {
    Started(u32),
    NotStarted(String),
    Exited(Exit),
    /// The last event. `clean` says that no process of the tree is left.
    Gone {
        clean: bool,
    },
}

/// A keeper. Dropping it ends its tree and waits for that.
pub struct Child {
    /// It is waited for only on drop, so the id is never another process's.
    keeper: Pid,
    socket: UnixStream,
    unread: Vec<u8>,
    agent: Option<Pid>,
    stop_sent: Option<Instant>,
    gone: bool,
}

/// A keeper of this very program that was started ahead of need. Unused, it ends when this process does.
static SPARE: Mutex<Option<Child>> = Mutex::new(None);

impl Child {
    /// Forks the next keeper off this process, which spares loading the program a second time.
    ///
    /// # Safety
    /// The process must have only one thread.
    pub unsafe fn fork_spare() {
        let Ok((socket, theirs)) = UnixStream::pair() else {
            return;
        };
        // SAFETY: the caller's promise.
        match unsafe { tree::fork_as(keeper::COMMAND) } {
            Some(Forked::Parent(keeper)) => *lock(&SPARE) = Some(Self::of(keeper, socket)),
            Some(Forked::Child) => {
                drop(socket);
                std::process::exit(keeper::take_over(&theirs).into());
            }
            None => {}
        }
    }

    /// Starts a keeper, which then waits for [`Child::start`].
    pub fn new(runner: &Runner) -> Result<Self, Problem> {
        if let Some(spare) = lock(&SPARE).take_if(|_| runner.is_self) {
            return Ok(spare);
        }
        let spawn = || {
            let (socket, theirs) = UnixStream::pair()?;
            let mut command = Command::new(runner.image());
            command
                .arg0("paseka")
                .arg(keeper::COMMAND)
                .env_clear()
                .current_dir("/");
            command
                .stdin(OwnedFd::from(theirs))
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            command
                .spawn()
                .map(|keeper| Self::of(Pid::from_child(&keeper), socket))
        };
        spawn().map_err(|error| {
            Problem::new(format!(
                "cannot start the keeper {}: {error}",
                runner.binary.display()
            ))
            .hint("install `paseka` on PATH, or name it in `Settings::paseka_binary`")
        })
    }

    fn of(keeper: Pid, socket: UnixStream) -> Self {
        Self {
            keeper,
            socket,
            unread: Vec::new(),
            agent: None,
            stop_sent: None,
            gone: false,
        }
    }

    /// Has the keeper start the program. The answer comes as an event.
    pub fn start(&mut self, program: &Program, stdio: [BorrowedFd<'_>; 3]) -> io::Result<()> {
        wire::send(&self.socket, program, stdio)
    }

    /// Ends the tree: SIGTERM, a grace period, SIGKILL.
    pub fn stop(&mut self) {
        if self.stop_sent.is_none() {
            self.stop_sent = Some(Instant::now());
            let _ = self.socket.write_all(b"x");
        }
    }

    pub fn is_gone(&self) -> bool {
        self.gone
    }

    /// When to call [`Child::abandon`] on a keeper that was told to stop.
    pub fn deadline(&self) -> Option<Instant> {
        self.stop_sent.map(|sent| sent + STOP_LIMIT)
    }

    /// Reads what the keeper has said. It blocks unless the descriptor is ready.
    pub fn events(&mut self) -> Vec<Event> {
        let mut buffer = [0; 512];
        match self.socket.read(&mut buffer) {
            Ok(read @ 1..) => self.unread.extend(&buffer[..read]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return vec![self.abandon()],
        }
        let mut events = Vec::new();
        while let Some(end) = memchr::memchr(b'\n', &self.unread) {
            let line: Vec<u8> = self.unread.drain(..=end).collect();
            match serde_json::from_slice(&line) {
                Ok(Report::Started(pid)) => {
                    self.agent = i32::try_from(pid).ok().and_then(Pid::from_raw);
                    events.push(Event::Started(pid));
                }
                Ok(Report::NotStarted(reason)) => {
                    events.extend([Event::NotStarted(reason), Event::Gone { clean: true }])
                }
                Ok(Report::Exited(exit)) => events.push(Event::Exited(exit)),
                Ok(Report::Clean) => events.push(Event::Gone { clean: true }),
                Err(_) => events.push(self.abandon()),
            }
        }
        self.gone |= matches!(events.last(), Some(Event::Gone { .. }));
        events
    }

    /// Gives up on a keeper that died or does not answer, and kills what can still be reached.
    pub fn abandon(&mut self) -> Event {
        let _ = self
            .agent
            .map(|agent| rustix::process::kill_process_group(agent, Signal::KILL));
        let _ = rustix::process::kill_process(self.keeper, Signal::KILL);
        self.gone = true;
        Event::Gone { clean: false }
    }
}

impl AsFd for Child {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        while !self.gone {
            self.stop();
            let left = self
                .deadline()
                .map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if poll(&[(self.as_fd(), PollFlags::IN)], left)[0] {
                self.events();
            } else if left.is_none_or(|left| left.is_zero()) {
                self.abandon();
            }
        }
        let _ = rustix::io::retry_on_intr(|| {
            rustix::process::waitpid(Some(self.keeper), WaitOptions::empty())
        });
    }
}
