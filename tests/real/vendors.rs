//! The real agents, against the mock model in `tests/mock`, with fake keys and a scratch home.

use serde_json::{Value, json};

use super::mock_setup::*;
use crate::support::terminal::Terminal;
use crate::support::*;

const ANSWER: &str = "Done: wrote hello.txt.";

fn counts(outcome: &Value) -> [u64; 4] {
    [
        "inputTokens",
        "outputTokens",
        "cacheReadTokens",
        "cacheWriteTokens",
    ]
    .map(|count| outcome["usage"][count].as_u64().unwrap())
}

fn succeeds_and_resumes(vendor: Vendor) {
    let setup = Setup::new(vendor, "write", "");
    let first = setup
        .colony
        .run("bee run b -b first-task --yolo --json")
        .ok()
        .last();
    assert_eq!(
        (
            &first["summary"],
            setup.colony.read("hello.txt").as_str(),
            counts(&first)
        ),
        (&json!(ANSWER), "hello from the mock\n", vendor.tokens)
    );
    let second = setup
        .colony
        .run(&format!(
            "session resume {} -b second-task --json",
            text(&first["agentId"])
        ))
        .ok()
        .last();
    has_fields(
        &second,
        json!({"providerSessionId": first["providerSessionId"], "resumeRejected": false}),
    );
    assert!(setup.model_saw(&["first-task", ANSWER, "second-task"]));
    // Only this run's requests count. Some agents make one more in the background, or call a tool again.
    let served: u64 = setup
        .requests()
        .iter()
        .filter(|request| request["body"].to_string().contains("second-task"))
        .map(|request| [3, 37, 19][request["step"].as_u64().unwrap() as usize])
        .sum();
    assert!(
        (19..=served).contains(&counts(&second)[1]),
        "{second} of {served}"
    );
    setup.assert_no_survivor();
}

fn fails_on_an_http_error(vendor: Vendor) {
    let outcome = Setup::new(vendor, "400", "")
        .colony
        .run("bee run b -b task --yolo --json")
        .exits(1)
        .last();
    has_all(text(&outcome["error"]), &["mock failure 400"]);
}

fn fails_on_a_cut_stream(vendor: Vendor) {
    let setup = Setup::new(vendor, "cut", "");
    // openclaw would try again for minutes.
    setup.colony.write(
        ".openclaw/settings.json",
        r#"{"retry":{"provider":{"maxRetries":0}}}"#,
    );
    let outcome = setup.colony.outcome("b --yolo");
    assert_eq!(outcome["status"], "failed", "{outcome}");
}

/// For an agent with which a cut looks the same as a provider that sends no counts.
fn warns_of_a_cut_stream(vendor: Vendor) {
    let outcome = Setup::new(vendor, "cut", "").colony.outcome("b --yolo");
    has_all(&outcome["warnings"].to_string(), &["may be cut off"]);
}

fn times_out_in_a_tool(vendor: Vendor) {
    // The limit has to outlast the agent's start, however slow this machine is.
    for limit in ["12s", "40s", "120s"] {
        let setup = Setup::new(
            vendor,
            "shell",
            "touch started; python3 -c 'import time; time.sleep(900)'",
        );
        let outcome = setup
            .colony
            .run(&format!(
                "bee run b -b task --yolo --json --timeout {limit}"
            ))
            .exits(124)
            .last();
        has_fields(
            &outcome,
            json!({"reason": "timeout", "cleanupConfirmed": true}),
        );
        setup.assert_no_survivor();
        if setup.colony.has("started") {
            return;
        }
    }
    panic!("the tool never started");
}

fn writes_nothing_in_plan(vendor: Vendor) {
    for scenario in ["write", "shell"] {
        let setup = Setup::new(vendor, scenario, "echo x > hello.txt");
        setup.colony.outcome("b --plan --yolo");
        assert!(
            !setup.requests().is_empty() && !setup.colony.has("hello.txt"),
            "{scenario}"
        );
    }
}

/// The settings that lead to the mock are moved, so the run works only if the path takes effect.
fn takes_a_config_path(vendor: Vendor) {
    let setup = Setup::new(vendor, "text", "");
    let (prepare, path) = match vendor.cli {
        "claude" => (
            r#"printf '{"env":{"ANTHROPIC_BASE_URL":"%s"}}' $ANTHROPIC_BASE_URL > ~/moved/settings.json; unset ANTHROPIC_BASE_URL"#,
            ".claude.json",
        ),
        "pi" => ("mv ~/.pi/agent/models.json ~/moved", "models.json"),
        _ => (
            "mv ~/.config/opencode/opencode.json ~/moved",
            "opencode.json",
        ),
    };
    let done = setup.colony.sh(&format!("mkdir ~/moved; {prepare}; paseka bee run b -b task --timeout 100s --provider-config {}=$HOME/moved/{path}", vendor.cli));
    assert_eq!(done.ok().stdout.trim(), ANSWER);
}

fn chats_and_resumes(vendor: Vendor) {
    let setup = Setup::new(vendor, "text", "");
    let (colony, root) = (&setup.colony, setup.colony.root.to_str().unwrap());
    let answered = json!({"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["fake-key"]}, "projects": {root: {"hasTrustDialogAccepted": true}}});
    colony.write(colony.home.join(".claude.json"), answered.to_string());
    let quit = |mut terminal: Terminal| {
        // A key that comes while the agent redraws may be lost, and claude wants two.
        eventually("the chat to end", || {
            terminal.types("\x04");
            std::thread::sleep(std::time::Duration::from_millis(300));
            colony.sessions("--state running").is_empty().then_some(())
        });
        assert_eq!(terminal.exit_code(), 0);
    };
    let first = Terminal::open(colony, "bee chat b first-words", &[]);
    first.shows(ANSWER);
    quit(first);
    let second = Terminal::open(
        colony,
        "session resume -b second-words",
        &[text(&colony.sessions("")[0]["agentId"])],
    );
    second.shows("first-words").shows("second-words");
    eventually("the history to reach the model", || {
        setup
            .model_saw(&["first-words", ANSWER, "second-words"])
            .then_some(())
    });
    quit(second);
    setup.assert_no_survivor();
}

fn is_repaired_in_its_session(vendor: Vendor) {
    let setup = Setup::new(vendor, "write", "");
    let fails_once = "sh -c 'test -e ../checked || { touch ../checked; echo the-widget-is-$((6 * 7)); exit 1; }'";
    let outcome = setup
        .colony
        .run_with(
            "bee run b -b first-task --yolo --json --repair 1 --check",
            &[fails_once],
        )
        .ok()
        .last();
    assert_eq!(attempt_kinds(&outcome), ["first", "repair"]);
    assert!(setup.model_saw(&["first-task", ANSWER, "the-widget-is-42"]));
    assert!(
        counts(&outcome)[1] >= vendor.tokens[1] + 19 && counts(&outcome)[1] < 2 * vendor.tokens[1],
        "{outcome}"
    );
}

fn falls_back_at_a_used_up_plan(vendor: Vendor) {
    let setup = Setup::new(vendor, "quota", "");
    let colony = setup
        .colony
        .manifest("defaults: {params: {fallback: [other]}}")
        .file(".paseka/profiles/other.yaml", "adapter: codebuddy")
        .stand_in("codebuddy", "init; result");
    let outcome = colony.run("bee run b -b task --yolo --json").ok().last();
    let first = &colony.sessions("--state failed")[0];
    assert_eq!(outcome["fallbackOf"], first["agentId"]);
    assert!(
        ["quota", "rate_limit"].contains(&text(&first["cause"])),
        "{first}"
    );
}

fn waits_until_the_plan_has_room_again(vendor: Vendor) {
    let mut setup = Setup::with_mock(
        vendor,
        &["--scenario", "quota-then-write", "--limited", "18"],
    );
    // claude would sit so short a limit out by itself.
    setup.colony = setup.colony.env("CLAUDE_CODE_MAX_RETRIES", "0");
    let outcome = setup
        .colony
        .run("bee run b -b first-task --yolo --json --wait-for-limit 5m")
        .ok()
        .last();
    assert!(
        attempt_kinds(&outcome).contains(&"wait") && setup.colony.has("hello.txt"),
        "{outcome}"
    );
    assert!(setup.model_saw(&["first-task", "hello.txt"]));
}

fn is_stopped_by_its_budget(vendor: Vendor) {
    let setup = Setup::with_mock(vendor, &["--scenario", "loop", "--calls", "1000"]);
    let outcome = setup
        .colony
        .run("bee run b -b task --yolo --json --max-tokens 3000")
        .exits(1)
        .last();
    has_fields(
        &outcome,
        json!({"reason": "budget", "cleanupConfirmed": true}),
    );
    assert!(
        counts(&outcome).iter().sum::<u64>() > 3000 && setup.requests().len() < 100,
        "{outcome}"
    );
    setup.assert_no_survivor();
}

fn runs_only_what_is_allowed(vendor: Vendor) {
    for (command, is_allowed) in [("git tag made", true), ("git branch made", false)] {
        let setup = Setup::new(vendor, "shell", command);
        setup
            .colony
            .run_with("bee run b -b task --allow", &["git tag"]);
        assert_eq!(
            setup.colony.sh("git show-ref made").stdout.contains("made"),
            is_allowed,
            "{command}"
        );
    }
}

/// The skill's file is outside the worktree, and `yolo` is off.
fn reads_a_skill(vendor: Vendor) {
    let mut setup = Setup::new(vendor, "read", "");
    let bee = format!("worktree: true\nskills: [release]\n{}", vendor.bee);
    setup.colony = setup
        .colony
        .bee("b", &bee)
        .skill("release", "The word is marigold.");
    let outcome = setup.colony.outcome("b");
    let messages = setup.colony.record(&outcome, "messages.ndjson");
    assert!(setup.model_saw(&["marigold"]), "{messages}");
}

macro_rules! vendors {
    ($($name:ident = $vendor:ident: $($check:ident)*;)*) => {$(
        mod $name {
            vendors!(@each $vendor succeeds_and_resumes fails_on_an_http_error $($check)*);
        }
    )*};
    (@each $vendor:ident $($check:ident)*) => {$(
        #[test]
        #[ignore = "needs the real agent"]
        fn $check() {
            super::$check(super::$vendor);
        }
    )*};
}

vendors! {
    claude = CLAUDE: reads_a_skill is_repaired_in_its_session falls_back_at_a_used_up_plan waits_until_the_plan_has_room_again
        is_stopped_by_its_budget runs_only_what_is_allowed times_out_in_a_tool writes_nothing_in_plan takes_a_config_path chats_and_resumes;
    pi = PI: reads_a_skill is_repaired_in_its_session waits_until_the_plan_has_room_again is_stopped_by_its_budget
        times_out_in_a_tool writes_nothing_in_plan takes_a_config_path chats_and_resumes;
    opencode = OPENCODE: reads_a_skill is_repaired_in_its_session falls_back_at_a_used_up_plan is_stopped_by_its_budget
        runs_only_what_is_allowed times_out_in_a_tool writes_nothing_in_plan takes_a_config_path chats_and_resumes;
    codex = CODEX: reads_a_skill is_repaired_in_its_session waits_until_the_plan_has_room_again is_stopped_by_its_budget
        times_out_in_a_tool writes_nothing_in_plan;
    gemini = GEMINI: reads_a_skill runs_only_what_is_allowed times_out_in_a_tool writes_nothing_in_plan;
    qwen = QWEN: reads_a_skill times_out_in_a_tool writes_nothing_in_plan;
    copilot = COPILOT: reads_a_skill times_out_in_a_tool writes_nothing_in_plan;
    opencode_acp = OPENCODE_ACP: times_out_in_a_tool;
    gemini_acp = GEMINI_ACP: times_out_in_a_tool;
    opencode_2 = OPENCODE_2: reads_a_skill fails_on_a_cut_stream;
    omp = OMP: reads_a_skill fails_on_a_cut_stream;
    kimi = KIMI: reads_a_skill fails_on_a_cut_stream;
    grok = GROK: reads_a_skill warns_of_a_cut_stream;
    hermes = HERMES: reads_a_skill fails_on_a_cut_stream;
    openclaw = OPENCLAW: fails_on_a_cut_stream;
}

#[test]
#[ignore = "needs the real agent"]
fn claude_may_emit_events_without_yolo_and_run_nothing_else() {
    let emit = r#"echo '{"traceId":"t","type":"SIGNAL","payload":{"kind":"done"}}' | paseka event emit --stdin"#;
    let bee = format!(
        "completion_contract: {{required: [{{type: SIGNAL, kind_one_of: [done]}}]}}\n{}",
        CLAUDE.bee
    );
    for (command, status) in [
        (emit.to_owned(), "completed"),
        (format!("python3 -c pass && {emit}"), "failed"),
    ] {
        let setup = Setup::new(CLAUDE, "shell", &command);
        setup.colony.write(".paseka/bees/b.yaml", &bee);
        let outcome = setup.colony.outcome("b --trace t");
        assert_eq!(
            (
                text(&outcome["status"]),
                outcome["warnings"].to_string().contains("Bash")
            ),
            (status, status == "failed"),
            "{outcome}"
        );
    }
}

#[test]
#[ignore = "needs the real agent"]
fn say_reaches_a_live_claude_turn() {
    let setup = Setup::new(
        CLAUDE,
        "shell",
        "touch started; while [ ! -e go ]; do sleep 0.1; done",
    );
    let run = setup
        .colony
        .spawn("bee run b -b task --yolo --steerable --json", &[]);
    setup.colony.wait_for_file("started");
    let say = setup
        .colony
        .spawn("session say", &[&setup.colony.running(), "use-tabs-please"]);
    run.wait_for("supplement: use-tabs-please");
    setup.colony.write("go", "");
    say.wait().ok();
    run.wait().ok();
    assert!(setup.model_saw(&["use-tabs-please"]));
}

#[test]
#[ignore = "needs the real agent"]
fn common_failures_come_with_their_fix() {
    let setup = Setup::new(CLAUDE, "text", "");
    has_all(
        &setup
            .colony
            .sh("unset IS_SANDBOX; paseka bee run b -b task --yolo")
            .exits(1)
            .stderr,
        &["root", "IS_SANDBOX"],
    );
    has_all(
        text(
            &setup
                .colony
                .sh("unset ANTHROPIC_API_KEY; paseka bee run b -b task --json")
                .exits(1)
                .last()["hint"],
        ),
        &["ANTHROPIC_API_KEY"],
    );
}

#[test]
#[ignore = "needs the real agent and bubblewrap"]
fn the_commands_of_the_guides_work() {
    for (page, shown) in [
        (
            "checked-change",
            &[
                "Chosen from package-lock.json:",
                "* set-up: npm ci",
                "  passed  npm test",
                "has passed its checks",
            ][..],
        ),
        (
            "night",
            &[
                "Imported 1 task",
                "has passed its checks",
                "+hello",
                "  checks: npm test",
                "removed traces: 1",
            ],
        ),
        ("ci", &["+hello", r#""safe": true"#]),
        ("sandbox", &["packages.example"]),
    ] {
        let setup = Setup::new(CLAUDE, "shell", "echo hello > hello.txt");
        let commands = super::authoring::commands(&format!("docs/{page}.md")).concat();
        let done = setup.colony.sh(&format!("cd ..; set -e; {commands}")).ok();
        has_all(&(done.stdout + &done.stderr), shown);
    }
}
