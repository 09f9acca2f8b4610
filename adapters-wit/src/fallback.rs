//! Reading a bee's own command, which may or may not speak the adapter's protocol.

use crate::{End, Outcome, Output, Request, Session, TextSession};

/// Picks the reader for an agent with several output formats, of which `protocol` reads `own`.
///
/// `format` is the one that the launch asks for. With none, a [`Fallback`] finds out from the output.
/// A chat always gets `protocol`, which may have a session id to report.
pub fn session_for_format<S: Session + 'static>(
    request: &Request,
    format: Option<&str>,
    own: &str,
    protocol: S,
    is_event: fn(&str) -> bool,
) -> Box<dyn Session> {
    match format {
        _ if request.chat || format == Some(own) => Box::new(protocol),
        Some(_) => Box::new(TextSession::default()),
        None => Box::new(Fallback::new(protocol, is_event)),
    }
}

/// Reads plain text until a line of the protocol appears, and the protocol from then on.
pub struct Fallback<S> {
    protocol: S,
    is_event: fn(&str) -> bool,
    text: Option<TextSession>,
}

impl<S: Session> Fallback<S> {
    /// `is_event` tells a line of the protocol from any other.
    pub fn new(protocol: S, is_event: fn(&str) -> bool) -> Self {
        Self { protocol, is_event, text: Some(TextSession::default()) }
    }
}

impl<S: Session> Session for Fallback<S> {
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
