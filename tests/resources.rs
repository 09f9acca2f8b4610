//! When the system has too little of something, paseka says what, and leaves no half-made run.

use crate::support::*;

#[test]
fn a_patch_leaves_its_own_record_out_whether_or_not_git_ignores_it() {
    for ignored in ["", "out*\n"] {
        let colony = Colony::folder()
            .file(".gitignore", ignored)
            .stand_in("claude", "init; echo work > new; result")
            .committed();
        let outcome = colony
            .run("exec claude -b task --diff --out out[é] --json")
            .ok()
            .last();
        let patch = colony.record(&outcome, "changes.patch");
        assert_eq!(patch.matches("diff --git").count(), 1, "{patch}");
        assert_eq!(outcome["warnings"].to_string(), "[]");
    }
}

#[test]
fn too_few_processes_is_a_refusal_or_a_failure_that_names_the_limit() {
    let colony = Colony::new().bee("s", "adapter: script\ncommand: [echo, hi]");
    colony.sh_unprivileged("$PASEKA bee run s").ok();
    let mut refusals = 0;
    for limit in 1..=10 {
        let before = colony.sessions("").len();
        let done =
            colony.sh_unprivileged(&format!("ulimit -u {limit}; exec $PASEKA bee run s --json"));
        let sessions = colony.sessions("");
        match done.code {
            0 => assert_eq!(done.last()["summary"], "hi"),
            1 => has_all(&done.last().to_string(), &["ulimit -u"]),
            _ => {
                let refusal = done.refused(&["ulimit -u"]).last();
                assert_eq!(refusal["code"], "resource_limit");
                assert_eq!(sessions.len(), before);
                refusals += 1;
            }
        }
        assert!(
            sessions
                .iter()
                .all(|session| session["finishedAt"].is_string())
        );
    }
    assert!(refusals > 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_fits_in_a_small_address_space_or_names_the_limit() {
    let colony = Colony::new().script("s", "echo hi", "");
    let within = |mebibytes: u32| {
        colony.sh(&format!(
            "ulimit -v {}; exec $PASEKA bee run s",
            mebibytes << 10
        ))
    };
    assert_eq!(within(4096).ok().stdout, "hi\n");
    let tight = within(600);
    if tight.code != 0 {
        tight.refused(&["ulimit -v"]);
    }
}

#[test]
fn a_limit_on_the_size_of_files_fails_the_run_as_a_full_disk_does() {
    let colony = Colony::new()
        .script("s", "seq 1000000", "")
        .script("warm", "", "");
    colony.run("bee run warm").ok();
    let done = colony.sh("(ulimit -f 2048; exec $PASEKA bee run s --json) | tail -1");
    let outcome = done.last();
    assert_eq!(outcome["status"], "failed");
    has_all(&outcome.to_string(), &["ulimit -f"]);
    assert_eq!(
        colony.record_json(&outcome, "status.json")["state"],
        "failed"
    );
}

#[test]
fn a_write_that_fails_at_the_end_of_a_flood_stops_an_agent_that_then_says_nothing() {
    // `sh` counts the limit in blocks of 512 bytes, so the last 26 KiB pass it.
    let code = "seq 1000000 1067199 > half; cat half half; sleep 600";
    let colony = Colony::new().script("s", code, "").script("warm", "", "");
    colony.run("bee run warm").ok();
    let done = colony.sh("(ulimit -f 2048; exec $PASEKA bee run s --json) | tail -1");
    has_all(&done.last().to_string(), &["failed", "ulimit -f"]);
}

#[test]
fn a_patch_needs_no_temporary_folder() {
    let colony = Colony::new().script("s", "echo work > new", "").committed();
    let gone = colony.outside("gone");
    let colony = colony.env("TMPDIR", gone.to_str().unwrap());
    let outcome = colony.run("bee run s --diff --json").ok().last();
    has_all(&colony.record(&outcome, "changes.patch"), &["+work"]);
}

#[test]
fn a_patch_leaves_nothing_in_the_repository() {
    let colony = Colony::new().script("s", "echo work > new", "").committed();
    colony.write("untracked", "was here before");
    let contents = || {
        colony
            .sh("find .git -type f | sort | xargs cksum")
            .ok()
            .stdout
    };
    let before = contents();

    let patch = colony.record(&colony.outcome("s --diff"), "changes.patch");
    assert!(patch.contains("+work") && !patch.contains("untracked"));
    assert_eq!(contents(), before);
}
