//! Budgets for a run, a trace and a day.

use serde_json::json;

use crate::support::*;

const FOR_EVER: &str =
    "next; call=0; while :; do call=$((call + 1)); uses $call 1000; sleep 0.05; done";

#[test]
fn an_agent_is_stopped_while_it_works() {
    let colony = Colony::with_agent(FOR_EVER, "params: {budget: {tokens: 5k}}\nrepair: 2");
    let outcome = colony.run("bee run b -b task --json").exits(1).last();
    has_fields(
        &outcome,
        json!({"status": "failed", "reason": "budget", "cleanupConfirmed": true}),
    );
    has_all(text(&outcome["error"]), &["of 5000 tokens"]);
    assert_eq!(colony.starts(), 1);
    colony.assert_nothing_left();
}

#[test]
fn prices_give_a_cost_and_without_one_the_run_says_so() {
    let colony = Colony::with_agent(
        "next; result",
        "params: {model: vendor/m, budget: {usd: 1}}",
    );
    let unpriced = colony.outcome("b");
    has_all(
        &unpriced["warnings"].to_string(),
        &["cannot be enforced", "`prices`"],
    );
    assert_eq!(unpriced["costUnknown"], true);

    let colony = colony.manifest("prices: {m: {input: 100, output: $1000}}");
    has_fields(
        &colony.outcome("b"),
        json!({"usage": {"costUsdTicks": 37_000_000}, "costUnknown": false, "warnings": []}),
    );
    let colony = colony.stand_in("claude", FOR_EVER);
    has_all(
        text(&colony.outcome("b --max-usd 0.25")["error"]),
        &["run's budget", "of $0.2500"],
    );
}

#[test]
fn a_runs_budget_covers_its_repairs_and_reaches_the_agents_own_limit() {
    let colony = Colony::with_agent(
        "next; echo $n > work; costs $n",
        "checks: 'false'\nrepair: 9",
    )
    .committed();
    let outcome = colony.outcome("b --max-usd 2.5");
    assert_eq!(outcome["reason"], "budget");
    has_all(&colony.start_of_agent(1), &["--max-budget-usd 2.5"]);
    has_all(&colony.start_of_agent(2), &["--max-budget-usd 1.5"]);
    assert!(colony.starts() <= 3);
}

#[test]
fn a_spent_trace_or_day_refuses_the_next_launch() {
    let colony = Colony::with_agent("next; costs 2", "").script("free", "", "");
    colony.run("bee run b -b task --trace one").ok();
    let colony = colony.manifest("budgets:\n  trace: {usd: 2}\n  day: {usd: 3}");
    assert_eq!(
        colony
            .run("bee run b -b task --trace one --json")
            .refused(&["trace's budget", "colony.yaml:3"])
            .last()["code"],
        "budget"
    );
    has_all(
        &colony.run("bee run b -b task").ok().stderr,
        &["day's budget is spent: $4.00 of $3.00"],
    );
    colony.run("prune").ok();
    colony.run("bee run b -b task").refused(&["day's budget"]);
    colony.run("bee run free").ok();
    assert_eq!(
        (
            colony.starts(),
            text(&colony.run("report --json").json()["needsYou"][0]["kind"])
        ),
        (2, "budget")
    );
}

#[test]
fn parallel_runs_see_each_others_spending() {
    let colony = Colony::with_agent("init; uses 1 600; touch $PASEKA_TRACE_ID; sleep 600", "")
        .manifest("budgets: {day: {tokens: 1000}}");
    let first = colony.spawn("bee run b -b task --trace one --json", &[]);
    colony.wait_for_file("one");
    let second = colony.spawn("bee run b -b task --trace two --json", &[]);
    for run in [first, second] {
        has_all(
            text(&run.wait().exits(1).last()["error"]),
            &["day's budget is spent: 1200 of 1000"],
        );
    }
}

#[test]
fn a_bad_amount_is_refused_with_its_line() {
    for (keys, words) in [
        ("prices: {m: {input: -1, output: 1}}", "not an amount"),
        ("prices: {m: {input: 1}}", "`output` is missing"),
        ("prices: {m: {input: 1, output: .nan}}", "not an amount"),
        ("budgets: {week: {usd: 1}}", "unknown key"),
        ("budgets: {day: {usd: '1,50'}}", "not an amount"),
        (
            "defaults: {params: {budget: {tokens: 1.5}}}",
            "not a number of tokens",
        ),
    ] {
        Colony::with_agent("", "")
            .manifest(keys)
            .run("bee run b -b task")
            .refused(&["colony.yaml:2", words]);
    }
    Colony::with_agent("", "")
        .run("bee run b -b task --max-usd lots")
        .refused(&["not an amount"]);
}
