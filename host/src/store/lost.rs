//! Clearing up after a run whose launcher died.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::documents::NEVER;
use super::live::Entry;
use super::parcel::Parcel;
use super::{RunDir, Store};
use crate::base::environ::RUNTIME_PREFIX;
use crate::base::problem::Problem;
use crate::base::{files, id};
use crate::git::Trust;
use crate::model::outcome::{Failure, Outcome, Reason};
use crate::process;

/// Has the run's id in the environment of each of its processes.
pub const AGENT_ID_VARIABLE: &str = "PASEKA_AGENT_ID";

impl Store {
    /// Ends the processes and the record of each run whose launcher and keepers are gone, and
    /// gives the traces of those runs.
    pub fn sweep(&self) -> Vec<String> {
        let mut traces = Vec::new();
        for agent_id in files::visible_names(&self.index()) {
            let path = self.index().join(&agent_id);
            let Ok((file, _)) = files::open_regular(&path) else {
                continue;
            };
            if file.try_lock_shared().is_err() {
                continue;
            }
            // A launcher that ends well removes its entry, and only then lets go of the lock.
            if !file.metadata().is_ok_and(|entry| entry.nlink() > 0) {
                continue;
            }

            let entry = files::read_json::<Entry>(&path);
            if let Some(entry) = entry
                && entry.agent_id == agent_id
                && id::is_name(&entry.trace_id)
            {
                if let Err(problem) = self.clear_up(&entry) {
                    tracing::debug!("a lost run is not marked yet: {problem}");
                    continue;
                }
                traces.push(entry.trace_id);
            }
            let _ = fs::remove_file(&path);
        }
        traces
    }

    fn clear_up(&self, entry: &Entry) -> Result<(), Problem> {
        let mut warnings = Vec::new();
        let strays = process::end_strays(&format!("{AGENT_ID_VARIABLE}={}", entry.agent_id));
        if !strays.is_empty() {
            let warning = format!(
                "processes of the run {} had outlived its keeper, and were ended: {strays:?}",
                entry.agent_id
            );
            tracing::warn!("{warning}");
            warnings.push(warning);
        }

        if let Some(private_dir) = entry.socket.parent()
            && is_private_dir(private_dir, &entry.agent_id)
        {
            let _ = fs::remove_dir_all(private_dir);
        }
        let _ = fs::remove_dir_all(self.scratch_dir(&entry.agent_id));
        if let Some(trust_file) = &entry.git_trust
            && trust_file.starts_with(&self.dir)
        {
            Trust::note_unreviewed(trust_file);
        }
        let run = self.run(&entry.trace_id, &entry.agent_id);
        mark_lost(&run, warnings)?;
        if self.is_shared && run.has(RunDir::META) && entry.trace_id != super::MERGE_TRACE {
            self.share_as(
                &entry.trace_id,
                &entry.agent_id,
                Parcel::of_a_run(&run, &entry.agent_id),
            )?;
        }
        Ok(())
    }
}

/// An agent can write an entry, so the folder that one names is removed only if it looks right.
fn is_private_dir(dir: &Path, agent_id: &str) -> bool {
    let parent_name = dir.parent().and_then(Path::file_name).unwrap_or_default();
    let user_id = parent_name
        .to_str()
        .and_then(|name| name.strip_prefix(RUNTIME_PREFIX));
    dir.ends_with(agent_id) && user_id.is_some_and(|id| id.parse::<u32>().is_ok())
}

pub(super) fn mark_lost(run: &RunDir, warnings: Vec<String>) -> Result<(), Problem> {
    let Some(meta) = run.meta() else {
        return Ok(());
    };
    // Nobody is left who could mask these.
    let had_unmasked_events = run.has(RunDir::UNMASKED);
    run.folder()?.remove(RunDir::UNMASKED);
    if run
        .status()
        .is_some_and(|status| status.finished_at != NEVER)
    {
        return Ok(());
    }

    // The launcher may have died between writing its result and its state.
    let mut outcome = run.outcome().unwrap_or_else(|| {
        let problem = Problem::new("the launcher died before the run ended")
            .hint("messages.ndjson and stdout.log show how far it got");
        let mut lost = Outcome {
            provider_session_id: meta.provider_session_id.clone(),
            cost_unknown: true,
            ..Outcome::default()
        };
        lost.fail(Failure::new(Reason::LauncherDied, problem));
        lost
    });
    outcome.warnings.extend(warnings);
    if had_unmasked_events {
        let warning = "events that waited for the launcher to mask them are dropped";
        outcome.warnings.push(warning.into());
    }
    run.write_outcome(&meta, &outcome, "")
}
