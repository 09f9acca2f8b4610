//! What the deserializer says when a value does not fit.

use std::fmt;

use serde::de;

use super::tree::Mark;
use crate::base::problem::Problem;

/// Separates a message from its hint, since serde's custom errors carry only text.
const HINT: char = '\0';

/// The params that people tend to write a level too high.
const COMMON_PARAMS: [&str; 11] = [
    "allow",
    "budget",
    "env",
    "fallback",
    "model",
    "plan",
    "reasoning",
    "sandbox",
    "timeout",
    "wait_for_limit",
    "yolo",
];

/// Fails a `Deserialize` implementation with a message and a hint.
pub fn raise<E: de::Error>(problem: Problem) -> E {
    E::custom(format_args!(
        "{}{HINT}{}",
        problem.message,
        problem.hint.unwrap_or_default()
    ))
}

/// For a key that is not among the `fields` of the struct at the key `parent`.
pub(super) fn unknown_key(parent: &str, key: &str, fields: &[&str]) -> Problem {
    let what = if parent == "params" { "param" } else { "key" };
    let problem = Problem::unknown(what, key, fields);
    let is_a_param = COMMON_PARAMS.contains(&key);
    if is_a_param && fields.contains(&"params") {
        return problem.hint("put it under `params`");
    }
    if (is_a_param || key == "params") && fields.contains(&"defaults") {
        return problem.hint("params go under `defaults.params`");
    }
    problem
}

#[derive(Debug)]
pub(super) struct Fault {
    pub problem: Box<Problem>,
    pub mark: Option<Mark>,
    /// It only follows from leaving out a key that was already reported.
    pub echo: bool,
}

impl Fault {
    pub fn or_at(mut self, mark: Mark) -> Self {
        self.mark.get_or_insert(mark);
        self
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self {
            problem: Box::new(problem),
            mark: None,
            echo: false,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        match message.rsplit_once(HINT) {
            Some((message, hint)) => Problem::new(message).hint(hint).into(),
            None => Problem::new(message).into(),
        }
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Problem::unknown("key", field, expected).into()
    }

    fn missing_field(field: &'static str) -> Self {
        Problem::new(format!("the key `{field}` is missing"))
            .hint("add it")
            .into()
    }
}
