//! `task import`.

use serde_json::{Value, json};

use crate::support::*;

const LIST: &str = "# Tonight

Some prose.

- [ ] Fix the login
  It fails on Sundays.

  - a detail
- [x] Done already
* Añadir `$HOME` y {{.Bee}}

```
- not a task
```

1. Numbered
";

fn colony() -> Colony {
    Colony::new()
        .script("builder", "", "")
        .script("scout", "", "")
}

fn fields(tasks: &Value, name: &str) -> Value {
    tasks
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task[name].clone())
        .collect()
}

#[test]
fn each_open_item_gets_a_trace_and_a_second_import_doubles_nothing() {
    let colony = colony().file("tonight.md", LIST);
    let made = colony
        .run("task import tonight.md --bee scout --json")
        .ok()
        .json();
    assert_eq!(
        fields(&made, "title"),
        json!(["Fix the login", "Añadir `$HOME` y {{.Bee}}", "Numbered"])
    );
    has_fields(
        &made[0],
        json!({"body": "It fails on Sundays.\n\n- a detail", "bee": "scout", "status": "planned"}),
    );

    colony.write("moved.md", format!("- A new one\n\n{LIST}"));
    let again = colony
        .run("task import moved.md --bee scout --autorun --json")
        .ok()
        .json();
    assert_eq!(
        fields(&again, "created"),
        json!([true, false, false, false])
    );
    colony.run("run --until-idle").ok();
    colony
        .run("task import moved.md --bee scout --autorun")
        .ok();
    colony.run("run --until-idle").ok();
    assert_eq!(colony.sessions("").len(), 4);
    assert_eq!(
        colony
            .run("trace list --json")
            .json()
            .as_array()
            .unwrap()
            .len(),
        4
    );
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let colony = colony().file("clean.md", LIST);
    let clean = colony.run("task import clean.md --json").ok().json();
    let utf16 = format!("\u{feff}{LIST}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        format!("\u{feff}{LIST}").into_bytes(),
        LIST.replace('\n', "\r\n").into_bytes(),
        LIST.replace("[x]", "[X]").into_bytes(),
        utf16,
    ] {
        colony.write("SAVED.MD", saved);
        let again = colony.run("task import SAVED.MD --json").ok().json();
        assert_eq!(fields(&again, "traceId"), fields(&clean, "traceId"));
    }
}

#[test]
fn yaml_and_json_give_each_task_its_own_settings() {
    let yaml = "- Just text\n- {id: a, trace: t, title: First, bee: scout}\n- {id: b, trace: t, body: Second, depends_on: [a], review: required}";
    let json = r#"{"tasks": ["Just text", {"taskId": "a", "traceId": "t", "title": "First", "bee": "scout"},
        {"taskId": "b", "traceId": "t", "body": "Second", "dependsOn": ["a"], "review": "required"}]}"#;
    for (name, content) in [("tasks.yml", yaml), ("tasks.json", json)] {
        let made = colony()
            .file(name, content)
            .run(&format!("task import {name} --autorun --json"))
            .ok()
            .json();
        assert_eq!(
            fields(&made, "status"),
            json!(["ready", "ready", "planned"])
        );
        assert_eq!(fields(&made, "bee"), json!(["builder", "scout", "builder"]));
        has_fields(
            &made[2],
            json!({"waitsFor": "a", "review": "required", "title": "Second"}),
        );
    }
}

#[test]
fn one_bad_task_is_named_with_its_line_and_none_is_made() {
    let colony = colony();
    for (name, content, words) in [
        (
            "a.yaml",
            "- fine\n- {title: x, bee: biulder}",
            ["a.yaml:2", "`builder`"],
        ),
        ("a.yaml", "- fine\n- {titel: x}", ["a.yaml:2", "title"]),
        (
            "a.yaml",
            "- fine\n- {title: x, depends_on: [y]}",
            ["a.yaml:2", "no such task"],
        ),
        ("a.json", "[\"fine\",\n {}]", ["a.json:2", "no text"]),
        ("a.md", "Only prose", ["a.md", "no list"]),
        ("a.md", &"- task\n".repeat(10_001), ["a.md", "split it"]),
    ] {
        colony.write(name, content);
        colony
            .run(&format!("task import {name} --autorun"))
            .refused(&words);
    }
    colony
        .run("task import missing.md")
        .refused(&["missing.md"]);
    assert_eq!(colony.run("task list --json").json(), json!([]));
}

#[test]
fn what_is_left_out_or_has_changed_is_named() {
    let colony = colony();
    let list =
        "- [x] Parent\n  - [ ] Child\n- [-] Dropped\n- ~~Struck~~\n- Fix this:\n```\ncode\n```\n";
    let imported = colony.pipe(list, "task import - --json").ok();
    assert_eq!(fields(&imported.json(), "title"), json!(["Fix this:"]));
    has_all(&imported.stderr, &["open ones below it", "indent it"]);

    let yaml = |body| format!("- Plain\n- {{id: a, trace: t, body: {body}}}");
    assert_eq!(
        colony.pipe(yaml("one"), "task import - --json").ok().json()[1]["traceId"],
        "t"
    );
    colony
        .pipe(yaml("two"), "task import -")
        .refused(&["another text"]);
}

#[test]
fn other_spellings_of_a_list_make_no_second_task() {
    let colony = Colony::new().script("builder", "", "");
    let import = |name: &str, content: &str| {
        colony.write(name, content);
        colony
            .run(&format!("task import {name} --json"))
            .ok()
            .json()[0]["created"]
            .take()
    };
    assert_eq!(import("a.md", "- Caf\u{e9} \u{1f41d}\n"), true);
    assert_eq!(import("b.md", "-\u{a0}Cafe\u{301} \u{1f41d}\n"), false);
    assert_eq!(
        import("c.json", "// A comment.\n[\"Caf\\u00e9 \\ud83d\\udc1d\",]"),
        false
    );
    assert_eq!(
        import(
            "d.json",
            r#"[{"trace": " t ", "id": "a", "title": "A"}, {"trace": "t", "title": "B", "dependsOn": ["a"]}]"#
        ),
        true
    );
}

#[test]
fn a_long_chain_in_any_order_runs_each_task_once() {
    let colony = Colony::new()
        .manifest("defaults: {energy_budget: 40}")
        .script("builder", "echo $PASEKA_TASK_ID >> order", "");
    let task = |number: usize| json!({"id": number.to_string(), "title": "step", "dependsOn": Vec::from_iter(number.checked_sub(1).map(|before| before.to_string()))});
    let shuffled = Vec::from_iter((0..30).map(|number| task((number * 7 + 11) % 30)));
    colony
        .pipe(
            json!(shuffled).to_string(),
            "task import - --trace t --autorun",
        )
        .ok();
    colony.run("run --until-idle").ok();
    assert_eq!(
        colony.read("order"),
        (0..30)
            .map(|number| format!("{number}\n"))
            .collect::<String>()
    );
}

#[test]
fn text_that_is_lost_and_tasks_that_would_collide_are_warned_of() {
    let colony = colony()
        .bee("agent", "adapter: claude")
        .file("a.md", "- Fix the login\n\nDo not touch the database.\n")
        .file("a.yaml", "- Fix issue #12\n- Fix the logout\n");
    let warnings = |line| colony.run(line).ok().stderr;
    has_all(
        &warnings("task import a.md"),
        &["a.md:3", "not part of any task"],
    );
    has_all(
        &warnings("task import a.yaml --bee agent"),
        &["a.yaml:1", "quotes", "`agent` has no worktree"],
    );
}

#[test]
fn an_intent_that_the_bee_does_not_know_is_named_once() {
    let list =
        "- {body: a, intent: bugfix}\n- {body: b, intent: bugfxi}\n- {body: c, intent: bugfxi}\n";
    let colony = colony()
        .bee(
            "agent",
            "adapter: claude\nworktree: true\nintents: [bugfix]",
        )
        .file("a.yaml", list);
    let warnings = colony.run("task import a.yaml --bee agent").ok().stderr;
    has_all(&warnings, &["a.yaml:2", "bugfxi", "`bugfix`"]);
    assert_eq!(warnings.matches("warning").count(), 1, "{warnings}");

    let create = |intent| format!("task create --bee agent --title d --intent {intent}");
    has_all(&colony.run(&create("bugfxi")).ok().stderr, &["bugfxi"]);
    assert_eq!(colony.run(&create("Bugfix")).ok().stderr, "");
}
