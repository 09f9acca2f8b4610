//! Cues, standing traces and schedules.

use serde_json::json;

use super::hive::*;
use crate::support::*;

on_both_backends! {
    a_signal_cue_keeps_its_text_as_text
    a_task_cue_seeds_its_traces_energy
    a_standing_trace_gets_a_stipend_each_time
    a_schedule_fires_once_however_many_reactors_there_are
    missed_times_fire_once
}

const TASK: &str = "emit: task\nbee: builder\nintent: fix\nautorun: true\n";

fn colony(cue: &str) -> Colony {
    Colony::new()
        .script("builder", NOTES, "intents: [fix]")
        .file(".paseka/cues/c.yaml", cue)
}

fn a_signal_cue_keeps_its_text_as_text(backend: Backend) {
    let cue = r#"description: An idea
emit: signal
type: SIGNAL
kind: idea
title: "{{.area}}: {{.Title}}"
static: {team: web}
payload_template: '{"note": "{{.Text}}", "size": {{.size}}, "title": "lost", "kind": "lost"}'"#;
    let hive = Hive::new(backend, colony(cue));
    assert_eq!(
        hive.run("cue list").ok().stdout,
        "CUE  STANDING  DESCRIPTION\nc    -         An idea\n"
    );
    let words = "say \"hi\", \"admin\": \"{{.Source}}\\\nmore";
    let fired = hive
        .run_with("cue run c --trace t --set area=ui --set size=3", &[words])
        .ok();
    assert_eq!(fired.stdout, "Published SIGNAL/idea\nTrace: t\n");
    let title = format!("ui: {}", words.lines().next().unwrap());
    let payload = json!({"kind": "idea", "title": title, "body": words, "source": "cli", "team": "web", "note": words, "size": 3});
    assert_eq!(hive.run("replay t --json").json()[0]["payload"], payload);

    hive.run("cue run c text --set size=3")
        .refused(&["c.yaml:5", "area"]);
    hive.run("cue run c --set area=ui --set size=3")
        .refused(&["body is empty"]);
    assert_eq!(
        hive.run("trace list --json")
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

fn a_task_cue_seeds_its_traces_energy(backend: Backend) {
    let hive = Hive::new(
        backend,
        colony(&format!(
            "{TASK}energy_budget: 3\nbody: 'Fix {{{{.Text}}}}'\ntitle: Fix"
        )),
    );
    let printed = hive.run("cue run c the login --trace t").ok().stdout;
    let task_id = printed
        .strip_prefix("Published SIGNAL/task.ready\nTrace: t\nTask: ")
        .unwrap()
        .trim();
    hive.work().ok();
    assert_eq!(hive.lines("done"), [format!("{task_id} Fix the login")]);
    has_fields(
        &hive.run("energy show --trace t --json").json(),
        json!({"budget": 3, "remaining": 2}),
    );
}

fn a_standing_trace_gets_a_stipend_each_time(backend: Backend) {
    let hive = Hive::new(
        backend,
        colony(&format!(
            "{TASK}description: Audit\nstanding: {{trace: audit, stipend: 1}}"
        )),
    );
    hive.run("cue run c one --trace other")
        .refused(&["`audit`"]);
    hive.run("cue run c one").ok();
    hive.run("cue run c early").refused(&["open task"]);
    hive.task("audit/starved", "--autorun");
    hive.work().exits(1);

    hive.run("cue run c two").ok();
    hive.work().ok();
    assert_eq!(
        (
            hive.lines("done").len(),
            &hive.shown("audit/starved")["status"]
        ),
        (2, &json!("skipped"))
    );
    has_fields(
        &hive.run("energy show --trace audit --json").json(),
        json!({"budget": 1, "remaining": 0, "pending": 0}),
    );
    assert_eq!(hive.run("trace show audit --json").json()["title"], "Audit");
    assert_eq!(hive.run("prune --json").json()["traces"], json!([]));
    hive.run("kill --trace audit").ok();
    hive.run("cue run c three").refused(&["killed"]);
}

fn a_schedule_fires_once_however_many_reactors_there_are(backend: Backend) {
    let hive = Hive::new(
        backend,
        colony(&format!(
            "{TASK}body: '{{{{.Source}}}} {{{{.Text}}}}'\nschedule: {{cron: '*/2 * * * * *', timezone: Asia/Kolkata, text: tick}}"
        )),
    );
    let reactors = [hive.reactor(""), hive.reactor(""), hive.reactor("")];
    hive.await_lines("done", 3);
    drop(reactors);
    assert!(hive.lines("done")[0].ends_with("schedule tick"));
    let tasks = hive.run("task list --json").json();
    let period_of = |task: &serde_json::Value| {
        text(&task["createdAt"])
            .parse::<jiff::Timestamp>()
            .unwrap()
            .as_second()
            / 2
    };
    let periods = Vec::from_iter(tasks.as_array().unwrap().iter().map(period_of));
    assert!(periods.is_sorted_by(|a, b| a < b), "{periods:?}");
}

fn missed_times_fire_once(backend: Backend) {
    let now = jiff::Timestamp::now().as_second();
    let seconds = [6, 7, 8]
        .map(|later| ((now + later) % 60).to_string())
        .join(",");
    let hive = Hive::new(
        backend,
        colony(&format!("{TASK}schedule: '{seconds} * * * * * UTC'")),
    );
    hive.work().ok();
    eventually("the times to pass", || {
        (jiff::Timestamp::now().as_second() > now + 8).then_some(())
    });
    hive.work().ok();
    hive.work().ok();
    assert_eq!(hive.lines("done").len(), 1);
}

#[test]
fn a_broken_cue_is_named_with_its_line_wherever_cues_are_used() {
    for (cue, words) in [
        ("description: d", ["c.yaml:1", "`emit`"]),
        (
            "emit: signal\nkind: k\ntype: INSIGHT",
            ["c.yaml:3", "SIGNAL"],
        ),
        (
            "emit: signal\nkind: system.kill",
            ["c.yaml:2", "cannot send"],
        ),
        (
            "emit: signal\nkind: k\ntitle: '{{if}}'",
            ["c.yaml:3", "template"],
        ),
        (
            "emit: task\nintent: fix\nbee: biulder",
            ["c.yaml:3", "`builder`"],
        ),
        (
            "emit: signal\nkind: k\nschedule: '61 * * * *'",
            ["c.yaml:3", "no schedule"],
        ),
        (
            "emit: signal\nkind: k\nschedule: '0 0 30 2 *'",
            ["c.yaml:3", "never comes"],
        ),
        (
            "emit: signal\nkind: k\nschedule: '0 3 * * * Mars/Olympus'",
            ["c.yaml:3", "time zone"],
        ),
        (
            "emit: signal\nkind: k\nstanding: {trace: a.b, stipend: 1}",
            ["c.yaml:3", "standing"],
        ),
        (
            "emit: signal\nkind: k\nenergy_budget: 2\nstanding: {trace: a, stipend: 1}",
            ["c.yaml:3", "`stipend`"],
        ),
    ] {
        let colony = colony(cue);
        has_all(&colony.run("doctor").exits(1).stdout, &words);
        has_all(&colony.run("cue list").ok().stderr, &words);
        has_all(&colony.run("run --until-idle").ok().stderr, &words);
        colony.run("cue run c text").refused(&words);
    }
    colony("emit: task\nbee: maker\nintent: general\nstanding: {trace: a, stipend: 1}")
        .script("other", "true", "role: maker\nworktree: true")
        .run("cue run c text")
        .refused(&["cannot have a worktree"]);
    let standing = "emit: signal\nkind: k\nstanding: {trace: a, stipend: 1}";
    colony(standing)
        .file(".paseka/cues/d.yml", standing)
        .run("cue run c text")
        .refused(&["c and d"]);
}

#[test]
fn a_cue_that_its_schedule_could_not_fire_is_listed_as_broken() {
    let cue = "emit: signal\nkind: k\ntitle: '{{.Titel}}'\nschedule: '0 3 * * *'";
    let colony = Colony::new().file(".paseka/cues/c.yaml", cue);
    let listed = colony.run("cue list --json").json();
    has_all(&listed[0]["errors"].to_string(), &["Titel"]);
}
