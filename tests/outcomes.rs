//! An outcome is true to what the agent did and said.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

fn error_and_hint(outcome: &Value) -> String {
    format!("{} {}", outcome["error"], outcome["hint"])
}

#[test]
fn an_answer_is_kept_when_the_agent_then_fails() {
    let outcome =
        Colony::with_agent("init; result 'The bug is in parse.'; exit 1", "").outcome("b");
    has_fields(
        &outcome,
        json!({"summary": "The bug is in parse.", "exitCode": 1}),
    );
}

#[test]
fn a_turn_with_no_text_tool_or_token_fails() {
    let empty = r#"echo '{"type":"result","subtype":"success","is_error":false,"result":""}'"#;
    for colony in [
        Colony::with_agent(&format!("init; {empty}"), ""),
        Colony::with_acp_agent("end_turn", ""),
    ] {
        let outcome = colony.outcome("b");
        assert_eq!(outcome["status"], "failed");
        has_all(text(&outcome["error"]), &["empty"]);
    }

    let only_a_tool = Colony::with_agent(&format!("init; tool; {empty}"), "");
    assert_eq!(only_a_tool.outcome("b")["status"], "completed");
    let silent_script = Colony::new().script("s", "", "");
    assert_eq!(silent_script.outcome("s")["status"], "completed");
}

#[test]
fn a_failure_has_the_cause_that_the_agent_named() {
    let synthetic = r#"echo '{"type":"assistant","message":{"model":"<synthetic>","content":[{"type":"text","text":"Weekly limit reached"}]}}'"#;
    let outcome = Colony::with_agent(&format!("init; {synthetic}; exit 1"), "").outcome("b");
    has_all(&error_and_hint(&outcome), &["Weekly limit reached"]);

    let internal_error = r#"echo 'Your login has expired' >&2; reply '"error":{"code":-32603,"message":"Internal error","data":{}}'"#;
    let outcome = Colony::with_acp_agent(internal_error, "").outcome("b");
    has_all(&error_and_hint(&outcome), &["Your login has expired"]);
}

#[test]
fn a_timeout_names_the_rate_limit_that_caused_it() {
    let retry = r#"echo '{"type":"system","subtype":"api_retry","attempt":1,"max_retries":10,"retry_delay_ms":60000,"error_status":429,"error":"rate_limit"}'"#;
    let colony = Colony::with_agent(&format!("init; {retry}; sleep 600"), "watchdog: {idle: 2s}");
    let outcome = colony.outcome("b");
    assert_eq!(outcome["status"], "timeout");
    has_all(&error_and_hint(&outcome), &["rate limit", "429"]);
}

#[test]
fn the_cost_of_a_run_that_was_cut_off_is_unknown() {
    let spends = r#"echo '{"type":"assistant","message":{"id":"m1","model":"m","content":[{"type":"text","text":"hi"}],"usage":{"input_tokens":9,"output_tokens":4}}}'"#;
    let colony = Colony::with_agent(
        &format!("init; {spends}; sleep 600"),
        "watchdog: {idle: 2s}",
    );
    let done = colony.run("bee run b -b task").exits(124);
    has_all(&done.stderr, &["cost unknown"]);
    assert_eq!(colony.sessions("")[0]["costUnknown"], true);

    let script = Colony::new().script("s", "", "").outcome("s");
    assert_ne!(script["costUnknown"], true);
}

#[test]
fn a_hangup_cancels_a_run_unless_it_is_under_nohup() {
    for (wrapper, exit_code) in [("nohup", 0), ("env", 130)] {
        let code = "touch started; until [ -e go ]; do sleep 0.02; done";
        let colony = Colony::new().script("s", code, "");
        let paseka = binary();
        let args = [paseka.to_str().unwrap(), "bee", "run", "s"];
        let run = Running::start(&mut colony.command(wrapper, &args), b"");
        colony.wait_for_file("started");
        run.signal(Signal::HUP);
        if exit_code == 0 {
            colony.write("go", "");
        }
        run.wait().exits(exit_code);
    }
}
