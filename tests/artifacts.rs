//! The files that bees hand to each other, and `artifact.written`.

use serde_json::{Value, json};

use crate::support::*;

fn colony() -> Colony {
    Colony::new().bee("s", "adapter: script\ncommand: [sh, -ec, $PROMPT]")
}

/// Runs code in the trace's artifacts folder, and gives the run's events.
fn events_after(colony: &Colony, code: &str) -> Vec<Value> {
    let code = format!("cd \"$PASEKA_RUN_DIR/../artifacts\"; {code}");
    let outcome = colony
        .run_with("bee run s --trace t --json -b", &[&code])
        .last();
    let log = std::path::Path::new(text(&outcome["runDir"])).join("events.ndjson");
    ndjson(&std::fs::read_to_string(log).unwrap_or_default())
}

#[test]
fn new_and_changed_files_are_announced_once() {
    let colony = colony().file("decoy", "decoy");
    let code = r"printf '\357\273\277\r\n## The plan\r\nmore' > plan.md; mkdir in; echo 1 > in/data.json
        touch .hidden a~ a.swp a.tmp; ln -s $PASEKA_COLONY_ROOT/decoy link; mkfifo pipe; echo done";
    let events = events_after(
        &colony,
        &code.replace("$PASEKA_COLONY_ROOT", "\"$PASEKA_COLONY_ROOT\""),
    );
    let artifacts = json!([
        {"ref": ".paseka/runs/t/artifacts/in/data.json", "artifactKind": "data"},
        {"ref": ".paseka/runs/t/artifacts/plan.md", "artifactKind": "plan", "title": "The plan"},
    ]);
    has_fields(
        &events[0],
        json!({"type": "SIGNAL", "payload": {"kind": "artifact.written", "artifacts": artifacts}}),
    );
    assert_eq!(
        (events.len(), &events[1]["payload"]["kind"]),
        (2, &json!("run.summary"))
    );

    assert_eq!(events_after(&colony, "touch plan.md"), [""; 0]);
    assert_eq!(
        events_after(&colony, "echo 2 > in/data.json")[0]["payload"]["artifacts"],
        json!([artifacts[0]])
    );
}

#[test]
fn a_failed_run_or_one_that_announces_its_own_gets_none() {
    let colony = colony();
    assert_eq!(events_after(&colony, "touch a; exit 1"), [""; 0]);
    assert!(colony.has(".paseka/runs/t/artifacts/a"));
    let own = r#"touch b; echo '{"traceId":"t","type":"SIGNAL","payload":{"kind":"artifact.written","ref":"mine"}}' | paseka event emit --stdin --defer >&2"#;
    let events = events_after(&colony, own);
    assert_eq!(
        (events.len(), &events[0]["payload"]["ref"]),
        (1, &json!("mine"))
    );
}

#[test]
fn an_artifact_wakes_a_subscriber_and_an_unused_folder_does_not_stay() {
    let colony = colony().script(
        "reader",
        "cp \"$PASEKA_PROMPT_FILE\" heard",
        "subscribes: [{type: SIGNAL, kind: artifact.written}]",
    );
    colony.run("run --until-idle").ok();
    events_after(&colony, "true");
    assert!(!colony.has(".paseka/runs/t/artifacts"));
    events_after(&colony, "touch spec.md");
    colony.run("run --until-idle").ok();
    has_all(&colony.read("heard"), &["artifacts/spec.md"]);
}
