//! Checks, protected files, contracts by intent, and the repair loop.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "sk-ant-api03-Zq8w3Lm0vTb7NcY4kPd9";
const CHECK: &str = "checks: {command: [sh, -c, 'echo \"wanted: ok $TOKEN\"; grep -qs ok state']}";

fn emit(kind: &str) -> String {
    format!(
        r#"echo "{{\"traceId\":\"$PASEKA_TRACE_ID\",\"type\":\"SIGNAL\",\"payload\":{{\"kind\":\"{kind}\"}}}}" | paseka event emit --stdin >&2"#
    )
}

#[test]
fn checks_run_in_order_and_the_first_failure_is_the_gate() {
    let colony = Colony::new().script(
        "s",
        "",
        "checks: ['echo one', [sh, -c, 'echo two >&2; exit 3'], touch third]",
    );
    let outcome = colony.run("bee run s --json").exits(1).last();
    has_fields(
        &outcome,
        json!({"status": "failed", "reason": "checks_failed", "gate": {"passed": false, "exitCode": 3, "reason": "exit",
        "summary": "checks failed (exit 3): sh -c 'echo two >&2; exit 3'"}}),
    );
    assert_eq!(
        outcome["attempts"][0]["checks"][0]["summary"],
        "checks passed: echo one"
    );
    has_all(text(&outcome["error"]), &["\ntwo"]);
    has_all(&colony.record(&outcome, "checks.log"), &["one\n", "two\n"]);
    assert!(!colony.has("third"));
    for file in ["result.json", "status.json"] {
        assert_eq!(colony.record_json(&outcome, file)["gate"], outcome["gate"]);
    }
    assert_eq!(
        colony
            .run_with("session follow --json", &[text(&outcome["agentId"])])
            .last(),
        outcome
    );
}

#[test]
fn no_check_follows_an_agent_that_failed() {
    let colony = Colony::new().script("s", "exit 1", "checks: touch checked\nrepair: 2");
    let outcome = colony.outcome("s");
    assert_eq!(
        (attempt_kinds(&outcome), &outcome["gate"]),
        (vec!["first"], &Value::Null)
    );
    assert!(!colony.has("checked"));
}

#[test]
fn a_flood_a_hang_and_a_signal_each_end_their_check() {
    let colony = Colony::new()
        .script("flood", "", "checks: {command: [sh, -c, '(setsid sleep 600 &); yes'], timeout: 2s}")
        .script("killed", "", "checks: {command: [sh, -c, 'head -c 3000000 /dev/zero | tr \"\\0\" x; echo the end; kill -9 $$']}");
    has_fields(
        &colony.outcome("flood")["gate"],
        json!({"reason": "timeout", "timedOut": true, "exitCode": -1}),
    );
    let killed = colony.outcome("killed");
    has_fields(
        &killed["gate"],
        json!({"reason": "signal", "signal": "SIGKILL", "truncated": true}),
    );
    let log = colony.record(&killed, "checks.log");
    assert!(log.len() <= 1 << 20 && log.contains("paseka cut") && log.contains("xthe end"));
    colony.assert_nothing_left();
}

#[test]
fn a_check_gets_no_model_key_and_is_read_before_the_agent_starts() {
    let code = "init; echo 'adapter: claude' > .paseka/bees/b.yaml; result";
    let colony = Colony::with_agent(code, "checks: [[sh, -c, 'env > seen; false']]")
        .env("ANTHROPIC_API_KEY", KEY)
        .env("OPENAI_API_KEY", KEY)
        .env("PLAIN", "kept");
    assert_eq!(colony.outcome("b")["reason"], "checks_failed");
    has_all(&colony.read("seen"), &["PLAIN=kept", "PASEKA_RUN_DIR="]);
    assert!(!colony.read("seen").contains(KEY));
}

#[test]
fn a_failed_check_is_repaired_in_the_same_session() {
    let code = "next; echo $n > try$n; [ $n = 3 ] && echo ok > state; result answer$n";
    let bee = format!(
        "{CHECK}\nrepair: 2\nworktree: true\npublishes: [{{type: MUTATION, kind: code.proposal.isolated}}]\nparams: {{env: {{TOKEN: $MINE}}}}"
    );
    let colony = Colony::with_agent(code, &bee).env("MINE", KEY).committed();
    let done = colony.run("bee run b -b the-task --json").ok();
    let outcome = done.last();
    assert_eq!(attempt_kinds(&outcome), ["first", "repair", "repair"]);
    has_fields(
        &outcome,
        json!({"summary": "answer3", "usage": {"inputTokens": 21}, "gate": {"passed": true}, "changed": {"files": 4, "added": 4}}),
    );
    let repair = colony.start_of_agent(2);
    has_all(&repair, &["--resume s-1", "wanted: ok [secret:"]);
    assert!(!repair.contains("the-task") && !repair.contains(KEY));
    has_all(
        &done.stdout,
        &[r#""status":"checks""#, "attempt 3, repair 2 of 2"],
    );
    assert_eq!(colony.sessions("").len(), 1);
    assert_eq!(
        colony
            .record(&outcome, "events.ndjson")
            .matches("code.proposal.isolated")
            .count(),
        1
    );
    colony.assert_nowhere(".paseka/runs", KEY);
}

#[test]
fn repairs_end_at_their_number_or_when_no_file_changes() {
    let busy = Colony::with_agent("next; echo $n > state; result", CHECK).committed();
    assert_eq!(attempt_kinds(&busy.outcome("b --repair 2")).len(), 3);
    assert_eq!(attempt_kinds(&busy.outcome("b")).len(), 1);

    // What the check itself writes is no work of the agent's.
    let idle = Colony::with_agent(
        "next; echo bad > state; result",
        "checks: [[sh, -c, 'date +%N > stamp; false']]",
    )
    .committed();
    let outcome = idle.outcome("b --repair 5");
    assert_eq!(
        (attempt_kinds(&outcome).len(), text(&outcome["reason"])),
        (2, "checks_failed")
    );
    has_all(&outcome["warnings"].to_string(), &["changed no file"]);
}

#[test]
fn a_check_that_cannot_start_is_not_sent_for_repair() {
    let colony = Colony::with_agent("next; result", "checks: no-such-tool test\nrepair: 2");
    has_all(
        &colony.plan("b")["warnings"].to_string(),
        &["`no-such-tool` is not on PATH"],
    );
    has_fields(
        &colony.outcome("b")["gate"],
        json!({"reason": "exec", "summary": "checks failed (could not start): no-such-tool test"}),
    );
    assert_eq!(colony.starts(), 1);
}

#[test]
fn an_agent_that_cannot_resume_starts_afresh_with_the_task() {
    let lost = r#"next > /dev/null; case "$*" in *--resume*) echo "No conversation found with session ID: s-1" >&2; exit 1;; esac; init; [ $n = 3 ] && echo ok > state; result"#;
    let colony = Colony::with_agent(lost, CHECK);
    let outcome = colony
        .run("bee run b -b the-task --repair 1 --json")
        .ok()
        .last();
    assert_eq!(
        attempt_kinds(&outcome),
        ["first", "repair", "fresh_session"]
    );
    has_all(&colony.start_of_agent(3), &["the-task", "wanted: ok"]);

    let script = Colony::new().bee(
        "s",
        &format!("adapter: script\ncommand: [sh, -c, 'echo \"$1\" > state', sh, $PROMPT]\n{CHECK}"),
    );
    script.run("bee run s -b the-task --repair 1").ok();
    has_all(&script.read("state"), &["the-task", "wanted: ok"]);
}

#[test]
fn a_signal_or_the_time_limit_during_a_check_leaves_one_outcome() {
    let colony = Colony::new().script(
        "s",
        "",
        "checks: [[sh, -c, 'touch started; sleep 600']]\nrepair: 2",
    );
    for (signal, state) in [(Signal::INT, "cancelled"), (Signal::KILL, "failed")] {
        let run = colony.spawn("bee run s --json", &[]);
        colony.wait_for_file("started");
        run.signal(signal);
        run.wait();
        colony.wait_for_no_survivor();
        eventually("the outcome", || {
            (colony.sessions("").last()?["state"] == state).then_some(())
        });
        colony.sh("rm started").ok();
    }
    let outcome = colony
        .run("bee run s --json --timeout 3s")
        .exits(124)
        .last();
    assert_eq!(
        (attempt_kinds(&outcome).len(), text(&outcome["reason"])),
        (1, "timeout")
    );
    colony.assert_nothing_left();
}

#[test]
fn any_change_to_a_protected_file_fails_the_run() {
    let bee = "adapter: script\ncommand: [sh, -ec, $PROMPT]\nworktree: true\nprotect: ['.github/**', golden, .env, '*.lock']";
    let colony = Colony::new()
        .bee("s", bee)
        .file(".github/ci.yml", "a")
        .file("golden/a b", "a")
        .file("code", "a")
        .file(".gitignore", ".env\n*.pyc")
        .committed();
    for (code, named) in [
        ("echo b > .github/ci.yml", ".github/ci.yml"),
        ("mv 'golden/a b' moved", "golden/a b"),
        ("chmod +x .github/ci.yml", ".github/ci.yml"),
        ("mkdir sub; touch sub/é.lock", "sub/é.lock"),
        ("echo b > .env", ".env"),
        (
            "echo b > .github/ci.yml; git commit -qam x; printf a > .github/ci.yml",
            ".github/ci.yml",
        ),
    ] {
        let outcome = colony
            .run_with("bee run s --json -b", &[code])
            .exits(1)
            .last();
        assert_eq!(outcome["reason"], "protected", "{code}");
        has_all(text(&outcome["error"]), &[named]);
    }
    colony
        .run_with(
            "bee run s -b",
            &["echo b > code; touch golden/cache.pyc .github/ci.yml"],
        )
        .ok();
    let by_the_check = colony.run_with("bee run s --json -b true --check", &["touch golden/new"]);
    assert_eq!(by_the_check.last()["reason"], "protected");
}

#[test]
fn a_protected_file_is_found_behind_ten_megabytes_of_other_names() {
    let commit = r#"export GIT_INDEX_FILE="$HOME/index"; git read-tree HEAD
blob=$(git hash-object -w /dev/null)
{ seq -f "100644 $blob	many/%0200g" 50000; echo "100644 $blob	zone"; } | git update-index --index-info
git update-ref HEAD $(git commit-tree -p HEAD -m many $(git write-tree))"#;
    let colony = Colony::new()
        .script("s", commit, "worktree: true\nprotect: [zone]")
        .committed();
    let outcome = colony.outcome("s");
    assert_eq!(outcome["reason"], "protected", "{}", outcome["error"]);
}

#[test]
fn a_protected_file_and_a_missed_contract_are_repaired() {
    let code = format!(
        "next; case $n in 1) touch keep;; 2) rm keep;; 3) {};; esac; result",
        emit("done")
    );
    let colony = Colony::with_agent(&code, "protect: [keep]\nrepair: 2\ncompletion_contract: {required: [{type: SIGNAL, kind_one_of: [done]}]}").committed();
    let outcome = colony.outcome("b");
    let reasons = [0, 1, 2].map(|index| outcome["attempts"][index]["reason"].clone());
    assert_eq!(
        reasons,
        [
            json!("protected"),
            json!("completion_contract"),
            Value::Null
        ],
        "{outcome}"
    );
    has_all(&colony.start_of_agent(2), &["keep"]);
    has_all(
        &colony.start_of_agent(3),
        &["SIGNAL event of kind done", "paseka event emit"],
    );
}

#[test]
fn an_intents_contract_replaces_the_general_one() {
    let bee = "intents: [review, fix]\ncompletion_contract:\n  required: [{type: SIGNAL, kind_one_of: [fixed]}]\n  intents: {' Review': {required: [{type: SIGNAL, kind_one_of: [seen]}]}}";
    let colony = Colony::new().script("s", &emit("seen"), bee);
    let passed = colony.run("bee run s --intent REVIEW --json").ok().last();
    has_fields(
        &colony.record_json(&passed, "result.json")["contract"],
        json!({"status": "passed", "intent": "review", "rules": 1}),
    );
    let observation =
        json!({"type": "SIGNAL", "kindOneOf": ["fixed"], "want": 1, "got": 0, "satisfied": false});
    has_fields(
        &colony.outcome("s --intent fix"),
        json!({"reason": "completion_contract", "contract": {"status": "failed", "observations": [observation]}}),
    );
}

#[test]
fn a_bad_key_is_refused_with_its_line() {
    for (key, words) in [
        ("checks: {timeout: 1m}", "`command` is missing"),
        ("checks: {command: a, timout: 1m}", "did you mean `timeout`"),
        ("checks: {command: a, timeout: 0s}", "zero"),
        ("checks: {command: a, rejection_cap: -1}", "whole number"),
        ("checks: ['']", "empty"),
        ("checks: npm test && npm run lint", "sh -c"),
        ("repair: many", "whole number"),
        ("repair: 1000", "over 100"),
        ("protect: ['[a']", "not a pattern"),
        ("protect: [../up]", "leaves the colony"),
        (
            "completion_contract: {intents: {a: {required: []}}}",
            "requires nothing",
        ),
        (
            "completion_contract: {intents: {a: {required: [{type: SIGNAL, kind_one_of: [x]}]}, A: {}}}",
            "twice",
        ),
    ] {
        let colony = Colony::new().script("s", "touch ran", key).committed();
        colony.run("bee run s").refused(&["s.yaml:3", words]);
        assert!(!colony.has("ran"));
    }
}

#[test]
fn exec_checks_and_repairs_in_a_worktree_of_its_own() {
    let folder = Colony::folder()
        .file("a", "a")
        .stand_in("claude", "next; [ $n = 1 ] || touch made; result")
        .committed();
    let done = folder
        .run_with(
            "exec claude -b task --worktree --repair 1 --check",
            &["test -f made"],
        )
        .ok();
    has_all(
        &done.stderr,
        &[
            "* check 1 of 1: test -f made",
            "* attempt 2, repair 1 of 1",
            "passed",
        ],
    );
    let id = folder.sessions("")[0]["agentId"].clone();
    let resumed = folder
        .run_with("session resume --json", &[text(&id)])
        .ok()
        .last();
    assert_eq!(resumed["gate"]["command"], json!(["test", "-f", "made"]));
    assert!(
        !folder.has("made")
            && !folder.has(".paseka")
            && folder.has(format!("{}/made", text(&resumed["workspace"])))
    );
    has_all(&folder.run("prune").ok().stdout, &["uncommitted"]);
}

#[test]
fn allowed_commands_add_up_and_reach_only_an_adapter_that_enforces_them() {
    let colony = Colony::with_agent("", "params: {allow: [npm test]}")
        .manifest("defaults: {params: {allow: [git status]}}")
        .file(".paseka/profiles/bare.yaml", "params: {allow: []}");
    let plan = colony.plan("b --allow make");
    assert_eq!(
        plan["params"]["allow"],
        json!(["git status", "npm test", "make"])
    );
    has_all(&joined(&plan["argv"]), &["npm test"]);
    assert_eq!(
        colony.plan("b --profile bare")["params"]["allow"],
        json!([])
    );
    assert_eq!(colony.plan("b --plan")["params"]["allow"], json!([]));
    has_all(
        &colony.plan("b --adapter pi")["warnings"].to_string(),
        &["`pi` cannot enforce `allow`"],
    );
    has_all(
        &colony.run("doctor --explain b").stdout,
        &["allow[1]", "b.yaml:2"],
    );
}

#[test]
fn a_check_that_is_written_for_a_shell_is_refused() {
    for checks in [
        "checks: true; false",
        "checks: test -n \"$(cat nothing)\"",
        "checks: [true|false]",
        "checks:\n  - command: |\n      true\n      false",
    ] {
        let colony = Colony::new().script("s", "", checks);
        colony.run("bee run s").refused(&["s.yaml:", "no shell"]);
    }
    let colony = Colony::new().bee("s", "adapter: script\ncommand: echo a && echo b");
    has_all(
        &colony.run("bee run s").ok().stderr,
        &["s.yaml:2", "no shell"],
    );
    colony
        .run_with("bee run s --check", &["true ; false"])
        .refused(&["no shell"]);
}
