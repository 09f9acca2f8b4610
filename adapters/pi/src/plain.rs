//! Reading a chat, or a run in text mode.

use paseka_adapter::{End, Outcome, Output, Request, Session, TextSession};

use crate::rejection::Rejection;
use crate::store::SessionStore;

/// Neither mode prints its session id, so the id on the command line is reported.
pub struct PlainSession {
    store: SessionStore,
    text: TextSession,
}

impl PlainSession {
    pub fn new(request: &Request) -> Self {
        Self {
            store: SessionStore::of(request),
            text: TextSession::default(),
        }
    }
}

impl Session for PlainSession {
    fn start(&mut self, out: &mut Output) {
        self.store.remember_folder(out);
        if let Some(id) = self.store.session_id() {
            out.session_id(id);
        }
    }

    fn stdout(&mut self, line: &str, out: &mut Output) {
        self.text.stdout(line, out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let outcome = self.text.finish(end);
        if end.crashed() {
            let outcome = Rejection::of(&end.stderr).add_to(outcome);
            outcome.resume(self.store.resume_verdict(end))
        } else {
            outcome
        }
    }
}
