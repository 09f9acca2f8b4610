//! An embedding program's handle on a run.

use std::fmt;
use std::path::Path;

use crate::base::problem::{Problem, Result};
use crate::model::message::Message;
use crate::model::outcome::Outcome;
use crate::run::{Handle, Transcript};

/// A run in progress. Every method takes `&self`, so threads can share it.
///
/// Dropping it cancels the run and waits until its processes are gone.
pub struct Session(pub(super) Handle);

impl Session {
    /// The run's id, which `paseka session` commands take.
    pub fn agent_id(&self) -> &str {
        &self.0.agent_id
    }

    /// The run's record.
    pub fn run_dir(&self) -> &Path {
        &self.0.run.path
    }

    /// Every message from the first, waiting for each, until the run has ended.
    ///
    /// They are read back from the run's record, so a slow reader, or none, never holds the agent up.
    pub fn messages(&self) -> Messages {
        Messages(self.0.transcript())
    }

    /// Waits until the run has ended and its processes are gone.
    pub fn wait(&self) -> Outcome {
        self.0.wait()
    }

    /// The outcome, if the run has ended.
    pub fn try_wait(&self) -> Option<Outcome> {
        self.0.try_wait()
    }

    /// Asks the run to end, and returns at once. An outcome that the agent has already given stands.
    ///
    /// The run still gets its patch. A second call gives that up, if git is slow.
    pub fn cancel(&self) {
        self.0.cancel().request();
    }

    /// Whether [`Session::supplement`] would reach a live turn now.
    pub fn supplement_ready(&self) -> bool {
        self.0.takes_supplements()
    }

    /// Gives the live turn a further instruction, and waits until the agent has taken it.
    pub fn supplement(&self, text: &str) -> Result<()> {
        let delivered = self.0.supplement(text);
        delivered
            .map_err(|reason| Problem::new(format!("the text was not delivered: {reason}")).into())
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("agent_id", &self.agent_id())
            .finish_non_exhaustive()
    }
}

/// The messages of a [`Session`].
pub struct Messages(Transcript);

impl Iterator for Messages {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        self.0.next()
    }
}

impl fmt::Debug for Messages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Messages").finish_non_exhaustive()
    }
}
