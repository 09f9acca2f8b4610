//! The built-ins, through the kit that adapter authors use.

use crate::support::*;

const SPECIFIED: &str = "claude codebuddy codex copilot opencode codearts deveco openclaw hermes pi cursor kimi reasonix dsh kiro antigravity qoder \
    qoderclicn traecli grok qwen qwenpaw mcode muse dim devin zeroclaw omp gemini acp opencodev1 opencodev2 script";

macro_rules! passes_the_kit {
    ($($component:ident)*) => {$(
        #[test]
        fn $component() {
            check(stringify!($component));
        }
    )*};
}

passes_the_kit!(acp antigravity claude codex copilot cursor dsh gemini muse openclaw opencode pi script);

/// The suite and the cases pass, and every id has cases of its own for a success and a failure.
fn check(component: &str) {
    let cases = repository().join("adapters").join(component).join("cases");
    let report = Colony::folder()
        .run_with(
            &format!("adapter test {component} --json --cases"),
            &[cases.to_str().unwrap()],
        )
        .json();
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(
            checks
                .iter()
                .filter(|check| check["passed"] != true || check["warnings"][0].is_string())
        ),
        [&serde_json::Value::Null; 0]
    );
    for id in checks.iter().map(|check| &check["adapter"]) {
        for ending in ["completed", "failed"] {
            assert!(
                checks
                    .iter()
                    .any(|check| check["adapter"] == *id && check["ending"] == ending),
                "{id} has no {ending} case"
            );
        }
    }
}

#[test]
fn every_agent_type_is_listed_with_its_evidence() {
    let listed = Colony::folder().run("adapter list --json").ok().json();
    let (mut ids, mut specified) = (
        Vec::from_iter(
            listed
                .as_array()
                .unwrap()
                .iter()
                .map(|row| text(&row["id"])),
        ),
        Vec::from_iter(SPECIFIED.split_whitespace()),
    );
    ids.sort();
    specified.sort();
    assert_eq!(ids, specified);
    let tested = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| text(&row["evidence"]).starts_with("tested"))
        .map(|row| text(&row["id"]));
    assert_eq!(
        Vec::from_iter(tested),
        [
            "acp",
            "claude",
            "codex",
            "copilot",
            "gemini",
            "grok",
            "hermes",
            "kimi",
            "omp",
            "openclaw",
            "opencode",
            "opencodev1",
            "opencodev2",
            "pi",
            "qwen"
        ]
    );
}

#[test]
fn a_launch_compiles_only_the_component_in_use() {
    let colony = Colony::new().script("s", "", "");
    let cache = colony.outside("cache");
    let colony = colony.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    ["adapter list", "bee run s"]
        .iter()
        .for_each(|line| drop(colony.run(line).ok()));
    assert_eq!(
        std::fs::read_dir(cache.join("paseka/compiled"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn the_kit_fails_an_adapter_that_breaks_its_rules_or_its_cases() {
    let colony = Colony::with_rogue("").file(
        "cases/a.yaml",
        "- name: mine\n  expect: {argv: [rogue-cli, --other]}",
    );
    let report = colony.run("adapter test rogue.wasm").exits(1).stdout;
    has_all(
        &report,
        &[
            "FAIL rogue: every declared param has an effect",
            "FAIL rogue: garbage output is survived",
            "FAIL rogue: mine",
            "a.yaml:1",
            "\"--old-flag\"",
        ],
    );
}

#[test]
fn a_run_becomes_a_case() {
    let colony = Colony::with_agent("init; say hi; tool; result answer", "params: {model: m}");
    let id = text(&colony.outcome("b")["agentId"]).to_owned();
    has_all(
        &colony
            .run(&format!("adapter test --from-run {id}"))
            .ok()
            .stdout,
        &[&format!("ok   claude: the run {id}")],
    );
    let case = format!("cases/run-{id}.yaml");
    colony.write(
        &case,
        colony.read(&case).replace("text: answer", "text: other"),
    );
    colony.run("adapter test claude --cases cases").exits(1);
}

#[test]
fn a_new_adapter_is_short_and_replaces_nothing() {
    let folder = Colony::folder();
    folder.run("adapter new mine").ok();
    assert!(folder.read("mine/src/lib.rs").lines().count() < 40);
    assert_eq!(
        folder.read("mine/wit/adapter.wit"),
        folder.read(repository().join("wit/adapter.wit"))
    );
    folder.run("adapter new mine").refused(&["is not empty"]);
    folder
        .run("adapter new ../Mine")
        .refused(&["cannot be an adapter's id"]);
    folder
        .program("rustc", "echo /no/such/folder")
        .run("adapter build mine")
        .refused(&["rustup target add wasm32-unknown-unknown"]);
}
