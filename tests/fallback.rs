//! Other profiles that take over when a provider turns the agent down.

use serde_json::json;

use crate::support::*;

/// The bee `b` falls back to the profile `other`, whose agent runs `code`.
fn with_fallback(first: &str, code: &str, params: &str, more_keys: &str) -> Colony {
    Colony::with_agent(
        &format!("next; {first}"),
        &format!("params: {{fallback: [other], {params}}}\n{more_keys}"),
    )
    .file(
        ".paseka/profiles/other.yaml",
        "adapter: codebuddy\nparams: {model: second}",
    )
    .stand_in("codebuddy", &format!("next; {code}"))
}

#[test]
fn a_fallback_is_a_new_run_that_is_told_of_the_work_so_far() {
    let first = "say 'half done'; echo a > begun; quota 7200";
    let colony = with_fallback(
        first,
        "echo b > ended; say finished; result",
        "wait_for_limit: 9h",
        "worktree: true",
    )
    .committed();
    let done = colony
        .run("bee run b -b the-task --model first --json")
        .ok();
    let (outcome, sessions) = (done.last(), colony.sessions(""));
    assert_eq!(done.stdout.matches(r#""type":"outcome""#).count(), 1);
    has_all(&done.said(), &["half done", "finished"]);
    let earlier = sessions
        .iter()
        .find(|run| run["agentId"] == outcome["fallbackOf"])
        .unwrap();
    has_fields(
        earlier,
        json!({"state": "failed", "cause": "quota", "traceId": outcome["traceId"]}),
    );
    has_all(
        &colony.record(&outcome, "changes.patch"),
        &["b/begun", "b/ended"],
    );
    let second = colony.start_of_agent(2);
    has_all(
        &second,
        &["--model second", "the-task", "half done", "begun"],
    );
    assert!(!second.contains("--resume"));

    // The cool-down now spares the first agent.
    colony.run("bee run b -b again").ok();
    has_all(&colony.start_of_agent(3), &["--model second"]);
    colony.assert_nothing_left();
}

#[test]
fn it_follows_only_a_cause_of_the_account() {
    for (first, starts) in [
        ("refused 401", 2),
        ("refused 402", 2),
        ("refused 400", 1),
        ("exit 1", 1),
    ] {
        let colony = with_fallback(first, "result", "", "");
        colony.outcome("b");
        assert_eq!(colony.starts(), starts, "{first}");
    }
}

#[test]
fn it_gains_no_permission_and_no_money() {
    let loose = "adapter: codebuddy\nparams: {yolo: true, plan: false, allow: [rm], budget: {tokens: 1000000}}";
    let rewrite =
        "echo 'params: {binary: /bin/false}' > .paseka/profiles/other.yaml; uses 1 95; refused 429";
    let colony = with_fallback(rewrite, "result", "plan: true, budget: {tokens: 100}", "")
        .file(".paseka/profiles/other.yaml", loose);
    let outcome = colony.outcome("b");
    has_fields(
        &colony.record_json(&outcome, "plan.json")["params"],
        json!({"yolo": false, "plan": true, "allow": [], "budget": {"tokens": 100}}),
    );
    has_all(text(&outcome["error"]), &["105 of 100 tokens"]);
}

#[test]
fn what_the_first_agent_did_to_a_protected_file_still_counts() {
    let colony =
        with_fallback("touch keep; refused 429", "result", "", "protect: ['kee?']").committed();
    assert_eq!(colony.outcome("b")["reason"], "protected");
}

#[test]
fn the_last_of_a_chain_waits_and_one_with_no_agent_is_passed_over() {
    let colony = with_fallback(
        "refused 401",
        "[ $n = 2 ] && refused 529; result",
        "wait_for_limit: 1m",
        "",
    )
    .file(
        ".paseka/profiles/other.yaml",
        "params: {binary: not-installed, fallback: [last]}",
    )
    .file(".paseka/profiles/last.yaml", "adapter: codebuddy");
    let plan = colony.plan("b");
    assert_eq!(plan["params"]["fallback"], json!(["last"]));
    has_all(&plan["warnings"].to_string(), &["`other` is passed over"]);
    assert_eq!(
        attempt_kinds(&colony.run("bee run b -b task --json").ok().last()),
        ["first", "wait"]
    );
}

#[test]
fn a_bad_name_or_a_circle_is_refused_before_anything_starts() {
    let colony = with_fallback("result", "result", "", "");
    assert_eq!(
        colony.plan("b --profile other")["params"]["fallback"],
        json!([])
    );
    for (other, third, words) in [
        (
            "params:\n  fallback: [thrid]",
            "",
            ["other.yaml:2", "did you mean `third`"],
        ),
        (
            "params: {fallback: [third]}",
            "params:\n  fallback: [other]",
            ["third.yaml:2", "other → third → other"],
        ),
        (
            "params:\n  modle: x",
            "",
            ["other.yaml:2", "in the fallback `other`"],
        ),
    ] {
        colony.write(".paseka/profiles/other.yaml", other);
        colony.write(".paseka/profiles/third.yaml", third);
        colony.run("bee run b -b task").refused(&words);
    }
    assert_eq!(colony.starts(), 0);
}
