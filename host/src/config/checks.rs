//! A bee's `checks`: the commands that its work must pass.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::command::{self, StrictWords, Words};
use crate::base::problem::Problem;
use crate::yaml::{Declared, MAP_OR_OTHER, Span, TEXT_OR_LIST, raise};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_REJECTION_CAP: u32 = 2;

/// One check, or a list of them.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged)]
pub enum Checks {
    One(Check),
    Many(Vec<Declared<Check>>),
}

/// A command line, or a map with its `command`.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub words: Vec<String>,
    pub timeout: Duration,
    pub rejection_cap: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckFile {
    /// Only exit code 0 passes. No shell is involved.
    command: StrictWords,
    /// The default is 10m.
    timeout: Option<Span>,
    /// How often in a row a task is sent for rework after this check. The default is 2, and 0 sets no limit.
    rejection_cap: Option<u32>,
}

impl Checks {
    pub fn listed(key: &Declared<Self>) -> Vec<Declared<Check>> {
        match &key.value {
            Self::One(check) => vec![key.with(check.clone())],
            Self::Many(checks) => checks.clone(),
        }
    }
}

impl Check {
    pub fn parse(line: &str) -> Result<Self, Problem> {
        Self::new(command::split_strictly(line)?)
    }

    fn new(words: Vec<String>) -> Result<Self, Problem> {
        command::require_a_program(&words)?;
        Ok(Self {
            words,
            timeout: DEFAULT_TIMEOUT,
            rejection_cap: DEFAULT_REJECTION_CAP,
        })
    }
}

impl JsonSchema for Check {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Check".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [generator.subschema_for::<Words>(), generator.subschema_for::<CheckFile>()]})
    }
}

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(MAP_OR_OTHER, CheckVisitor)
    }
}

struct CheckVisitor;

impl<'de> Visitor<'de> for CheckVisitor {
    type Value = Check;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a command, or a map with one")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, words: D) -> Result<Check, D::Error> {
        let StrictWords(words) = StrictWords::deserialize(words)?;
        Check::new(words.0).map_err(raise)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Check, A::Error> {
        let file = CheckFile::deserialize(MapAccessDeserializer::new(entries))?;
        let StrictWords(words) = file.command;
        let mut check = Check::new(words.0).map_err(raise)?;
        check.timeout = file.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0);
        check.rejection_cap = file.rejection_cap.unwrap_or(DEFAULT_REJECTION_CAP);
        Ok(check)
    }
}

impl<'de> Deserialize<'de> for Checks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(MAP_OR_OTHER, ChecksVisitor)
    }
}

struct ChecksVisitor;

impl<'de> Visitor<'de> for ChecksVisitor {
    type Value = Checks;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a check, or a list of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Checks, A::Error> {
        CheckVisitor.visit_map(entries).map(Checks::One)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, other: D) -> Result<Checks, D::Error> {
        other.deserialize_newtype_struct(TEXT_OR_LIST, self)
    }

    fn visit_str<E: serde::de::Error>(self, line: &str) -> Result<Checks, E> {
        Check::parse(line).map(Checks::One).map_err(raise)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Checks, A::Error> {
        let mut checks = Vec::new();
        while let Some(check) = items.next_element()? {
            checks.push(check);
        }
        Ok(Checks::Many(checks))
    }
}
