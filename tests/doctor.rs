//! `doctor`, `--explain`, `--probe` and `schema`.

use serde_json::json;

use crate::support::*;

#[test]
fn explain_shows_who_set_each_value() {
    let colony = Colony::copy_of("examples/hello")
        .stand_in("claude", "")
        .env("ANTHROPIC_API_KEY", "fake-key");
    let shown = colony
        .run("doctor --explain builder --profile careful")
        .ok()
        .stdout;
    let (table, rest) = shown.split_once("\n\n").unwrap();
    insta::assert_snapshot!(table);
    has_all(
        rest,
        &[
            "claude 1.",
            "(builtin, not pinned)",
            "sha256",
            "claude -p --output-format stream-json",
        ],
    );
    let explained = colony.run("doctor --explain builder --json").ok().json();
    has_fields(
        &explained["attribution"]["model"],
        json!({"value": "claude-sonnet-4-6", "layer": "bee", "line": 5, "alias": {"name": "high", "layer": "colony", "line": 6}}),
    );
}

#[test]
fn doctor_reports_the_whole_colony_at_once() {
    let colony = Colony::new()
        .manifest("defaults: {delivery: pull_request}\nsectros: {}")
        .bee("a", "params:\n  yollo: true\n  timeout: 3")
        .bee(
            "b",
            "adapter: cursor\nskills: []\nchecks: {command: make}\nparams: {reasoning: high, force: true}",
        )
        .bee("c", "adapter: cursor\ncompletion_contract: {required: [{type: SIGNAL, kind_one_of: [x]}]}")
        .file(".paseka/prompts/_partials/unused.md", "{{end}}");
    let report = colony.run("doctor --json").exits(1).json();
    assert_eq!(report["errors"].as_array().unwrap().len(), 3);
    has_all(
        &report["errors"].to_string(),
        &["`yollo`", "no unit", "unused.md"],
    );
    let warnings = [
        "`delivery` is not acted on",
        "did you mean `sectors`",
        "cannot map `reasoning`",
        "`force` is deprecated",
        "`agent` is not on PATH",
        "CURSOR_API_KEY of `cursor` is not set",
        "no layer declares `yolo`",
        "the completion contract is out of reach",
    ];
    has_all(&report["warnings"].to_string(), &warnings);
    has_all(
        &colony.run("doctor").exits(1).stdout,
        &["3 errors", "a.yaml:2:3"],
    );
}

#[test]
fn a_probe_goes_through_the_prefix_without_credentials() {
    let colony = Colony::new()
        .bee("b", "adapter: claude")
        .stand_in("wrapper", "env > $HOME/env; echo noise; echo 1.9.0")
        .env("ANTHROPIC_API_KEY", "k")
        .env("MINE", "k");
    let colony = colony.machine(
        "adapters/claude.yaml",
        "binary: wrapper\nprefix: start\napi_key_env: MINE",
    );
    let report = colony.run("doctor --probe --json").exits(1).json();
    has_all(
        &report["errors"].to_string(),
        &["is version 1.9.0", "needs 2."],
    );
    assert_eq!(colony.argv(), "start --version");
    assert!(!colony.read(colony.home.join("env")).contains("=k\n"));
}

#[test]
fn a_probe_that_hangs_is_ended_and_only_warns() {
    let colony = Colony::with_agent("sleep 600", "");
    has_all(
        &colony.run("doctor --probe").ok().stdout,
        &["cannot find out the version", "did not end within 10s"],
    );
    colony.assert_nothing_left();
}

#[test]
fn a_version_is_detected_once_and_only_where_the_adapter_needs_it() {
    let agent = "case $1 in --version) echo asked >> $HOME/asked; echo 2.0.1;; esac";
    let colony = Colony::new()
        .bee("b", "adapter: opencode")
        .bee("c", "adapter: claude")
        .stand_in("opencode", agent)
        .stand_in("claude", agent);
    colony.outcome("c");
    let outcomes = [colony.outcome("b"), colony.outcome("b")];
    assert_eq!(colony.read(colony.home.join("asked")), "asked\n");
    assert_eq!(
        outcomes.map(|outcome| colony.record_json(&outcome, "meta.json")["agentVersion"].clone()),
        ["2.0.1", "2.0.1"]
    );
    assert!(!colony.argv().contains("--dir"));
}

#[test]
fn every_schema_is_printed() {
    for (kind, key) in [
        ("colony", "model_aliases"),
        ("bee", "watchdog"),
        ("profile", "bees"),
        ("machine", "nats"),
        ("adapter", "api_key_env"),
    ] {
        assert!(
            Colony::folder().run(&format!("schema {kind}")).ok().json()["properties"][key]
                .is_object(),
            "{kind}"
        );
    }
}

#[test]
fn doctor_reads_the_profiles_and_machine_files_that_are_not_in_use() {
    let colony = Colony::new()
        .file(".paseka/profiles/p.yaml", "params: {modle: m}")
        .machine("adapters/claud.yaml", "")
        .script("s", "", "post_exec: none");
    has_all(
        &colony.run("doctor").exits(1).stdout,
        &[
            "unknown param `modle`",
            "unknown adapter `claud`",
            "`none` is not an executable",
        ],
    );
}

#[test]
fn a_file_that_was_meant_for_a_cue_or_a_skill_is_named() {
    let strays = [
        "cues/Up.YAML",
        "cues/bug.yaml.txt",
        "cues/sub/n.yaml",
        "skills/flat.md",
    ];
    let colony = strays.iter().fold(Colony::new(), |colony, name| {
        colony.file(&format!(".paseka/{name}"), "kind: a")
    });
    colony.sh("ln -s none .paseka/cues/gone.yaml").ok();
    has_all(
        &colony.run("doctor --json").ok().stdout,
        &[
            "Up.YAML",
            "bug.yaml.txt",
            "cues/sub",
            "gone.yaml",
            "flat.md",
        ],
    );
    has_all(&colony.run("cue list").ok().stderr, &["Up.YAML"]);
    has_all(&colony.run("skills list").ok().stderr, &["flat.md"]);
    colony
        .run("skills validate .paseka/skills/flat.md")
        .refused(&["skills/NAME/SKILL.md"]);
}
