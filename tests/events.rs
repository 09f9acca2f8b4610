//! `paseka event`, and what a run's events decide, with no server.

use serde_json::{Value, json};

use crate::support::*;

/// A shell function: `emit TYPE KIND [FLAGS]`.
pub const EMIT: &str = r#"emit() { type=$1 kind=$2; shift 2
  printf '{"traceId":"%s","type":"%s","payload":{"kind":"%s","summary":"words"}}' "$PASEKA_TRACE_ID" $type $kind | paseka event emit --stdin "$@" >&2; }
"#;
const CONTRACT: &str =
    "completion_contract: {required: [{type: VERIFICATION, kind_one_of: [verification.success]}]}";

fn kinds(colony: &Colony, outcome: &Value) -> Vec<String> {
    ndjson(&colony.record(outcome, "events.ndjson"))
        .iter()
        .map(|event| text(&event["payload"]["kind"]).into())
        .collect()
}

#[test]
fn a_prompt_gets_the_newest_insights() {
    let colony = Colony::with_agent("", "");
    let emit = |payload: Value| {
        let event = json!({"traceId": "t", "type": "INSIGHT", "payload": payload});
        colony
            .pipe(event.to_string(), "event emit --stdin --agent a")
            .ok();
    };
    for note in 1..=6 {
        emit(json!({"kind": "context.note", "summary": note.to_string()}));
    }
    emit(json!({"kind": "human.feedback", "message": "last"}));
    assert_eq!(
        colony.plan("b --trace t --prompt {{.Insights}}")["prompt"],
        "[Context (a): 3 Context (a): 4 Context (a): 5 Context (a): 6 Beekeeper feedback: last]"
    );
}

#[test]
fn a_reply_is_one_line_that_scripts_can_grep() {
    let colony = Colony::new();
    let event = r#"{"traceId":"t","type":"SIGNAL","payload":{"kind":"a.b"}}"#;
    assert_eq!(
        colony.pipe(event, "event validate --stdin").ok().stdout,
        "{\"ok\":true,\"traceId\":\"t\",\"type\":\"SIGNAL\",\"kind\":\"a.b\"}\n"
    );
    assert!(!colony.has(".paseka/runs"));
    assert!(
        text(
            &colony
                .pipe(event, "event emit --stdin --agent me")
                .ok()
                .last()["eventLogPath"]
        )
        .ends_with("runs/t/me/events.ndjson")
    );
    assert_eq!(
        colony.pipe("{", "event emit --stdin").exits(1).last()["error"],
        "invalid_json"
    );
    let invalid = colony
        .pipe(
            r#"{"traceId":"../t","type":"NEWS","payload":{"kind":"a b"}}"#,
            "event emit --stdin",
        )
        .exits(1)
        .last();
    assert_eq!(
        Vec::from_iter(
            invalid["details"]
                .as_array()
                .unwrap()
                .iter()
                .map(|detail| text(&detail["path"]))
        ),
        ["traceId", "type", "payload.kind"]
    );
    has_all(
        &colony
            .pipe(event, "event emit --stdin --defer")
            .exits(1)
            .stdout,
        &["needs a run"],
    );
    has_all(
        &colony
            .pipe(
                event.replace("a.b", "system.kill"),
                "event emit --stdin --defer --agent me",
            )
            .exits(1)
            .stdout,
        &["cannot be deferred"],
    );
}

#[test]
fn deferred_events_go_out_before_the_launchers_own() {
    let code = format!(
        "{EMIT}emit SIGNAL later --defer; emit SIGNAL now; echo change > new.txt; echo summary"
    );
    let colony = Colony::new()
        .script(
            "s",
            &code,
            "publishes: [{type: MUTATION, kind: code.proposal}, {type: INSIGHT}]",
        )
        .committed();
    let outcome = colony.outcome("s");
    assert_eq!(
        kinds(&colony, &outcome),
        ["now", "later", "run.summary", "code.proposal.isolated"]
    );
    has_all(
        text(&ndjson(&colony.record(&outcome, "events.ndjson"))[3]["payload"]["diff"]),
        &["+change"],
    );
    has_all(
        &outcome["warnings"].to_string(),
        &["SIGNAL now, which its `publishes` does not declare"],
    );
}

#[test]
fn after_a_failure_deferred_events_wait_for_flush() {
    let colony = Colony::new().script(
        "s",
        &format!("{EMIT}emit SIGNAL now; emit SIGNAL later --defer; exit 1"),
        "",
    );
    for (flag, reply, expected) in [
        ("", "published", vec!["now", "later"]),
        ("--discard", "discarded", vec!["now"]),
    ] {
        let outcome = colony.outcome("s --trace t");
        assert_eq!(kinds(&colony, &outcome), ["now"]);
        assert_eq!(
            colony
                .run(&format!(
                    "event flush --trace t --agent {} {flag}",
                    text(&outcome["agentId"])
                ))
                .ok()
                .last()[reply],
            1
        );
        assert_eq!(kinds(&colony, &outcome), expected);
    }
}

#[test]
fn a_contract_needs_exactly_its_events() {
    for (count, status) in [(0, "failed"), (1, "completed"), (2, "failed")] {
        let colony = Colony::new().script(
            "s",
            &format!(
                "{EMIT}{}",
                "emit VERIFICATION verification.success --defer\n".repeat(count)
            ),
            CONTRACT,
        );
        let outcome = colony.outcome("s");
        let reason = (status == "failed").then_some("completion_contract");
        has_fields(
            &colony.record_json(&outcome, "status.json"),
            json!({"state": status, "reason": reason}),
        );
    }
}

#[test]
fn run_summary_can_be_required_or_disabled() {
    assert_eq!(
        Colony::new()
            .script("s", "", "run_summary: required")
            .outcome("s")["reason"],
        "completion_contract"
    );
    let colony = Colony::new().script(
        "s",
        &format!("{EMIT}emit SIGNAL a; echo words"),
        "run_summary: disabled",
    );
    assert_eq!(kinds(&colony, &colony.outcome("s")), ["a"]);
}

#[test]
fn an_agents_own_summary_wins_over_its_last_answer() {
    assert_eq!(
        Colony::with_agent(
            "echo written > \"$PASEKA_RESULT_FILE\"; init; result said",
            ""
        )
        .outcome("b")["summary"],
        "written"
    );
}

#[test]
fn concurrent_writers_lose_nothing() {
    let colony = Colony::new().script(
        "s",
        &format!("{EMIT}for n in $(seq 24); do emit SIGNAL k$n & done; wait"),
        "",
    );
    let events = ndjson(&colony.record(&colony.outcome("s"), "events.ndjson"));
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| event["seq"].as_u64().unwrap())),
        Vec::from_iter(1..=24)
    );
}

#[test]
fn a_traces_events_reach_the_next_prompt() {
    let colony = Colony::new().bee("b", "");
    for payload in [
        r#""kind":"trace.title","title":"Login""#,
        r#""kind":"review.note","severity":"high","summary":"Slow""#,
        r#""kind":"worktree.branch","branch":"fix""#,
    ] {
        colony
            .pipe(
                format!(r#"{{"traceId":"t","type":"INSIGHT","payload":{{{payload}}}}}"#),
                "event emit --stdin",
            )
            .ok();
    }
    assert_eq!(
        colony.plan("b --trace t --prompt {{.TraceTitle}}|{{.Insights}}|{{.WorktreeBranch}}")["prompt"],
        "Login|[Review note (high) (agent): Slow]|fix"
    );
}

#[test]
fn a_kill_cancels_a_traces_runs_with_no_bus() {
    let colony = Colony::new().script("s", "sleep 600", "");
    let run = colony.spawn("bee run s --trace t", &[]);
    colony.running();
    colony
        .pipe(
            r#"{"traceId":"t","type":"SIGNAL","payload":{"kind":"system.kill"}}"#,
            "event emit --stdin",
        )
        .ok();
    run.wait().exits(130);
}

#[test]
fn the_deferred_events_of_a_failed_run_are_listed() {
    let note =
        r#"{"traceId":"t","type":"insight","payload":{"kind":"context.note","summary":"x"}}"#;
    let code = format!("echo '{note}' | paseka event emit --stdin --defer; exit 1");
    let colony = Colony::new().script("s", &code, "");
    let outcome = colony.outcome("s --trace t");
    let run = format!("--trace t --agent {}", text(&outcome["agentId"]));

    let pending = colony.run(&format!("event pending {run}")).ok().json();
    has_fields(
        &pending,
        json!({"ok": true, "count": 1, "kinds": ["context.note"]}),
    );
    colony.run(&format!("event flush {run}")).ok();
    has_all(
        &colony.record(&outcome, "events.ndjson"),
        &[r#""type":"INSIGHT""#],
    );
    assert_eq!(
        colony.run(&format!("event pending {run}")).json()["count"],
        0
    );
}
