//! Run directories: what is written in them, and how they are found again.
//!
//! An agent can write in its run's directory, so nothing here follows a link that it finds there.

pub mod bell;

pub mod artifacts;
mod capped;
pub mod changes;
pub mod cool_down;
pub mod documents;
pub mod events;
pub mod live;
mod locks;
mod lost;
pub mod outbox;
mod outputs;
pub mod parcel;
mod results;
mod run_dir;
pub mod skills;
pub mod spending;
mod tail;
pub mod tenure;
pub mod trace;
pub mod transcript;
pub mod worktrees;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use capped::CappedLog;
pub use lost::AGENT_ID_VARIABLE;
pub use run_dir::{RunDir, Summary};
pub use tail::Tail;

use self::documents::{Meta, State};
use self::events::Log;
use crate::base::bounds::Bounds;
use crate::base::problem::Problem;
use crate::base::{files, id};
use crate::git::Repository;
use crate::model::event::Event;

/// The folder of a trace in which its bees leave files. A confined agent can write there, so it
/// never counts as a run or as a sender of events.
const ARTIFACTS: &str = "artifacts";
/// The worktree in which a merge is checked has the records of a trace, so that set-up, checks and the
/// sandbox work as in any run. It is listed nowhere.
pub const MERGE_TRACE: &str = "_paseka-merge";

/// A folder of traces, each a folder of runs. Names that start with a dot are the host's own.
#[derive(Clone, Debug)]
pub struct Store {
    pub dir: PathBuf,
    /// Its events go to a NATS server, and not to the embedded queue.
    pub is_on_nats: bool,

    /// Other machines work on the same traces, through that server and a git remote.
    pub is_shared: bool,
}

/// Which runs to list.
#[derive(Default)]
pub struct Filter {
    pub bee: Option<String>,
    pub trace: Option<String>,
    pub state: Option<State>,
    pub since: Option<Timestamp>,
    pub limit: Option<usize>,
}

impl Filter {
    fn admits(&self, run: &Summary) -> bool {
        self.bee.as_ref().is_none_or(|bee| *bee == run.bee)
            && self.state.is_none_or(|state| state == run.state)
            && self.since.is_none_or(|since| run.started_at >= since)
    }
}

impl Store {
    pub fn trace_dir(&self, trace_id: &str) -> PathBuf {
        self.dir.join(trace_id)
    }

    pub fn run(&self, trace_id: &str, agent_id: &str) -> RunDir {
        RunDir::new(self.trace_dir(trace_id).join(agent_id))
    }

    pub fn artifacts_dir(&self, trace_id: &str) -> PathBuf {
        self.trace_dir(trace_id).join(ARTIFACTS)
    }

    /// Where worktrees are made unless the colony names a folder. It is beside the records.
    pub fn usual_worktrees_dir(&self) -> PathBuf {
        self.dir.with_file_name("worktrees")
    }

    /// Has what the trace's confined runs have left and the host has not yet taken in.
    pub fn confined_dir(&self, trace_id: &str) -> PathBuf {
        self.trace_dir(trace_id).join(".confined")
    }

    /// It exists once a confined agent has worked in the trace's worktree.
    pub fn confined_worktree_mark(&self, trace_id: &str) -> PathBuf {
        self.confined_dir(trace_id).join(".worktree")
    }

    /// It exists while the trace has dispatches that wait for energy.
    pub fn starved_mark(&self, trace_id: &str) -> PathBuf {
        self.starved_dir().join(trace_id)
    }

    pub fn starved_dir(&self) -> PathBuf {
        self.dir.join(".starved")
    }

    /// The traces that had an open task at their last change. Finding them reads no other trace.
    pub fn open_traces(&self) -> Vec<String> {
        files::visible_names(&self.dir.join(".open"))
    }

    /// It only guides a report, so a failure does no harm.
    pub fn mark_as_open(&self, trace_id: &str, is_open: bool) {
        let dir = self.dir.join(".open");
        let mark = dir.join(trace_id);
        if !is_open {
            let _ = std::fs::remove_file(mark);
        } else if !mark.exists() && files::private_dir(&dir).is_ok() {
            let _ = files::create_unless_present(&mark, b"");
        }
    }

    /// Has a file for each pruned trace of which a server still holds events, with the time of the prune.
    pub fn pruned_dir(&self) -> PathBuf {
        self.dir.join(".pruned")
    }

    /// Whether something that happened in a trace at this time has gone with the trace.
    pub fn has_pruned(&self, trace_id: &str, time: jiff::Timestamp) -> bool {
        let mark = std::fs::read(self.pruned_dir().join(trace_id)).unwrap_or_default();
        serde_json::from_slice(&mark).is_ok_and(|pruned_at: jiff::Timestamp| time < pruned_at)
    }

    /// Where a live run keeps large files that go when it ends.
    pub fn scratch_dir(&self, agent_id: &str) -> PathBuf {
        self.dir.join(".scratch").join(agent_id)
    }

    /// The file that says which of a repository's git settings are the user's.
    pub fn git_trust_file(&self, repository: &Repository) -> PathBuf {
        let name = id::derived_from(repository.top.as_os_str().as_encoded_bytes());
        self.dir.join(".git-trust").join(name + ".json")
    }

    /// Creates the store, hidden from git even in a colony with no `.gitignore`.
    pub fn prepare(&self) -> Result<(), Problem> {
        ignored_dir(&self.dir)
    }

    pub fn traces(&self) -> Vec<String> {
        let mut names = files::visible_names(&self.dir);
        names.retain(|name| name != MERGE_TRACE);
        names
    }

    /// The event log of a sender, which need not be a run. With `on_bus`, what it publishes is
    /// also queued, if the colony has a queue.
    pub fn log(&self, trace_id: &str, agent_id: &str, on_bus: bool) -> Result<Log, Problem> {
        let run = self.run(trace_id, agent_id);
        self.prepare()?;
        files::private_dir(&run.path)?;
        self.log_of(&run, on_bus)
    }

    /// Adds an event from the queue to its sender's log, unless it is there. It waits for a `prune`
    /// of the trace within the bounds.
    pub fn record_arrival(&self, event: &Event, bounds: &Bounds) -> Result<(), Problem> {
        let _no_pruning = self.hold_off_pruning(&event.trace_id, bounds)?;
        let log = self.log(&event.trace_id, &event.agent_id, false)?;
        log.publish_once(event.clone())
    }

    /// As [`Store::log`], for a folder that exists.
    pub fn log_of(&self, run: &RunDir, on_bus: bool) -> Result<Log, Problem> {
        Ok(Log::new(run.opened()?, on_bus.then(|| self.outbox())))
    }

    /// The folders of a trace, oldest run first. Not all of them are runs.
    pub fn folders(&self, trace_id: &str) -> Vec<RunDir> {
        let mut names = files::visible_names(&self.trace_dir(trace_id));
        names.retain(|name| name != ARTIFACTS);
        names.iter().map(|name| self.run(trace_id, name)).collect()
    }

    pub fn find(&self, agent_id: &str) -> Option<(RunDir, Meta)> {
        if !id::is_name(agent_id) || agent_id == ARTIFACTS {
            return None;
        }
        for trace_id in self.traces().iter().rev() {
            let run = self.run(trace_id, agent_id);
            if let Some(meta) = run.meta() {
                return Some((run, meta));
            }
        }
        None
    }

    /// Newest first. Ids sort by time, so only the runs that are shown or skipped over are read.
    pub fn list(&self, filter: &Filter) -> Vec<Summary> {
        let traces = match &filter.trace {
            Some(wanted) => Vec::from_iter(id::is_name(wanted).then(|| wanted.clone())),
            None => self.traces(),
        };
        let mut runs: Vec<RunDir> = traces
            .iter()
            .flat_map(|trace| self.folders(trace))
            .collect();
        runs.sort_by(|a, b| b.path.file_name().cmp(&a.path.file_name()));
        runs.iter()
            .filter_map(RunDir::summary)
            .filter(|run| filter.admits(run))
            .take(filter.limit.unwrap_or(usize::MAX))
            .collect()
    }

    /// The branches that paseka made for a trace, which are the only ones that `prune` may delete.
    pub fn own_branches(&self, trace_id: &str) -> Vec<String> {
        if let Some(branches) = files::read_json(&self.own_branches_file(trace_id)) {
            return branches;
        }
        // Version 1.0 kept no list. There, the first run in a worktree made the branch that it names.
        let runs = self.folders(trace_id);
        let first = runs.iter().find_map(|run| run.meta()?.branch);
        first.into_iter().collect()
    }

    /// Every run in a worktree calls this, with the branch that it has just made, if it has.
    pub fn note_own_branch(&self, trace_id: &str, made: Option<&str>) -> Result<(), Problem> {
        let path = self.own_branches_file(trace_id);
        if made.is_none() && path.exists() {
            return Ok(());
        }
        let mut branches = self.own_branches(trace_id);
        branches.extend(made.map(String::from));
        branches.dedup();
        files::replace_json(&path, &branches)
    }

    pub fn disown_branch(&self, trace_id: &str, branch: &str) -> Result<(), Problem> {
        let mut branches = self.own_branches(trace_id);
        branches.retain(|own| own != branch);
        files::replace_json(&self.own_branches_file(trace_id), &branches)
    }

    fn own_branches_file(&self, trace_id: &str) -> PathBuf {
        self.trace_dir(trace_id).join(".branches.json")
    }
}

/// Creates a private folder that git ignores.
pub fn ignored_dir(dir: &Path) -> Result<(), Problem> {
    let ignore = dir.join(".gitignore");
    if ignore.exists() {
        return Ok(());
    }
    files::private_dir(dir)?;
    files::replace(&ignore, b"*\n", 0o600)
}
