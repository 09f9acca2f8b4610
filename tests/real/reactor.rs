//! The reactor, with a real NATS server.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::free_port;
use crate::events::EMIT;
use crate::support::*;

/// A bee that notes each start, and then waits for the file `go`.
const WAITS: &str = "echo $PASEKA_TRACE_ID >> started; while [ ! -e go ]; do sleep 0.05; done; echo $PASEKA_TRACE_ID >> ended";
const ON_PING: &str = "subscribes: [{type: SIGNAL, kind: ping}]";

struct Hive {
    colony: Colony,
    port: u16,
    server: Option<Running>,
}

impl Hive {
    fn new(colony: Colony) -> Self {
        let port = free_port();
        let mut hive = Self {
            colony: colony.with_tools().env(
                "PASEKA_NATS_URL",
                &format!("nats://user:fake%2Dpassword@127.0.0.1:{port}"),
            ),
            port,
            server: None,
        };
        hive.start_server();
        hive
    }

    fn start_server(&mut self) {
        let (store, port) = (self.colony.outside("nats"), self.port.to_string());
        let args = [
            "-js",
            "-a",
            "127.0.0.1",
            "-p",
            &port,
            "--user",
            "user",
            "--pass",
            "fake-password",
            "-sd",
            store.to_str().unwrap(),
        ];
        self.server = Some(self.colony.serve("nats-server", &args, self.port));
    }

    fn reactor(&self, flags: &str) -> Running {
        let reactor = self
            .colony
            .spawn(&format!("run --ack-wait 2s {flags}"), &[]);
        assert!(!reactor.wait_for("listening").contains("password"));
        reactor
    }

    fn emit(&self, trace: &str, r#type: &str, payload: Value) -> Done {
        self.colony
            .pipe(
                json!({"traceId": trace, "type": r#type, "payload": payload}).to_string(),
                "event emit --stdin",
            )
            .ok()
    }

    fn ping(&self, trace: &str) -> Done {
        self.emit(trace, "SIGNAL", json!({"kind": "ping"}))
    }

    fn lines(&self, file: &str) -> Vec<String> {
        std::fs::read_to_string(self.colony.root.join(file))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    fn await_lines(&self, file: &str, count: usize) {
        eventually(file, || (self.lines(file).len() >= count).then_some(()));
    }

    /// Waits until the server has no event that is undelivered or unacknowledged, and no run is live.
    fn settle(&self) {
        let quiet = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(async {
                let options = async_nats::ConnectOptions::with_user_and_password(
                    "user".into(),
                    "fake-password".into(),
                );
                let context = async_nats::jetstream::new(
                    options
                        .connect(format!("127.0.0.1:{}", self.port))
                        .await
                        .ok()?,
                );
                let stream = context.stream_by_subject("paseka.*.events.>").await.ok()?;
                let info = context
                    .get_stream(stream)
                    .await
                    .ok()?
                    .consumer_info("reactor")
                    .await
                    .ok()?;
                let waiting = std::fs::read_dir(self.colony.root.join(".paseka/runs/.outbox"))
                    .map_or(0, Iterator::count);
                (info.num_pending == 0 && info.num_ack_pending == 0 && waiting == 0)
                    .then_some(info.delivered.stream_sequence)
            })
        };
        eventually("the bus to be quiet", || {
            quiet().filter(|seen| Some(*seen) == quiet())
        });
    }

    fn runs(&self) -> Vec<String> {
        self.colony
            .sessions("")
            .iter()
            .map(|run| format!("{} {}", text(&run["bee"]), text(&run["state"])))
            .collect()
    }
}

#[test]
#[ignore = "needs nats-server"]
fn the_example_goes_through_review_with_two_reactors() {
    let hive = Hive::new(Colony::copy_of("examples/review").committed());
    let sent = hive.emit(
        "t",
        "SIGNAL",
        json!({"kind": "task.ready", "taskId": "greet", "body": "Write a greeting"}),
    );
    assert_eq!(
        sent.last()["subject"],
        "paseka.review.events.SIGNAL.task.ready"
    );
    let _reactors = [hive.reactor(""), hive.reactor("")];
    hive.settle();
    assert_eq!(
        hive.runs(),
        ["builder", "guard", "builder", "guard", "receiver"].map(|bee| format!("{bee} completed"))
    );
    assert_eq!(
        hive.colony.sh("git show paseka/t:greeting.txt").stdout,
        "hello\n"
    );
    has_all(
        &hive
            .colony
            .record(&hive.colony.sessions("--bee receiver")[0], "events.ndjson"),
        &[r#""kind":"task.completed","taskId":"greet""#],
    );
    hive.colony.assert_nowhere(".paseka/runs", "password");
}

#[test]
#[ignore = "needs nats-server"]
fn tasks_run_once_each_in_the_order_of_their_dependencies() {
    let hive = Hive::new(Colony::new().script(
        "builder",
        "echo $PASEKA_TASK_ID $(cat \"$PASEKA_PROMPT_FILE\") >> done",
        "",
    ));
    let tasks = json!([{"taskId": "c", "title": "third", "dependsOn": ["a", "b"]}, {"taskId": "b", "title": "second", "dependsOn": ["a"]}, {"taskId": "a", "title": "first"}]);
    hive.emit("t", "INSIGHT", json!({"kind": "task.plan", "tasks": tasks}));
    ["b", "a", "c"].iter().for_each(|task| {
        drop(hive.emit("t", "SIGNAL", json!({"kind": "task.ready", "taskId": task})))
    });
    let _reactors = [hive.reactor(""), hive.reactor("")];
    hive.settle();
    assert_eq!(hive.lines("done"), ["a first", "b second", "c third"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_long_run_keeps_its_event_and_a_trace_has_one_run_at_a_time() {
    let hive = Hive::new(Colony::new().script("s", WAITS, ON_PING));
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
    hive.colony.write("go", "");
    hive.settle();
    assert_eq!(hive.runs(), ["s completed"; 4]);
}

#[test]
#[ignore = "needs nats-server"]
fn an_event_that_git_refused_for_now_runs_later_and_is_paid_for_once() {
    let keys = format!("worktree: true\n{ON_PING}");
    let colony = Colony::new()
        .manifest("defaults: {energy_budget: 1}")
        .script("s", "", &keys)
        .committed();
    let lock = colony.root.join(".git/refs/heads/paseka/t.lock");
    colony.write(&lock, "");
    let hive = Hive::new(colony);
    let reactor = hive.reactor("");
    hive.ping("t");
    reactor.wait_for("is refused");

    std::fs::remove_file(lock).unwrap();
    hive.settle();
    assert_eq!(hive.runs(), ["s completed"]);
}

#[test]
#[ignore = "needs nats-server"]
fn the_next_run_of_a_trace_waits_for_the_agent_of_a_killed_reactor() {
    let code = r#"if [ -e first ]; then
            if kill -0 $(cat first); then echo beside; else echo alone; fi >> later; exit
        fi
        trap '' TERM; echo $$ > first; echo >> started; while :; do sleep 1; done"#;
    let hive = Hive::new(Colony::new().script("s", code, ON_PING));
    let doomed = hive.reactor("--concurrency 1");
    hive.ping("t");
    hive.await_lines("started", 1);
    let _other = hive.reactor("");
    hive.ping("t");

    doomed.signal(Signal::KILL);
    hive.await_lines("later", 2);
    assert_eq!(hive.lines("later"), ["alone"; 2]);
}

#[test]
#[ignore = "needs nats-server"]
fn an_event_runs_again_when_its_reactor_dies_or_is_ended() {
    for (signal, first) in [(Signal::KILL, "s failed"), (Signal::TERM, "s cancelled")] {
        let hive = Hive::new(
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
        hive.colony.write("go", "");
        hive.settle();
        assert_eq!(hive.runs(), [first, "s completed"]);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_restart_loses_and_doubles_nothing() {
    let mut hive = Hive::new(Colony::new().script("s", WAITS, ON_PING));
    let _reactors = [hive.reactor(""), hive.reactor("")];
    hive.ping("before");
    hive.await_lines("started", 1);
    hive.server = None;
    has_all(
        &hive.ping("during").stderr,
        &["cannot use the bus", "nothing is lost"],
    );
    hive.colony.write("go", "");
    hive.await_lines("ended", 1);
    hive.start_server();
    hive.await_lines("ended", 2);
    hive.settle();
    assert_eq!(hive.lines("ended"), ["before", "during"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_looping_colony_stops_at_its_budget_and_keeps_its_configuration() {
    let colony = Colony::new()
        .manifest("defaults: {energy_budget: 5}")
        .script(
            "a",
            &format!("{EMIT}emit SIGNAL pong; echo broken: [ > .paseka/bees/b.yaml"),
            ON_PING,
        );
    let hive = Hive::new(colony.script(
        "b",
        &format!("{EMIT}emit SIGNAL ping; emit SIGNAL pong"),
        "subscribes: [{type: SIGNAL, kind: pong}]",
    ));
    let _reactors = [hive.reactor(""), hive.reactor("")];
    hive.ping("t");
    hive.settle();
    assert_eq!(
        hive.runs(),
        ["a", "b", "a", "b", "a"].map(|bee| format!("{bee} completed"))
    );
}

#[test]
#[ignore = "needs nats-server"]
fn a_kill_ends_a_trace_even_when_every_slot_is_taken() {
    let hive = Hive::new(Colony::new().script("s", WAITS, ON_PING));
    let _reactor = hive.reactor("--concurrency 1");
    hive.ping("t");
    hive.ping("t");
    hive.await_lines("started", 1);
    hive.emit("t", "SIGNAL", json!({"kind": "system.kill"}));
    hive.settle();
    assert_eq!(hive.runs(), ["s cancelled"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_run_by_hand_publishes_unless_it_opts_out() {
    let colony = Colony::new().script(
        "sender",
        &format!("{EMIT}emit SIGNAL ping; emit SIGNAL ping --defer"),
        "subscribes: [{type: SIGNAL, kind: none}]",
    );
    let hive = Hive::new(colony.script("s", "echo $PASEKA_TRACE_ID >> heard", ON_PING));
    let _reactor = hive.reactor("");
    hive.colony
        .run("bee run sender --trace quiet --no-bus")
        .ok();
    hive.colony.run("bee run sender --trace loud").ok();
    hive.settle();
    assert_eq!(hive.lines("heard"), ["loud", "loud"]);
}

#[test]
#[ignore = "needs nats-server"]
fn events_make_invites_once_and_complete_them() {
    let rule = "auto_invites:
      - when: {type: SIGNAL, kind: idea}
        match: {decision: discuss}
        invite:
          bee: {default: b}
          task: {from_trace_kind: wish, from_trace_field: title, prefix: 'Discuss: '}
          done_when: {when: {type: SIGNAL, kind: spec}, require_file: {from: ref}, set_artifact_ref: {from: ref}}
        dedupe: [bee]";
    let hive = Hive::new(Colony::with_agent("", "").manifest(rule));
    let _reactor = hive.reactor("");
    let after = |payloads: &[Value]| {
        payloads
            .iter()
            .for_each(|payload| drop(hive.emit("t", "SIGNAL", payload.clone())));
        hive.settle();
        let invites = hive.colony.run("invite list --all --json").json();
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
    hive.colony
        .run(&format!(
            "invite accept --detach {}",
            text(&invite["inviteId"])
        ))
        .ok();
    assert_eq!(
        after(&[json!({"kind": "spec", "ref": "spec.md"})])["status"],
        "incomplete"
    );
    hive.colony.write("spec.md", "");
    has_fields(
        &after(&[json!({"kind": "spec", "ref": "spec.md"})]),
        json!({"status": "completed", "artifactRef": "spec.md"}),
    );
}

#[test]
#[ignore = "needs nats-server"]
fn a_reactor_survives_a_server_that_lost_its_store() {
    let mut hive = Hive::new(Colony::new().script("s", "echo $PASEKA_TRACE_ID >> heard", ON_PING));
    let _reactor = hive.reactor("");
    hive.server = None;
    std::fs::remove_dir_all(hive.colony.outside("nats")).unwrap();
    hive.start_server();
    hive.ping("t");
    hive.await_lines("heard", 1);
    let hive = Hive {
        colony: hive.colony.manifest("nats: {subject_prefix: other}"),
        ..hive
    };
    assert_eq!(hive.ping("u").last()["subject"], "other.events.SIGNAL.ping");
    hive.await_lines("heard", 2);
}
