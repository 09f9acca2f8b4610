//! The second release: a colony in the middle of a night, with a signed pin and the embedded queue.
//!
//! | Trace | State |
//! |---|---|
//! | `checked` | Its task is committed on its branch, and it was given five more units of energy |
//! | `review` | Its task waits for a person, with the work not yet committed |
//! | `queued` | Its task is in the queue's file |
//! | `outbox` | Its task is still in the outbox |

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const FIXTURE: &str = "tests/fixtures/v2";
/// Where the colony was when it was stored.
const STORED_ROOT: &str = "/colony";

fn frozen() -> Colony {
    let agent = "echo hello > \"$PASEKA_TRACE_ID.txt\"; init; result again";
    let colony = Colony::folder().stand_in("claude", agent);
    restore_repository(&colony);
    restore_records(&colony);
    colony
}

fn restore_repository(colony: &Colony) {
    let bundle = repository().join(FIXTURE).join("repository.bundle");
    fs::copy(bundle, colony.outside("bundle")).unwrap();
    colony
        .sh("set -e
            git init -q -b main
            git config user.name test
            git config user.email test@colony.example
            git fetch -q --update-head-ok ../bundle 'refs/heads/*:refs/heads/*'
            git reset -q --hard
            git worktree add -q .paseka/worktrees/checked paseka/checked
            git worktree add -q .paseka/worktrees/review paseka/review
            echo hello > .paseka/worktrees/review/review.txt")
        .ok();
}

fn restore_records(colony: &Colony) {
    let stored = repository().join(FIXTURE).join("paseka");
    let root = colony.root.to_str().unwrap();
    for file in walkdir::WalkDir::new(&stored).into_iter().flatten() {
        if !file.file_type().is_file() {
            continue;
        }
        let name = file.path().strip_prefix(&stored).unwrap();
        let content = match String::from_utf8(fs::read(file.path()).unwrap()) {
            Ok(text) => text.replace(STORED_ROOT, root).into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        colony.write(colony.root.join(".paseka").join(name), content);
    }
}

/// The trace's own task, and not its final gate.
fn task_of(colony: &Colony, trace_id: &str) -> Value {
    let line = format!("task list --trace {trace_id} --json");
    let listed = colony.run(&line).ok().json();
    let mut tasks = listed.as_array().unwrap().iter();
    let own = tasks.find(|task| task["taskId"] != "_review");
    own.unwrap().clone()
}

#[test]
fn a_signed_pin_is_still_verified_and_run() {
    let colony = frozen();
    colony.run("adapter verify").ok();
    colony.run("adapter test claude").ok();
    has_fields(
        &colony.run("adapter inspect claude --json").ok().json(),
        json!({"pinned": true, "trusted": true}),
    );
    assert_eq!(colony.outcome("builder")["summary"], "again");
}

#[test]
fn a_checked_run_still_opens_whole_and_resumes() {
    let colony = frozen();
    let run = colony.sessions("--trace checked").remove(0);
    let id = text(&run["agentId"]);
    let followed = colony.run(&format!("session follow {id} --json")).ok();
    assert_eq!(followed.said(), "hi");
    has_fields(
        &followed.last(),
        json!({"status": "completed", "summary": "answer", "usage": {"inputTokens": 7}}),
    );
    has_all(
        &colony.run("report --since 3650d").ok().stdout,
        &[
            "2 completed",
            "$0.5000",
            "has passed its checks",
            "waits for your review",
        ],
    );
    colony.run(&format!("session resume {id}")).ok();
    has_all(&colony.argv(), &["--resume s-1"]);
}

#[test]
fn the_queue_goes_on_where_it_was_and_its_work_is_merged() {
    let colony = frozen();
    colony.run("run --until-idle").ok();
    assert_eq!(colony.sessions("").len(), 4);
    has_fields(
        &colony.run("energy show --trace checked --json").ok().json(),
        json!({"remaining": 16}),
    );

    let waiting = task_of(&colony, "review");
    assert_eq!(waiting["status"], "waiting_review");
    let task_id = text(&waiting["taskId"]);
    colony
        .run(&format!("proposal approve --trace review --task {task_id}"))
        .ok();
    for trace_id in ["checked", "review", "queued", "outbox"] {
        assert_eq!(task_of(&colony, trace_id)["status"], "completed");
        colony.run(&format!("trace merge {trace_id}")).ok();
        assert_eq!(colony.read(format!("{trace_id}.txt")), "hello\n");
    }
}
