//! What is left after a launcher or a keeper is killed.

#![cfg(target_os = "linux")]

use rustix::process::Signal;
use serde_json::json;

use crate::support::processes::signal;
use crate::support::*;

#[test]
fn a_run_is_live_until_its_agent_has_wound_up() {
    let code = r#"cd "$PASEKA_COLONY_ROOT"
        trap 'touch winding; until [ -e go ]; do sleep 0.02; done; touch "$PASEKA_WORKSPACE/saved"; exit' TERM
        touch started; sleep 600 & wait"#;
    let colony = Colony::new()
        .script("s", code, "worktree: true")
        .committed();
    let run = colony.spawn("bee run s --trace t", &[]);
    colony.wait_for_file("started");
    let keeper = colony.keeper();
    run.signal(Signal::KILL);
    run.wait();
    colony.wait_for_file("winding");

    // While its keeper is stopped, the agent's time to wind up cannot run out.
    signal(keeper, Signal::STOP);
    let pruned = colony.run("prune --json").json();
    let state = colony.sessions("").remove(0)["state"].clone();
    colony.write("go", "");
    let saved = within(std::time::Duration::from_secs(60), || {
        colony.has(".paseka/worktrees/t/saved").then_some(())
    });
    signal(keeper, Signal::CONT);

    assert_eq!(
        pruned["kept"],
        json!([{"traceId": "t", "message": "a run is live"}])
    );
    assert_eq!((state, saved), (json!("running"), Some(())));
    colony.wait_for_no_survivor();
    assert_eq!(colony.sessions("")[0]["reason"], "launcher_died");
}

#[test]
fn an_agent_that_its_keeper_ended_has_not_succeeded() {
    let code = "trap 'exit 0' TERM; echo half; touch started; sleep 600 & wait";
    let colony = Colony::new().script("s", code, "");
    let run = colony.spawn("bee run s --json", &[]);
    colony.wait_for_file("started");
    signal(colony.keeper(), Signal::TERM);

    has_fields(
        &run.wait().exits(130).last(),
        json!({"status": "cancelled", "cleanupConfirmed": true}),
    );
    colony.assert_nothing_left();
}

#[test]
fn the_next_command_ends_what_outlived_both_launcher_and_keeper() {
    let colony = Colony::new().script("s", "sleep 601 & touch started; wait", "");
    let run = colony.spawn("bee run s", &[]);
    colony.wait_for_file("started");
    let keeper = colony.keeper();
    signal(keeper, Signal::STOP);
    run.signal(Signal::KILL);
    run.wait();
    signal(keeper, Signal::KILL);
    eventually("the child alone to be left", || {
        let survivors = colony.survivors();
        (survivors.len() == 1 && survivors[0].contains("sleep 601")).then_some(())
    });

    let session = colony.sessions("").remove(0);
    assert_eq!(session["reason"], "launcher_died");
    has_all(
        &colony.record(&session, "result.json"),
        &["had outlived its keeper"],
    );
    colony.assert_nothing_left();
}
