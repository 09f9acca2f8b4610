//! Causes, waiting out a provider's limit, and the cool-down that runs share.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_failure_has_its_cause_and_by_default_ends_the_run() {
    for (code, cause) in [
        ("quota 7200", json!("quota")),
        ("refused 401", json!("auth")),
        ("refused 529", json!("overloaded")),
        ("result 'rate limit 429'", Value::Null),
    ] {
        let colony = Colony::with_agent(&format!("next; {code}"), "");
        let outcome = colony.outcome("b");
        assert_eq!(
            (
                &outcome["cause"],
                outcome["retryAt"].is_string(),
                colony.starts()
            ),
            (&cause, cause == "quota", 1)
        );
        has_fields(
            &colony.sessions("")[0],
            json!({"cause": cause, "task": "task"}),
        );
    }
}

#[test]
fn a_limit_is_waited_out_while_the_clock_stands_still() {
    let colony = Colony::with_agent(
        "next; say working; [ $n = 1 ] && quota 12; result",
        "params: {wait_for_limit: 1m}",
    );
    let run = colony.spawn("bee run b -b the-task --timeout 10s --json", &[]);
    run.wait_for(r#""status":"waiting""#);
    has_fields(
        &colony.sessions("")[0],
        json!({"state": "running", "cause": "quota"}),
    );
    let outcome = run.wait().ok().last();
    assert_eq!(
        (attempt_kinds(&outcome), &outcome["cause"]),
        (vec!["first", "wait"], &Value::Null)
    );
    assert_eq!(outcome["attempts"][0]["cause"], "quota");
    has_all(&colony.start_of_agent(2), &["--resume s-1", "Go on"]);
}

#[test]
fn a_wait_that_another_runs_limit_prolongs_keeps_its_session() {
    let agent = "next; say working; [ $n = 1 ] && quota 8; [ $n = 2 ] && quota 12; result";
    let colony = Colony::with_agent(agent, "");
    let run = colony.spawn("bee run b -b task --wait-for-limit 1m --json", &[]);
    run.wait_for(r#""status":"waiting""#);
    colony.run("bee run b -b another").exits(1);
    let outcome = run.wait().ok().last();
    assert_eq!(attempt_kinds(&outcome), ["first", "wait", "wait"]);
    has_all(&colony.start_of_agent(3), &["--resume s-1", "Go on"]);
}

#[test]
fn with_no_time_it_backs_off_until_its_patience_ends() {
    let colony = Colony::with_agent("next; refused 529", "");
    let outcome = colony.outcome("b --wait-for-limit 3s");
    let waits = outcome["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|attempt| attempt["waitedMs"].as_u64().unwrap());
    assert!(
        (2998..=3000).contains(&waits.sum::<u64>()) && colony.starts() == 3,
        "{outcome}"
    );
    has_all(
        &outcome["warnings"].to_string(),
        &["outlasts `wait_for_limit`"],
    );
    // The model never answered, so the session may not have the task.
    has_all(&colony.start_of_agent(2), &["task"]);
    assert_eq!(
        attempt_kinds(
            &Colony::with_agent("next; refused 401", "").outcome("b --wait-for-limit 1h")
        )
        .len(),
        1
    );
}

#[test]
fn a_signal_or_a_stop_ends_a_wait() {
    let colony = Colony::with_agent("next; quota 3000", "params: {wait_for_limit: 1h}");
    let run = colony.spawn("bee run b -b task", &[]);
    run.wait_for("waiting ");
    run.signal(Signal::INT);
    run.wait().exits(130);
    let run = colony.spawn("bee run b -b task", &[]);
    run.wait_for("waiting ");
    colony.run_with("session stop", &[&colony.running()]).ok();
    run.wait().exits(130);
    assert_eq!(colony.starts(), 1);
    colony.assert_nothing_left();
}

#[test]
fn a_cool_down_holds_runs_of_the_same_key_that_can_wait() {
    let key = "sk-ant-api03-Zq8w3Lm0vTb7NcY4kPd9";
    let colony = Colony::with_agent("next; [ $n = 1 ] && quota 7200; result", "")
        .env("ANTHROPIC_API_KEY", key);
    let first = colony.outcome("b");
    let held = colony
        .run("exec claude -b task --wait-for-limit 1m --json")
        .exits(1)
        .last();
    assert_eq!(
        (&held["cause"], &held["retryAt"], colony.starts()),
        (&first["cause"], &first["retryAt"], 1)
    );
    colony.assert_nowhere(colony.home.join(".local/state").to_str().unwrap(), key);

    colony
        .sh("ANTHROPIC_API_KEY=another-key-0123 \"$PASEKA\" bee run b -b task --wait-for-limit 1m")
        .ok();
    colony.run("bee run b -b task --wait-for-limit 1m").exits(1);
    // A run that cannot wait tries all the same, and its success ends the cool-down.
    colony.run("bee run b -b task").ok();
    colony.run("bee run b -b task --wait-for-limit 1m").ok();
}
