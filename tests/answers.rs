//! Typed answers.

use serde_json::json;

use crate::support::*;

const SCHEMA: &str = r#"{"type": "object", "required": ["ok"],
  "properties": {"ok": {"type": "boolean"}}}"#;

#[test]
fn a_wrong_answer_is_sent_back_and_a_right_one_is_the_output() {
    let code = r#"next; case $n in 1) result 'All is well.';; 2) result '{\"ok\": 1}';; *) result 'So:\n```json\n{\"ok\": true}\n```';; esac"#;
    let colony = Colony::with_agent(code, "output_schema: schemas/verdict.json\nrepair: 2")
        .file(".paseka/schemas/verdict.json", &format!("\u{feff}{SCHEMA}"));
    let outcome = colony.outcome("b");
    has_fields(
        &outcome,
        json!({"status": "completed", "output": {"ok": true}}),
    );
    has_all(&colony.start_of_agent(1), &["--json-schema", "JSON Schema"]);
    has_all(&colony.start_of_agent(2), &["has no JSON"]);
    has_all(&colony.start_of_agent(3), &["at /ok", "boolean"]);
    assert_eq!(
        colony.record_json(&outcome, "result.json")["output"],
        outcome["output"]
    );
    assert_eq!(
        colony.run("bee run b -b task").ok().json(),
        json!({"ok": true})
    );
}

#[test]
fn any_agent_is_held_to_the_schema_of_the_flag() {
    let folder = Colony::folder().file("s.yaml", "type: array\nmaxItems: 1");
    let run = |answer| {
        folder.run_with(
            "exec script --json --output-schema s.yaml -- echo",
            &[answer],
        )
    };
    assert_eq!(run("I found {this}: [7]").ok().last()["output"], json!([7]));
    has_fields(
        &run("[1, 2]").exits(1).last(),
        json!({"reason": "output_schema", "output": null, "summary": "[1, 2]"}),
    );
}

#[test]
fn a_bad_schema_is_refused_with_its_line_and_nothing_is_fetched() {
    for (schema, words) in [
        ("{\n\"type\": \"object\",\n}", ["s.json:3", "not JSON"]),
        (
            "{\"properties\": {\n\"a\": {\n\"type\": \"text\"}}}",
            ["s.json:3", "not valid"],
        ),
        (
            "{\n\"$ref\": \"https://schemas.example/a.json\"}",
            ["s.json:2", "nothing is fetched"],
        ),
        (
            "{\n\"$ref\": \"other.json\"}",
            ["s.json:2", "nothing is fetched"],
        ),
        ("[]", ["s.json:1", "not a JSON object"]),
    ] {
        let colony = Colony::new()
            .script("s", "touch ran", "output_schema: s.json")
            .file("s.json", schema)
            .file("other.json", "{}");
        colony.run("bee run s").refused(&words);
        assert!(!colony.has("ran"));
    }
    Colony::new()
        .script("s", "", "output_schema: s.json")
        .run("bee run s")
        .refused(&["s.yaml:3", "does not exist"]);
}
