//! A chat's terminal: the PTY, a model of its screen, and the clients that are attached to it.
//!
//! A client is sent the agent's bytes as they are. It sends frames: a kind, a length and the bytes.

use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::num::NonZeroU16;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use pty_process::blocking::{Pts, Pty};
use serde::{Deserialize, Serialize};

use crate::base::{files, lock};
use crate::secret::{Secrets, copy_hidden};
use crate::store::RunDir;

pub const ENTER_ALTERNATE: &[u8] = b"\x1b[?1049h";
pub const LEAVE_ALTERNATE: &[u8] = b"\x1b[?1049l";
const KEYS: u8 = 0;
const RESIZE: u8 = 1;
/// A client that takes no output for this long is dropped, so that it cannot hold the agent up.
const CLIENT_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self {
            rows: 24,
            columns: 80,
        }
    }
}

impl Size {
    /// The model of the screen needs room for a wide character, and memory for every cell.
    fn sane(self) -> Self {
        Self {
            rows: self.rows.clamp(2, 1000),
            columns: self.columns.clamp(2, 2000),
        }
    }

    pub fn frame(self) -> Vec<u8> {
        frame(
            RESIZE,
            &[self.rows.to_le_bytes(), self.columns.to_le_bytes()].concat(),
        )
    }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN)
}

/// At most 64 KiB of keystrokes, as a frame.
pub fn keys(bytes: &[u8]) -> Vec<u8> {
    frame(KEYS, bytes)
}

fn frame(kind: u8, bytes: &[u8]) -> Vec<u8> {
    [&[kind][..], &(bytes.len() as u16).to_le_bytes(), bytes].concat()
}

pub struct Terminal {
    pty: Pty,
    /// The agent's side, until it starts.
    pts: Mutex<Option<Pts>>,
    view: Mutex<View>,
    /// Closes when all of the agent's output has been passed on.
    drained: Mutex<Option<Receiver<()>>>,
    /// Every connection, to be shut even while a write to it blocks.
    connections: Mutex<Option<Vec<UnixStream>>>,
}

struct View {
    screen: vt100::Parser,
    clients: Vec<UnixStream>,
    /// The text of a full-screen program just before it left.
    last_screen: String,
}

impl Terminal {
    pub(super) fn open(size: Size, owner: Option<UnixStream>) -> io::Result<Arc<Self>> {
        let ((pty, pts), size) = (
            pty_process::blocking::open().map_err(io::Error::other)?,
            size.sane(),
        );
        pty.resize(pty_process::Size::new(size.rows, size.columns))
            .map_err(io::Error::other)?;
        let view = View {
            screen: vt100::Parser::new(cells(size.rows), cells(size.columns), 0),
            clients: Vec::new(),
            last_screen: String::new(),
        };
        let terminal = Arc::new(Self {
            pty,
            pts: Mutex::new(Some(pts)),
            view: Mutex::new(view),
            drained: Mutex::default(),
            connections: Mutex::new(Some(Vec::new())),
        });
        if let Some(owner) = owner {
            terminal.admit(&owner, &mut lock(&terminal.view))?;
            let terminal = terminal.clone();
            thread::Builder::new().spawn(move || terminal.listen(BufReader::new(owner)))?;
        }
        Ok(terminal)
    }

    /// Gives the agent's three streams, and starts passing its output to the clients and the log.
    pub(super) fn connect(
        self: &Arc<Self>,
        run: &RunDir,
        secrets: Secrets,
    ) -> io::Result<[OwnedFd; 3]> {
        let pts = lock(&self.pts)
            .take()
            .ok_or_else(|| io::Error::other("the terminal is in use"))?;
        let (mut log, terminal, (done, drained)) = (
            files::private()
                .append(true)
                .open(run.file(RunDir::STDOUT))?,
            self.clone(),
            mpsc::channel(),
        );
        thread::Builder::new().spawn(move || {
            // A full disk must not freeze the chat.
            if copy_hidden(&secrets, &mut Output(&terminal), &mut log).is_err() {
                let _ = io::copy(&mut Output(&terminal), &mut io::sink());
            }
            drop(done);
        })?;
        *lock(&self.drained) = Some(drained);
        let stream = || pts.as_fd().try_clone_to_owned();
        Ok([stream()?, stream()?, stream()?])
    }

    /// Shows a client the screen as it is now, and serves it until it leaves.
    pub(super) fn attach(
        &self,
        mut client: UnixStream,
        frames: BufReader<UnixStream>,
        size: Size,
    ) -> io::Result<()> {
        client.set_write_timeout(Some(CLIENT_LIMIT))?;
        self.resize(size)?;
        let mut view = lock(&self.view);
        let screen = view.screen.screen();
        client.write_all(
            &[
                if screen.alternate_screen() {
                    ENTER_ALTERNATE
                } else {
                    b""
                },
                screen.state_formatted().as_bytes(),
            ]
            .concat(),
        )?;
        self.admit(&client, &mut view)?;
        drop(view);
        self.listen(frames)
    }

    /// Lets the clients go, and gives the text that the agent last showed.
    pub(super) fn close(&self) -> String {
        let _ = lock(&self.drained)
            .take()
            .map(|drained| drained.recv_timeout(CLIENT_LIMIT));
        lock(&self.connections)
            .take()
            .into_iter()
            .flatten()
            .for_each(|connection| drop(connection.shutdown(Shutdown::Both)));
        let view = lock(&self.view);
        [
            view.last_screen.trim(),
            view.screen.screen().contents().trim(),
        ]
        .join("\n")
        .trim()
        .into()
    }

    fn admit(&self, client: &UnixStream, view: &mut View) -> io::Result<()> {
        lock(&self.connections)
            .as_mut()
            .ok_or_else(|| io::Error::other("the chat has ended"))?
            .push(client.try_clone()?);
        client.try_clone().map(|client| view.clients.push(client))
    }

    fn listen(&self, mut frames: BufReader<UnixStream>) -> io::Result<()> {
        loop {
            let mut head = [0; 3];
            frames.read_exact(&mut head)?;
            let mut bytes = vec![0; u16::from_le_bytes([head[1], head[2]]).into()];
            frames.read_exact(&mut bytes)?;
            match (head[0], bytes.as_slice()) {
                (KEYS, keys) => (&self.pty).write_all(keys)?,
                (RESIZE, &[a, b, c, d]) => self.resize(Size {
                    rows: u16::from_le_bytes([a, b]),
                    columns: u16::from_le_bytes([c, d]),
                })?,
                _ => {}
            }
        }
    }

    fn resize(&self, size: Size) -> io::Result<()> {
        let size = size.sane();
        lock(&self.view)
            .screen
            .set_size(cells(size.rows), cells(size.columns));
        self.pty
            .resize(pty_process::Size::new(size.rows, size.columns))
            .map_err(io::Error::other)
    }
}

/// Reading it also shows what was read to the screen and the clients.
struct Output<'a>(&'a Terminal);

impl Read for Output<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match (&self.0.pty).read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return self.read(buffer),
            // Linux reports an error, not the end of the file, once the agent's side is closed.
            read => read.unwrap_or(0),
        };
        let (bytes, mut view) = (&buffer[..read], lock(&self.0.view));
        let (before, after) =
            bytes.split_at(memchr::memmem::find(bytes, LEAVE_ALTERNATE).unwrap_or(read));
        view.screen.process(before);
        if !after.is_empty() && view.screen.screen().alternate_screen() {
            view.last_screen = view.screen.screen().contents();
        }
        view.screen.process(after);
        view.clients.retain_mut(|client| {
            client
                .write_all(bytes)
                .inspect_err(|_| drop(client.shutdown(Shutdown::Both)))
                .is_ok()
        });
        Ok(read)
    }
}
