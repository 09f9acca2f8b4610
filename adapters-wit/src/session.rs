//! The reader of one run.

use crate::text::tail;
use crate::{Exit, Outcome, Output, Payload, strip_ansi};

/// The most bytes that [`End::stderr`] holds.
pub(crate) const STDERR_TAIL: usize = 2048;

/// A state machine that is told what the agent does, and answers through an [`Output`].
///
/// Lines arrive without their line ending. Skip a line that you cannot read, and never panic on
/// one.
#[allow(unused_variables)]
pub trait Session {
    /// The agent has started.
    fn start(&mut self, out: &mut Output) {}

    /// One line of stdout.
    fn stdout(&mut self, line: &str, out: &mut Output);

    /// One line of stderr. Its last 2 KiB are also in [`End::stderr`].
    fn stderr(&mut self, line: &str, out: &mut Output) {}

    /// A timer set with [`Output::set_timer`] is due.
    fn timer(&mut self, name: &str, out: &mut Output) {}

    /// The run is being ended. Send the protocol's own cancel here, if it has one.
    fn cancel(&mut self, reason: &str, out: &mut Output) {}

    /// A further instruction for the live turn. Answer, now or later, with
    /// [`Output::supplement_done`].
    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        out.supplement_done(id, Err("this adapter takes no supplements"));
    }

    /// The agent ran [`Request::hook_command`](crate::Request::hook_command) with this on stdin.
    /// Answer, now or later, with [`Output::hook_reply`].
    fn hook(&mut self, id: u32, input: &str, out: &mut Output) {
        out.hook_reply(id, Payload::plain(""));
    }

    /// The result of a step asked for with [`Output::step`].
    fn step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {}

    /// The agent closed its stdin before all was written.
    fn stdin_failed(&mut self, out: &mut Output) {}

    /// A line passed 32 MiB. The host fails the run.
    fn overflow(&mut self, out: &mut Output) {}

    /// The process is gone and its output is drained. This is the last chance to start steps.
    fn exit(&mut self, end: &End, out: &mut Output) {}

    /// The verdict. Exit code 0 alone should not make it a success if the agent has an end marker.
    fn finish(&mut self, end: &End) -> Outcome;
}

/// How the agent's process ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct End {
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// The signal that ended it.
    pub signal: Option<i32>,
    /// The host had begun to end it, so the code says nothing about the work.
    pub stopped: bool,
    /// The last 2 KiB of stderr, trimmed and without colour codes.
    pub stderr: String,
}

impl End {
    /// The end of a process that printed `stderr`.
    pub fn new(exit: Exit, stderr: &str) -> Self {
        let plain_stderr = strip_ansi(stderr);
        Self {
            code: exit.code,
            signal: exit.signal,
            stopped: exit.stopped,
            stderr: tail(plain_stderr.trim(), STDERR_TAIL).into(),
        }
    }

    /// Whether the process failed of its own accord.
    pub fn crashed(&self) -> bool {
        !self.stopped && self.code != Some(0)
    }

    /// An error for a run that has none of its own: `what`, how the process ended, and its stderr.
    pub fn explain(&self, what: &str) -> String {
        let how = match (self.code, self.signal) {
            (Some(code), _) => format!("exit code {code}"),
            (None, Some(signal)) => format!("signal {signal}"),
            (None, None) => "no exit status".into(),
        };

        if self.stderr.is_empty() {
            format!("{what} ({how})")
        } else {
            format!("{what} ({how}): {}", self.stderr)
        }
    }
}
