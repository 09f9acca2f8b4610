//! What a run's work must pass. All of it is read before the agent starts.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::answer_schema::AnswerSchema;
use super::merge::origin::{Field, Layer, Origin, Sourced};
use super::subject::Subject;
use super::{Colony, Site};
use crate::base::problem::{Findings, Problem};
use crate::config::checks::{Check, Checks};
use crate::config::manifest;
use crate::git::Repository;
use crate::yaml::Declared;

const MOST_REPAIRS: u32 = 100;

/// A chat has none of this.
#[derive(Default)]
pub struct Proof {
    pub checks: Vec<Sourced<Check>>,
    pub repairs: Field<u32>,
    pub protection: Protection,
    pub schema: Option<AnswerSchema>,
}

/// The paths that the agent must not change, from the colony's root.
#[derive(Default)]
pub struct Protection {
    pub written: Vec<Declared<String>>,
    patterns: GlobSet,
}

impl Colony {
    pub(super) fn proof(&self, subject: &Subject, site: &Site, findings: &mut Findings) -> Proof {
        if subject.request.chat {
            return Proof::default();
        }
        let protect = &subject.bee.protect;
        if let Some(first) = protect.first()
            && Repository::containing(&site.root).is_none()
        {
            let problem = Problem::new("`protect` needs a git repository, to see what has changed");
            findings.error(problem.at(&first.at).hint("run `git init`"));
        }
        Proof {
            checks: checks(subject, findings),
            repairs: repairs(subject, findings),
            protection: Protection::new(protect, findings),
            schema: findings.take(self.answer_schema(subject)).flatten(),
        }
    }
}

fn checks(subject: &Subject, findings: &mut Findings) -> Vec<Sourced<Check>> {
    let mut checks = Vec::new();
    for check in subject.bee.checks.iter().flat_map(Checks::listed) {
        checks.push(Sourced::declared(Layer::Bee, &check));
    }
    for line in &subject.request.overrides.checks {
        let parsed = Check::parse(line).map_err(|problem| problem.followed_by(", in `--check`"));
        if let Some(value) = findings.take(parsed) {
            checks.push(Sourced {
                value,
                origin: Origin::via(Layer::Cli, "--check"),
            });
        }
    }
    checks
}

fn repairs(subject: &Subject, findings: &mut Findings) -> Field<u32> {
    let mut repairs = Field::default();
    repairs.declare(Layer::Bee, subject.bee.repair.as_ref());
    if let Some(times) = subject.request.overrides.repair {
        repairs.push(times, Origin::via(Layer::Cli, "--repair"));
    }
    if repairs.get().is_some_and(|times| *times > MOST_REPAIRS) {
        let problem =
            Problem::new(format!("`repair` is over {MOST_REPAIRS}")).at_some(repairs.place());
        findings.error(problem.hint("two or three are usually enough"));
    }
    repairs
}

impl Proof {
    pub fn most_repairs(&self) -> u32 {
        self.repairs.get().copied().unwrap_or_default()
    }

    /// Whether judging the work takes a look at what has changed.
    pub fn watches_files(&self) -> bool {
        !self.protection.is_empty() || (self.most_repairs() > 0 && !self.checks.is_empty())
    }
}

impl Protection {
    pub fn new(written: &[Declared<String>], findings: &mut Findings) -> Self {
        let mut patterns = GlobSetBuilder::new();
        for entry in written {
            let added = add_pattern(entry.value.trim(), &mut patterns);
            findings.take(added.map_err(|problem| problem.at(&entry.at)));
        }
        let built = patterns
            .build()
            .map_err(|error| Problem::new(format!("`protect` is too large: {error}")));
        Self {
            written: written.into(),
            patterns: findings.take(built).unwrap_or_default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub fn covers(&self, path: &std::path::Path) -> bool {
        self.patterns.is_match(path)
    }
}

/// As in `.gitignore`, a name with no slash counts at any depth, and a folder covers what is in it.
fn add_pattern(written: &str, patterns: &mut GlobSetBuilder) -> Result<(), Problem> {
    let wrong = |why: &str| {
        Problem::new(format!("`{written}` {why}"))
            .hint("write a path or a pattern from the colony's root, such as `tests/golden/**`")
    };
    if written.starts_with(['!', '~']) {
        return Err(wrong("is not a pattern that `protect` takes"));
    }
    let Some(below_root) = manifest::relative(written.trim_start_matches('/')) else {
        return Err(wrong("leaves the colony"));
    };
    let mut pattern = below_root.to_string_lossy().into_owned();
    if pattern.is_empty() {
        return Err(wrong("names no path"));
    }
    if !written.trim_end_matches('/').contains('/') {
        pattern.insert_str(0, "**/");
    }
    for pattern in [format!("{pattern}/**"), pattern] {
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        patterns.add(glob.map_err(|error| wrong(&format!("is not a pattern: {}", error.kind())))?);
    }
    Ok(())
}
