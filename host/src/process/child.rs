//! The launcher's handle on one program and its tree.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use rustix::process::{Pid, Signal};

use super::background::{self, Search};
use super::runner::Keeper;
use super::wire::{self, Exit, Report};
use super::{Program, Runner, STOP_LIMIT, is_readable};
use crate::base::problem::Problem;

/// What became of the program.
#[derive(Debug)]
pub enum Event {
    Started(u32),
    NotStarted(String),
    /// Someone sent the keeper a signal, so it is ending the tree.
    Signalled,
    Exited(Exit),
    /// The last event. `clean` says that no process of the tree is left.
    Gone {
        clean: bool,
    },
}

/// A program under its keeper. Dropping it ends the tree and waits for that.
pub struct Child {
    runner: Runner,
    /// It is taken only on drop.
    keeper: Option<Keeper>,
    keeper_is_reusable: bool,
    /// The start of a report that has no newline yet.
    unread: Vec<u8>,
    agent: Option<Pid>,
    stop_sent: Option<Instant>,
    gone: bool,
}

impl Child {
    /// Hands a program to a keeper. Whether it started comes as an event.
    pub fn start(
        runner: &Runner,
        program: &Program,
        stdio: [BorrowedFd<'_>; 3],
    ) -> Result<Self, Problem> {
        let mut keeper = runner.take_keeper()?;
        runner.share_held_file(&mut keeper);
        // A keeper that does not take the program has said why, or is gone. Events show both.
        if let Err(error) = wire::send_start(&keeper.socket, program, stdio)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(Problem::system("hand a program to its keeper", &error));
        }
        Ok(Self {
            runner: runner.clone(),
            keeper: Some(keeper),
            keeper_is_reusable: false,
            unread: Vec::new(),
            agent: None,
            stop_sent: None,
            gone: false,
        })
    }

    /// Ends the tree: SIGTERM, a grace period, SIGKILL.
    pub fn stop(&mut self) {
        if self.stop_sent.is_none() && !self.gone {
            self.stop_sent = Some(Instant::now());
            let _ = wire::send_stop(&self.keeper().socket);
        }
    }

    /// Ends the program's background tools, and gives the names of their processes. The times are
    /// those of its first tool call, and of the oldest that is known to go on in the background.
    pub fn stop_background(&self, first_tool: Instant, reported: Option<Instant>) -> Vec<String> {
        let Some(agent) = self.agent else {
            return Vec::new();
        };
        let agent = agent.as_raw_pid();
        let on_the_host = match (&self.keeper().process, self.runner.sandbox()) {
            (Some(keeper), _) => Some((Pid::from_child(keeper).as_raw_pid(), agent)),
            (None, Some(sandbox)) => background::seen_from_outside(sandbox.pid.as_raw_pid(), agent),
            (None, None) => None,
        };
        let Some((keeper, agent)) = on_the_host else {
            return Vec::new();
        };
        let search = Search {
            keeper,
            agent,
            since_first_tool: first_tool.elapsed(),
            since_reported_tool: reported.map(|started| started.elapsed()),
        };
        search.stop()
    }

    pub fn is_gone(&self) -> bool {
        self.gone
    }

    /// When a keeper that was told to stop is given up. Call [`Child::events`] by then.
    pub fn deadline(&self) -> Option<Instant> {
        self.stop_sent.map(|sent| sent + STOP_LIMIT)
    }

    /// What has happened since the last call. `readable` is what polling this child found.
    pub fn events(&mut self, readable: bool) -> Vec<Event> {
        if self.gone {
            return Vec::new();
        }
        if !readable {
            let is_overdue = self.deadline().is_some_and(|at| at <= Instant::now());
            return if is_overdue {
                vec![self.abandon()]
            } else {
                Vec::new()
            };
        }

        let mut buffer = [0; 512];
        match (&self.keeper().socket).read(&mut buffer) {
            Ok(read @ 1..) => self.unread.extend(&buffer[..read]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => return vec![self.abandon()],
        }
        let mut events = Vec::new();
        while let Some(end) = memchr::memchr(b'\n', &self.unread) {
            let line: Vec<u8> = self.unread.drain(..=end).collect();
            match serde_json::from_slice(&line) {
                Ok(report) => self.on_report(report, &mut events),
                Err(_) => events.push(self.abandon()),
            }
        }
        events
    }

    fn on_report(&mut self, report: Report, events: &mut Vec<Event>) {
        match report {
            Report::Reusable => {
                self.keeper_is_reusable = true;
                if let Some(keeper) = &mut self.keeper {
                    keeper.speaks_version_2 = true;
                    self.runner.share_held_file(keeper);
                }
            }
            Report::Started(pid) => {
                self.agent = i32::try_from(pid).ok().and_then(Pid::from_raw);
                // An id from inside a sandbox means another process on the host.
                let sandbox_pid = self
                    .runner
                    .sandbox()
                    .map(|sandbox| sandbox.pid.as_raw_pid().unsigned_abs());
                events.push(Event::Started(sandbox_pid.unwrap_or(pid)));
            }
            Report::NotStarted(reason) => {
                self.gone = true;
                events.push(Event::NotStarted(reason));
                events.push(Event::Gone { clean: true });
            }
            Report::Signalled => {
                self.keeper_is_reusable = false;
                events.push(Event::Signalled);
            }
            Report::Exited(exit) => events.push(Event::Exited(exit)),
            Report::Clean => {
                self.gone = true;
                events.push(Event::Gone { clean: true });
            }
        }
    }

    /// Gives up on a keeper that died or does not answer, and kills what can still be reached. What
    /// is in a sandbox ends with that.
    fn abandon(&mut self) -> Event {
        if let Some(process) = self
            .keeper
            .as_mut()
            .and_then(|keeper| keeper.process.as_mut())
        {
            if let Some(agent) = self.agent {
                let _ = rustix::process::kill_process_group(agent, Signal::KILL);
            }
            let _ = process.kill();
        }
        self.keeper_is_reusable = false;
        self.gone = true;
        Event::Gone { clean: false }
    }

    fn keeper(&self) -> &Keeper {
        self.keeper
            .as_ref()
            .expect("the keeper is taken only on drop")
    }
}

impl AsFd for Child {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.keeper().socket.as_fd()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
        while !self.gone {
            let left = self
                .deadline()
                .map(|at| at.saturating_duration_since(Instant::now()));
            let readable = is_readable(self, left);
            self.events(readable);
        }
        if let Some(keeper) = self.keeper.take()
            && self.keeper_is_reusable
        {
            self.runner.give_back(keeper);
        }
    }
}
