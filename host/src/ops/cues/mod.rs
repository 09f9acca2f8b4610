//! Listing, checking and firing cues.

mod fire;
mod schedule;

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

pub use self::fire::{Firing, fire};
pub use self::schedule::Scheduler;
use crate::base::problem::{Findings, Problem, Result};
use crate::config::bee::Bee;
use crate::config::cue::Cue;
use crate::model::task::Task;
use crate::plan::Colony;
use crate::queue::route;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CueRow {
    pub id: String,
    pub description: String,
    /// The id of its standing trace.
    pub standing: Option<String>,
    pub schedule: Option<String>,
    pub next_at: Option<Timestamp>,
    pub errors: Vec<Problem>,
}

/// A cue as far as it can be read, with all that is wrong in it.
pub struct Examined {
    pub id: String,
    pub cue: Cue,
    pub findings: Findings,
}

pub fn examine_all(colony: &Colony) -> Vec<Examined> {
    let ids = colony.config.cue_ids();
    let bees = if ids.is_empty() {
        Vec::new()
    } else {
        colony.config.bees_as_they_are()
    };
    let mut all: Vec<Examined> = Vec::new();
    for id in ids {
        let mut findings = Findings::default();
        let cue = colony.config.cue(&id, &mut findings).unwrap_or_default();
        if findings.errors.is_empty() && cue.makes_a_task() {
            findings.take(check_bee(colony, &bees, &cue));
        }
        all.push(Examined { id, cue, findings });
    }
    refuse_shared_traces(&mut all);
    all
}

/// As [`examine_all`], with what would go wrong when a schedule fires. Such a cue may still run by hand.
fn rehearse_all(colony: &Colony) -> Vec<Examined> {
    let mut all = examine_all(colony);
    for Examined { cue, findings, .. } in &mut all {
        if findings.errors.is_empty() {
            findings.take(fire::rehearse(colony, cue));
        }
    }
    all
}

fn check_bee(colony: &Colony, bees: &[Bee], cue: &Cue) -> Result<(), Problem> {
    let Some(name) = &cue.bee else {
        return Ok(());
    };
    let task = Task {
        bee: Some(name.value.trim().into()),
        sector: cue.sector.clone(),
        ..Task::default()
    };
    if let Some(sector) = cue.sector.as_deref().and_then(crate::base::text::non_blank) {
        let in_the_file = crate::base::problem::Place::file(&cue.path);
        colony
            .config
            .manifest
            .sector(sector)
            .map_err(|problem| problem.or_at(Some(&in_the_file)))?;
    }
    route::check_task(colony, bees, &task).map_err(|problem| problem.at(&name.at))?;
    let has_a_worktree = |bee: &Bee| bee.worktree().is_some_and(|on| on.value);
    if cue.standing.is_some() && route::bee_for(colony, bees, &task).is_ok_and(has_a_worktree) {
        let problem =
            Problem::new("a standing trace is never merged, so its bee cannot have a worktree");
        return Err(problem
            .at(&name.at)
            .hint("choose another bee, or remove `standing`"));
    }
    Ok(())
}

fn refuse_shared_traces(all: &mut [Examined]) {
    let mut owners = HashMap::<String, Vec<String>>::new();
    for examined in all.iter() {
        if let Some(standing) = &examined.cue.standing {
            owners
                .entry(standing.value.trace.clone())
                .or_default()
                .push(examined.id.clone());
        }
    }
    for examined in all {
        if let Some(standing) = &examined.cue.standing
            && let ids @ [_, _, ..] = &owners[&standing.value.trace][..]
        {
            let problem = Problem::new(format!(
                "the cues {} have the same standing trace",
                ids.join(" and ")
            ));
            examined
                .findings
                .error(problem.at(&standing.at).hint("give each its own"));
        }
    }
}

/// A broken cue is listed too, with its errors.
pub fn list(colony: &Colony) -> Vec<CueRow> {
    let row = |Examined { id, cue, findings }| {
        let schedule = cue.schedule.map(|schedule| schedule.value);
        CueRow {
            id,
            description: cue.description,
            standing: cue.standing.map(|standing| standing.value.trace),
            next_at: schedule
                .as_ref()
                .and_then(|schedule| schedule.next_after(Timestamp::now())),
            schedule: schedule.map(|schedule| schedule.written),
            errors: findings.errors,
        }
    };
    rehearse_all(colony).into_iter().map(row).collect()
}

/// A sound cue, and the warnings about it.
pub fn find(colony: &Colony, id: &str) -> Result<(Cue, Vec<Problem>)> {
    let Some(examined) = examine_all(colony)
        .into_iter()
        .find(|examined| examined.id == id)
    else {
        return Err(Problem::not_found("cue", id, colony.config.cue_ids()).into());
    };
    Ok((examined.cue, examined.findings.into_result()?))
}

/// Adds what is wrong with any cue to `findings`.
pub fn check(colony: &Colony, findings: &mut Findings) {
    findings.warnings.extend(colony.config.stray_cues());
    for examined in rehearse_all(colony) {
        findings.errors.extend(examined.findings.errors);
        findings.warnings.extend(examined.findings.warnings);
    }
}
