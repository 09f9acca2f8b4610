//! Holding the result of a merge to a bee's checks. No agent runs.

use super::prepare::Prepared;
use super::recorder::Recorder;
use super::{Run, checks, set_up};
use crate::base::bounds::Cancel;
use crate::base::problem::Problem;
use crate::model::outcome::Failure;
use crate::plan::Plan;

/// Sets the plan's worktree up, and runs its checks there. The outer error says that this could not be tried.
pub fn check(plan: Plan, cancel: Cancel) -> Result<Result<(), Failure>, Problem> {
    let Plan {
        mut spec,
        invocation,
    } = plan;
    spec.agent.command.get_or_insert_default();
    spec.agent.allowed_versions = None;
    let run = Run::unrecorded(spec, cancel, None)?;
    let mut prepared = Prepared::new(&run, &invocation, None)?;
    let mut recorder = Recorder::create(&run, &prepared, &invocation)?;
    if let Err(failure) = set_up::if_due(&run, &mut prepared, &mut recorder) {
        return Ok(Err(failure));
    }
    let (_, verdict) = checks::run_all(&run, "", &mut recorder);
    Ok(verdict.map_err(|flaw| *flaw.failure))
}
