//! `trace update`, `discard`, `list` and `show`.

use serde_json::json;

use super::colony;
use crate::support::terminal::Terminal;
use crate::support::*;

fn with_a_conflict() -> Colony {
    let colony = colony("")
        .script("mender", "grep -q shared.txt \"$PASEKA_PROMPT_FILE\"; grep -v '^[<=>]' shared.txt > both; mv both shared.txt", "")
        .script("idler", "touch tried", "")
        .committed();
    colony.work_in("t", "echo theirs > shared.txt");
    colony
        .sh("echo ours > shared.txt; git commit -qam ours")
        .ok();
    colony
}

#[test]
fn an_update_brings_the_target_in() {
    let colony = colony("").committed();
    colony.work_in("t", "touch a");
    has_all(&colony.run("trace update t").ok().stdout, &["already"]);
    colony.sh("echo two > shared.txt; git commit -qam two").ok();
    colony.run("trace update t").ok();
    assert_eq!(
        colony.prints("cd .paseka/worktrees/t; git status --porcelain; cat shared.txt a"),
        "two\n"
    );
    assert_eq!(
        colony.run("trace diff t --json").json()["files"],
        json!(["a"])
    );
}

#[test]
fn a_bee_resolves_the_conflicts_of_an_update() {
    let colony = with_a_conflict();
    assert_eq!(
        colony.run("trace update t --json").exits(1).json()["files"],
        json!(["shared.txt"])
    );
    colony
        .run("trace update t --bee mendr")
        .refused(&["`mender`"]);
    assert_eq!(
        colony.run("trace update t --bee mender --json").ok().json()["resolved"],
        json!(["shared.txt"])
    );
    colony.run("trace merge t").ok();
    assert_eq!(colony.read("shared.txt"), "theirs\nours\n");
    assert!(!colony.prints("git log --patch -m").contains("<<<<<<<"));
}

#[test]
fn an_update_that_a_bee_does_not_resolve_is_taken_back_and_kept() {
    let colony = with_a_conflict();
    has_all(
        &colony.run("trace update t --bee idler").exits(1).stderr,
        &["conflict markers", "refs/paseka/updates/"],
    );
    assert_eq!(colony.read(".paseka/worktrees/t/shared.txt"), "theirs\n");
    assert_eq!(
        colony.prints(
            "git ls-tree --name-only $(git for-each-ref --format='%(refname)' refs/paseka) tried"
        ),
        "tried\n"
    );
}

#[test]
fn a_discard_saves_all_work_and_says_how_to_bring_it_back() {
    let colony = colony("").committed();
    colony.work_in(
        "t",
        "touch committed; git add .; git commit -qm one; echo two > shared.txt; touch new",
    );
    colony
        .run("task create --trace t --bee s --body true --autorun")
        .ok();
    let mut terminal = Terminal::open(&colony, "trace discard t", &[]);
    terminal.shows("[y/N]").types("\n");
    assert_eq!(terminal.exit_code(), 0);
    assert!(colony.has(".paseka/worktrees/t/new"));

    let energy = || colony.run("status --json").ok().json()["energy"].to_string();
    assert!(energy().contains(r#""t""#));
    let discarded = colony.run("trace discard t --json").ok().json();
    assert!(!energy().contains(r#""t""#));
    assert_eq!(discarded["cancelledTasks"], 1);
    assert_eq!(
        colony.prints("git branch; ls .paseka/worktrees"),
        "* main\n"
    );
    colony.run("run --until-idle").ok();
    assert_eq!(colony.run("prune --json").json()["traces"], json!(["t"]));
    colony
        .sh(&format!(
            "git gc -q --prune=now; {}",
            text(&discarded["restore"])
        ))
        .ok();
    assert_eq!(
        colony.prints("git diff --name-only main paseka/t"),
        "committed\nnew\nshared.txt\n"
    );
}

#[test]
fn a_repository_inside_the_worktree_is_never_dropped() {
    let colony = colony("").committed();
    colony.work_in(
        "t",
        "git init -q inner; cd inner; touch work; git add .; git commit -qm work",
    );
    colony
        .run("trace discard t")
        .refused(&["another repository"]);
    assert!(colony.has(".paseka/worktrees/t/inner/work"));
}

#[test]
fn traces_are_listed_with_or_without_tasks() {
    let colony = colony("").committed();
    colony.work_in("plain", "touch a");
    colony
        .run("task create --trace queued --bee s --title Later --autorun")
        .ok();
    let listed = colony.run("trace list --json").ok().json();
    has_fields(
        &listed[0],
        json!({"traceId": "queued", "state": "queued", "title": "Later", "taskCount": 1}),
    );
    has_fields(
        &listed[1],
        json!({"traceId": "plain", "state": "finished", "branch": "paseka/plain", "runCount": 1}),
    );
    has_all(
        &colony.run("trace show plain").ok().stdout,
        &["paseka/plain", "touch a", "completed"],
    );
}

#[test]
fn a_conflict_without_markers_is_not_resolved_by_doing_nothing() {
    let colony = colony("").script("idler", "", "").committed();
    colony.work_in("t", "echo theirs > shared.txt");
    colony.sh("git rm -q shared.txt; git commit -qm gone").ok();
    has_all(
        &colony.run("trace update t --bee idler").exits(1).stderr,
        &["not touched shared.txt", "git merge main"],
    );
}
