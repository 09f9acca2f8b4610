//! The caller's handle on a run.

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

use super::shared::Shared;
use crate::base::problem::{Problem, Result};
use crate::model::message::Message;
use crate::model::outcome::Outcome;
use crate::store::{RunDir, Tail};

/// A run in progress. Every method takes `&self`, so threads can share it.
///
/// Dropping it cancels the run and waits until its processes are gone.
pub struct Session {
    pub(super) agent_id: String,
    pub(super) run: RunDir,
    pub(super) shared: Arc<Shared>,
    pub(super) thread: Option<JoinHandle<()>>,
}

impl Session {
    /// The run's id, which `paseka session` commands take.
    pub fn agent_id(&self) -> &str {
        &self.agent_id
    }

    /// The run's record.
    pub fn run_dir(&self) -> &Path {
        &self.run.0
    }

    /// Every message from the first, waiting for each, until the run has ended.
    ///
    /// They are read back from the run's record, so a slow reader, or none, never holds the agent up.
    pub fn messages(&self) -> Messages {
        Messages {
            tail: Tail::new(self.run.file(RunDir::MESSAGES), 0),
            shared: self.shared.clone(),
        }
    }

    /// Waits until the run has ended and its processes are gone.
    pub fn wait(&self) -> Outcome {
        self.shared.wait_for(|progress| progress.outcome.clone())
    }

    /// The outcome, if the run has ended.
    pub fn try_wait(&self) -> Option<Outcome> {
        self.shared.has_ended().then(|| self.wait())
    }

    /// Asks the run to end, and returns at once. An outcome that the agent has already given stands.
    pub fn cancel(&self) {
        self.shared.cancel();
    }

    /// Whether [`Session::supplement`] would reach a live turn now.
    pub fn supplement_ready(&self) -> bool {
        self.shared.is_ready()
    }

    /// Gives the live turn a further instruction, and waits until the agent has taken it.
    pub fn supplement(&self, text: &str) -> Result<()> {
        self.shared
            .supplement(text)
            .map_err(|reason| Problem::new(format!("the text was not delivered: {reason}")).into())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.cancel();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session")
            .field("agent_id", &self.agent_id)
            .finish_non_exhaustive()
    }
}

/// The messages of a [`Session`].
pub struct Messages {
    tail: Tail,
    shared: Arc<Shared>,
}

impl Messages {
    /// Hands each stored line to `take`, with `None` whenever it is about to wait, until that finds something.
    pub(crate) fn find_line<T>(
        &mut self,
        mut take: impl FnMut(Option<&[u8]>) -> Option<T>,
    ) -> Option<T> {
        loop {
            let (version, ended) = self
                .shared
                .wait_for(|progress| Some((progress.version, progress.outcome.is_some())));
            while let Some(line) = self.tail.next_line() {
                if let Some(found) = take(Some(line)) {
                    return Some(found);
                }
            }
            if let found @ Some(_) = take(None) {
                return found;
            }
            if ended {
                return None;
            }
            self.shared.wait_for(|progress| {
                (progress.version != version || progress.outcome.is_some()).then_some(())
            });
        }
    }
}

impl Iterator for Messages {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        self.find_line(|line| serde_json::from_slice(line?).ok())
    }
}

impl std::fmt::Debug for Messages {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Messages").finish_non_exhaustive()
    }
}
