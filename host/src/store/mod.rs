//! Run directories: what is written in them, and how they are found again.

pub mod documents;
pub mod events;
pub mod live;
mod run_dir;
mod tail;
pub mod trace;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use run_dir::{RunDir, Summary};
pub use tail::Tail;

use self::documents::{Meta, State};
use crate::base::problem::Problem;
use crate::base::{files, id};

/// A folder of traces, each a folder of runs.
#[derive(Clone, Debug)]
pub struct Store {
    pub dir: PathBuf,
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

impl Store {
    pub fn run(&self, trace_id: &str, agent_id: &str) -> RunDir {
        RunDir(self.dir.join(trace_id).join(agent_id))
    }

    /// Creates the store, hidden from git even in a colony with no `.gitignore`.
    pub fn prepare(&self) -> Result<(), Problem> {
        ignored_dir(&self.dir)
    }

    /// While this lives, `prune` waits.
    pub fn hold_off_pruning(&self) -> Option<std::fs::File> {
        std::fs::File::open(&self.dir)
            .ok()
            .filter(|dir| dir.lock_shared().is_ok())
    }

    pub fn traces(&self) -> Vec<String> {
        visible(&self.dir)
    }

    /// Waits for one of a trace's locks, which the system releases if its holder dies.
    pub fn take_turn(&self, trace_id: &str, at: &str) -> Result<std::fs::File, Problem> {
        let dir = self.dir.join(trace_id).join(format!(".{at}"));
        self.prepare()
            .and_then(|()| files::private_dir(&dir))
            .and_then(|()| files::lock_dir(&dir))
    }

    /// The event log of a sender, which need not be a run. `on_bus` also queues what it publishes for the bus.
    pub fn log(
        &self,
        trace_id: &str,
        agent_id: &str,
        on_bus: bool,
    ) -> Result<events::Log, Problem> {
        let run = self.run(trace_id, agent_id);
        self.prepare().and_then(|()| files::private_dir(&run.0))?;
        Ok(events::Log {
            run,
            outbox: on_bus.then(|| self.outbox()),
        })
    }

    /// The folders of a trace. Not all of them are runs.
    pub fn folders(&self, trace_id: &str) -> Vec<RunDir> {
        visible(&self.dir.join(trace_id))
            .iter()
            .map(|name| self.run(trace_id, name))
            .collect()
    }

    pub fn find(&self, agent_id: &str) -> Option<(RunDir, Meta)> {
        id::check_name("session id", agent_id).ok()?;
        self.traces()
            .iter()
            .rev()
            .map(|trace_id| self.run(trace_id, agent_id))
            .find_map(|run| Some((run.clone(), run.meta()?)))
    }

    /// Newest first. Ids sort by time, so only the runs that are shown or skipped over are read.
    pub fn list(&self, filter: &Filter) -> Vec<Summary> {
        let traces = self
            .traces()
            .into_iter()
            .filter(|trace| filter.trace.as_ref().is_none_or(|wanted| wanted == trace));
        let mut runs: Vec<RunDir> = traces.flat_map(|trace| self.folders(&trace)).collect();
        runs.sort_by(|a, b| b.0.file_name().cmp(&a.0.file_name()));
        let wanted = |run: &Summary| {
            filter.bee.as_ref().is_none_or(|bee| *bee == run.bee)
                && filter.state.is_none_or(|state| state == run.state)
                && filter.since.is_none_or(|since| run.started_at >= since)
        };
        runs.iter()
            .filter_map(RunDir::summary)
            .filter(wanted)
            .take(filter.limit.unwrap_or(usize::MAX))
            .collect()
    }
}

/// Creates a private folder that git ignores.
pub fn ignored_dir(dir: &Path) -> Result<(), Problem> {
    let ignore = dir.join(".gitignore");
    if ignore.exists() {
        Ok(())
    } else {
        files::private_dir(dir).and_then(|()| files::replace(&ignore, b"*\n", 0o600))
    }
}

fn visible(dir: &Path) -> Vec<String> {
    let mut names = files::names(dir);
    names.retain(|name| !name.starts_with('.'));
    names
}
