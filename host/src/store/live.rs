//! The index of live runs.
//!
//! A run's launcher and its keepers share a lock on its entry. So a run is live for as long as any
//! of its processes may be, an entry that can be locked is that of a lost run, and finding those
//! reads no old run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Store;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, id, text};
use crate::git::Author;

/// The name of the control socket in a run's private folder.
pub const SOCKET: &str = ".socket";
/// Spaces after an entry's JSON. They are given back when the disk is full, to make room for the
/// result.
const RESERVE: usize = 32 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub trace_id: String,
    pub agent_id: String,
    /// Where the launcher listens.
    pub socket: PathBuf,
    /// The [trust file](Store::git_trust_file) of the repository that its agent can change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git_trust: Option<PathBuf>,
}

/// Keeps a run in the index until it is dropped.
pub struct Live {
    path: PathBuf,
    file: File,
    json_length: u64,
}

impl Live {
    /// Another handle on the lock, for the run's keepers.
    pub fn share(&self) -> Result<File, Problem> {
        self.file.try_clone().doing("open", &self.path)
    }

    pub fn release_reserve(&self) {
        let _ = self.file.set_len(self.json_length);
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
    pub(super) fn index(&self) -> PathBuf {
        self.dir.join(".live")
    }

    pub fn register(&self, entry: &Entry) -> Result<Live, Problem> {
        files::private_dir(&self.index())?;
        let path = self.index().join(&entry.agent_id);
        let json = text::json(entry);

        // It is locked before it has its name, so that no one can take it for a dead one.
        let draft = files::draft_path(&path);
        match write_locked(&draft, &path, &json) {
            Ok(file) => Ok(Live {
                path,
                file,
                json_length: json.len() as u64,
            }),
            Err(error) => {
                let _ = fs::remove_file(&draft);
                Err(Problem::io("write", &path, &error))
            }
        }
    }

    /// The entry of a run whose launcher or processes are alive.
    pub fn live(&self, agent_id: &str) -> Option<Entry> {
        if !id::is_name(agent_id) {
            return None;
        }
        let path = self.index().join(agent_id);
        let (file, _) = files::open_regular(&path).ok()?;
        if file.try_lock_shared().is_ok() {
            return None;
        }
        files::read_json(&path)
    }

    pub fn all_live(&self) -> Vec<Entry> {
        let agent_ids = files::names(&self.index());
        agent_ids.iter().filter_map(|id| self.live(id)).collect()
    }

    /// Who may have changed a repository's git settings since they were last reviewed.
    pub fn git_author(&self, trust_file: &Path) -> Author {
        for agent_id in files::visible_names(&self.index()) {
            let Some(entry) = files::read_json::<Entry>(&self.index().join(&agent_id)) else {
                continue;
            };
            // A run that is still being prepared has no folder yet, and no agent.
            let has_started = self.run(&entry.trace_id, &agent_id).path.exists();
            if has_started && entry.git_trust.as_deref() == Some(trust_file) {
                return Author::Agent;
            }
        }
        Author::User
    }
}

fn write_locked(draft: &Path, path: &Path, json: &str) -> io::Result<File> {
    let mut file = files::private().create_new(true).open(draft)?;
    file.lock()?;
    file.write_all(&[json.as_bytes(), &[b' '; RESERVE]].concat())?;
    fs::rename(draft, path)?;
    Ok(file)
}
