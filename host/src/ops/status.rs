//! The colony at a glance.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::tasks::TaskRow;
use super::traces::{self, TraceRow, TraceState};
use crate::model::task::TaskStatus;
use crate::plan::Colony;
use crate::queue;
use crate::store::Summary;

const MOST_LISTED: usize = 10;
/// A trace with open work and no more energy than this may soon stop.
const LOW_ENERGY: u64 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    schema_version: u32,
    generated_at: Timestamp,
    pub slug: String,
    pub colony_root: PathBuf,
    pub runtime: Runtime,
    pub nats: Nats,
    /// The live runs and chats.
    pub agents: Vec<Summary>,
    pub active_worktrees: usize,
    pub task_counts: BTreeMap<TaskStatus, usize>,
    pub energy: Reserves,
    pub attention: Attention,
    pub recent_traces: Vec<TraceRow>,
}

#[derive(Serialize)]
pub struct Runtime {
    /// `running` or `stopped`.
    pub status: &'static str,
    pub alive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    pub reactors: usize,
}

#[derive(Serialize)]
pub struct Nats {
    pub configured: bool,
    pub connected: bool,
}

#[derive(Serialize)]
pub struct Reserves {
    pub available: bool,
    /// Of the traces with open work.
    pub traces: Vec<Reserve>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reserve {
    pub trace_id: String,
    pub remaining: u64,
    pub budget: u64,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    /// Tasks are queued, and no reactor is there to run them.
    pub runtime_stale: bool,
    pub nats_down: bool,
    pub waiting_review: Vec<TaskRow>,
    /// The traces that have one.
    pub pending_invites: Vec<String>,
    pub failed_tasks: Vec<TaskRow>,
    pub low_energy_traces: Vec<Reserve>,
    /// Their runs have ended on this machine, and their work has not reached `nats.git_remote`.
    pub unpushed_traces: Vec<String>,
}

pub fn status(colony: &Colony) -> Status {
    let store = &colony.store;
    let reactors = store.bells().alive();
    let reactor_count = reactors.len() + queue::nats::reactors_elsewhere(colony, usize::MAX);
    let backend = store
        .has_queue()
        .then(|| queue::open(colony).ok())
        .flatten();
    let nats = Nats {
        configured: store.is_on_nats,
        connected: store.is_on_nats && backend.is_some(),
    };
    let mut shown: Vec<traces::Shown> = store
        .traces()
        .iter()
        .map(|trace_id| traces::read(colony, trace_id))
        .collect();
    shown.sort_by_key(|trace| std::cmp::Reverse(trace.row.updated_at));

    let tasks = || shown.iter().flat_map(|trace| &trace.tasks);
    let mut task_counts = BTreeMap::new();
    for task in tasks() {
        *task_counts.entry(task.status).or_default() += 1;
    }
    let mut reserves = Vec::new();
    let open = shown.iter().filter(|trace| {
        !matches!(
            trace.row.state,
            TraceState::Merged | TraceState::Finished | TraceState::Killed | TraceState::Discarded
        )
    });
    for trace_id in open.map(|trace| &trace.row.trace_id) {
        if let Some(account) = backend
            .as_ref()
            .and_then(|backend| backend.account(trace_id).ok())
        {
            let energy = account.energy(colony, &store.trace(trace_id));
            reserves.push(Reserve {
                trace_id: trace_id.clone(),
                remaining: energy.remaining,
                budget: energy.budget,
            });
        }
    }
    let trace_ids = shown.iter().map(|trace| &trace.row.trace_id);
    let attention = Attention {
        unpushed_traces: first(
            shown
                .iter()
                .filter(|trace| is_stuck_unpushed(colony, trace))
                .map(|trace| &trace.row.trace_id),
        ),
        runtime_stale: reactor_count == 0
            && tasks().any(|task| matches!(task.status, TaskStatus::Ready | TaskStatus::Running)),
        nats_down: nats.configured && !nats.connected,
        waiting_review: first(tasks().filter(|task| task.waits_for_a_person())),
        pending_invites: first(
            trace_ids.filter(|trace_id| store.trace(trace_id).has_pending_invite()),
        ),
        failed_tasks: first(
            tasks().filter(|task| matches!(task.status, TaskStatus::Failed | TaskStatus::Blocked)),
        ),
        low_energy_traces: first(
            reserves
                .iter()
                .filter(|reserve| reserve.remaining <= LOW_ENERGY),
        ),
    };
    Status {
        schema_version: 1,
        generated_at: Timestamp::now(),
        slug: colony.slug().into(),
        colony_root: colony.root().into(),
        runtime: Runtime {
            status: if reactor_count == 0 {
                "stopped"
            } else {
                "running"
            },
            alive: reactor_count > 0,
            pid: reactors
                .first()
                .and_then(|name| name.split('-').next()?.parse().ok()),
            reactors: reactor_count,
        },
        nats,
        agents: first(
            shown
                .iter()
                .flat_map(|trace| &trace.runs)
                .filter(|run| run.finished_at.is_none()),
        ),
        active_worktrees: shown
            .iter()
            .filter(|trace| trace.row.worktree.is_some())
            .count(),
        task_counts,
        energy: Reserves {
            available: backend.is_some(),
            traces: first(reserves.iter()),
        },
        attention,
        recent_traces: shown
            .into_iter()
            .take(MOST_LISTED)
            .map(|trace| trace.row)
            .collect(),
    }
}

fn is_stuck_unpushed(colony: &Colony, trace: &traces::Shown) -> bool {
    let tenure = colony.store.tenure(&trace.row.trace_id);
    tenure.is_some_and(|tenure| tenure.is_unpushed && !tenure.is_lost)
        && trace.runs.iter().all(|run| run.finished_at.is_some())
}

fn first<'a, T: Clone + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    items.take(MOST_LISTED).cloned().collect()
}
