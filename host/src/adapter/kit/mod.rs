//! The test kit: a conformance suite for any adapter, and a runner of its author's own cases.

pub mod case;
mod conformance;
mod drive;
mod expect;
mod mcp;
mod truth;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use self::case::Case;
use super::contract::Ending;
use super::{Adapter, Component, Source};
use crate::base::problem::{Findings, Kind, Place, Problem, Result};
use crate::model::message::Message;
use crate::yaml::{self, Declared};

/// One check, of the suite or from a case.
#[derive(Serialize)]
pub struct Check {
    pub adapter: String,
    pub name: String,
    pub passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    pub failures: Vec<String>,
    /// What should be mended, though the check passes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How a case with a recording or an exchange ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// The lines that a case's session wrote to the agent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sent: Vec<String>,
}

impl Check {
    fn new(adapter: &Adapter, name: &str, failures: Vec<String>) -> Self {
        Self {
            adapter: adapter.id().into(),
            name: name.into(),
            passed: failures.is_empty(),
            place: None,
            failures,
            warnings: Vec::new(),
            ending: None,
            sent: Vec::new(),
        }
    }
}

/// Reads the cases of each path: a YAML file, or a folder of them.
pub fn load_cases(paths: &[PathBuf]) -> Result<Vec<Declared<Case>>> {
    let mut findings = Findings::default();
    let mut cases = Vec::new();
    for path in paths {
        if !path.exists() {
            let problem = Problem::of(
                Kind::NotFound,
                format!("there are no cases at {}", path.display()),
            );
            findings.error(problem.hint("name a YAML file or a folder of them"));
        } else if path.is_dir() {
            for stem in yaml::stems(path) {
                let file: Option<Vec<_>> = yaml::load_named(path, &stem, &mut findings);
                cases.extend(file.unwrap_or_default());
            }
        } else {
            let file: Option<Vec<_>> = yaml::load(path, &mut findings);
            cases.extend(file.unwrap_or_default());
        }
    }
    findings.into_result()?;
    Ok(cases)
}

/// Runs the suite on every id of a component, and then the cases.
pub fn run(
    component: &Arc<Component>,
    source: &str,
    cases: &[Declared<Case>],
) -> Result<Vec<Check>> {
    let adapter = |id: &str| Adapter::new(component.clone(), id, Source::unpinned(source));
    let first_id = &component.agents[0].id;
    let id_of = |case: &Declared<Case>| {
        case.value
            .adapter
            .as_ref()
            .unwrap_or(first_id)
            .to_ascii_lowercase()
    };

    let mut checks = Vec::new();
    for id in component.ids() {
        let own_cases: Vec<_> = cases.iter().filter(|case| id_of(case) == id).collect();
        checks.extend(conformance::run(&adapter(id)?, &own_cases));
    }
    for case in cases {
        let adapter = adapter(&id_of(case)).map_err(|problem| problem.at(&case.at))?;
        checks.push(check_case(&adapter, case));
    }
    Ok(checks)
}

fn check_case(adapter: &Adapter, declared: &Declared<Case>) -> Check {
    let case = &declared.value;
    let played = drive::play(adapter, case, folder(declared), usize::MAX);
    let failures = match &played {
        Ok(played) => expect::compare(adapter, case, played),
        Err(failure) => vec![failure.clone()],
    };

    let mut check = Check::new(adapter, &case.name, failures);
    check.place = Some(declared.at.clone());
    if let Ok(Ok(trace)) = played {
        check.sent = trace.sent.lines().map(String::from).collect();
        if case.recording.is_some() || case.exchange.is_some() {
            check.ending = trace.verdict.map(|verdict| verdict.ending);
        }
    }
    check
}

/// Has a case expect the command line, the error and the hint that the adapter gives for it now.
pub fn expect_as_it_is(adapter: &Adapter, case: &mut Case, folder: &Path) {
    let Ok(Ok(trace)) = drive::play(adapter, case, folder, usize::MAX) else {
        return;
    };
    case.expect.argv = Some(expect::argv(adapter, case, &trace));
    if let (Some(expected), Some(verdict)) = (&mut case.expect.outcome, trace.verdict) {
        expected.error = verdict.error;
        expected.hint = verdict.hint;
    }
}

/// Where a case's recordings are.
fn folder(case: &Declared<Case>) -> &Path {
    case.at.file.parent().unwrap_or(Path::new(""))
}

/// Adds a message as cases compare them: neighbouring text is one message, and status and log are left out.
pub fn fold(messages: &mut Vec<Message>, message: Message) {
    match (messages.last_mut(), message) {
        (Some(Message::Text { content: all, .. }), Message::Text { content, .. })
        | (Some(Message::Thinking { content: all }), Message::Thinking { content }) => {
            *all += &content
        }
        (_, Message::Status { .. } | Message::Log { .. }) => {}
        (_, message) => messages.push(message),
    }
}
