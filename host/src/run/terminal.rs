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
use std::time::Duration;

use pty_process::blocking::{Pts, Pty};
use serde::{Deserialize, Serialize};

use crate::base::problem::Problem;
use crate::base::{lock, threads};
use crate::secret::{Secrets, copy_hidden};
use crate::store::CappedLog;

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

/// The terminal's end of a client's connection.
type Client = Arc<UnixStream>;

pub struct Terminal {
    pty: Pty,
    /// The agent's side, until it starts.
    pts: Mutex<Option<Pts>>,
    view: Mutex<View>,
    /// Closes when all of the agent's output has been passed on.
    drained: Mutex<Option<Receiver<()>>>,
    /// The clients again, to be shut even while a write holds the view. `None` after the chat.
    connections: Mutex<Option<Vec<Client>>>,
}

struct View {
    screen: vt100::Parser,
    clients: Vec<Client>,
    /// The text of a full-screen program just before it left.
    last_screen: String,
}

impl View {
    fn show(&mut self, bytes: &[u8]) {
        let leaving_at = memchr::memmem::find(bytes, LEAVE_ALTERNATE).unwrap_or(bytes.len());
        let (before, after) = bytes.split_at(leaving_at);
        self.screen.process(before);
        if !after.is_empty() && self.screen.screen().alternate_screen() {
            self.last_screen = self.screen.screen().contents();
        }
        self.screen.process(after);

        self.clients.retain(|client| {
            let took_it = client.as_ref().write_all(bytes).is_ok();
            if !took_it {
                let _ = client.shutdown(Shutdown::Both);
            }
            took_it
        });
    }
}

impl Terminal {
    pub(super) fn open(size: Size, owner: Option<UnixStream>) -> Result<Arc<Self>, Problem> {
        let failed = |error| Problem::system("open a terminal", &error);
        let (pty, pts) =
            pty_process::blocking::open().map_err(|error| failed(io::Error::other(error)))?;
        let size = size.sane();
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
        terminal.resize(size).map_err(failed)?;

        if let Some(owner) = owner {
            let frames = BufReader::new(owner.try_clone().map_err(failed)?);
            let client = terminal
                .admit(owner, &mut lock(&terminal.view))
                .map_err(failed)?;
            let served = terminal.clone();
            threads::spawn("paseka-client", move || served.serve(&client, frames))?;
        }
        Ok(terminal)
    }

    /// Gives the agent's three streams, and starts passing its output to the clients and the log.
    pub(super) fn connect(
        self: &Arc<Self>,
        log: Arc<CappedLog>,
        secrets: Secrets,
    ) -> Result<[OwnedFd; 3], Problem> {
        let Some(pts) = lock(&self.pts).take() else {
            return Err(Problem::new("the terminal is in use"));
        };
        let (done, drained) = mpsc::channel();
        let terminal = self.clone();
        threads::spawn("paseka-terminal", move || {
            // A full disk must not freeze the chat.
            if copy_hidden(&secrets, &mut Output(&terminal), &mut &*log).is_err() {
                let _ = io::copy(&mut Output(&terminal), &mut io::sink());
            }
            drop(done);
        })?;
        *lock(&self.drained) = Some(drained);

        let stream = || {
            let copy = pts.as_fd().try_clone_to_owned();
            copy.map_err(|error| Problem::system("open the agent's streams", &error))
        };
        Ok([stream()?, stream()?, stream()?])
    }

    /// Shows a client the screen as it is now, and serves it until it leaves.
    pub(super) fn attach(
        &self,
        mut stream: UnixStream,
        frames: BufReader<UnixStream>,
        size: Size,
    ) -> io::Result<()> {
        stream.set_write_timeout(Some(CLIENT_LIMIT))?;
        self.resize(size)?;

        let mut view = lock(&self.view);
        let screen = view.screen.screen();
        if screen.alternate_screen() {
            stream.write_all(ENTER_ALTERNATE)?;
        }
        stream.write_all(screen.state_formatted().as_bytes())?;
        let client = self.admit(stream, &mut view)?;
        drop(view);

        self.serve(&client, frames);
        Ok(())
    }

    /// Lets the clients go, and gives the text that the agent last showed.
    pub(super) fn close(&self) -> String {
        if let Some(drained) = lock(&self.drained).take() {
            let _ = drained.recv_timeout(CLIENT_LIMIT);
        }
        for client in lock(&self.connections).take().unwrap_or_default() {
            let _ = client.shutdown(Shutdown::Both);
        }
        let view = lock(&self.view);
        let screen = view.screen.screen().contents();
        let both = format!("{}\n{}", view.last_screen.trim(), screen.trim());
        both.trim().into()
    }

    fn admit(&self, stream: UnixStream, view: &mut View) -> io::Result<Client> {
        let client = Arc::new(stream);
        match &mut *lock(&self.connections) {
            Some(connections) => connections.push(client.clone()),
            None => return Err(io::Error::other("the chat has ended")),
        }
        view.clients.push(client.clone());
        Ok(client)
    }

    /// Takes a client's frames until it leaves, and then forgets it.
    fn serve(&self, client: &Client, mut frames: BufReader<UnixStream>) {
        while self.take_frame(&mut frames).is_ok() {}

        let is_another = |other: &Client| !Arc::ptr_eq(other, client);
        lock(&self.view).clients.retain(is_another);
        if let Some(connections) = &mut *lock(&self.connections) {
            connections.retain(is_another);
        }
    }

    fn take_frame(&self, frames: &mut impl Read) -> io::Result<()> {
        let mut head = [0; 3];
        frames.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let mut bytes = vec![0; u16::from_le_bytes(length).into()];
        frames.read_exact(&mut bytes)?;

        match (kind, bytes.as_chunks::<2>()) {
            (KEYS, _) => (&self.pty).write_all(&bytes),
            (RESIZE, (&[rows, columns], [])) => self.resize(Size {
                rows: u16::from_le_bytes(rows),
                columns: u16::from_le_bytes(columns),
            }),
            _ => Ok(()),
        }
    }

    fn resize(&self, size: Size) -> io::Result<()> {
        let size = size.sane();
        lock(&self.view)
            .screen
            .set_size(cells(size.rows), cells(size.columns));
        let size = pty_process::Size::new(size.rows, size.columns);
        self.pty.resize(size).map_err(io::Error::other)
    }
}

/// Reading it also shows what was read to the screen and the clients.
struct Output<'a>(&'a Terminal);

impl Read for Output<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let terminal = self.0;
        let read = match (&terminal.pty).read(buffer) {
            Ok(read) => read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return self.read(buffer),
            // Linux reports an error, not the end of the file, once the agent's side is closed.
            Err(_) => 0,
        };
        lock(&terminal.view).show(&buffer[..read]);
        Ok(read)
    }
}
