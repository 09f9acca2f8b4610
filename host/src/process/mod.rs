//! Starting programs so that their whole tree can be ended.
//!
//! Every program runs under a keeper: a small process that is the tree's subreaper, and that ends
//! it when told to or when the launcher goes away. One keeper serves a run's programs in turn.
//! A program is confined by giving it to a keeper that is inside a [`Sandbox`].

mod background;
mod bounded;
mod child;
pub mod keeper;
mod mounts;
mod runner;
mod sandbox;
mod tree;
pub mod warden;
mod wire;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::Signal;
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use signal_hook::SigId;

pub use bounded::{Finished, Streams};
pub use child::{Child, Event};
pub use mounts::{Access, Mount, Mounts};
pub use runner::Runner;
pub use sandbox::Sandbox;
pub use wire::Exit;

use crate::base::bounds::TICK;
use crate::base::environ::Variables;
use crate::base::problem::{Kind, Problem, quoted_errno, scarcity_hint};

/// From SIGTERM to SIGKILL.
pub const GRACE: Duration = Duration::from_secs(5);
/// From SIGKILL to giving up on a process that cannot be killed.
const KILL_LIMIT: Duration = Duration::from_secs(5);
/// By then a keeper that was told to stop has answered, or never will.
pub const STOP_LIMIT: Duration = Duration::from_secs(GRACE.as_secs() + KILL_LIMIT.as_secs() + 5);

/// A program to start.
#[derive(Clone, Default, PartialEq)]
pub struct Program {
    pub path: PathBuf,
    pub args: Vec<String>,
    /// The whole environment.
    pub env: Variables,
    pub dir: PathBuf,
    pub role: Role,
    /// What the keeper removes if the launcher dies.
    pub litter: Vec<PathBuf>,
}

/// How the keeper sets a program apart from itself.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    /// It has a session of its own, and dies if its keeper is killed.
    #[default]
    Plain,
    /// The same, and its stdin is a terminal, which it is to control.
    OnTerminal,
    /// It ends soon by itself, so a process group will do. That starts quicker.
    Brief,
}

/// A set of descriptors to wait on.
#[derive(Default)]
pub struct Poll<'a>(Vec<PollFd<'a>>);

/// Names one descriptor of a [`Poll`]. One that was not there is never ready.
#[derive(Clone, Copy)]
pub struct Watched(Option<usize>);

/// Which descriptors were ready.
pub struct Ready(Vec<bool>);

impl<'a> Poll<'a> {
    pub fn readable(&mut self, fd: impl Into<Option<BorrowedFd<'a>>>) -> Watched {
        self.add(fd.into(), PollFlags::IN)
    }

    pub fn writable(&mut self, fd: impl Into<Option<BorrowedFd<'a>>>) -> Watched {
        self.add(fd.into(), PollFlags::OUT)
    }

    fn add(&mut self, fd: Option<BorrowedFd<'a>>, flags: PollFlags) -> Watched {
        let Some(fd) = fd else { return Watched(None) };
        self.0.push(PollFd::from_borrowed_fd(fd, flags));
        Watched(Some(self.0.len() - 1))
    }

    /// Waits until one is ready or the time is up. It may return sooner, with none ready.
    pub fn wait(mut self, timeout: Option<Duration>) -> Ready {
        // macOS takes milliseconds in an `int`, so a long wait is cut short.
        let timeout = timeout.map(|timeout| timeout.min(Duration::from_secs(3600)));
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let _ = rustix::event::poll(&mut self.0, timeout.as_ref());
        Ready(self.0.iter().map(|fd| !fd.revents().is_empty()).collect())
    }
}

impl Ready {
    pub fn has(&self, watched: Watched) -> bool {
        watched.0.is_some_and(|index| self.0[index])
    }

    pub fn is_empty(&self) -> bool {
        !self.0.contains(&true)
    }
}

/// Waits for one descriptor, and says whether it can be read.
pub fn is_readable(fd: &impl AsFd, timeout: Option<Duration>) -> bool {
    let mut poll = Poll::default();
    let watched = poll.readable(fd.as_fd());
    poll.wait(timeout).has(watched)
}

/// Why a program did not start, with a hint that fits the `reason` that its keeper gave.
pub fn not_started(path: &Path, reason: &str) -> Problem {
    let message = format!("cannot start {}: {reason}", path.display());
    let errno = quoted_errno(reason);
    if let Some(hint) = errno.and_then(scarcity_hint) {
        return Problem::of(Kind::ResourceLimit, message).hint(hint);
    }
    let hint = match errno {
        Some(Errno::TOOBIG) => "its arguments and variables are too long together; use files",
        Some(Errno::ACCESS | Errno::PERM) => {
            "check its permissions and its interpreter's, and that its disk is not mounted `noexec`"
        }
        Some(Errno::TXTBSY) => "it is being written; try again when that is done",
        Some(Errno::NOENT | Errno::NOEXEC) => {
            "if it is a script, check its `#!` line, and that it was not saved with CRLF line \
            endings or a BOM"
        }
        _ => "check that it runs by hand, and that the `paseka` binary is of this version",
    };
    Problem::of(Kind::Io, message).hint(hint)
}

/// Ends the processes that have this `NAME=value` in their environment, and gives their ids.
/// It is for a tree that has lost its keeper.
pub fn end_strays(mark: &str) -> Vec<i32> {
    let found = tree::marked_with(mark);
    if found.is_empty() {
        return found;
    }
    tree::signal_each(&found, Signal::TERM);

    let started = Instant::now();
    while started.elapsed() < GRACE + KILL_LIMIT {
        std::thread::sleep(TICK);
        let left = tree::marked_with(mark);
        if left.is_empty() {
            break;
        }
        if started.elapsed() > GRACE {
            tree::signal_each(&left, Signal::KILL);
        }
    }
    found
}

/// A socket that becomes readable when one of the signals arrives. `hooks` gets what would undo that.
pub fn on_signals(signals: &[i32], hooks: &mut Vec<SigId>) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for &signal in signals {
        hooks.push(signal_hook::low_level::pipe::register(
            signal,
            writer.try_clone()?,
        )?);
    }
    Ok(reader)
}

/// Whether this process was started with SIGHUP ignored, as by `nohup`. Ask before handling it.
pub fn ignores_hangups() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        let is_read = libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0;
        is_read && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Lets go of the standard streams, so that whoever reads them does not wait for this process.
pub fn release_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    dup2_stdout(&null)?;
    dup2_stderr(&null)?;
    Ok(())
}
