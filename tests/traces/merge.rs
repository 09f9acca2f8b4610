//! The one merge path.

use rustix::process::Signal;
use serde_json::json;

use super::colony;
use crate::support::*;

#[test]
fn committed_and_uncommitted_work_lands_and_the_users_own_stays() {
    let colony = colony("").committed();
    colony.work_in("t", "echo a > a.txt; git add a.txt; git commit -qm mine; echo b > b.txt; rm shared.txt; echo x > x.local");
    colony.sh("echo edited >> other.txt; echo new > staged.txt; git add staged.txt; echo key > my.local").ok();
    colony.sh("for hook in pre-commit commit-msg post-merge post-commit post-checkout reference-transaction; do
        printf '#!/bin/sh\\ntouch \"$HOME/hooked\"' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done").ok();

    let diff = colony.run("trace diff t --json").ok().json();
    assert_eq!(diff["files"], json!(["a.txt", "b.txt", "shared.txt"]));
    colony
        .sh("\"$PASEKA\" trace diff t | git apply --check")
        .ok();
    has_all(
        &colony.run("trail diff t --stat").stdout,
        &["3 files changed"],
    );

    let merged = colony.run("trace merge t").ok().stdout;
    assert!(merged.ends_with(&format!(
        "  merge commit: {}",
        colony.prints("git rev-parse HEAD")
    )));
    assert_eq!(
        colony.prints("git status --porcelain; cat a.txt b.txt my.local; git stash list"),
        " M other.txt\nA  staged.txt\na\nb\nkey\n"
    );
    assert_eq!(
        colony
            .prints("git log -1 --format=%s; git log --oneline | wc -l")
            .replace(' ', ""),
        "paseka:mergetracet\n4\n"
    );
    assert!(
        !colony.has("shared.txt")
            && !colony.has(".paseka/worktrees/t")
            && !colony.home.join("hooked").exists()
    );

    assert_eq!(
        colony.run("trace diff t --json").json()["files"],
        diff["files"]
    );
    assert_eq!(colony.run("trace show t --json").json()["state"], "merged");
    has_all(&colony.run("trace merge t").ok().stdout, &["already"]);
}

#[test]
fn a_squash_is_one_commit_and_prune_knows_it() {
    let colony = colony("").committed();
    colony.work_in("ours", "echo two > shared.txt");
    colony.work_in("by-hand", "echo b > b.txt; git add .; git commit -qm b");
    colony.run("trace merge ours --squash -m Two").ok();
    assert_eq!(colony.prints("git log --format=%s"), "Two\nstart\n");
    colony.sh("echo three > shared.txt; git commit -qam later; git merge --squash paseka/by-hand; git commit -qm squashed").ok();
    assert_eq!(
        colony.run("prune --json").json()["traces"],
        json!(["by-hand", "ours"])
    );
    assert_eq!(colony.prints("git branch"), "* main\n");
}

#[test]
fn a_conflict_names_its_files_and_changes_nothing() {
    let colony = colony("").committed();
    colony.work_in("t", "echo theirs > shared.txt");
    colony
        .sh("echo ours > shared.txt; git commit -qam ours")
        .ok();
    let before = colony.checkout();
    let failed = colony.run("trace merge t --json").exits(1);
    has_fields(
        &failed.json(),
        json!({"ok": false, "reason": "conflict", "files": ["shared.txt"]}),
    );
    has_all(&failed.stderr, &["shared.txt", "paseka trace update t"]);
    assert_eq!(colony.checkout(), before);
    assert_eq!(colony.read(".paseka/worktrees/t/shared.txt"), "theirs\n");
}

#[test]
fn an_uncommitted_untracked_or_ignored_file_is_never_overwritten() {
    for name in ["shared.txt", "new.txt", "my.local"] {
        let colony = colony("").committed();
        colony.work_in(
            "t",
            &format!("echo theirs > {name}; git add -f {name}; git commit -qm theirs"),
        );
        colony.write(name, "mine");
        let before = colony.checkout();
        has_all(&colony.run("trace merge t").exits(1).stderr, &[name]);
        assert_eq!(
            (colony.checkout(), colony.read(name)),
            (before, "mine".into())
        );
    }
}

#[test]
fn the_result_is_set_up_and_checked_and_not_only_the_branch() {
    let colony = colony("checks: [sh check.sh]")
        .manifest("worktrees: {setup: [touch, ready.local], teardown: [sh, -c, 'echo >> ~/torn']}")
        .file(
            "check.sh",
            "test -e ready.local && if [ -e a ] && [ -e b ]; then echo not both; exit 1; fi",
        )
        .committed();
    colony.work_in("a", "touch a");
    colony.work_in("b", "touch b");
    assert_eq!(
        colony.run("trace merge a --json").ok().json()["checks"],
        json!(["sh check.sh"])
    );
    assert_eq!(colony.read(colony.home.join("torn")), "\n\n");

    let before = colony.checkout();
    let failed = colony.run("trace merge b --json").exits(1);
    assert_eq!(failed.json()["reason"], "checks_failed");
    has_all(&failed.stderr, &["not both"]);
    assert_eq!(colony.checkout(), before);
    assert_eq!(colony.sessions("").len(), 2);
}

#[test]
fn a_trace_cannot_rewrite_the_checks_that_it_is_merged_by() {
    let colony = colony("checks: [test ! -e bad]").committed();
    let code = "touch bad; echo 'adapter: script' > .paseka/bees/s.yaml";
    colony.fail_in("t", code);
    assert_eq!(
        colony.run("trace merge t --json").exits(1).json()["reason"],
        "checks_failed"
    );
}

/// While the file `~/hold` exists, the check says so and waits.
fn with_a_slow_check() -> Colony {
    let check = "ls >> ~/seen; while [ -e ~/hold ]; do touch ~/held; sleep 0.05; done";
    let colony = colony("checks: [sh check.sh]")
        .file("check.sh", check)
        .committed();
    colony.work_in("t", "touch a");
    colony.write("../home/hold", "");
    colony
}

#[test]
fn a_target_that_moves_meanwhile_is_checked_again() {
    let colony = with_a_slow_check();
    let merge = colony.spawn("trace merge t", &[]);
    colony.wait_for_file("../home/held");
    colony
        .sh("touch meanwhile; git add meanwhile; git commit -qm meanwhile; rm ~/hold")
        .ok();
    merge.wait().ok();
    assert!(colony.has("a") && colony.has("meanwhile"));
    has_all(&colony.read("../home/seen"), &["meanwhile"]);
}

#[test]
fn a_merge_that_is_cancelled_or_killed_changes_nothing_and_can_be_repeated() {
    for signal in [Signal::INT, Signal::KILL] {
        let colony = with_a_slow_check();
        let merge = colony.spawn("trace merge t", &[]);
        colony.wait_for_file("../home/held");
        merge.signal(signal);
        merge
            .wait()
            .exits(if signal == Signal::INT { 130 } else { -1 });
        colony.wait_for_no_survivor();
        assert_eq!(
            colony.prints("rm ~/hold; git log --format=%s; git status --porcelain"),
            "start\n"
        );
        assert_eq!(
            colony
                .run("trace list --json")
                .json()
                .as_array()
                .unwrap()
                .len(),
            1
        );
        colony.run("trace merge t").ok();
        assert!(colony.has("a") && !colony.has(".paseka/worktrees/_paseka-merge"));
    }
}

#[test]
fn what_is_written_during_the_merge_stays_in_the_worktree() {
    let colony = with_a_slow_check();
    let merge = colony.spawn("trace merge t", &[]);
    colony.wait_for_file("../home/held");
    colony.sh("touch .paseka/worktrees/t/late; rm ~/hold").ok();
    has_all(&merge.wait().ok().stderr, &["its worktree stays"]);
    colony.run("trace merge t").ok();
    assert!(colony.has("late"));
}

#[test]
fn it_refuses_a_live_trace_an_unseen_commit_and_one_without_a_branch() {
    let colony = colony("").script("rooted", "", "").committed();
    let live = colony.spawn("bee run s --trace t -b", &["touch a; sleep 600"]);
    colony.wait_for_file(".paseka/worktrees/t/a");
    for command in ["merge", "update", "pr", "discard"] {
        colony
            .run(&format!("trace {command} t"))
            .refused(&["is live", "session stop"]);
    }
    live.signal(Signal::INT);
    live.wait().exits(130);

    let seen = colony.run("trace diff t --json").json();
    colony.write(".paseka/worktrees/t/unseen", "");
    let merge = format!("trace merge t --json --commit {}", text(&seen["commit"]));
    assert_eq!(colony.run(&merge).exits(1).json()["reason"], "changed");
    let seen = colony.run("trace diff t --json").json();
    colony
        .run(&format!("trace merge t --commit {}", text(&seen["commit"])))
        .ok();

    colony.run("bee run rooted --trace root").ok();
    colony.run("trace merge root").refused(&["has no branch"]);
    colony.run("trace merge rot").refused(&["rot"]);
}

#[test]
fn the_target_is_the_branch_that_the_trace_began_from() {
    let colony = colony("").committed();
    colony.work_in("t", "touch a");
    colony.sh("git switch -qc elsewhere").ok();
    assert_eq!(
        colony.run("trace merge t --json").ok().json()["target"],
        "main"
    );
    assert_eq!(
        colony.prints("git ls-tree --name-only main a; git status --porcelain"),
        "a\n"
    );
    assert!(!colony.has("a"));
}

#[test]
fn anyones_text_stays_text_in_a_commit_and_on_a_terminal() {
    let title = "--amend $(touch owned) `id` \x1b]0;x\x07 # not a comment";
    let colony = Colony::new()
        .script(
            "builder",
            r"touch a; printf '# Done\n\033[2J$HOME'",
            "worktree: true",
        )
        .committed();
    let made = colony
        .run_with("task create --autorun --json --body", &[title])
        .ok()
        .json();
    let trace = text(&made["traceId"]);
    let mut printed = String::new();
    for line in [
        "run --until-idle",
        "task list",
        "status",
        "report",
        "proposal list",
        "trace list",
    ] {
        let done = colony.run(line).ok();
        printed += &(done.stdout + &done.stderr);
    }
    printed += &colony
        .run(&format!(
            "task show --trace {trace} --task {}",
            text(&made["taskId"])
        ))
        .stdout;
    printed += &colony.run(&format!("trace show {trace}")).stdout;
    colony.run(&format!("trace merge {trace} --squash")).ok();
    let message = colony.prints("git log -1 --format=%B");
    has_all(
        &message,
        &[
            "--amend $(touch owned) `id`",
            "# not a comment",
            "\n# Done\n",
            "$HOME",
        ],
    );
    assert!(!(printed + &message).contains(['\x1b', '\x07']) && !colony.has("owned"));
}

#[test]
fn files_that_a_broken_fast_forward_has_written_are_taken_back() {
    // This filter fails for the last file, in the person's checkout only.
    let colony = colony("")
        .file(".gitattributes", "z filter=picky\n")
        .committed();
    colony
        .sh(
            r#"git config filter.picky.required true; git config filter.picky.clean cat
        git config filter.picky.smudge 'if [ -d .git ] && [ -e ~/full ]; then exit 1; fi; cat'"#,
        )
        .ok();
    colony.work_in(
        "t",
        "echo a > a; echo two > shared.txt; rm other.txt; echo z > z",
    );
    colony.sh("touch ~/full; echo mine > mine").ok();
    assert_eq!(
        colony.run("trace merge t --json").exits(1).json()["reason"],
        "target"
    );
    assert_eq!(
        colony.prints("git status --porcelain; rm ~/full"),
        "?? mine\n"
    );
    colony.run("trace merge t").ok();
    assert_eq!(colony.prints("cat a shared.txt z"), "a\ntwo\nz\n");
}

#[test]
fn a_branch_that_a_failed_checkout_left_is_the_traces_own() {
    let colony = colony("")
        .file(".gitattributes", "shared.txt filter=picky\n")
        .committed();
    colony
        .sh(
            "git config filter.picky.required true; git config filter.picky.clean cat
        git config filter.picky.smudge 'test ! -e ~/full && cat'; touch ~/full",
        )
        .ok();
    colony.run("bee run s --trace t -b true").exits(2);
    colony.sh("rm ~/full").ok();
    colony.work_in("t", "test -e shared.txt");
}

#[test]
fn a_copied_file_never_lands_even_if_the_worktree_does_not_ignore_it() {
    let colony = colony("").manifest("worktrees: {copy: [.env]}").committed();
    colony
        .sh("echo .env >> .gitignore; echo KEY=decoy > .env")
        .ok();
    colony.work_in("t", "test -e .env; touch a");
    assert_eq!(
        colony.run("trace diff t --json").json()["files"],
        json!(["a"])
    );
    colony.run("trace merge t").ok();
    colony.work_in("u", "git add --all; git commit -qm all");
    colony
        .run("trace merge u")
        .refused(&["`.env`", "may be secret"]);
    assert_eq!(colony.prints("git log --oneline main -- .env"), "");
}

#[test]
fn a_trace_whose_branch_is_gone_goes_nowhere_else_unasked() {
    let colony = colony("").committed();
    colony
        .sh("git switch -qc release; touch r; git add r; git commit -qm r")
        .ok();
    colony.work_in("t", "touch a; git checkout -q --detach");
    colony
        .sh("git switch -q main; git branch -m release renamed")
        .ok();
    assert_eq!(
        colony.run("trace diff t --json").ok().json()["files"],
        json!(["a"])
    );
    colony
        .run("trace merge t")
        .refused(&["`release`", "--into"]);
    colony
        .run("trace merge t --into renamed")
        .refused(&["on no branch"]);
    colony
        .sh("git -C .paseka/worktrees/t switch -q paseka/t")
        .ok();
    assert_eq!(
        colony.run("trace merge t --json").ok().json()["target"],
        "renamed"
    );
}

#[test]
fn a_nested_commit_that_only_the_worktree_has_does_not_land() {
    let colony = colony("").committed();
    colony.work_in(
        "t",
        "git init -q lib; git -C lib commit -q --allow-empty -m lib",
    );
    has_fields(
        &colony.run("trace merge t --json").exits(1).json(),
        json!({"reason": "submodule", "files": ["lib"]}),
    );
}

#[test]
fn a_tool_is_kept_from_finding_its_project_in_the_users_checkout() {
    let colony = colony("checks: [env CI=1 npm test]")
        .program("npm", "touch $HOME/ran")
        .committed();
    colony.write("package.json", "{}");
    let refused = colony.run("bee run s --trace t -b true").exits(1);
    has_all(
        &refused.stderr,
        &["the worktree has no package.json", "trace update"],
    );
    assert!(!colony.has(colony.home.join("ran")));

    colony
        .sh("git add package.json; git commit -qm project")
        .ok();
    colony.run("trace update t").ok();
    colony.work_in("t", "touch a");
    assert!(colony.has(colony.home.join("ran")));
}

#[test]
fn a_worktree_keeps_its_checks_when_its_runs_are_purged() {
    let colony = colony("checks: [test ! -e bad]").committed();
    colony.fail_in("t", "touch bad");
    colony.run("purge --runs --yes").ok();
    assert_eq!(
        colony.run("trace merge t --json").exits(1).json()["reason"],
        "checks_failed"
    );
}
