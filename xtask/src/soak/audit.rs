//! What must hold once the soak is over.

use std::collections::HashSet;
use std::fs;

use anyhow::{Result, ensure};

use super::colony::{BAD_FILE, Colony, TASKS_IN_A_TRACE, task_id, trace_id};

pub fn check(colony: &Colony, traces: usize) -> Result<()> {
    let faults = fs::read_to_string(colony.evidence("faults")).unwrap_or_default();
    ensure!(faults.is_empty(), "the bees have seen this:\n{faults}");

    for trace in (0..traces).map(trace_id) {
        let work = colony.git(&["show", &format!("main:work/{trace}")])?;
        for task in (0..TASKS_IN_A_TRACE).map(task_id) {
            ensure!(
                work.lines().any(|line| line == task),
                "{trace}/{task} is lost"
            );
        }
    }

    let checked = fs::read_to_string(colony.evidence("checked"))?;
    let checked: HashSet<&str> = checked.lines().collect();
    // Its first commit was there before any merge.
    let landed = colony.git(&["rev-list", "--first-parent", "--min-parents=1", "main"])?;
    for commit in landed.lines() {
        ensure!(
            checked.contains(commit),
            "main has {commit}, which was never checked"
        );
    }
    let spoilt = colony.git(&["rev-list", "--first-parent", "main", "--", BAD_FILE])?;
    ensure!(
        spoilt.is_empty(),
        "main has had a commit that fails the check: {spoilt}"
    );

    let changes = colony.git(&["status", "--porcelain"])?;
    ensure!(changes.is_empty(), "the checkout is not clean:\n{changes}");
    colony.git(&["fsck", "--no-dangling", "--no-progress"])?;
    Ok(())
}
