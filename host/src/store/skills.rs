//! A trace's copies of its skills, and the record of which a run has loaded.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunDir, Store, Tail};
use crate::base::problem::{Doing, Kind, Problem, Result};
use crate::base::{files, text};
use crate::config::skills::{FILE, Skill};

const USES: &str = "skills-used.ndjson";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SkillUse {
    pub name: String,
    pub content_hash: String,
    pub at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct LoadedSkill {
    pub path: PathBuf,
    pub dir: PathBuf,
    pub body: String,
}

impl Store {
    pub fn skills_dir(&self, trace_id: &str) -> PathBuf {
        self.trace_dir(trace_id).join(".skills")
    }

    /// Gives the trace a copy of a skill, unless it has one. So all of its runs get the same instructions.
    pub fn copy_skill(&self, trace_id: &str, skill: &Skill) -> Result<(), Problem> {
        let target = self.skills_dir(trace_id).join(&skill.name);
        if target.exists() {
            return Ok(());
        }
        let draft = files::draft_path(&target);
        for name in &skill.files {
            let (source, copy) = (skill.dir.join(name), draft.join(name));
            files::create_parents(&copy)?;
            fs::copy(&source, copy).doing("copy", &source)?;
        }
        let renamed = fs::rename(&draft, &target);
        let _ = fs::remove_dir_all(&draft);
        // Another run of the trace may have been quicker.
        if target.exists() {
            Ok(())
        } else {
            renamed.doing("create", &target)
        }
    }

    /// Gives a skill that a run was offered, and records that the run has used it.
    pub fn load_skill(&self, run: &RunDir, name: &str) -> Result<LoadedSkill> {
        let request = run.request().unwrap_or_default();
        if !request.skills.iter().any(|offered| offered == name) {
            let message = format!(
                "skill_not_offered: this run has no skill `{}`",
                text::one_line(name, 80)
            );
            let hint = format!("it has: {}", text::list_or_none(&request.skills));
            return Err(Problem::of(Kind::SkillNotOffered, message)
                .hint(hint)
                .into());
        }
        let skill = Skill::load(&self.skills_dir(&request.trace_id).join(name))?;
        let used = SkillUse {
            name: skill.name,
            content_hash: skill.content_hash,
            at: Timestamp::now(),
        };
        run.append_json(USES, &used)?;
        Ok(LoadedSkill {
            path: skill.dir.join(FILE),
            dir: skill.dir,
            body: skill.body,
        })
    }
}

impl RunDir {
    /// The first use of each.
    pub fn skills_used(&self) -> Vec<SkillUse> {
        let mut uses: Vec<SkillUse> = Tail::new(self, USES, 0).parse_all();
        let mut seen = std::collections::HashSet::new();
        uses.retain(|used| seen.insert(used.name.clone()));
        uses
    }
}
