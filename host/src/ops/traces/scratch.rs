//! The worktree in which a merge is made and checked, so that a failure touches nothing else.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

use super::{Halt, Obstacle};
use crate::base::bounds::{Bounds, Cancel};
use crate::base::problem::{Kind, Problem};
use crate::base::{files, text};
use crate::branch::{self, TraceBranch};
use crate::git::{Guarded, Repository};
use crate::model::outcome::Reason;
use crate::plan::{Colony, Request};
use crate::run;
use crate::store::documents::RequestFile;
use crate::store::{MERGE_TRACE, RunDir, ignored_dir};

/// A colony has one at a time. Dropping it removes it.
pub struct Scratch<'a> {
    branch: &'a TraceBranch<'a>,
    pub git: Guarded,
    is_set_up: bool,
    _locks: (File, Option<File>),
}

/// Merges take turns, so each is checked on top of the one before.
pub fn take_turn(colony: &Colony, cancel: &Cancel) -> Result<File, Halt> {
    let turn =
        Bounds::new(None, cancel.clone()).lock_dir(&colony.store.colony_lock_path("merge")?)?;
    turn.ok_or_else(cancelled)
}

pub fn cancelled() -> Halt {
    Halt::failed(Obstacle::Cancelled, Problem::new("it was cancelled"))
}

impl<'a> Scratch<'a> {
    /// It has this commit checked out.
    pub fn new(branch: &'a TraceBranch<'a>, commit: &str, turn: File) -> Result<Self, Problem> {
        let colony = branch.colony;
        remove(branch);
        let held = branch::try_to_hold(colony, MERGE_TRACE, true)?;
        if held.is_none() {
            return Err(Problem::of(
                Kind::StillActive,
                "the checks of an earlier merge are still ending",
            )
            .hint("try again"));
        }
        let path = colony.worktree(MERGE_TRACE);
        let parent = path.parent().unwrap_or(&path);
        if !parent.exists() {
            ignored_dir(parent)?;
        }
        let is_elsewhere = !path.starts_with(colony.config.dir());
        colony.store.change_worktree_note(MERGE_TRACE, |note| {
            note.path = is_elsewhere.then(|| path.clone())
        })?;
        let _one_at_a_time = files::lock_dir(parent)?;
        branch.main.add_scratch_worktree(&path, commit)?;
        let checkout = Repository::at(&path)
            .ok_or_else(|| Problem::of(Kind::Git, "git did not make the worktree for the merge"))?;
        Ok(Self {
            git: branch::guard(colony, &checkout)?,
            branch,
            is_set_up: false,
            _locks: (turn, held),
        })
    }

    /// Runs the checks of each of the trace's bees on what is checked out, and gives their command lines.
    pub fn check(
        &mut self,
        changed: &BTreeSet<String>,
        cancel: &Cancel,
        tell: &dyn Fn(&str),
    ) -> Result<Vec<String>, Halt> {
        let colony = self.branch.colony;
        // Submodules are not fetched from where a confined agent has said.
        if self.branch.is_confined() && changed.contains(".gitmodules") {
            files::replace_json(&colony.store.confined_worktree_mark(MERGE_TRACE), &())?;
        }
        let mut passed = Vec::new();
        let mut seen = BTreeSet::new();
        for request in self.requests()? {
            let plan = colony.plan(request)?;
            let lines: Vec<String> = plan
                .spec
                .proof
                .checks
                .iter()
                .map(|check| text::shell_line(&check.value.words))
                .collect();
            if lines.is_empty() || !seen.insert((plan.spec.site.workspace.clone(), lines.clone())) {
                continue;
            }
            tell(&format!("checking the result: {}", lines.join(", ")));
            let run_dir = plan.spec.site.run.clone();
            self.is_set_up = true;
            if let Err(failure) = run::merged::check(plan, cancel.clone())? {
                let (reason, log) = match failure.reason {
                    Some(Reason::Signal) => return Err(cancelled()),
                    Some(Reason::SetupFailed) => (Obstacle::SetupFailed, RunDir::SETUP),
                    _ => (Obstacle::ChecksFailed, RunDir::CHECKS),
                };
                let kept = self.keep_log(&run_dir, log)?;
                let hint = format!(
                    "{} has the output; `{}` brings the target into the trace, to mend it there",
                    kept.display(),
                    super::command_for("update", self.branch.trace_id)
                );
                return Err(Halt::failed(reason, failure.problem.hint(hint)));
            }
            passed.extend(lines);
        }
        Ok(passed)
    }

    /// One for each way in which a bee has run in the trace.
    fn requests(&self) -> Result<Vec<Request>, Problem> {
        let colony = self.branch.colony;
        let earlier: Vec<RequestFile> = colony
            .store
            .folders(self.branch.trace_id)
            .iter()
            .filter_map(RunDir::request)
            .collect();
        let purged_bees = self.branch.note().purged_bees;
        let mut ways: Vec<(&str, &str, &[String])> = Vec::new();
        ways.extend(purged_bees.iter().map(|role| (role.as_str(), "", &[][..])));
        for run in &earlier {
            ways.push((run.bee_stem(), &run.sector, &run.overrides.checks));
        }

        let mut seen = BTreeSet::new();
        let mut requests = Vec::new();
        for (role, sector, more_checks) in ways {
            if role.is_empty() || !seen.insert((role, sector, more_checks)) {
                continue;
            }
            let mut findings = crate::base::problem::Findings::default();
            let Some(bee) = colony
                .config
                .bee(role, &mut findings)
                .filter(|_| findings.errors.is_empty())
            else {
                let problem = Problem::of(
                    Kind::BeeGone,
                    format!(
                        "the bee `{role}` has worked in this trace and no longer loads, so its checks are not known"
                    ),
                );
                return Err(
                    problem.hint("restore or correct its file; `paseka doctor` says what is wrong")
                );
            };
            if bee.checks.is_none() && more_checks.is_empty() {
                continue;
            }
            let mut request = Request::bee(role).trace(MERGE_TRACE).no_bus(true);
            request.worktree = Some(true);
            request.sector = text::non_empty(sector);
            request.overrides.checks = more_checks.into();
            request.overrides.sandbox = self.branch.is_confined().then_some(true);
            request.no_fallback = true;
            requests.push(request);
        }
        Ok(requests)
    }

    fn keep_log(&self, run_dir: &RunDir, name: &str) -> Result<PathBuf, Problem> {
        let trace_dir = RunDir::new(self.branch.colony.store.trace_dir(self.branch.trace_id));
        trace_dir.write(".merge.log", run_dir.text(name).as_bytes())?;
        Ok(trace_dir.file(".merge.log"))
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let colony = self.branch.colony;
        if self.is_set_up && self.branch.is_confined() {
            let _ = files::replace_json(&colony.store.confined_worktree_mark(MERGE_TRACE), &());
        }
        if self.is_set_up
            && let Err(error) = crate::ops::tear_down(colony, MERGE_TRACE)
        {
            tracing::warn!(
                "the teardown after the merge's checks failed: {}",
                text::printable(&error.to_string())
            );
        }
        remove(self.branch);
    }
}

/// Also what a merge that was killed has left. It never has anyone's work.
fn remove(branch: &TraceBranch<'_>) {
    let colony = branch.colony;
    let trace_dir = colony.store.trace_dir(MERGE_TRACE);
    if !trace_dir.exists() || branch::live_run(colony, MERGE_TRACE, true).is_some() {
        return;
    }
    let path = colony.worktree(MERGE_TRACE);
    if branch.main.remove_worktree(&path).is_err() {
        let _ = fs::remove_dir_all(&path);
    }
    let _ = fs::remove_dir_all(trace_dir);
}
