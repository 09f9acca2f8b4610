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
    /// By [`Stream`]. Each is `None` after its end.
    outputs: [Option<Output>; 2],
    buffer: Vec<u8>,
}

struct Output {
    pipe: PipeReader,
    framer: Framer,
}

impl Output {
    fn new(pipe: PipeReader) -> Self {
        Self {
            pipe,
            framer: Framer::default(),
        }
    }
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
        let (agents_stdin, stdin) = io::pipe()?;
        let (stdout, agents_stdout) = io::pipe()?;
        let (stderr, agents_stderr) = io::pipe()?;
        for own_end in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
            rustix::io::ioctl_fionbio(own_end, true)?;
        }
        let pipes = Self {
            stdin: Some(stdin),
            outputs: [Some(Output::new(stdout)), Some(Output::new(stderr))],
            buffer: vec![0; 64 << 10],
            ..Self::default()
        };
        let agents_ends = [
            agents_stdin.into(),
            agents_stdout.into(),
            agents_stderr.into(),
        ];
        Ok((pipes, agents_ends))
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
        while !self.queue.is_empty()
            && let Some(pipe) = &mut self.stdin
        {
            let (front, _) = self.queue.as_slices();
            match pipe.write(front) {
                Ok(written) => {
                    self.queue.drain(..written);
                }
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
        self.stdin = None;
        self.queue = VecDeque::new();
    }

    /// stdin, while there is something to write to it.
    pub fn stdin_fd(&self) -> Option<BorrowedFd<'_>> {
        if self.queue.is_empty() {
            return None;
        }
        self.stdin.as_ref().map(AsFd::as_fd)
    }

    pub fn output_fd(&self, stream: Stream) -> Option<BorrowedFd<'_>> {
        self.outputs[stream as usize]
            .as_ref()
            .map(|output| output.pipe.as_fd())
    }

    pub fn read(&mut self, stream: Stream, secrets: &Secrets) -> Got {
        let Some(Output { pipe, framer }) = &mut self.outputs[stream as usize] else {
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

        let line_length = framer.line_length_with(bytes);
        if stream == Stream::Stdout && line_length > LINE_LIMIT {
            let start = framer.force(secrets);
            self.outputs[stream as usize] = None;
            return Got::Overflow(start);
        }
        match framer.push(bytes, secrets) {
            Some(lines) => Got::Lines(lines),
            None if stream == Stream::Stderr && line_length > STDERR_PIECE => {
                Got::Lines(framer.force(secrets))
            }
            None => Got::Part,
        }
    }

    /// Stops reading a stream, and gives its last line if that had no newline.
    pub fn close(&mut self, stream: Stream) -> Got {
        let Some(mut output) = self.outputs[stream as usize].take() else {
            return Got::Nothing;
        };
        let rest = output.framer.finish();
        if rest.is_empty() {
            Got::Nothing
        } else {
            Got::Lines(rest)
        }
    }
}
