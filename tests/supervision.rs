//! Runs always end, tell the truth and leave nothing behind.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// A descendant that leaves the agent's session where the system allows, and is orphaned at once.
const DAEMON: &str = "($(command -v setsid) sleep 600 &)";

#[track_caller]
fn check(code: &str, keys: &str, exit_code: i32, expected: Value) -> Value {
    let colony = Colony::with_agent(code, keys);
    let outcome = colony
        .run("bee run b -b task --json")
        .exits(exit_code)
        .last();
    has_fields(&outcome, expected);
    assert_eq!(outcome["cleanupConfirmed"], true);
    let status = colony.record_json(&outcome, "status.json");
    assert_eq!(
        [&status["state"], &status["reason"]],
        [
            &colony.record_json(&outcome, "result.json")["status"],
            &outcome["reason"]
        ]
    );
    colony.assert_nothing_left();
    outcome
}

#[test]
fn exit_zero_proves_nothing() {
    check("true", "", 1, json!({"status": "failed", "exitCode": 0}));
    check(
        "init; say half",
        "",
        1,
        json!({"status": "failed", "providerSessionId": "s-1"}),
    );
    check(
        "init; result; exit 3",
        "",
        1,
        json!({"status": "failed", "exitCode": 3}),
    );
    let api_error = r#"init; echo '{"type":"result","subtype":"success","is_error":true,"result":"API Error: 401","usage":{"input_tokens":5}}'"#;
    has_all(
        text(&check(api_error, "", 1, json!({"usage": {"inputTokens": 5}}))["error"]),
        &["API Error: 401"],
    );
}

#[test]
fn a_timeout_is_stored_as_cancelled_even_if_the_agent_then_succeeds() {
    let colony = Colony::with_agent(
        &format!("trap 'result; exit 0' TERM; init; {DAEMON}; sleep 600 & wait"),
        "params: {timeout: 1s}",
    );
    let outcome = colony.run("bee run b -b task --json").exits(124).last();
    assert_eq!(outcome["status"], "timeout");
    has_fields(
        &colony.record_json(&outcome, "status.json"),
        json!({"state": "cancelled", "reason": "timeout"}),
    );
    colony.assert_nothing_left();
}

#[test]
fn an_agent_that_ignores_sigterm_is_killed() {
    check(
        "trap '' TERM; init; while :; do sleep 1; done",
        "params: {timeout: 1s}",
        124,
        json!({"exitCode": null}),
    );
}

#[test]
fn each_watchdog_has_its_reason() {
    check(
        "init; say hi; sleep 600",
        "watchdog: {idle: 1s}",
        124,
        json!({"status": "timeout", "reason": "idle"}),
    );
    check(
        "init; tool; sleep 600",
        "watchdog: {idle: off, tool: 1s}",
        124,
        json!({"reason": "tool"}),
    );
    check(
        "init; sleep 600",
        "watchdog: {first_progress: 1s}",
        124,
        json!({"reason": "first_progress"}),
    );
    let colony = Colony::new()
        .bee("b", "adapter: kimi\nwatchdog: {handshake: 300ms}")
        .stand_in("kimi", "sleep 600");
    let outcome = colony.run("bee run b -b task --json").exits(124).last();
    assert_eq!(outcome["reason"], "handshake");
    has_all(text(&outcome["error"]), &["`initialize`"]);
}

#[test]
fn retry_notices_are_not_progress() {
    let code = r#"init; while :; do echo '{"type":"system","subtype":"api_retry","attempt":1}'; sleep 0.05; done"#;
    check(code, "watchdog: {idle: 1s}", 124, json!({"reason": "idle"}));
}

#[test]
fn an_endless_retry_loop_fails_with_no_limit_set() {
    let step = r#"echo '{"type":"step_start","sessionID":"s"}'; echo '{"type":"step_finish","part":{"reason":"unknown","tokens":{"input":0,"output":0}}}'"#;
    let colony = Colony::new()
        .bee("b", "adapter: opencodev1")
        .stand_in("opencode", &format!("while :; do {step}; done"));
    assert_eq!(colony.outcome("b")["status"], "failed");
    colony.assert_nothing_left();
}

#[test]
fn watchdogs_leave_plain_output_alone() {
    assert_eq!(
        Colony::new()
            .script(
                "s",
                "sleep 1; echo fine",
                "watchdog: {idle: 100ms, first_progress: 100ms}"
            )
            .outcome("s")["status"],
        "completed"
    );
}

#[test]
fn nothing_holds_a_run_after_its_result() {
    check(
        "init; result; sleep 600",
        "",
        0,
        json!({"status": "completed", "summary": "done"}),
    );
    check(
        &format!("init; {DAEMON}; result"),
        "",
        0,
        json!({"status": "completed"}),
    );
}

#[test]
fn a_stopped_process_is_ended_too() {
    check(
        "init; kill -STOP $$",
        "params: {timeout: 1s}",
        124,
        json!({"reason": "timeout"}),
    );
}

#[test]
fn signals_cancel_cleanly() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let colony = Colony::with_agent(&format!("init; {DAEMON}; say ready; sleep 600"), "");
        let run = colony.spawn("bee run b -b task --json", &[]);
        run.wait_for("ready");
        run.signal(signal);
        has_fields(
            &run.wait().exits(130).last(),
            json!({"status": "cancelled", "reason": "signal", "providerSessionId": "s-1"}),
        );
        colony.assert_nothing_left();
    }
}

#[test]
fn a_protocol_cancel_comes_before_signals() {
    let code = r#"reply() { read line; printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$(echo "$line" | sed 's/.*"id":\([0-9]*\).*/\1/')" "$1"; }
        reply '{"protocolVersion":1}'; reply '{"sessionId":"s"}'; read prompt; touch prompted; read cancel; echo "$cancel" > cancel"#;
    let colony = Colony::new()
        .bee(
            "b",
            "adapter: acp\nparams: {binary: agent}\nwatchdog: {interrupt: 10m}",
        )
        .stand_in("agent", code);
    let run = colony.spawn("bee run b -b task", &[]);
    colony.wait_for_file("prompted");
    run.signal(Signal::INT);
    run.wait().exits(130);
    has_all(&colony.read("cancel"), &["session/cancel"]);
}

#[test]
fn an_agent_does_not_outlive_a_killed_launcher() {
    let colony = Colony::with_agent(&format!("init; {DAEMON}; say ready; sleep 600"), "");
    let run = colony.spawn("bee run b -b task --json", &[]);
    run.wait_for("ready");
    run.signal(Signal::KILL);
    run.wait();
    colony.wait_for_no_survivor();
    let session = colony.sessions("").remove(0);
    has_fields(
        &session,
        json!({"state": "failed", "reason": "launcher_died", "providerSessionId": "s-1"}),
    );
    assert_eq!(
        colony.record_json(&session, "result.json")["status"],
        "failed"
    );
    colony.assert_nothing_left();
}

#[test]
#[cfg(target_os = "linux")]
fn the_keeper_has_neither_the_name_nor_the_arguments_nor_the_output_of_its_launcher() {
    let look =
        r"cat /proc/$PPID/comm; tr -s '\0' ' ' < /proc/$PPID/cmdline; readlink /proc/$PPID/fd/1";
    let colony = Colony::new().script("s", look, "");
    assert_eq!(
        colony.outcome("s")["summary"],
        "keeper\npaseka __keeper /dev/null"
    );
}

#[test]
fn a_killed_keeper_means_that_cleanup_is_not_confirmed() {
    let code = r#"init; await grep -q "\"pid\": $$" "$PASEKA_RUN_DIR/status.json"
        kill -KILL $PPID; sleep 600"#;
    let colony = Colony::with_agent(code, "");
    has_fields(
        &colony.outcome("b"),
        json!({"status": "failed", "cleanupConfirmed": false}),
    );
    colony.wait_for_no_survivor();
}

#[test]
fn a_script_saved_with_crlf_gets_a_hint() {
    let colony = Colony::new()
        .bee("s", "adapter: script\ncommand: ./s.sh")
        .file("s.sh", "#!/bin/sh\r\necho hi\r\n");
    colony.sh("chmod +x s.sh");
    has_all(
        &colony.run("bee run s").exits(1).stderr,
        &["cannot start", "CRLF"],
    );
}

#[test]
fn sixteen_runs_at_once_share_and_create_worktrees() {
    let colony = Colony::new()
        .script(
            "s",
            "echo $PASEKA_AGENT_ID > $PASEKA_AGENT_ID",
            "worktree: true",
        )
        .committed();
    let runs: Vec<_> = (0..16)
        .map(|run| colony.spawn(&format!("bee run s --json --trace t{}", run % 6), &[]))
        .collect();
    for run in runs {
        let outcome = run.wait().ok().last();
        has_all(
            &colony.record(&outcome, "changes.patch"),
            &[text(&outcome["agentId"])],
        );
    }
    colony.assert_nothing_left();
}
