//! What the reactor guarantees for any event.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::hive::*;
use crate::events::EMIT;
use crate::support::*;

on_both_backends! {
    the_example_goes_through_review_with_two_reactors
    tasks_run_once_each_in_the_order_of_their_dependencies
    a_long_run_keeps_its_event_and_a_trace_has_one_run_at_a_time
    an_event_that_git_refused_for_now_runs_later_and_is_paid_for_once
    the_next_run_of_a_trace_waits_for_the_agent_of_a_killed_reactor
    an_event_runs_again_when_its_reactor_dies_or_is_ended
    a_looping_colony_stops_at_its_budget_and_keeps_its_configuration
    a_kill_ends_a_trace_even_when_every_slot_is_taken
    a_run_by_hand_publishes_unless_it_opts_out
    events_make_invites_once_and_complete_them
}

fn the_example_goes_through_review_with_two_reactors(backend: Backend) {
    let hive = Hive::new(backend, Colony::copy_of("examples/review").committed());
    hive.emit(
        "t",
        "SIGNAL",
        json!({"kind": "task.ready", "taskId": "greet", "body": "Write a greeting"}),
    );

    let _reactors = [hive.reactor(""), hive.reactor("")];
    hive.settle();
    assert_eq!(
        hive.runs(),
        ["builder", "guard", "builder", "guard", "receiver"].map(|bee| format!("{bee} completed"))
    );
    assert_eq!(hive.sh("git show paseka/t:greeting.txt").stdout, "hello\n");
    has_all(
        &hive.record(&hive.sessions("--bee receiver")[0], "events.ndjson"),
        &[r#""kind":"task.completed","taskId":"greet""#],
    );
    hive.assert_nowhere(".paseka/runs", "password");
}

fn tasks_run_once_each_in_the_order_of_their_dependencies(backend: Backend) {
    let hive = Hive::new(
        backend,
        Colony::new().script(
            "builder",
            "echo $PASEKA_TASK_ID $(cat \"$PASEKA_PROMPT_FILE\") >> done",
            "",
        ),
    );
    let tasks = json!([{"taskId": "c", "title": "third", "dependsOn": ["a", "b"]}, {"taskId": "b", "title": "second", "dependsOn": ["a"]}, {"taskId": "a", "title": "first"}]);
    hive.emit("t", "INSIGHT", json!({"kind": "task.plan", "tasks": tasks}));
    ["b", "a", "c"].iter().for_each(|task| {
        drop(hive.emit("t", "SIGNAL", json!({"kind": "task.ready", "taskId": task})))
    });
    let _reactors = [hive.reactor(""), hive.reactor("")];
    hive.settle();
    assert_eq!(hive.lines("done"), ["a first", "b second", "c third"]);
}

fn a_long_run_keeps_its_event_and_a_trace_has_one_run_at_a_time(backend: Backend) {
    let hive = Hive::new(backend, Colony::new().script("s", WAITS, ON_PING));
    let _reactors = [
        hive.reactor("--concurrency 1"),
        hive.reactor("--concurrency 1"),
    ];
    ["a", "a", "b", "c"]
        .iter()
        .for_each(|trace| drop(hive.ping(trace)));
    hive.await_lines("started", 2);
    // Longer than the server waits for a sign of life.
    std::thread::sleep(std::time::Duration::from_secs(5));
    let started = hive.lines("started");
    assert!(
        started.len() == 2 && started[0] != started[1],
        "{started:?}"
    );
    hive.write("go", "");
    hive.settle();
    assert_eq!(hive.runs(), ["s completed"; 4]);
}

fn an_event_that_git_refused_for_now_runs_later_and_is_paid_for_once(backend: Backend) {
    let keys = format!("worktree: true\n{ON_PING}");
    let colony = Colony::new()
        .manifest("defaults: {energy_budget: 1}")
        .script("s", "", &keys)
        .committed();
    let lock = colony.root.join(".git/refs/heads/paseka/t.lock");
    colony.write(&lock, "");
    let hive = Hive::new(backend, colony);
    let reactor = hive.reactor("");
    hive.ping("t");
    reactor.wait_for("is refused");

    std::fs::remove_file(lock).unwrap();
    hive.settle();
    assert_eq!(hive.runs(), ["s completed"]);
}

fn the_next_run_of_a_trace_waits_for_the_agent_of_a_killed_reactor(backend: Backend) {
    let code = r#"if [ -e first ]; then
            if kill -0 $(cat first); then echo beside; else echo alone; fi >> later; exit
        fi
        trap '' TERM; echo $$ > first; echo >> started; while :; do sleep 1; done"#;
    let hive = Hive::new(backend, Colony::new().script("s", code, ON_PING));
    let doomed = hive.reactor("--concurrency 1");
    hive.ping("t");
    hive.await_lines("started", 1);
    let _other = hive.reactor("");
    hive.ping("t");

    doomed.signal(Signal::KILL);
    hive.await_lines("later", 2);
    assert_eq!(hive.lines("later"), ["alone"; 2]);
}

fn an_event_runs_again_when_its_reactor_dies_or_is_ended(backend: Backend) {
    for (signal, first) in [(Signal::KILL, "s failed"), (Signal::TERM, "s cancelled")] {
        let hive = Hive::new(
            backend,
            Colony::new()
                .manifest("defaults: {energy_budget: 1}")
                .script("s", WAITS, ON_PING),
        );
        let doomed = hive.reactor("");
        hive.ping("t");
        hive.await_lines("started", 1);
        let _heir = hive.reactor("");
        doomed.signal(signal);
        hive.await_lines("started", 2);
        hive.write("go", "");
        hive.settle();
        assert_eq!(hive.runs(), [first, "s completed"]);
    }
}

fn a_looping_colony_stops_at_its_budget_and_keeps_its_configuration(backend: Backend) {
    let colony = Colony::new()
        .manifest("defaults: {energy_budget: 5}")
        .script(
            "a",
            &format!("{EMIT}emit SIGNAL pong; echo broken: [ > .paseka/bees/b.yaml"),
            ON_PING,
        );
    let hive = Hive::new(
        backend,
        colony.script(
            "b",
            &format!("{EMIT}emit SIGNAL ping; emit SIGNAL pong"),
            "subscribes: [{type: SIGNAL, kind: pong}]",
        ),
    );
    let _reactors = [hive.reactor(""), hive.reactor("")];
    hive.ping("t");
    hive.settle();
    assert_eq!(
        hive.runs(),
        ["a", "b", "a", "b", "a"].map(|bee| format!("{bee} completed"))
    );
}

fn a_kill_ends_a_trace_even_when_every_slot_is_taken(backend: Backend) {
    let hive = Hive::new(backend, Colony::new().script("s", WAITS, ON_PING));
    let _reactor = hive.reactor("--concurrency 1");
    hive.ping("t");
    hive.ping("t");
    hive.await_lines("started", 1);
    hive.emit("t", "SIGNAL", json!({"kind": "system.kill"}));
    hive.settle();
    assert_eq!(hive.runs(), ["s cancelled"]);
}

fn a_run_by_hand_publishes_unless_it_opts_out(backend: Backend) {
    let colony = Colony::new().script(
        "sender",
        &format!("{EMIT}emit SIGNAL ping; emit SIGNAL ping --defer"),
        "subscribes: [{type: SIGNAL, kind: none}]",
    );
    let hive = Hive::new(
        backend,
        colony.script("s", "echo $PASEKA_TRACE_ID >> heard", ON_PING),
    );
    let _reactor = hive.reactor("");
    hive.run("bee run sender --trace quiet --no-bus").ok();
    hive.run("bee run sender --trace loud").ok();
    hive.settle();
    assert_eq!(hive.lines("heard"), ["loud", "loud"]);
}

fn events_make_invites_once_and_complete_them(backend: Backend) {
    let rule = "auto_invites:
      - when: {type: SIGNAL, kind: idea}
        match: {decision: discuss}
        invite:
          bee: {default: b}
          task: {from_trace_kind: wish, from_trace_field: title, prefix: 'Discuss: '}
          done_when: {when: {type: SIGNAL, kind: spec}, require_file: {from: ref}, set_artifact_ref: {from: ref}}
        dedupe: [bee]";
    let hive = Hive::new(backend, Colony::with_agent("", "").manifest(rule));
    let _reactor = hive.reactor("");
    let after = |payloads: &[Value]| {
        payloads
            .iter()
            .for_each(|payload| drop(hive.emit("t", "SIGNAL", payload.clone())));
        hive.settle();
        let invites = hive.run("invite list --all --json").json();
        assert_eq!(invites.as_array().unwrap().len(), 1);
        invites[0].clone()
    };
    let idea = |decision| json!({"kind": "idea", "decision": decision});
    let invite = after(&[
        json!({"kind": "wish", "title": "Login"}),
        idea("drop"),
        idea("discuss"),
        idea("discuss"),
    ]);
    has_fields(
        &invite,
        json!({"status": "pending", "task": "Discuss: Login"}),
    );
    hive.run(&format!(
        "invite accept --detach {}",
        text(&invite["inviteId"])
    ))
    .ok();
    assert_eq!(
        after(&[json!({"kind": "spec", "ref": "spec.md"})])["status"],
        "incomplete"
    );
    hive.write("spec.md", "");
    has_fields(
        &after(&[json!({"kind": "spec", "ref": "spec.md"})]),
        json!({"status": "completed", "artifactRef": "spec.md"}),
    );
}
