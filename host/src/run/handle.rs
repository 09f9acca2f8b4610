//! Starting a run on a thread of its own, and the caller's hold on it.

use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use super::shared::{Progress, Shared};
use super::terminal::{Size, Terminal};
use super::{Run, chain};
use crate::base::bounds::Cancel;
use crate::base::problem::Problem;
use crate::base::threads;
use crate::model::message::Message;
use crate::model::outcome::Outcome;
use crate::plan::Plan;
use crate::store::{RunDir, Tail};

const THREAD_FAILED: &str = "the launcher failed while it supervised the run";

#[derive(Default)]
pub struct Options {
    /// Lets the caller cancel before there is a handle, while git or a probe is still running.
    pub cancel: Cancel,
    /// For a chat: the size of its terminal, and a client that sees it from the first byte.
    pub terminal_size: Size,
    pub terminal_owner: Option<UnixStream>,
}

/// A run in progress. Dropping it cancels the run and waits until its processes are gone.
pub struct Handle {
    pub agent_id: String,
    pub run: RunDir,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

/// Returns once the run has its record. An error means that no agent was started and no run was
/// recorded.
pub fn start(plan: Plan, options: Options) -> Result<Handle, Problem> {
    let Plan {
        mut spec,
        invocation,
    } = plan;
    if let Some(problem) = &spec.missing_task {
        return Err(problem.clone());
    }
    if let Err(problem) = &invocation.executable {
        return Err(problem.clone());
    }

    let (shared, inbox) = Shared::new(options.cancel, invocation.request.steerable)
        .map_err(|error| Problem::system("set the run up", &error))?;
    let mut terminal = None;
    if spec.is_chat() {
        terminal = Some(Terminal::open(
            options.terminal_size,
            options.terminal_owner,
        )?);
    }
    let fallbacks = std::mem::take(&mut spec.fallbacks);
    let agent_id = spec.site.agent_id.clone();
    let run = Run::new(spec, shared.clone(), terminal);

    let (recorded, record) = mpsc::channel();
    let mut last_word = LastWord {
        shared: shared.clone(),
        outcome: None,
    };
    let thread = threads::spawn("paseka-session", move || {
        let on_record = |run_dir: &RunDir| {
            let _ = recorded.send(Ok(run_dir.clone()));
        };
        // The run is dropped by then, so whoever is told of the end may count on the keepers being gone.
        match chain::run(run, invocation, fallbacks, inbox, on_record) {
            Ok(outcome) => last_word.set(outcome),
            Err(refusal) => {
                let _ = recorded.send(Err(refusal));
            }
        }
    })?;

    let run = record.recv().map_err(|_| Problem::new(THREAD_FAILED))??;
    Ok(Handle {
        agent_id,
        run,
        shared,
        thread: Some(thread),
    })
}

impl Handle {
    pub fn transcript(&self) -> Transcript {
        Transcript {
            tail: Tail::of(self.shared.record(0)),
            position: 0,
            shared: self.shared.clone(),
        }
    }

    /// Waits until the run has ended and its processes are gone.
    pub fn wait(&self) -> Outcome {
        self.shared.wait_for_outcome()
    }

    pub fn try_wait(&self) -> Option<Outcome> {
        self.shared.has_ended().then(|| self.wait())
    }

    pub fn cancel(&self) -> &Cancel {
        &self.shared.cancel
    }

    pub fn takes_supplements(&self) -> bool {
        self.shared.takes_supplements()
    }

    /// Waits until the text has reached the live turn, or gives the reason why it cannot.
    pub fn supplement(&self, text: &str) -> Result<(), String> {
        self.shared.supplement(text)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.cancel().request_once();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// The messages of a run and of its fallbacks, read back from their records while those grow.
pub struct Transcript {
    tail: Tail,
    /// Which of the records `tail` reads.
    position: usize,
    shared: Arc<Shared>,
}

impl Transcript {
    /// Hands over the stored lines in batches, as they come, until the run has ended.
    pub fn for_each_batch(mut self, mut take: impl FnMut(&[u8])) {
        const BATCH_SIZE: usize = 256 << 10;
        let mut batch = Vec::new();
        loop {
            let seen = self.shared.progress();
            while let Some(line) = self.tail.next_line() {
                batch.extend(line);
                if batch.len() > BATCH_SIZE {
                    take(&batch);
                    batch.clear();
                }
            }
            take(&batch);
            batch.clear();
            if !self.wait_for_more(seen) {
                return;
            }
        }
    }

    /// For when all has been read that there was at `seen`. It says whether more may come.
    fn wait_for_more(&mut self, seen: Progress) -> bool {
        if self.position + 1 < seen.records {
            self.position += 1;
            self.tail = Tail::of(self.shared.record(self.position));
        } else if seen.has_ended {
            return false;
        } else {
            self.shared.wait_for_more_than(seen);
        }
        true
    }
}

impl Iterator for Transcript {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        loop {
            let seen = self.shared.progress();
            while let Some(line) = self.tail.next_line() {
                if let Ok(message) = serde_json::from_slice(line) {
                    return Some(message);
                }
            }
            if !self.wait_for_more(seen) {
                return None;
            }
        }
    }
}

/// Gives the callers their one outcome when the run's thread ends, even by a panic.
struct LastWord {
    shared: Arc<Shared>,
    outcome: Option<Outcome>,
}

impl LastWord {
    fn set(&mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
    }
}

impl Drop for LastWord {
    fn drop(&mut self) {
        let outcome = self.outcome.take().unwrap_or_else(|| Outcome {
            error: Some(THREAD_FAILED.into()),
            ..Outcome::default()
        });
        self.shared.end_with(outcome);
    }
}
