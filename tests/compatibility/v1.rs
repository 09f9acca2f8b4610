//! The first release: a compiled adapter, its lock and a run.

use serde_json::json;

use crate::support::*;

const RUN_ID: &str = include_str!("../fixtures/v1/run-id");

/// A colony whose lock pins an adapter that was compiled against contract 1.0, with one finished run.
fn frozen() -> Colony {
    let colony = Colony::copy_of("tests/fixtures/v1/colony")
        .stand_in("claude", "init; say hi; result again");
    let stored = repository().join("tests/fixtures/v1/run");
    for file in std::fs::read_dir(stored).unwrap().map(|file| file.unwrap()) {
        let text = colony
            .read(file.path())
            .replace("/colony", colony.root.to_str().unwrap());
        colony.write(
            std::path::Path::new(".paseka/runs/t1")
                .join(RUN_ID.trim())
                .join(file.file_name()),
            text,
        );
    }
    colony
}

#[test]
fn a_compiled_adapter_and_its_lock_still_run() {
    let colony = frozen();
    colony.run("adapter verify").ok();
    colony.run("adapter test claude").ok();
    has_fields(
        &colony.outcome("b"),
        json!({"status": "completed", "summary": "again", "usage": {"inputTokens": 7}}),
    );
}

#[test]
fn a_run_directory_still_opens_whole_and_resumes() {
    let (colony, id) = (frozen(), RUN_ID.trim());
    let followed = colony.run(&format!("session follow {id} --json")).ok();
    assert_eq!(followed.said(), "hi");
    has_fields(
        &followed.last(),
        json!({"status": "completed", "summary": "answer", "providerSessionId": "s-1", "usageByModel": {"m": {"inputTokens": 7}}}),
    );
    assert_eq!(
        colony.plan("b --trace t1 --prompt {{.Insights}}")["prompt"],
        format!("[Summary ({id}): answer]")
    );
    colony.run(&format!("session resume {id}")).ok();
    has_all(&colony.argv(), &["--resume s-1"]);
}

#[test]
fn a_compiled_adapter_is_confined_once_the_colony_names_its_host() {
    let colony = frozen().env("ANTHROPIC_API_KEY", "sk-ant-api03-Zq8w3Lm0vTb7NcY4kPd9");
    let line = "sandbox: {secrets: {ANTHROPIC_API_KEY: [api.example]}}";
    colony.run("bee plan b --sandbox").refused(&[line]);
    let colony = colony.bee("b", &format!("adapter: claude\nparams:\n  {line}"));
    has_fields(
        &colony.plan("b")["sandbox"],
        json!({"keys": [{"name": "ANTHROPIC_API_KEY", "hosts": ["api.example"]}]}),
    );
}
