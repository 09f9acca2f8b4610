//! One colony on many machines, with a real cluster of NATS servers.

mod cluster;

use rustix::process::Signal;
use serde_json::json;

use self::cluster::Cluster;
use crate::support::*;

/// Adds its task and its machine to a file of the worktree. While the test has a file named for both, it waits.
const BUILDER: &str = r#"here="$PASEKA_TASK_ID@$MACHINE"
echo $here >> "steps-$PASEKA_TRACE_ID"
touch "$SHARED/started-$here"
trap '' TERM
while [ -e "$SHARED/hold-$here" ]; do sleep 0.05; done
printf '{"traceId":"%s","type":"INSIGHT","payload":{"kind":"context.note","summary":"by %s"}}' $PASEKA_TRACE_ID $here | paseka event emit --stdin --defer
echo $here > "$PASEKA_RUN_DIR/../artifacts/$PASEKA_TASK_ID.md""#;
const DONE: &str = "_review waiting_review, a completed, b completed, c completed";

fn with_a_chain() -> Cluster {
    let cluster = Cluster::new(
        Colony::new().script("builder", BUILDER, "worktree: true\nchecks: ['true']"),
        "",
    );
    let author = &cluster.clones[2];
    author.task("t/a", "--autorun");
    author.task("t/b", "--depends-on a");
    author.task("t/c", "--depends-on b");
    cluster
}

/// The first clone has completed `a`, and is in the middle of `b`.
fn stuck_in_the_second_step(cluster: &Cluster) -> Running {
    cluster.origin.write("hold-b@1", "");
    let reactor = cluster.reactor(0);
    cluster.origin.wait_for_file("started-b@1");
    reactor
}

#[test]
#[ignore = "needs nats-server and network namespaces"]
fn a_killed_workers_trace_is_taken_over_and_merged_from_a_third_clone() {
    let cluster = with_a_chain();
    let doomed = stuck_in_the_second_step(&cluster);
    let _heir = cluster.reactor(1);
    let onlooker = &cluster.clones[2];
    cluster.await_states(2, "a completed, b running, c planned");
    onlooker.run("trace merge t").refused(&["another machine"]);
    eventually("both reactors", || {
        (onlooker.run("status --check --json").ok().json()["runtime"]["reactors"] == 2)
            .then_some(())
    });
    assert_eq!(onlooker.run("report --json").json()["needsYou"], json!([]));
    let live = onlooker.running();
    for verb in ["follow", "stop"] {
        onlooker
            .run(&format!("session {verb} {live}"))
            .refused(&["runs on another machine", "task cancel"]);
    }
    doomed.signal(Signal::KILL);
    cluster.await_states(2, DONE);

    has_fields(
        &onlooker.run("report --json").json(),
        json!({"total": {"completed": 3, "failed": 1, "running": 0}}),
    );
    has_fields(
        &onlooker.run("status --json").json(),
        json!({"taskCounts": {"completed": 3}}),
    );
    assert_eq!(
        onlooker.run("energy show --trace t --json").json()["remaining"],
        9
    );
    assert_eq!(onlooker.shown("t/b")["runs"].as_array().unwrap().len(), 2);
    assert_eq!(
        cluster.clones[1].read(".paseka/runs/t/artifacts/a.md"),
        "a@1\n"
    );
    assert_eq!(
        onlooker.run("prune --older-than 0s --json").json()["traces"],
        json!([])
    );
    has_all(
        &onlooker.run("trace diff t").ok().stdout,
        &["+a@1\n+b@2\n+c@2\n"],
    );

    assert_eq!(
        onlooker.run("trace merge t --json").ok().json()["checks"],
        json!(["true"])
    );
    assert_eq!(onlooker.read("steps-t"), "a@1\nb@2\nc@2\n");
    assert_eq!(
        cluster.clones[1].run("trace show t --json").json()["state"],
        "merged"
    );
    cluster.clones[1]
        .run("trace merge t")
        .refused(&["another clone has merged"]);
    onlooker.run("export t --format md --include patches").ok();
    has_all(
        &onlooker.read("paseka-export-test-t.md"),
        &["ran on another machine"],
    );
    assert_eq!(onlooker.run("prune --json").json()["traces"], json!(["t"]));
    assert_eq!(cluster.clones[1].states(), "");
}

#[test]
#[ignore = "needs nats-server and network namespaces"]
fn a_worker_that_is_cut_off_changes_nothing_when_it_comes_back() {
    let cluster = with_a_chain();
    let outcast = stuck_in_the_second_step(&cluster);
    let heir = cluster.reactor(1);
    cluster.set_link(0, "down");
    // Its run completes at once, before it can know.
    std::fs::remove_file(cluster.origin.root.join("hold-b@1")).unwrap();
    cluster.await_states(2, DONE);
    let before = (
        cluster.remote("for-each-ref"),
        cluster.clones[2].run("replay t --json").stdout,
    );
    assert!(!before.1.contains("b@1"));

    cluster.set_link(0, "up");
    cluster.await_states(0, DONE);
    eventually("its own events to be withdrawn", || {
        (!cluster.clones[0]
            .run("replay t --json")
            .stdout
            .contains("b@1"))
        .then_some(())
    });
    assert_eq!(
        (
            cluster.remote("for-each-ref"),
            cluster.clones[2].run("replay t --json").stdout
        ),
        before
    );

    // Its next step starts from what the other has pushed, and its own lost work is kept.
    heir.signal(Signal::TERM);
    heir.wait().ok();
    cluster.clones[2].task("t/d", "--autorun");
    cluster.await_states(2, &format!("{DONE}, d completed"));
    assert_eq!(
        cluster.remote("show paseka/t:steps-t"),
        "a@1\nb@2\nc@2\nd@1\n"
    );
    outcast.wait_for("refs/paseka/overtaken/");
}

#[test]
#[ignore = "needs nats-server and network namespaces"]
fn every_task_completes_while_a_server_stops() {
    let mut cluster = Cluster::new(
        Colony::new().script("builder", BUILDER, "worktree: true"),
        "",
    );
    let mut tasks = Vec::new();
    for trace in 0..6 {
        for (task, before) in [("a", json!([])), ("b", json!(["a"])), ("c", json!(["b"]))] {
            tasks.push(json!({"trace": format!("t{trace}"), "id": task, "title": "step", "dependsOn": before}));
        }
    }
    let _reactors = [0, 1, 2].map(|index| cluster.reactor(index));
    cluster.clones[0]
        .pipe(json!(tasks).to_string(), "task import - --autorun")
        .ok();
    eventually("a first step", || {
        cluster.remote("branch").contains("paseka/").then_some(())
    });
    let is_the_leader = |server: &Option<Running>| {
        server.as_ref().unwrap().so_far()[1]
            .contains("new stream leader for '$G > PASEKA_test_EVENTS'")
    };
    let leader = cluster.servers.iter().position(is_the_leader).unwrap();
    cluster.servers[leader] = None;

    cluster.await_states(1, &[DONE; 6].join(", "));
    for trace in 0..6 {
        let steps = cluster.remote(&format!("show paseka/t{trace}:steps-t{trace}"));
        let mut order = Vec::from_iter(steps.lines().map(|line| &line[..1]));
        order.dedup();
        assert_eq!(order, ["a", "b", "c"]);
    }
}

#[test]
#[ignore = "needs nats-server and network namespaces"]
fn budgets_and_a_cancel_reach_every_machine() {
    let colony = Colony::new().bee("b", "adapter: claude").script(
        "builder",
        "touch \"$SHARED/started\"; sleep 600",
        "",
    );
    let mut cluster = Cluster::new(colony, "budgets: {day: {usd: 1}}");
    cluster.clones = cluster.clones.drain(..).map(|mut clone| {
        clone.colony = clone.colony.program("claude", r#"echo '{"type":"result","subtype":"success","is_error":false,"result":"done","modelUsage":{"m":{"inputTokens":1,"costUSD":1}}}'"#);
        clone
    }).collect();
    cluster.clones[0].run("bee run b -b task").ok();
    cluster.clones[1]
        .run("bee run b -b task")
        .refused(&["the day's budget is spent"]);
    has_all(
        &cluster.clones[2].run("report").stdout,
        &["1 completed", "$1.00"],
    );

    let reactor = cluster.reactor(0);
    cluster.clones[1].task("t/a", "--autorun");
    cluster.origin.wait_for_file("started");
    cluster.clones[2].run("task cancel --trace t --task a").ok();
    reactor.wait_for("ended as cancelled");
}

#[test]
#[ignore = "needs nats-server and network namespaces"]
fn status_names_work_that_cannot_be_pushed() {
    let cluster = with_a_chain();
    let worker = &cluster.clones[0];
    worker.sh("git remote set-url --push origin ../none").ok();
    let _reactor = cluster.reactor(0);
    eventually("the mention", || {
        worker
            .run("status")
            .stdout
            .contains("t waits for its work to be pushed")
            .then_some(())
    });
}
