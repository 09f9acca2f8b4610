//! A person's verdict on a task, and the final gate.

use serde_json::json;

use super::hive::*;
use crate::support::*;

on_both_backends! {
    a_rejected_task_runs_again_with_the_feedback
    the_gate_opens_when_the_work_is_done_and_approving_it_merges
    comments_on_the_gate_become_a_task
    a_planned_gate_with_nothing_to_merge_completes_itself
    an_approval_is_of_one_commit
    a_discarded_proposal_keeps_its_worktree
}

/// Its builder adds its prompt to a file that is named for the task.
fn hive(backend: Backend, manifest: &str) -> Hive {
    let colony = Colony::new()
        .manifest(manifest)
        .file(".paseka/prompts/builder.md", "{{.Task}} {{.Insights}}\n")
        .script(
            "builder",
            "cat \"$PASEKA_PROMPT_FILE\" >> $PASEKA_TASK_ID.txt",
            "worktree: true\nprompt_template: builder.md",
        );
    Hive::new(backend, colony.committed())
}

fn a_rejected_task_runs_again_with_the_feedback(backend: Backend) {
    let hive = hive(backend, "");
    hive.task("t/a", "--autorun --review required");
    hive.task("t/b", "--depends-on a");
    hive.run("proposal approve --trace t --task a")
        .refused(&["is ready"]);
    hive.work().ok();
    assert_eq!(
        hive.run("proposal list").stdout,
        "TRACE/TASK  PHASE  REVIEW    TITLE\nt/a         work   required  text\n"
    );
    hive.run("trace merge t")
        .refused(&["needs a person's review"]);

    let rejected = hive.run("proposal reject --trace t --task a --feedback shorter");
    assert_eq!(rejected.ok().stdout, "Rejected task a on trace t\n");
    hive.work().ok();
    has_all(
        &hive.read(".paseka/worktrees/t/a.txt"),
        &["Beekeeper feedback: shorter"],
    );
    assert_eq!(hive.states(), "a waiting_review, b planned");

    let approved = hive.run("proposal approve --trace t --task a");
    assert_eq!(approved.ok().stdout, "Approved task a on trace t\n");
    assert!(!hive.has("a.txt"));
    hive.work().ok();
    assert_eq!(
        hive.states(),
        "_review waiting_review, a completed, b completed"
    );
    assert_eq!(hive.shown("t/a")["summary"], "approved by human");
}

fn the_gate_opens_when_the_work_is_done_and_approving_it_merges(backend: Backend) {
    let hive = hive(
        backend,
        "merge: {task: {title: 'Land {{.TraceID}}: {{len .Tasks}}'}}",
    );
    hive.task("t/a", "--autorun");
    hive.task("t/b", "--autorun");
    has_all(&hive.work().ok().stdout, &["paseka trace merge t"]);
    has_fields(
        &hive.shown("t/_review"),
        json!({"title": "Land t: 2", "phase": "merge", "review": "final"}),
    );
    assert_eq!(
        hive.sh("git -C .paseka/worktrees/t status --porcelain")
            .stdout,
        ""
    );

    // New work shuts it again.
    hive.task("t/c", "");
    hive.run("proposal approve --trace t --task _review")
        .refused(&["is planned"]);
    hive.run("task start --trace t").ok();
    hive.work().ok();

    let approved = hive
        .run("proposal approve --trace t --task _review --merge-message Land")
        .ok();
    let head = hive.sh("git rev-parse HEAD").stdout;
    assert!(
        approved
            .stdout
            .starts_with("Approved task _review on trace t\n")
    );
    assert!(
        approved
            .stdout
            .ends_with(&format!("  merge commit: {head}"))
    );
    assert_eq!(
        hive.sh("git log -1 --format=%s; ls *.txt").stdout,
        "Land\na.txt\nb.txt\nc.txt\n"
    );
    has_fields(
        &hive.shown("t/_review"),
        json!({"status": "completed", "commit": head.trim()}),
    );
    assert_eq!(hive.run("prune --json").json()["traces"], json!(["t"]));
    hive.work().ok();
    assert_eq!(hive.states(), "");
}

fn comments_on_the_gate_become_a_task(backend: Backend) {
    let hive = hive(backend, "");
    hive.task("t/a", "--autorun");
    hive.work().ok();
    hive.run("proposal reject --trace t --task _review --feedback no")
        .ok();
    hive.work().ok();
    assert_eq!(hive.states(), "_review waiting_review, a completed");

    hive.run("task cancel --trace t --task _review").ok();
    let retried = hive.run("task retry --trace t --task _review --json").ok();
    assert_eq!(retried.json()["status"], "planned");
    hive.work().ok();

    hive.write("../comments", "Line 1 is wrong");
    let reject = "proposal reject --trace t --task _review --comments-file ../comments";
    let printed = hive.run(reject).ok().stdout;
    let rework = printed.split("  rework task: ").nth(1).unwrap().trim();
    hive.run(reject).exits(2);
    hive.work().ok();
    assert_eq!(
        hive.read(".paseka/runs/t/artifacts/review-comments.md"),
        "Line 1 is wrong"
    );
    has_all(
        &hive.read(format!(".paseka/worktrees/t/{rework}.txt")),
        &["Apply review comments", "review-comments.md", "text"],
    );
    assert_eq!(
        hive.states(),
        format!("_review waiting_review, a completed, {rework} completed")
    );
}

fn a_planned_gate_with_nothing_to_merge_completes_itself(backend: Backend) {
    let colony = Colony::new().script("builder", "", "worktree: true");
    let hive = Hive::new(backend, colony.committed());
    hive.task("t/a", "--autorun");
    hive.task("t/gate", "--review final --autorun");
    hive.task("u/b", "--autorun");
    hive.run("task start --trace t --task gate")
        .refused(&["never runs"]);
    hive.work().ok();
    assert_eq!(hive.states(), "a completed, gate completed, b completed");
    assert_eq!(hive.runs().len(), 2);
}

fn an_approval_is_of_one_commit(backend: Backend) {
    let hive = hive(backend, "");
    hive.task("t/a", "--autorun --review required");
    hive.work().ok();
    hive.run("proposal approve --trace t --task a").ok();
    hive.work().ok();
    hive.write(".paseka/worktrees/t/later.txt", "");

    has_fields(
        &hive.run("trace merge t --json").exits(1).json(),
        json!({"ok": false, "reason": "changed"}),
    );
    assert!(!hive.has("a.txt"));
    hive.run("proposal approve --trace t --task a").ok();
    hive.run("trace merge t").ok();
    assert!(hive.has("later.txt"));
}

fn a_discarded_proposal_keeps_its_worktree(backend: Backend) {
    let hive = hive(backend, "");
    hive.task("t/a", "--autorun --review required");
    hive.work().ok();
    hive.run("proposal discard --trace t --task a").ok();
    hive.work().ok();
    has_fields(
        &hive.shown("t/a"),
        json!({"status": "cancelled", "summary": "discarded by human"}),
    );
    has_all(&hive.run("report").stdout, &["paseka trace discard t"]);
    hive.run("prune").ok();
    assert!(hive.has(".paseka/worktrees/t/a.txt"));
}
