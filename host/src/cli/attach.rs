//! Joining this terminal to a chat's.

use std::io::{self, BufReader, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use memchr::memmem;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::low_level::unregister;

use crate::base::problem::Problem;
use crate::process::{Poll, on_signals};
use crate::run::terminal::{self, ENTER_ALTERNATE, LEAVE_ALTERNATE, Size};

pub const DETACH_KEY: &str = "Ctrl-]";
/// The key as a byte, and as the kitty and xterm keyboard protocols report it.
const DETACH: [&[u8]; 3] = [b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~"];
/// Turns off what a full-screen program may have left on: synchronized output, colours, the hidden
/// cursor, mouse and focus reports, bracketed paste, and special keyboard modes.
const RESET: &[u8] = b"\x1b[?2026l\x1b[0m\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\
    \x1b[?1004l\x1b[?2004l\x1b[?2031l\x1b[?1l\x1b>\x1b[<u\x1b[>4m\r\n";

/// Why the relay stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Left {
    Ended,
    Detached,
    /// This terminal went away, or this process was told to end.
    Interrupted,
}

/// The size of this terminal, or an error if there is none.
pub fn size(otherwise: &str) -> Result<Size, Problem> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        let problem = Problem::new("a chat needs a terminal, and stdin or stdout is not one");
        return Err(problem.hint(otherwise));
    }
    Ok(window_size())
}

fn window_size() -> Size {
    match termios::tcgetwinsize(stdout()) {
        Ok(window) if window.ws_row > 0 && window.ws_col > 0 => Size {
            rows: window.ws_row,
            columns: window.ws_col,
        },
        _ => Size::default(),
    }
}

/// Raw mode, until it is dropped.
struct Raw {
    before: Termios,
    alternate: bool,
}

impl Raw {
    fn enter() -> io::Result<Self> {
        let before = termios::tcgetattr(stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(Self {
            before,
            alternate: false,
        })
    }

    fn show(&mut self, bytes: &[u8]) -> io::Result<()> {
        let last_entry = memmem::rfind(bytes, ENTER_ALTERNATE);
        let last_exit = memmem::rfind(bytes, LEAVE_ALTERNATE);
        if last_entry.is_some() || last_exit.is_some() {
            self.alternate = last_entry > last_exit;
        }
        io::stdout().write_all(bytes)?;
        io::stdout().flush()
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        if self.alternate {
            let _ = self.show(LEAVE_ALTERNATE);
        }
        let _ = self.show(RESET);
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.before);
    }
}

/// Passes keys, output and window sizes through. The terminal is restored on every way out.
pub fn relay(chat: BufReader<UnixStream>, detachable: bool) -> Left {
    let mut signal_hooks = Vec::new();
    let left = pass(chat, detachable, &mut signal_hooks);
    for hook in signal_hooks {
        unregister(hook);
    }
    left.unwrap_or(Left::Interrupted)
}

fn pass(
    chat: BufReader<UnixStream>,
    detachable: bool,
    signal_hooks: &mut Vec<SigId>,
) -> io::Result<Left> {
    let mut resizes = on_signals(&[SIGWINCH], signal_hooks)?;
    let ends = on_signals(&[SIGTERM, SIGHUP, SIGINT, SIGQUIT], signal_hooks)?;
    let mut raw = Raw::enter()?;
    raw.show(chat.buffer())?;
    let mut chat = chat.into_inner();
    // A long paste must not keep this loop from taking the agent's echo of it.
    chat.set_nonblocking(true)?;

    let mut buffer = vec![0; 32 << 10];
    let mut unsent = Vec::new();
    loop {
        let mut poll = Poll::default();
        let output = poll.readable(chat.as_fd());
        let resized = poll.readable(resizes.as_fd());
        let told_to_end = poll.readable(ends.as_fd());
        let typed = poll.readable(stdin());
        if !unsent.is_empty() {
            poll.writable(chat.as_fd());
        }
        let ready = poll.wait(None);

        if ready.has(output) {
            match chat.read(&mut buffer) {
                Ok(read @ 1..) => raw.show(&buffer[..read])?,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => return Ok(Left::Ended),
            }
        }
        if ready.has(resized) && resizes.read(&mut buffer).is_ok() {
            unsent.extend(window_size().frame());
        }
        if ready.has(told_to_end) {
            return Ok(Left::Interrupted);
        }

        let mut detach_at = None;
        if ready.has(typed) {
            let Ok(read @ 1..) = rustix::io::read(stdin(), &mut buffer[..]) else {
                return Ok(Left::Interrupted);
            };
            if detachable {
                detach_at = find_detach_key(&buffer[..read]);
            }
            unsent.extend(terminal::keys(&buffer[..detach_at.unwrap_or(read)]));
        }
        if !unsent.is_empty() {
            let sent = chat.write(&unsent).unwrap_or(0);
            unsent.drain(..sent);
        }
        if detach_at.is_some() {
            return Ok(Left::Detached);
        }
    }
}

fn find_detach_key(keys: &[u8]) -> Option<usize> {
    DETACH
        .iter()
        .filter_map(|spelling| memmem::find(keys, spelling))
        .min()
}
