//! Masking secrets in what the agent itself wrote into the run directory, such as its session files.

use std::ffi::OsStr;
use std::io::{self, Seek};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::recorder::Recorder;
use crate::base::folder::Folder;
use crate::base::problem::{Doing, Problem};
use crate::secret::{Secrets, copy_hidden};
use crate::store::RunDir;

/// Masks every file that it can, and warns of each that it cannot.
pub(super) fn run_dir(secrets: &Secrets, recorder: &mut Recorder) {
    let run_dir = recorder.run_dir.clone();
    let mut masked_already = match recorder.restore_own_files() {
        Ok(names) => names,
        Err(problem) => {
            recorder.warn(&problem.to_string());
            Vec::new()
        }
    };
    let Ok(folder) = run_dir.folder() else { return };
    if !folder.is_in_place() {
        let path = run_dir.path.display();
        return recorder.warn(&format!(
            "{path} was moved or removed, so secrets in it are not masked"
        ));
    }
    if secrets.is_empty() {
        return;
    }

    // A log of the size that the launcher gave it has nothing from anyone else.
    for log in recorder.logs.all() {
        if folder.size(log.name) == Some(log.size()) {
            masked_already.push(log.name);
        }
    }
    let is_masked_already = |entry: &DirEntry| {
        entry.depth() == 1 && masked_already.iter().any(|name| entry.file_name() == *name)
    };

    let mut problems = Vec::new();
    // Masking adds and removes files, so the walk comes first.
    let entries: Vec<_> = WalkDir::new(&run_dir.path)
        .sort_by_file_name()
        .into_iter()
        .collect();
    for entry in entries {
        let masked = match entry {
            Ok(entry) if !entry.file_type().is_file() || is_masked_already(&entry) => continue,
            Ok(entry) => mask_file(secrets, entry.path(), &run_dir),
            Err(error) => {
                let path = error.path().unwrap_or(&run_dir.path).to_owned();
                Err(Problem::io("list", &path, &error.into()))
            }
        };
        if let Err(problem) = masked {
            problems.push(format!("a secret may be left unmasked: {problem}"));
        }
    }
    recorder.warn_of_each(&problems, "files that could not be masked");
}

fn mask_file(secrets: &Secrets, path: &Path, run_dir: &RunDir) -> Result<(), Problem> {
    let folder = Folder::open(path.parent().unwrap_or(path))?;
    let name = path.file_name().unwrap_or(OsStr::new(""));
    let mut file = folder.open_to_read(name).doing("read", path)?;
    if !copy_hidden(secrets, &mut file, &mut io::sink()).doing("read", path)? {
        return Ok(());
    }

    file.rewind().doing("read", path)?;
    folder.replace_with(name, |masked| copy_hidden(secrets, &mut file, masked))?;
    if name == RunDir::EVENTS {
        run_dir.forget_event_ids();
    }
    Ok(())
}
