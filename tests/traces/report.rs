//! What the report says of work that is not merged.

use super::colony;
use crate::support::*;

#[test]
fn the_report_tells_the_truth_about_old_and_unchecked_work() {
    let colony = colony("checks: [git diff --check]\nprotect: [other.txt]").committed();
    let report = || colony.run("report --since 0s").ok().stdout;
    colony.work_in("t", "touch a");
    has_all(&report(), &["has passed its checks", "trace merge t"]);

    colony.fail_in("t", "touch b; exit 1");
    has_all(&report(), &["the work is not merged"]);
    colony.fail_in("t", "echo mine > other.txt; exit 1");
    has_all(&report(), &["changed protected files: other.txt"]);
    has_all(
        &colony
            .sh("cd .paseka/worktrees/t; $PASEKA trace merge t --allow-protected")
            .ok()
            .stderr,
        &[
            "is failed, and what it has changed is merged too",
            "your shell is in",
        ],
    );
}

#[test]
fn the_report_does_not_vouch_for_what_a_killed_run_has_left() {
    let colony = colony("checks: [git diff --check]").committed();
    colony.work_in("t", "touch a");
    colony.be_killed_in("t", "true");
    has_all(
        &colony.run("report --since 0s").ok().stdout,
        &["the work is not merged"],
    );
}
