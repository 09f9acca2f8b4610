//! `paseka bee compare`.

use std::time::Duration;

use super::global::Global;
use super::launch_args::RunFlags;
use super::supervise::on_ending_signals;
use super::{cells, output};
use crate::base::bounds::Cancel;
use crate::base::problem::Result;
use crate::base::{duration, text};
use crate::model::outcome::Status;
use crate::ops::compare::{self, Compared};
use crate::plan::Request;

#[derive(clap::Args)]
#[command(mut_arg("trace", |its_own| its_own.hide(true)), mut_arg("worktree", |its_own| its_own.hide(true)))]
pub struct Args {
    /// A bee from `paseka bee list`
    role: String,
    /// The profiles to compare, with commas between them
    #[arg(long, value_name = "NAMES", value_delimiter = ',', required = true)]
    profiles: Vec<String>,
    /// Run each profile this many times
    #[arg(long, value_name = "N", default_value_t = 1)]
    times: usize,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let colony = global.colony()?;
    let request = args.flags.apply(Request::bee(args.role))?;
    let entrants = compare::plan(&colony, &request, &args.profiles, args.times)?;
    let checks = entrants
        .first()
        .map_or(0, |entrant| entrant.plan.spec.proof.checks.len());
    let runs: Vec<Cancel> = entrants
        .iter()
        .map(|entrant| entrant.cancel.clone())
        .collect();
    on_ending_signals(move || runs.iter().for_each(Cancel::request))?;
    let results = compare::run(entrants, |profile, handle| {
        if !global.json {
            output::aside(format!(
                "{profile} has started: paseka session follow {}",
                handle.agent_id
            ));
        }
    })?;
    if global.json {
        output::json(&results);
    } else {
        show(&results, checks);
    }
    let has = |status| results.iter().any(|result| result.outcome.status == status);
    Ok(if has(Status::Cancelled) {
        super::CANCELLED
    } else {
        super::exit_code_of(has(Status::Completed))
    })
}

fn show(results: &[Compared], checks: usize) {
    for result in results {
        for warning in result.outcome.warnings.iter().chain(&result.outcome.error) {
            output::warn(format!("{}: {}", result.profile, text::title(warning, 300)));
        }
    }
    let header = [
        "PROFILE", "RESULT", "CHECKS", "ATTEMPTS", "LINES", "TOKENS", "COST", "TOOK", "TRACE",
    ];
    output::table(header, results.iter().map(|result| row(result, checks)));
    output::plain(format!("\n{}", verdict(results, checks)));
}

fn row(
    Compared {
        profile, outcome, ..
    }: &Compared,
    checks: usize,
) -> [String; 9] {
    let mut result = text::name_of(&outcome.status);
    if let Some(why) = outcome
        .cause
        .as_ref()
        .map(text::name_of)
        .or(outcome.reason.as_ref().map(text::name_of))
    {
        result += &format!(" ({why})");
    }
    [
        profile.clone(),
        result,
        format!("{}/{checks}", compare::checks_passed(outcome)),
        outcome.attempts.len().to_string(),
        cells::changed(outcome.changed),
        cells::tokens(&outcome.usage),
        cells::cost(&outcome.usage, outcome.cost_unknown),
        duration::rounded(Duration::from_millis(outcome.duration_ms)),
        outcome.trace_id.clone(),
    ]
}

fn verdict(results: &[Compared], checks: usize) -> String {
    if let Some(best) = results.iter().find(|result| result.winner) {
        return format!(
            "The winner is {}, in {}.",
            best.profile,
            output::path(&best.outcome.workspace)
        );
    }
    let why = if checks == 0 {
        "the bee has no checks to judge by; give it some with `--check`"
    } else if results
        .iter()
        .all(|result| result.outcome.status != Status::Completed)
    {
        "no run has passed"
    } else {
        "several runs have passed, and their costs are equal or not known"
    };
    format!("There is no winner: {why}.")
}
