//! Taking in what a confined agent has left: its commits, its files, and any repository that it made.
//!
//! A note says what there is to take in, and stays until that is done. So the next command can do
//! it for a launcher that died.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::base::bounds::Bounds;
use crate::base::environ::Environ;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{files, text};
use crate::config::DIR;
use crate::git::inert::{self, Finding, SET_ASIDE};
use crate::git::{Git, GitSandbox, Portable, PrivateGit, Repository};
use crate::plan::confinement::Inside;
use crate::process::Runner;
use crate::store::Store;

/// Work is not given up for a deadline or a cancel, so this has a limit of its own.
const IMPORT_LIMIT: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    agent_id: String,
    /// The folders that the agent could change. In a worktree, the first is its top.
    written: Vec<PathBuf>,
    /// The paths in those that it could not.
    protected: Vec<PathBuf>,
    started_at: Timestamp,
    git: Option<PrivateGit>,
}

/// What settling needs.
pub struct Settler<'a> {
    pub store: &'a Store,
    pub environ: &'a Environ,
    pub runner: &'a Runner,
}

/// Makes the private git folder and the note. It gives the user's git settings, if it needed those.
pub(super) fn before_attempt(
    run: &Run,
    read_settings: impl Fn() -> Portable,
) -> Result<Option<Portable>, Problem> {
    let spec = &run.spec;
    let site = &spec.site;
    let top = site
        .worktree
        .as_ref()
        .map_or(&site.workspace, |tree| &tree.path);
    let paths = spec
        .confinement
        .as_ref()
        .map(|confinement| &confinement.paths);
    let dir = site.store.confined_dir(&site.trace_id);
    files::private_dir(&dir)?;

    let mut note = Note {
        agent_id: site.agent_id.clone(),
        written: vec![top.clone()],
        protected: vec![site.store.dir.clone(), top.join(DIR).join("worktrees")],
        started_at: file_time_now(&dir)?,
        git: None,
    };
    note.written
        .extend(paths.iter().flat_map(|paths| paths.write.clone()));
    note.protected
        .extend(Repository::at(top).map(|_| top.join(".git")));

    if !top.starts_with(&site.worktrees_dir) {
        note.protected.push(site.worktrees_dir.clone());
    }
    let mut settings = None;
    if site.worktree.is_some() {
        let checkout = worktree_at(top)?;
        let git = Git::new(&spec.environ, &run.runner, top, &run.bounds)?;
        let hidden = paths
            .map(|paths| paths.hidden(&site.workspace))
            .unwrap_or_default();
        let private_dir = Inside::of(site).private_git;
        files::replace(
            &site.store.confined_worktree_mark(&site.trace_id),
            b"",
            0o600,
        )?;
        if private_dir.exists() {
            return Err(Problem::of(
                Kind::Git,
                "the commits of the last attempt have not been taken in",
            ));
        }
        match PrivateGit::create(
            &git,
            &checkout,
            &private_dir,
            settings.insert(read_settings()),
            &hidden,
        ) {
            Ok(private) => note.git = Some(private),
            Err(problem) => {
                let _ = fs::remove_dir_all(private_dir);
                return Err(problem);
            }
        }
    }
    files::replace_json(
        &note_path(&site.store, &site.trace_id, &site.agent_id),
        &note,
    )?;
    Ok(settings)
}

/// Gives warnings. An error says that the agent's commits are not on their branch.
pub(super) fn after_attempt(run: &Run) -> (Vec<String>, Result<(), Problem>) {
    let site = &run.spec.site;
    let settler = super::prepare::settler(run);
    let mut warnings = Vec::new();
    let result = settler.settle(
        &site.trace_id,
        &note_path(&site.store, &site.trace_id, &site.agent_id),
        &mut warnings,
    );
    (warnings, result)
}

impl Settler<'_> {
    /// Records the runs whose launcher has died, and takes in what the confined ones have left.
    pub fn sweep(&self) {
        for trace_id in self.store.sweep() {
            for warning in self.recover(&trace_id) {
                tracing::warn!("{}", text::printable(&warning));
            }
        }
    }

    /// Settles for each of a trace's runs that is over and has not done so itself. It gives warnings.
    pub fn recover(&self, trace_id: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        for agent_id in self.unsettled(trace_id) {
            let path = note_path(self.store, trace_id, &agent_id);
            let Ok(turn) = File::open(&path) else {
                continue;
            };
            if self.store.live(&agent_id).is_none()
                && turn.try_lock().is_ok()
                && let Err(problem) = self.settle(trace_id, &path, &mut warnings)
            {
                warnings.push(problem.to_string());
            }
        }
        warnings
    }

    /// The runs of a trace whose work has not been taken in.
    pub fn unsettled(&self, trace_id: &str) -> Vec<String> {
        let names = files::visible_names(&self.store.confined_dir(trace_id));
        names
            .iter()
            .filter_map(|name| name.strip_suffix(".json"))
            .map(String::from)
            .collect()
    }

    fn settle(
        &self,
        trace_id: &str,
        path: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<(), Problem> {
        let Some(note) = files::read_json::<Note>(path) else {
            return Ok(());
        };
        for folder in &note.written {
            warnings.extend(
                inert::disarm(folder, &note.protected, note.started_at)
                    .iter()
                    .map(about_a_repository),
            );
        }
        match self.store.run(trace_id, &note.agent_id).gather_outputs() {
            Ok(dropped) if dropped.is_empty() => {}
            Ok(dropped) => warnings.push(format!(
                "in the run's directory, links and the host's own names are dropped: {}",
                dropped.join(", ")
            )),
            Err(problem) => warnings.push(problem.to_string()),
        }

        if let (Some(private), Some(top)) = (&note.git, note.written.first()) {
            let shelved = self
                .import(private, top, &note.agent_id)
                .map_err(|problem| not_imported(private, &problem))?;
            if !shelved.is_empty() {
                warnings.push(format!(
                    "work that is not on the trace's branch is kept in {}",
                    shelved.join(", ")
                ));
            }
            let _ = fs::remove_dir_all(&private.dir);
        }
        fs::remove_file(path).doing("remove", path)
    }

    fn import(
        &self,
        private: &PrivateGit,
        top: &Path,
        agent_id: &str,
    ) -> Result<Vec<String>, Problem> {
        let bounds = Bounds::within(IMPORT_LIMIT);
        let checkout = worktree_at(top)?;
        let git = Git::new(self.environ, self.runner, top, &bounds)?;
        let sandbox = GitSandbox::start(
            self.environ,
            self.runner,
            &bounds,
            &checkout,
            &[&private.dir],
        )?;
        // A later attempt of the same run must not write over what an earlier one has left.
        let mut shelf = format!("refs/paseka/{agent_id}");
        if !git.run(&["for-each-ref", "--count=1", &shelf])?.is_empty() {
            shelf = format!("{shelf}-{}", crate::base::id::random_hex::<2>());
        }
        private.import(&git, &checkout, &sandbox, &shelf)
    }
}

fn note_path(store: &Store, trace_id: &str, agent_id: &str) -> PathBuf {
    store
        .confined_dir(trace_id)
        .join(format!("{agent_id}.json"))
}

fn worktree_at(top: &Path) -> Result<Repository, Problem> {
    Repository::at(top)
        .ok_or_else(|| Problem::of(Kind::Git, format!("{} is not a worktree", top.display())))
}

/// Files get their times from a clock that lags behind the usual one.
fn file_time_now(dir: &Path) -> Result<Timestamp, Problem> {
    let file = files::scratch_file(dir, b"")?;
    let time = file
        .metadata()
        .and_then(|file| file.modified())
        .doing("read a file in", dir)?;
    Ok(Timestamp::try_from(time).unwrap_or_default())
}

fn about_a_repository(finding: &Finding) -> String {
    let path = finding.path.display();
    if finding.is_set_aside {
        format!(
            "the agent wrote {path}, by which your git could run a program, so its name now ends in `{SET_ASIDE}`"
        )
    } else {
        format!(
            "the agent wrote {path}, by which your git could run a program; remove it before you run git here"
        )
    }
}

fn not_imported(private: &PrivateGit, cause: &Problem) -> Problem {
    let message = format!(
        "the agent's commits could not be taken in: {}",
        cause.message
    );
    let hint = format!(
        "its files are in the worktree, and its commits stay in {}; the trace's next run, or `paseka prune`, tries again",
        private.dir.display()
    );
    Problem::of(Kind::Git, message).hint(hint)
}
