//! Running a helper program to its end, bounded in time and output.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use super::{Child, Event, Exit, Poll, Program, Runner, not_started};
use crate::base::bounds::{Bounds, Interruption, TICK};
use crate::base::duration;
use crate::base::problem::Problem;

/// How much of a helper's stdout is kept. The rest is read and dropped.
const STDOUT_LIMIT: usize = 8 << 20;
/// How much of the end of its stderr is kept.
const STDERR_LIMIT: usize = 64 << 10;
const READ_SIZE: usize = 16 << 10;
/// Once the tree is gone a pipe holds at most 1 MiB. More than this comes from outside the tree.
const DRAIN_READS: usize = 256;

/// Files in place of the defaults, which are nothing on stdin and a stdout that is kept in memory.
#[derive(Clone, Copy, Default)]
pub struct Streams<'a> {
    pub stdin: Option<&'a File>,
    pub stdout: Option<&'a File>,
}

impl<'a> Streams<'a> {
    pub fn reading(stdin: &'a File) -> Self {
        Self {
            stdin: Some(stdin),
            stdout: None,
        }
    }
}

#[derive(Clone, Copy)]
enum Stderr {
    Apart,
    /// It counts as stdout.
    Joined,
}

/// What a helper left.
#[derive(Debug, Default)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Why it did not get to end by itself.
    pub interruption: Option<Interruption>,
    /// It was ended because it had printed all that was wanted.
    was_enough: bool,
}

impl Finished {
    /// Its stdout after exit code 0, or else what went wrong.
    pub fn output(&self) -> Result<String, String> {
        let how = match self.interruption {
            None if self.exit.code == Some(0) => {
                return Ok(String::from_utf8_lossy(&self.stdout).into_owned());
            }
            None => self.exit.to_string(),
            Some(Interruption::Cancelled) => "it was stopped".into(),
            Some(Interruption::TimedOut(limit)) => {
                format!("it did not end within {}", duration::format(limit))
            }
        };
        // Not cut to a display length here: a secret must be whole when it is masked.
        match String::from_utf8_lossy(&self.stderr).trim() {
            "" => Err(how),
            stderr => Err(format!("{how}: {stderr}")),
        }
    }
}

impl Runner {
    /// Runs a program until it ends or its bounds run out. Its whole tree is gone after.
    pub fn run(&self, program: &Program, bounds: &Bounds) -> Result<Finished, Problem> {
        self.run_with(program, bounds, Streams::default())
    }

    pub fn run_with(
        &self,
        program: &Program,
        bounds: &Bounds,
        streams: Streams<'_>,
    ) -> Result<Finished, Problem> {
        self.run_until(program, bounds, streams, Stderr::Apart, |_| false)
    }

    /// For a program whose stdout must not be cut. Past `limit` bytes it is ended, and gives `None`.
    pub fn run_for_all_output(
        &self,
        program: &Program,
        bounds: &Bounds,
        streams: Streams<'_>,
        limit: usize,
    ) -> Result<Option<Finished>, Problem> {
        let mut stdout = Vec::new();
        let finished = self.run_until(program, bounds, streams, Stderr::Apart, |output| {
            if stdout.len() <= limit {
                stdout.append(output);
            }
            stdout.len() > limit
        })?;
        if stdout.len() > limit {
            return Ok(None);
        }
        Ok(Some(Finished { stdout, ..finished }))
    }

    /// For a program whose output is a log. Both of its streams go to `take`, as they come.
    pub fn run_logging(
        &self,
        program: &Program,
        bounds: &Bounds,
        mut take: impl FnMut(&[u8]),
    ) -> Result<Finished, Problem> {
        self.run_until(
            program,
            bounds,
            Streams::default(),
            Stderr::Joined,
            |output| {
                take(output);
                output.clear();
                false
            },
        )
    }

    /// For a program that may never exit. A line that is not blank counts as its good end.
    pub fn run_to_first_line(
        &self,
        program: &Program,
        bounds: &Bounds,
    ) -> Result<Finished, Problem> {
        let mut finished = self.run_until(
            program,
            bounds,
            Streams::default(),
            Stderr::Apart,
            |output| has_a_line(output),
        )?;
        let has_failed_by_itself =
            finished.exit.code.is_some_and(|code| code != 0) && !finished.was_enough;
        if has_a_line(&finished.stdout) && !has_failed_by_itself {
            finished.exit = Exit {
                code: Some(0),
                signal: None,
            };
        }
        Ok(finished)
    }

    /// `is_enough` sees the stdout so far, and may take it away.
    fn run_until(
        &self,
        program: &Program,
        bounds: &Bounds,
        streams: Streams<'_>,
        errors: Stderr,
        mut is_enough: impl FnMut(&mut Vec<u8>) -> bool,
    ) -> Result<Finished, Problem> {
        if let Some(interruption) = bounds.interruption() {
            return Ok(Finished {
                interruption: Some(interruption),
                ..Finished::default()
            });
        }
        let mut helper = Helper::start(self, program, streams, errors)?;
        let mut has_exited = false;
        while !helper.child.is_gone() {
            for event in helper.wait(TICK).unwrap_or_default() {
                match event {
                    Event::NotStarted(reason) => return Err(not_started(&program.path, &reason)),
                    Event::Signalled if !has_exited => {
                        helper.finished.interruption = Some(Interruption::Cancelled)
                    }
                    Event::Exited(exit) => {
                        helper.finished.exit = exit;
                        has_exited = true;
                    }
                    _ => {}
                }
            }
            let finished = &mut helper.finished;
            let has_enough = is_enough(&mut finished.stdout);
            if !has_exited && !finished.was_enough && finished.interruption.is_none() {
                finished.was_enough = has_enough;
                finished.interruption = bounds.interruption();
            }
            if has_exited || finished.was_enough || finished.interruption.is_some() {
                helper.child.stop();
            }
        }

        for _ in 0..DRAIN_READS {
            if helper.wait(Duration::ZERO).is_none() {
                break;
            }
        }
        is_enough(&mut helper.finished.stdout);
        Ok(helper.finished)
    }

    /// The program for one of the binary's own hidden subcommands.
    pub fn subcommand(&self, command: &str) -> Program {
        Program {
            path: self.image(),
            args: vec![command.into()],
            dir: "/".into(),
            ..Program::default()
        }
    }
}

struct Helper {
    child: Child,
    /// Each is `None` after its end.
    stdout: Option<PipeReader>,
    stderr: Option<PipeReader>,
    finished: Finished,
}

impl Helper {
    fn start(
        runner: &Runner,
        program: &Program,
        streams: Streams<'_>,
        errors: Stderr,
    ) -> Result<Self, Problem> {
        let no_streams = |error| Problem::system("open a program's streams", &error);
        let null = File::open("/dev/null").map_err(no_streams)?;
        let (stdout, stdout_end) = io::pipe().map_err(no_streams)?;
        let (stderr, stderr_end) = io::pipe().map_err(no_streams)?;
        let stdio = [
            streams.stdin.unwrap_or(&null).as_fd(),
            streams.stdout.map_or(stdout_end.as_fd(), File::as_fd),
            match errors {
                Stderr::Apart => stderr_end.as_fd(),
                Stderr::Joined => stdout_end.as_fd(),
            },
        ];
        Ok(Self {
            child: Child::start(runner, program, stdio)?,
            stdout: Some(stdout),
            stderr: Some(stderr),
            finished: Finished::default(),
        })
    }

    /// Waits for output or for the keeper, and gives its events. `None` says that nothing came.
    fn wait(&mut self, timeout: Duration) -> Option<Vec<Event>> {
        let mut poll = Poll::default();
        let stdout = poll.readable(fd_of(&self.stdout));
        let stderr = poll.readable(fd_of(&self.stderr));
        let keeper = poll.readable((!self.child.is_gone()).then(|| self.child.as_fd()));
        let ready = poll.wait(Some(timeout));

        if ready.has(stdout) {
            let kept = &mut self.finished.stdout;
            read_into(&mut self.stdout, kept);
            kept.truncate(STDOUT_LIMIT);
        }
        if ready.has(stderr) {
            let kept = &mut self.finished.stderr;
            read_into(&mut self.stderr, kept);
            kept.drain(..kept.len().saturating_sub(STDERR_LIMIT));
        }
        let events = self.child.events(ready.has(keeper));
        (!ready.is_empty()).then_some(events)
    }
}

fn has_a_line(output: &[u8]) -> bool {
    output.trim_ascii_start().contains(&b'\n')
}

fn fd_of(pipe: &Option<PipeReader>) -> Option<BorrowedFd<'_>> {
    pipe.as_ref().map(AsFd::as_fd)
}

/// Reads once, and closes the pipe at its end.
fn read_into(pipe: &mut Option<PipeReader>, kept: &mut Vec<u8>) {
    let Some(reader) = pipe else { return };
    let mut buffer = [0; READ_SIZE];
    match reader.read(&mut buffer) {
        Ok(read @ 1..) => kept.extend(&buffer[..read]),
        _ => *pipe = None,
    }
}
