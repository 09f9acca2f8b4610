//! `paseka skills`.

use std::ffi::OsString;

use clap::Subcommand;
use serde_json::json;

use super::global::Global;
use super::output::{self, labelled};
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Kind, Problem, Result};
use crate::base::text;
use crate::config::skills::FILE;
use crate::ops::events::Launcher;
use crate::ops::skills::{self, SkillRow};
use crate::store::AGENT_ID_VARIABLE;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the colony's skills, and the bees that have each
    List,
    /// Print a skill. With `--path` after its name, print only where it is
    Show {
        /// A name from `paseka skills list`
        name: String,
        /// Print only where it is
        #[arg(long)]
        location: bool,
    },
    /// Check one skill, or all of them and each bee's list
    Validate {
        /// A skill's name, folder or file
        skill: Option<String>,
    },
    /// For an agent: print a skill that its run was offered, and record that
    Load {
        /// A name from the system prompt
        name: String,
        /// The default is the run's own
        #[arg(long, value_name = "ID")]
        trace: Option<String>,
        /// The default is the run's own
        #[arg(long, value_name = "ID")]
        agent: Option<String>,
    },
}

/// After `skills show NAME`, a `--path` with no folder is not the global flag of that name.
pub fn respell_path_flag(args: &mut [OsString]) {
    // What follows `--` belongs to another program.
    let end = args
        .iter()
        .position(|arg| arg == "--")
        .unwrap_or(args.len());
    let args = &mut args[..end];
    let Some(start) = args
        .windows(2)
        .position(|pair| (pair[0] == "skills" || pair[0] == "skill") && pair[1] == "show")
    else {
        return;
    };
    for index in start + 2..args.len() {
        let names_a_folder = args
            .get(index + 1)
            .is_some_and(|next| std::path::Path::new(next).join(crate::config::DIR).is_dir());
        if args[index] == "--path" && !names_a_folder {
            args[index] = "--location".into();
        }
    }
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::List => {
            let colony = global.colony_as_it_is()?;
            list(&skills::list(&colony)?, global.json);
            output::warnings(&crate::config::skills::strays(&colony.skills_dir()));
        }
        Command::Show { name, location } => show(&name, location, global)?,
        Command::Validate { skill } => return validate(skill.as_deref(), global),
        Command::Load { name, trace, agent } => load(&name, trace, agent, global)?,
    }
    Ok(0)
}

fn list(rows: &[SkillRow], json: bool) {
    if json {
        return output::json(&rows);
    }
    let cells = |row: &SkillRow| {
        let roles = text::non_empty(row.roles.join(",")).unwrap_or("-".into());
        let words = row
            .errors
            .first()
            .map_or(&row.description, |error| &error.message);
        [
            row.name.clone(),
            text::name_of(&row.state),
            roles,
            text::one_line(words, 70),
            text::one_line(&row.provenance, 60),
        ]
    };
    output::table(
        ["NAME", "STATE", "ROLES", "DESCRIPTION", "PROVENANCE"],
        rows.iter().map(cells),
    );
}

fn show(name: &str, only_its_path: bool, global: &Global) -> Result<()> {
    let skill = skills::show(&global.colony_as_it_is()?, name)?;
    let path = skill.dir.join(FILE);
    if only_its_path {
        output::json_or(global.json, &json!({"path": path}), &path.to_string_lossy());
        return Ok(());
    }
    output::json_or(global.json, &skill, &format!("Skill {}", skill.name));
    if !global.json {
        labelled("description", &skill.description, 12);
        labelled("path", path.display(), 12);
        skill
            .metadata
            .iter()
            .for_each(|(key, value)| labelled(&text::one_line(key, 60), value, 12));
        output::plain(format!("\n{}", skill.body.trim_end()));
    }
    Ok(())
}

fn validate(reference: Option<&str>, global: &Global) -> Result<u8> {
    let mut findings = Findings::default();
    let count = skills::validate(&global.colony_as_it_is()?, reference, &mut findings)?;
    let ok = findings.errors.is_empty();
    if global.json {
        output::json(
            &json!({"ok": ok, "count": count, "errors": findings.errors, "warnings": findings.warnings}),
        );
        return Ok(super::exit_code_of(ok));
    }
    output::warnings(&findings.warnings);
    findings
        .errors
        .iter()
        .for_each(|error| output::line(output::error_text(error)));
    if ok {
        output::plain(format!("skills: ok ({})", text::count(count, "skill")));
    }
    Ok(super::exit_code_of(ok))
}

fn load(name: &str, trace: Option<String>, agent: Option<String>, global: &Global) -> Result<()> {
    let environ = Environ::capture()?;
    let loaded = match Launcher::of(&environ) {
        Some(launcher) => launcher.load_skill(name)?,
        None => {
            let trace_id = trace.as_deref().or(environ.get("PASEKA_TRACE_ID"));
            let agent_id = agent.as_deref().or(environ.get(AGENT_ID_VARIABLE));
            let (Some(trace_id), Some(agent_id)) = (trace_id, agent_id) else {
                let problem = Problem::of(Kind::Usage, "a skill is loaded for a run");
                return Err(problem
                    .hint("give `--trace` and `--agent`, or use `paseka skills show`")
                    .into());
            };
            skills::load(&super::event::own_colony(global)?, trace_id, agent_id, name)?
        }
    };
    if global.json {
        output::json(&loaded);
        return Ok(());
    }
    let words = format!(
        "path: {}\ndir: {}\n\n{}",
        loaded.path.display(),
        loaded.dir.display(),
        loaded.body.trim_end()
    );
    output::plain(words);
    Ok(())
}
