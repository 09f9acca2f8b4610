//! The permission rules that go on top of the user's own.

use paseka_adapter::Request;
use serde_json::{Map, Value, json};

use crate::sandbox;

pub fn rules(request: &Request) -> Map<String, Value> {
    let mut rules = Map::new();
    if sandbox::applies(request) {
        // The search may go through the model's provider, whose host the sandbox allows.
        rules.insert("websearch*".into(), json!("deny"));
    }
    rules
}
