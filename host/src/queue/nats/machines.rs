//! A trace belongs to one machine at a time, by a lease.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::JetStream;
use super::lease::{Lease, Taken, key_of};
use crate::base::problem::Problem;
use crate::base::{id, lock};
use crate::queue::intake::WORKER_LOCK;
use crate::store::parcel::Parcel;
use crate::store::tenure::Tenure;

/// Renews a lease until it is dropped.
pub struct Renewal {
    /// Until when the lease is sure to last.
    safe_until: Arc<Mutex<Instant>>,
    task: JoinHandle<()>,
}

impl Renewal {
    /// Whether another machine has the trace, or may have it by now.
    pub fn has_lapsed(&self) -> bool {
        *lock(&self.safe_until) <= Instant::now()
    }
}

impl Drop for Renewal {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl JetStream {
    /// Says whether this machine has the trace now. If so, its records have all that happened before.
    /// The caller has the trace's desk.
    pub fn acquire(&self, trace_id: &str, length: Duration) -> Result<bool, Problem> {
        let store = &self.bus.colony.store;
        if !self.confirm(trace_id)? {
            if store.tenure(trace_id).is_some() {
                // A worker that has lost its lease must end before there can be a new one.
                if store.is_taken(trace_id, WORKER_LOCK) {
                    return Ok(false);
                }
                self.flush()?;
                store.end_tenure(trace_id)?;
            }
            if !self.take_lease(trace_id, length)? {
                return Ok(false);
            }
        }
        self.flush()?;
        self.runtime.block_on(self.bus.catch_up())?;
        Ok(true)
    }

    fn take_lease(&self, trace_id: &str, length: Duration) -> Result<bool, Problem> {
        let store = &self.bus.colony.store;
        let lease = Lease {
            id: id::random_hex::<12>(),
            length,
            store: store.dir.clone(),
        };
        let Taken::Yes(ousted) = self.call(self.ledger.take(&key_of(trace_id), &lease))? else {
            return Ok(false);
        };
        if let Some(lease_id) = ousted {
            store.share(trace_id, Parcel::Ousted(lease_id))?;
        }
        store.begin_tenure(
            trace_id,
            &Tenure {
                lease_id: lease.id,
                length,
                is_unpushed: false,
                is_lost: false,
            },
        )?;
        Ok(true)
    }

    /// Renews the trace's lease, and says whether this machine still has it.
    pub fn confirm(&self, trace_id: &str) -> Result<bool, Problem> {
        let store = &self.bus.colony.store;
        let Some(tenure) = store.tenure(trace_id).filter(|tenure| !tenure.is_lost) else {
            return Ok(false);
        };
        let is_held = self.call(self.ledger.renew(&key_of(trace_id), &tenure.lease_id))?;
        if !is_held {
            store.change_tenure(trace_id, &tenure.lease_id, |tenure| tenure.is_lost = true)?;
        }
        Ok(is_held)
    }

    pub fn require_lease(&self, trace_id: &str) -> Result<(), Problem> {
        if self.confirm(trace_id)? {
            Ok(())
        } else {
            Err(Problem::new("another machine has taken the trace over"))
        }
    }

    /// `None` if this machine does not have the trace.
    pub fn keep_renewing(&self, trace_id: &str) -> Option<Renewal> {
        let tenure = self.bus.colony.store.tenure(trace_id)?;
        let safe_until = Arc::new(Mutex::new(Instant::now() + tenure.length));
        let (ledger, key, shared) = (self.ledger.clone(), key_of(trace_id), safe_until.clone());
        let task = self.runtime.spawn(async move {
            loop {
                tokio::time::sleep(tenure.length / 4).await;
                let asked_at = Instant::now();
                match tokio::time::timeout(tenure.length / 2, ledger.renew(&key, &tenure.lease_id))
                    .await
                {
                    Ok(Ok(true)) => *lock(&shared) = asked_at + tenure.length,
                    Ok(Ok(false)) => *lock(&shared) = asked_at,
                    _ => {}
                }
            }
        });
        Some(Renewal { safe_until, task })
    }

    /// Gives the trace back, unless work of it is still to be pushed. The caller has the trace's desk.
    pub fn release(&self, trace_id: &str) -> Result<(), Problem> {
        let store = &self.bus.colony.store;
        self.flush()?;
        let Some(tenure) = store
            .tenure(trace_id)
            .filter(|tenure| tenure.is_lost || !tenure.is_unpushed)
        else {
            return Ok(());
        };
        self.call(
            self.ledger
                .change(&key_of(trace_id), &tenure.lease_id, |_| None),
        )?;
        store.end_tenure(trace_id)
    }

    /// Publishes what waits in the outbox, so that it outlasts this machine.
    pub fn flush(&self) -> Result<(), Problem> {
        self.runtime.block_on(self.bus.drain())
    }
}
