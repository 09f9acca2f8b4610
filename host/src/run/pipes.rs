//! The launcher's ends of the agent's three pipes. None of them ever blocks.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use super::lines::{Framer, LINE_LIMIT};
use crate::secret::Secrets;

/// What may wait for an agent that does not read.
const QUEUE_LIMIT: usize = 256 << 20;
/// stderr has no protocol, so an endless line is passed on in pieces of this size.
const STDERR_PIECE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Default)]
pub struct Pipes {
    stdin: Option<PipeWriter>,
    queue: VecDeque<u8>,
    closing: bool,
    outputs: [Option<(PipeReader, Framer)>; 2],
    buffer: Vec<u8>,
}

/// What a read gave.
pub enum Got {
    /// Nothing is there now, or ever.
    Nothing,
    /// Bytes, but no whole line yet.
    Part,
    Lines(Vec<u8>),
    /// The start of a line that is too long. The stream is not read further.
    Overflow(Vec<u8>),
}

impl Pipes {
    /// The launcher's ends, and the agent's.
    pub fn open() -> io::Result<(Self, [OwnedFd; 3])> {
        let ((stdin_end, stdin), (stdout, stdout_end), (stderr, stderr_end)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()]
            .into_iter()
            .try_for_each(|fd| rustix::io::ioctl_fionbio(fd, true))?;
        let outputs = [stdout, stderr].map(|pipe| Some((pipe, Framer::default())));
        Ok((
            Self {
                stdin: Some(stdin),
                outputs,
                buffer: vec![0; 64 << 10],
                ..Self::default()
            },
            [stdin_end.into(), stdout_end.into(), stderr_end.into()],
        ))
    }

    /// Queues bytes for stdin, and says whether there was room.
    pub fn write(&mut self, bytes: &[u8]) -> bool {
        let room = self.queue.len() + bytes.len() <= QUEUE_LIMIT;
        if room && self.stdin.is_some() && !self.closing {
            self.queue.extend(bytes);
        }
        room
    }

    /// Closes stdin once the queue is written.
    pub fn close_stdin(&mut self) {
        self.closing = true;
    }

    /// Writes as much as the pipe takes. It fails, once, if the agent has closed its end.
    pub fn flush(&mut self) -> io::Result<()> {
        while let Some(pipe) = self.stdin.as_mut().filter(|_| !self.queue.is_empty()) {
            match pipe.write(self.queue.as_slices().0) {
                Ok(written) => drop(self.queue.drain(..written)),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return Ok(());
                }
                Err(error) => {
                    self.drop_stdin();
                    return Err(error);
                }
            }
        }
        if self.closing {
            self.drop_stdin();
        }
        Ok(())
    }

    pub fn drop_stdin(&mut self) {
        (self.stdin, self.queue) = Default::default();
    }

    /// stdin, while there is something to write to it.
    pub fn stdin_fd(&self) -> Option<BorrowedFd<'_>> {
        self.stdin
            .as_ref()
            .filter(|_| !self.queue.is_empty())
            .map(AsFd::as_fd)
    }

    pub fn output_fd(&self, stream: Stream) -> Option<BorrowedFd<'_>> {
        self.outputs[stream as usize]
            .as_ref()
            .map(|(pipe, _)| pipe.as_fd())
    }

    pub fn read(&mut self, stream: Stream, secrets: &Secrets) -> Got {
        let Some((pipe, framer)) = &mut self.outputs[stream as usize] else {
            return Got::Nothing;
        };
        let bytes = match pipe.read(&mut self.buffer) {
            Ok(read @ 1..) => &self.buffer[..read],
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                return Got::Nothing;
            }
            _ => return self.close(stream),
        };
        match (stream, framer.line_length_with(bytes)) {
            (Stream::Stdout, length) if length > LINE_LIMIT => {
                let start = framer.force(secrets);
                self.outputs[stream as usize] = None;
                Got::Overflow(start)
            }
            (Stream::Stderr, length) if length > STDERR_PIECE => Got::Lines(
                framer
                    .push(bytes, secrets)
                    .unwrap_or_else(|| framer.force(secrets)),
            ),
            _ => framer.push(bytes, secrets).map_or(Got::Part, Got::Lines),
        }
    }

    /// Stops reading a stream, and gives its last line if that had no newline.
    pub fn close(&mut self, stream: Stream) -> Got {
        let rest = self.outputs[stream as usize]
            .take()
            .map(|(_, mut framer)| framer.finish());
        rest.filter(|rest| !rest.is_empty())
            .map_or(Got::Nothing, Got::Lines)
    }
}
