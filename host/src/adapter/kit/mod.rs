//! The test kit: a conformance suite for any adapter, and a runner of its author's own cases.

pub mod case;
mod conformance;
mod drive;
mod expect;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use self::case::Case;
use super::contract::Ending;
use super::{Adapter, Component, Source};
use crate::base::problem::{Findings, Place, Problem, Result};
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
    /// How a case with a recording or an exchange ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// The lines that a case's session wrote to the agent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sent: Vec<String>,
}

impl Check {
    fn new(adapter: &Adapter, name: &str, failures: Vec<String>) -> Self {
        let (adapter, name) = (adapter.id().into(), name.into());
        Self {
            adapter,
            name,
            passed: failures.is_empty(),
            place: None,
            failures,
            ending: None,
            sent: Vec::new(),
        }
    }
}

/// Reads the cases of each path: a YAML file, or a folder of them.
pub fn load_cases(paths: &[PathBuf]) -> Result<Vec<Declared<Case>>> {
    let (mut findings, mut cases) = (Findings::default(), Vec::new());
    for path in paths {
        if !path.exists() {
            findings.errors.push(
                Problem::new(format!("there are no cases at {}", path.display()))
                    .hint("name a YAML file or a folder of them"),
            );
        } else if path.is_dir() {
            for stem in yaml::stems(path) {
                cases.extend(
                    yaml::load_named::<Vec<_>>(path, &stem, &mut findings).unwrap_or_default(),
                );
            }
        } else {
            cases.extend(yaml::load::<Vec<_>>(path, &mut findings).unwrap_or_default());
        }
    }
    findings.into_result().map(|_| cases)
}

/// Runs the suite on every id of a component, and then the cases.
pub fn run(
    component: &Arc<Component>,
    source: &str,
    cases: &[Declared<Case>],
) -> Result<Vec<Check>> {
    let adapter = |id: &str| {
        Adapter::new(
            component.clone(),
            id,
            Source {
                source: source.into(),
                pinned: false,
            },
        )
    };
    let id_of = |case: &Case| {
        case.adapter
            .clone()
            .unwrap_or_else(|| component.agents[0].id.clone())
    };
    let mut checks = Vec::new();
    for agent in &component.agents {
        let own: Vec<_> = cases
            .iter()
            .filter(|case| id_of(&case.value) == agent.id)
            .collect();
        checks.extend(conformance::run(&adapter(&agent.id)?, &own));
    }
    for case in cases {
        let adapter = adapter(&id_of(&case.value)).map_err(|problem| problem.at(&case.at))?;
        let played = drive::play(&adapter, &case.value, folder(case), usize::MAX);
        let failures = played.as_ref().map_or_else(
            |failure| vec![failure.clone()],
            |played| expect::compare(&adapter, &case.value, played),
        );
        let trace = played.ok().and_then(Result::ok);
        let has_output = case.value.recording.is_some() || case.value.exchange.is_some();
        checks.push(Check {
            place: Some(case.at.clone()),
            ending: trace
                .as_ref()
                .and_then(|trace| trace.verdict.as_ref())
                .map(|verdict| verdict.ending)
                .filter(|_| has_output),
            sent: trace.map(|trace| trace.sent_lines()).unwrap_or_default(),
            ..Check::new(&adapter, &case.value.name, failures)
        });
    }
    Ok(checks)
}

/// Where a case's recordings are.
fn folder(case: &Declared<Case>) -> &Path {
    case.at.file.parent().unwrap_or(Path::new(""))
}

/// Adds a message as cases compare them: neighbouring text is one message, and status and log are left out.
pub fn fold(messages: &mut Vec<Message>, message: Message) {
    match (messages.last_mut(), message) {
        (Some(Message::Text { content: all }), Message::Text { content })
        | (Some(Message::Thinking { content: all }), Message::Thinking { content }) => {
            *all += &content
        }
        (_, Message::Status { .. } | Message::Log { .. }) => {}
        (_, message) => messages.push(message),
    }
}
