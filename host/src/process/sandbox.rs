//! The launcher's hold on one sandbox: a bubblewrap whose first process is [`super::warden`].

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use rustix::process::Pid;

use super::{Mounts, STOP_LIMIT, is_readable, warden, wire};
use crate::base::lock;
use crate::base::problem::Problem;

/// Every namespace, no capability even for root, and no hold on the user's terminal.
const ISOLATION: [&str; 9] = [
    "--unshare-all",
    "--unshare-user",
    "--cap-drop",
    "ALL",
    "--new-session",
    "--as-pid-1",
    "--clearenv",
    "--chdir",
    "/",
];
const START_LIMIT: Duration = Duration::from_secs(30);
const BACKLOG: i32 = 1024;

/// Dropping it ends every process in it.
#[derive(Debug)]
pub struct Sandbox {
    /// Bubblewrap's own id on the host.
    pub(super) pid: Pid,
    /// An order and its answer go together, so callers take turns.
    socket: Mutex<UnixStream>,
    bubblewrap: Mutex<Child>,
}

impl Sandbox {
    /// Returns at once. [`Sandbox::wait_until_ready`] must come next.
    pub fn spawn(bubblewrap: &Path, paseka: &Path, mounts: &Mounts) -> Result<Self, Problem> {
        let mut command = Command::new(bubblewrap);
        command.args(ISOLATION).args(mounts.prepare()?);
        command.arg("--").arg(paseka).arg(warden::COMMAND);
        // Ctrl-C on the user's terminal must reach only the launcher.
        command.env_clear().process_group(0);

        let failed = |error| Problem::io("start", bubblewrap, &error);
        let (socket, theirs) = UnixStream::pair().map_err(failed)?;
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let process = command.spawn().map_err(failed)?;
        Ok(Self {
            pid: Pid::from_child(&process),
            socket: Mutex::new(socket),
            bubblewrap: Mutex::new(process),
        })
    }

    /// An error has bubblewrap's own words.
    pub fn wait_until_ready(&self) -> Result<(), String> {
        let mut socket = lock(&self.socket);
        let mut byte = [0];
        if is_readable(&*socket, Some(START_LIMIT))
            && socket.read_exact(&mut byte).is_ok()
            && byte == [warden::READY]
        {
            return Ok(());
        }

        let mut process = lock(&self.bubblewrap);
        let _ = rustix::process::kill_process_group(self.pid, rustix::process::Signal::KILL);
        let mut words = Vec::new();
        if let Some(stderr) = process.stderr.take() {
            let _ = stderr.take(4096).read_to_end(&mut words);
        }
        Err(String::from_utf8_lossy(&words).trim().into())
    }

    /// The launcher's end of a new keeper in the sandbox.
    pub(super) fn new_keeper(&self) -> io::Result<UnixStream> {
        let (socket, theirs) = UnixStream::pair()?;
        wire::send_with_files(&lock(&self.socket), warden::KEEPER, &[theirs.as_fd()])?;
        Ok(socket)
    }

    /// Keeps a file's lock until the sandbox is gone, even if the launcher dies first.
    pub(super) fn hold(&self, file: &File) -> io::Result<()> {
        wire::send_with_files(&lock(&self.socket), warden::HOLD, &[file.as_fd()])
    }

    /// Listens on the sandbox's own loopback. The listener does not block.
    pub fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.socket_for(address)?;
        rustix::net::bind(&socket, &address)?;
        rustix::net::listen(&socket, BACKLOG)?;
        let listener = TcpListener::from(socket);
        listener.set_nonblocking(true)?;
        Ok(listener)
    }

    /// Connects to a server on the sandbox's own loopback.
    pub fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = self.socket_for(address)?;
        rustix::net::sockopt::set_socket_timeout(
            &socket,
            rustix::net::sockopt::Timeout::Send,
            Some(Duration::from_secs(1)),
        )?;
        rustix::net::connect(&socket, &address)?;
        Ok(socket.into())
    }

    /// A socket belongs to the network in which it was made, whoever holds it.
    fn socket_for(&self, address: SocketAddr) -> io::Result<OwnedFd> {
        let mut socket = lock(&self.socket);
        socket.write_all(&[if address.is_ipv4() {
            warden::SOCKET_V4
        } else {
            warden::SOCKET_V6
        }])?;
        let answer = wire::receive_with_files(&socket)?;
        let made = answer.and_then(|(_, mut files)| files.pop());
        made.ok_or_else(|| io::ErrorKind::AddrNotAvailable.into())
    }

    /// Ends every process in it, and says whether all of them are gone.
    pub fn close(&self) -> bool {
        let mut socket = lock(&self.socket);
        let _ = socket.write_all(&[warden::END]);
        // Bubblewrap holds the other end, and outlives the last process of the sandbox.
        let mut process = lock(&self.bubblewrap);
        if !is_readable(&*socket, Some(STOP_LIMIT)) {
            let _ = process.kill();
        }
        process.wait().is_ok_and(|status| status.success())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.close();
    }
}
