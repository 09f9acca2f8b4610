//! What a colony's machines tell each other besides events. A parcel travels as an event, and is in no log.

use base64::prelude::*;
use serde::{Deserialize, Serialize};

use super::documents::State;
use super::documents::{Meta, RequestFile, ResultFile, StatusFile};
use super::spending::{Account, Amount};
use super::worktrees::WorktreeNote;
use super::{RunDir, Store, lost};
use crate::base::problem::Problem;
use crate::base::{files, id, text};
use crate::model::event::{Event, EventType, PARCEL, Payload};

/// In base64 it still fits into one message.
pub const ARTIFACT_LIMIT: u64 = 512 << 10;
const TEXT_LIMIT: usize = 32 << 10;
const SENDER: &str = "machine";
/// In a run's folder: it ran on another machine, which has its logs.
const FROM_ELSEWHERE: &str = ".elsewhere";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Parcel {
    Run(Box<RunRecord>),
    Artifact {
        name: String,
        base64: String,
    },
    Spending(Amount),
    Branch {
        note: Box<WorktreeNote>,
        confined: bool,
    },
    /// The lease with this id has been taken over. What is sent under it from here on is void.
    Ousted(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    agent_id: String,
    meta: Option<Meta>,
    request: Option<RequestFile>,
    status: Option<StatusFile>,
    result: Option<ResultFile>,
    /// The end of `checks.log`.
    checks: String,
}

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub machine: String,
    pub parcel: Parcel,
}

impl Parcel {
    pub fn of_a_run(run: &RunDir, agent_id: &str) -> Self {
        let mut request = run.request();
        if let Some(request) = &mut request {
            request.task = text::clip(&request.task, TEXT_LIMIT).into();
        }
        // No parcel says when its agent starts, so to other machines it runs from now on.
        let mut status = run.status();
        if let Some(status) = status
            .as_mut()
            .filter(|status| status.state == State::Queued)
        {
            status.state = State::Running;
        }
        let mut result = run.result();
        if let Some(result) = &mut result {
            result.summary = text::clip(&result.summary, TEXT_LIMIT).into();
            result
                .output
                .take_if(|output| text::json(output).len() > TEXT_LIMIT);
        }
        Self::Run(Box::new(RunRecord {
            agent_id: agent_id.into(),
            meta: run.meta(),
            request,
            status,
            result,
            checks: text::tail(&run.text(RunDir::CHECKS), TEXT_LIMIT).into(),
        }))
    }

    pub fn of_an_artifact(name: String, bytes: &[u8]) -> Self {
        Self::Artifact {
            name,
            base64: BASE64_STANDARD.encode(bytes),
        }
    }
}

impl Store {
    /// Does nothing in a colony on one machine.
    pub fn share(&self, trace_id: &str, parcel: Parcel) -> Result<(), Problem> {
        self.share_as(trace_id, SENDER, parcel)
    }

    /// In a run's name, so that it waits for the run's work to be pushed, as the run's events do.
    pub fn share_as(&self, trace_id: &str, sender: &str, parcel: Parcel) -> Result<(), Problem> {
        if !self.is_shared {
            return Ok(());
        }
        let envelope = Envelope {
            machine: self.machine_id()?,
            parcel,
        };
        let event = Event::new(
            trace_id,
            sender,
            EventType::Signal,
            Payload::new(PARCEL, envelope),
        );
        let outbox = self.outbox();
        outbox.put(&text::json(&event))?;
        outbox.bells.ring();
        Ok(())
    }

    /// For another machine's parcel, which came in this event.
    pub fn unpack(&self, event: &Event, parcel: Parcel) -> Result<(), Problem> {
        let trace_id = &event.trace_id;
        self.prepare()?;
        match parcel {
            Parcel::Run(record) => self.unpack_run(trace_id, &record),
            Parcel::Artifact { name, base64 } => self.write_artifact(
                trace_id,
                &name,
                &BASE64_STANDARD.decode(base64).unwrap_or_default(),
            ),
            Parcel::Spending(amount) => {
                Account::at(self.trace_dir(trace_id)).charge(amount)?;
                Account::at(self.day_of(event.created_at)).charge(amount)
            }
            Parcel::Branch { note, confined } => {
                if confined {
                    files::replace_json(&self.confined_worktree_mark(trace_id), &())?;
                }
                self.change_worktree_note(trace_id, |own| own.take_from_another_machine(*note))
            }
            Parcel::Ousted(_) => self.end_the_runs_of_others(trace_id),
        }
    }

    fn unpack_run(&self, trace_id: &str, record: &RunRecord) -> Result<(), Problem> {
        let run = self.run(trace_id, &record.agent_id);
        let is_this_machines = run.has(RunDir::META) && !run.is_from_elsewhere();
        if !id::is_name(&record.agent_id) || is_this_machines {
            return Ok(());
        }
        files::private_dir(&run.path)?;
        run.write(FROM_ELSEWHERE, b"")?;
        if !record.checks.is_empty() {
            run.write(RunDir::CHECKS, record.checks.as_bytes())?;
        }
        write_if_given(&run, RunDir::REQUEST, record.request.as_ref())?;
        write_if_given(&run, RunDir::RESULT, record.result.as_ref())?;
        write_if_given(&run, RunDir::STATUS, record.status.as_ref())?;
        write_if_given(&run, RunDir::META, record.meta.as_ref())?;
        super::changes::note_change(&self.trace_dir(trace_id));
        Ok(())
    }

    /// For a trace that has been taken over, whose last machine will not say how its run ended.
    pub fn end_the_runs_of_others(&self, trace_id: &str) -> Result<(), Problem> {
        for run in self.folders(trace_id) {
            if run.is_from_elsewhere()
                && run
                    .request()
                    .is_some_and(|request| request.dispatch.is_some())
            {
                lost::mark_lost(&run, vec!["its machine has lost the trace".into()])?;
            }
        }
        Ok(())
    }
}

fn write_if_given(
    run: &RunDir,
    name: &str,
    document: Option<&impl Serialize>,
) -> Result<(), Problem> {
    document.map_or(Ok(()), |document| run.write_json(name, document))
}

impl RunDir {
    pub fn is_from_elsewhere(&self) -> bool {
        self.has(FROM_ELSEWHERE)
    }
}
