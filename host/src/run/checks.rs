//! Running a bee's checks on what its agent has left.

use super::Run;
use super::chores::{Chores, Done, End};
use super::recorder::Recorder;
use super::verify::Flaw;
use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::model::outcome::{Failure, Reason};
use crate::model::proof::Gate;
use crate::store::RunDir;

/// How much of a failed check's output is in the error, and how much the agent is given.
const SHOWN_LIMIT: usize = 2 << 10;
const TOLD_LIMIT: usize = 8 << 10;

/// Runs them in order, up to the first that does not pass.
pub(super) fn run_all(
    run: &Run,
    summary: &str,
    recorder: &mut Recorder,
) -> (Vec<Gate>, Result<(), Flaw>) {
    let checks = &run.spec.proof.checks;
    let commands: Vec<&[String]> = checks
        .iter()
        .map(|check| check.value.words.as_slice())
        .collect();
    recorder.pause(None);
    let chores = Chores::open(run, &commands, &[]);
    let mut gates = Vec::new();
    let mut verdict = Ok(());
    for (index, check) in checks.iter().enumerate() {
        let line = text::shell_line(&check.value.words);
        recorder.stage(
            "checks",
            &format!("check {} of {}: {line}", index + 1, checks.len()),
        );
        let done = chores.run(&check.value.words, check.value.timeout, summary);
        let log_start = recorder.run_dir.size(RunDir::CHECKS);
        let logged = done.log(&recorder.run_dir, RunDir::CHECKS);
        if let End::Interrupted(interruption) = done.end {
            verdict = Err(Failure::from(interruption).into());
            break;
        }
        let gate = gate(
            &done,
            logged.is_ok().then_some(log_start),
            &recorder.run_dir,
        );
        if !gate.passed {
            verdict = Err(flaw(&done, &gate, logged.err()));
        }
        gates.push(gate);
        if verdict.is_err() {
            break;
        }
    }
    recorder.warn_of_each(&chores.close(), "warnings of the sandbox");
    (gates, verdict)
}

/// `log_start` is where its output starts in the log, if that could be written.
fn gate(done: &Done, log_start: Option<u64>, run_dir: &RunDir) -> Gate {
    let is_logged = log_start.is_some();
    let (reason, exit_code) = match &done.end {
        End::Exited(exit) if done.has_passed() => ((!is_logged).then_some("log"), exit.code),
        End::Exited(exit) if exit.code.is_some() => (Some("exit"), exit.code),
        End::Exited(_) => (Some("signal"), None),
        End::TimedOut(_) | End::Interrupted(_) => (Some("timeout"), None),
        End::NotStarted(_) => (Some("exec"), None),
    };
    let line = done.command_line();
    let summary = match reason {
        None => format!("checks passed: {line}"),
        Some("log") => format!("checks failed (no log): {line}"),
        Some(_) => format!("checks failed ({}): {line}", done.how()),
    };
    Gate {
        command: done.words.clone(),
        passed: reason.is_none(),
        exit_code: exit_code.unwrap_or(-1),
        duration_ms: duration::millis(done.took),
        timed_out: matches!(done.end, End::TimedOut(_)),
        truncated: done.is_cut,
        log_path: run_dir.file(RunDir::CHECKS),
        log_range: log_start.map(|start| (start, run_dir.size(RunDir::CHECKS))),
        reason: reason.map(String::from),
        signal: done.signal_name(),
        summary,
    }
}

/// Only a check that ran says anything about the work, so only such a one is sent for repair.
fn flaw(done: &Done, gate: &Gate, unlogged: Option<Problem>) -> Flaw {
    let message = format!("{}\n{}", gate.summary, done.last_output(SHOWN_LIMIT));
    let mut problem = Problem::new(message.trim_end())
        .hint(format!("{} has the output", gate.log_path.display()));
    let mut how = format!("failed ({})", done.how());
    match (&done.end, unlogged) {
        (End::NotStarted(cause), _) => {
            problem.hint = cause.hint.clone();
            return Failure::new(Reason::ChecksFailed, problem).into();
        }
        (_, Some(cause)) => {
            return Failure::new(Reason::ChecksFailed, problem.hint(cause.to_string())).into();
        }
        (End::TimedOut(limit), None) => {
            how = format!("did not end within {}", duration::format(*limit));
            problem = problem.hint(format!(
                "it {how}; if it needs longer, raise the check's `timeout`"
            ));
        }
        _ => {}
    }
    let repair = format!(
        "The task is not done: the check `{}` {how}. Its output ends with:\n\n{}\n\nFix the cause. Do not weaken, skip or remove a test to make it pass.",
        done.command_line(),
        done.last_output(TOLD_LIMIT)
    );
    Flaw::mendable(Reason::ChecksFailed, problem, repair)
}
