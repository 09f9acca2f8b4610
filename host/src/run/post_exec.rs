//! A bee's `post_exec`.

use std::time::Duration;

use super::Run;
use crate::adapter::check;
use crate::plan::{Invocation, locate};
use crate::process::Program;

const DEFAULT_LIMIT: Duration = Duration::from_secs(300);

/// It follows a run that was cut short too, so it has a limit of its own. A further cancel ends it.
pub(super) fn run(run: &Run, invocation: &Invocation, summary: &str) -> Result<(), String> {
    let spec = &run.spec;
    let words = invocation.post_exec(spec, summary);
    check::fits(&words).map_err(|fault| format!("the command {fault}"))?;
    let Some((name, args)) = words.split_first() else {
        return Ok(());
    };
    let Some(path) = locate(spec, invocation.outside_env(spec), name) else {
        return Err(format!("`{name}` is not an executable file or on PATH"));
    };

    let program = Program {
        path,
        args: args.into(),
        env: invocation.outside_env(spec).variables.clone(),
        dir: spec.site.workspace.clone(),
        ..Program::default()
    };
    let limit = spec
        .bee
        .post_exec_timeout
        .map_or(DEFAULT_LIMIT, |limit| limit.0);
    let finished = run.runner.run(&program, &run.bounds.afresh(limit));
    finished.map_err(|problem| problem.to_string())?.output()?;
    Ok(())
}
