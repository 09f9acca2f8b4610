//! A run that a git hook starts.

use crate::support::*;

fn colony_with_hook(code: &str, more_keys: &str) -> Colony {
    let hook = "#!/bin/sh\n\"$PASEKA\" bee run s --trace t1 > \"$HOME/answer\"";
    let colony = Colony::new()
        .script("s", code, more_keys)
        .file("mine", "1")
        .committed();
    colony.write(".git/hooks/pre-commit", hook);
    colony.sh("chmod +x .git/hooks/pre-commit").ok();
    colony
}

#[test]
fn an_agent_in_a_worktree_stays_out_of_the_users_commit() {
    let colony = colony_with_hook(
        "touch agents; git add agents; git branch --show-current",
        "worktree: true",
    );
    colony
        .sh("echo 2 > mine; GIT_DIR=$PWD/.git git commit -qam mine")
        .ok();
    assert_eq!(colony.read(colony.home.join("answer")), "paseka/t1\n");
    assert_eq!(colony.sh("git show --name-only --format=").stdout, "mine\n");
}

#[test]
fn a_reviewer_in_the_root_sees_what_is_being_committed() {
    let colony = colony_with_hook("git diff --cached --name-only", "");
    colony.sh("echo 2 > mine; git commit -qam mine").ok();
    assert_eq!(colony.read(colony.home.join("answer")), "mine\n");
}
