//! Giving one task to several profiles at once, and ranking what comes of it.

use std::cmp::Reverse;

use serde::Serialize;

use crate::base::bounds::{Bounds, Cancel};
use crate::base::id;
use crate::base::problem::{Findings, Kind, Problem, Result};
use crate::git::{Git, Repository};
use crate::model::outcome::{Outcome, Status};
use crate::plan::{Colony, Plan, Request};
use crate::run::{self, Handle};
use crate::store::Summary;

/// Each is an agent with a worktree, and all run at once.
const MOST_RUNS: usize = 32;
/// A compared run's trace has this, the comparison's id, a dash and the run's number.
const TRACE_PREFIX: &str = "compare-";

/// One run that is ready to start.
pub struct Entrant {
    pub profile: String,
    pub cancel: Cancel,
    pub plan: Plan,
}

#[derive(Serialize)]
pub struct Compared {
    pub profile: String,
    /// At most one run has this.
    pub winner: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// Plans every run, so that none starts unless all can. Each has a trace of its own, from one commit.
pub fn plan(
    colony: &Colony,
    request: &Request,
    profiles: &[String],
    times: usize,
) -> Result<Vec<Entrant>> {
    check_request(request, profiles.len().saturating_mul(times))?;
    let commit = common_commit(colony, request)?;
    let comparison = id::new();
    let mut entrants = Vec::new();
    for name in profiles.iter().map(|name| name.trim()) {
        let mut findings = Findings::default();
        let with_profile = colony.with_profile(name, &mut findings);
        findings.into_result()?;
        let Some(with_profile) = with_profile else {
            continue;
        };
        for _ in 0..times {
            let trace_id = format!("{TRACE_PREFIX}{comparison}-{}", entrants.len() + 1);
            let mut own = request.clone().trace(trace_id).base(&commit).no_bus(true);
            own.no_fallback = true;
            let plan = with_profile.plan(own)?;
            if let Some(problem) = plan.spec.missing_task.as_ref().or(plan
                .invocation
                .executable
                .as_ref()
                .err())
            {
                return Err(problem.clone().into());
            }
            entrants.push(Entrant {
                profile: name.into(),
                cancel: Cancel::default(),
                plan,
            });
        }
    }
    Ok(entrants)
}

fn check_request(request: &Request, runs: usize) -> Result<(), Problem> {
    if request.trace.is_some() || request.overrides.worktree == Some(false) {
        let problem = Problem::of(
            Kind::Usage,
            "each compared run has a trace and a worktree of its own",
        );
        return Err(
            problem.hint("leave `--trace` and `--worktree` out; `--base` says where they start")
        );
    }
    if !(1..=MOST_RUNS).contains(&runs) {
        let problem = Problem::of(
            Kind::Usage,
            format!("that is {runs} runs, and a comparison has from 1 to {MOST_RUNS}"),
        );
        return Err(problem.hint("change `--profiles` or `--times`"));
    }
    Ok(())
}

fn common_commit(colony: &Colony, request: &Request) -> Result<String, Problem> {
    let base = request.overrides.base.as_deref().unwrap_or("HEAD");
    let no_commit = || {
        Problem::of(
            Kind::NotFound,
            format!("a comparison starts from `{base}`, and git knows no such commit here"),
        )
        .hint("commit first, or correct `--base`")
    };
    let main = Repository::containing(colony.root()).ok_or_else(no_commit)?;
    let git = Git::new(
        &colony.environ,
        &colony.runner,
        &main.top,
        &Bounds::default(),
    )?;
    git.commit_of(base)?.ok_or_else(no_commit)
}

/// Runs them all, and gives the best first. If one is refused after all, the others are cancelled.
pub fn run(
    entrants: Vec<Entrant>,
    mut on_start: impl FnMut(&str, &Handle),
) -> Result<Vec<Compared>, Problem> {
    let mut started = Vec::new();
    for Entrant {
        profile,
        cancel,
        plan,
    } in entrants
    {
        let handle = run::start(
            plan,
            run::Options {
                cancel,
                ..run::Options::default()
            },
        )?;
        on_start(&profile, &handle);
        started.push((profile, handle));
    }
    let mut results = Vec::new();
    for (profile, handle) in started {
        results.push(Compared {
            profile,
            winner: false,
            outcome: handle.wait(),
        });
    }
    rank(&mut results);
    Ok(results)
}

/// A comparison as its records have it.
#[derive(Default, Serialize)]
pub struct Recorded {
    /// The best first.
    pub ended: Vec<Compared>,
    pub running: Vec<Summary>,
}

/// The id of the comparison that made a trace, if one did.
pub fn comparison_of(trace_id: &str) -> Option<&str> {
    let (comparison, number) = trace_id.strip_prefix(TRACE_PREFIX)?.rsplit_once('-')?;
    number.parse::<usize>().is_ok().then_some(comparison)
}

/// `None` if there is no such comparison.
pub fn recorded(colony: &Colony, comparison: &str) -> Option<Recorded> {
    id::check_name("comparison", comparison).ok()?;
    let mut recorded = Recorded::default();
    for number in 1..=MOST_RUNS {
        let runs = colony
            .store
            .folders(&format!("{TRACE_PREFIX}{comparison}-{number}"));
        let Some((run, meta)) = runs.iter().find_map(|run| Some((run, run.meta()?))) else {
            continue;
        };
        match run.outcome() {
            Some(outcome) => recorded.ended.push(Compared {
                profile: meta.profile,
                winner: false,
                outcome,
            }),
            None => recorded.running.extend(run.summary()),
        }
    }
    rank(&mut recorded.ended);
    if !recorded.running.is_empty() {
        recorded
            .ended
            .iter_mut()
            .for_each(|result| result.winner = false);
    }
    let is_empty = recorded.ended.is_empty() && recorded.running.is_empty();
    (!is_empty).then_some(recorded)
}

/// By checks, then by cost. A cost that is not fully known comes after those that are.
fn rank(results: &mut [Compared]) {
    results.sort_by_key(|result| {
        let outcome = &result.outcome;
        let cost = (
            outcome.cost_unknown,
            outcome.usage.cost_usd_ticks,
            outcome.usage.tokens(),
        );
        (
            outcome.status != Status::Completed,
            Reverse(checks_passed(outcome)),
            cost,
        )
    });
    let has_passed = |result: &&Compared| {
        result.outcome.status == Status::Completed && result.outcome.gate.is_some()
    };
    let passed: Vec<&Outcome> = results
        .iter()
        .filter(has_passed)
        .map(|result| &result.outcome)
        .collect();
    let has_a_winner = match passed.as_slice() {
        [] => false,
        [_] => true,
        [first, second, ..] => {
            passed.iter().all(|outcome| !outcome.cost_unknown)
                && first.usage.cost_usd_ticks < second.usage.cost_usd_ticks
        }
    };
    if let Some(first) = results.first_mut() {
        first.winner = has_a_winner;
    }
}

pub fn checks_passed(outcome: &Outcome) -> usize {
    let checks = outcome
        .attempts
        .last()
        .into_iter()
        .flat_map(|attempt| &attempt.checks);
    checks.filter(|gate| gate.passed).count()
}
