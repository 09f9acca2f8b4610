//! The index of live runs. Each launcher holds a lock on its run's entry, so an entry that can be
//! locked has lost its launcher, and finding those reads no old run.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::documents::NEVER;
use super::{RunDir, Store};
use crate::base::problem::{Doing, Problem};
use crate::base::{files, id, text};
use crate::model::outcome::{Outcome, Reason};

/// The name of the control socket in a run's private folder.
pub const SOCKET: &str = ".socket";
/// Spaces after an entry's JSON. They are given back when the disk is full, to make room for the result.
const RESERVE: usize = 32 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub trace_id: String,
    pub agent_id: String,
    /// Where the launcher listens.
    pub socket: PathBuf,
}

/// Keeps a run in the index until it is dropped.
pub struct Live {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Live {
    pub fn release_reserve(&self) {
        let _ = self.file.set_len(self.length);
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        // After a panic the entry stays, so that the next command records the run as lost.
        if !std::thread::panicking() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Store {
    fn index(&self) -> PathBuf {
        self.dir.join(".live")
    }

    pub fn register(&self, entry: &Entry) -> Result<Live, Problem> {
        let (path, json) = (self.index().join(&entry.agent_id), text::json(entry));
        files::private_dir(&self.index())?;
        // It is locked before it has its name, so that no one can take it for a dead one.
        let draft = files::draft_path(&path);
        let create = || {
            let mut file = files::private().create_new(true).open(&draft)?;
            file.lock()?;
            file.write_all(&[json.as_bytes(), &[b' '; RESERVE]].concat())?;
            fs::rename(&draft, &path).map(|()| file)
        };
        let file = create()
            .inspect_err(|_| drop(fs::remove_file(&draft)))
            .doing("write", &path)?;
        Ok(Live {
            path,
            file,
            length: json.len() as u64,
        })
    }

    /// The entry of a run whose launcher is alive.
    pub fn live(&self, agent_id: &str) -> Option<Entry> {
        id::check_name("session id", agent_id).ok()?;
        let path = self.index().join(agent_id);
        File::open(&path)
            .ok()?
            .try_lock_shared()
            .is_err()
            .then(|| files::read_json(&path))?
    }

    pub fn all_live(&self) -> Vec<Entry> {
        files::names(&self.index())
            .iter()
            .filter_map(|agent_id| self.live(agent_id))
            .collect()
    }

    /// Ends the record of each run whose launcher died.
    pub fn sweep(&self) {
        for path in super::visible(&self.index())
            .iter()
            .map(|agent_id| self.index().join(agent_id))
        {
            let Ok(file) = File::open(&path) else {
                continue;
            };
            if file.try_lock_shared().is_err()
                || !file.metadata().is_ok_and(|entry| entry.nlink() > 0)
            {
                continue;
            }
            let plain = |entry: &Entry| {
                [&entry.trace_id, &entry.agent_id]
                    .iter()
                    .all(|name| id::check_name("id", name).is_ok())
            };
            let entry = files::read_json::<Entry>(&path).filter(plain);
            // A keeper removes the private folder, unless the launcher died between two of them.
            let is_private = |dir: &&Path| {
                dir.file_name() == path.file_name()
                    && dir
                        .join(SOCKET)
                        .metadata()
                        .is_ok_and(|file| file.file_type().is_socket())
            };
            let _ = entry
                .as_ref()
                .and_then(|entry| entry.socket.parent())
                .filter(is_private)
                .map(fs::remove_dir_all);
            match entry.map_or(Ok(()), |entry| {
                mark_lost(&self.run(&entry.trace_id, &entry.agent_id))
            }) {
                Ok(()) => drop(fs::remove_file(&path)),
                Err(problem) => tracing::debug!("a lost run is not marked yet: {problem}"),
            }
        }
    }
}

fn mark_lost(run: &RunDir) -> Result<(), Problem> {
    let Some(meta) = run.meta().filter(|_| {
        run.status()
            .is_none_or(|status| status.finished_at == NEVER)
    }) else {
        return Ok(());
    };
    let outcome = run.outcome().unwrap_or_else(|| {
        let mut lost = Outcome {
            provider_session_id: meta.provider_session_id.clone(),
            ..Outcome::default()
        };
        let problem = Problem::new("the launcher died before the run ended")
            .hint("messages.ndjson and stdout.log show how far it got");
        lost.fail(Some(Reason::LauncherDied), problem);
        lost
    });
    run.write_outcome(&meta, &outcome, "")
}
