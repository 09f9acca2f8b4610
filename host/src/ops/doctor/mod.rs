//! Checking a whole colony at once. It starts no process that the colony names, unless asked to probe.

mod advice;
mod probe;
mod proposals;
mod roster;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use probe::{Probed, probe};
pub use roster::{BeeRow, roster, users_of};

use self::advice::advice;
use self::proposals::Proposals;
use crate::base::problem::{Findings, Place, Problem, Result};
use crate::config::profile;
use crate::plan::attribution::{Attribution, attribution};
use crate::plan::view::PlanView;
use crate::plan::{Colony, Plan, Request, Settings};
use crate::yaml;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// There is no error.
    pub ok: bool,
    pub root: PathBuf,
    pub home: Option<PathBuf>,
    pub profile: Option<ChosenProfile>,
    pub committed_profiles: Vec<String>,
    pub machine_profiles: Vec<String>,
    pub bees: Vec<BeeRow>,
    pub agents: Vec<Probed>,
    #[serde(flatten)]
    pub findings: Findings,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChosenProfile {
    pub name: String,
    pub chosen_by: String,
}

/// One bee's launch, with who set what.
pub struct Explanation {
    pub plan: Plan,
    /// Its warnings include doctor's advice.
    pub view: PlanView,
    /// The view's `attribution`, in the order for people.
    pub settings: Vec<(String, Attribution)>,
    pub agent: Option<Probed>,
    pub errors: Vec<Problem>,
}

pub fn explain(colony: &Colony, role: &str, with_probe: bool) -> Result<Explanation> {
    let plan = colony.plan(Request::bee(role))?;
    let mut findings = Findings::default();
    findings.warnings.extend_from_slice(&plan.spec.warnings);
    findings.warnings.extend(advice(colony, &plan));
    if plan.spec.confinement.is_some() {
        try_the_sandbox(&plan, &mut findings);
    }
    let agent = if with_probe {
        probe(&plan, &mut findings)
    } else {
        None
    };
    Ok(Explanation {
        view: PlanView::new(&plan.spec, &plan.invocation, &findings.warnings),
        settings: attribution(&plan.spec, &plan.invocation),
        plan,
        agent,
        errors: findings.errors,
    })
}

/// Checks the colony at or above `path`.
pub fn check(path: &Path, settings: &Settings, with_probes: bool) -> Result<Report> {
    let (colony, mut findings) = Colony::examine(path, settings)?;
    super::settler(&colony).sweep();
    let config = &colony.config;
    let committed_profiles = profile::committed_names(config);
    let machine_profiles = profile::machine_names(config);

    check_shared_files(&colony, &mut findings);
    for name in committed_profiles.iter().chain(&machine_profiles) {
        if name != colony.profile_name()
            && let Some(found) = findings.take(colony.examine_profile(name))
        {
            findings.errors.extend(found.errors);
        }
    }
    check_machine_files(&colony, &mut findings);
    let agents = check_bees(&colony, with_probes, &mut findings);
    findings.remove_repeats();

    let profile = config.profile.as_ref().map(|profile| ChosenProfile {
        name: profile.name.clone(),
        chosen_by: profile.chosen_by.clone(),
    });
    Ok(Report {
        ok: findings.errors.is_empty(),
        root: config.root.clone(),
        home: config.home.dir.clone().filter(|dir| dir.is_dir()),
        profile,
        committed_profiles,
        machine_profiles,
        bees: roster(&colony),
        agents,
        findings,
    })
}

fn check_shared_files(colony: &Colony, findings: &mut Findings) {
    let config = &colony.config;
    findings.warnings.extend(config.manifest.not_acted_on());
    findings.warnings.extend(config.home.not_acted_on());
    super::cues::check(colony, findings);
    super::skills::check_all(colony, findings);
    findings.take(crate::queue::closing::check(colony));
    findings.errors.extend(colony.prompts().check_partials());
    for pin in &colony.catalog.lock.pins {
        findings.take(colony.catalog.load_pin(pin));
    }
}

/// Reads the adapter files that no bee uses too, and warns of those that name no adapter.
fn check_machine_files(colony: &Colony, findings: &mut Findings) {
    let config = &colony.config;
    for home in [config.home.dir.as_deref(), config.machine_profile_dir()] {
        let Some(home) = home else { continue };
        let dir = home.join("adapters");
        for stem in yaml::stems(&dir) {
            config.adapter_files(&[&stem], findings);
            if let Err(problem) = colony.catalog.require(&stem) {
                let file = dir.join(format!("{stem}.yaml"));
                findings.warn(problem.at(&Place::file(file)));
            }
        }
    }
}

/// Gives the agents that were probed.
fn check_bees(colony: &Colony, with_probes: bool, findings: &mut Findings) -> Vec<Probed> {
    let mut agents = Vec::new();
    let mut probed_launches = HashSet::new();
    let mut proposals = Proposals::default();
    let mut has_tried_the_sandbox = false;
    for role in colony.bees() {
        let Some(plan) = colony.resolve(Request::bee(role), findings) else {
            continue;
        };
        findings.warnings.extend(advice(colony, &plan));
        proposals.note(&plan.spec.bee);
        if plan.spec.confinement.is_some() && !has_tried_the_sandbox {
            has_tried_the_sandbox = true;
            try_the_sandbox(&plan, findings);
        }

        let agent = &plan.spec.agent;
        let launch = (
            agent.adapter.id().to_owned(),
            agent.form,
            agent.with_executable(&[]),
        );
        if with_probes && probed_launches.insert(launch) {
            agents.extend(probe(&plan, findings));
        }
    }
    findings.warnings.extend(proposals.unanswered());
    agents
}

/// Only bubblewrap and this binary run in it, and nothing that the colony names.
fn try_the_sandbox(plan: &Plan, findings: &mut Findings) {
    let spec = &plan.spec;
    if let Err(problem) = crate::sandbox::try_out(&spec.environ, &spec.runner) {
        findings.error(problem.at_some(spec.agent.params.sandbox.switch.place()));
    }
}
