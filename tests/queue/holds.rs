//! A provider's limit and a spent day hold the queue. They fail no task.

use serde_json::json;

use super::hive::*;
use crate::support::*;

on_both_backends! {
    a_limit_holds_every_task_and_costs_no_energy
    a_limit_that_the_bee_may_wait_for_is_waited_out
    a_spent_day_holds_the_queue
}

fn hive(backend: Backend, agent: &str, keys: &str, manifest: &str) -> Hive {
    let hive = Hive::new(backend, Colony::with_agent(agent, keys).manifest(manifest));
    for name in ["t/a", "u/b", "v/c"] {
        hive.task(name, "--bee b --autorun");
    }
    hive
}

const ONE_AT_A_TIME: &str = "run --until-idle --ack-wait 2s --concurrency 1";

fn a_limit_holds_every_task_and_costs_no_energy(backend: Backend) {
    let hive = hive(backend, "next; quota 7200", "", "");
    let night = hive.run(ONE_AT_A_TIME).ok();
    has_all(&night.stdout, &["waits for the provider (quota)"]);
    assert_eq!(
        (hive.states().as_str(), hive.starts()),
        ("a ready, b ready, c ready", 1)
    );
    has_fields(
        &hive.run("energy show --trace t --json").json(),
        json!({"remaining": 12, "pending": 1}),
    );
}

fn a_limit_that_the_bee_may_wait_for_is_waited_out(backend: Backend) {
    let hive = hive(
        backend,
        "next; [ $n = 1 ] && quota 3; result",
        "params: {wait_for_limit: 5m}",
        "",
    );
    // This run cannot wait, and leaves a cool-down.
    hive.run("bee run b -b task --wait-for-limit 0s").exits(1);
    hive.run(ONE_AT_A_TIME).ok();
    assert_eq!(
        (hive.states().as_str(), hive.starts()),
        ("a completed, b completed, c completed", 4)
    );
}

fn a_spent_day_holds_the_queue(backend: Backend) {
    let mut hive = hive(backend, "next; costs 1", "", "budgets: {day: {usd: 1}}");
    hive.run(ONE_AT_A_TIME).ok();
    assert_eq!(
        (hive.states().as_str(), hive.starts()),
        ("a completed, b ready, c ready", 1)
    );

    hive.colony = hive.colony.manifest("budgets: {day: {usd: 10}}");
    hive.run(ONE_AT_A_TIME).ok();
    assert_eq!(hive.states(), "a completed, b completed, c completed");
}
