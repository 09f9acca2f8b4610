//! The keys that say how a trace is merged, or offered as a pull request.

use schemars::JsonSchema;
use serde::Deserialize;

use super::command::Words;
use crate::yaml::Declared;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Forge {
    /// Opens or updates a pull request in place of `gh`, and prints its address.
    pub command: Option<Declared<Words>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Merge {
    /// The words of the final gate that paseka adds to a trace.
    pub task: GateWords,
}

/// Templates over `.TraceID`, `.TraceTitle` and `.Tasks`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GateWords {
    pub title: Option<Declared<String>>,
    pub body: Option<Declared<String>>,
}
