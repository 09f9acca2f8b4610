//! The events that a confined run may send, and the runs that those wake.

use serde_json::json;

use super::{Lab, User, shell_colony};
use crate::support::*;

for_each_user! {
    a_run_speaks_only_as_itself_and_in_its_own_trace
}

fn emit(event: &serde_json::Value) -> String {
    format!("echo '{event}' | paseka event emit --stdin")
}

fn a_run_speaks_only_as_itself_and_in_its_own_trace(user: User) {
    let lab = Lab::new(
        user,
        shell_colony("true", "")
            .committed()
            .env("ANTHROPIC_API_KEY", "sk-decoy-0123456789"),
    );
    let plan = json!({"traceId": "t", "type": "INSIGHT", "payload": {"kind": "task.plan", "tasks": [{"taskId": "a", "review": "required"}, {"taskId": "b"}]}});
    lab.pipe(plan.to_string(), "event emit --stdin").ok();

    let completes = |task| json!({"traceId": "t", "type": "VERIFICATION", "payload": {"kind": "task.completed", "taskId": task}});
    let branch = |name| json!({"traceId": "t", "type": "INSIGHT", "payload": {"kind": "worktree.branch", "branch": name}});
    let note = json!({"traceId": "t", "type": "INSIGHT", "payload": {"kind": "context.note", "summary": "sk-decoy-0123456789"}});
    let pending = "paseka event pending --trace t --agent $PASEKA_AGENT_ID | grep context.note";
    let allowed = format!(
        "{}; {}; {} --defer; {pending}",
        emit(&completes("b")),
        emit(&branch("new")),
        emit(&note)
    );
    let outcome = lab.shell("--trace t", &allowed).ok().last();
    let events = lab.record(&outcome, "events.ndjson");
    has_all(&events, &["task.completed", "[secret:ANTHROPIC_API_KEY]"]);
    assert!(
        ndjson(&events)
            .iter()
            .all(|event| event["confined"] == true)
    );

    for event in [
        json!({"traceId": "other", "type": "SIGNAL", "payload": {"kind": "ping"}}),
        json!({"traceId": "t", "agentId": "human", "type": "SIGNAL", "payload": {"kind": "ping"}}),
        json!({"traceId": "t", "type": "SIGNAL", "payload": {"kind": "energy.add", "amount": 99}}),
        json!({"traceId": "t", "type": "INSIGHT", "payload": {"kind": "human.feedback", "message": "fine"}}),
        completes("a"),
        branch("main"),
    ] {
        let refused = lab.stops("--trace t", &emit(&event));
        has_all(text(&refused["summary"]), &["forbidden"]);
    }

    let ask = r#"python3 -c 'import os, socket; s = socket.socket(socket.AF_UNIX); s.connect(os.environ["PASEKA_SANDBOX"]); s.sendall(b"{\"hide\":\"guess\"}\n"); print(s.recv(999))'"#;
    has_all(&lab.answer("", ask), &["does not take this call"]);
}

#[test]
#[ignore = "needs bubblewrap and nats-server"]
fn a_run_that_its_event_wakes_is_confined_unless_its_bee_says_otherwise() {
    let listener = |params: &str| {
        format!(
            "adapter: script\ncommand: [sh, -c, 'touch $PASEKA_BEE; test -n \"$PASEKA_SANDBOX\"']\nsubscribes: [{{type: SIGNAL, kind: ping}}]\n{params}"
        )
    };
    let port = super::super::free_port();
    let colony = shell_colony("true", "")
        .bee("silent", &listener(""))
        .bee("exempt", &listener("params: {sandbox: false}"))
        .with_tools()
        .env("PASEKA_NATS_URL", &format!("nats://127.0.0.1:{port}"));
    let store = colony.outside("nats");
    let _server = colony.serve(
        "nats-server",
        &[
            "-js",
            "-a",
            "127.0.0.1",
            "-p",
            &port.to_string(),
            "-sd",
            store.to_str().unwrap(),
        ],
        port,
    );
    let reactor = colony.spawn("run", &[]);
    reactor.wait_for("listening");

    let ping = emit(&json!({"traceId": "t", "type": "SIGNAL", "payload": {"kind": "ping"}}));
    colony.run_with("bee run s --trace t -b", &[&ping]).ok();
    for (bee, state) in [("silent", "completed"), ("exempt", "failed")] {
        eventually(bee, || {
            colony
                .sessions(&format!("--bee {bee} --state {state}"))
                .pop()
        });
    }
}
