//! Closing rounds.

use serde_json::json;

use super::hive::*;
use crate::support::*;

on_both_backends! {
    a_round_reviews_the_trace_before_the_gate_opens
    work_that_a_round_plans_gets_another_round_up_to_the_limit
    a_failed_round_keeps_the_gate_shut
    a_round_that_fails_its_check_is_reworked_in_the_worktree
    a_round_that_is_skipped_is_explained_once
}

const PLANS_MORE: &str = r#"printf '{"traceId":"t","type":"INSIGHT","payload":{"kind":"task.plan","tasks":[{"taskId":"after-%s","title":"more"}]}}' $PASEKA_TASK_ID | paseka event emit --stdin --defer"#;

fn hive(backend: Backend, closing: &str, auditor: &str) -> Hive {
    let colony = Colony::new()
        .manifest(&format!("closing:\n  enabled: true\n  task: {{bee: auditor, title: Audit, params: {{env: {{DEPTH: deep}}}}}}\n  {closing}"))
        .file(".paseka/prompts/builder.md", "{{.IsLastWorkTask}} {{.SuppressPRBody}}")
        .file(".paseka/prompts/auditor.md", "{{range .TrailInventory.Tasks}}{{.TaskID}}={{.Status}} {{end}}")
        .script("builder", &format!("touch $PASEKA_TASK_ID.txt; {NOTES}"), "worktree: true\nprompt_template: builder.md")
        .script("auditor", auditor, "prompt_template: auditor.md");
    let hive = Hive::new(backend, colony.committed());
    hive.task("t/a", "--autorun");
    hive.task("t/b", "");
    hive
}

fn a_round_reviews_the_trace_before_the_gate_opens(backend: Backend) {
    let hive = hive(
        backend,
        "when: {min_work_tasks: 2}",
        &format!("{NOTES}; echo $DEPTH *.txt"),
    );
    hive.work().ok();
    assert_eq!(
        hive.lines("done"),
        [
            "a false false",
            "b true true",
            "closing-1 a=completed b=completed closing-1=ready"
        ]
    );
    has_fields(
        &hive.shown("t/closing-1"),
        json!({"phase": "closing", "title": "Audit", "summary": "deep a.txt b.txt"}),
    );
    assert_eq!(hive.shown("t/_review")["status"], "waiting_review");
    assert_eq!(
        hive.run("energy show --trace t --json").json()["remaining"],
        9
    );
}

fn work_that_a_round_plans_gets_another_round_up_to_the_limit(backend: Backend) {
    let hive = hive(backend, "max_rounds: 2", PLANS_MORE);
    hive.work().ok();
    let bees = [
        "builder", "builder", "auditor", "builder", "auditor", "builder",
    ];
    assert_eq!(hive.runs(), bees.map(|bee| format!("{bee} completed")));
    assert_eq!(hive.lines("done")[3], "after-closing-2 true false");
    assert_eq!(hive.shown("t/_review")["status"], "waiting_review");
}

fn a_failed_round_keeps_the_gate_shut(backend: Backend) {
    let mut hive = hive(backend, "", "test -e \"$PASEKA_COLONY_ROOT/mended\"");
    hive.work().exits(1);
    assert_eq!(hive.states(), "a completed, b completed, closing-1 failed");

    // The trace keeps the policy that it began with.
    hive.colony = hive.colony.manifest("").file("mended", "");
    hive.task("t/c", "--autorun");
    hive.run("task retry --failed").ok();
    hive.work().ok();
    assert_eq!(
        hive.states(),
        "_review waiting_review, a completed, b completed, c completed, closing-1 completed, closing-2 completed"
    );
}

fn a_round_that_fails_its_check_is_reworked_in_the_worktree(backend: Backend) {
    let mut hive = hive(backend, "", "true");
    hive.colony = hive
        .colony
        .script("auditor", "true", "checks: [test -e mended]")
        .script(
            "mender",
            "touch mended",
            "subscribes: [{type: VERIFICATION, kind: verification.failed}]",
        );
    hive.work().ok();
    assert!(hive.has(".paseka/worktrees/t/mended") && !hive.has("mended"));
}

fn a_round_that_is_skipped_is_explained_once(backend: Backend) {
    let hive = hive(backend, "when: {has_isolated_proposal: true}", "");
    hive.work().ok();
    hive.task("t/c", "--autorun");
    hive.work().ok();
    assert_eq!(hive.runs(), ["builder completed"; 3]);
    assert_eq!(
        hive.run("replay t --json")
            .stdout
            .matches("no task has made an isolated proposal")
            .count(),
        1
    );
}

#[test]
fn a_policy_that_could_never_work_is_refused_with_its_line() {
    for (key, words) in [
        ("when: {min_tasks: 1}", "min_work_tasks"),
        ("max_rounds: 0", "at least 1"),
        ("task: {review: final}", "final gate"),
        ("task: {phase: work}", "`phase`"),
        ("task: {bee: biulder}", "`builder`"),
        ("task: {bee: deaf}", "task.ready"),
    ] {
        let colony = Colony::new()
            .manifest(&format!("closing:\n  enabled: true\n  {key}"))
            .script("builder", "", "")
            .script("deaf", "", ON_PING);
        has_all(
            &colony.run("doctor").exits(1).stdout,
            &["colony.yaml:4", words],
        );
        colony
            .run("run --until-idle")
            .refused(&["colony.yaml:4", words]);
    }
}
