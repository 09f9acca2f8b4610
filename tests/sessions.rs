//! `paseka session`: looking at runs from another process, and resuming them.

use serde_json::{Value, json};

use crate::support::*;

/// Continues a session unless the file `lost` exists.
const RESUMABLE: &str = r#"cat >> $HOME/prompts; echo >> $HOME/prompts
    case "$*" in *--resume*) if [ -e lost ]; then cat lost >&2; exit 1; fi; init s-1;; *) if [ -e lost ]; then init s-2; else init s-1; fi;; esac
    result "$PWD""#;

fn resume(colony: &Colony, outcome: &Value, flags: &str) -> Done {
    colony.run(&format!(
        "session resume {} --json {flags}",
        text(&outcome["agentId"])
    ))
}

#[test]
fn each_flag_of_a_resume_holds_until_that_same_flag_is_given() {
    let colony = Colony::with_agent("init; result", "");
    let first = colony.outcome("b --plan");
    let resume = |flag: &str| {
        colony
            .run(&format!(
                "session resume {} {flag}",
                text(&first["agentId"])
            ))
            .ok();
        colony.argv()
    };
    let read_only = resume("");
    assert!(!read_only.contains("acceptEdits"));
    for flag in ["--yolo=false", "--yolo"] {
        let argv = resume(flag);
        assert!(
            !argv.contains("acceptEdits") && !argv.contains("bypassPermissions"),
            "{argv}"
        );
    }
    has_all(&resume("--plan=false"), &["acceptEdits"]);
}

#[test]
fn of_two_resumes_at_once_one_is_refused() {
    // The first resume is held while it asks for the version, before it is live.
    let code = r#"if [ "$1" = --version ]; then
            cd $HOME; if [ -e hold ]; then rm hold; touch held; await test -e go; fi
            echo 9.0.0; exit
        fi
        init; result"#;
    let colony =
        Colony::with_agent(code, "").manifest("adapters: {agent_versions: {claude: '>=1'}}");
    let line = format!(
        "session resume {} --json",
        text(&colony.outcome("b")["agentId"])
    );
    colony.write("../home/hold", "");
    let first = colony.spawn(&line, &[]);
    colony.wait_for_file("../home/held");

    let second = colony.run(&line);
    colony.write("../home/go", "");
    assert_eq!(second.exits(2).last()["code"], "provider_session_busy");
    first.wait().ok();
}

#[test]
fn sessions_are_listed_newest_first_with_filters() {
    let colony = Colony::new()
        .script("good", "", "")
        .script("bad", "exit 1", "");
    let ids = ["good --trace z", "bad --trace a", "good --trace a"]
        .map(|line| colony.outcome(line)["agentId"].clone());
    let listed = |filters| {
        Vec::from_iter(
            colony
                .run(&format!("session list --json {filters}"))
                .json()
                .as_array()
                .unwrap()
                .iter()
                .map(|run| ids.iter().position(|id| *id == run["agentId"]).unwrap()),
        )
    };
    assert_eq!(
        [
            "",
            "--bee good",
            "--trace a",
            "--state failed",
            "-n 1",
            "--since 1ns"
        ]
        .map(listed),
        [
            vec![2, 1, 0],
            vec![2, 0],
            vec![2, 1],
            vec![1],
            vec![2],
            vec![]
        ]
    );
    has_all(
        &colony
            .run(&format!("session show {}", text(&ids[1])))
            .ok()
            .stdout,
        &["failed", "exit code 1"],
    );
    colony
        .run("session show ../x")
        .refused(&["there is no session"]);
}

#[test]
fn a_live_run_is_followed_and_stopped_from_another_process() {
    let colony = Colony::with_agent("init; say early; sleep 600", "");
    let (run, id) = (
        colony.spawn("bee run b -b task --json", &[]),
        colony.running(),
    );
    let follower = colony.spawn(&format!("session follow {id} --json"), &[]);
    follower.wait_for("early");
    has_fields(
        &colony.run(&format!("session show {id} --json")).json(),
        json!({"state": "running", "providerSessionId": "s-1", "outcome": null}),
    );
    colony
        .run(&format!("session say {id} more"))
        .refused(&["--steerable"]);
    colony
        .run(&format!("session resume {id}"))
        .refused(&["still active"]);
    assert_eq!(
        colony.run(&format!("session stop {id} --json")).ok().last()["status"],
        "cancelled"
    );
    assert_eq!(
        follower.wait().exits(130).stdout,
        run.wait().exits(130).stdout
    );
    colony.assert_nothing_left();
}

#[test]
fn an_adapter_that_cannot_be_steered_refuses() {
    Colony::new()
        .bee("b", "adapter: gemini")
        .run("bee run b -b task --steerable")
        .refused(&["cannot be steered"]);
}

#[test]
fn a_resume_works_in_the_original_workspace_with_the_current_params() {
    let colony = Colony::with_agent(RESUMABLE, "worktree: true").committed();
    let first = colony.outcome("b --plan");
    let colony = colony.bee("b", "adapter: claude\nparams: {model: newer}");
    let second = resume(&colony, &first, "-b more").ok().last();
    has_fields(
        &second,
        json!({"summary": first["summary"], "traceId": first["traceId"], "providerSessionId": "s-1", "resumeRejected": false}),
    );
    has_all(
        &colony.argv(),
        &["--resume s-1", "--model newer", "--permission-mode plan"],
    );
    assert_eq!(
        colony.record_json(&second, "meta.json")["resumedFrom"],
        first["agentId"]
    );
    assert_eq!(colony.read(colony.home.join("prompts")), "task\nmore\n");
}

#[test]
fn a_rejected_resume_is_tried_once_on_a_fresh_session() {
    let colony = Colony::with_agent(RESUMABLE, "");
    let first = colony.outcome("b");
    colony.write("lost", "No conversation found with session ID: s-1");
    let second = resume(&colony, &first, "-b more").ok().last();
    has_fields(
        &second,
        json!({"resumeRejected": true, "providerSessionId": "s-2"}),
    );
    has_all(&second["warnings"].to_string(), &["starts a fresh one"]);
    has_all(
        &colony.read(colony.home.join("prompts")),
        &[
            "you do not have its history",
            "was:\n\ntask\n\nAnd now:\n\nmore",
        ],
    );
}

#[test]
fn a_failure_that_a_fresh_session_cannot_cure_keeps_the_session() {
    let colony = Colony::with_agent(RESUMABLE, "");
    let first = colony.outcome("b");
    colony.write("lost", "API Error: 529 overloaded");
    has_fields(
        &resume(&colony, &first, "").exits(1).last(),
        json!({"resumeRejected": false, "providerSessionId": "s-1", "warnings": []}),
    );
}

#[test]
fn a_resume_that_cannot_work_says_why() {
    let colony = Colony::with_agent(RESUMABLE, "")
        .bee("mute", "adapter: claude\nparams: {binary: 'true'}")
        .script("s", "", "");
    let (first, mute, script) = (
        colony.outcome("b"),
        colony.outcome("mute"),
        colony.outcome("s"),
    );
    resume(&colony, &mute, "").refused(&["no provider session"]);
    resume(&colony, &script, "").refused(&["not_resumable"]);
    let colony = colony.bee("b", "adapter: pi");
    resume(&colony, &first, "").refused(&["adapter has changed"]);
    std::fs::remove_file(colony.root.join(".paseka/bees/b.yaml")).unwrap();
    resume(&colony, &first, "").refused(&["bee_gone"]);
}

#[test]
fn a_resume_keeps_the_profile_that_made_its_run_read_only() {
    let colony = Colony::with_agent(RESUMABLE, "params: {yolo: true}")
        .file(".paseka/profiles/careful.yaml", "params: {plan: true}");
    let first = colony.outcome("b --profile careful");
    for (flags, mode) in [
        ("", "--permission-mode plan"),
        ("--no-profile", "--permission-mode bypassPermissions"),
    ] {
        resume(&colony, &first, flags).ok();
        has_all(&colony.argv(), &[mode]);
    }
}
