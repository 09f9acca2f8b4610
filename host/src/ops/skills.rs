//! Listing, checking and loading skills.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::id;
use crate::base::problem::{Findings, Kind, Problem, Result};
use crate::config::skills::{self, Skill};
use crate::plan::Colony;
use crate::store::skills::LoadedSkill;

#[derive(Serialize)]
pub struct SkillRow {
    pub name: String,
    pub state: SkillState,
    /// The bees that ask for it.
    pub roles: Vec<String>,
    pub description: String,
    /// The `source` of its metadata, or else `local`.
    pub provenance: String,
    pub path: PathBuf,
    pub errors: Vec<Problem>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SkillState {
    Ok,
    Invalid,
    Disabled,
}

pub fn list(colony: &Colony) -> Result<Vec<SkillRow>, Problem> {
    let disabled = skills::disabled(&colony.config.dir())?;
    let names = skills::names(&colony.skills_dir());
    let bees = if names.is_empty() {
        Vec::new()
    } else {
        colony.config.bees_as_they_are()
    };
    let wanted: Vec<Vec<String>> = bees
        .iter()
        .map(|bee| colony.skills_wanted_by(bee))
        .collect();
    let mut rows = Vec::new();
    for name in names {
        let dir = colony.skills_dir().join(&name);
        let askers = bees
            .iter()
            .zip(&wanted)
            .filter(|(_, own)| own.contains(&name));
        let mut row = SkillRow {
            state: SkillState::Ok,
            roles: askers.map(|(bee, _)| bee.name.clone()).collect(),
            description: String::new(),
            provenance: "local".into(),
            path: dir.join(skills::FILE),
            errors: Vec::new(),
            name,
        };
        match Skill::load(&dir) {
            Ok(mut skill) => {
                row.description = skill.description;
                row.provenance = skill.metadata.remove("source").unwrap_or(row.provenance);
            }
            Err(error) => (row.state, row.errors) = (SkillState::Invalid, error.problems().into()),
        }
        if disabled.contains_key(&row.name) {
            row.state = SkillState::Disabled;
        }
        rows.push(row);
    }
    Ok(rows)
}

pub fn show(colony: &Colony, name: &str) -> Result<Skill> {
    Skill::load(&dir_of(colony, name)?)
}

fn dir_of(colony: &Colony, name: &str) -> Result<PathBuf, Problem> {
    let names = skills::names(&colony.skills_dir());
    if !names.iter().any(|known| known == name) {
        return Err(Problem::not_found("skill", name, names));
    }
    Ok(colony.skills_dir().join(name))
}

/// `reference` is a skill's name, its folder or its file. Without one, all skills and all bees' lists are checked.
/// It gives the number of skills.
pub fn validate(
    colony: &Colony,
    reference: Option<&str>,
    findings: &mut Findings,
) -> Result<usize, Problem> {
    let Some(reference) = reference else {
        let count = check_all(colony, findings);
        for bee in colony.config.bees_as_they_are() {
            colony.skills_of(&bee, None, findings);
        }
        findings.remove_repeats();
        return Ok(count);
    };
    let path = colony.environ.cwd.join(reference);
    let dir = match dir_of(colony, reference) {
        Ok(dir) => dir,
        Err(_) if path.is_dir() => path.components().collect(),
        Err(_) if path.is_file() && !path.ends_with(skills::FILE) => {
            return Err(skills::not_a_skill(&path));
        }
        Err(_) if path.is_file() => path.parent().unwrap_or(Path::new(".")).into(),
        Err(unknown) => return Err(unknown),
    };
    findings.take(Skill::load(&dir));
    Ok(1)
}

/// Checks every skill that is not disabled, whether or not a bee asks for it.
pub fn check_all(colony: &Colony, findings: &mut Findings) -> usize {
    let rows = findings.take(list(colony)).unwrap_or_default();
    findings
        .warnings
        .extend(skills::strays(&colony.skills_dir()));
    for row in rows.iter().filter(|row| row.state == SkillState::Invalid) {
        findings.errors.extend_from_slice(&row.errors);
    }
    rows.len()
}

pub fn load(colony: &Colony, trace_id: &str, agent_id: &str, name: &str) -> Result<LoadedSkill> {
    id::check_name("trace id", trace_id)?;
    id::check_name("agent id", agent_id)?;
    let run = colony.store.run(trace_id, agent_id);
    if run.request().is_none() {
        let problem = Problem::of(
            Kind::NotFound,
            format!("there is no run {}", run.path.display()),
        );
        return Err(problem
            .hint("use the command as the system prompt has it")
            .into());
    }
    colony.store.load_skill(&run, name)
}
