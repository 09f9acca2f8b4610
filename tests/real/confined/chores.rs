//! Set-up, checks, teardown and fallbacks of a confined run.

use serde_json::json;

use super::{Lab, User, shell_colony};
use crate::support::*;

for_each_user! {
    set_up_checks_and_teardown_are_confined_too
    a_confined_agent_has_its_submodules_and_is_repaired_in_a_worktree_elsewhere
}

fn set_up_checks_and_teardown_are_confined_too(user: User) {
    let fetch = "curl -fsS -o /dev/null https://api.example/";
    let manifest = format!(
        "worktrees:\n  setup: [sh, -c, '{fetch} && touch ~/cache']\n  setup_network: [api.example]\n  teardown: [sh, -c, '! cat ~/decoy']"
    );
    let lab = Lab::new(
        user,
        shell_colony("true", "worktree: true")
            .manifest(&manifest)
            .committed(),
    );
    let _servers = lab.servers();
    lab.sh("echo private > ~/decoy").ok();
    let checked = |code: &str, check: &str, flag: &str| {
        lab.run_with(
            &format!("bee run s --json {flag} -b"),
            &[code, "--check", &format!("sh -c '{check}'")],
        )
        .last()
    };

    let own_homes = checked(
        "test ! -e ~/cache; touch ~/agents",
        "test -e ~/cache && test ! -e ~/agents && git status",
        "",
    );
    assert_eq!(own_homes["status"], "completed", "{own_homes}");
    for check in ["cat ~/decoy", fetch] {
        assert_eq!(
            checked("true", check, "")["reason"],
            "checks_failed",
            "{check}"
        );
    }
    has_all(
        text(&checked("true", fetch, "")["hint"]),
        &["network: [api.example]"],
    );
    assert_eq!(
        checked("true", "cat ~/decoy", "--no-sandbox --trace free")["status"],
        "completed"
    );

    let pruned = lab.run("prune --json").ok().json();
    assert_eq!(
        (
            pruned["traces"].as_array().unwrap().len(),
            &pruned["kept"][0]["traceId"]
        ),
        (4, &json!("free")),
        "{pruned}"
    );
}

fn a_confined_agent_has_its_submodules_and_is_repaired_in_a_worktree_elsewhere(user: User) {
    let colony = Colony::with_agent("init; git status >&2 && cat lib/file >> work && git add work && git commit -qm work && result", "worktree: true\nparams: {sandbox: true}")
        .manifest("worktrees: {dir: ~/trees}")
        .committed();
    let add = "git init -q ../lib; (cd ../lib; echo line > file; git add -A; git commit -qm x); git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib";
    colony.sh(add).ok();
    let lab = Lab::new(user, colony);
    let outcome = lab
        .run_with(
            "bee run b -b task --trace t --repair 1 --json --check",
            &["sh -c 'test $(wc -l < work) = 2'"],
        )
        .ok()
        .last();
    assert_eq!(attempt_kinds(&outcome), ["first", "repair"]);
    assert_eq!(
        lab.sh("git log --format=%s main..paseka/t").stdout,
        "work\nwork\n"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_fallback_stays_confined() {
    let colony = Colony::with_agent(
        "init; refused 429",
        "worktree: true\nparams: {sandbox: {hide: [private]}, fallback: [free]}",
    )
    .file(
        ".paseka/profiles/free.yaml",
        "adapter: codebuddy\nparams: {sandbox: false}",
    )
    .stand_in("codebuddy", "init; cat private > made; result")
    .file("private", "hidden words")
    .committed();
    let outcome = colony.run("bee run b -b task --json").ok().last();
    assert!(outcome["fallbackOf"].is_string() && outcome["sandbox"].is_object());
    assert!(
        !colony
            .record(&outcome, "changes.patch")
            .contains("hidden words")
    );
}
