//! `paseka doctor`.

use serde::Serialize;

use super::bee::launch_fields;
use super::exit_code_of;
use super::global::Global;
use super::output::{self, BAD, Fields, GOOD, paint};
use crate::base::problem::{Findings, Problem, Result};
use crate::base::text;
use crate::ops::doctor::{self, Explanation, Probed, Report};
use crate::plan::merge::origin::Origin;
use crate::plan::view::PlanView;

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
        return explain(role, args.probe, global);
    }
    let report = doctor::check(global.start(), &global.settings()?, args.probe)?;
    if global.json {
        output::json(&report);
    } else {
        show(&report);
    }
    Ok(exit_code_of(report.ok))
}

fn show(report: &Report) {
    let mut fields = Fields::default();
    fields.add("colony", report.root.display());
    match &report.home {
        Some(home) => fields.add("home", home.display()),
        None => fields.add("home", "none"),
    }
    fields.add("profile", profiles_line(report));
    fields.add("bees", report.bees.len());
    for agent in &report.agents {
        fields.add("agent", agent_line(agent));
    }
    fields.print();
    output::line("");

    let Findings { errors, warnings } = &report.findings;
    show_problems(warnings, errors);
    let style = if report.ok { GOOD } else { BAD };
    let errors = text::count(errors.len(), "error");
    let warnings = text::count(warnings.len(), "warning");
    output::line(paint(style, format!("{errors}, {warnings}")));
}

fn profiles_line(report: &Report) -> String {
    let chosen = match &report.profile {
        Some(profile) => format!(
            "{}, chosen by {}",
            profile.name,
            output::near(&profile.chosen_by)
        ),
        None => "none".into(),
    };
    let committed = text::list_or_none(&report.committed_profiles);
    let machine = text::list_or_none(&report.machine_profiles);
    format!("{chosen} (committed: {committed}; machine: {machine})")
}

/// They are what this command is for, so they go to stdout.
fn show_problems(warnings: &[impl ToString], errors: &[Problem]) {
    for warning in warnings {
        output::line(output::warning_line(&warning.to_string()));
    }
    for error in errors {
        output::line(output::error_text(error));
    }
}

fn agent_line(agent: &Probed) -> String {
    let version = agent.version.map_or("version unknown".into(), String::from);
    let mut line = format!(
        "{}: {} is {version}",
        agent.adapter,
        agent.executable.display()
    );
    if let Some(minimum) = agent.min_version {
        line += &format!(", minimum {minimum}");
    }
    if let Some(tested) = agent.tested_version {
        line += &format!(", tested {tested}");
    }
    line
}

fn explain(role: &str, with_probe: bool, global: &Global) -> Result<u8> {
    #[derive(Serialize)]
    struct Explained<'a> {
        #[serde(flatten)]
        view: &'a PlanView,
        agent: &'a Option<Probed>,
        errors: &'a [Problem],
    }

    let explanation = doctor::explain(&global.colony()?, role, with_probe)?;
    let Explanation {
        view,
        agent,
        errors,
        ..
    } = &explanation;
    if global.json {
        output::json(&Explained {
            view,
            agent,
            errors,
        });
    } else {
        show_explanation(&explanation);
    }
    Ok(exit_code_of(errors.is_empty()))
}

fn show_explanation(explanation: &Explanation) {
    let mut rows = Vec::new();
    for (name, setting) in &explanation.settings {
        rows.push(setting_row(
            name,
            &setting.winner.value,
            &setting.winner.origin,
        ));
        if let Some(alias) = &setting.alias {
            let step = format!("{} -> {}", alias.name, alias.target.value);
            rows.push(setting_row("  alias", &step, &alias.target.origin));
        }
        for loser in &setting.overrode {
            rows.push(setting_row("  overrode", &loser.value, &loser.origin));
        }
    }
    output::table(["FIELD", "VALUE", "LAYER", "SET BY"], rows);
    output::line("");

    let mut fields = launch_fields(&explanation.view);
    fields.add_some("agent", explanation.agent.as_ref().map(agent_line));
    fields.print();
    show_problems(&explanation.view.warnings, &explanation.errors);
}

fn setting_row(name: &str, value: &impl ToString, origin: &Origin) -> [String; 4] {
    let value = text::clip(&value.to_string(), 56).into_owned();
    let mut set_by = String::new();
    if origin.at.is_some() || origin.via.is_some() {
        set_by = output::near(&origin.to_string());
    }
    [name.into(), value, text::name_of(&origin.layer), set_by]
}
