//! The keeper process. It starts neither wasmtime nor tokio.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use super::wire::{self, Exit, Order, Report};
use super::{GRACE, KILL_LIMIT, Poll, Program, Role, on_signals, tree};
use crate::base::text;

/// The hidden subcommand.
pub const COMMAND: &str = "__keeper";
/// How often a tree that is being ended is looked at.
const STOP_TICK: Duration = Duration::from_millis(20);

#[allow(clippy::disallowed_methods, reason = "a keeper has only this variable")]
pub fn main() -> ExitCode {
    let Ok(stdin) = io::stdin().as_fd().try_clone_to_owned() else {
        return ExitCode::FAILURE;
    };
    let speaks_version_2 = std::env::var_os(wire::OFFER_VARIABLE).is_some();
    serve_on(&UnixStream::from(stdin), speaks_version_2)
}

pub(super) fn serve_on(socket: &UnixStream, speaks_version_2: bool) -> ExitCode {
    match Keeper::new(socket, speaks_version_2).and_then(Keeper::serve) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = send(socket, &Report::NotStarted(error.to_string()));
            ExitCode::FAILURE
        }
    }
}

struct Keeper<'a> {
    socket: &'a UnixStream,
    /// Each is readable once its signals have come.
    child_ended: UnixStream,
    told_to_end: UnixStream,
    speaks_version_2: bool,
    /// Files whose locks must last until the tree is gone, even if the launcher dies first.
    held: Vec<OwnedFd>,
    launcher_gone: bool,
    takes_more: bool,
}

impl<'a> Keeper<'a> {
    fn new(socket: &'a UnixStream, speaks_version_2: bool) -> io::Result<Self> {
        // In a session of its own, Ctrl-C does not reach the tree, and nothing in it can wait on
        // the terminal.
        rustix::process::setsid()?;
        tree::adopt_orphans()?;
        tree::take_name("keeper");
        Ok(Self {
            socket,
            child_ended: on_signals(&[SIGCHLD], &mut Vec::new())?,
            told_to_end: on_signals(&[SIGTERM, SIGINT, SIGHUP], &mut Vec::new())?,
            speaks_version_2,
            held: Vec::new(),
            launcher_gone: false,
            takes_more: true,
        })
    }

    /// Runs programs, one after another, until the launcher has no more.
    fn serve(mut self) -> io::Result<()> {
        while self.takes_more && !self.launcher_gone {
            let mut poll = Poll::default();
            let orders = poll.readable(self.socket.as_fd());
            let told_to_end = poll.readable(self.told_to_end.as_fd());
            let ready = poll.wait(None);
            if ready.has(orders) {
                self.obey_while_idle()?;
            } else if ready.has(told_to_end) {
                break;
            }
        }
        Ok(())
    }

    fn obey_while_idle(&mut self) -> io::Result<()> {
        match wire::receive(self.socket)? {
            Some(Order::Start {
                program,
                stdio,
                already_stopped,
            }) => self.run(&program, stdio, already_stopped),
            Some(Order::Hold(files)) => self.held.extend(files),
            // It was meant for a tree that had just ended by itself.
            Some(Order::Stop) => {}
            None => self.launcher_gone = true,
        }
        Ok(())
    }

    fn run(&mut self, program: &Program, stdio: [OwnedFd; 3], already_stopped: bool) {
        self.takes_more = self.speaks_version_2;
        if self.takes_more {
            self.report(&Report::Reusable);
        }
        let agent = match spawn(program, stdio) {
            Ok(agent) => agent,
            Err(error) => return self.report(&Report::NotStarted(error.to_string())),
        };
        self.report(&Report::Started(agent.as_raw_pid().unsigned_abs()));

        let mut tree = Tree {
            agent,
            on_terminal: program.role == Role::OnTerminal,
            stopping_since: None,
        };
        if already_stopped {
            tree.begin_stop();
        }
        if self.tend(&mut tree) {
            self.report(&Report::Clean);
        } else {
            self.takes_more = false;
        }

        if self.launcher_gone {
            for path in &program.litter {
                let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
            }
        }
    }

    /// Stays with the tree to its end, and says whether all of it is gone.
    fn tend(&mut self, tree: &mut Tree) -> bool {
        loop {
            if self.reap(tree) && !tree::strays_remain(tree.agent) {
                return true;
            }
            if let Some(since) = tree.stopping_since {
                if since.elapsed() > GRACE + KILL_LIMIT {
                    return false;
                }
                if since.elapsed() > GRACE {
                    tree::signal_all(tree.agent, Signal::KILL);
                }
            }
            self.wait_for_news(tree);
        }
    }

    fn wait_for_news(&mut self, tree: &mut Tree) {
        let mut poll = Poll::default();
        let child_ended = poll.readable(self.child_ended.as_fd());
        let told_to_end = poll.readable(self.told_to_end.as_fd());
        let orders = poll.readable((!self.launcher_gone).then(|| self.socket.as_fd()));
        let ready = poll.wait(tree.stopping_since.map(|_| STOP_TICK));

        if ready.has(child_ended) {
            let _ = self.child_ended.read(&mut [0; 64]);
        }
        if ready.has(told_to_end) {
            let _ = self.told_to_end.read(&mut [0; 64]);
            self.takes_more = false;
            if self.speaks_version_2 {
                self.report(&Report::Signalled);
            }
            tree.begin_stop();
        }
        if ready.has(orders) {
            match wire::receive(self.socket) {
                Ok(Some(Order::Hold(files))) => self.held.extend(files),
                Ok(Some(_)) => tree.begin_stop(),
                Ok(None) | Err(_) => {
                    self.launcher_gone = true;
                    tree.begin_stop();
                }
            }
        }
    }

    /// Collects every child that has ended, and says whether none is left.
    fn reap(&mut self, tree: &Tree) -> bool {
        let mut options = WaitOptions::NOHANG;
        if tree.on_terminal {
            options |= WaitOptions::UNTRACED;
        }
        loop {
            match rustix::process::wait(options) {
                // There is no shell on its terminal to bring it back after Ctrl-Z.
                Ok(Some((pid, status))) if status.stopped() => {
                    let _ = rustix::process::kill_process_group(pid, Signal::CONT);
                }
                Ok(Some((pid, status))) if pid == tree.agent => {
                    let exit = Exit {
                        code: status.exit_status(),
                        signal: status.terminating_signal(),
                    };
                    self.report(&Report::Exited(exit));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return false,
                Err(_) => return true,
            }
        }
    }

    /// A launcher that is gone while the tree lives shows in the next read, which ends the tree.
    fn report(&mut self, report: &Report) {
        let is_last = matches!(report, Report::Clean | Report::NotStarted(_));
        if send(self.socket, report).is_err() && is_last {
            self.launcher_gone = true;
        }
    }
}

/// A program and all that it has started.
struct Tree {
    agent: Pid,
    on_terminal: bool,
    stopping_since: Option<Instant>,
}

impl Tree {
    fn begin_stop(&mut self) {
        if self.stopping_since.is_some() {
            return;
        }
        tree::signal_all(self.agent, Signal::TERM);
        // A stopped process sees SIGTERM only once it runs again.
        tree::signal_all(self.agent, Signal::CONT);
        self.stopping_since = Some(Instant::now());
    }
}

fn spawn(program: &Program, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Pid> {
    let mut command = Command::new(&program.path);
    command.args(&program.args).current_dir(&program.dir);
    command.env_clear().envs(&program.env);
    command.stdin(stdin).stdout(stdout).stderr(stderr);

    match program.role {
        Role::Plain => give_own_session(&mut command, false),
        Role::OnTerminal => give_own_session(&mut command, true),
        Role::Brief => {
            command.process_group(0);
        }
    }
    Ok(Pid::from_child(&command.spawn()?))
}

fn give_own_session(command: &mut Command, with_terminal: bool) {
    let prepare = move || {
        rustix::process::setsid()?;
        if with_terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        tree::die_with_parent()
    };
    // SAFETY: `prepare` only makes system calls, which is allowed between fork and exec.
    unsafe { command.pre_exec(prepare) };
}

fn send(mut socket: &UnixStream, report: &Report) -> io::Result<()> {
    let line = text::json(report) + "\n";
    socket.write_all(line.as_bytes())
}
