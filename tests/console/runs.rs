//! One run's messages, checks and patch, and how it stands while it is live.

use serde_json::json;

use crate::support::console::Console;
use crate::support::*;

#[test]
fn each_attempt_has_the_output_of_its_own_checks() {
    let colony = Colony::with_agent(
        "next; echo $n > a; result",
        "worktree: true\nrepair: 1\nchecks: sh check",
    )
    .file("check", "echo \"try $(cat a)\"; grep -q 2 a")
    .committed();
    let id = text(&colony.outcome("b")["agentId"]).to_owned();
    let console = Console::start(&colony);
    let get = |rest: &str| console.get(&format!("/api/runs/{id}/{rest}"));
    for (attempt, own, other) in [(0, "try 1", "try 2"), (1, "try 2", "try 1")] {
        let output = get(&format!("checks/{attempt}/0")).1["output"].to_string();
        assert!(output.contains(own) && !output.contains(other), "{output}");
    }
    assert_eq!([get("checks/2/0").0, get("logs/meta").0], [404, 404]);
    has_all(text(&get("diff").1["patch"]), &["+2"]);
}

#[test]
fn a_live_run_tells_its_usage_and_that_it_is_stopping() {
    let colony = Colony::with_agent("trap '' TERM INT; init; uses 1 500; sleep 600", "");
    let console = Console::start(&colony);
    let id =
        text(&console.post("/api/bees/b/runs", json!({"body": "task"})).1["agentId"]).to_owned();
    let live = || console.get(&format!("/api/runs/{id}/details")).1["live"].take();
    eventually("usage", || {
        (live()["usage"]["inputTokens"] == 500).then_some(())
    });
    has_fields(&live(), json!({"steerable": false, "stopping": false}));
    has_all(
        text(
            &console
                .post(&format!("/api/runs/{id}/say"), json!({"text": "more"}))
                .1["error"],
        ),
        &["steerable"],
    );

    console.post(&format!("/api/runs/{id}/stop"), json!({}));
    eventually("the stop", || (live()["stopping"] == true).then_some(()));
}

#[test]
fn separate_messages_are_marked_and_a_secret_across_them_is_still_masked() {
    let agent = "init; say 'Look at s'; say 'Next: sk-fake-0123'; say '456789 it is'; tool; say Last; result";
    let colony = Colony::with_agent(agent, "").env("ANTHROPIC_API_KEY", "sk-fake-0123456789");
    let lines = colony.run("bee run b -b task --json").ok().lines();
    let mut shown = String::new();
    for line in lines.iter().filter(|line| line["type"] == "text") {
        if line["newParagraph"] == true {
            shown.push('¶');
        }
        shown += text(&line["content"]);
    }
    assert!(
        shown.starts_with("Look at s¶Next: ¶")
            && shown.ends_with(" it isLast")
            && !shown.contains("0123"),
        "{shown}"
    );
}
