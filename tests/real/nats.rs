//! What is particular to a NATS server. `tests/queue` has all that the embedded queue does too.

use serde_json::json;

use crate::queue::hive::*;
use crate::support::*;

#[test]
#[ignore = "needs nats-server"]
fn a_server_restart_loses_and_doubles_nothing() {
    let mut hive = Hive::new(Backend::Nats, Colony::new().script("s", WAITS, ON_PING));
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
    hive.start_server(&[]);
    hive.await_lines("ended", 2);
    hive.settle();
    assert_eq!(hive.lines("ended"), ["before", "during"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_reactor_survives_a_server_that_lost_its_store() {
    let mut hive = Hive::new(
        Backend::Nats,
        Colony::new().script("s", "echo $PASEKA_TRACE_ID >> heard", ON_PING),
    );
    let _reactor = hive.reactor("");
    hive.server = None;
    std::fs::remove_dir_all(hive.colony.outside("nats")).unwrap();
    hive.start_server(&[]);
    hive.ping("t");
    hive.await_lines("heard", 1);
    let hive = Hive {
        colony: hive.colony.manifest("nats: {subject_prefix: other}"),
        ..hive
    };
    assert_eq!(
        hive.emit("u", "SIGNAL", json!({"kind": "ping"})).last()["subject"],
        "other.events.SIGNAL.ping"
    );
    hive.await_lines("heard", 2);
}

#[test]
#[ignore = "needs nats-server"]
fn a_run_that_completed_while_the_server_was_down_does_not_run_again() {
    let mut hive = Hive::new(Backend::Nats, Colony::new().script("builder", WAITS, ""));
    hive.task("t/a", "--autorun");
    let reactor = hive.reactor("");
    hive.await_lines("started", 1);
    hive.server = None;
    hive.write("go", "");
    reactor.wait_for("ended as completed");
    reactor.signal(rustix::process::Signal::TERM);
    reactor.wait().ok();

    hive.start_server(&[]);
    hive.work().ok();
    assert_eq!(
        (hive.states().as_str(), hive.lines("started").len()),
        ("a completed", 1)
    );
}

#[test]
#[ignore = "needs nats-server"]
fn an_event_that_the_server_can_never_take_holds_no_other_up() {
    let mut hive = Hive::new(
        Backend::Nats,
        Colony::new().script("s", "echo $PASEKA_TRACE_ID >> heard", ON_PING),
    );
    hive.server = None;
    hive.write("../nats.conf", "max_payload: 65536");
    hive.start_server(&["-c", "../nats.conf"]);
    let large = hive.emit(
        "large",
        "SIGNAL",
        json!({"kind": "ping", "body": "x".repeat(100_000)}),
    );
    has_all(&large.stderr, &["max_payload"]);
    hive.ping("small");
    hive.work().ok();
    assert_eq!(hive.lines("heard"), ["small"]);
}

/// The stream, the consumer and the account have the shapes that version 1.0 gave them.
#[test]
#[ignore = "needs nats-server"]
fn what_the_first_release_left_on_the_server_goes_on() {
    use async_nats::jetstream::{consumer::pull, stream};
    use sha2::Digest;

    let colony = Colony::new().manifest("defaults: {energy_budget: 2}");
    let hive = Hive::new(Backend::Nats, colony.script("builder", NOTES, ""));
    let stored = hive.ask_the_server(async |context| {
        let config = |name: &str, subject: &str| stream::Config { name: name.into(), subjects: vec![subject.into()], ..Default::default() };
        let events = context.create_stream(config("PASEKA_test_EVENTS", "paseka.test.events.>")).await.unwrap();
        let consumer = pull::Config { durable_name: Some("reactor".into()), ..Default::default() };
        events.create_consumer(consumer).await.unwrap();
        let bucket = stream::Config { max_messages_per_subject: 1, ..config("KV_PASEKA_test_LEDGER", "$KV.PASEKA_test_LEDGER.>") };
        context.create_stream(bucket).await.unwrap();

        let account = json!({"started": {"e1/builder": 1}, "done": ["e1/builder"], "tasks": {"a": "2026-01-01T00:00:05Z"}});
        let key = format!("$KV.PASEKA_test_LEDGER.{}", hex::encode(sha2::Sha256::digest("t")));
        context.publish(key, account.to_string().into()).await.ok()?.await.ok()?;
        let ready = |task_id| json!({"kind": "task.ready", "taskId": task_id, "body": "old"});
        for (number, r#type, payload) in [
            (1, "SIGNAL", ready("a")),
            (2, "VERIFICATION", json!({"kind": "task.completed", "taskId": "a"})),
            (3, "SIGNAL", ready("b")),
            (4, "SIGNAL", ready("c")),
        ] {
            let subject = format!("paseka.test.events.{type}.{}", text(&payload["kind"]));
            let event = json!({"protocolVersion": "1", "id": format!("e{number}"), "traceId": "t", "agentId": "agent", "seq": number,
                "type": r#type, "createdAt": format!("2026-01-01T00:00:0{number}Z"), "payload": payload});
            context.publish(subject, event.to_string().into()).await.ok()?.await.ok()?;
        }
        Some(())
    });
    assert!(stored.is_some());
    hive.work().exits(1);
    assert_eq!(hive.lines("done"), ["b old"]);
    assert_eq!(hive.states(), "a completed, b completed, c blocked");
}
