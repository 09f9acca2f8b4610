//! What is particular to the queue in a file, and the reactor on a terminal.

use serde_json::json;

use super::hive::*;
use crate::support::terminal::Terminal;
use crate::support::*;

const FILE: &str = ".paseka/runs/.queue.sqlite";

#[test]
fn events_from_before_the_queue_wake_nobody() {
    let hive = Hive::new(
        Backend::Embedded,
        Colony::new().script("s", "echo $PASEKA_TRACE_ID >> done", ON_PING),
    );
    hive.run("bee run s --trace by-hand").ok();
    hive.emit("early", "SIGNAL", json!({"kind": "ping"}));
    assert!(!hive.has(FILE));

    hive.work().ok();
    hive.emit("late", "SIGNAL", json!({"kind": "ping"}));
    hive.work().ok();
    assert_eq!(hive.lines("done"), ["by-hand", "late"]);
}

#[test]
fn a_file_of_a_later_version_or_a_damaged_one_is_refused_and_loses_no_task() {
    let hive = Hive::new(
        Backend::Embedded,
        Colony::new().script("builder", NOTES, ""),
    );
    hive.work().ok();
    hive.database()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    hive.task("t/a", "--autorun");
    hive.work().refused(&["version 99", "upgrade paseka"]);

    hive.write(FILE, "not a database ".repeat(100));
    hive.work()
        .refused(&[".queue.sqlite", "move the file away"]);
    assert_eq!(
        hive.run("prune --older-than 0s --json").json()["traces"],
        json!([])
    );
    std::fs::remove_file(hive.root.join(FILE)).unwrap();
    hive.work().ok();
    assert_eq!(hive.states(), "a completed");
}

#[test]
fn a_terminal_shows_what_runs_and_waits_and_ctrl_c_loses_nothing() {
    let hive = Hive::new(
        Backend::Embedded,
        Colony::new().script("builder", WAITS, ""),
    );
    hive.pipe(
        "- Paint \x1b[2Jthe fence\n- Mow the lawn",
        "task import - --autorun",
    )
    .ok();
    let mut terminal = Terminal::open(&hive, "run --until-idle --concurrency 1", &[]);
    terminal
        .shows("1 running, 1 waiting, 0 completed")
        .shows("builder: Paint")
        .shows("listening");
    terminal.types("\x03");
    assert_eq!(terminal.exit_code(), 130);
    assert_eq!(hive.states(), "task-1 ready, task-1 ready");

    hive.write("go", "");
    let report = hive.run("run --until-idle --json").ok().json();
    has_fields(&report, json!({"total": {"completed": 2}}));
}

#[test]
fn the_example_goes_from_its_tasks_to_a_merged_commit_with_one_command() {
    let folder = Colony::folder().program("paseka", "exec \"$PASEKA\" \"$@\"");
    let script = repository().join("examples/review/run.sh");
    let done = folder
        .sh(&format!(
            "TMPDIR=$PWD '{}'; git -C tmp.* show HEAD:greeting.txt",
            script.display()
        ))
        .ok();
    has_all(
        &done.stdout,
        &["5 completed", "paseka: merge trace greeting", "\nhello\n"],
    );
}
