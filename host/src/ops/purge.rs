//! Removing a colony's records, worktrees and queue state on a person's word. Work is saved first.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::traces;
use crate::base::problem::{Doing, Problem, Result};
use crate::base::{files, id, text};
use crate::branch::{self, TraceBranch};
use crate::model::event::{EventType, PURGED};
use crate::model::ledger::{CLI, ENERGY_SEEDED};
use crate::model::task::TaskStatus;
use crate::plan::Colony;
use crate::queue;
use crate::queue::desk::Desk;
use crate::store::RunDir;

#[derive(Clone, Default)]
pub struct Targets {
    /// The default is every trace.
    pub trace_id: Option<String>,
    pub runs: bool,
    pub worktrees: bool,
    pub cache: bool,
    pub state: bool,
    pub bus: bool,
    pub reseeds_energy: bool,
}

/// What is to go, or has gone.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Purge {
    /// Each of these three has ids of traces.
    pub runs: Vec<String>,
    pub worktrees: Vec<String>,
    pub bus: Vec<String>,
    pub files: Vec<PathBuf>,
    pub saved: Vec<Saved>,
    pub kept: Vec<super::prune::Kept>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    pub trace_id: String,
    pub saved_as: String,
    /// The command that brings it back.
    pub restore: String,
}

impl Purge {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
            && self.worktrees.is_empty()
            && self.bus.is_empty()
            && self.files.is_empty()
    }
}

/// Changes nothing.
pub fn plan(colony: &Colony, targets: &Targets) -> Result<Purge, Problem> {
    let mut purge = Purge::default();
    let traces = match &targets.trace_id {
        Some(trace_id) => vec![id::check_name("trace id", trace_id).map(|()| trace_id.clone())?],
        None => colony.store.traces(),
    };
    for trace_id in traces {
        let has_records = has_records(colony, &trace_id);
        if targets.bus && (has_records || targets.reseeds_energy || colony.store.is_on_nats) {
            purge.bus.push(trace_id.clone());
        }
        if targets.worktrees && colony.worktree(&trace_id).exists() {
            purge.worktrees.push(trace_id.clone());
        }
        if targets.runs && has_records {
            purge.runs.push(trace_id);
        }
    }
    // These belong to no trace.
    if targets.trace_id.is_none() {
        if targets.worktrees {
            let mut without_records = files::visible_names(&colony.config.dir().join("worktrees"));
            without_records.retain(|name| !colony.store.trace_dir(name).exists());
            purge.worktrees.extend(without_records);
        }
        if targets.cache {
            purge.files.push(colony.config.dir().join("cache"));
            purge
                .files
                .extend(colony.catalog.loader.stale(Duration::ZERO));
        }
        if targets.state {
            purge.files.extend(
                colony
                    .config
                    .home
                    .dir
                    .iter()
                    .map(|home| home.join("state.json")),
            );
        }
        purge.files.retain(|path| path.exists());
    }
    Ok(purge)
}

/// The notes that an earlier purge has left for a worktree go only with that worktree.
fn has_records(colony: &Colony, trace_id: &str) -> bool {
    let dir = colony.store.trace_dir(trace_id);
    let has_only_notes =
        colony.worktree(trace_id).exists() && files::visible_names(&dir).is_empty();
    dir.exists() && !has_only_notes
}

/// A trace that is at work, or whose work cannot be saved, is left whole and listed in `kept`.
pub fn carry_out(colony: &Colony, targets: &Targets, planned: &Purge) -> Result<Purge, Problem> {
    let mut done = Purge::default();
    let traces = std::collections::BTreeSet::from_iter(
        planned
            .runs
            .iter()
            .chain(&planned.worktrees)
            .chain(&planned.bus),
    );
    for trace_id in traces {
        if let Err(why) = purge_trace(colony, targets, planned, trace_id, &mut done) {
            done.kept.push(super::prune::Kept {
                trace_id: trace_id.clone(),
                message: why.to_string(),
            });
        }
    }
    for path in &planned.files {
        let removed = if path.is_dir() {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        };
        removed.doing("remove", path)?;
        done.files.push(path.clone());
    }
    Ok(done)
}

fn purge_trace(
    colony: &Colony,
    targets: &Targets,
    planned: &Purge,
    trace_id: &String,
    done: &mut Purge,
) -> Result<()> {
    let had_records = has_records(colony, trace_id);
    colony.store.prepare()?;
    files::private_dir(&colony.store.trace_dir(trace_id))?;
    let held = traces::hold(colony, trace_id, traces::Patience::None)?;
    let is_queued = |status| matches!(status, TaskStatus::Ready | TaskStatus::Running);
    if !targets.bus
        && colony
            .store
            .trace(trace_id)
            .ledger()
            .work()
            .any(|entry| is_queued(entry.status))
    {
        return Err(Problem::new("it has queued tasks")
            .hint("`--bus` or `paseka kill` drops those")
            .into());
    }

    if planned.worktrees.contains(trace_id) {
        done.saved.extend(remove_worktree(colony, trace_id)?);
        done.worktrees.push(trace_id.clone());
    }
    if planned.bus.contains(trace_id) {
        erase_from_the_queue(colony, trace_id)?;
        done.bus.push(trace_id.clone());
    }
    drop(held);
    let purges_runs = planned.runs.contains(trace_id);
    if purges_runs || !had_records {
        remove_records(colony, trace_id)?;
    }
    if purges_runs {
        done.runs.push(trace_id.clone());
    }
    if targets.reseeds_energy {
        let budget = queue::account::Account::default()
            .energy(colony, &Default::default())
            .budget;
        let mut desk = Desk::open(colony, trace_id)?;
        desk.send(desk.event(
            CLI,
            EventType::Signal,
            ENERGY_SEEDED,
            json!({"budget": budget}),
        ))?;
    }
    Ok(())
}

/// Its branch stays, and gets what the bees left uncommitted.
fn remove_worktree(colony: &Colony, trace_id: &str) -> Result<Option<Saved>> {
    let Some(branch) = TraceBranch::find(colony, trace_id)? else {
        return Ok(None);
    };
    let _alone = branch::lock_with_no_run(colony, trace_id)?;
    let saved_as = branch.shelve(&branch.commit_leftovers()?, "purged")?;
    traces::remove_worktree(&branch)?;
    let restore = text::shell_line(&[
        "git",
        "branch",
        &format!("{}-restored", branch.name),
        &saved_as,
    ]);
    Ok(Some(Saved {
        trace_id: trace_id.into(),
        saved_as,
        restore,
    }))
}

fn erase_from_the_queue(colony: &Colony, trace_id: &str) -> Result<(), Problem> {
    if colony.store.has_queue() {
        queue::open(colony)?.erase(trace_id)?;
    }
    let mut desk = Desk::open(colony, trace_id)?;
    desk.send(desk.event(CLI, EventType::Signal, PURGED, ()))?;
    let _ = fs::remove_dir_all(colony.store.trace_dir(trace_id).join("tasks"));
    let _ = fs::remove_file(colony.store.starved_mark(trace_id));
    colony.store.mark_as_open(trace_id, false);
    Ok(())
}

/// A worktree that stays keeps the notes without which it would be lost, or trusted too far.
fn remove_records(colony: &Colony, trace_id: &str) -> Result<()> {
    let store = &colony.store;
    let _alone = branch::lock_with_no_run(colony, trace_id)?;
    if !super::settler(colony).unsettled(trace_id).is_empty() {
        return Err(Problem::new("the work of a confined run has not been taken in").into());
    }
    let dir = store.trace_dir(trace_id);
    let mut doomed = vec![dir.clone()];
    if colony.worktree(trace_id).exists() {
        let runs = store.folders(trace_id);
        let requests = runs.iter().filter_map(RunDir::request);
        let bees = requests.map(|request| request.bee_stem().to_owned());
        store.change_worktree_note(trace_id, |note| note.purged_bees.extend(bees))?;
        doomed = files::visible_names(&dir)
            .iter()
            .map(|name| dir.join(name))
            .collect();
    }
    if store.has_queue() {
        files::replace_json(&store.pruned_dir().join(trace_id), &jiff::Timestamp::now())?;
    }
    store.mark_as_open(trace_id, false);
    for path in doomed {
        fs::remove_dir_all(&path).doing("remove", &path)?;
    }
    Ok(())
}
