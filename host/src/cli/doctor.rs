//! `paseka doctor`.

use serde::Serialize;

use super::bee::launch_rows;
use super::global::Global;
use super::output::{self, BAD, GOOD, paint};
use crate::base::problem::{Findings, Problem, Result};
use crate::base::text;
use crate::ops::doctor::{self, Probed, Report};
use crate::plan::merge::origin::Origin;
use crate::plan::view::PlanView;
use crate::{Colony, Request};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paseka doctor --probe\n  paseka --profile local doctor --explain builder"
)]
pub struct Args {
    /// Show each of this bee's settings, who set it and what that overrode
    #[arg(long, value_name = "ROLE")]
    explain: Option<String>,
    /// Also run each agent with --version, without credentials
    #[arg(long)]
    probe: bool,
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    if let Some(role) = &args.explain {
        return explain(&global.colony()?, role, args.probe, global.json);
    }
    let (colony, findings) = Colony::examine(global.start(), &global.settings()?)?;
    colony.store.sweep();
    let report = doctor::check(&colony, findings, args.probe);
    if global.json {
        output::json(&report)
    } else {
        show(&report)
    }
    Ok(if report.ok { 0 } else { super::FAILED })
}

fn show(report: &Report) {
    let list = |names: &[String]| {
        if names.is_empty() {
            "none".into()
        } else {
            names.join(", ")
        }
    };
    let profile = report.profile.as_ref().map_or("none".into(), |profile| {
        format!(
            "{}, chosen by {}",
            profile.name,
            output::near(&profile.chosen_by)
        )
    });
    let rows = [
        ["colony".into(), report.root.display().to_string()],
        [
            "home".into(),
            report
                .home
                .as_ref()
                .map_or("none".into(), |home| home.display().to_string()),
        ],
        [
            "profile".into(),
            format!(
                "{profile} (committed: {}; machine: {})",
                list(&report.committed_profiles),
                list(&report.machine_profiles)
            ),
        ],
        ["bees".into(), report.bees.len().to_string()],
    ];
    output::table(
        [""; 2],
        rows.into_iter().chain(report.agents.iter().map(agent_row)),
    );
    let Findings { errors, warnings } = &report.findings;
    output::line("");
    warnings
        .iter()
        .for_each(|warning| output::line(output::warning_line(&warning.to_string())));
    errors
        .iter()
        .for_each(|error| output::line(output::error_text(error)));
    let count = |problems: &[Problem], noun| {
        format!(
            "{} {noun}{}",
            problems.len(),
            if problems.len() == 1 { "" } else { "s" }
        )
    };
    output::line(paint(
        if report.ok { GOOD } else { BAD },
        format!("{}, {}", count(errors, "error"), count(warnings, "warning")),
    ));
}

fn agent_row(agent: &Probed) -> [String; 2] {
    let version = agent.version.map_or("version unknown".into(), String::from);
    let known = [
        ("minimum", agent.min_version),
        ("tested", agent.tested_version),
    ]
    .map(|(label, version)| version.map(|version| format!(", {label} {version}")));
    [
        "agent".into(),
        format!(
            "{}: {} is {version}{}",
            agent.adapter,
            agent.executable.display(),
            known.into_iter().flatten().collect::<String>()
        ),
    ]
}

fn explain(colony: &Colony, role: &str, probe: bool, json: bool) -> Result<u8> {
    #[derive(Serialize)]
    struct Explained<'a> {
        #[serde(flatten)]
        view: &'a PlanView,
        agent: &'a Option<Probed>,
        errors: &'a [Problem],
    }
    let plan = colony.plan(Request::bee(role))?;
    let mut findings = Findings {
        warnings: [plan.warnings.clone(), doctor::advice(colony, &plan)].concat(),
        ..Findings::default()
    };
    let agent = probe
        .then(|| doctor::probe(&plan))
        .flatten()
        .inspect(|agent| agent.judge(&plan, &mut findings));
    let view = PlanView {
        warnings: findings.warnings.iter().map(Problem::to_string).collect(),
        ..plan.view()
    };
    if json {
        output::json(&Explained {
            view: &view,
            agent: &agent,
            errors: &findings.errors,
        });
    } else {
        let by = |origin: &Origin| {
            if origin.at.is_none() && origin.via.is_none() {
                String::new()
            } else {
                output::near(&origin.to_string())
            }
        };
        let row = |field: &str, value: String, origin: &Origin| {
            [
                field.into(),
                text::clip(&value, 56).into_owned(),
                text::name_of(&origin.layer),
                by(origin),
            ]
        };
        let rows = plan.attribution().into_iter().flat_map(|(field, set)| {
            let alias = set.alias.iter().map(|alias| {
                row(
                    "  alias",
                    format!("{} -> {}", alias.name, alias.target.value),
                    &alias.target.origin,
                )
            });
            let overrode = set
                .overrode
                .iter()
                .map(|loser| row("  overrode", loser.value.to_string(), &loser.origin));
            [row(
                &field,
                set.winner.value.to_string(),
                &set.winner.origin,
            )]
            .into_iter()
            .chain(alias)
            .chain(overrode)
            .collect::<Vec<_>>()
        });
        output::table(["FIELD", "VALUE", "LAYER", "SET BY"], rows);
        output::line("");
        output::table(
            [""; 2],
            launch_rows(&view)
                .into_iter()
                .chain(agent.iter().map(agent_row)),
        );
        view.warnings
            .iter()
            .for_each(|warning| output::line(output::warning_line(warning)));
        findings
            .errors
            .iter()
            .for_each(|error| output::line(output::error_text(error)));
    }
    Ok(if findings.errors.is_empty() {
        0
    } else {
        super::FAILED
    })
}
