//! The spine: forms, the mapping of params, prompts, workspaces and the run directory.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

#[track_caller]
fn check_argv(adapter: &str, params: &str, has: &[&str], lacks: &[&str]) {
    let argv = joined(
        &Colony::new()
            .bee("b", &format!("adapter: {adapter}\nparams: {{{params}}}"))
            .plan("b")["argv"],
    );
    has_all(&argv, has);
    lacks
        .iter()
        .for_each(|part| assert!(!argv.contains(part), "{argv}"));
}

#[test]
fn params_map_to_each_agents_flags() {
    check_argv(
        "cursor",
        "model: m, yolo: true",
        &[
            "agent -p",
            "--output-format stream-json",
            "--trust --force",
            "--model m",
        ],
        &[],
    );
    check_argv(
        "claude",
        "model: m, yolo: true, reasoning: high",
        &[
            "stream-json --verbose",
            "--permission-mode bypassPermissions",
            "--effort high",
        ],
        &[],
    );
    check_argv(
        "claude",
        "",
        &["--permission-mode acceptEdits"],
        &["--model"],
    );
    check_argv(
        "pi",
        "reasoning: low",
        &["--mode json", "--thinking low"],
        &[],
    );
    check_argv(
        "opencode",
        "model: a/b, yolo: true, reasoning: max",
        &[
            "run --format json",
            "--auto",
            "--model a/b",
            "--variant max",
        ],
        &[],
    );
}

#[test]
fn plan_wins_over_yolo() {
    check_argv(
        "cursor",
        "yolo: true, plan: true",
        &["--plan"],
        &["--force"],
    );
    check_argv(
        "claude",
        "yolo: true, plan: true",
        &["--permission-mode plan"],
        &["bypass"],
    );
    check_argv(
        "pi",
        "yolo: true, plan: true",
        &["--tools read,grep,find,ls"],
        &["--plan"],
    );
    check_argv(
        "opencode",
        "yolo: true, plan: true",
        &["--agent plan"],
        &["--auto"],
    );
}

#[test]
fn the_provider_lives_in_the_model_id() {
    check_argv(
        "pi",
        "model: 'openrouter/deepseek/deepseek-r1:free'",
        &["--provider openrouter --model deepseek/deepseek-r1:free"],
        &[],
    );
    check_argv(
        "pi",
        "model: composer-2.5",
        &["--model composer-2.5"],
        &["--provider"],
    );
    check_argv("claude", "model: a/b", &["--model a/b"], &[]);
}

#[test]
fn an_adapter_that_cannot_enforce_plan_refuses_it() {
    Colony::new()
        .bee("b", "adapter: kimi\nparams:\n  plan: true")
        .run("bee plan b")
        .refused(&["cannot enforce `plan`", "b.yaml:3"]);
}

#[test]
fn raw_asks_for_plain_output_and_says_what_that_costs() {
    let colony = Colony::with_agent("echo plain words", "");
    let outcome = colony.outcome("b --raw");
    has_fields(
        &outcome,
        json!({"status": "completed", "summary": "plain words"}),
    );
    has_all(&colony.argv(), &["--output-format text"]);
    has_all(&outcome["warnings"].to_string(), &["usage"]);
}

#[test]
fn a_run_leaves_its_whole_record_for_this_user_only() {
    let colony = Colony::with_agent(
        "cat > $HOME/stdin; init; say hi; tool; result answer",
        "system_template: s.md",
    )
    .file(".paseka/prompts/s.md", "I am {{.Bee}}.");
    let done = colony.run("bee run b -b task --trace t1 --json").ok();
    let (outcome, kinds) = (
        done.last(),
        done.lines()
            .iter()
            .map(|line| text(&line["type"]).to_owned())
            .filter(|kind| kind != "status")
            .collect::<Vec<_>>(),
    );
    assert_eq!(kinds, ["text", "tool-use", "outcome"]);
    assert_eq!(
        [
            colony.read(colony.home.join("stdin")),
            colony.record(&outcome, "system.txt"),
            colony.record(&outcome, "summary.md")
        ],
        ["task", "I am b.", "answer"]
    );
    let digest = &colony.record_json(&outcome, "plan.json")["adapter"]["sha256"];
    has_fields(
        &colony.record_json(&outcome, "meta.json"),
        json!({"traceId": "t1", "bee": "b", "adapter": "claude", "adapterSha256": digest, "providerSessionId": "s-1"}),
    );
    has_fields(
        &colony.record_json(&outcome, "request.json"),
        json!({"protocolVersion": "agent-runtime.v1", "task": "task", "launchForm": "params"}),
    );
    has_fields(
        &colony.record_json(&outcome, "status.json"),
        json!({"state": "completed", "exitCode": 0}),
    );
    has_fields(
        &colony.record_json(&outcome, "result.json"),
        json!({"status": "completed", "summary": "answer", "usage": {"inputTokens": 7, "outputTokens": 3}}),
    );
    for entry in walkdir::WalkDir::new(text(&outcome["runDir"]))
        .into_iter()
        .flatten()
    {
        assert_eq!(
            entry.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{entry:?}"
        );
    }
    colony.assert_nothing_left();
}

#[test]
fn a_command_is_substituted_in_one_pass_and_never_split() {
    let colony = Colony::new()
        .bee(
            "b",
            "adapter: claude\ncommand: mine --task ${PROMPT} \"two words\" $TRACE_ID $UNKNOWN",
        )
        .stand_in("mine", "echo plain");
    let outcome = colony
        .run_with(
            "bee run b --trace t1 --json -b",
            &["keep $HOME; and {{.Bee}}"],
        )
        .last();
    assert_eq!(
        colony.read(colony.home.join("argv")),
        "--task\nkeep $HOME; and {{.Bee}}\ntwo words\nt1\n$UNKNOWN\n"
    );
    has_fields(&outcome, json!({"status": "completed", "summary": "plain"}));
    assert_eq!(colony.plan("b")["form"], "command");
}

#[test]
fn a_script_gets_its_variables_and_its_exit_code_decides() {
    let colony = Colony::new().script(
        "s",
        "echo $PASEKA_BEE $PASEKA_TRACE_ID; cat \"$PASEKA_PROMPT_FILE\"; echo why >&2; exit 3",
        "",
    );
    let outcome = colony
        .run("bee run s -b task --trace t1 --json")
        .exits(1)
        .last();
    has_fields(
        &outcome,
        json!({"status": "failed", "exitCode": 3, "summary": "s t1\ntask"}),
    );
    has_all(text(&outcome["error"]), &["exit code 3", "why"]);
    assert_eq!(colony.plan("s")["form"], "script");
}

#[test]
fn templates_have_partials_intents_and_a_local_overlay() {
    let colony = Colony::new()
        .bee("b", "adapter: pi\nprompt_template: b.md")
        .file(".paseka/prompts/b.md", "{{.Intent}}:{{if eq .Intent \"fix\"}}{{template \"b-intent-fix\" .}}{{end}}{{range .Insights}}x{{else}} none{{end}}")
        .file(".paseka/prompts/_partials/b-intent-fix.md", "fix {{.Task}}")
        .file(".paseka/prompts/_partials/b-intent-general.md", "")
        .file(".paseka/prompts/mine.md", "mine");
    assert_eq!(colony.plan("b --intent FIX")["prompt"], "fix:fix task none");
    let unknown = colony.plan("b --intent fxi");
    assert_eq!(unknown["prompt"], "general: none");
    has_all(&unknown["warnings"].to_string(), &["did you mean `fix`"]);
    assert_eq!(colony.plan("b --prompt {{.Task}}!")["prompt"], "task!");
    assert_eq!(
        colony
            .file(".paseka/bees/b.local.yaml", "prompt_template: mine.md")
            .plan("b")["prompt"],
        "mine"
    );
}

#[test]
fn an_error_in_a_partial_names_its_own_file_and_line() {
    let colony = Colony::new()
        .bee("b", "adapter: claude\nprompt_template: main.md")
        .file(
            ".paseka/prompts/main.md",
            "one\ntwo\n{{template \"part\" .}}",
        );
    for (text, said) in [
        ("\n{{.Nothing}}", "unknown template variable"),
        ("\n{{if .Task}}", "has no `{{end}}`"),
    ] {
        colony.write(".paseka/prompts/_partials/part.md", text);
        colony.run("bee plan b").refused(&["part.md:2:", said]);
    }
}

#[test]
fn a_worktree_and_a_sector_make_the_workspace_and_lead_back_to_the_colony() {
    let code = "echo \"$PWD\"; git branch --show-current; paseka bee plan s --json --trace t1 | grep -c \"$PASEKA_COLONY_ROOT/s.sh\"";
    let colony = Colony::new()
        .manifest("sectors: {web: {path: apps/web}}")
        .file("apps/web/x", "")
        .script("s", code, "worktree: true\nsector: web")
        .committed();
    let outcome = colony.outcome("s --trace t1");
    assert_eq!(
        outcome["summary"],
        format!(
            "{}/.paseka/worktrees/t1/apps/web\npaseka/t1\n1",
            colony.root.display()
        )
    );
    assert!(
        text(&outcome["runDir"])
            .starts_with(&format!("{}/.paseka/runs/t1/", colony.root.display()))
    );
    assert_eq!(colony.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_colony_below_the_top_of_its_repository_gets_its_own_part_of_the_worktree() {
    let colony = Colony::folder()
        .file("sub/.paseka/colony.yaml", "")
        .file(
            "sub/.paseka/bees/s.yaml",
            "adapter: script\ncommand: pwd\nworktree: true",
        )
        .committed();
    assert!(
        text(&colony.outcome("s --trace t1 -C sub")["summary"])
            .ends_with("sub/.paseka/worktrees/t1/sub")
    );
}

#[test]
fn planning_starts_nothing_and_writes_nothing() {
    let colony = Colony::new()
        .bee(
            "b",
            "adapter: opencode\nworktree: true\npost_exec: opencode",
        )
        .stand_in("opencode", "")
        .committed();
    let plan = colony.plan("b");
    has_all(&plan["warnings"].to_string(), &["this plan assumes"]);
    colony.run("doctor").ok();
    assert!(!colony.home.join("argv").exists());
    assert_eq!(colony.sh("git status --porcelain --ignored").stdout, "");
}

#[test]
fn init_makes_a_colony_that_runs_at_once_and_keeps_what_is_there() {
    let colony = Colony::folder().stand_in("pi", "");
    assert_eq!(colony.run("init --json").ok().json()["adapter"], "pi");
    assert!(
        colony
            .run("bee run hello")
            .ok()
            .stdout
            .starts_with("Hello from hello")
    );
    let warnings = colony.run("doctor --json").ok().json()["warnings"].clone();
    assert_eq!(warnings.as_array().unwrap().len(), 1);
    has_all(
        text(&warnings[0]["message"]),
        &["without asking permission"],
    );
    colony.write(".paseka/bees/builder.yaml", "adapter: claude");
    assert_eq!(
        colony.run("init --adapter cursor --json").ok().json()["created"],
        json!([])
    );
    assert_eq!(colony.run("bee list --json").json()[0]["adapter"], "claude");
    assert_eq!(
        colony.read(".paseka/schemas/bee.json"),
        colony.run("schema bee").stdout
    );
    colony.write("below/file", "");
    has_all(
        &colony.run("-C below init").ok().stderr,
        &["is now a colony of its own"],
    );
}

#[test]
fn runs_work_with_no_home_folder() {
    let colony = Colony::new().script("s", "echo fine", "");
    assert_eq!(
        colony
            .sh("unset HOME XDG_CACHE_HOME; $PASEKA bee run s")
            .ok()
            .stdout,
        "fine\n"
    );
}

#[test]
fn a_terminal_shows_progress_while_the_agent_works() {
    let colony = Colony::with_agent(
        "init; say 'Looking \\u001b[2J around.'; tool; while [ ! -e go ]; do sleep 0.05; done; result answer",
        "",
    );
    let mut terminal = Terminal::open(&colony, "bee run b -b task", &[]);
    terminal
        .shows("Looking \\u{1b}[2J around.")
        .shows("> Bash {\"command\":\"make\"}")
        .shows("b (claude) ");
    colony.write("go", "");
    terminal
        .shows("answer")
        .shows("completed after")
        .shows("7 in, 3 out");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let done =
        Colony::new().sh("$PASEKA adapter list --json | true; $PASEKA completions bash | head -1");
    assert_eq!(
        (done.stdout.as_str(), done.stderr.as_str()),
        ("_paseka() {\n", "")
    );
}

#[test]
fn a_template_that_leaves_the_task_out_is_warned_of() {
    let colony = Colony::with_agent("result", "prompt_template: p.md");
    for (template, is_warned_of) in [("Do the work.", true), ("Do this: {{.Task}}", false)] {
        colony.write(".paseka/prompts/p.md", template);
        let run = colony.run("bee run b -b login").ok();
        assert_eq!(run.stderr.contains("leaves the task out"), is_warned_of);
    }
}
