//! Giving the agent the schema of its last answer.
//!
//! Claude and Qwen refuse to start on a schema that their validator does not know. The prompt asks
//! for the schema too, so one that is in doubt is simply not passed.

use paseka_adapter::{Launch, Request, json};
use serde_json::Value;

use crate::prompt::fits_in_argument;
use crate::vendor::Vendor;

pub fn add_schema(vendor: Vendor, request: &Request, launch: &mut Launch) {
    if vendor == Vendor::CodeBuddy || request.chat || request.raw {
        return;
    }
    let schema = request.output_schema.as_deref().and_then(flag_value);
    launch.opt("--json-schema", schema.as_deref());
}

fn flag_value(schema: &str) -> Option<String> {
    let mut schema: Value = json::parse(schema)?;
    // Claude knows only the address of draft 7.
    schema.as_object_mut()?.remove("$schema");

    // The schema becomes the input of a tool, which is always an object.
    if schema["type"] != "object" || !is_portable(&schema) {
        return None;
    }
    let text = schema.to_string();
    fits_in_argument(&text).then_some(text)
}

/// Whether the schema has only keywords that mean the same in every draft since the seventh.
fn is_portable(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else {
        return schema.is_boolean();
    };

    keywords
        .iter()
        .all(|(keyword, value)| match keyword.as_str() {
            "properties" | "$defs" | "definitions" => value
                .as_object()
                .is_some_and(|schemas| schemas.values().all(is_portable)),
            "anyOf" | "oneOf" | "allOf" => value
                .as_array()
                .is_some_and(|schemas| schemas.iter().all(is_portable)),
            "items" | "additionalProperties" | "not" => is_portable(value),
            "$ref" => value.as_str().is_some_and(|to| to.starts_with('#')),
            "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
            "type" | "required" | "enum" | "const" | "title" | "description" | "default" => true,
            "minimum" | "maximum" | "multipleOf" | "minLength" | "maxLength" | "pattern" => true,
            "minItems" | "maxItems" | "uniqueItems" | "examples" | "$comment" => true,
            _ => false,
        })
}
