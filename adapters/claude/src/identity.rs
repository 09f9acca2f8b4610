//! Which session the agent is in, and whether that is the one that was asked for.

use paseka_adapter::{Output, Request};

use crate::event::Event;
use crate::launch;
use crate::warnings::Warnings;

pub struct Identity {
    /// The session that the agent was asked to continue.
    resume_id: Option<String>,
    session_id: Option<String>,
}

impl Identity {
    pub fn new(request: &Request) -> Self {
        Self {
            resume_id: request.resume_id().map(String::from),
            session_id: launch::chat_id(request),
        }
    }

    /// Reports the id of a chat, which is known before the start.
    pub fn start(&self, out: &mut Output) {
        if let Some(id) = &self.session_id {
            out.session_id(id);
        }
    }

    /// Reports the first session id that a line has.
    pub fn note(&mut self, event: &Event, warnings: &Warnings, out: &mut Output) {
        let Some(id) = &event.session_id else {
            return;
        };
        if self.session_id.is_some() || id.is_empty() {
            return;
        }

        self.session_id = Some(id.clone());
        if self.is_replaced() {
            warnings.session_replaced(out);
        }
        out.session_id(id);
    }

    pub fn is_resumed(&self) -> bool {
        self.resume_id.is_some()
    }

    /// Whether the agent is in another session than the one that it was asked to continue.
    pub fn is_replaced(&self) -> bool {
        match (&self.resume_id, &self.session_id) {
            (Some(asked), Some(reported)) => asked != reported,
            _ => false,
        }
    }
}
