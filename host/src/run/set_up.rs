//! Setting a worktree up before its first agent, and tearing it down before it is removed.

use std::fs;

use jiff::Timestamp;

use super::chores::{Chores, Done, End};
use super::prepare::{Prepared, review};
use super::recorder::Recorder;
use super::{Run, copy, files};
use crate::base::bounds::Cancel;
use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::config::worktrees::Commands;
use crate::git::Repository;
use crate::model::outcome::{Failure, Reason};
use crate::plan::{Spec, Worktree};
use crate::store::RunDir;

/// How much of a failed command's output is in the error.
const SHOWN_LIMIT: usize = 2 << 10;

pub(super) fn is_due(spec: &Spec) -> bool {
    !spec.set_up.is_empty()
        && spec.site.store.worktree_note(&spec.site.trace_id).set_up != Some(spec.set_up.digest())
}

/// The baseline of the patch is taken afterwards, since what set-up makes is not the agent's work.
pub(super) fn if_due(
    run: &Run,
    prepared: &mut Prepared,
    recorder: &mut Recorder,
) -> Result<(), Failure> {
    let (Some(tree), true) = (&run.spec.site.worktree, prepared.checkout.awaits_set_up) else {
        return Ok(());
    };
    recorder.pause(None);
    if let Err(failure) = in_turn(run, tree, recorder) {
        return Err(run.bounds.interruption().map_or(failure, Failure::from));
    }
    let mut warnings = Vec::new();
    let taken = prepared.take_baseline(run, &mut warnings);
    for warning in warnings {
        recorder.warn(&warning.to_string());
    }
    Ok(taken?)
}

/// Of launches that come at once, one sets up while the others wait.
fn in_turn(run: &Run, tree: &Worktree, recorder: &mut Recorder) -> Result<(), Failure> {
    let spec = &run.spec;
    let (store, trace_id) = (&spec.site.store, &spec.site.trace_id);
    let failed = |problem| Failure::new(Reason::SetupFailed, problem);
    let turn = run
        .bounds
        .lock_dir(&store.lock_path(trace_id, "set-up").map_err(failed)?)
        .map_err(failed)?;
    let _turn =
        turn.ok_or_else(|| failed(Problem::new("another run is still setting the worktree up")))?;
    if !is_due(spec) {
        return Ok(());
    }
    bring_files(run, tree, recorder).map_err(failed)?;
    if let Some(commands) = &spec.set_up.commands {
        let mut log = |done: &Done| done.log(&spec.site.run, RunDir::SETUP);
        let mut warnings = Vec::new();
        let result = run_commands(
            run,
            &commands.value,
            &mut warnings,
            |line| recorder.stage("setup", &format!("set-up: {line}")),
            &mut log,
        );
        recorder.warn_of_each(&warnings, "warnings of the sandbox");
        let hint = format!(
            "{} has the output, and the trace's next run tries again",
            spec.site.run.file(RunDir::SETUP).display()
        );
        result.map_err(|problem| {
            failed(if problem.hint.is_some() {
                problem
            } else {
                problem.hint(hint)
            })
        })?;
    }
    store
        .change_worktree_note(trace_id, |note| note.set_up = Some(spec.set_up.digest()))
        .map_err(failed)
}

/// Copies the ignored files, and checks the submodules out.
fn bring_files(run: &Run, tree: &Worktree, recorder: &mut Recorder) -> Result<(), Problem> {
    let site = &run.spec.site;
    let (Some(main), Some(checkout)) = (
        Repository::containing(&site.root),
        Repository::at(&tree.path),
    ) else {
        return Err(Problem::new("the worktree is gone"));
    };
    // A confined agent may have written where a submodule is fetched from.
    if run.spec.set_up.has_submodules
        && !site.is_in_a_confined_tree()
        && site
            .store
            .worktree_note(&site.trace_id)
            .submodules_at
            .is_none()
    {
        recorder.stage("setup", "set-up: checking out the submodules");
        let git = review(run, &main, &run.bounds, None)?.guard(&checkout)?;
        let was_filled = git.has_nested_work(&site.store.dir, None)?;
        for problem in git.check_out_submodules(&main.top) {
            recorder.warn(&problem.to_string());
        }
        if !was_filled && run.bounds.interruption().is_none() {
            site.store.change_worktree_note(&site.trace_id, |note| {
                note.submodules_at = Some(Timestamp::now())
            })?;
        }
    }
    site.store.change_worktree_note(&site.trace_id, |note| {
        note.copied.extend(run.spec.set_up.copies.iter().cloned())
    })?;

    for path in &run.spec.set_up.copies {
        copy::into_worktree(path, &main.top, &tree.path)?;
    }
    Ok(())
}

/// Stops at the first that fails.
fn run_commands(
    run: &Run,
    commands: &Commands,
    warnings: &mut Vec<String>,
    mut announce: impl FnMut(&str),
    mut log: impl FnMut(&Done) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let spec = &run.spec;
    let all: Vec<&[String]> = commands.0.iter().map(Vec::as_slice).collect();
    let hosts = spec
        .confinement
        .as_ref()
        .map_or(&[][..], |confinement| &confinement.set_up_hosts);
    let chores = Chores::open(run, &all, hosts);
    let result = all.iter().try_for_each(|words| {
        announce(&text::shell_line(words));
        let done = chores.run(words, spec.set_up.timeout, "");
        let logged = log(&done);
        require_success(&done).and(logged)
    });
    warnings.extend(chores.close());
    result
}

fn require_success(done: &Done) -> Result<(), Problem> {
    if done.has_passed() {
        return Ok(());
    }
    let message = format!(
        "`{}` failed in the worktree ({})\n{}",
        done.command_line(),
        done.how(),
        done.last_output(SHOWN_LIMIT)
    );
    let mut problem = Problem::new(message.trim_end());
    match &done.end {
        End::NotStarted(cause) => problem.hint = cause.hint.clone(),
        End::TimedOut(limit) => {
            problem.hint = Some(format!(
                "if it needs longer than {}, raise `worktrees.setup_timeout`",
                duration::format(*limit)
            ))
        }
        _ => {}
    }
    Err(problem)
}

/// Runs the colony's `teardown` in the worktree of a spec that has no agent.
pub fn tear_down(spec: Spec) -> Result<(), Problem> {
    let Some(commands) = spec.set_up.teardown.clone() else {
        return Ok(());
    };
    let run = Run::unrecorded(spec, Cancel::default(), None)?;
    let _private_dir = files::private_dir(&run.spec)?;
    let run_dir = &run.spec.site.run.path;
    crate::base::files::private_dir(run_dir)?;
    let mut warnings = Vec::new();
    let result = run_commands(&run, &commands.value, &mut warnings, |_| {}, |_| Ok(()));
    let _ = fs::remove_dir_all(run_dir);
    for warning in warnings {
        tracing::warn!("{}", text::printable(&warning));
    }
    result
}
