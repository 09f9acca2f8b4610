//! A trace's diff, and what a person decides about it.

use reqwest::Method;
use serde_json::json;

use crate::support::console::{Console, answer};
use crate::support::*;

fn worked_on(bee_keys: &str) -> (Colony, Console) {
    let colony = Colony::new().shell_bee("s", bee_keys).committed();
    colony
        .run_with("bee run s --trace t --worktree -b", &["echo one > a"])
        .ok();
    let console = Console::start(&colony);
    (colony, console)
}

#[test]
fn a_merge_is_only_of_what_the_person_saw() {
    let (colony, console) = worked_on("worktree: true");
    let first = console.get("/api/traces/t/diff").1;
    has_all(text(&first["patch"]), &["+one"]);
    assert_eq!(
        first["commit"],
        colony.run("trace diff t --json").json()["commit"]
    );

    // The branch stays where it is, since neither change is committed.
    colony.write(".paseka/worktrees/t/a", "unseen\n");
    let (status, refusal) = console.post("/api/traces/t/merge", json!({"commit": first["commit"]}));
    has_fields(&refusal, json!({"ok": false, "reason": "changed"}));
    assert!(status == 409 && refusal["error"].is_string() && !colony.has("a"));

    colony.write(".paseka/worktrees/t/a", "seen\n");
    let second = console.get("/api/traces/t/diff").1;
    let merged = console
        .post("/api/traces/t/merge", json!({"commit": second["commit"]}))
        .1;
    has_fields(&merged, json!({"ok": true, "target": "main"}));
    assert_eq!(colony.read("a"), "seen\n");
    assert_eq!(console.get("/api/traces/t/diff").1["files"], json!(["a"]));
}

#[test]
fn a_merge_needs_no_body_and_every_refusal_is_json() {
    let (colony, console) = worked_on("worktree: true\nchecks: test ! -e b");
    colony.sh("touch b; git add b; git commit -qm b").ok();
    let merge = || answer(console.request(Method::POST, "/api/traces/t/merge"));
    has_fields(&merge().1, json!({"reason": "checks_failed"}));
    colony.sh("git rm -q b; git commit -qm gone").ok();
    assert_eq!(merge().0, 200);

    let refusals = [
        (console.post("/api/traces/none/merge", json!({})), 404),
        (
            console.post("/api/traces/t/merge", json!({"comit": "a"})),
            400,
        ),
        (console.post("/api/traces/t/send-back", json!({})), 422),
        (console.get("/api/traces/%2e%2e%2fx/diff"), 404),
        (console.get("/api/traces/t/merge"), 405),
        (console.get("/api/comparisons/none"), 404),
    ];
    for ((status, refusal), expected) in refusals {
        assert!(
            status == expected && refusal["code"].is_string(),
            "{status} {refusal}"
        );
    }
}

#[test]
fn ending_the_console_cancels_its_merge() {
    let (colony, console) =
        worked_on("worktree: true\nchecks: sh -c 'test ! -e ~/slow || sleep 600'");
    colony.write(colony.home.join("slow"), "");
    std::thread::scope(|scope| {
        scope.spawn(|| console.request(Method::POST, "/api/traces/t/merge").send());
        eventually("the check", || {
            console.get("/api/traces/t").1["busy"]
                .as_str()?
                .contains("check")
                .then_some(())
        });
        assert_eq!(
            console.post("/api/traces/t/merge", json!({})).1["code"],
            "still_active"
        );
        console.process.signal(rustix::process::Signal::TERM);
    });
    console.process.wait().ok();
    colony.assert_nothing_left();
    assert!(!colony.has("a"));
}

#[test]
fn comments_go_back_to_the_bee_in_the_worktree_that_it_worked_in() {
    let colony = Colony::with_agent("next; echo $n >> a; result", "").committed();
    colony
        .run("bee run b --trace t --worktree -b first-task")
        .ok();
    let console = Console::start(&colony);
    let comment = json!({"path": "a", "line": 1, "code": "1", "text": "Count {{.Bee}} on"});
    let sent = console.post(
        "/api/traces/t/send-back",
        json!({"feedback": "Not yet", "comments": [comment]}),
    );
    assert_eq!(sent.0, 200, "{}", sent.1);

    console.post(
        "/api/traces/t/send-back",
        json!({"feedback": "And another thing"}),
    );
    colony.run("run --until-idle").ok();
    has_all(
        &colony.start_of_agent(2),
        &["Not yet", "a:1", "Count {{.Bee}} on", "first-task"],
    );
    assert_eq!(colony.read(".paseka/worktrees/t/a"), "1\n2\n3\n");
    has_all(
        text(&console.get("/api/traces/t/artifacts/review-comments.md").1["text"]),
        &["Not yet", "And another thing"],
    );
}

#[test]
fn a_task_in_review_is_sent_back_and_then_approved() {
    let colony = Colony::with_agent("next; echo $n >> a; result", "worktree: true").committed();
    colony
        .run("task create --trace t --task a --bee b --body task --review required --autorun")
        .ok();
    colony.run("run --until-idle").ok();
    let console = Console::start(&colony);
    let before = console.get("/api/traces/t/diff").1;
    has_fields(
        &console
            .post("/api/traces/t/send-back", json!({"feedback": "Once more"}))
            .1,
        json!({"ok": true, "taskId": null}),
    );
    colony.run("run --until-idle").ok();

    let approve = |diff: &serde_json::Value| {
        console.post(
            "/api/traces/t/tasks/a/approve",
            json!({"commit": diff["commit"]}),
        )
    };
    assert_eq!(approve(&before).1["reason"], "changed");
    assert_eq!(approve(&console.get("/api/traces/t/diff").1).1["ok"], true);
    assert_eq!(
        console.get("/api/tasks?status=completed").1[0]["taskId"],
        "a"
    );
}

#[test]
fn only_a_file_that_is_in_the_artifacts_folder_is_served() {
    let colony = Colony::new().shell_bee("s", "").file("secret", "secret");
    let code = "cd .paseka/runs/t/artifacts; mkdir in; echo hi > in/note; ln -s ../../../../secret link; printf '\\0' > blob";
    colony.run_with("bee run s --trace t -b", &[code]).ok();
    let console = Console::start(&colony);
    assert_eq!(
        console.get("/api/traces/t").1["artifacts"],
        json!({"blob": 1, "in/note": 3})
    );
    let get = |name: &str| console.get(&format!("/api/traces/t/artifacts/{name}"));
    assert_eq!(
        [&get("in/note").1["text"], &get("blob").1["text"]],
        [&json!("hi\n"), &json!(null)]
    );
    assert_eq!(
        [get("link").0, get("..%2f..%2f..%2f..%2fsecret").0],
        [404, 404]
    );
}
