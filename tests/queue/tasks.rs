//! Tasks: their states, their order, and the lines that scripts parse.

use serde_json::json;

use super::hive::*;
use crate::events::EMIT;
use crate::support::*;

on_both_backends! {
    the_commands_print_the_lines_that_scripts_parse
    a_plan_starts_nothing_and_then_goes_on_by_itself
    a_plan_that_a_person_emitted_waits_for_each_announcement
    a_task_that_a_run_announces_waits_for_its_deferred_plan
    a_failed_task_keeps_its_text_and_holds_what_depends_on_it
    a_task_that_could_never_run_is_refused_when_it_is_made
    a_cancel_ends_one_task_and_a_kill_all_of_a_trace

    fields_in_another_place_or_spelling_are_used
    energy_blocks_a_task_and_a_top_up_runs_it
    a_direct_dispatch_without_energy_blocks_its_task
    a_failed_check_is_reworked_up_to_its_cap
    the_status_says_what_needs_a_person
    a_retry_right_after_a_cancel_runs
    a_task_that_will_never_start_is_reported
}

fn builder(backend: Backend, code: &str) -> Hive {
    Hive::new(backend, Colony::new().script("builder", code, ""))
}

fn the_commands_print_the_lines_that_scripts_parse(backend: Backend) {
    let hive = builder(backend, "echo all good");
    let source = if backend == Backend::Nats {
        "jetstream-kv"
    } else {
        "sqlite"
    };
    let source = format!("{source} ({})", hive.root.display());
    let printed = |line: &str| hive.run(line).ok().stdout;

    assert_eq!(
        printed("task list --trace t"),
        format!("No tasks found for trace t ({source})\n")
    );
    assert_eq!(printed("replay t"), "No domain events found for trace t\n");
    let made = hive.run_with(
        "task create --trace t --task a --body",
        &["First: line\nmore"],
    );
    assert_eq!(
        made.ok().stdout,
        "Created task\n  trace: t\n  task:  a\n  bee:   builder\n"
    );
    assert_eq!(
        printed("task start --trace t"),
        "Published task.ready for a on trace t (bee=builder)\n"
    );
    assert_eq!(
        printed("replay t"),
        "Replay t (2 events)\n1. INSIGHT (task.plan) agent=cli\n2. SIGNAL (task.ready) agent=cli\n"
    );
    hive.work().ok();

    assert_eq!(
        printed("task list --trace t"),
        format!(
            "TASK  STATUS     PHASE  BEE      SECTOR  TITLE\na     completed  work   builder  -       First: line\nSource: {source}\n"
        )
    );
    let shown = printed("task show --trace t --task a");
    assert!(
        shown.starts_with(
            "Task a on trace t\n  status:    completed\n  phase:     work\n  bee:       builder\n"
        ),
        "{shown}"
    );
    has_all(
        &shown,
        &[
            "  summary:   all good\n",
            "Description:\nFirst: line\nmore\n",
            "Projection: ",
            "Runs:\n  1. agent=",
            " status=completed bee=builder dir=",
        ],
    );
    let file = hive.read(".paseka/runs/t/tasks/a/task.md");
    assert!(
        file.starts_with("---\ntraceId: t\ntaskId: a\n")
            && file.ends_with("---\n\nFirst: line\nmore\n"),
        "{file}"
    );
    has_all(&file, &["\nstatus: completed\n", "\nsummary: all good\n"]);
    has_fields(
        &ndjson(&hive.read(".paseka/runs/t/tasks/a/runs.ndjson"))[0],
        json!({"bee": "builder", "runStatus": "completed"}),
    );

    assert_eq!(
        printed("energy show --trace t"),
        "Trace: t\n  budget:    12\n  remaining: 11\n  pending:   0\n"
    );
    has_all(
        &printed("energy add --trace t --amount 3"),
        &["Added 3 honey to trace t\n  budget:    12\n  remaining: 14\n  added:     3\n"],
    );
    assert_eq!(hive.ping("t").stdout, "Published SIGNAL on trace t\n");
    hive.task("t/b", "");
    assert_eq!(
        printed("kill --trace t"),
        "Killed trace t\n  cancelled tasks: 1\n"
    );
    assert_eq!(printed("kill --trace t"), "Killed trace t\n");
    let by_hand = hive.run("bee run builder --trace u").ok().stderr;
    has_all(&by_hand, &["\n  trace:     u\n  agent:     "]);
}

fn a_plan_starts_nothing_and_then_goes_on_by_itself(backend: Backend) {
    let hive = builder(backend, NOTES);
    hive.task("t/c", "");
    hive.task("t/b", "");
    hive.task("t/a", "--depends-on b,c");
    hive.work().ok();
    assert_eq!(hive.states(), "a planned, b planned, c planned");

    hive.run("task start --trace t --task a")
        .refused(&["waits for `b`"]);
    hive.run("task start --trace t").ok();
    hive.work().ok();
    assert_eq!(hive.lines("done"), ["c text", "b text", "a text"]);
    hive.run("task start --trace t --task a")
        .refused(&["is completed"]);
    hive.run("task retry --trace t --task a")
        .refused(&["is completed"]);
}

fn a_plan_that_a_person_emitted_waits_for_each_announcement(backend: Backend) {
    let hive = builder(backend, NOTES);
    hive.emit("t", "INSIGHT", json!({"kind": "task.plan", "tasks": [{"taskId": "a", "title": "one"}, {"taskId": "b", "title": "two"}]}));
    hive.emit("t", "SIGNAL", json!({"kind": "task.ready", "taskId": "a"}));
    hive.work().ok();
    assert_eq!(hive.states(), "a completed, b planned");
}

fn a_task_that_a_run_announces_waits_for_its_deferred_plan(backend: Backend) {
    let planner = r#"send() { printf '{"traceId":"t","type":"%s","payload":%s}' "$1" "$2" | paseka event emit --stdin $3; }
send INSIGHT '{"kind":"task.plan","tasks":[{"taskId":"a","title":"one"},{"taskId":"b","title":"two"}]}' --defer
send SIGNAL '{"kind":"task.ready","taskId":"a"}'; sleep 1"#;
    let colony = Colony::new()
        .script("builder", NOTES, "")
        .script("planner", planner, "");
    let hive = Hive::new(backend, colony);
    let _reactor = hive.reactor("");
    hive.run("bee run planner --trace t").ok();
    hive.settle();
    assert_eq!(hive.lines("done"), ["a one", "b two"]);
}

fn a_failed_task_keeps_its_text_and_holds_what_depends_on_it(backend: Backend) {
    let hive = builder(backend, &format!("[ -e mended ] || exit 3\n{NOTES}"));
    hive.emit(
        "t",
        "SIGNAL",
        json!({"kind": "task.ready", "taskId": "a", "body": "the first body"}),
    );
    hive.task("t/b", "--depends-on a --autorun");
    hive.task("u/c", "--autorun");
    has_all(
        &hive.work().exits(1).stdout,
        &["2 failed", "paseka task retry"],
    );
    assert_eq!(hive.states(), "a failed, b planned, c failed");
    assert_eq!(hive.run("prune --json").ok().json()["traces"], json!([]));

    hive.write("mended", "");
    hive.emit("t", "SIGNAL", json!({"kind": "task.ready", "taskId": "a"}));
    hive.work().ok();
    assert_eq!(hive.lines("done"), ["a the first body", "b text"]);
    assert_eq!(
        hive.run("task retry --failed").ok().stdout,
        "Published task.ready for retry of c on trace u (bee=builder)\n"
    );
    hive.work().ok();
    assert_eq!(hive.states(), "a completed, b completed, c completed");
    assert_eq!(hive.shown("u/c")["runs"].as_array().unwrap().len(), 2);
}

fn a_task_that_could_never_run_is_refused_when_it_is_made(backend: Backend) {
    let hive = builder(backend, NOTES);
    hive.task("t/a", "");
    for (flags, words) in [
        ("--bee biulder", "`builder`"),
        ("--sector web", "web"),
        ("--depends-on x", "no such task"),
        ("--task a", "already"),
        ("--task b --depends-on b", "itself"),
        ("--task ../b", "task id"),
    ] {
        hive.run(&format!("task create --trace t --body text {flags}"))
            .refused(&[words]);
    }
    hive.run("task create").refused(&["no text"]);

    let circle = json!([{"taskId": "x", "dependsOn": ["y"]}, {"taskId": "y", "dependsOn": ["x"]}]);
    for (r#type, payload, words) in [
        (
            "SIGNAL",
            json!({"kind": "task.ready", "taskId": "x", "bee": "biulder"}),
            "`builder`",
        ),
        (
            "INSIGHT",
            json!({"kind": "task.plan", "tasks": circle}),
            "itself",
        ),
    ] {
        let refused = hive.try_to_emit("t", r#type, payload).exits(1);
        has_all(&refused.stdout, &[words]);
    }
    assert_eq!(hive.states(), "a planned");
}

fn fields_in_another_place_or_spelling_are_used(backend: Backend) {
    let hive = builder(backend, NOTES);
    let payload = json!({"kind": "task.ready", "taskId": "b", "depends_on": ["1"]});
    let event = json!({"traceId": "t", "type": "SIGNAL", "body": "beside", "payload": payload});
    hive.pipe(event.to_string(), "event emit --stdin").ok();
    hive.work().ok();
    assert_eq!(hive.states(), "b planned");

    hive.emit(
        "t",
        "VERIFICATION",
        json!({"kind": "task.completed", "taskId": 1}),
    );
    hive.work().ok();
    assert_eq!(hive.lines("done"), ["b beside"]);
}

#[test]
fn doctor_names_a_subscription_that_no_event_can_match() {
    for kind in ["feature.*", "a.b, c.d"] {
        let keys = format!("subscribes: [{{type: SIGNAL, kind: '{kind}'}}]");
        let report = Colony::new().script("s", "", &keys).run("doctor");
        has_all(&report.stdout, &["no event can have", kind]);
    }
}

fn a_cancel_ends_one_task_and_a_kill_all_of_a_trace(backend: Backend) {
    let hive = builder(backend, WAITS);
    for name in ["t/a", "t/b", "t/c"] {
        hive.task(name, "--autorun");
    }
    let _reactor = hive.reactor("--concurrency 1");
    hive.await_lines("started", 1);
    hive.run("task retry --trace t --task a")
        .refused(&["live run"]);
    hive.run("task cancel --trace t --task a").ok();
    hive.await_lines("started", 2);
    hive.run("kill --trace t --reason enough").ok();
    hive.settle();

    assert_eq!(hive.states(), "a cancelled, b cancelled, c cancelled");
    assert_eq!(hive.runs(), ["builder cancelled"; 2]);
    assert_eq!(hive.shown("t/c")["summary"], "enough");
    hive.run("task retry --trace t --task c")
        .refused(&["was killed"]);
}

fn energy_blocks_a_task_and_a_top_up_runs_it(backend: Backend) {
    let colony = Colony::new().manifest("defaults: {energy_budget: 1}");
    let hive = Hive::new(backend, colony.script("builder", NOTES, ""));
    hive.task("t/a", "--autorun");
    hive.task("t/b", "--autorun");
    has_all(&hive.work().exits(1).stdout, &["paseka energy add"]);
    has_fields(
        &hive.shown("t/b"),
        json!({"status": "blocked", "summary": "Honey reserve exhausted"}),
    );
    has_fields(
        &hive.run("energy show --trace t --json").json(),
        json!({"remaining": 0, "pending": 1}),
    );
    hive.work().exits(1);
    assert_eq!(
        hive.run("prune --older-than 0s --json").json()["traces"],
        json!([])
    );

    hive.run("energy add --trace t --amount 1").ok();
    hive.work().ok();
    assert_eq!(hive.lines("done"), ["a text", "b text"]);
}

fn a_direct_dispatch_without_energy_blocks_its_task(backend: Backend) {
    let colony = Colony::new()
        .manifest("defaults: {energy_budget: 1}")
        .script("builder", "echo new > file", "publishes: [{type: MUTATION, kind: code.proposal.isolated}]")
        .script(
            "guard",
            &format!("{EMIT}emit VERIFICATION task.completed"),
            "subscribes: [{type: MUTATION, kind: code.proposal.isolated}]\npublishes: [{type: VERIFICATION, kind: task.completed}]",
        );
    let hive = Hive::new(backend, colony.committed());
    hive.task("t/a", "--autorun");
    hive.work().exits(1);
    assert_eq!(hive.states(), "a blocked");

    hive.run("energy add --trace t --amount 1").ok();
    hive.work().ok();
    assert_eq!(hive.runs(), ["builder completed", "guard completed"]);
    assert_eq!(hive.states(), "_review waiting_review, a completed");
}

fn a_failed_check_is_reworked_up_to_its_cap(backend: Backend) {
    let keys = "checks: {command: sh check.sh}\nsubscribes: [{type: SIGNAL, kind: task.ready}, {type: VERIFICATION, kind: verification.failed}]";
    let colony = Colony::new()
        .script(
            "builder",
            "echo >> tries; cp \"$PASEKA_PROMPT_FILE\" prompt",
            keys,
        )
        .file("check.sh", "echo it is wrong; [ $(wc -l < tries) = 5 ]");
    let hive = Hive::new(backend, colony);
    hive.task("t/a", "--autorun");
    hive.work().exits(1);
    assert_eq!(hive.runs(), ["builder failed"; 3]);
    has_fields(
        &hive.shown("t/a"),
        json!({"status": "failed", "summary": "checks failed (exit 1): sh check.sh"}),
    );
    has_all(
        &hive.read("prompt"),
        &[
            "Address the failed verification: checks failed",
            "\nFull details: .paseka/runs/t/",
            "it is wrong",
        ],
    );

    hive.run("task retry --failed").ok();
    hive.work().ok();
    assert_eq!(
        (hive.lines("tries").len(), hive.states().as_str()),
        (5, "a completed")
    );
}

fn the_status_says_what_needs_a_person(backend: Backend) {
    let hive = builder(backend, "[ $PASEKA_TASK_ID != bad ]");
    hive.task("t/bad", "--autorun");
    hive.task("u/seen", "--autorun --review required");
    let status = || hive.run("status --json").ok().json();
    has_fields(
        &status(),
        json!({"schemaVersion": 1, "runtime": {"alive": false}, "taskCounts": {"ready": 2}, "attention": {"runtimeStale": true}}),
    );
    hive.run("status --check").exits(1);

    let _reactor = hive.reactor("");
    hive.settle();
    let shown = hive.run("status --check").ok().stdout;
    has_all(
        &shown,
        &[
            "Runtime: running",
            "\nNATS: ",
            "\nWorktrees: 0",
            "\nLive bees: none",
            "\nHoney:",
            "t/bad is failed",
            "u/seen is waiting_review",
            "\nRecent traces:",
        ],
    );
    assert_eq!(status()["nats"]["connected"], backend == Backend::Nats);
}

fn a_retry_right_after_a_cancel_runs(backend: Backend) {
    let slow_to_stop = "[ -e started ] && exit; trap 'until [ -e go ]; do sleep 0.05; done; exit 1' TERM; touch started; sleep 600 & wait";
    let hive = builder(backend, slow_to_stop);
    hive.task("t/a", "--autorun");
    let reactor = hive.reactor("--until-idle");
    hive.wait_for_file("started");
    hive.run("task cancel --trace t --task a").ok();
    hive.run("task retry --trace t --task a").ok();
    hive.write("go", "");
    reactor.wait().ok();
    assert_eq!(hive.runs(), ["builder cancelled", "builder completed"]);
}

fn a_task_that_will_never_start_is_reported(backend: Backend) {
    let hive = builder(backend, "exit 1");
    hive.task("t/a", "");
    hive.task("t/b", "--depends-on a --autorun");
    hive.task("u/c", "--autorun");
    has_all(
        &hive.work().stdout,
        &["paseka task start --trace t --task a"],
    );
    hive.run("task cancel --trace t --task a").ok();
    has_all(
        &hive.work().ok().stdout,
        &[
            "it waits for `a`, which is not going to run",
            "paseka task retry --trace u",
        ],
    );
}
