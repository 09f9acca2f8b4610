//! Skills: which a bee gets, how it is told, and what is said of a broken one.

use serde_json::json;

use crate::support::*;

impl Colony {
    pub fn skill(self, name: &str, body: &str) -> Self {
        let content = format!(
            "---\nname: {name}\ndescription: >\n  How to do\n  {name}\nlicense: none\n---\n\n{body}\n"
        );
        self.file(&format!(".paseka/skills/{name}/SKILL.md"), &content)
    }
}

fn colony(keys: &str) -> Colony {
    Colony::new()
        .skill("sql-style", "Use capitals.")
        .skill("sql-tuning", "Add an index.")
        .skill("release", "Tag it.")
        .bee(
            "s",
            &format!("adapter: script\ncommand: [sh, -ec, $PROMPT]\n{keys}"),
        )
}

fn answer(colony: &Colony, trace: &str, code: &str) -> String {
    let done = colony
        .run_with(&format!("bee run s --json --trace {trace} -b"), &[code])
        .ok();
    text(&done.last()["summary"]).into()
}

#[test]
fn each_layer_replaces_the_list_below_it() {
    let colony = colony("")
        .manifest("defaults: {skills: [release]}")
        .script("own", "", "skills: [sql-tuning, 'sql-*']")
        .script("none", "", "skills: []")
        .file(
            ".paseka/profiles/p.yaml",
            "skills: ['*']\nbees: {own: {skills: [release]}}",
        );
    for (line, names) in [
        ("s", "release"),
        ("own", "sql-style sql-tuning"),
        ("none", ""),
        ("none --profile p", "release sql-style sql-tuning"),
        ("own --profile p", "release"),
    ] {
        assert_eq!(joined(&colony.plan(line)["skills"]), names, "{line}");
    }
    has_fields(
        &colony.plan("own")["attribution"]["skills"],
        json!({"layer": "bee", "line": 3}),
    );
    has_all(
        &colony.run("skills list").ok().stdout,
        &[
            "NAME        STATE  ROLES  DESCRIPTION           PROVENANCE",
            "sql-style   ok     own    How to do sql-style   local",
        ],
    );
}

#[test]
fn the_system_prompt_points_at_a_copy_that_the_trace_keeps() {
    let colony =
        colony("skills: [release]").file(".paseka/skills/release/scripts/tag.sh", "echo tagged");
    let system = answer(&colony, "t", "cat \"$PASEKA_SYSTEM_FILE\"");
    assert!(
        system.starts_with("## Available skills") && !system.contains("Tag it."),
        "{system}"
    );
    has_all(&system, &["\n- release: How to do release\n  path: "]);

    let colony = colony.skill("release", "Changed.");
    let read = r#"file=$(sed -n 's/^  path: //p' "$PASEKA_SYSTEM_FILE"); tail -n 1 "$file"; sh "${file%/*}/scripts/tag.sh""#;
    assert_eq!(answer(&colony, "t", read), "Tag it.\ntagged");
    assert_eq!(answer(&colony, "new", read), "Changed.\ntagged");
}

#[test]
fn a_skill_that_is_loaded_by_command_is_recorded() {
    let colony = colony("skills: [release]").manifest("defaults: {skills_delivery: command}");
    let load = r#"sed -n 's/^  load: //p' "$PASEKA_SYSTEM_FILE" | sh; paseka skills load release >&2; paseka skills load sql-style --json || echo exit $?"#;
    let outcome = colony.run_with("bee run s --json -b", &[load]).ok().last();
    has_all(
        text(&outcome["summary"]),
        &[
            "path: ",
            "\ndir: ",
            "\n\nTag it.\n",
            "skill_not_offered",
            "exit 2",
        ],
    );
    assert_eq!(
        colony.record_json(&outcome, "request.json")["skills"],
        json!(["release"])
    );
    let used = &colony.record_json(&outcome, "result.json")["skillsUsed"];
    assert_eq!(
        (used.as_array().unwrap().len(), &used[0]["name"]),
        (1, &json!("release"))
    );
}

#[test]
fn an_agent_gets_the_list_once_also_when_it_is_resumed() {
    let colony = Colony::with_agent("next; result", "skills: ['*']").skill("release", "Tag it.");
    let first = colony.outcome("b");
    let resumed = colony
        .run(&format!(
            "session resume {} --json",
            text(&first["agentId"])
        ))
        .ok()
        .last();
    assert_eq!(
        colony
            .record(&first, "system.txt")
            .matches("- release:")
            .count(),
        1
    );
    assert_eq!(
        colony.record(&resumed, "system.txt"),
        colony.record(&first, "system.txt")
    );
}

#[test]
fn a_broken_skill_is_named_with_its_line_and_stops_the_launch() {
    for (content, words) in [
        ("no front matter", ["SKILL.md:1", "front matter"]),
        (
            "---\ndescription: d\nname: other\n---",
            ["SKILL.md:3", "its folder `bad`"],
        ),
        (
            "---\nname: Bad\ndescription: d\n---",
            ["SKILL.md:2", "small letters"],
        ),
        ("---\nname: bad\n---", ["SKILL.md:1", "`description`"]),
        (
            "---\nname: bad\ndescription: Use it: always\n---",
            ["SKILL.md:3", "quotes"],
        ),
        (
            &format!(
                "---\nname: bad\ndescription: d\n---\n{}",
                "x".repeat(300_000)
            ),
            ["SKILL.md", "256 KiB"],
        ),
    ] {
        let colony = colony("skills: ['*']")
            .script("other", "", "")
            .file(".paseka/skills/bad/SKILL.md", content);
        colony.run("bee run s -b true").refused(&words);
        colony.run("bee run other").ok();
        has_all(&colony.run("doctor").exits(1).stdout, &words);
        has_all(&colony.run("skills validate").exits(1).stdout, &words);
        assert_eq!(
            colony.run("skills list --json").json()[0]["state"],
            "invalid"
        );
        assert_eq!(
            colony
                .run("skills validate .paseka/skills/release")
                .ok()
                .stdout,
            "skills: ok (1 skill)\n"
        );
    }
    colony("skills: [relase]")
        .run("bee run s -b true")
        .refused(&["s.yaml:3", "`release`"]);
}

#[test]
fn a_link_out_of_a_skill_is_refused_and_a_disabled_skill_is_skipped() {
    let colony = colony("skills: ['*']").file("decoy", "");
    colony
        .sh("ln -s ../../../decoy .paseka/skills/release/notes")
        .ok();
    colony.run("bee plan s -b true").refused(&["release/notes"]);
    colony.write(".paseka/skills.index.json", r#"{"schema_version": 1, "disabled": {"release": {"at": "2026-01-01T00:00:00Z", "reason": "stale"}}}"#);
    let plan = colony.plan("s");
    assert_eq!(plan["skills"], json!(["sql-style", "sql-tuning"]));
    has_all(&plan["warnings"].to_string(), &["disabled", "stale"]);
}

#[test]
fn a_skill_reads_the_same_however_it_was_saved() {
    let colony = colony("");
    let clean = colony.run("skills show release").ok().stdout;
    let echoed = colony.run("exec script -- echo skills show release --path");
    has_all(&echoed.ok().stdout, &["release --path"]);
    let path = colony.run("skills show release --path").ok().stdout;
    colony.write(
        path.trim(),
        format!("\u{feff}{}", colony.read(path.trim()).replace('\n', "\r\n")),
    );
    assert_eq!(colony.run("skills show release").ok().stdout, clean);
}
