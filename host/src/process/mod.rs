//! Starting programs so that their whole tree can be ended.
//!
//! Every program runs under a keeper: a small process that is the tree's subreaper, and that ends
//! it when told to or when the launcher goes away.

mod bounded;
mod child;
pub mod keeper;
mod tree;
mod wire;

use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use signal_hook::SigId;

pub use bounded::Runner;
pub use child::{Child, Event};
pub use wire::Exit;

use crate::base::environ::Variables;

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
    /// Its stdin is a terminal, which it is to control.
    pub terminal: bool,
    /// What the keeper removes if the launcher dies.
    pub litter: Vec<PathBuf>,
}

/// Waits until one of the descriptors is ready or the time is up, and says which are ready.
pub fn poll(fds: &[(BorrowedFd<'_>, PollFlags)], timeout: Option<Duration>) -> Vec<bool> {
    let mut set: Vec<_> = fds
        .iter()
        .map(|(fd, flags)| PollFd::from_borrowed_fd(*fd, *flags))
        .collect();
    // macOS takes milliseconds in an `int`, so a long wait is cut short and repeated by the caller.
    let timeout =
        timeout.and_then(|timeout| Timespec::try_from(timeout.min(Duration::from_secs(3600))).ok());
    // An interrupted wait reports nothing ready, and the caller waits again.
    let _ = rustix::event::poll(&mut set, timeout.as_ref());
    set.iter().map(|fd| !fd.revents().is_empty()).collect()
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

/// Lets go of the standard streams, so that whoever reads them does not wait for this process.
pub fn release_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    Ok(dup2_stdin(&null)
        .and(dup2_stdout(&null))
        .and(dup2_stderr(&null))?)
}
