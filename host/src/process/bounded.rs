//! Running a helper program to its end, bounded in time and output.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use super::{Child, Event, Exit, Program, poll, tree};
use crate::base::problem::{Doing, Problem};
use crate::base::{duration, text};

/// How much of a helper's stdout is kept. The rest is read and dropped.
const STDOUT_LIMIT: usize = 8 << 20;
const STDERR_LIMIT: usize = 64 << 10;
/// How soon a waiting helper notices that it is no longer wanted.
const TICK: Duration = Duration::from_millis(50);

/// Starts programs under keepers.
#[derive(Clone, Debug)]
pub struct Runner {
    /// The `paseka` binary.
    pub binary: PathBuf,
    /// The binary is the running program.
    pub is_self: bool,
}

/// What a helper left.
#[derive(Debug, Default)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Why it did not get to end by itself.
    pub cut_short: Option<String>,
    /// It ran into its time limit.
    pub timed_out: bool,
}

impl Finished {
    /// Its stdout after exit code 0, or else what went wrong.
    pub fn output(&self) -> Result<String, String> {
        let how = match &self.cut_short {
            None if self.exit.code == Some(0) => {
                return Ok(String::from_utf8_lossy(&self.stdout).into_owned());
            }
            None => self.exit.to_string(),
            Some(reason) => reason.clone(),
        };
        match String::from_utf8_lossy(&self.stderr).trim() {
            "" => Err(how),
            // Not cut to a display length here: a secret must be whole when it is masked.
            stderr => Err(format!("{how}: {}", text::tail(stderr, STDERR_LIMIT))),
        }
    }
}

impl Runner {
    pub(super) fn image(&self) -> PathBuf {
        self.is_self
            .then(tree::own_image)
            .flatten()
            .unwrap_or_else(|| self.binary.clone())
    }

    /// Runs a program with nothing on stdin.
    pub fn run(&self, program: &Program, limit: Duration) -> Result<Finished, Problem> {
        self.run_with(program, limit, &AtomicBool::new(false), None, None)
    }

    /// Runs this program's own hidden subcommand on `input`, and gives its stdout as a file.
    pub fn run_self(
        &self,
        command: &str,
        input: &[u8],
        limit: Duration,
    ) -> Result<(Finished, File), Problem> {
        let scratch = || tempfile::tempfile().doing("create", Path::new("a temporary file"));
        let (mut stdin, mut stdout) = (scratch()?, scratch()?);
        stdin
            .write_all(input)
            .and_then(|()| stdin.rewind())
            .doing("write", Path::new("a temporary file"))?;
        let program = Program {
            path: self.image(),
            args: vec![command.into()],
            dir: "/".into(),
            ..Program::default()
        };
        let finished = self.run_with(
            &program,
            limit,
            &AtomicBool::new(false),
            Some(&stdin),
            Some(&stdout),
        )?;
        stdout
            .rewind()
            .doing("read", Path::new("a temporary file"))?;
        Ok((finished, stdout))
    }

    /// Runs a program until it ends, its time is up or `unwanted` is set. Its whole tree is gone after.
    pub fn run_with(
        &self,
        program: &Program,
        limit: Duration,
        unwanted: &AtomicBool,
        stdin: Option<&File>,
        stdout: Option<&File>,
    ) -> Result<Finished, Problem> {
        let mut child = Child::new(self)?;
        let mut start = || {
            let (null, (out, out_end), (err, err_end)) =
                (File::open("/dev/null")?, io::pipe()?, io::pipe()?);
            let stdout = stdout.map_or(out_end.as_fd(), File::as_fd);
            child.start(
                program,
                [stdin.unwrap_or(&null).as_fd(), stdout, err_end.as_fd()],
            )?;
            io::Result::Ok(vec![(out, true), (err, false)])
        };
        let mut pipes = start().doing("start", &program.path)?;
        let (mut finished, deadline, mut exited, mut gone) =
            (Finished::default(), Instant::now() + limit, false, false);
        let mut buffer = vec![0; 64 << 10];
        loop {
            let mut fds: Vec<_> = pipes
                .iter()
                .map(|(pipe, _)| (pipe.as_fd(), PollFlags::IN))
                .collect();
            fds.extend((!gone).then(|| (child.as_fd(), PollFlags::IN)));
            let ready = poll(&fds, Some(if gone { Duration::ZERO } else { TICK }));
            if gone && (!ready.contains(&true) || Instant::now() > deadline + super::STOP_LIMIT) {
                return Ok(finished);
            }
            let mut ready = ready.into_iter();
            pipes.retain_mut(|(pipe, is_stdout)| {
                if ready.next() != Some(true) {
                    return true;
                }
                let read = pipe.read(&mut buffer).unwrap_or(0);
                finished.keep(&buffer[..read], *is_stdout);
                read > 0
            });
            let overdue = !gone
                && child
                    .deadline()
                    .is_some_and(|deadline| Instant::now() > deadline);
            let events = if ready.next() == Some(true) {
                child.events()
            } else {
                Vec::from_iter(overdue.then(|| child.abandon()))
            };
            for event in events {
                match event {
                    Event::Started(_) => {}
                    Event::NotStarted(reason) => {
                        finished.cut_short =
                            Some(format!("cannot start {}: {reason}", program.path.display()))
                    }
                    Event::Exited(exit) => (finished.exit, exited) = (exit, true),
                    Event::Gone { .. } => gone = true,
                }
            }
            if !exited && finished.cut_short.is_none() {
                finished.timed_out = Instant::now() > deadline;
                let late = finished
                    .timed_out
                    .then(|| format!("it did not end within {}", duration::format(limit)));
                finished.cut_short = late.or_else(|| {
                    unwanted
                        .load(Ordering::Relaxed)
                        .then(|| "it was stopped".into())
                });
            }
            if !gone && (exited || finished.cut_short.is_some()) {
                child.stop();
            }
        }
    }
}

impl Finished {
    fn keep(&mut self, bytes: &[u8], is_stdout: bool) {
        if is_stdout {
            self.stdout
                .extend(&bytes[..bytes.len().min(STDOUT_LIMIT - self.stdout.len())]);
        } else {
            self.stderr.extend(bytes);
            self.stderr
                .drain(..self.stderr.len().saturating_sub(STDERR_LIMIT));
        }
    }
}
