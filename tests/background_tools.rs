//! At the tool watchdog, background tools are stopped before the run is.

#![cfg(target_os = "linux")]

use serde_json::json;

use crate::support::*;

const WATCHDOG: &str = "watchdog: {tool: 2s}";

#[test]
fn the_agent_reports_once_its_background_tool_is_stopped() {
    let code = "init; tool; sleep 600 & wait $!; result 'the server was stopped'";
    let colony = Colony::with_agent(code, WATCHDOG);
    let outcome = colony.outcome("b");
    has_fields(
        &outcome,
        json!({"status": "completed", "summary": "the server was stopped"}),
    );
    has_all(
        &outcome["warnings"].to_string(),
        &["background tools", "sleep"],
    );
    colony.assert_nothing_left();
}

#[test]
fn an_agent_that_stays_silent_afterwards_times_out() {
    let code = "init; tool; (sleep 600 &); while :; do sleep 0.1; done";
    let colony = Colony::with_agent(code, WATCHDOG);
    has_fields(
        &colony.outcome("b"),
        json!({"status": "timeout", "reason": "tool"}),
    );
    colony.assert_nothing_left();
}

#[test]
fn a_tool_in_the_foreground_ends_the_run() {
    let outcome = Colony::with_agent("init; tool; sleep 600; result", WATCHDOG).outcome("b");
    has_fields(
        &outcome,
        json!({"status": "timeout", "reason": "tool", "warnings": []}),
    );
}
