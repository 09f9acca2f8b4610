//! The first process of a sandbox. It starts the keepers there, and makes sockets in its network.
//!
//! When it ends, Linux ends every other process of the sandbox. Nothing in the sandbox can signal
//! or inspect it. Each order is one byte on its stdin, and these never change their meaning.

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Instant;

use rustix::net::{AddressFamily, SocketType};
use rustix::process::WaitOptions;

use super::{STOP_LIMIT, keeper, release_streams, tree, wire};
use crate::base::bounds::TICK;

/// The hidden subcommand.
pub const COMMAND: &str = "__warden";

/// Its own first word.
pub(super) const READY: u8 = b'r';
/// Start a keeper on the socket that comes with this.
pub(super) const KEEPER: u8 = b'k';
/// Keep the file that comes with this open.
pub(super) const HOLD: u8 = b'h';
/// Answer with a new TCP socket, or with no file if there is none.
pub(super) const SOCKET_V4: u8 = b'4';
pub(super) const SOCKET_V6: u8 = b'6';
pub(super) const END: u8 = b'x';

pub fn main() -> ExitCode {
    match serve() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<ExitCode> {
    close_inherited_files();
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    tree::take_name("keeper");
    tree::seal()?;
    release_streams()?;
    socket.write_all(&[READY])?;

    let mut held = Vec::new();
    while let Ok(Some((order, mut files))) = wire::receive_with_files(&socket) {
        match (order, files.pop()) {
            (KEEPER, Some(keepers_socket)) => {
                if is_the_new_process() {
                    drop((socket, held));
                    return Ok(keeper::serve_on(&keepers_socket.into(), true));
                }
            }
            (HOLD, Some(file)) => held.push(file),
            (SOCKET_V4, _) => send_socket(&socket, order, AddressFamily::INET)?,
            (SOCKET_V6, _) => send_socket(&socket, order, AddressFamily::INET6)?,
            _ => return Ok(ExitCode::SUCCESS),
        }
    }

    wait_for_keepers();
    Ok(ExitCode::SUCCESS)
}

/// Whoever started the launcher may have left files open, and each would be a way out.
fn close_inherited_files() {
    let names = crate::base::files::names("/proc/self/fd".as_ref());
    for descriptor in names.iter().filter_map(|name| name.parse().ok()) {
        if descriptor > libc::STDERR_FILENO {
            // SAFETY: this process has opened nothing yet, so no value owns the descriptor.
            unsafe { libc::close(descriptor) };
        }
    }
}

/// Forks. A new program would take longer to start, and could be inspected until it had sealed itself.
fn is_the_new_process() -> bool {
    // SAFETY: this process has one thread, so its copy is whole.
    unsafe { libc::fork() == 0 }
}

fn send_socket(launcher: &UnixStream, order: u8, family: AddressFamily) -> io::Result<()> {
    let made: Option<OwnedFd> = rustix::net::socket(family, SocketType::STREAM, None).ok();
    let files: Vec<_> = made.iter().map(AsFd::as_fd).collect();
    wire::send_with_files(launcher, order, &files)
}

/// The launcher has died. The keepers have seen that too, and give their programs time to end.
fn wait_for_keepers() {
    let started = Instant::now();
    while started.elapsed() < STOP_LIMIT {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => std::thread::sleep(TICK),
            Err(_) => return,
        }
    }
}
