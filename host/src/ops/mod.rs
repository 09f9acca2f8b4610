//! What the commands do. The command line and the Console parse, call these, and print.

pub mod adapters;
pub mod authoring;
pub mod compare;

pub mod cues;
pub mod doctor;
pub mod energy;
pub mod events;
pub mod export;
pub mod index;
pub mod init;
pub mod needs;
pub mod overview;
pub mod pins;
mod project;
pub mod proposals;
pub mod prune;
pub mod purge;
pub mod report;
pub mod review;
pub mod sandbox;
pub mod schema;
pub mod search;
pub mod sessions;
pub mod skills;
pub mod status;
pub mod tasks;
pub mod traces;

use std::path::Path;

use crate::adapter::builtin;
use crate::base::id;
use crate::base::problem::{Kind, Problem, Result};
use crate::branch::settler;
use crate::plan::Request;
use crate::plan::{Colony, Settings};
use crate::run::set_up;

/// Opens a colony to launch in, and records the runs whose launcher has died since the last command.
pub fn open_colony(path: &Path, settings: &Settings) -> Result<Colony> {
    let colony = Colony::open(path, settings)?;
    settler(&colony).sweep();
    catch_up(&colony);
    Ok(colony)
}

/// For what launches nothing, and so must work however broken the colony's files are.
pub fn open_colony_as_it_is(path: &Path, settings: &Settings) -> Result<Colony> {
    let (colony, _) = Colony::examine(path, settings)?;
    settler(&colony).sweep();
    catch_up(&colony);
    Ok(colony)
}

/// Takes in what the colony's other machines have done. A run's own commands leave that to its launcher.
fn catch_up(colony: &Colony) {
    if colony.store.is_shared
        && colony
            .environ
            .get(crate::store::AGENT_ID_VARIABLE)
            .is_none()
        && let Err(problem) = crate::queue::nats::catch_up(colony)
    {
        tracing::warn!(
            "what other machines have done may be missing here: {}",
            problem.message
        );
    }
}

/// Any folder, with the records of `paseka exec`.
pub fn open_folder(path: &Path, settings: &Settings) -> Result<Colony> {
    let folder = Colony::standalone(path, settings)?;
    settler(&folder).sweep();
    Ok(folder)
}

/// Runs the colony's `teardown` in a trace's worktree. It is confined if a confined agent has worked there.
fn tear_down(colony: &Colony, trace_id: &str) -> Result<()> {
    if colony.config.manifest.worktrees.teardown.is_none() {
        return Ok(());
    }
    let mut request = Request::adapter(builtin::SCRIPT_ID)
        .trace(trace_id)
        .worktree(true)
        .extra_args(["paseka"]);
    request.caused_by_confined = colony.store.confined_worktree_mark(trace_id).exists();
    Ok(set_up::tear_down(colony.plan(request)?.spec)?)
}

/// Refuses a trace that has no folder.
pub fn require_trace(colony: &Colony, trace_id: &str) -> Result<(), Problem> {
    id::check_name("trace id", trace_id)?;
    if colony.store.trace_dir(trace_id).is_dir() {
        return Ok(());
    }
    Err(
        Problem::of(Kind::NotFound, format!("there is no trace `{trace_id}`"))
            .hint("`paseka trace list` shows them"),
    )
}
