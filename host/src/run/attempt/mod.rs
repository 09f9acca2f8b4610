//! One start of the agent, from its spawn until its whole tree is gone.

mod actions;

use std::collections::HashMap;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::Ordering;
use std::thread::Scope;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use super::pipes::{Got, Pipes, Stream};
use super::recorder::Recorder;
use super::shared::{Inbox, Note, Reply, Shared};
use super::steps::Steps;
use super::watchdog::Watch;
use crate::adapter::Guest;
use crate::adapter::contract::{Action, Input, Stdin, Verdict};
use crate::base::problem::Problem;
use crate::base::text;
use crate::model::message::{Message, Usage};
use crate::model::outcome::Reason;
use crate::process::{Child, Event, Exit, Program, poll};

/// How long other processes may stay after the agent has exited.
const LINGER: Duration = Duration::from_secs(2);
/// Once the tree is gone a pipe holds at most 1 MiB. More than this comes from outside the tree.
const DRAIN_READS: usize = 64;

/// Why the launcher ended the agent.
#[derive(Clone, Debug)]
pub struct Stop {
    pub reason: Option<Reason>,
    pub problem: Problem,
}

#[derive(Debug, Default)]
pub struct Ended {
    pub verdict: Option<Verdict>,
    /// It stands above the verdict.
    pub stop: Option<Stop>,
    pub exit: Exit,
    /// The tree is known to be gone.
    pub clean: bool,
    pub usage: Vec<(String, Usage)>,
}

/// What an attempt works with.
pub struct Parts<'a> {
    pub steps: &'a Steps<'a>,
    pub shared: &'a Shared,
    pub inbox: &'a Inbox,
    pub watch: Watch,
    pub child: &'a mut Child,
    pub pipes: Pipes,
}

struct Attempt<'scope, 'a> {
    parts: Parts<'a>,
    recorder: &'scope mut Recorder,
    scope: &'scope Scope<'scope, 'a>,
    /// `None` after a fault.
    guest: Option<Guest>,
    ended: Ended,
    timers: HashMap<String, Instant>,
    supplements: HashMap<u32, Reply>,
    last_supplement: u32,
    steps_started: usize,
    steps_running: usize,
    /// When to have the keeper end the tree.
    stop_at: Option<Instant>,
    signalled: bool,
    cancel_seen: bool,
    /// The agent's last word has been read.
    settled: bool,
    /// Whether the launcher had begun to end the agent when it exited.
    exited: Option<bool>,
    gone: bool,
}

/// Runs the program to its end. `stdio` is the agent's side of its pipes or its terminal.
pub fn run(
    parts: Parts<'_>,
    recorder: &mut Recorder,
    program: &Program,
    stdio: [OwnedFd; 3],
) -> Ended {
    std::thread::scope(|scope| {
        let (guest, ended, timers, supplements, stop_at, exited) = Default::default();
        let [signalled, cancel_seen, settled, gone] = [false; 4];
        let [steps_started, steps_running] = [0; 2];
        let mut attempt = Attempt {
            parts,
            recorder,
            scope,
            guest,
            ended,
            timers,
            supplements,
            last_supplement: 0,
            steps_started,
            steps_running,
            stop_at,
            signalled,
            cancel_seen,
            settled,
            exited,
            gone,
        };
        attempt.begin(program, stdio);
        while !attempt.gone {
            attempt.turn();
        }
        attempt.conclude()
    })
}

impl Attempt<'_, '_> {
    fn begin(&mut self, program: &Program, stdio: [OwnedFd; 3]) {
        let plan = self.parts.steps.plan;
        if let Err(error) = self
            .parts
            .child
            .start(program, stdio.each_ref().map(AsFd::as_fd))
        {
            self.fail(
                None,
                Problem::new(format!("the keeper did not take the launch: {error}"))
                    .hint("check that the `paseka` binary is of this version"),
            );
        }
        drop(stdio);
        if let Stdin::Text(prompt) = &plan.launch.stdin {
            self.parts
                .pipes
                .write(plan.secrets.expand(&prompt.text, prompt.json).as_bytes());
        }
        if plan.launch.stdin != Stdin::Open {
            self.parts.pipes.close_stdin();
        }
        let started = plan
            .adapter
            .instantiate()
            .and_then(|mut guest| Ok((guest.start(&plan.request)?, guest)));
        match started {
            Ok((actions, guest)) => {
                self.guest = Some(guest);
                self.apply(actions);
            }
            Err(fault) => self.fault(&fault),
        }
    }

    /// Waits for something to happen, and handles it. Output is read before any limit is judged.
    fn turn(&mut self) {
        if self.parts.pipes.flush().is_err() {
            self.feed(Input::StdinFailed);
        }
        self.recorder.flush();
        if let Some(problem) = self.recorder.failure.clone() {
            self.fail(None, problem);
        }
        let Parts {
            pipes,
            child,
            inbox,
            watch,
            ..
        } = &self.parts;
        let limit = watch
            .next()
            .filter(|_| !self.is_decided())
            .map(|due| due.at);
        let stop = if self.signalled {
            child.deadline()
        } else {
            self.stop_at
        };
        let wake = self.timers.values().copied().chain(limit).chain(stop).min();
        let sources = [
            pipes.output_fd(Stream::Stdout),
            pipes.output_fd(Stream::Stderr),
            Some(child.as_fd()),
            Some(inbox.as_fd()),
        ];
        let readable = sources.iter().flatten().map(|fd| (*fd, PollFlags::IN));
        let fds: Vec<_> = readable
            .chain(pipes.stdin_fd().map(|fd| (fd, PollFlags::OUT)))
            .collect();
        let mut ready = poll(
            &fds,
            wake.map(|wake| wake.saturating_duration_since(Instant::now())),
        )
        .into_iter();
        let [stdout, stderr, keeper, inbox] =
            sources.map(|source| source.is_some() && ready.next() == Some(true));

        for (stream, _) in [(Stream::Stdout, stdout), (Stream::Stderr, stderr)]
            .into_iter()
            .filter(|(_, ready)| *ready)
        {
            self.read(stream);
        }
        if keeper {
            self.parts
                .child
                .events()
                .into_iter()
                .for_each(|event| self.on_keeper(event));
        }
        if inbox {
            self.on_notes();
        }
        self.on_clock(Instant::now());
    }

    /// Whether it is too late for a timeout or a cancel to change the outcome.
    fn is_decided(&self) -> bool {
        self.settled || self.exited.is_some() || self.ended.stop.is_some()
    }

    /// Reads once, and says whether there was anything.
    fn read(&mut self, stream: Stream) -> bool {
        let got = self.parts.pipes.read(stream, &self.recorder.secrets);
        self.on_output(stream, got)
    }

    fn on_output(&mut self, stream: Stream, got: Got) -> bool {
        match got {
            Got::Nothing => return false,
            Got::Part => {}
            Got::Lines(bytes) => {
                let lines = self.recorder.output(stream, bytes);
                self.feed(if stream == Stream::Stdout {
                    Input::Stdout(lines)
                } else {
                    Input::Stderr(lines)
                });
            }
            Got::Overflow(start) => {
                self.recorder.output(stream, start);
                self.feed(Input::Overflow);
                if !self.settled {
                    self.fail(
                        None,
                        Problem::new("the agent printed a line of more than 32 MiB")
                            .hint("stdout.log has its start"),
                    );
                }
            }
        }
        true
    }

    fn on_keeper(&mut self, event: Event) {
        match event {
            Event::Started(pid) => {
                self.recorder.fail(
                    self.recorder
                        .run
                        .write_progress(&self.recorder.meta, Some(pid)),
                );
                self.start_side_steps();
            }
            Event::NotStarted(reason) => {
                let message = format!(
                    "cannot start {}: {reason}",
                    self.parts.steps.executable.display()
                );
                self.fail(None, Problem::new(message).hint("if it is a script, check its `#!` line, and that it was not saved with CRLF line endings or a BOM"));
            }
            Event::Exited(exit) => {
                (self.ended.exit, self.exited) =
                    (exit, Some(self.signalled || self.ended.stop.is_some()));
                self.parts.shared.ready.store(false, Ordering::SeqCst);
                self.stop_within(LINGER);
            }
            Event::Gone { clean } => {
                if self.exited.is_none() {
                    self.fail(
                        None,
                        Problem::new("the run's keeper died or stopped answering")
                            .hint("look for processes that the agent left running"),
                    );
                }
                (self.ended.clean, self.gone) = (clean, true);
            }
        }
    }

    fn on_notes(&mut self) {
        for note in self.parts.inbox.take() {
            match note {
                Note::Warning(warning) => self.recorder.warn(&warning),
                Note::Step(result) => {
                    self.steps_running -= 1;
                    self.feed(Input::Step(result));
                }
                Note::Supplement(_, reply)
                    if !self.parts.shared.is_ready() || self.is_decided() =>
                {
                    drop(reply.send(Err("there is no live turn to take it".into())))
                }
                Note::Supplement(text, reply) => {
                    self.last_supplement += 1;
                    self.supplements.insert(self.last_supplement, reply);
                    self.recorder.message(Message::Log {
                        level: "info".into(),
                        content: format!("supplement: {text}"),
                    });
                    self.feed(Input::Supplement {
                        id: self.last_supplement,
                        text: self.recorder.secrets.refer(&text).into_owned(),
                    });
                }
            }
        }
    }

    fn on_clock(&mut self, now: Instant) {
        if self.parts.shared.is_cancelled() && !std::mem::replace(&mut self.cancel_seen, true) {
            self.interrupt(Reason::Signal, Problem::new("the run was cancelled"));
        }
        let due: Vec<String> = self
            .timers
            .extract_if(|_, at| *at <= now)
            .map(|(name, _)| name)
            .collect();
        due.into_iter()
            .for_each(|name| self.feed(Input::Timer(name)));
        if let Some(due) = self
            .parts
            .watch
            .next()
            .filter(|due| due.at <= now && !self.is_decided())
        {
            self.interrupt(due.reason, self.parts.watch.explain(due));
        }
        if !self.signalled && self.stop_at.is_some_and(|at| at <= Instant::now()) {
            let _ = self.parts.pipes.flush();
            self.parts.pipes.drop_stdin();
            self.parts.child.stop();
            self.signalled = true;
        }
        if !self.gone
            && self
                .parts
                .child
                .deadline()
                .is_some_and(|deadline| deadline <= now)
        {
            let event = self.parts.child.abandon();
            self.on_keeper(event);
        }
    }

    /// Ends the run for a reason of the launcher's, by the agent's own protocol first.
    fn interrupt(&mut self, reason: Reason, problem: Problem) {
        if self.is_decided() {
            return self.stop_within(Duration::ZERO);
        }
        self.ended.stop = Some(Stop {
            reason: Some(reason),
            problem,
        });
        self.parts.shared.ready.store(false, Ordering::SeqCst);
        let actions = self.call(Input::Cancel(text::name_of(&reason)));
        let asked = actions
            .iter()
            .any(|action| matches!(action, Action::Write(_) | Action::Step(_)));
        self.stop_within(if asked {
            self.parts.watch.interrupt
        } else {
            Duration::ZERO
        });
        self.apply(actions);
    }

    /// Ends the run at once. The first cause stands.
    fn fail(&mut self, reason: Option<Reason>, problem: Problem) {
        self.ended.stop.get_or_insert(Stop { reason, problem });
        self.stop_within(Duration::ZERO);
    }

    fn stop_within(&mut self, wait: Duration) {
        self.stop_at = self
            .stop_at
            .into_iter()
            .chain([Instant::now() + wait])
            .min();
    }

    /// Drains the pipes, tells the adapter of the exit, waits for its last steps and takes its verdict.
    fn conclude(mut self) -> Ended {
        self.parts.shared.ready.store(false, Ordering::SeqCst);
        for stream in [Stream::Stdout, Stream::Stderr] {
            (0..DRAIN_READS).take_while(|_| self.read(stream)).count();
            let rest = self.parts.pipes.close(stream);
            self.on_output(stream, rest);
        }
        self.feed(Input::Exit {
            exit: self.ended.exit,
            stopped: self.exited.unwrap_or(true),
        });
        while self.steps_running > 0 {
            poll(&[(self.parts.inbox.as_fd(), PollFlags::IN)], None);
            self.on_notes();
        }
        self.parts.steps.unwanted.store(true, Ordering::SeqCst);
        match self.guest.as_mut().map(Guest::finish) {
            Some(Err(fault)) => self.fault(&fault),
            verdict => self.ended.verdict = verdict.and_then(Result::ok),
        }
        self.recorder.release_fragment();
        self.recorder.flush();
        if let Some(problem) = self.recorder.failure.clone() {
            self.fail(None, problem);
        }
        self.ended
    }
}
