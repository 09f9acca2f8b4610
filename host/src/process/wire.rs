//! What the launcher and its keeper say to each other, over the keeper's stdin.
//!
//! In version 1 the launcher sends one program, and any later byte is the order to stop it.
//! Version 2 starts the same way, so either side can meet the other's earlier release. The launcher
//! offers it in [`OFFER_VARIABLE`], and a keeper that knows it answers [`Report::Reusable`].

use std::ffi::OsString;
use std::io::{self, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::FdFlags;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use super::{Program, Role};
use crate::base::environ::Variables;

/// Has the newest version that the launcher speaks. A launcher of version 1 does not set it.
pub const OFFER_VARIABLE: &str = "PASEKA_KEEPER_WIRE";
pub const NEWEST_VERSION: &str = "2";

// The first byte of each order.
const START: u8 = 1;
const HOLD: u8 = b'h';
const STOP: u8 = b'x';

// The byte for a program's role. A keeper of version 1 takes `BRIEF` for `PLAIN`.
const PLAIN: u8 = 0;
const ON_TERMINAL: u8 = 1;
const BRIEF: u8 = 2;

/// How a process ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.code, self.signal) {
            (Some(code), _) => write!(f, "exit code {code}"),
            (None, Some(signal)) => write!(f, "signal {signal}"),
            (None, None) => f.write_str("no exit status"),
        }
    }
}

/// What the launcher sends.
pub enum Order {
    Start {
        program: Program,
        stdio: [OwnedFd; 3],
        /// On a busy machine the order to stop arrives with the program.
        already_stopped: bool,
    },
    Stop,
    /// Version 2: keep this file open, and so keep its lock, for as long as the keeper lives.
    Hold(Vec<OwnedFd>),
}

/// One line from the keeper.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Started(u32),
    NotStarted(String),
    Exited(Exit),
    /// No process of the tree is left.
    Clean,
    /// Version 2: the keeper will take another program after this one.
    Reusable,
    /// Version 2: a signal told the keeper to end the tree, and itself.
    Signalled,
}

/// Sends the program, with its three standard streams.
pub fn send_start(
    mut socket: &UnixStream,
    program: &Program,
    stdio: [BorrowedFd<'_>; 3],
) -> io::Result<()> {
    let mut paths = vec![&program.path, &program.dir];
    paths.extend(&program.litter);
    let paths: Vec<&[u8]> = paths
        .iter()
        .map(|path| path.as_os_str().as_bytes())
        .collect();
    let args: Vec<&[u8]> = program.args.iter().map(String::as_bytes).collect();
    let mut names_and_values = Vec::new();
    for (name, value) in &program.env {
        names_and_values.push(name.as_bytes());
        names_and_values.push(value.as_bytes());
    }

    let role = match program.role {
        Role::Plain => PLAIN,
        Role::OnTerminal => ON_TERMINAL,
        Role::Brief => BRIEF,
    };
    let mut frame = vec![role];
    put_list(&mut frame, &paths);
    put_list(&mut frame, &args);
    put_list(&mut frame, &names_and_values);
    send_with_files(socket, START, &stdio)?;
    socket.write_all(&frame)
}

pub fn send_stop(mut socket: &UnixStream) -> io::Result<()> {
    socket.write_all(&[STOP])
}

pub fn send_hold(socket: &UnixStream, file: BorrowedFd<'_>) -> io::Result<()> {
    send_with_files(socket, HOLD, &[file])
}

/// Sends one byte, and up to three files with it.
pub(super) fn send_with_files(
    socket: &UnixStream,
    order: u8,
    files: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(files));
    }
    let byte = [order];
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(&byte)],
        &mut control,
        SendFlags::empty(),
    )?;
    Ok(())
}

fn put_list(frame: &mut Vec<u8>, items: &[&[u8]]) {
    frame.extend((items.len() as u32).to_le_bytes());
    for item in items {
        frame.extend((item.len() as u32).to_le_bytes());
        frame.extend(*item);
    }
}

/// Waits for one byte and its files. `None` says that the other end has closed.
pub(super) fn receive_with_files(socket: &UnixStream) -> io::Result<Option<(u8, Vec<OwnedFd>)>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut buffers = [IoSliceMut::new(&mut byte)];
    let received = rustix::net::recvmsg(socket, &mut buffers, &mut control, RecvFlags::empty())?;
    if received.bytes == 0 {
        return Ok(None);
    }

    let mut files = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            files.extend(rights);
        }
    }
    for file in &files {
        rustix::io::fcntl_setfd(file, FdFlags::CLOEXEC)?;
    }

    Ok(Some((byte[0], files)))
}

/// Waits for the next order. `None` says that the launcher has closed its end.
pub fn receive(socket: &UnixStream) -> io::Result<Option<Order>> {
    let Some((first_byte, files)) = receive_with_files(socket)? else {
        return Ok(None);
    };
    let order = match first_byte {
        START => {
            let stdio = files.try_into().map_err(|_| mismatch())?;
            let mut reader = BufReader::new(socket);
            let program = read_program(&mut reader)?;
            let already_stopped = !reader.buffer().is_empty();
            Order::Start {
                program,
                stdio,
                already_stopped,
            }
        }
        HOLD => Order::Hold(files),
        _ if files.is_empty() => Order::Stop,
        _ => return Err(mismatch()),
    };
    Ok(Some(order))
}

fn read_program(from: &mut impl Read) -> io::Result<Program> {
    let mut byte = [0];
    from.read_exact(&mut byte)?;
    let role = match byte[0] {
        ON_TERMINAL => Role::OnTerminal,
        BRIEF => Role::Brief,
        _ => Role::Plain,
    };

    let mut paths = read_list(from)?.into_iter().map(PathBuf::from);
    let path = paths.next().ok_or_else(mismatch)?;
    let dir = paths.next().ok_or_else(mismatch)?;
    let litter = paths.collect();

    let args = read_list(from)?;
    let args = args.iter().map(|arg| arg.to_string_lossy().into_owned());

    let mut env = Variables::new();
    let mut names_and_values = read_list(from)?.into_iter();
    while let Some(name) = names_and_values.next() {
        env.insert(name, names_and_values.next().ok_or_else(mismatch)?);
    }
    Ok(Program {
        path,
        args: args.collect(),
        env,
        dir,
        role,
        litter,
    })
}

fn read_list(from: &mut impl Read) -> io::Result<Vec<OsString>> {
    let mut items = Vec::new();
    for _ in 0..read_length(from)? {
        let mut item = vec![0; read_length(from)?];
        from.read_exact(&mut item)?;
        items.push(OsString::from_vec(item));
    }
    Ok(items)
}

fn read_length(from: &mut impl Read) -> io::Result<usize> {
    let mut bytes = [0; 4];
    from.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes) as usize)
}

fn mismatch() -> io::Error {
    io::Error::other("the `paseka` binary and the library are different versions")
}
