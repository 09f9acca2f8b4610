//! Taking a trace from another machine, and leaving it so that another can go on.

use std::time::{Duration, Instant};

use super::Backend;
use super::desk::Desk;
use super::intake::WORKER_LOCK;
use super::nats::{JetStream, Renewal};
use crate::base::problem::{Kind, Problem};
use crate::branch::remote;
use crate::plan::Colony;

/// A command has no `--ack-wait`.
const VISIT_LENGTH: Duration = Duration::from_secs(30);
/// A worker keeps its lease for a moment after its last run.
const VISIT_PATIENCE: Duration = Duration::from_secs(3);

/// This machine has a trace's lease while it lives. Its caller holds the trace here too.
pub struct Stay<'a> {
    pub colony: &'a Colony,
    pub machines: &'a JetStream,
    pub trace_id: &'a str,
}

impl Stay<'_> {
    /// Fetches the trace's branch, or pushes it if a run of this machine's was cut off before that.
    pub fn arrive(&self) -> Result<(), Problem> {
        if self.is_unpushed() {
            self.hand_over()
        } else {
            remote::pull(self.colony, self.trace_id)
        }
    }

    pub fn before_a_run(&self) -> Result<(), Problem> {
        self.set_unpushed(true)
    }

    /// Pushes a run's work, and only then lets its events go.
    pub fn hand_over(&self) -> Result<(), Problem> {
        if !self.is_unpushed() {
            return Ok(());
        }
        self.machines.require_lease(self.trace_id)?;
        self.push()?;
        self.set_unpushed(false)?;
        self.machines.flush()
    }

    fn push(&self) -> Result<(), Problem> {
        remote::push(self.colony, self.trace_id, &|| {
            self.machines.require_lease(self.trace_id)
        })?;
        self.machines.flush()
    }

    pub fn is_lost(&self) -> bool {
        self.colony
            .store
            .tenure(self.trace_id)
            .is_none_or(|tenure| tenure.is_lost)
    }

    fn is_unpushed(&self) -> bool {
        self.colony
            .store
            .tenure(self.trace_id)
            .is_some_and(|tenure| tenure.is_unpushed)
    }

    fn set_unpushed(&self, is_unpushed: bool) -> Result<(), Problem> {
        let store = &self.colony.store;
        let lease_id = store
            .tenure(self.trace_id)
            .map(|tenure| tenure.lease_id)
            .unwrap_or_default();
        store.change_tenure(self.trace_id, &lease_id, |tenure| {
            tenure.is_unpushed = is_unpushed
        })
    }
}

/// A command's stay, for a merge or the like. Dropping it tells the other machines what has changed.
pub struct Visit<'a> {
    colony: &'a Colony,
    trace_id: String,
    _renewal: Option<Renewal>,
    backend: Box<dyn Backend>,
}

impl<'a> Visit<'a> {
    /// `None` in a colony on one machine.
    pub fn begin(colony: &'a Colony, trace_id: &str) -> Result<Option<Self>, Problem> {
        if !colony.store.is_shared {
            return Ok(None);
        }
        let backend = super::open(colony)?;
        let Some(machines) = backend.machines() else {
            return Ok(None);
        };
        let deadline = Instant::now() + VISIT_PATIENCE;
        while !Desk::open(colony, trace_id)
            .and_then(|_desk| machines.acquire(trace_id, VISIT_LENGTH))?
        {
            if Instant::now() > deadline {
                let problem = Problem::of(
                    Kind::StillActive,
                    format!("another machine is working on the trace `{trace_id}`"),
                );
                return Err(problem.hint("wait for it, or end its task with `paseka task cancel`"));
            }
            std::thread::sleep(VISIT_PATIENCE / 20);
        }
        let visit = Self {
            colony,
            trace_id: trace_id.into(),
            _renewal: machines.keep_renewing(trace_id),
            backend,
        };
        visit.stay().map_or(Ok(()), |stay| stay.arrive())?;
        Ok(Some(visit))
    }

    fn stay(&self) -> Option<Stay<'_>> {
        Some(Stay {
            colony: self.colony,
            machines: self.backend.machines()?,
            trace_id: &self.trace_id,
        })
    }

    fn end(&self) -> Result<(), Problem> {
        let (Some(stay), store) = (self.stay(), &self.colony.store) else {
            return Ok(());
        };
        // The branch of a trace that was only ever run by hand is nobody else's business.
        let is_on_the_remote = store.worktree_note(&self.trace_id).pushed.is_some();
        let pushed = if is_on_the_remote {
            stay.push()
        } else {
            Ok(())
        };
        let _desk = Desk::open(self.colony, &self.trace_id)?;
        if !store.is_taken(&self.trace_id, WORKER_LOCK) {
            stay.machines.release(&self.trace_id)?;
        }
        pushed
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        if let Err(problem) = self.end() {
            tracing::warn!("the other machines are not told of this yet: {problem}");
        }
    }
}
