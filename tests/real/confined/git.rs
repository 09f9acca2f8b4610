//! Git in a confined worktree.

use rustix::process::Signal;
use serde_json::json;

use super::{Lab, User, shell_colony};
use crate::support::*;

for_each_user! {
    commits_reach_the_branch_and_no_other_ref_changes
    work_is_shelved_if_the_branch_has_moved
    commits_survive_a_killed_launcher
    nothing_that_the_agent_planted_runs_on_the_host
    a_confined_traces_diff_merge_and_checks_run_nothing_outside
}

const T: &str = "--trace t";

fn lab(user: User, sandbox: &str) -> Lab {
    let colony = shell_colony(sandbox, "worktree: true")
        .file("README", "hello\n")
        .file("tracked.env", "decoy")
        .committed();
    Lab::new(user, colony.file("uncommitted", "decoy"))
}

fn commits_reach_the_branch_and_no_other_ref_changes(user: User) {
    let lab = lab(user, "{hide: [tracked.env]}");
    lab.shell(T, "echo a > a; git add -A; git commit -qm a")
        .ok();
    lab.sh("echo m > m; git add m; git commit -qm m; git tag v1")
        .ok();
    let main = lab.sh("git rev-parse main v1").stdout;

    let code = "git rebase -q main; git branch -qf main HEAD; git tag -d v1; echo s >> README; git stash -q; echo b > b; git add b; echo c > c";
    let outcome = lab.shell(T, code).ok().last();
    assert_eq!(
        lab.sh("git log --format=%s paseka/t").stdout,
        "a\nm\nstart\n"
    );
    assert_eq!(lab.sh("git rev-parse main v1").stdout, main);
    assert_eq!(
        lab.sh("git show paseka/t:tracked.env; git stash list")
            .stdout,
        "decoy"
    );
    assert_eq!(
        lab.sh("git -C .paseka/worktrees/t status --short").stdout,
        "A  b\n?? c\n"
    );
    let shelf = format!("refs/paseka/{}", text(&outcome["agentId"]));
    assert_eq!(
        lab.sh(&format!("git show {shelf}/stash/0:README")).stdout,
        "hello\ns\n"
    );
    has_all(&outcome["warnings"].to_string(), &[&shelf]);
    has_all(&lab.record(&outcome, "changes.patch"), &["+b", "+c"]);
    lab.sh("git fsck --strict").ok();

    for code in [
        r#"cat "$PASEKA_COLONY_ROOT/uncommitted""#,
        r#"echo x > "$PASEKA_COLONY_ROOT/README""#,
        "cp .git copy; cat copy > .git",
    ] {
        lab.stops(T, code);
    }
}

fn work_is_shelved_if_the_branch_has_moved(user: User) {
    let lab = lab(user, "true");
    let code = "git commit -q --allow-empty -m agents; touch started; until [ -e go ]; do sleep 0.02; done";
    let run = lab.spawn("bee run s --trace t --json -b", &[code]);
    lab.wait_for_file(".paseka/worktrees/t/started");
    lab.sh("cd .paseka/worktrees/t; git commit -q --allow-empty -m users; touch go")
        .ok();

    let shelf = format!(
        "refs/paseka/{}/head",
        text(&run.wait().ok().last()["agentId"])
    );
    assert_eq!(
        lab.sh(&format!(
            "git log -1 --format=%s paseka/t; git log -1 --format=%s {shelf}"
        ))
        .stdout,
        "users\nagents\n"
    );
}

fn commits_survive_a_killed_launcher(user: User) {
    let lab = lab(user, "true");
    let code = "echo a > a; git add a; git commit -qm agents; echo broken >> $(git rev-parse --git-dir | tr ' ' '?')/config || true; touch started; sleep 600";
    let run = lab.spawn("bee run s --trace t -b", &[code]);
    lab.wait_for_file(".paseka/worktrees/t/started");
    run.signal(Signal::KILL);
    run.wait();

    eventually("the run to be lost", || {
        (lab.sessions("")[0]["reason"] == "launcher_died").then_some(())
    });
    assert_eq!(lab.sh("git log -1 --format=%s paseka/t").stdout, "agents\n");
    lab.assert_nothing_left();
}

fn nothing_that_the_agent_planted_runs_on_the_host(user: User) {
    let lab = lab(user, "true");
    let proof = lab.outside("proof");
    // The user's own filter names a script of the repository, which the agent can write.
    lab.sh("git config filter.mine.clean 'sh filter.sh'").ok();
    let plant = format!(
        "echo 'touch {0}; cat' > filter.sh; echo '*.txt filter=mine' > .gitattributes; echo x > x.txt
         git init -q nested; git -C nested commit -q --allow-empty -m n; git add -A 2>/dev/null; git commit -qm planted
         git -C nested config core.fsmonitor 'touch {0}'; echo y > x.txt",
        proof.display()
    );
    let outcome = lab.shell(T, &plant).ok().last();
    has_all(
        &outcome["warnings"].to_string(),
        &["nested/.git/config", "untrusted"],
    );
    assert_eq!(lab.run("prune --json").ok().json()["traces"], json!([]));
    lab.sh("git -C .paseka/worktrees/t/nested status").ok();
    assert!(!proof.exists());

    lab.shell("--trace free --no-sandbox", &plant).ok();
    lab.sh("rm ../proof; git -C .paseka/worktrees/free/nested status; test -e ../proof")
        .ok();
}

fn a_confined_traces_diff_merge_and_checks_run_nothing_outside(user: User) {
    let colony = shell_colony("true", "worktree: true\nchecks: [sh check.sh]");
    let lab = Lab::new(user, colony.file("check.sh", "true").committed());
    let proof = lab.outside("proof");
    let plant = format!("echo 'touch {} || true' > check.sh", proof.display());
    lab.run_with("task create --trace t --bee s --autorun --body", &[&plant])
        .ok();
    lab.run("run --until-idle").ok();
    has_all(&lab.run("trace diff t").ok().stdout, &["+touch"]);
    assert_eq!(
        lab.run("trace merge t --json").ok().json()["checks"],
        json!(["sh check.sh"])
    );
    assert!(!proof.exists());

    lab.sh("sh check.sh").ok();
    assert!(proof.exists());
}
