//! Which program a run starts, and which version it is taken to be.

use crate::support::*;

#[test]
fn the_name_that_only_this_agent_has_is_preferred() {
    let colony = Colony::new().bee("b", "adapter: cursor");
    let colony = colony.stand_in("cursor-agent", "init; result cursor");
    assert_eq!(colony.outcome("b")["summary"], "cursor");
    let colony = colony.stand_in("agent", "init; result other");
    assert_eq!(colony.outcome("b")["summary"], "cursor");

    std::fs::remove_file(colony.outside("bin/cursor-agent")).unwrap();
    assert_eq!(colony.outcome("b")["summary"], "other");
}

#[test]
fn the_version_is_that_of_the_program_behind_a_shim() {
    let shim = r#"[ "$1" != --version ] || { echo 'Using node v22.19.0'; cat "$HOME/version"; }"#;
    let colony = Colony::new()
        .bee("b", "adapter: opencode")
        .program("opencode", shim);
    for version in ["1.19.5", "2.0.3", "1.19.5"] {
        colony.write(colony.home.join("version"), version);
        let plan = colony.record_json(&colony.outcome("b"), "plan.json");
        assert_eq!(plan["agentVersion"], version);
    }
}

#[test]
fn an_adapters_id_is_read_in_any_letter_case() {
    let colony = Colony::with_agent("init; result", "").bee("loud", "adapter: Claude");
    assert_eq!(colony.plan("loud")["adapter"]["id"], "claude");
    colony.run("exec CLAUDE -b task").ok();
    colony.run("adapter inspect Claude").ok();
}

#[test]
fn init_and_doctor_say_when_an_agent_asks_no_permission() {
    let folder = Colony::folder().program("pi", "");
    folder.run("init --adapter pi").ok();
    has_all(
        &folder.read(".paseka/bees/builder.yaml"),
        &["without asking permission"],
    );
    has_all(
        &folder.run("doctor --json").stdout,
        &["without asking permission"],
    );
}
