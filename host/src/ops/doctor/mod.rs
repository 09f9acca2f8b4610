//! Checking a whole colony at once. It starts no process that the colony names, unless asked to probe.

mod probe;
mod roster;

use std::collections::HashSet;

use serde::Serialize;

pub use probe::{Probed, probe};
pub use roster::{BeeRow, roster};

use crate::base::problem::{Findings, Problem};
use crate::config::profile;
use crate::model::event::{BARE_PROPOSAL, EventType, Proposal};
use crate::plan::Form;
use crate::{Colony, LaunchPlan, Request};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// There is no error.
    pub ok: bool,
    pub root: std::path::PathBuf,
    pub home: Option<std::path::PathBuf>,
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

/// `findings` is what opening the colony found.
pub fn check(colony: &Colony, mut findings: Findings, with_probes: bool) -> Report {
    let config = &colony.config;
    let of_profiles = config.profile_files().flat_map(|file| file.not_acted_on());
    findings.warnings.extend(
        config
            .manifest
            .not_acted_on()
            .into_iter()
            .chain(config.home.not_acted_on())
            .chain(of_profiles),
    );
    findings.errors.extend(colony.prompts().check_partials());
    findings.errors.extend(
        colony
            .catalog
            .lock
            .pins
            .iter()
            .filter_map(|pin| colony.catalog.load_pin(pin).err()),
    );

    let [committed_profiles, machine_profiles] = profile::available(config);
    for name in committed_profiles
        .iter()
        .chain(&machine_profiles)
        .filter(|name| *name != colony.profile_name())
    {
        let errors = findings
            .take(colony.examine_profile(name))
            .map(|found| found.errors);
        findings.errors.extend(errors.into_iter().flatten());
    }
    check_machine_files(colony, &mut findings);

    let (mut agents, mut probed) = (Vec::new(), HashSet::new());
    let mut proposals = Proposals::default();
    for role in colony.bees() {
        let Some(plan) = colony.resolve(Request::bee(role), &mut findings) else {
            continue;
        };
        findings.warnings.extend(advice(colony, &plan));
        proposals.note(&plan);
        if with_probes
            && probed.insert((
                plan.adapter.id().to_owned(),
                plan.provider.binary.get().cloned(),
                plan.prefix.clone(),
                plan.form == Form::Params,
            ))
        {
            agents.extend(probe(&plan).inspect(|agent| agent.judge(&plan, &mut findings)));
        }
    }
    findings.warnings.extend(proposals.unanswered());
    for problems in [&mut findings.errors, &mut findings.warnings] {
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert(problem.clone()));
    }
    Report {
        ok: findings.errors.is_empty(),
        root: config.root.clone(),
        home: config.home.dir.clone().filter(|dir| dir.is_dir()),
        profile: config.profile.as_ref().map(|profile| ChosenProfile {
            name: profile.name.clone(),
            chosen_by: profile.chosen_by.clone(),
        }),
        committed_profiles,
        machine_profiles,
        bees: roster(colony),
        agents,
        findings,
    }
}

/// Reads the adapter files that no bee uses too, and warns of those that name no adapter.
fn check_machine_files(colony: &Colony, findings: &mut Findings) {
    let config = &colony.config;
    let of_profile = config
        .profile
        .iter()
        .filter_map(|profile| profile.machine_dir.as_ref());
    for dir in config
        .home
        .dir
        .iter()
        .chain(of_profile)
        .map(|dir| dir.join("adapters"))
    {
        for stem in crate::yaml::stems(&dir) {
            config.adapter_files(&[&stem], findings);
            let unknown =
                colony.catalog.require(&stem).err().map(|problem| {
                    problem.at(&crate::Place::file(dir.join(format!("{stem}.yaml"))))
                });
            findings.warnings.extend(unknown);
        }
    }
}

/// What a launch would warn of, and what only doctor mentions because it may well be meant.
/// The resolver's own warnings are not repeated.
pub fn advice(colony: &Colony, plan: &LaunchPlan) -> Vec<Problem> {
    let (bee, about) = (&plan.bee, plan.adapter.about());
    let file = crate::Place::file(&bee.path);
    let placed = |problem: Problem| problem.or_at(Some(&file));
    let own = plan
        .standing_warnings()
        .into_iter()
        .filter(|warning| !plan.warnings.contains(warning))
        .map(placed);
    let mut advice: Vec<Problem> = own
        .chain(plan.assumptions.iter().cloned())
        .chain(bee.not_acted_on())
        .collect();

    if plan.form == Form::Params
        && about.maps(crate::adapter::Param::Yolo)
        && plan.merged.yolo.declared().is_none()
        && !plan.merged.plan.is_on()
    {
        let message =
            "no layer declares `yolo`, so it is off: what the agent asks permission for is refused";
        advice.push(
            Problem::new(message)
                .at(&file)
                .hint("write `yolo: false` if that is meant, or `yolo: true`"),
        );
    }
    let key = plan
        .launch
        .credential
        .as_ref()
        .filter(|_| plan.provider.api_key_env.get().is_none());
    if let Some(name) = key.filter(|name| {
        plan.environ
            .get(name)
            .or(plan.base_env.get(name).as_deref())
            .is_none()
    }) {
        let hint = "export it or set `api_key_env`, unless the agent has a login of its own";
        advice.push(
            Problem::new(format!(
                "the credential {name} of `{}` is not set",
                about.id
            ))
            .hint(hint),
        );
    }
    if let Some(required) = bee
        .completion_contract
        .required
        .first()
        .filter(|_| !plan.launch.can_emit_events)
    {
        let message = format!(
            "the completion contract is out of reach: with these params `{}` may not run `paseka event emit`",
            about.id
        );
        advice.push(
            Problem::new(message)
                .at(&required.at)
                .hint("set `yolo: true` and no `plan`, or choose another adapter"),
        );
    }
    let general = colony
        .config
        .profile_files()
        .filter_map(|file| file.adapter.as_ref())
        .last();
    if let Some(general) =
        general.filter(|general| bee.command.is_some() && general.value != about.id)
    {
        advice.push(
            Problem::new(format!(
                "the profile's `adapter` passes over `{}`, which has its own `command`",
                bee.name
            ))
            .at(&general.at),
        );
    }

    for pattern in bee
        .publishes
        .iter()
        .cloned()
        .chain(bee.subscribed())
        .filter(|pattern| pattern.value.kind.as_deref() == Some(BARE_PROPOSAL))
    {
        advice.push(
            Problem::new(format!("`{BARE_PROPOSAL}` is deprecated"))
                .at(&pattern.at)
                .hint(format!("use `{}`", Proposal::Isolated.kind())),
        );
    }
    advice
}

/// Which proposals are made, and which are reviewed.
#[derive(Default)]
struct Proposals {
    made: Vec<(Proposal, crate::Place)>,
    reviewed: [bool; 2],
    any_subscriber: bool,
}

impl Proposals {
    fn note(&mut self, plan: &LaunchPlan) {
        let bee = &plan.bee;
        self.made.extend(
            bee.publishes
                .iter()
                .filter_map(|pattern| Some((pattern.value.proposal()?, pattern.at.clone()))),
        );
        self.any_subscriber |= !bee.subscribes.is_empty();
        for proposal in [Proposal::Isolated, Proposal::Root] {
            self.reviewed[proposal as usize] |=
                bee.subscribes(EventType::Mutation, proposal.kind());
        }
    }

    /// A colony with no subscriptions is run by hand, and needs no reviewer.
    fn unanswered(&self) -> impl Iterator<Item = Problem> {
        let unanswered = self
            .made
            .iter()
            .filter(|(proposal, _)| self.any_subscriber && !self.reviewed[*proposal as usize]);
        unanswered.map(|(proposal, at)| {
            Problem::new(format!("no bee subscribes to `{}`", proposal.kind()))
                .at(at)
                .hint("add a guard bee, or review its changes yourself")
        })
    }
}
