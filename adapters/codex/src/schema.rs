//! The schema of the last answer.
//!
//! Codex sends it to the provider in strict mode, which fails the request for a schema that it
//! does not take. The prompt asks for the schema too, so one that is in doubt is simply not sent.

use paseka_adapter::{Request, json};
use serde_json::{Map, Value};

/// The provider allows ten levels, and this count takes in lists and alternatives too.
const MAX_DEPTH: usize = 10;

/// The request's schema, if strict mode takes it.
pub fn for_strict_mode(request: &Request) -> Option<Value> {
    let mut schema: Value = json::parse(request.output_schema.as_deref()?)?;
    schema.as_object_mut()?.remove("$schema");

    let is_one_object = schema["type"] == "object" && schema.get("anyOf").is_none();
    (is_one_object && is_strict(&schema, 1)).then_some(schema)
}

fn is_strict(schema: &Value, depth: usize) -> bool {
    let Some(keywords) = schema.as_object() else {
        return false;
    };
    if depth > MAX_DEPTH || !has_definite_shape(keywords) {
        return false;
    }

    let is_strict_child = |child: &Value| is_strict(child, depth + 1);
    keywords
        .iter()
        .all(|(keyword, value)| match keyword.as_str() {
            "properties" | "$defs" => value
                .as_object()
                .is_some_and(|schemas| schemas.values().all(is_strict_child)),
            "anyOf" => value
                .as_array()
                .is_some_and(|schemas| schemas.iter().all(is_strict_child)),
            "items" => is_strict_child(value),
            "$ref" => value.as_str().is_some_and(|to| to.starts_with('#')),
            "type" | "required" | "additionalProperties" | "enum" | "title" | "description" => true,
            "minimum" | "maximum" | "minItems" | "maxItems" => true,
            _ => false,
        })
}

fn has_definite_shape(keywords: &Map<String, Value>) -> bool {
    if keywords.contains_key("$ref") {
        return keywords.len() == 1;
    }
    let types = match keywords.get("type") {
        Some(Value::Array(types)) => types.as_slice(),
        Some(one) => std::slice::from_ref(one),
        None => return keywords.contains_key("anyOf"),
    };

    types.iter().all(|name| match name.as_str() {
        Some("object") => is_closed_object(keywords),
        Some("array") => keywords.contains_key("items"),
        _ => true,
    })
}

/// Whether the object requires each of its properties, and allows no other.
fn is_closed_object(keywords: &Map<String, Value>) -> bool {
    let (Some(Value::Object(properties)), Some(Value::Array(required))) =
        (keywords.get("properties"), keywords.get("required"))
    else {
        return false;
    };

    let is_required = |name: &String| required.iter().any(|entry| entry == name);
    keywords.get("additionalProperties") == Some(&Value::Bool(false))
        && required.len() == properties.len()
        && properties.keys().all(is_required)
}
