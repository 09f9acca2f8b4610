//! The keeper process. It starts neither wasmtime nor tokio.

use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use super::wire::{self, Exit, Report};
use super::{GRACE, KILL_LIMIT, Program, on_signals, poll, release_streams, tree};
use crate::base::text;

/// The hidden subcommand.
pub const COMMAND: &str = "__keeper";

pub fn main() -> ExitCode {
    let socket = io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .map(UnixStream::from);
    socket.map_or(ExitCode::FAILURE, |socket| {
        exit_code(&socket, keep(&socket)).into()
    })
}

/// Makes a keeper of a process that was forked off the launcher, and gives its exit code.
pub(super) fn take_over(socket: &UnixStream) -> u8 {
    let let_go = release_streams().and_then(|()| std::env::set_current_dir("/"));
    exit_code(socket, let_go.and_then(|()| keep(socket)))
}

fn exit_code(socket: &UnixStream, kept: io::Result<()>) -> u8 {
    kept.inspect_err(|error| report(socket, &Report::NotStarted(error.to_string())))
        .map_or(1, |()| 0)
}

fn keep(mut socket: &UnixStream) -> io::Result<()> {
    // In a session of its own, Ctrl-C does not reach the tree, and nothing in it can wait on the terminal.
    rustix::process::setsid()?;
    tree::adopt_orphans()?;
    let child_ended = on_signals(&[SIGCHLD], &mut Vec::new())?;
    let told_to_end = on_signals(&[SIGTERM, SIGINT, SIGHUP], &mut Vec::new())?;
    let mut orders = BufReader::new(socket);
    let (program, stdio) = wire::receive(socket, &mut orders)?;
    let agent = spawn(&program, stdio)?;
    report(socket, &Report::Started(agent.as_raw_pid().unsigned_abs()));

    // On a busy machine the order to stop arrives with the program, and is in the buffer by now.
    let mut stopping = (!orders.buffer().is_empty()).then(|| begin_stop(agent));
    let mut launcher_gone = false;
    let clean = loop {
        if reap(socket, agent, program.terminal) && !tree::strays_remain(agent) {
            break true;
        }
        match stopping.map(|since| since.elapsed()) {
            Some(waited) if waited > GRACE + KILL_LIMIT => break false,
            Some(waited) if waited > GRACE => tree::signal_all(agent, Signal::KILL),
            _ => {}
        }
        let mut sources = vec![&child_ended, &told_to_end];
        sources.extend((!launcher_gone).then_some(socket));
        let fds: Vec<_> = sources
            .iter()
            .map(|source| (source.as_fd(), PollFlags::IN))
            .collect();
        let ready = poll(&fds, stopping.map(|_| Duration::from_millis(20)));
        for (index, mut source) in sources
            .into_iter()
            .enumerate()
            .filter(|(index, _)| ready[*index])
        {
            launcher_gone |= !matches!(source.read(&mut [0; 64]), Ok(1..));
            if index > 0 && stopping.is_none() {
                stopping = Some(begin_stop(agent));
            }
        }
    };
    let unheard = clean && socket.write_all(line(&Report::Clean).as_bytes()).is_err();
    if launcher_gone || unheard {
        for path in &program.litter {
            let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
        }
    }
    Ok(())
}

fn begin_stop(agent: Pid) -> Instant {
    tree::signal_all(agent, Signal::TERM);
    // A stopped process sees SIGTERM only once it runs again.
    tree::signal_all(agent, Signal::CONT);
    Instant::now()
}

fn spawn(program: &Program, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Pid> {
    let mut command = Command::new(&program.path);
    command
        .args(&program.args)
        .env_clear()
        .envs(&program.env)
        .current_dir(&program.dir);
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    let terminal = program.terminal;
    let prepare = move || {
        rustix::process::setsid()?;
        if terminal {
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        tree::die_with_parent()
    };
    // SAFETY: `prepare` only makes system calls, which is allowed between fork and exec.
    unsafe { command.pre_exec(prepare) };
    Ok(Pid::from_child(&command.spawn()?))
}

/// Collects every child that has ended, and says whether none is left.
fn reap(socket: &UnixStream, agent: Pid, terminal: bool) -> bool {
    let options = if terminal {
        WaitOptions::NOHANG | WaitOptions::UNTRACED
    } else {
        WaitOptions::NOHANG
    };
    loop {
        match rustix::process::wait(options) {
            // There is no shell on its terminal to bring it back after Ctrl-Z.
            Ok(Some((pid, status))) if status.stopped() => {
                let _ = rustix::process::kill_process_group(pid, Signal::CONT);
            }
            Ok(Some((pid, status))) if pid == agent => {
                report(
                    socket,
                    &Report::Exited(Exit {
                        code: status.exit_status(),
                        signal: status.terminating_signal(),
                    }),
                );
            }
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return false,
            Err(_) => return true,
        }
    }
}

/// A launcher that is gone shows in the next read, so a failed write needs no handling.
fn report(mut socket: &UnixStream, report: &Report) {
    let _ = socket.write_all(line(report).as_bytes());
}

fn line(report: &Report) -> String {
    text::json(report) + "\n"
}
