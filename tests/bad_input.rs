//! Each refusal names the place and the next step, and comes before anything is started or created.

use crate::support::*;

#[track_caller]
fn check(colony: Colony, line: &str, parts: &[&str]) {
    let refusal = colony
        .run(&format!("{line} --json"))
        .refused(parts)
        .refused(&["hint:"])
        .last();
    assert_eq!(refusal["type"], "refused");
    assert!(
        !colony.has(".paseka/runs")
            && !colony.has(".paseka/worktrees")
            && !colony.home.join("argv").exists()
    );
    colony.assert_nothing_left();
}

#[track_caller]
fn check_bee(yaml: &str, parts: &[&str]) {
    check(Colony::with_agent("", yaml), "bee run b -b task", parts);
}

#[test]
fn what_is_missing_is_named() {
    check(
        Colony::folder(),
        "bee run b",
        &["no .paseka/colony.yaml", "paseka init"],
    );
    check(
        Colony::new().bee("builder", ""),
        "bee run buidler",
        &["unknown bee `buidler`", "did you mean `builder`"],
    );
    check(
        Colony::new().bee("b", "adapter: claude"),
        "bee run b -b x",
        &["`claude` is not on PATH", "--provider-bin claude=PATH"],
    );
    check(
        Colony::new().bee("b", "adapter: cluade"),
        "bee run b -b x",
        &["b.yaml:1:1", "did you mean `claude`"],
    );
    check(
        Colony::new().bee("b", "adapter: script"),
        "bee run b",
        &["needs a `command`"],
    );
    check(
        Colony::new().bee("b", "adapter: script\ncommand: ./none.sh"),
        "bee run b",
        &["b.yaml:2:1", "chmod +x"],
    );
    check(
        Colony::with_agent("", ""),
        "bee run b",
        &["there is no task", "-b TEXT"],
    );
    check_bee(
        "prompt_template: none.md",
        &["b.yaml:2:1", "none.md does not exist"],
    );
    check_bee("sector: web", &["b.yaml:2:1", "unknown sector `web`"]);
    check_bee(
        "mcp_config: none.json",
        &["b.yaml:2:1", "none.json does not exist"],
    );
    check_bee("worktree: true", &["needs a git repository"]);
}

#[test]
fn a_sector_must_be_a_committed_folder_inside_the_colony() {
    let with = |path: &str| {
        Colony::with_agent("", "sector: web\nworktree: true")
            .manifest(&format!("sectors: {{web: {{path: {path}}}}}"))
            .committed()
    };
    check(
        with("none"),
        "bee run b -b x",
        &["colony.yaml:2", "not a folder"],
    );
    check(with("../up"), "bee run b -b x", &["leaves the colony"]);
    check(
        with("new").file("new/x", ""),
        "bee run b -b x",
        &["has not committed `new`"],
    );
}

#[test]
fn no_name_leaves_its_folder() {
    check(
        Colony::with_agent("", ""),
        "bee run b -b x --trace ../up",
        &["trace id `../up` would leave its folder"],
    );
    check(
        Colony::new(),
        "bee run ../b",
        &["role `../b` would leave its folder"],
    );
    check(
        Colony::new(),
        "bee list --profile a/b",
        &["profile `a/b` would leave its folder"],
    );
    check(
        Colony::new().file(".paseka/colony.yaml", "slug: ../other"),
        "bee list",
        &["colony.yaml:1:1", "would leave its folder"],
    );
    check_bee("prompt_template: ../colony.yaml", &["would leave prompts/"]);
}

#[test]
fn a_mistake_in_yaml_shows_its_line() {
    check_bee(
        "params:\n  yollo: true",
        &[
            "unknown param `yollo`",
            "b.yaml:3:3",
            "3 |   yollo: true",
            "did you mean `yolo`",
            "env_mode, timeout",
        ],
    );
    check_bee(
        "params:\n\tyolo: true",
        &["tabs", "b.yaml:3", "indent with spaces"],
    );
    check_bee(
        "params:\n  model: a\n  model: b",
        &["duplicate key `model`", "b.yaml:4:3", "line 3"],
    );
    check_bee(
        "params:\n  timeout: 30",
        &["no unit", "b.yaml:3:3", "`30s`"],
    );
    check_bee("params:\n  yolo: maybe", &["`yolo` must be true or false"]);
    check_bee("params: [a", &["invalid YAML"]);
    check_bee(
        "params: {options: {max_trns: 3}}",
        &["did you mean `max_turns`"],
    );
    check_bee(
        "params: {options: {max_turns: many}}",
        &["must be a whole number"],
    );
    check_bee("watchdog: {handshake: off}", &["not a duration"]);
    check_bee("command: run 'open", &["never closed"]);
    check_bee(
        "worktree: false\npublishes: [{type: MUTATION, kind: code.proposal}]",
        &["contradicts `code.proposal.isolated`"],
    );
}

#[test]
fn a_mistake_in_a_template_shows_its_line() {
    let with = |text: &str| {
        Colony::with_agent("", "prompt_template: t.md")
            .file(".paseka/prompts/t.md", text)
            .file(".paseka/prompts/_partials/p.md", "{{template \"p\" .}}")
    };
    check(
        with("a\n{{.Tsak}}"),
        "bee run b -b x",
        &["t.md:2", "did you mean `Task`"],
    );
    check(
        with("{{if .Task}}"),
        "bee run b -b x",
        &["invalid template", "t.md"],
    );
    check(
        with("{{template \"none\" .}}"),
        "bee run b -b x",
        &["the partial `none` does not exist"],
    );
    check(
        with("{{template \"p\" .}}"),
        "bee run b -b x",
        &["includes itself"],
    );
    check(
        with(&format!("{{{{{}1}}}}", "(".repeat(5000))),
        "bee run b -b x",
        &["16 levels of parentheses"],
    );
    check(
        with("{{if false}}{{.Task}}{{end}}"),
        "bee run b -b x",
        &["renders as nothing"],
    );
}

#[test]
fn what_is_past_a_limit_is_refused() {
    check_bee(&"# padding\n".repeat(120_000), &["the limit is 1 MiB"]);
    check_bee(
        &format!("x-a: {}", "[".repeat(100)),
        &["nested more than 32"],
    );
    let bomb: String = (1..40)
        .map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    check_bee(&format!("x-0: &a0 [x]\n{bomb}"), &["aliases"]);
    let colony =
        Colony::with_agent("", "command: claude $PROMPT").file("task", &"long ".repeat(40_000));
    check(
        colony,
        "bee run b --body-file task",
        &["128 KiB", "PASEKA_PROMPT_FILE"],
    );
}
