//! Agents that print their protocol only when a flag asks for it.

use crate::{End, Outcome, Output, Request, Session, TextSession};

/// An agent's output formats. `--raw` asks for the plain one, and a bee's own command may ask for
/// any format, or for none.
#[derive(Clone, Copy, Debug)]
pub struct Formats {
    flags: &'static [&'static str],
    protocol: &'static str,
    plain: &'static str,
}

impl Formats {
    /// The spellings of the flag that picks a format, and its values for the protocol and for
    /// plain text.
    pub const fn new(
        flags: &'static [&'static str],
        protocol: &'static str,
        plain: &'static str,
    ) -> Self {
        Self {
            flags,
            protocol,
            plain,
        }
    }

    /// The flag's value in an unattended run. It is `None` only for a bee's own command that names
    /// no format.
    pub fn asked<'a>(&self, request: &'a Request) -> Option<&'a str> {
        if request.command.is_some() {
            request.first_command_flag(self.flags)
        } else if request.raw {
            Some(self.plain)
        } else {
            Some(self.protocol)
        }
    }

    /// Whether the launch is known to print the protocol: the value for
    /// [`Launch::structured`](crate::Launch).
    pub fn is_structured(&self, request: &Request) -> bool {
        !request.chat && self.asked(request) == Some(self.protocol)
    }

    /// Whether the launch is known to print something else.
    pub fn is_plain(&self, request: &Request) -> bool {
        if request.chat {
            return true;
        }
        self.asked(request)
            .is_some_and(|format| format != self.protocol)
    }

    /// Picks the reader. Where no format is named, the output is plain text until `is_event`
    /// accepts a line. A chat gets `protocol`, which may have a session id to report.
    pub fn session(
        &self,
        request: &Request,
        protocol: impl Session + 'static,
        is_event: fn(&str) -> bool,
    ) -> Box<dyn Session> {
        if request.chat || self.is_structured(request) {
            return Box::new(protocol);
        }
        if self.is_plain(request) {
            return Box::new(TextSession::default());
        }
        Box::new(DetectingSession {
            protocol,
            is_event,
            text: Some(TextSession::default()),
        })
    }
}

/// Reads plain text until a line of the protocol appears, and the protocol from then on.
struct DetectingSession<S> {
    protocol: S,
    is_event: fn(&str) -> bool,
    /// The reader of plain text. It is `None` once the protocol has appeared.
    text: Option<TextSession>,
}

impl<S: Session> Session for DetectingSession<S> {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        if self.text.is_some() && (self.is_event)(line) {
            self.text = None;
            self.protocol.start(out);
        }

        match &mut self.text {
            Some(text) => text.stdout(line, out),
            None => self.protocol.stdout(line, out),
        }
    }

    fn stderr(&mut self, line: &str, out: &mut Output) {
        if self.text.is_none() {
            self.protocol.stderr(line, out);
        }
    }

    fn cancel(&mut self, reason: &str, out: &mut Output) {
        if self.text.is_none() {
            self.protocol.cancel(reason, out);
        }
    }

    fn supplement(&mut self, id: u32, text: String, out: &mut Output) {
        self.protocol.supplement(id, text, out);
    }

    fn hook(&mut self, id: u32, input: &str, out: &mut Output) {
        self.protocol.hook(id, input, out);
    }

    fn stdin_failed(&mut self, out: &mut Output) {
        self.protocol.stdin_failed(out);
    }

    fn overflow(&mut self, out: &mut Output) {
        self.protocol.overflow(out);
    }

    fn timer(&mut self, name: &str, out: &mut Output) {
        self.protocol.timer(name, out);
    }

    fn exit(&mut self, end: &End, out: &mut Output) {
        if self.text.is_none() {
            self.protocol.exit(end, out);
        }
    }

    fn step(&mut self, name: &str, output: Result<&str, &str>, out: &mut Output) {
        self.protocol.step(name, output, out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        match &mut self.text {
            Some(text) => text.finish(end),
            None => self.protocol.finish(end),
        }
    }
}
