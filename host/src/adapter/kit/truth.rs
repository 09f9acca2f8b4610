//! The suite's checks that an outcome is true: to the agent's silence, its cause and its answer.

use std::path::Path;

use super::case::{Case, Turn};
use super::drive;
use crate::adapter::Adapter;
use crate::adapter::contract::{Ending, Verdict};

const CAUSE: &str = "Your login has expired";

/// An agent that prints nothing of its protocol has done nothing, whatever its exit code.
pub fn empty_turn(adapter: &Adapter, plain: &Case) -> Result<(), String> {
    let Ok(trace) = drive::play(adapter, plain, Path::new(""), usize::MAX)? else {
        return Ok(());
    };
    if trace.launch.structured && trace.verdict.is_some_and(|verdict| is_completed(&verdict)) {
        return Err("it reports success although the agent printed nothing".into());
    }
    Ok(())
}

pub fn named_cause(adapter: &Adapter, plain: &Case) -> Result<(), String> {
    let case = Case {
        exchange: Some(vec![Turn::Stderr(CAUSE.into()), Turn::Exit(1)]),
        ..plain.clone()
    };
    let Some(verdict) = verdict_of(adapter, &case, Path::new("")) else {
        return Ok(());
    };
    let mut words = verdict.error.iter().chain(&verdict.hint);
    if !is_completed(&verdict) && !words.any(|text| text.contains(CAUSE)) {
        return Err("neither its error nor its hint has what the agent wrote to stderr".into());
    }
    Ok(())
}

/// Plays a case that completes again, with an agent that exits with 1 after its answer.
pub fn kept_answer(adapter: &Adapter, case: &Case, folder: &Path) -> Result<(), String> {
    let Some(good) = verdict_of(adapter, case, folder) else {
        return Ok(());
    };
    if !is_completed(&good) || case.given.chat {
        return Ok(());
    }
    match verdict_of(adapter, &with_crash(case), folder) {
        Some(crashed) if crashed.text != good.text => Err(format!(
            "`{}` loses its answer if the agent then exits with 1; keep it in the outcome's text",
            case.name
        )),
        _ => Ok(()),
    }
}

fn with_crash(case: &Case) -> Case {
    let mut case = case.clone();
    if let Some(recording) = &mut case.recording {
        recording.exit = Some(1);
        recording.signal = None;
    }
    let turns = case.exchange.get_or_insert_default();
    for turn in turns.iter_mut() {
        if matches!(turn, Turn::Exit(_)) {
            *turn = Turn::Exit(1);
        }
    }
    turns.push(Turn::Exit(1));
    case
}

fn verdict_of(adapter: &Adapter, case: &Case, folder: &Path) -> Option<Verdict> {
    let played = drive::play(adapter, case, folder, usize::MAX).ok()?;
    played.ok()?.verdict
}

fn is_completed(verdict: &Verdict) -> bool {
    verdict.ending == Ending::Completed
}
