//! Protected files, from the run that changes one to the merge.

use serde_json::json;

use super::colony;
use crate::support::*;

#[test]
fn a_protected_file_that_a_run_changed_needs_a_persons_word() {
    let colony = colony("protect: [shared.txt]").committed();
    colony.fail_in("t", "echo two > shared.txt");
    colony.work_in("t", "true");
    has_fields(
        &colony.run("trace merge t --json").exits(1).json(),
        json!({"reason": "protected", "files": ["shared.txt"]}),
    );
    colony.run("trace merge t --allow-protected").ok();
}

#[test]
fn a_protected_file_stops_the_merge_however_its_run_ended() {
    let colony = colony("protect: [shared.txt]").committed();
    let endings = [
        ("failed", "exit 1"),
        ("stopped", "paseka session stop $PASEKA_AGENT_ID; sleep 600"),
    ];
    for (trace, ending) in endings {
        let code = format!("echo two > shared.txt; {ending}");
        let run = colony.run_with(&format!("bee run s --trace {trace} -b"), &[&code]);
        has_all(&run.stderr, &["changed protected files: shared.txt"]);
    }
    colony.be_killed_in("killed", "echo two > shared.txt");

    for trace in ["failed", "stopped", "killed"] {
        colony.work_in(trace, "touch more");
        let refusal = colony
            .run(&format!("trace merge {trace} --json"))
            .exits(1)
            .json();
        has_fields(
            &refusal,
            json!({"reason": "protected", "files": ["shared.txt"]}),
        );

        let restore = text(&refusal["hint"]).split('`').nth(1).unwrap();
        colony.sh(restore).ok();
        colony.run(&format!("trace merge {trace}")).ok();
        assert_eq!(colony.read("shared.txt"), "one\n");
    }
}

#[test]
fn a_protected_file_is_followed_through_a_rename_in_the_target() {
    let colony = colony("protect: [golden]")
        .file("golden/a", &"line\n".repeat(20))
        .committed();
    for trace in ["t", "updated"] {
        colony.fail_in(trace, "echo more >> golden/a");
    }
    colony
        .sh("git mv golden/a golden/b; git commit -qm rename")
        .ok();
    colony.run("trace update updated").ok();
    for trace in ["t", "updated"] {
        has_fields(
            &colony
                .run(&format!("trace merge {trace} --json"))
                .exits(1)
                .json(),
            json!({"reason": "protected", "files": ["golden/b"]}),
        );
    }
}

#[test]
fn a_later_run_may_put_a_protected_file_back() {
    let colony = colony("protect: [shared.txt]\nchecks: [git diff --check]").committed();
    colony.fail_in("t", "echo two > shared.txt; touch work");
    colony.fail_in("t", "echo three > shared.txt");
    colony.work_in("t", "git checkout shared.txt");
    has_all(
        &colony.run("report").ok().stdout,
        &["has passed its checks"],
    );
    colony.run("trace merge t").ok();
    assert!(colony.has("work"));
}
