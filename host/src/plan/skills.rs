//! Which skills a launch offers, and the words that offer them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use globset::Glob;

use super::merge::layers;
use super::merge::origin::{Field, Layer};
use super::{Colony, Site};
use crate::base::problem::{Findings, Kind, Problem};
use crate::base::text;
use crate::config::bee::Bee;
use crate::config::skills::{self, Delivery, Skill};
use crate::yaml::Declared;

const MOST_SKILLS: usize = 32;
const GUIDANCE: &str = "## Available skills

A skill is a set of instructions for one kind of work. When a description below fits your task, get that skill before you start, and follow it. \
Paths in a skill are relative to its own folder.
";

#[derive(Default)]
pub struct Skills {
    pub wanted: Field<Vec<Declared<String>>>,
    pub delivery: Field<Delivery>,
    /// By name. Each is read from the trace's copy if that has it, and else from the colony.
    pub offered: Vec<Skill>,
}

impl Colony {
    pub fn skills_dir(&self) -> PathBuf {
        self.config.dir().join("skills")
    }

    /// With a trace, a skill that it has a copy of is taken from there.
    pub fn skills_of(&self, bee: &Bee, trace_id: Option<&str>, findings: &mut Findings) -> Skills {
        let mut chosen = self.skill_settings(bee);
        let Some(wanted) = chosen.wanted.get().filter(|wanted| !wanted.is_empty()) else {
            return chosen;
        };
        let copies = trace_id.map(|trace_id| self.store.skills_dir(trace_id));
        let copied = copies.as_deref().map(skills::names).unwrap_or_default();
        let mut known = BTreeSet::from_iter(skills::names(&self.skills_dir()));
        known.extend(copied.iter().cloned());
        let disabled = findings
            .take(skills::disabled(&self.config.dir()))
            .unwrap_or_default();

        for name in matching(wanted, &known, findings) {
            if let Some(reason) = disabled.get(name) {
                let message = format!(
                    "the skill `{name}` is disabled, and is not offered: {}",
                    text::one_line(reason, 200)
                );
                findings.warn(Problem::new(message).at_some(chosen.wanted.place()));
                continue;
            }
            let shelf = copies
                .clone()
                .filter(|_| copied.contains(name))
                .unwrap_or_else(|| self.skills_dir());
            chosen
                .offered
                .extend(findings.take(Skill::load(&shelf.join(name))));
        }

        let size: u64 = chosen.offered.iter().map(|skill| skill.size).sum();
        if chosen.offered.len() > MOST_SKILLS || size > skills::TOTAL_LIMIT {
            let problem = Problem::of(
                Kind::TooLarge,
                "a bee may have 32 skills, with 8 MiB in all",
            );
            findings.error(
                problem
                    .at_some(chosen.wanted.place())
                    .hint("name fewer in `skills`"),
            );
        }
        chosen
    }

    /// The names of the colony's skills that a bee asks for, sound or not.
    pub fn skills_wanted_by(&self, bee: &Bee) -> Vec<String> {
        let known = BTreeSet::from_iter(skills::names(&self.skills_dir()));
        let wanted = self
            .skill_settings(bee)
            .wanted
            .get()
            .cloned()
            .unwrap_or_default();
        matching(&wanted, &known, &mut Findings::default())
            .into_iter()
            .cloned()
            .collect()
    }

    fn skill_settings(&self, bee: &Bee) -> Skills {
        let mut settings = Skills::default();
        let defaults = &self.config.manifest.defaults;
        settings
            .wanted
            .declare(Layer::Colony, defaults.skills.as_ref());
        settings
            .delivery
            .declare(Layer::Colony, defaults.skills_delivery.as_ref());
        settings.wanted.declare(Layer::Bee, bee.skills.as_ref());
        settings
            .delivery
            .declare(Layer::Bee, bee.skills_delivery.as_ref());
        for (layer, file) in layers::profiles(&self.config) {
            settings.wanted.declare(layer, file.skills.as_ref());
            settings
                .delivery
                .declare(layer, file.skills_delivery.as_ref());
            if let Some(own) = file.for_bee(bee) {
                settings.wanted.declare(layer, own.skills.as_ref());
            }
        }
        settings
    }
}

fn matching<'a>(
    wanted: &[Declared<String>],
    known: &'a BTreeSet<String>,
    findings: &mut Findings,
) -> BTreeSet<&'a String> {
    let mut names = BTreeSet::new();
    for entry in wanted {
        let pattern = entry.value.trim().to_lowercase();
        let matcher = Glob::new(&pattern).map(|glob| glob.compile_matcher());
        let matches = |name: &&String| {
            matcher
                .as_ref()
                .is_ok_and(|matcher| matcher.is_match(name.to_lowercase()))
        };
        let found: Vec<&String> = known.iter().filter(matches).collect();
        if found.is_empty() && pattern != "*" {
            findings.error(Problem::not_found("skill", &pattern, known).at(&entry.at));
        }
        names.extend(found);
    }
    names
}

impl Skills {
    pub fn names(&self) -> Vec<String> {
        self.offered
            .iter()
            .map(|skill| skill.name.clone())
            .collect()
    }

    /// Adds their list to a system prompt. Their bodies stay in their files.
    pub fn offer_in(&self, system_prompt: &mut String, site: &Site) {
        if self.offered.is_empty() {
            return;
        }
        let mut section = String::from(GUIDANCE);
        for Skill {
            name, description, ..
        } in &self.offered
        {
            let description = Vec::from_iter(description.split_whitespace()).join(" ");
            let way = match self.delivery.get().copied().unwrap_or_default() {
                Delivery::Path => {
                    let path = site
                        .store
                        .skills_dir(&site.trace_id)
                        .join(name)
                        .join(skills::FILE);
                    format!("path: {}", path.display())
                }
                Delivery::Command => {
                    let words = [
                        "paseka",
                        "skills",
                        "load",
                        name,
                        "--trace",
                        &site.trace_id,
                        "--agent",
                        &site.agent_id,
                    ];
                    format!("load: {}", text::shell_line(&words))
                }
            };
            section += &format!("\n- {name}: {description}\n  {way}");
        }
        *system_prompt = format!("{}\n\n{section}\n", system_prompt.trim_end())
            .trim_start()
            .into();
    }
}
