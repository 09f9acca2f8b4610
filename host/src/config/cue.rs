//! `cues/<id>.yaml`: a named way to start work.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::prompt::Prompts;
use super::schedule::{Schedule, ScheduleKey};
use crate::base::id;
use crate::base::problem::{Findings, Place, Problem};
use crate::model::event::{EventType, is_control};
use crate::model::event_input::is_subject;
use crate::model::task::Review;
use crate::yaml::{self, Declared};

/// A named way to start work: `.paseka/cues/<id>.yaml`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "paseka cue")]
pub struct Cue {
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub path: std::path::PathBuf,
    pub description: String,
    pub emit: Option<Declared<Emit>>,
    /// A template. The default is `{{.Title}}`.
    pub title: Option<Declared<String>>,
    /// A template. The default is `{{.Body}}`.
    pub body: Option<Declared<String>>,
    /// The energy of a trace that this cue starts.
    pub energy_budget: Option<Declared<u32>>,
    /// For a signal. It can only be `SIGNAL`.
    r#type: Option<Declared<EventType>>,
    /// The signal's kind.
    pub kind: Option<Declared<String>>,
    /// More fields for the signal.
    pub r#static: BTreeMap<String, String>,
    /// A template of a JSON object, with still more fields.
    pub payload_template: Option<Declared<String>>,
    /// The task's bee.
    pub bee: Option<Declared<String>>,
    pub intent: Option<Declared<String>>,
    pub sector: Option<String>,
    #[schemars(with = "Option<String>")]
    pub review: Option<Declared<Review>>,
    /// Queue the task at once.
    pub autorun: bool,
    /// Every run of the cue uses this one trace.
    pub standing: Option<Declared<Standing>>,
    /// When a running reactor fires it.
    #[schemars(with = "Option<ScheduleKey>")]
    pub schedule: Option<Declared<Schedule>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Emit {
    Signal,
    Task,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    pub trace: String,
    /// The energy that each run of the cue sets the trace's to.
    pub stipend: u32,
}

impl Config {
    /// The ids of the colony's cues, sorted.
    pub fn cue_ids(&self) -> Vec<String> {
        let dir = self.dir().join("cues");
        let mut ids = yaml::stems(&dir);
        ids.retain(|cue_id| !matches!(yaml::find(&dir, cue_id), Ok(None)));
        ids
    }

    /// A warning for each thing in `cues/` that looks as if it were meant for a cue, and is none.
    pub fn stray_cues(&self) -> Vec<Problem> {
        let dir = self.dir().join("cues");
        let mut warnings = Vec::new();
        for name in crate::base::files::visible_names(&dir) {
            let path = dir.join(&name);
            let lowercase = name.to_lowercase();
            let is_read = name.ends_with(".yaml") || name.ends_with(".yml");
            let hint = if !path.exists() {
                "it is a link to nothing, so mend or remove it"
            } else if path.is_dir() && !yaml::stems(&path).is_empty() {
                "move its files up, since no subfolder is searched"
            } else if !is_read
                && [".yaml", ".yml", ".yaml.txt", ".yml.txt"]
                    .iter()
                    .any(|end| lowercase.ends_with(end))
            {
                "end its name with `.yaml`, in small letters"
            } else {
                continue;
            };
            warnings.push(
                Problem::new("this is not read as a cue")
                    .at(&Place::file(path))
                    .hint(hint),
            );
        }
        warnings
    }

    /// With errors in `findings`, what it gives is incomplete.
    pub fn cue(&self, cue_id: &str, findings: &mut Findings) -> Option<Cue> {
        findings.take(id::check_name("cue", cue_id))?;
        let Some(path) = findings.take(yaml::find(&self.dir().join("cues"), cue_id))? else {
            findings.error(Problem::not_found("cue", cue_id, self.cue_ids()));
            return None;
        };
        let errors_before = findings.errors.len();
        let mut cue: Cue = yaml::load(&path, findings)?;
        (cue.id, cue.path) = (cue_id.into(), path);
        // A key that could not be read would also seem to be missing.
        if findings.errors.len() == errors_before {
            cue.check(findings);
        }
        for template in [&cue.title, &cue.body, &cue.payload_template]
            .into_iter()
            .flatten()
        {
            findings.take(Prompts::of(self).check_key(template));
        }
        Some(cue)
    }
}

impl Cue {
    pub fn makes_a_task(&self) -> bool {
        self.emit
            .as_ref()
            .is_some_and(|emit| emit.value == Emit::Task)
    }

    fn check(&self, findings: &mut Findings) {
        let Some(emit) = &self.emit else {
            return findings
                .error(missing("emit", &self.path).hint("write `emit: task` or `emit: signal`"));
        };
        match emit.value {
            Emit::Signal => self.check_signal(&emit.at, findings),
            Emit::Task => self.check_task(&emit.at, findings),
        }
        if let Some(budget) = self
            .energy_budget
            .as_ref()
            .filter(|budget| budget.value == 0)
        {
            findings.error(
                Problem::new("`energy_budget` must be above zero")
                    .at(&budget.at)
                    .hint("raise it, or remove it"),
            );
        }
        if let Some(standing) = &self.standing {
            self.check_standing(standing, findings);
        }
    }

    fn check_signal(&self, at: &Place, findings: &mut Findings) {
        if let Some(other) = self
            .r#type
            .as_ref()
            .filter(|own| own.value != EventType::Signal)
        {
            findings.error(
                Problem::new("a cue can send only a `SIGNAL`")
                    .at(&other.at)
                    .hint("write `type: SIGNAL`"),
            );
        }
        let hint = "write one such as `kind: feature.requested`";
        match yaml::non_blank(&self.kind) {
            None => findings.error(missing("kind", &self.path).at(at).hint(hint)),
            Some(kind) if !is_subject(&kind.value) || is_control(&kind.value) => {
                findings.error(
                    Problem::new(format!("a cue cannot send the kind `{}`", kind.value))
                        .at(&kind.at)
                        .hint(hint),
                );
            }
            Some(_) => {}
        }
    }

    fn check_task(&self, at: &Place, findings: &mut Findings) {
        for (name, key) in [("bee", &self.bee), ("intent", &self.intent)] {
            if yaml::non_blank(key).is_none() {
                findings.error(
                    missing(name, &self.path)
                        .at(at)
                        .hint("a task's cue needs `bee` and `intent`"),
                );
            }
        }
        if let Some(schedule) = self.schedule.as_ref().filter(|_| !self.autorun) {
            let problem = Problem::new("the task is planned on schedule, and nothing starts it");
            findings.warn(problem.at(&schedule.at).hint("add `autorun: true`"));
        }
    }

    fn check_standing(&self, standing: &Declared<Standing>, findings: &mut Findings) {
        let Standing { trace, stipend } = &standing.value;
        let is_forbidden = |c: char| c.is_whitespace() || "/\\.*>".contains(c);
        if !id::is_name(trace) || trace.contains(is_forbidden) {
            let problem =
                Problem::new("a standing trace's id can have no space and none of `/ \\ . * >`");
            findings.error(
                problem
                    .at(&standing.at)
                    .hint("write one such as `nightly-audit`"),
            );
        }
        if *stipend == 0 {
            findings.error(
                Problem::new("`stipend` must be above zero")
                    .at(&standing.at)
                    .hint("give it the number of runs that one firing may start"),
            );
        }
        if let Some(budget) = &self.energy_budget {
            findings.error(
                Problem::new("a standing trace gets its energy from `stipend`")
                    .at(&budget.at)
                    .hint("remove `energy_budget`"),
            );
        }
        if let Some(review) = self
            .review
            .as_ref()
            .filter(|review| review.value != Review::None)
        {
            findings.error(
                Problem::new("a standing trace's task cannot wait for a review")
                    .at(&review.at)
                    .hint("remove `review`"),
            );
        }
    }
}

fn missing(key: &str, path: &Path) -> Problem {
    Problem::new(format!("the cue has no `{key}`")).at(&Place::new(path, 1, 1))
}
