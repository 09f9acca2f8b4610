//! The deadline and a cancel reach every stage. What they must end would otherwise outlast the test.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const ROGUE: &str = "--adapter-file rogue=rogue.wasm bee run b -b task --json";

/// The user's own filter, which hangs on any file that ends in `.slow`.
fn with_slow_filter(code: &str) -> Colony {
    let colony = Colony::new()
        .script("s", code, "")
        .file(".gitattributes", "*.slow filter=slow\n")
        .committed();
    colony
        .sh("git config filter.slow.clean 'touch $HOME/filtering; sleep 600'")
        .ok();
    colony
}

#[test]
fn repeated_results_do_not_outlast_the_timeout() {
    let code = r#"turn=$(init; result); while :; do echo "$turn"; sleep 0.2; done"#;
    let colony = Colony::with_agent(code, "params: {timeout: 1s}");
    let outcome = colony.outcome("b");
    assert_eq!(outcome["cleanupConfirmed"], true);
    colony.assert_nothing_left();
}

#[test]
fn the_timeout_covers_making_the_worktree() {
    let colony = Colony::new()
        .script("s", "touch $HOME/ran", "worktree: true")
        .committed();
    colony.write(".git/hooks/post-checkout", "#!/bin/sh\nsleep 600\n");
    colony.sh("chmod +x .git/hooks/post-checkout").ok();

    let outcome = colony
        .run("bee run s --timeout 1s --json")
        .exits(124)
        .last();
    has_fields(&outcome, json!({"status": "timeout", "reason": "timeout"}));
    assert!(!colony.has(colony.home.join("ran")));
    colony.assert_nothing_left();
}

#[test]
fn a_cancel_ends_a_git_that_hangs_before_the_agent() {
    let git = r#"case "$*" in *"worktree add"*) touch $HOME/adding; sleep 600;; esac
        PATH=${PATH#*:} exec git "$@""#;
    let colony = Colony::new()
        .script("s", "", "worktree: true")
        .committed()
        .program("git", git);
    let run = colony.spawn("bee run s --json", &[]);
    colony.wait_for_file("../home/adding");
    run.signal(Signal::INT);

    assert_eq!(run.wait().exits(130).last()["status"], "cancelled");
    colony.assert_nothing_left();
}

#[test]
fn a_cancelled_run_gets_its_patch() {
    let colony = Colony::new()
        .script("s", "echo work > new; sleep 600", "")
        .committed();
    let run = colony.spawn("bee run s --diff --json", &[]);
    eventually("the work", || {
        (colony.has("new") && colony.read("new") == "work\n").then_some(())
    });
    run.signal(Signal::INT);
    has_all(
        &colony.record(&run.wait().exits(130).last(), "changes.patch"),
        &["+work"],
    );
}

#[test]
fn a_second_cancel_gives_the_patch_up() {
    let colony = with_slow_filter("echo work > new.slow");
    let run = colony.spawn("bee run s --diff --json", &[]);
    colony.wait_for_file("../home/filtering");
    // Two of the same signal could arrive as one.
    run.signal(Signal::INT);
    run.signal(Signal::TERM);

    let outcome = run.wait().exits(130).last();
    has_all(text(&outcome["error"]), &["no patch"]);
    assert!(outcome["patch"].is_null() && colony.has("new.slow"));
    colony.assert_nothing_left();
}

#[test]
fn the_timeout_covers_the_patch() {
    let colony = with_slow_filter("echo work > new.slow");
    let outcome = colony
        .run("bee run s --diff --timeout 2s --json")
        .exits(124)
        .last();
    assert!(outcome["patch"].is_null());
    colony.assert_nothing_left();
}

/// A step's own limit is a minute, and then its answer would name that limit.
#[test]
fn the_timeout_and_a_cancel_end_the_steps_after_the_exit() {
    let code = r#"case "$*" in *last-step*) touch stepping; sleep 600;; *) echo last-step;; esac"#;
    let colony = Colony::with_rogue(code);
    let run = colony.spawn(ROGUE, &[]);
    colony.wait_for_file("stepping");
    run.signal(Signal::INT);
    let cancelled = run.wait().last();
    has_all(&cancelled["warnings"].to_string(), &["Err("]);
    let timed_out = colony.run(&format!("{ROGUE} --timeout 2s")).last();

    for outcome in [cancelled, timed_out] {
        let warnings = outcome["warnings"].to_string();
        assert!(!warnings.contains("within 1m"), "{warnings}");
    }
    colony.assert_nothing_left();
}
