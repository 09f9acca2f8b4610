//! `report` and `bee compare`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| text(&item[field]))
        .collect()
}

#[test]
fn the_report_adds_up_and_puts_first_what_needs_a_person() {
    let colony = Colony::with_agent(
        "next; [ $n = 2 ] && quota 7200; printf 'a\\nb\\n' > made; costs 1.5",
        "worktree: true\nchecks: 'true'",
    )
    .script("s", "test -e mended", "")
    .committed();
    colony
        .run_with(
            "bee run b --trace good -b",
            &["Add | <b>it</b>\x1b[2J\nwith care"],
        )
        .ok();
    colony.run("bee run b --trace held -b Second").exits(1);
    colony.run("bee run s --trace mended").exits(1);
    colony.write("mended", "");
    colony.run("bee run s --trace mended").ok();

    let report = colony
        .run("report --since 1h --by adapter --json")
        .ok()
        .json();
    has_fields(
        &report["total"],
        json!({"runs": 4, "completed": 2, "failed": 2, "usage": {"costUsdTicks": 15_000_000_000_u64}, "changed": {"added": 2}}),
    );
    assert_eq!(column(&report["groups"], "key"), ["claude", "script"]);
    assert_eq!(column(&report["needsYou"], "traceId"), ["held", "good"]);

    let shown = colony.run("report").ok().stdout;
    has_all(
        &shown,
        &[
            "4 runs: 2 completed, 2 failed",
            "Second: quota until",
            "paseka session resume",
            "has passed its checks",
            "+2 -0",
            "$1.50",
        ],
    );
    assert!(
        shown.find("Needs you") < shown.find("RESULT")
            && !shown.contains('\x1b')
            && !shown.contains("with care")
    );
    has_all(
        &colony.run("report --markdown").ok().stdout,
        &[r"Add \| &lt;b&gt;it"],
    );
    has_all(
        &colony.run("session list").ok().stdout,
        &["$1.50", "quota", "Second"],
    );
    has_all(
        &colony.run("report --since 0s").ok().stdout,
        &["No runs.", "Needs you (1)", "trace merge good"],
    );
}

fn with_profiles(code: &str) -> Colony {
    let profiles = ["cheap", "dear", "wrong"].iter();
    let colony = Colony::with_agent(&format!("init; {code}"), "checks: test -f made");
    profiles
        .fold(colony, |colony, name| {
            colony.file(
                &format!(".paseka/profiles/{name}.yaml"),
                &format!("params: {{model: {name}}}"),
            )
        })
        .committed()
}

#[test]
fn compared_runs_work_at_once_and_are_ranked_by_checks_and_then_cost() {
    let together =
        r#"touch ~/at-work-$$; three() { [ $(ls ~/at-work-* | wc -l) -ge 3 ]; }; await three"#;
    let colony = with_profiles(&format!(
        r#"{together}; case "$*" in *cheap*) touch made; costs 1;; *dear*) touch made; costs 2;; *) costs 0.1;; esac"#
    ));
    let results = colony
        .run("bee compare b --profiles wrong,dear,cheap -b task --json")
        .ok()
        .json();
    assert_eq!(column(&results, "profile"), ["cheap", "dear", "wrong"]);
    has_fields(
        &results[0],
        json!({"type": "outcome", "status": "completed", "winner": true}),
    );
    assert!(results[0]["workspace"] != results[1]["workspace"] && !colony.has("made"));

    has_all(
        &colony
            .run("bee compare b --profiles cheap --times 2 -b task")
            .ok()
            .stdout,
        &["1/1", "no winner"],
    );
    has_all(
        &colony
            .run("bee compare b --profiles wrong -b task")
            .exits(1)
            .stdout,
        &["0/1", "no run has passed"],
    );
    let before = colony.sessions("").len();
    colony
        .run("bee compare b --profiles cheap,daer -b task")
        .refused(&["did you mean `dear`"]);
    assert_eq!(colony.sessions("").len(), before);
}

#[test]
fn a_signal_ends_every_compared_run() {
    let colony = with_profiles("sleep 600");
    let compare = colony.spawn("bee compare b --profiles cheap,dear -b task --json", &[]);
    eventually("both runs", || {
        (colony.sessions("--state running").len() == 2).then_some(())
    });
    compare.signal(Signal::INT);
    assert_eq!(
        column(&compare.wait().exits(130).json(), "status"),
        ["cancelled"; 2]
    );
    colony.assert_nothing_left();
}
