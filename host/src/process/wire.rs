//! What the launcher and its keeper say to each other, over the keeper's stdin.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use super::Program;

/// The first byte of a request. Embedders meet newer keepers, so a keeper must go on serving every earlier version.
const VERSION: u8 = 1;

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

/// One line from the keeper.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Started(u32),
    NotStarted(String),
    Exited(Exit),
    /// No process of the tree is left.
    Clean,
}

/// Sends the program, with its three standard streams.
pub fn send(
    mut socket: &UnixStream,
    program: &Program,
    stdio: [BorrowedFd<'_>; 3],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&stdio));
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(&[VERSION])],
        &mut control,
        SendFlags::empty(),
    )?;

    let mut frame = vec![u8::from(program.terminal)];
    let mut put = |items: Vec<&[u8]>| {
        frame.extend((items.len() as u32).to_le_bytes());
        for item in items {
            frame.extend((item.len() as u32).to_le_bytes());
            frame.extend(item);
        }
    };
    put([&program.path, &program.dir]
        .into_iter()
        .chain(&program.litter)
        .map(|path| path.as_os_str().as_bytes())
        .collect());
    put(program.args.iter().map(String::as_bytes).collect());
    put(program
        .env
        .iter()
        .flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()])
        .collect());
    socket.write_all(&frame)
}

/// Receives what [`send`] sent. `rest` reads the same socket.
pub fn receive(socket: &UnixStream, rest: &mut impl Read) -> io::Result<(Program, [OwnedFd; 3])> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let (mut control, mut byte) = (RecvAncillaryBuffer::new(&mut space), [0]);
    rustix::net::recvmsg(
        socket,
        &mut [IoSliceMut::new(&mut byte)],
        &mut control,
        RecvFlags::empty(),
    )?;
    let mut fds = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            fds.extend(rights);
        }
    }
    let mismatch =
        || io::Error::other("the `paseka` binary and the library are different versions");
    let stdio: [OwnedFd; 3] = fds
        .try_into()
        .ok()
        .filter(|_| byte == [VERSION])
        .ok_or_else(mismatch)?;
    stdio
        .iter()
        .try_for_each(|fd| rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::CLOEXEC))?;

    rest.read_exact(&mut byte)?;
    let mut paths = list(rest)?.into_iter().map(Into::into);
    let (path, dir) = paths.next().zip(paths.next()).ok_or_else(mismatch)?;
    let args = list(rest)?
        .iter()
        .map(|arg| arg.to_string_lossy().into_owned())
        .collect();
    let env = list(rest)?
        .as_chunks::<2>()
        .0
        .iter()
        .map(|[name, value]| (name.clone(), value.clone()))
        .collect();
    Ok((
        Program {
            path,
            args,
            env,
            dir,
            terminal: byte == [1],
            litter: paths.collect(),
        },
        stdio,
    ))
}

fn list(from: &mut impl Read) -> io::Result<Vec<OsString>> {
    fn length(from: &mut impl Read) -> io::Result<usize> {
        let mut bytes = [0; 4];
        from.read_exact(&mut bytes)
            .map(|()| u32::from_le_bytes(bytes) as usize)
    }
    (0..length(from)?)
        .map(|_| {
            let mut item = vec![0; length(from)?];
            from.read_exact(&mut item)
                .map(|()| OsString::from_vec(item))
        })
        .collect()
}
