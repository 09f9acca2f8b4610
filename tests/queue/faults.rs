//! Kills, scarce resources, floods and `prune`, beside a reactor.

use rustix::process::Signal;
use serde_json::json;

use super::hive::*;
use crate::support::*;

on_both_backends! {
    a_run_that_completed_does_not_run_again_after_a_kill
    a_task_starts_again_when_its_reactor_is_killed
    a_flood_in_one_trace_holds_no_other_up
    few_open_files_are_raised_or_refused
    prune_leaves_a_trace_with_queued_work
    prune_does_not_revive_a_killed_trace
    prune_in_a_loop_lets_no_runs_overlap
    a_pruned_trace_starts_afresh
    a_long_chain_runs_in_order
}

fn a_run_that_completed_does_not_run_again_after_a_kill(backend: Backend) {
    let colony = Colony::new().script(
        "builder",
        NOTES,
        "post_exec: [sh, -c, 'touch late; exec sleep 600']",
    );
    let hive = Hive::new(backend, colony);
    hive.task("t/a", "--autorun");
    let doomed = hive.reactor("");
    hive.wait_for_file("late");
    doomed.signal(Signal::KILL);
    hive.work().ok();
    assert_eq!(hive.lines("done"), ["a text"]);
    assert_eq!(hive.states(), "a completed");
}

fn a_task_starts_again_when_its_reactor_is_killed(backend: Backend) {
    let hive = Hive::new(backend, Colony::new().script("builder", WAITS, ""));
    hive.task("t/a", "--autorun");
    let doomed = hive.reactor("");
    hive.await_lines("started", 1);
    doomed.signal(Signal::KILL);
    let heir = hive.reactor("--until-idle");
    hive.await_lines("started", 2);
    hive.write("go", "");
    heir.wait().ok();
    assert_eq!(
        (hive.states().as_str(), hive.lines("ended").len()),
        ("a completed", 1)
    );
    assert_eq!(
        hive.run("energy show --trace t --json").json()["remaining"],
        11
    );
}

fn a_flood_in_one_trace_holds_no_other_up(backend: Backend) {
    let hive = Hive::new(backend, Colony::new().script("builder", WAITS, ""));
    let flood: String = (0..300)
        .map(|number| format!("- task {number}\n"))
        .collect();
    hive.pipe(flood, "task import - --trace a --autorun").ok();
    hive.task("b/last", "--autorun");
    let _reactor = hive.reactor("--concurrency 2");
    hive.await_lines("started", 2);
    assert_eq!(hive.lines("started"), ["a", "b"]);
}

fn few_open_files_are_raised_or_refused(backend: Backend) {
    let waits_for_all = "echo >> started; until [ $(wc -l < started) = 32 ]; do sleep 0.3; done";
    let hive = Hive::new(backend, Colony::new().script("builder", waits_for_all, ""));
    hive.pipe("- task\n".repeat(32), "task import - --autorun")
        .ok();
    let with_limit = |flag| {
        hive.sh(&format!(
            "ulimit {flag} 256; \"$PASEKA\" run --until-idle --concurrency 32"
        ))
    };
    with_limit("-n").refused(&["ulimit -n", "--concurrency"]);
    with_limit("-S -n").ok();
    assert_eq!(hive.runs(), ["builder completed"; 32]);
}

fn prune_leaves_a_trace_with_queued_work(backend: Backend) {
    let colony = Colony::new()
        .script("builder", NOTES, "")
        .script("s", "", ON_PING);
    let hive = Hive::new(backend, colony);
    hive.task("t/a", "--autorun");
    hive.ping("u");
    hive.work().ok();
    hive.emit(
        "t",
        "SIGNAL",
        json!({"kind": "task.ready", "taskId": "b", "dependsOn": ["a"]}),
    );
    hive.ping("u");
    assert_eq!(
        hive.run("prune --older-than 0s --json").json()["traces"],
        json!([])
    );
    hive.work().ok();
    assert_eq!(hive.runs().len(), 4);
    assert_eq!(hive.run("prune --json").json()["traces"], json!(["t", "u"]));
}

fn prune_does_not_revive_a_killed_trace(backend: Backend) {
    let hive = Hive::new(backend, Colony::new().script("builder", NOTES, ""));
    hive.task("t/a", "--autorun");
    hive.work().ok();
    hive.run("kill --trace t").ok();
    hive.emit("t", "SIGNAL", json!({"kind": "task.ready", "taskId": "b"}));
    hive.run("prune --older-than 0s").ok();
    hive.work().ok();
    assert_eq!(hive.lines("done"), ["a text"]);
}

fn prune_in_a_loop_lets_no_runs_overlap(backend: Backend) {
    let code = "mkdir busy || echo >> overlaps; sleep 0.05; rmdir busy; echo >> done";
    let hive = Hive::new(
        backend,
        Colony::new()
            .manifest("defaults: {energy_budget: 99}")
            .script("s", code, ON_PING),
    );
    let _reactors = [hive.reactor(""), hive.reactor("")];
    for _ in 0..20 {
        hive.ping("t");
        hive.run("prune --older-than 0s").ok();
    }
    eventually("the runs", || {
        hive.run("prune --older-than 0s").ok();
        (hive.lines("done").len() >= 20).then_some(())
    });
    hive.settle();
    assert_eq!(
        (hive.lines("done").len(), hive.has("overlaps")),
        (20, false)
    );
}

fn a_pruned_trace_starts_afresh(backend: Backend) {
    let colony = Colony::new().manifest("defaults: {energy_budget: 1}");
    let hive = Hive::new(backend, colony.script("s", "echo >> done", ON_PING));
    for _ in 0..2 {
        hive.ping("t");
        hive.work().ok();
        assert_eq!(hive.run("prune --json").json()["traces"], json!(["t"]));
    }
    assert_eq!(hive.lines("done").len(), 2);
}

fn a_long_chain_runs_in_order(backend: Backend) {
    let colony = Colony::new().manifest("defaults: {energy_budget: 3}");
    let hive = Hive::new(backend, colony.script("builder", NOTES, ""));
    let link = |number: usize| json!({"taskId": format!("{number}"), "title": "link", "dependsOn": Vec::from_iter(number.checked_sub(1).map(|before| before.to_string()))});
    hive.emit(
        "t",
        "INSIGHT",
        json!({"kind": "task.plan", "tasks": Vec::from_iter((0..1000).rev().map(link))}),
    );
    hive.run("task start --trace t").ok();
    hive.work().exits(1);
    assert_eq!(hive.lines("done"), ["0 link", "1 link", "2 link"]);
}
