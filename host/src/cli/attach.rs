//! Joining this terminal to a chat's.

use std::io::{self, BufReader, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use memchr::memmem;
use rustix::event::PollFlags;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::low_level::unregister;

use crate::base::problem::Problem;
use crate::process::{on_signals, poll};
use crate::run::terminal::{self, ENTER_ALTERNATE, LEAVE_ALTERNATE, Size};

pub const DETACH_KEY: &str = "Ctrl-]";
/// The key as a byte, and as the kitty and xterm keyboard protocols report it.
const DETACH: [&[u8]; 3] = [b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~"];
/// Turns off what a full-screen program may have left on: synchronized output, colours, the hidden
/// cursor, mouse and focus reports, bracketed paste, and special keyboard modes.
const RESET: &[u8] = b"\x1b[?2026l\x1b[0m\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?2031l\x1b[?1l\x1b>\x1b[<u\x1b[>4m\r\n";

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
        return Err(
            Problem::new("a chat needs a terminal, and stdin or stdout is not one").hint(otherwise),
        );
    }
    let window = termios::tcgetwinsize(stdout())
        .ok()
        .filter(|window| window.ws_row > 0 && window.ws_col > 0);
    Ok(window.map_or_else(Size::default, |window| Size {
        rows: window.ws_row,
        columns: window.ws_col,
    }))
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
        let (entered, left) = (
            memmem::rfind(bytes, ENTER_ALTERNATE),
            memmem::rfind(bytes, LEAVE_ALTERNATE),
        );
        self.alternate = if entered == left {
            self.alternate
        } else {
            entered > left
        };
        io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush())
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        let _ = self.show(&[if self.alternate { LEAVE_ALTERNATE } else { b"" }, RESET].concat());
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.before);
    }
}

/// Passes keys, output and window sizes through. The terminal is restored on every way out.
pub fn relay(chat: BufReader<UnixStream>, detachable: bool) -> Left {
    let mut hooks = Vec::new();
    let mut on = |signals: &[i32]| on_signals(signals, &mut hooks);
    let left = on(&[SIGWINCH]).and_then(|resized| {
        pass(
            chat,
            detachable,
            resized,
            &on(&[SIGTERM, SIGHUP, SIGINT, SIGQUIT])?,
        )
    });
    for hook in hooks {
        unregister(hook);
    }
    left.unwrap_or(Left::Interrupted)
}

fn pass(
    chat: BufReader<UnixStream>,
    detachable: bool,
    mut resized: UnixStream,
    ended: &UnixStream,
) -> io::Result<Left> {
    let mut raw = Raw::enter()?;
    raw.show(chat.buffer())?;
    let (mut chat, mut buffer, mut unsent) = (chat.into_inner(), vec![0; 32 << 10], Vec::new());
    // A long paste must not keep this loop from taking the agent's echo of it.
    chat.set_nonblocking(true)?;
    loop {
        let mut fds = Vec::from(
            [chat.as_fd(), resized.as_fd(), ended.as_fd(), stdin()].map(|fd| (fd, PollFlags::IN)),
        );
        fds.extend((!unsent.is_empty()).then(|| (chat.as_fd(), PollFlags::OUT)));
        let ready = poll(&fds, None);
        if ready[0] {
            match chat.read(&mut buffer) {
                Ok(read @ 1..) => raw.show(&buffer[..read])?,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => return Ok(Left::Ended),
            }
        }
        if ready[1] && resized.read(&mut buffer).is_ok() {
            unsent.extend(size("").unwrap_or_default().frame());
        }
        if ready[2] {
            return Ok(Left::Interrupted);
        }
        let mut detach = None;
        if ready[3] {
            let Ok(read @ 1..) = rustix::io::read(stdin(), &mut buffer[..]) else {
                return Ok(Left::Interrupted);
            };
            detach = DETACH
                .iter()
                .filter(|_| detachable)
                .filter_map(|key| memmem::find(&buffer[..read], key))
                .min();
            unsent.extend(terminal::keys(&buffer[..detach.unwrap_or(read)]));
        }
        if !unsent.is_empty() {
            unsent.drain(..chat.write(&unsent).unwrap_or(0));
        }
        if detach.is_some() {
            return Ok(Left::Detached);
        }
    }
}
