//! `paseka purge`.

use serde_json::json;

use super::hive::*;
use crate::support::*;

on_both_backends! {
    it_asks_first_and_keeps_to_its_trace
    it_saves_the_work_of_a_worktree
    it_leaves_a_live_run_and_a_queued_task
    the_bus_gives_a_trace_a_new_start
}

fn hive(backend: Backend, code: &str) -> Hive {
    let hive = Hive::new(
        backend,
        Colony::new()
            .script("builder", code, "worktree: true")
            .committed(),
    );
    hive.task("t/a", "--autorun");
    hive.task("u/b", "--autorun");
    hive
}

fn it_asks_first_and_keeps_to_its_trace(backend: Backend) {
    let hive = hive(backend, "");
    hive.work().ok();
    hive.run("purge").exits(2);
    hive.run("purge --bus").exits(2);
    has_all(
        &hive.pipe("n\n", "purge --all --trace t").ok().stderr,
        &["the records of t", "[y/N]"],
    );
    assert!(hive.has(".paseka/runs/t"));

    hive.pipe("y\n", "purge --all --trace t").ok();
    assert!(
        !hive.has(".paseka/runs/t")
            && !hive.has(".paseka/worktrees/t")
            && hive.has(".paseka/worktrees/u")
    );
    assert_eq!(
        hive.run("purge --all --trace t").ok().stdout,
        "Nothing to purge.\n"
    );
    hive.run("purge --runs --yes").ok();
    hive.run("purge --worktrees --yes").ok();
    assert_eq!(
        hive.sh("ls .paseka/runs .paseka/worktrees | wc -w")
            .stdout
            .trim(),
        "2"
    );
    assert_eq!(
        hive.has(".paseka/runs/.queue.sqlite"),
        backend == Backend::Embedded
    );
}

fn it_saves_the_work_of_a_worktree(backend: Backend) {
    let hive = hive(backend, "");
    hive.work().ok();
    hive.write(".paseka/worktrees/t/draft", "unsaved");
    let purged = hive
        .run("purge --worktrees --trace t --yes --json")
        .ok()
        .json();
    let restore = text(&purged["saved"][0]["restore"]);
    assert_eq!(
        hive.sh(&format!(
            "git branch -qD paseka/t; {restore}; git show paseka/t-restored:draft"
        ))
        .ok()
        .stdout,
        "unsaved"
    );
    assert_eq!(hive.states(), "a completed, b completed");
}

fn it_leaves_a_live_run_and_a_queued_task(backend: Backend) {
    let hive = hive(backend, WAITS);
    let reactor = hive.reactor("--concurrency 1 --until-idle");
    hive.await_lines("started", 1);
    has_all(
        &hive.run("purge --runs --worktrees --yes").ok().stderr,
        &["is live", "queued tasks"],
    );
    hive.write("go", "");
    reactor.wait().ok();
    assert_eq!(hive.states(), "a completed, b completed");
}

fn the_bus_gives_a_trace_a_new_start(backend: Backend) {
    let hive = hive(backend, NOTES);
    hive.work().ok();
    hive.task("t/dropped", "--autorun");
    hive.run("kill --trace t").ok();
    hive.run("purge --bus --trace t --reseed-energy --yes").ok();
    assert_eq!(
        hive.run("replay t").stdout,
        "Replay t (1 events)\n1. SIGNAL (energy.seeded) agent=cli\n"
    );
    has_fields(
        &hive.run("energy show --trace t --json").json(),
        json!({"budget": 12, "remaining": 12}),
    );

    hive.task("t/a", "--autorun");
    hive.work().ok();
    assert_eq!(
        (hive.states().as_str(), hive.lines("done").len()),
        ("b completed, a completed", 3)
    );
}

#[test]
fn the_cache_and_the_registry_belong_to_no_trace() {
    let colony = Colony::new()
        .script("s", "", "")
        .file(".paseka/cache/old", "")
        .machine("state.json", "{}");
    let cache = colony.outside("cache");
    let colony = colony.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    colony.run("bee run s --trace t").ok();
    assert_eq!(
        colony
            .run("purge --cache --state --trace t --yes")
            .ok()
            .stdout,
        "Nothing to purge.\n"
    );
    let purged = colony.run("purge --cache --state --yes --json").ok().json();
    assert_eq!(purged["files"].as_array().unwrap().len(), 3, "{purged}");
    assert!(!colony.has(".paseka/cache") && colony.has(".paseka/runs/t"));
}
