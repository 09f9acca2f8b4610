//! The JSON Schema that a run's answer must fit.

use std::path::Path;

use jsonschema::Validator;
use serde_json::Value;

use super::Colony;
use super::merge::origin::{Field, Layer, Origin};
use super::subject::Subject;
use crate::base::problem::{Findings, Kind, Place, Problem};
use crate::base::{files, text};
use crate::yaml;

/// It goes into the prompt, and for some agents into one argument.
const SIZE_LIMIT: usize = 64 << 10;
const MOST_MISSES: usize = 10;

pub struct AnswerSchema {
    /// Every layer that named a file.
    pub file: Field<String>,
    pub document: Value,
    validator: Validator,
}

impl Colony {
    pub(super) fn answer_schema(&self, subject: &Subject) -> Result<Option<AnswerSchema>, Problem> {
        let mut file = Field::default();
        file.declare(Layer::Bee, subject.bee.output_schema.as_ref());
        let (path, content) = if let Some(given) = &subject.request.overrides.output_schema {
            file.push(
                given.display().to_string(),
                Origin::via(Layer::Cli, "--output-schema"),
            );
            (given.clone(), files::read_text(given)?)
        } else if let Some(written) = file.get() {
            let path = self.config.schema_path(written, &self.environ);
            let content = self
                .config
                .read_text(&path)
                .map_err(|problem| problem.or_at(file.place()))?;
            (path, content)
        } else {
            return Ok(None);
        };
        let Some(content) = content else {
            let problem = Problem::of(
                Kind::NotFound,
                format!("the schema {} does not exist", path.display()),
            );
            return Err(problem
                .at_some(file.place())
                .hint("create it, or correct the path"));
        };
        let document = parse(&content, &path)?;
        let validator =
            compile(&document, &content, &path).map_err(|problem| match file.place() {
                Some(place) => {
                    problem.followed_by(&format!("; it is the `output_schema` at {place}"))
                }
                None => problem,
            })?;
        Ok(Some(AnswerSchema {
            file,
            document,
            validator,
        }))
    }
}

fn parse(content: &str, path: &Path) -> Result<Value, Problem> {
    if path
        .extension()
        .is_some_and(|extension| extension == "yaml" || extension == "yml")
    {
        let mut findings = Findings::default();
        let document = yaml::parse(content, path, &mut findings);
        return findings
            .errors
            .into_iter()
            .next()
            .map_or(Ok(document.unwrap_or_default()), Err);
    }
    serde_json::from_str(content).map_err(|error| {
        Problem::new(format!("the schema is not JSON: {error}"))
            .at(&Place::new(path, error.line(), error.column()))
            .hint("look for a comment, a missing quote or a comma too many")
    })
}

fn compile(document: &Value, content: &str, path: &Path) -> Result<Validator, Problem> {
    if !document.is_object() {
        let problem = Problem::new("the schema is not a JSON object").at(&Place::new(path, 1, 1));
        return Err(problem.hint(r#"start it with `{"type": "object"`"#));
    }
    if document.to_string().len() > SIZE_LIMIT {
        let problem = Problem::of(
            Kind::TooLarge,
            format!("the schema is over {} KiB", SIZE_LIMIT >> 10),
        );
        return Err(problem
            .at(&Place::file(path))
            .hint("the agent has to read it, so leave out what the answer does not need"));
    }
    jsonschema::validator_for(document).map_err(|error| {
        let (pointer, hint) = match error.kind() {
            jsonschema::error::ValidationErrorKind::Referencing(_) => (
                "/$ref".into(),
                "nothing is fetched, so put what it refers to under `$defs`",
            ),
            _ => (error.instance_path().to_string(), "correct that keyword"),
        };
        let place = Place::new(path, line_of_pointer(content, &pointer), 1);
        let message = format!(
            "the schema is not valid: {}",
            text::one_line(&error.to_string(), 300)
        );
        Problem::new(message).at(&place).hint(hint)
    })
}

/// The line that a JSON pointer leads to, found by looking for each of its keys in turn.
fn line_of_pointer(content: &str, pointer: &str) -> usize {
    let mut offset = 0;
    for key in pointer.split('/').skip(1) {
        let spellings = [format!("\"{key}\""), format!("{key}:")];
        let found = spellings
            .iter()
            .filter_map(|spelling| content[offset..].find(spelling))
            .min();
        offset += found.unwrap_or(0);
    }
    text::line_of(content, offset)
}

impl AnswerSchema {
    /// What the agent is told after its task.
    pub fn instruction(&self) -> String {
        format!(
            "Your final answer must be one JSON value that fits this JSON Schema, and nothing else:\n\n{}",
            self.document
        )
    }

    /// A line for each way in which a value does not fit.
    pub fn misses(&self, value: &Value) -> Vec<String> {
        let mut misses = Vec::new();
        for error in self.validator.iter_errors(value).take(MOST_MISSES) {
            let pointer = error.instance_path().to_string();
            let place = if pointer.is_empty() {
                "the top"
            } else {
                &pointer
            };
            misses.push(text::one_line(&format!("at {place}: {error}"), 400));
        }
        misses
    }
}
