//! This machine's note of the leases that it holds on traces, in a colony on many machines.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{RunDir, Store};
use crate::base::problem::{Doing, Problem};
use crate::base::{files, id};
use crate::model::event::{Event, PARCEL};
use crate::model::ledger::{COMPLETED, REACTOR, RUNTIME};

const MACHINE: &str = ".machine";
/// In a run's folder: the run ended under a lease that was lost, so it does not count for its task.
const VOID: &str = ".void";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tenure {
    pub lease_id: String,
    pub length: Duration,
    /// A run has begun whose work is not on the git remote yet. Its events wait for that.
    pub is_unpushed: bool,
    pub is_lost: bool,
}

/// What an event has to do with its trace's lease.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// It holds whoever has the lease, as a person's word does.
    Free,
    /// The lease's holder says it in its own name.
    OfTheWorker,
    /// A run that the holder started has sent it.
    OfItsRun,
}

/// The id of the checkout that has its records in `runs`, if it has been given one. A copy of it gets another.
pub fn machine_at(runs: &Path) -> Option<String> {
    let random = fs::read(runs.join(MACHINE)).ok()?;
    Some(id::derived_from(
        &[&random, runs.as_os_str().as_encoded_bytes()].concat(),
    ))
}

impl Store {
    pub fn machine_id(&self) -> Result<String, Problem> {
        if let Some(known) = machine_at(&self.dir) {
            return Ok(known);
        }
        let _turn = files::lock_dir(&self.colony_lock_path("machine")?)?;
        let path = self.dir.join(MACHINE);
        if !path.exists() {
            files::replace(&path, id::random_hex::<16>().as_bytes(), 0o600)?;
        }
        machine_at(&self.dir)
            .ok_or(std::io::Error::from(std::io::ErrorKind::NotFound))
            .doing("read", &path)
    }

    pub fn tenure(&self, trace_id: &str) -> Option<Tenure> {
        files::read_json(&self.tenure_file(trace_id))
    }

    pub fn begin_tenure(&self, trace_id: &str, tenure: &Tenure) -> Result<(), Problem> {
        files::replace_json(&self.tenure_file(trace_id), tenure)
    }

    /// Does nothing if the machine has no tenure of the trace, or by now another.
    pub fn change_tenure(
        &self,
        trace_id: &str,
        lease_id: &str,
        change: impl FnOnce(&mut Tenure),
    ) -> Result<(), Problem> {
        let _turn = files::lock_dir(&self.colony_lock_path("tenures")?)?;
        let Some(mut tenure) = self
            .tenure(trace_id)
            .filter(|tenure| tenure.lease_id == lease_id)
        else {
            return Ok(());
        };
        change(&mut tenure);
        self.begin_tenure(trace_id, &tenure)
    }

    pub fn end_tenure(&self, trace_id: &str) -> Result<(), Problem> {
        let _turn = files::lock_dir(&self.colony_lock_path("tenures")?)?;
        let _ = fs::remove_file(self.tenure_file(trace_id));
        Ok(())
    }

    fn tenure_file(&self, trace_id: &str) -> PathBuf {
        self.dir.join(".tenures").join(trace_id)
    }

    pub fn standing_of(&self, event: &Event) -> Standing {
        if event.agent_id == RUNTIME
            || (event.agent_id == REACTOR && event.payload.kind == COMPLETED)
        {
            return Standing::OfTheWorker;
        }
        let request = self.run(&event.trace_id, &event.agent_id).request();
        if request.is_some_and(|request| request.dispatch.is_some()) {
            Standing::OfItsRun
        } else {
            Standing::Free
        }
    }

    /// Takes an event that was sent under a lost lease out of this machine's records.
    pub fn withdraw(&self, event: &Event) -> Result<(), Problem> {
        let run = self.run(&event.trace_id, &event.agent_id);
        if run.has(RunDir::META) {
            run.write(VOID, b"")?;
        }
        if event.payload.kind == PARCEL || !run.has(RunDir::EVENTS) {
            return Ok(());
        }
        self.log_of(&run, false)?.remove(event)
    }
}

impl RunDir {
    pub fn is_void(&self) -> bool {
        self.has(VOID)
    }
}
