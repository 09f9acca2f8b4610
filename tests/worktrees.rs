//! A trace's worktree recovers without loss, and what it or a patch leaves out is said.

use serde_json::{Value, json};

use crate::support::*;

const TREE: &str = ".paseka/worktrees/t1";

/// The bee `s` runs `~/task.sh` in a worktree.
fn colony() -> Colony {
    Colony::new()
        .script("s", r#". "$HOME/task.sh""#, "worktree: true")
        .file("README", "hello\n")
        .committed()
}

fn run_in_t1(colony: &Colony, code: &str) -> Done {
    colony.write(colony.home.join("task.sh"), code);
    colony.run("bee run s --trace t1 --json")
}

fn with_a_commit_in_t1() -> Colony {
    let colony = colony();
    run_in_t1(
        &colony,
        "echo work > work; git add work; git commit -qm work",
    )
    .ok();
    colony
}

fn warnings(outcome: &Value) -> String {
    outcome["warnings"].to_string()
}

#[test]
fn a_deleted_worktree_is_made_again_on_its_branch() {
    for damage in [
        format!("rm -r {TREE}"),
        format!("git worktree lock {TREE}; rm -r {TREE}"),
        format!("git worktree remove {TREE}"),
        format!("rm -r {TREE}; git worktree prune"),
    ] {
        let colony = with_a_commit_in_t1();
        // The user's own worktree is on a disk that is not mounted now.
        colony
            .sh(&format!(
                "{damage}; git worktree add -q ../mine; rm -r ../mine"
            ))
            .ok();
        let outcome = run_in_t1(&colony, "cat work README").ok().last();
        has_fields(
            &outcome,
            json!({"summary": "work\nhello", "branch": "paseka/t1"}),
        );
        has_all(&colony.sh("git worktree list").stdout, &["/mine"]);
    }
}

#[test]
fn a_worktree_that_git_has_forgotten_keeps_its_files() {
    let colony = with_a_commit_in_t1();
    colony
        .sh(&format!(
            "echo unsaved > {TREE}/draft; rm -r .git/worktrees"
        ))
        .ok();
    let outcome = run_in_t1(&colony, "echo new > new; git status --short")
        .ok()
        .last();
    assert_eq!(outcome["summary"], "?? draft\n?? new");
    has_all(&colony.record(&outcome, "changes.patch"), &["+new"]);
}

#[test]
fn a_moved_worktree_is_found_and_the_advice_brings_it_back() {
    let colony = with_a_commit_in_t1();
    colony
        .sh(&format!("git worktree move {TREE} ../elsewhere"))
        .ok();
    let refusal = run_in_t1(&colony, "").exits(2).last();
    let problem = &refusal["problems"][0];
    has_all(text(&problem["message"]), &["checked out at", "/elsewhere"]);

    let advice = text(&problem["hint"]).split('`').nth(1).unwrap();
    colony.sh(advice).ok();
    assert_eq!(
        run_in_t1(&colony, "cat work").ok().last()["summary"],
        "work"
    );
}

#[test]
fn a_half_made_worktree_is_completed() {
    let colony = colony();
    let half_make = format!(
        "git worktree add -q --no-checkout --lock --reason initializing -b paseka/t1 {TREE}"
    );
    colony.sh(&half_make).ok();
    let outcome = run_in_t1(&colony, "cat README; git status --short")
        .ok()
        .last();
    assert_eq!(outcome["summary"], "hello");
}

#[test]
fn a_failing_checkout_hook_is_only_a_warning() {
    let colony = colony().file(
        ".git/hooks/post-checkout",
        "#!/bin/sh\necho 'linter: not found' >&2; exit 127",
    );
    colony.sh("chmod +x .git/hooks/post-checkout").ok();
    let outcome = run_in_t1(&colony, "cat README").ok().last();
    has_all(&warnings(&outcome), &["linter: not found"]);
}

#[test]
fn a_nested_repository_that_the_patch_leaves_out_is_named() {
    let code = "git init -q newapp; cd newapp; echo x > x; git add x; git commit -qm x";
    let outcome = run_in_t1(&colony(), code).ok().last();
    has_all(&warnings(&outcome), &["newapp"]);
}

#[test]
fn the_users_line_end_and_diff_settings_do_not_spoil_a_patch() {
    let colony = colony()
        .file("lines", "1\n2\n3\n4\n5\n")
        .env("GIT_DIFF_OPTS", "-u0");
    colony.sh("git add lines; git commit -qm lines; git config core.safecrlf true; git config core.autocrlf input").ok();
    let outcome = run_in_t1(
        &colony,
        r"printf 'a\r\n' > crlf; printf '1\n2\nx\n4\n5\n' > lines",
    )
    .ok()
    .last();
    colony
        .sh(&format!("git apply '{}'", text(&outcome["patch"])))
        .ok();
    assert_eq!(colony.read("lines"), "1\n2\nx\n4\n5\n");
    assert!(colony.has("crlf"));
}

#[test]
fn prune_takes_a_trace_that_was_squashed_and_no_other() {
    let colony = with_a_commit_in_t1();
    assert_eq!(colony.run("prune --json").json()["traces"], json!([]));
    colony
        .sh("echo more > other; git add other; git commit -qm other")
        .ok();
    colony.sh("git merge -q --squash paseka/t1; git commit -qm squashed; echo later >> work; git commit -qam later").ok();
    assert_eq!(colony.run("prune --json").json()["traces"], json!(["t1"]));
    assert_eq!(colony.sh("git branch --list 'paseka/*'").stdout, "");
}

#[test]
fn a_repository_of_another_owner_gets_gits_own_advice() {
    // A test cannot count on being able to give a folder away, so git is made to say what it would.
    let refusal = "echo \"fatal: detected dubious ownership in repository\nTo add an exception: git config --global --add safe.directory /here\" >&2; exit 128";
    let colony = colony().program("git", refusal);
    run_in_t1(&colony, "").refused(&["safe.directory"]);
}

#[test]
fn a_bee_in_the_root_is_told_of_its_traces_worktree_and_can_join_it() {
    let colony = with_a_commit_in_t1().script("scout", "ls work", "");
    has_all(
        &warnings(&colony.outcome("scout --trace t1")),
        &["--worktree"],
    );
    has_fields(
        &colony.outcome("scout --trace t1 --worktree"),
        json!({"summary": "work", "warnings": []}),
    );
}
